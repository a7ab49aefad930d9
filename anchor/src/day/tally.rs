//! What was acknowledged for a day, in a form that its stored rows can be checked against.

use fairplay_protocol::{Digest, Fingerprint, Rank, Score};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub runs: SetDigest,
    pub commitments: SetDigest,
    best: Option<(Score, Fingerprint)>,
}

impl Tally {
    /// `row` is all that is stored about the run and must never change.
    pub fn add_run(&mut self, rank: Rank, row: &[u8]) {
        self.runs.add(row);
        if Some(rank) > self.best() {
            self.best = Some((rank.score, rank.fingerprint));
        }
    }

    pub fn add_commitment(&mut self, row: &[u8]) {
        self.commitments.add(row);
    }

    pub fn best(&self) -> Option<Rank> {
        self.best.map(|(score, fingerprint)| Rank::new(score, fingerprint))
    }

    pub fn top_score(&self) -> Score {
        self.best().map(|best| best.score).unwrap_or_default()
    }
}

/// The size of a set, and a checksum of its members that does not depend on their order.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SetDigest {
    pub count: u64,
    /// The XOR of the members' hashes.
    checksum: Digest,
}

impl Default for SetDigest {
    fn default() -> Self {
        Self { count: 0, checksum: Digest::from_bytes([0; 32]) }
    }
}

impl SetDigest {
    fn add(&mut self, member: &[u8]) {
        let before = self.checksum.to_bytes();
        let hash = Digest::of(member).to_bytes();
        self.checksum = Digest::from_bytes(std::array::from_fn(|i| before[i] ^ hash[i]));
        self.count += 1;
    }
}
