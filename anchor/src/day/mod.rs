//! What is stored about a day. The JSON of these types is part of the database format.

use std::fmt;

use fairplay_chain_clients::stacks::{Fee, Nonce, Transaction, Txid};
use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::seal::{Progress, Status};
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Day, Digest, Fingerprint, Game, Header, Score, Seeds, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DayState {
    pub day: Day,
    /// Rises with each step of the cycle, so that a step decided on an older state is refused.
    pub version: u64,
    /// Kept by the writes that add runs and commitments, in a column of its own.
    #[serde(skip)]
    pub tally: Tally,
    /// Never changes once set.
    pub opening: Option<Opening>,
    pub orphan: Option<Orphan>,
    /// The anchor's height is deep enough to stop watching it.
    pub buried: bool,
    /// It takes no more runs: its root is being computed, or has been.
    pub closed: bool,
    /// Never changes once set.
    pub frozen: Option<Frozen>,
    /// It had no runs and is left unsealed.
    pub left_empty: bool,
    /// The transaction under way. It is kept until the seal is final, in case of a fork.
    pub attempt: Option<Attempt>,
    /// How many nonces were ever signed for it.
    pub attempts_made: u32,
    pub seal: Option<Seal>,
    pub hold: Option<Hold>,
    /// What the chain holds for a day that is held while open, so that resent runs can match it.
    pub on_chain: Option<Summary>,
    /// A person asked for it to be sealed: no schedule, grace or emptiness delays it.
    pub released: bool,
    pub note: Option<Note>,
}

impl DayState {
    pub fn pending(day: Day) -> Self {
        Self {
            day,
            version: 0,
            tally: Tally::default(),
            opening: None,
            orphan: None,
            buried: false,
            closed: false,
            frozen: None,
            left_empty: false,
            attempt: None,
            attempts_made: 0,
            seal: None,
            hold: None,
            on_chain: None,
            released: false,
            note: None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self { seal: Some(Seal { is_final: true, .. }), .. } => Status::Final,
            Self { seal: Some(_), .. } => Status::Sealed,
            Self { left_empty: true, .. } => Status::Empty,
            Self { frozen: Some(_), .. } => Status::Frozen,
            Self { opening: Some(_), .. } => Status::Open,
            _ => Status::Pending,
        }
    }

    /// Whether the daily cycle has nothing left to do for it.
    pub fn is_settled(&self) -> bool {
        self.buried && matches!(self.status(), Status::Final | Status::Empty)
    }

    /// Whether it is published and still to be sealed, now or later.
    pub fn is_unsealed(&self) -> bool {
        matches!(self.status(), Status::Open | Status::Frozen)
    }

    pub fn put_on_hold(&mut self, kind: HoldKind, reason: String) {
        (self.hold, self.released, self.note) = (Some(Hold { kind, reason }), false, None);
    }
}

/// What was published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub anchor: Anchor,
    pub game: Game,
    pub published_at: Timestamp,
    /// The sources that agreed.
    pub sources: Vec<String>,
}

impl Opening {
    pub fn seeds(&self) -> Seeds {
        Seeds::new(self.anchor.hash, self.game.salts)
    }
}

/// The anchor left the best chain after its seed was published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Orphan {
    pub header: Header,
    pub replacement: Header,
}

/// What was acknowledged, in a form that the stored rows can be checked against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub runs: Sum,
    pub commitments: Sum,
    pub best: Option<(Score, Fingerprint)>,
}

impl Tally {
    pub fn top_score(&self) -> Score {
        self.best.map(|(score, _)| score).unwrap_or_default()
    }
}

/// A count, and a checksum that does not depend on order.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    pub count: u64,
    checksum: Digest,
}

impl Default for Sum {
    fn default() -> Self {
        Self { count: 0, checksum: Digest::from_bytes([0; 32]) }
    }
}

impl Sum {
    pub fn add(&mut self, item: &[u8]) {
        let (sum, item) = (self.checksum.to_bytes(), Digest::of(item).to_bytes());
        self.checksum = Digest::from_bytes(std::array::from_fn(|i| sum[i] ^ item[i]));
        self.count += 1;
    }
}

/// The three values that every board stores.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub root: Root,
    pub entries: u64,
    pub top_score: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "root {}, {} entries, top score {}", self.root, self.entries, self.top_score)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub summary: Summary,
    /// The exact text whose hash is sealed.
    pub manifest: String,
}

/// One nonce's worth of transactions. Any version may be the one that is mined.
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
    /// What a node last said to the newest version, and when. `None` asks for a prompt resend.
    pub answer: Option<(Answer, Timestamp)>,
}

impl Attempt {
    pub fn nonce(&self) -> Nonce {
        self.transaction.nonce()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Accepted,
    /// Another transaction holds the nonce.
    Contested,
    /// The node wants at least this fee.
    Underpaid(Fee),
    /// The node bars this txid, but not the call.
    Barred,
    Invalid,
}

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

/// A day that only a person can move on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub kind: HoldKind,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HoldKind {
    /// The database is older than the truth, so runs may be missing.
    Restored,
    /// The stored runs are not the ones that were acknowledged.
    Damaged,
    /// The chain holds another record for the day.
    Conflict,
    /// Our transaction was mined and failed, for no reason that can be read.
    Aborted,
    /// The seal is gone from the chain, as after a testnet reset.
    Vanished,
}

/// Why something has not moved on. It is public, so it holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The ordinary course of things.
    #[error("{0}")]
    Waiting(String),
    /// A fault. It clears by itself when its cause does.
    #[error("{0}")]
    Problem(String),
}

impl Note {
    /// Whether they differ in more than their figures, which is when a log line is due.
    pub fn is_news(&self, before: Option<&Self>) -> bool {
        let words = |note: &Self| note.to_string().replace(|c: char| !c.is_alphabetic(), "");
        before.is_none_or(|before| words(before) != words(self))
    }
}
