//! Finds one result in a list, with the proof of its place or of its absence.

use fairplay_protocol::results::{Absence, Place, PlayerResult, Proven};
use fairplay_protocol::tree::{Proof, Tile};

use crate::paths::Paths;

/// What is said to show where a result is on its leaderboard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// It is there.
    Present(Proof),
    /// It is not.
    Absent(Box<Absence>),
}

type Found = Option<(Place, PlayerResult)>;

#[derive(Debug)]
pub struct Search {
    target: PlayerResult,
    /// The result before `next`.
    ahead: Found,
    /// The first result that is not ahead of the target.
    next: Found,
    /// The first result of the target's run and player.
    same_play: Found,
    paths: Paths,
}

impl Search {
    pub fn new(target: PlayerResult) -> Self {
        Self { target, ahead: None, next: None, same_play: None, paths: Paths::default() }
    }

    /// `tiles` are those that `result` has completed.
    pub fn see(&mut self, place: Place, result: &PlayerResult, tiles: Vec<Tile>) {
        let found = || Some((place, result.clone()));
        match self.next {
            None if *result < self.target => self.ahead = found(),
            None => self.next = found(),
            Some(_) => {}
        }
        if self.same_play.is_none() && result.is_same_play(&self.target) {
            self.same_play = found();
        }
        self.keep(tiles);
    }

    pub fn finish(mut self, tiles: Vec<Tile>, count: u64) -> Standing {
        self.keep(tiles);
        let proven = |found: Found| {
            found.map(|(place, result)| Proven::new(result, self.paths.proof(place.index(), count)))
        };
        match proven(self.next) {
            Some(next) if next.result == self.target => Standing::Present(next.proof),
            behind => {
                let mut absence = Absence::between(proven(self.ahead), behind);
                absence.instead = proven(self.same_play);
                Standing::Absent(absence.into())
            }
        }
    }

    fn keep(&mut self, tiles: Vec<Tile>) {
        let found = [&self.ahead, &self.next, &self.same_play].into_iter().flatten();
        self.paths.keep(tiles, found.map(|(place, _)| place.index()));
    }
}
