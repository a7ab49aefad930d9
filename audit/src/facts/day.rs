//! The facts of a whole day.

use std::fmt::Display;

use fairplay_protocol::anchor::{Chain, Evidence, Rules};
use fairplay_protocol::board::{Profile, RegisteredKey};
use fairplay_protocol::results::Place;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Digest, Header, Height, Manifest, Salts};

use super::{Fact, OnChain, Totals};
use crate::bundle::{Flaw, Head};
use crate::duels::{DuelTotals, GroupFindings};
use crate::results::{Disagreement, ListFlaw, ResultTotals};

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
