//! What was acknowledged for a day, in a form that its stored rows can be checked against.

use fairplay_protocol::{Digest, Fingerprint, Rank, Score};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The first result of each run.
    pub runs: SetDigest,
    /// The results of further players who made the same moves.
    #[serde(default)]
    pub shares: SetDigest,
    pub commitments: SetDigest,
    best: Option<(Score, Fingerprint)>,
}

/// A result as the tally sees it. The bytes are all that is stored about it and must not change.
pub enum Row {
    Run(Rank, Vec<u8>),
    Share(Vec<u8>),
}

impl Tally {
    pub fn add(&mut self, row: &Row) {
        self.toggle(row).count += 1;
        if let Row::Run(rank, _) = row
            && Some(*rank) > self.best()
        {
            self.best = Some((rank.score, rank.fingerprint));
        }
    }

    /// Both rows are of the same run and player.
    pub fn replace(&mut self, old: &Row, new: &Row) {
        self.toggle(old);
        self.toggle(new);
    }

    fn toggle(&mut self, row: &Row) -> &mut SetDigest {
        let (set, bytes) = match row {
            Row::Run(_, bytes) => (&mut self.runs, bytes),
            Row::Share(bytes) => (&mut self.shares, bytes),
        };
        set.toggle(bytes);
        set
    }

    pub fn results(&self) -> u64 {
        self.runs.count + self.shares.count
    }

    pub fn add_commitment(&mut self, row: &[u8]) {
        self.commitments.toggle(row);
        self.commitments.count += 1;
    }

    pub fn remove_commitment(&mut self, row: &[u8]) {
        self.commitments.toggle(row);
        self.commitments.count = self.commitments.count.saturating_sub(1);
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
    /// Takes `member` into the checksum, or out of it if it is in.
    fn toggle(&mut self, member: &[u8]) {
        let before = self.checksum.to_bytes();
        let hash = Digest::of(member).to_bytes();
        self.checksum = Digest::from_bytes(std::array::from_fn(|i| before[i] ^ hash[i]));
    }
}
