//! All that the checks go by: what the chains show, and what the operator's documents say.
//!
//! **Unstable.** Each new check needs new facts, so these types may change in any version.

mod day;
mod promise;

use std::collections::BTreeMap;
use std::fmt::Display;

use fairplay_protocol::board::{Edition, Profile, SealedDay};
use fairplay_protocol::terms::Reading;
use fairplay_protocol::{Board, Day, Digest, Manifest};

pub use crate::documents::Listing;
pub use crate::totals::{Position, RunningTotals, Totals};
pub use day::{Bundle, Cases, DayFacts, DuelFacts, FirstBlock, MOST_KEYS, Replays, ResultFacts};
pub use promise::{
    CommitmentFacts, Exhibit, Listed, Placing, ReceiptFacts, RunFacts, Shown, Signer,
};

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
