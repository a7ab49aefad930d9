//! The order in which one run is better than another.

use std::cmp::Ordering;

use crate::{Fingerprint, Run, Score};

/// Where a run stands among its day's. The greatest is the day's best run.
///
/// A higher score is better, and a tie goes to the lower fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Rank {
    /// The run's score.
    pub score: Score,
    /// The run.
    pub fingerprint: Fingerprint,
}

impl Rank {
    /// The rank of the run with this score and fingerprint.
    pub fn new(score: Score, fingerprint: Fingerprint) -> Self {
        Self { score, fingerprint }
    }
}

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.cmp(&other.score).then_with(|| other.fingerprint.cmp(&self.fingerprint))
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Run {
    /// Where it stands among its day's runs.
    pub fn rank(&self) -> Rank {
        Rank::new(self.score, self.fingerprint)
    }
}
