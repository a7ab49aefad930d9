//! The facts of one run, receipt or commitment.

use fairplay_protocol::anchor::{Chain, Rules};
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::results::ResultProof;
use fairplay_protocol::tree::{Absence, Proof};
use fairplay_protocol::{Fingerprint, Header, PublicKey, Receipt};

use super::{Bundle, Fact, Listing, OnChain, Unknown};
use crate::bundle::Flaw;
use crate::results::{ListFlaw, ResultTotals, Standing};

/// What is offered to show whether a fingerprint is in a sealed tree.
#[derive(Debug, Clone)]
pub enum Exhibit {
    /// A proof that it is.
    Proof(Proof),
    /// A proof that it is not.
    Absence(Absence),
    /// The whole day, [totalled](super::RunningTotals::seeking) in search of the fingerprint.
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
