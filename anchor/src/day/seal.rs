//! What a day is sealed with, the transactions that try, and the seal that results.

use fairplay_chain_clients::stacks::{Fee, Nonce, Transaction, Txid};
use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::board::{Details, SealedDay, Summary};
use fairplay_protocol::seal::Progress;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Digest, Manifest, Timestamp};
use serde::{Deserialize, Serialize};

/// What is fixed when a day freezes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub summary: Summary,
    /// The exact text whose hash is sealed.
    pub manifest: String,
}

/// How the chain's record of a day differs from ours.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum Conflict {
    #[error("the chain already holds {theirs}, but ours is {ours}")]
    Summary { theirs: Summary, ours: Summary },
    #[error(
        "the chain already holds this root, but with another anchor or manifest. After a restore, \
         the game must send every run and commitment again with its receipt"
    )]
    Details,
}

impl Frozen {
    /// The count and root of the results, if the manifest has them.
    pub fn results(&self) -> Option<(u64, Root)> {
        self.manifest.parse::<Manifest>().ok()?.results
    }

    /// As a version without results would have frozen the same runs.
    pub fn without_results(&self) -> Self {
        let lines = self.manifest.split_inclusive('\n');
        let manifest = lines.filter(|line| !line.starts_with("results")).collect();
        Self { summary: self.summary, manifest }
    }

    /// With the manifest that has the `sealed` hash, if that is this one with or without its
    /// results. A restored day may have been sealed by a version that had none.
    pub fn as_sealed(&self, sealed: Digest) -> Option<Self> {
        let forms = [self.clone(), self.without_results()];
        forms.into_iter().find(|form| Digest::of(form.manifest.as_bytes()) == sealed)
    }

    /// `None` if `record` is the seal of these runs, on the day that has this `anchor`.
    pub fn conflict(&self, anchor: Anchor, record: &SealedDay) -> Option<Conflict> {
        if record.summary != self.summary {
            return Some(Conflict::Summary { theirs: record.summary, ours: self.summary });
        }
        let ours = Details::new(anchor, &self.manifest);
        record.details.is_some_and(|theirs| theirs != ours).then_some(Conflict::Details)
    }
}

/// The transactions that were signed for a day at one nonce. Each new version offers a higher fee,
/// and any one of them may be mined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub sender: String,
    /// The newest version.
    pub transaction: Transaction,
    pub has_best_run: bool,
    /// Every version, oldest first.
    pub versions: Vec<(Txid, Fee)>,
    /// The sender's balance at the last signing. A fall by one of our fees shows that we paid it.
    pub balance: u64,
    /// What a node last said to the newest version, and when. Without one, it is sent at once.
    #[serde(rename = "answer")]
    pub reply: Option<(NodeReply, Timestamp)>,
}

impl Attempt {
    pub fn nonce(&self) -> Nonce {
        self.transaction.nonce()
    }

    /// Whether both use the same nonce of the same account, so that only one can be mined.
    pub fn shares_nonce_with(&self, other: &Self) -> bool {
        self.sender == other.sender && self.nonce() == other.nonce()
    }
}

/// What a node said to a broadcast.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeReply {
    Accepted,
    /// Another transaction in its mempool has the nonce.
    #[serde(rename = "contested")]
    NonceInUse,
    /// It wants at least this fee.
    Underpaid(Fee),
    /// It refuses this txid, and may take the same call under another.
    #[serde(rename = "barred")]
    Blacklisted,
    Invalid,
}

/// A seal that has vanished from the chain, as it was known then.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LostSeal {
    pub seal: Seal,
    pub attempt: Option<Attempt>,
}

/// What is known about a day's record on the chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// The Stacks block height, as the contract has it.
    pub sealed_at: u64,
    /// The mined version and its fee, once known.
    pub mined: Option<(Txid, Fee)>,
    /// Where the chain stood when we first read it back.
    pub seen: Progress,
    pub is_final: bool,
}
