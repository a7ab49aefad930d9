//! The JSON that a daemon serves and a mirror holds.
//!
//! All of it is the operator's word. Reading one of these types checks only its shape.
//!
//! A [`DayRecord`] grows as its day moves on:
//!
//! | From | Fields |
//! |---|---|
//! | `pending` | `day` and `status` |
//! | `open` | The [`OpenFields`]: the anchor, the seeds, the game and its terms, and so far the number of runs (`entries`) and of `results`, the `top_score` and the `best` run |
//! | `frozen` | The `root` of its runs, and the text of its `manifest` |
//! | `sealed` | `sealed_at`, which is a Stacks block height, and `txid` and `url` |
//! | Any time | `waiting`, `problem` and `orphaned`, and the [`HoldKind`] of a `hold` while the day waits for its operator |
//!
//! So does a [`CommitmentRecord`]:
//!
//! | When | Fields |
//! |---|---|
//! | Always | `digest`, `day`, `status` and the signed `receipt` |
//! | It is in a group | The digests of the `members` so far |
//! | The block that it names is confirmed | `block_hash`, the headers up to it as `evidence`, and `orphaned` if it has gone stale |
//! | It is revealed | `secret`, any `player_seeds`, `revealed_at`, `dice_seed` and `late` |
//! | Its day is frozen | The day's `manifest`, and its `proof` in the tree of commitments |

#![allow(
    missing_docs,
    reason = "the tables above explain the fields, whose own comments go into the OpenAPI description"
)]

use serde::{Deserialize, Serialize};

use crate::anchor::{Anchor, Chain};
use crate::commitment::{DuelReceipt, PlayerSeed, Secret};
use crate::parse::hex_bytes;
use crate::results::Notice;
use crate::seal::Status;
use crate::tree::{Absence, Proof, Root};
use crate::{
    BlockHash, Board, Day, Digest, Fingerprint, Game, Header, Receipt, Score, Seeds, Timestamp,
};

hex_bytes! {
    /// The id of a Stacks transaction.
    TransactionId, 32
}

/// Where a day stands. It grows as the day moves on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DayRecord {
    pub day: Day,
    pub status: Status,
    #[serde(flatten)]
    pub open: Option<OpenFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<Root>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::json::optional_whole")]
    pub sealed_at: Option<u64>,
    /// Only when it is known to be the transaction that was mined.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub txid: Option<TransactionId>,
    /// The explorer's page for the transaction, or else for the contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The ordinary reason why it has not moved on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
    /// A fault that delays or holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<HoldKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orphaned: Option<Orphaned>,
}

impl DayRecord {
    /// A record with none of the optional fields.
    pub fn new(day: Day, status: Status) -> Self {
        Self {
            day,
            status,
            open: None,
            root: None,
            manifest: None,
            sealed_at: None,
            txid: None,
            url: None,
            waiting: None,
            problem: None,
            hold: None,
            orphaned: None,
        }
    }
}

/// What a day has from the moment that it opens.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct OpenFields {
    #[serde(flatten)]
    pub anchor: Anchor,
    #[serde(flatten)]
    pub seeds: Seeds,
    pub game: Game,
    /// The text of the terms that it opened with. A day from before there were terms has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<String>,
    /// Whether those terms came from the board, and not from the operator's settings.
    #[serde(default)]
    pub announced: bool,
    /// The last second in which a run may arrive, if the terms set one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes_at: Option<Timestamp>,
    pub published_at: Timestamp,
    /// The Bitcoin sources that agreed.
    #[serde(deserialize_with = "crate::json::list")]
    pub sources: Vec<String>,
    #[serde(deserialize_with = "crate::json::whole")]
    pub entries: u64,
    /// The number of results. Players who made the same moves share one entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::optional_whole")]
    pub results: Option<u64>,
    pub top_score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Fingerprint>,
}

impl OpenFields {
    /// A day that has no runs yet, with the seeds that follow from its anchor.
    pub fn new(anchor: Anchor, game: Game, published_at: Timestamp) -> Self {
        Self {
            anchor,
            seeds: Seeds::new(anchor.hash, game.salts),
            game,
            terms: None,
            announced: false,
            closes_at: None,
            published_at,
            sources: Vec::new(),
            entries: 0,
            results: None,
            top_score: Score::default(),
            best: None,
        }
    }
}

/// A day's anchor, or a duel's block, left the best chain after it was used.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Orphaned {
    pub header: Header,
    pub replacement_hash: BlockHash,
    pub replacement_header: Header,
}

impl Orphaned {
    /// The block's `header`, and the one that the best chain now has at its height.
    pub fn new(header: Header, replacement: Header) -> Self {
        Self { header, replacement_hash: replacement.hash(), replacement_header: replacement }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HoldKind {
    /// The database is older than the truth, so runs may be missing.
    Restored,
    /// The stored runs are not the ones that were acknowledged.
    Damaged,
    /// The chain holds another record for the day.
    Conflict,
    /// The daemon's transaction was mined and failed, for no reason that can be read.
    Aborted,
    /// The seal is gone from the chain, as after a testnet reset.
    Vanished,
}

/// Days, newest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DayList {
    pub days: Vec<DayRecord>,
    /// Pass it as `before` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Day>,
}

impl DayList {
    /// One page. The last page has no `next`.
    pub fn new(days: Vec<DayRecord>, next: Option<Day>) -> Self {
        Self { days, next }
    }
}

/// The first line of a bundle: a frozen day's record, the headers that prove its anchor, and any
/// notices on its runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BundleHead {
    pub format: String,
    #[serde(flatten)]
    pub board: Board,
    #[serde(flatten)]
    pub record: DayRecord,
    pub evidence: Chain,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
}

impl BundleHead {
    /// The value of `format`.
    pub const FORMAT: &str = "fairplay-bundle/v1";

    /// A first line in [`BundleHead::FORMAT`].
    pub fn new(board: Board, record: DayRecord, evidence: Chain) -> Self {
        Self { format: Self::FORMAT.into(), board, record, evidence, notices: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CommitmentStatus {
    Committed,
    Revealed,
    /// Past its deadline, and not revealed.
    Unopened,
}

/// Everything that is public about a commitment.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CommitmentRecord {
    pub digest: Digest,
    pub day: Day,
    pub status: CommitmentStatus,
    pub receipt: DuelReceipt,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<Digest>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::json::unless_empty")]
    pub block_hash: Option<BlockHash>,
    /// That block and a few before it. They show where it stood, should it go stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Chain>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orphaned: Option<Orphaned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::json::unless_empty")]
    pub secret: Option<Secret>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(default, deserialize_with = "crate::json::optional_list")]
    pub player_seeds: Vec<PlayerSeed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::json::unless_zero")]
    pub revealed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::json::optional_whole")]
    pub dice_seed: Option<u32>,
    /// It was revealed after its deadline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

impl CommitmentRecord {
    /// All that the receipt alone says.
    pub fn new(receipt: DuelReceipt) -> Self {
        Self {
            digest: receipt.terms.digest,
            day: receipt.terms.day,
            status: CommitmentStatus::Committed,
            receipt,
            members: None,
            block_hash: None,
            evidence: None,
            orphaned: None,
            secret: None,
            player_seeds: Vec::new(),
            revealed_at: None,
            dice_seed: None,
            late: false,
            manifest: None,
            proof: None,
        }
    }
}

/// The file that shows a dropped run: its receipt, and the proof that the sealed tree lacks it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DroppedRun {
    pub format: String,
    pub receipt: Receipt,
    #[serde(flatten)]
    pub absence: Absence,
}

impl DroppedRun {
    /// The value of `format`.
    pub const FORMAT: &str = "fairplay-dropped/v1";

    /// A file in [`DroppedRun::FORMAT`].
    pub fn new(receipt: Receipt, absence: Absence) -> Self {
        Self { format: Self::FORMAT.into(), receipt, absence }
    }
}

/// The file that shows a dropped commitment: its receipt, the day's manifest, and the proof that
/// the tree of commitments in that manifest lacks it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DroppedCommitment {
    pub format: String,
    pub receipt: DuelReceipt,
    pub manifest: String,
    #[serde(flatten)]
    pub absence: Absence,
}

impl DroppedCommitment {
    /// The value of `format`.
    pub const FORMAT: &str = "fairplay-dropped/v3";

    /// A file in [`DroppedCommitment::FORMAT`].
    pub fn new(receipt: DuelReceipt, manifest: String, absence: Absence) -> Self {
        Self { format: Self::FORMAT.into(), receipt, manifest, absence }
    }
}
