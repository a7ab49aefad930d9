//! Adds up a bundle's runs in constant memory, and finds a fingerprint's place among them.

use std::collections::BTreeSet;

use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::{Absence, Builder, Neighbor, Proof, Tile, Unsorted};
use fairplay_protocol::{Fingerprint, Rank, Run};

use crate::documents::Listing;
use crate::paths::Paths;

/// What a day's runs add up to.
#[derive(Debug, Clone)]
pub struct Totals {
    /// Their root, count and top score.
    pub summary: Summary,
    /// The best of them.
    pub best: Option<Fingerprint>,
    /// How many are only a fingerprint and a score, with no notice to say why.
    pub bare: u64,
    /// How many are so because the operator says that he has withheld their text.
    pub withheld: u64,
    /// Where the fingerprint that was [sought](RunningTotals::seeking) is, or would be.
    pub position: Option<Position>,
}

/// Where a fingerprint is among a day's runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Position {
    /// It is there, and the bundle lists its run like this.
    Present(Proof, Listing),
    /// It is not.
    Absent(Absence),
}

/// Takes a day's runs in leaf order, and gives their [`Totals`].
#[derive(Debug, Default)]
pub struct RunningTotals {
    tree: Builder,
    best: Option<Rank>,
    bare: u64,
    withheld: u64,
    said_to_be_withheld: BTreeSet<Fingerprint>,
    search: Option<Search>,
}

/// Follows one fingerprint.
#[derive(Debug)]
struct Search {
    target: Fingerprint,
    /// How many leaves are below the target.
    index: u64,
    /// The last of those.
    below: Option<Fingerprint>,
    /// The first run that is not below the target.
    next: Option<(Fingerprint, Listing)>,
    paths: Paths,
}

impl RunningTotals {
    /// Also finds the [`Position`] of `target`.
    pub fn seeking(target: Fingerprint) -> Self {
        let search = Search { target, index: 0, below: None, next: None, paths: Paths::default() };
        Self { search: Some(search), ..Self::default() }
    }

    /// Counts these runs apart, where they are bare.
    pub fn withholding(self, runs: impl IntoIterator<Item = Fingerprint>) -> Self {
        Self { said_to_be_withheld: runs.into_iter().collect(), ..self }
    }

    /// How many runs it has taken.
    pub fn entries(&self) -> u64 {
        self.tree.entries()
    }

    /// Takes the next run, unless its fingerprint is not above the last one's.
    pub fn push(&mut self, run: &Run) -> Result<(), Unsorted> {
        self.tree.push(run.fingerprint)?;
        self.best = self.best.max(Some(run.rank()));
        match run.play {
            Some(_) => {}
            None if self.said_to_be_withheld.contains(&run.fingerprint) => self.withheld += 1,
            None => self.bare += 1,
        }
        let tiles = self.tree.take_tiles();
        if let Some(search) = &mut self.search {
            if run.fingerprint < search.target {
                search.index += 1;
                search.below = Some(run.fingerprint);
            } else if search.next.is_none() {
                let listing = Listing { score: run.score, player: run.player.clone() };
                search.next = Some((run.fingerprint, listing));
            }
            search.keep(tiles);
        }
        Ok(())
    }

    /// The totals of the runs that it has taken.
    pub fn finish(self) -> Totals {
        let entries = self.tree.entries();
        let (root, tiles) = self.tree.finish();
        let top_score = self.best.map_or(0, |best| best.score.get());
        Totals {
            summary: Summary { root, entries, top_score },
            best: self.best.map(|best| best.fingerprint),
            bare: self.bare,
            withheld: self.withheld,
            position: self.search.map(|mut search| {
                search.keep(tiles);
                search.finish(entries)
            }),
        }
    }
}

impl Search {
    fn keep(&mut self, tiles: Vec<Tile>) {
        self.paths.keep(tiles, [self.index.saturating_sub(1), self.index].into_iter());
    }

    fn finish(self, entries: u64) -> Position {
        let proof = |index| self.paths.proof(index, entries);
        match self.next {
            Some((found, listing)) if found == self.target => {
                Position::Present(proof(self.index), listing)
            }
            next => Position::Absent(Absence::between(
                self.below.map(|below| Neighbor::new(below, proof(self.index - 1))),
                next.map(|(above, _)| Neighbor::new(above, proof(self.index))),
            )),
        }
    }
}
