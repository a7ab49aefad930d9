//! All that the checks go by: what the chains show, and what the operator's documents say.
//!
//! **Unstable.** Each new check needs new facts, so these types may change in any version.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use fairplay_protocol::anchor::{Evidence, Rules};
use fairplay_protocol::board::{Edition, Profile, SealedDay};
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::results::{Place, ResultProof};
use fairplay_protocol::terms::Reading;
use fairplay_protocol::tree::{Absence, Proof, Root};
use fairplay_protocol::{
    BlockHash, Board, Day, Digest, Fingerprint, Header, Height, Manifest, PublicKey, Receipt, Salts,
};

use crate::bundle::{Flaw, Head};
pub use crate::documents::Listing;
use crate::results::{Disagreement, ListFlaw, ResultTotals, Standing};
pub use crate::totals::{Position, RunningTotals, Totals};

/// Something that was looked up, or why it is not known. A check that needs an unknown fact ends
/// in cannot-tell, so a fact that was never looked up can lead to no pass.
pub type Fact<T> = Result<T, Unknown>;

/// Why a fact is not known, in words for the report.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unknown(String);

impl Unknown {
    /// It is not known, for this reason.
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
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
    /// Whether it has fairplay-board's own source.
    pub has_our_source: Fact<bool>,
    /// The height of the newest Stacks block that any of the nodes has.
    pub tip_height: u64,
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

/// For [`check::day`](crate::check::day).
#[derive(Debug, Clone)]
pub struct DayFacts {
    /// The contract, and the day's seal.
    pub on_chain: OnChain,
    /// What the contract says of its game.
    pub profile: Fact<Profile>,
    /// The day's terms. They are not looked up on a board that cannot hold any.
    pub terms: Fact<Reading>,
    /// The salts that the auditor takes to be the game's, for a day without announced terms.
    pub trusted_salts: Salts,
    /// `None` if the auditor has no bundle.
    pub bundle: Option<Result<Bundle, Flaw>>,
    /// `None` if the auditor has no list of results, or the day has none under its seal.
    pub results: Option<ResultFacts>,
    /// `None` if the auditor has no replay engine.
    pub replays: Option<Replays>,
    /// What the auditor requires of a Bitcoin header.
    pub rules: Rules,
    /// The day's true anchor.
    pub first_block: Fact<FirstBlock>,
    /// The best chain's header at the height of the [claimed anchor](DayFacts::claimed_anchor).
    /// It is needed only where that is not the true anchor, and there is no bundle.
    pub at_claimed_height: Fact<Header>,
    /// The text of the run that was sealed as the best, if one was.
    pub best_run: Fact<Option<Vec<u8>>>,
    /// Whether any receipt key is registered.
    pub has_receipt_key: Fact<bool>,
}

impl DayFacts {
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
    /// The first case, with its line in the bundle.
    pub first: Option<String>,
}

impl Cases {
    /// Counts the run on this line of the bundle.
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
    /// The terms of its day. They are not looked up on a board that cannot hold any.
    pub terms: Fact<Reading>,
    /// Whose key signed it.
    pub signer: Signer,
    /// Where its run is said to be.
    pub exhibit: Exhibit,
    /// Where its result is said to be, unless the auditor has nowhere to look.
    pub placing: Option<Fact<Placing>>,
    /// How the operator's server lists the run, if it was asked.
    pub listing: Option<Fact<Listing>>,
}

/// What the operator's server or mirror has under a commitment's digest.
#[derive(Debug, Clone)]
pub enum Served {
    /// This record.
    Record(Box<CommitmentRecord>),
    /// A mirror's list of the day's commitments lacks it.
    Unlisted {
        /// The root of that list.
        root: Root,
        /// The manifest in the mirror's bundle of the day.
        manifest: String,
    },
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
    /// What the server says of it now, if that was asked.
    pub served: Option<Fact<Served>>,
    /// For a duel that is tied to a block, the best chain's header at the receipt's `tip_height`.
    pub tip: Fact<Header>,
    /// For such a duel, the best chain's header at its `height`.
    pub block: Fact<Header>,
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
    /// Each day's terms. It is empty for a board that cannot hold any.
    pub terms: BTreeMap<Day, Fact<Reading>>,
    /// Days before or after the range that were found to be sealed.
    pub sealed_nearby: Vec<Day>,
    /// The [doubtful gaps](RangeFacts::doubtful_gaps) for which the operator's server lists runs.
    pub days_with_runs: BTreeSet<Day>,
}

impl RangeFacts {
    /// The days that are unsealed though a later one is sealed, and that the board alone does not
    /// show to be skipped: they may have had no runs, or be from before the game began.
    pub fn doubtful_gaps(&self) -> Vec<Day> {
        let Some((earliest, latest)) = self.sealed_span() else { return Vec::new() };
        let records_empty_days = self.contract.has_details();
        let unsealed = self.seals.iter().filter(|(_, seal)| matches!(seal, Ok(None)));
        let has_begun = |day: &Day| {
            earliest < *day
                || matches!(self.terms.get(day), Some(Ok(Reading { announcement: Some(_), .. })))
        };
        let is_doubtful = |day: &Day| *day < latest && !(records_empty_days && has_begun(day));
        unsealed.map(|(day, _)| *day).filter(is_doubtful).collect()
    }

    /// The earliest and the latest day that is known to be sealed.
    pub(crate) fn sealed_span(&self) -> Option<(Day, Day)> {
        let within = self.seals.iter().filter(|(_, seal)| matches!(seal, Ok(Some(_))));
        let sealed = within.map(|(day, _)| *day).chain(self.sealed_nearby.iter().copied());
        sealed.clone().min().zip(sealed.max())
    }
}
