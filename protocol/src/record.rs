//! The public JSON of days, bundles and commitments. `docs/api.md` explains each field.

use fairplay_chain_clients::stacks::{Network, Txid};
use fairplay_protocol::anchor::{Anchor, Chain};
use fairplay_protocol::commitment::{CommitmentReceipt, Secret};
use fairplay_protocol::seal::Status;
use fairplay_protocol::tree::{Proof, Root};
use fairplay_protocol::{
    BlockHash, Board, Day, Digest, Fingerprint, Game, Header, Score, Seeds, Timestamp,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::day::{DayState, HoldKind, Note};

/// Where a day stands. It grows as the day moves on.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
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
    pub sealed_at: Option<u64>,
    /// Only when it is known to be the transaction that was mined.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub txid: Option<Txid>,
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

/// What a day has from the moment that it opens.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OpenFields {
    #[serde(flatten)]
    pub anchor: Anchor,
    #[serde(flatten)]
    pub seeds: Seeds,
    pub game: Game,
    pub published_at: Timestamp,
    /// The Bitcoin sources that agreed.
    pub sources: Vec<String>,
    pub entries: u64,
    pub top_score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Fingerprint>,
}

/// The anchor left the best chain after its seed was published.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Orphaned {
    pub header: Header,
    pub replacement_hash: BlockHash,
    pub replacement_header: Header,
}

impl DayRecord {
    pub fn new(state: &DayState, board: &Board) -> Self {
        let txid = state.seal.as_ref().and_then(|seal| seal.mined).map(|(txid, _)| txid);
        let (waiting, problem) = match (&state.hold, &state.note, state.status()) {
            (Some(hold), ..) => (None, Some(hold.reason.clone())),
            (_, Some(Note::Problem(why)), _) => (None, Some(why.clone())),
            (_, Some(Note::Waiting(why)), _) => (Some(why.clone()), None),
            (_, None, Status::Pending) => {
                (Some("its first Bitcoin block is not confirmed yet".into()), None)
            }
            (_, None, Status::Frozen) => (Some("it is in line to be sealed".into()), None),
            _ => (None, None),
        };
        Self {
            day: state.day,
            status: state.status(),
            open: state.opening.as_ref().map(|opening| OpenFields {
                anchor: opening.anchor,
                seeds: opening.seeds(),
                game: opening.game.clone(),
                published_at: opening.published_at,
                sources: opening.sources.clone(),
                entries: state.tally.runs.count,
                top_score: state.tally.top_score(),
                best: state.tally.best.map(|(_, fingerprint)| fingerprint),
            }),
            root: state.frozen.as_ref().map(|frozen| frozen.summary.root),
            manifest: state.frozen.as_ref().map(|frozen| frozen.manifest.clone()),
            sealed_at: state.seal.as_ref().map(|seal| seal.sealed_at),
            txid,
            url: state.seal.as_ref().map(|_| explorer_url(board, txid)),
            waiting,
            problem,
            hold: state.hold.as_ref().map(|hold| hold.kind),
            orphaned: state.orphan.as_ref().map(|orphan| Orphaned {
                header: orphan.header,
                replacement_hash: orphan.replacement.hash(),
                replacement_header: orphan.replacement,
            }),
        }
    }
}

/// The explorer's page for a transaction, or without one for the contract.
pub fn explorer_url(board: &Board, txid: Option<Txid>) -> String {
    let mainnet = board.chain_id == Network::Mainnet.chain_id();
    let chain = if mainnet { Network::Mainnet } else { Network::Testnet };
    let page = txid.map_or_else(|| board.contract.to_string(), |txid| format!("0x{txid}"));
    format!("https://explorer.hiro.so/txid/{page}?chain={chain}")
}

/// Days, newest first.
#[derive(Serialize, ToSchema)]
pub struct DayList {
    pub days: Vec<DayRecord>,
    /// Pass it as `before` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Day>,
}

/// The first line of a bundle.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BundleHead {
    pub format: String,
    #[serde(flatten)]
    pub board: Board,
    #[serde(flatten)]
    pub record: DayRecord,
    pub evidence: Chain,
}

impl BundleHead {
    pub const FORMAT: &str = "fairplay-bundle/v1";
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CommitmentStatus {
    Committed,
    Revealed,
    /// Past its deadline, and not revealed.
    Unopened,
}

/// Everything that is public about a commitment.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CommitmentRecord {
    pub digest: Digest,
    pub day: Day,
    pub status: CommitmentStatus,
    pub receipt: CommitmentReceipt,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<Digest>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_hash: Option<BlockHash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revealed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dice_seed: Option<u32>,
    /// It was revealed after its deadline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}
