//! All that the checks go by: what the chains show, and what the operator's documents say.
//!
//! **Unstable.** Each new check needs new facts, so these types may change in any version.

use std::collections::BTreeMap;
use std::fmt::Display;

use fairplay_protocol::anchor::{Chain, Evidence, Rules};
use fairplay_protocol::board::{Edition, Profile, RegisteredKey, SealedDay};
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::results::{Place, ResultProof};
use fairplay_protocol::terms::Reading;
use fairplay_protocol::tree::{Absence, Proof, Root};
use fairplay_protocol::{
    BlockHash, Board, Day, Digest, Fingerprint, Header, Height, Manifest, PublicKey, Receipt, Salts,
};

use crate::bundle::{Flaw, Head};
pub use crate::documents::Listing;
use crate::duels::{DuelTotals, GroupFindings};
use crate::results::{Disagreement, ListFlaw, ResultTotals, Standing};
pub use crate::totals::{Position, RunningTotals, Totals};

/// Something that was looked up, or why it is not known. A check that needs an unknown fact ends
/// in cannot-tell, so a fact that was never looked up can lead to no pass.
pub type Fact<T> = Result<T, Unknown>;

/// Why a fact is not known, in words for the report.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Unknown {
    reason: String,
    is_refusal: bool,
}

impl Unknown {
    /// It is not known, for this reason.
    pub fn new(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), is_refusal: false }
    }

    /// A server was up and answered, but not with what it was asked for.
    pub fn refused(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), is_refusal: true }
    }

    /// Whether it is of that kind.
    pub fn is_refusal(&self) -> bool {
        self.is_refusal
    }

    /// The same, with some words before its reason.
    pub fn after(self, words: &str) -> Self {
        Self { reason: format!("{words}: {self}"), ..self }
    }
}

/// Stands for a fact that nobody asked for.
pub fn not_looked_up<T>() -> Fact<T> {
    Err(Unknown::new("it was not looked up"))
}

/// The game's contract, as the auditor's nodes show it.
#[derive(Debug, Clone)]
pub struct Contract {
    /// The chain and contract id that the auditor named.
    pub board: Board,
    /// Unknown also if nothing is deployed, or something other than a board.
    pub edition: Fact<Edition>,
    /// Whose code it runs.
    pub source: Fact<Source>,
    /// The height of the newest Stacks block that all of the nodes have.
    pub tip_height: u64,
}

/// A contract's source. The names of its functions say nothing of what they do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// It is an edition of fairplay-board.
    Ours,
    /// It has this hash, which the auditor vouches for.
    Trusted(Digest),
    /// It has this hash, and nobody vouches for it.
    Other(Digest),
}

impl Contract {
    /// Whether it is known to be a board on which terms can be announced.
    pub fn has_terms(&self) -> bool {
        self.edition.as_ref().is_ok_and(|edition| edition.has_terms())
    }

    /// Whether it is known to be a board that stores details, receipt keys and empty days.
    pub fn has_details(&self) -> bool {
        self.edition.as_ref().is_ok_and(|edition| edition.has_details())
    }
}

/// For [`check::game`](crate::check::game).
#[derive(Debug, Clone)]
pub struct GameFacts {
    /// The contract.
    pub contract: Contract,
    /// What it says of its game.
    pub profile: Fact<Profile>,
    /// Some days, each with its terms.
    pub terms: Vec<(Day, Fact<Reading>)>,
}

/// What Stacks shows about one day. Every audit of a day or of a part of one starts from it.
#[derive(Debug, Clone)]
pub struct OnChain {
    /// The contract.
    pub contract: Contract,
    /// The day.
    pub day: Day,
    /// The day's terms. They are not looked up on a board that cannot hold any. They must be read
    /// before the seal, so that a seal which was not there was not there by their time either.
    pub terms: Fact<Reading>,
    /// `None` if the contract itself says that the day is not sealed.
    pub seal: Fact<Option<SealedDay>>,
}

impl OnChain {
    /// The board's edition, if there is a board to read.
    pub fn edition(&self) -> Option<Edition> {
        self.contract.edition.as_ref().ok().copied()
    }

    /// The day's seal, if it is known to have one.
    pub fn sealed(&self) -> Option<SealedDay> {
        self.edition().and(*self.seal.as_ref().ok()?)
    }

    /// What `text` says, if it is the day's manifest and has the sealed hash.
    pub fn manifest(&self, text: &str) -> Option<Manifest> {
        let is_sealed = Digest::of(text.as_bytes()) == self.sealed()?.details?.manifest;
        text.parse().ok().filter(|manifest: &Manifest| is_sealed && manifest.day == self.day)
    }
}

/// A bundle that was read as far as it could be.
#[derive(Debug, Clone)]
pub struct Bundle {
    /// What its first line claims.
    pub head: Head,
    /// What its runs add up to, or what stopped the reading.
    pub totals: Result<Totals, Flaw>,
}

/// A day's list of results, read as far as it could be.
#[derive(Debug, Clone)]
pub struct ResultFacts {
    /// What it adds up to, or what stopped the reading.
    pub list: Result<ResultTotals, ListFlaw>,
    /// Where it differs from the bundle, if anywhere.
    pub disagreement: Fact<Option<Disagreement>>,
    /// Two places of one player, if there are any. It is needed only under `first_run_only`.
    pub repeat: Fact<Option<[Place; 2]>>,
}

/// A day's list of commitments, read to its end.
#[derive(Debug, Clone)]
pub struct DuelFacts {
    /// What its lines add up to.
    pub totals: DuelTotals,
    /// The root of their tree.
    pub root: Root,
    /// How many different digests they have.
    pub digests: u64,
    /// How their groups stand.
    pub groups: GroupFindings,
    /// The best chain around the blocks that they name, as far as it was looked up.
    pub best_chain: Vec<Fact<Chain>>,
}

/// For [`check::day`](crate::check::day).
#[derive(Debug, Clone)]
pub struct DayFacts {
    /// The contract, and the day's seal.
    pub on_chain: OnChain,
    /// What the contract says of its game.
    pub profile: Fact<Profile>,
    /// Whether the documents were asked of the site that the board names.
    pub is_from_site: bool,
    /// The salts that the auditor takes to be the game's, for a day without announced terms.
    pub trusted_salts: Salts,
    /// `None` if the auditor has no bundle.
    pub bundle: Option<Result<Bundle, Flaw>>,
    /// `None` if the auditor has no list of results, or the day has none under its seal.
    pub results: Option<ResultFacts>,
    /// `None` if the auditor has no list of commitments, or the day has none under its seal.
    pub duels: Option<Result<DuelFacts, ListFlaw>>,
    /// `None` if the auditor has no replay engine.
    pub replays: Option<Replays>,
    /// What the auditor requires of a Bitcoin header.
    pub rules: Rules,
    /// The day's true anchor.
    pub first_block: Fact<FirstBlock>,
    /// The best chain's header at the height of the [claimed anchor](DayFacts::claimed_anchor).
    /// It is needed only where that is not the true anchor.
    pub at_claimed_height: Fact<Header>,
    /// The text of the run that was sealed as the best, if one was.
    pub best_run: Fact<Option<Vec<u8>>>,
    /// The keys whose receipts count for the day: all of them, or one more than [`MOST_KEYS`].
    pub receipt_keys: Fact<Vec<RegisteredKey>>,
}

/// More receipt keys than this for one day are not read.
pub const MOST_KEYS: usize = 8;

impl DayFacts {
    /// What the bundle's runs add up to, if they are the sealed ones. Their fingerprints are then
    /// the operator's. Their players, and which of them are bare, still are not.
    pub fn sealed_runs(&self) -> Option<&Totals> {
        let root = self.on_chain.sealed()?.summary.root;
        self.own_bundle()?.totals.as_ref().ok().filter(|totals| totals.summary.root == root)
    }

    /// Whether the sealed runs are at hand and all are whole, so that every score is sealed.
    pub fn has_sealed_scores(&self) -> bool {
        self.sealed_runs().is_some_and(|runs| runs.bare + runs.withheld == 0)
    }

    /// The bundle, if it could be opened and is this day's.
    pub fn own_bundle(&self) -> Option<&Bundle> {
        let bundle = self.bundle.as_ref()?.as_ref().ok()?;
        (bundle.head.day == self.on_chain.day).then_some(bundle)
    }

    /// The bundle's manifest, if it is this day's and has the sealed hash.
    pub fn sealed_manifest(&self) -> Option<Manifest> {
        self.on_chain.manifest(&self.own_bundle()?.head.manifest)
    }

    /// The block that the day used: by its seal, or else by its bundle.
    pub fn claimed_anchor(&self) -> Option<(Height, BlockHash)> {
        match self.on_chain.sealed().and_then(|seal| seal.details) {
            Some(details) => Some((details.anchor_height, details.anchor_hash)),
            None => {
                self.own_bundle().map(|bundle| bundle.head.open.anchor).map(|a| (a.height, a.hash))
            }
        }
    }
}

/// A day's first block, by the auditor's own Bitcoin sources.
#[derive(Debug, Clone)]
pub struct FirstBlock {
    /// The block, and the headers around it.
    pub evidence: Evidence,
    /// The names of the sources that agreed.
    pub sources: Vec<String>,
}

/// What the auditor's engine made of a bundle's runs.
#[derive(Debug, Clone)]
pub struct Replays {
    /// The hash of the engine's file.
    pub engine: Digest,
    /// How many runs came out as they claim.
    pub same: u64,
    /// The runs that came out otherwise, or were refused.
    pub different: Cases,
    /// The runs on which the engine crashed or hung.
    pub crashes: Cases,
}

/// How often something happened, and how it did the first time.
#[derive(Debug, Clone, Default)]
pub struct Cases {
    /// How often.
    pub count: u64,
    /// The first case, with its line.
    pub first: Option<String>,
}

impl Cases {
    /// Counts the case on this line of a file.
    pub fn add(&mut self, line: u64, what: impl Display) {
        self.count += 1;
        self.first.get_or_insert_with(|| format!("line {line}: {what}"));
    }
}

/// What is offered to show whether a fingerprint is in a sealed tree.
#[derive(Debug, Clone)]
pub enum Exhibit {
    /// A proof that it is.
    Proof(Proof),
    /// A proof that it is not.
    Absence(Absence),
    /// The whole day, [totalled](RunningTotals::seeking) in search of the fingerprint.
    Bundle(Box<Result<Bundle, Flaw>>),
    /// Nothing, for this reason.
    Missing(Unknown),
    /// Nothing, since the auditor has nowhere to look.
    NotSought,
}

impl Exhibit {
    /// The bundle, if it is one that could be opened.
    pub fn bundle(&self) -> Option<&Bundle> {
        if let Self::Bundle(bundle) = self { bundle.as_ref().as_ref().ok() } else { None }
    }
}

/// What is offered to show a receipt's place.
#[derive(Debug, Clone)]
pub struct Placing {
    /// The text that is said to be the day's manifest.
    pub manifest: String,
    /// What is to be held to its `results_root`.
    pub shown: Shown,
}

/// How a place is shown.
#[derive(Debug, Clone)]
pub enum Shown {
    /// By a proof.
    Proof(Standing),
    /// By the whole list, [totalled](crate::results::RunningResults::seeking) in search of it.
    List(Box<Result<ResultTotals, ListFlaw>>),
    /// A proof was asked for, and the reply had none.
    EmptyReply,
    /// The auditor has no list, or the manifest has no results.
    Nothing,
}

impl From<ResultProof> for Placing {
    fn from(ResultProof { manifest, proof, absence, .. }: ResultProof) -> Self {
        let absent = absence.map(|absence| Standing::Absent(absence.into()));
        let shown = proof.map(Standing::Present).or(absent).map_or(Shown::EmptyReply, Shown::Proof);
        Self { manifest, shown }
    }
}

/// For [`check::run`](crate::check::run).
#[derive(Debug, Clone)]
pub struct RunFacts {
    /// The contract, and the seal of the run's day.
    pub on_chain: OnChain,
    /// The run.
    pub fingerprint: Fingerprint,
    /// Where it is said to be.
    pub exhibit: Exhibit,
    /// Whether that was asked of the site that the board names.
    pub is_from_site: bool,
}

/// Whether the key on a receipt is the operator's.
#[derive(Debug, Clone)]
pub struct Signer {
    /// Whether the contract has that key registered for the receipt's day.
    pub is_registered: Fact<bool>,
    /// Whether the contract has any receipt key. It is needed only if it does not have that one.
    pub has_receipt_key: Fact<bool>,
    /// The keys that the auditor takes to be the game's, for a board that stores none.
    pub trusted_keys: Vec<PublicKey>,
}

/// For [`check::receipt`](crate::check::receipt).
#[derive(Debug, Clone)]
pub struct ReceiptFacts {
    /// The contract, and the seal of the receipt's day.
    pub on_chain: OnChain,
    /// The promise to check.
    pub receipt: Receipt,
    /// Whose key signed it.
    pub signer: Signer,
    /// Where its run is said to be.
    pub exhibit: Exhibit,
    /// Where its result is said to be, unless the auditor has nowhere to look.
    pub placing: Option<Fact<Placing>>,
    /// How the operator's server lists the run, if it was asked.
    pub listing: Option<Fact<Listing>>,
    /// Whether the proofs were asked of the site that the board names.
    pub is_from_site: bool,
}

/// Where a commitment is said to be among its day's.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The text that is said to be the day's manifest.
    pub manifest: String,
    /// The proof that its tree of commitments has this one, or that it has not.
    pub position: Result<Proof, Absence>,
}

/// For [`check::commitment`](crate::check::commitment).
#[derive(Debug, Clone)]
pub struct CommitmentFacts {
    /// The contract, and the seal of the commitment's day.
    pub on_chain: OnChain,
    /// The commitment as the auditor holds it.
    pub record: CommitmentRecord,
    /// Whose key signed its receipt.
    pub signer: Signer,
    /// The record that the server has under its digest now, if that was asked.
    pub served: Option<Fact<Option<CommitmentRecord>>>,
    /// Where the day's list or a file of evidence puts it. It is needed only if no record has a
    /// good proof.
    pub listed: Option<Fact<Listed>>,
    /// Whether those were asked of the site that the board names.
    pub is_from_site: bool,
    /// What the auditor requires of a Bitcoin header.
    pub rules: Rules,
    /// For a duel that is tied to a block and has no player seeds, the best chain's header at the
    /// receipt's `tip_height`.
    pub tip: Fact<Header>,
    /// For a duel that is tied to a block, the best chain around its `height`.
    pub best_chain: Fact<Chain>,
}

/// For [`check::range`](crate::check::range).
#[derive(Debug, Clone)]
pub struct RangeFacts {
    /// The contract.
    pub contract: Contract,
    /// Days from this one on are not over yet.
    pub today: Day,
    /// Each day of the range with its seal, oldest first.
    pub seals: Vec<(Day, Fact<Option<SealedDay>>)>,
    /// Each day's terms. It is empty for a board that cannot hold any. They must be read before the
    /// seals.
    pub terms: BTreeMap<Day, Fact<Reading>>,
}
