//! Adds up a bundle's runs in constant memory, and finds a fingerprint's place among them.

use std::collections::BTreeSet;

use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::{Absence, Builder, Proof, Unsorted};
use fairplay_protocol::{Fingerprint, Rank, Run};

use crate::documents::Listing;
use crate::paths::LeafSearch;

/// What a day's runs add up to.
#[derive(Debug, Clone)]
pub struct Totals {
    /// Their root, count and top score.
    pub summary: Summary,
    /// The best of them.
    pub best: Option<Fingerprint>,
    /// The last of them in the tree.
    pub last: Option<Fingerprint>,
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
    last: Option<Fingerprint>,
    bare: u64,
    withheld: u64,
    said_to_be_withheld: BTreeSet<Fingerprint>,
    search: Option<LeafSearch>,
    listing: Option<Listing>,
}

impl RunningTotals {
    /// Also finds the [`Position`] of `target`.
    pub fn seeking(target: Fingerprint) -> Self {
        Self { search: Some(LeafSearch::new(target)), ..Self::default() }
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
        self.last = Some(run.fingerprint);
        self.best = self.best.max(Some(run.rank()));
        match run.play {
            Some(_) => {}
            None if self.said_to_be_withheld.contains(&run.fingerprint) => self.withheld += 1,
            None => self.bare += 1,
        }
        let tiles = self.tree.take_tiles();
        if let Some(search) = &mut self.search
            && search.see(run.fingerprint, tiles)
        {
            self.listing = Some(Listing { score: run.score, player: run.player.clone() });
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
            last: self.last,
            bare: self.bare,
            withheld: self.withheld,
            position: self.search.and_then(|search| match search.finish(tiles, entries) {
                Ok(proof) => Some(Position::Present(proof, self.listing?)),
                Err(absence) => Some(Position::Absent(absence)),
            }),
        }
    }
}
