//! A day's state. Its fields are private, and only the transitions in `transitions.rs` change them.
//!
//! The JSON of these types is part of the database format, so no field or variant may be renamed
//! in it.

mod note;
mod record;
mod seal;
mod tally;
mod terms;
#[cfg(test)]
pub(crate) mod tests;
mod transitions;

use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::board::{SealedDay, Summary};
use fairplay_protocol::results::Leaderboard;
use fairplay_protocol::seal::Status;
use fairplay_protocol::terms::Terms;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Board, Day, Digest, Game, Header, Seeds, Timestamp};
use serde::{Deserialize, Serialize};

pub use note::{Hold, Note};
pub use record::explorer_url;
pub use seal::{Attempt, Conflict, Frozen, LostSeal, NodeReply, Seal};
pub use tally::{Row, Tally};
pub use terms::{BoardTerms, Decision, Discrepancy, KnownTerms, Offer, Unplayable};
pub use transitions::{OurNonce, Refused};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DayState {
    day: Day,
    version: u64,
    /// It changes with every run, so the store keeps it in a column of its own.
    #[serde(skip)]
    tally: Tally,
    opening: Option<Opening>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    skipped: bool,
    orphan: Option<Orphan>,
    buried: bool,
    closed: bool,
    frozen: Option<Frozen>,
    left_empty: bool,
    attempt: Option<Attempt>,
    attempts_made: u32,
    seal: Option<Seal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lost_seals: Vec<LostSeal>,
    hold: Option<Hold>,
    on_chain: Option<Summary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    manifest_on_chain: Option<Digest>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    flagged: bool,
    released: bool,
    note: Option<Note>,
}

/// What was published when the day opened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub anchor: Anchor,
    pub game: Game,
    /// They include `game`. A day that was opened before there were terms has only that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// Whether the terms came from the board, and not from the settings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub announced: bool,
    pub published_at: Timestamp,
    /// The Bitcoin sources that agreed on the anchor.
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
    /// The block that the best chain has at the anchor's height.
    pub replacement: Header,
}

impl DayState {
    /// A day about which nothing is known yet.
    pub fn pending(day: Day) -> Self {
        Self {
            day,
            version: 0,
            tally: Tally::default(),
            opening: None,
            skipped: false,
            orphan: None,
            buried: false,
            closed: false,
            frozen: None,
            left_empty: false,
            attempt: None,
            attempts_made: 0,
            seal: None,
            lost_seals: Vec::new(),
            hold: None,
            on_chain: None,
            manifest_on_chain: None,
            flagged: false,
            released: false,
            note: None,
        }
    }

    /// Joins the two columns that a day is stored in.
    pub(crate) fn from_columns(state: Self, tally: Tally) -> Self {
        Self { tally, ..state }
    }

    pub fn day(&self) -> Day {
        self.day
    }

    /// Rises with each step, so that the store can refuse a step that was decided on an older state.
    pub fn version(&self) -> u64 {
        self.version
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

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// It never changes once it is there.
    pub fn opening(&self) -> Option<&Opening> {
        self.opening.as_ref()
    }

    /// Whether its terms keep it from ever opening. Such a day stays pending.
    pub fn is_skipped(&self) -> bool {
        self.skipped
    }

    /// Whether its block is confirmed, which shows that the day before is over.
    pub fn has_begun(&self) -> bool {
        self.opening.is_some() || self.skipped
    }

    /// The last second in which a run may arrive, if its terms set one.
    pub fn closes_at(&self) -> Option<Timestamp> {
        self.opening.as_ref()?.terms.as_ref()?.closes_at(self.day)
    }

    /// The closing time that a run has missed, if it arrives at `now`.
    pub fn missed_closing(&self, now: Timestamp) -> Option<Timestamp> {
        self.closes_at().filter(|closes_at| now > *closes_at)
    }

    /// Whether only a player's first run counts. Without announced terms, `setting` decides.
    pub fn is_first_run_only(&self, setting: bool) -> bool {
        self.announced_terms().map_or(setting, |terms| terms.first_run_only)
    }

    /// The last block time at which its seal keeps the announced terms.
    pub fn seal_by(&self) -> Option<Timestamp> {
        Some(self.announced_terms()?.seal_by(self.day))
    }

    fn announced_terms(&self) -> Option<&Terms> {
        self.opening.as_ref().filter(|opening| opening.announced)?.terms.as_ref()
    }

    pub fn orphan(&self) -> Option<&Orphan> {
        self.orphan.as_ref()
    }

    /// The hash of the engine that it opened with.
    pub fn engine(&self) -> Option<Digest> {
        self.opening()?.game.engine
    }

    /// Whether it still takes runs that this engine must replay.
    pub fn needs_engine(&self, hash: Digest) -> bool {
        self.status() == Status::Open && self.engine() == Some(hash)
    }

    /// It never changes once it is there.
    pub fn frozen(&self) -> Option<&Frozen> {
        self.frozen.as_ref()
    }

    /// The count and root of its results, unless it is open or was frozen without them.
    pub fn sealed_results(&self) -> Option<(u64, Root)> {
        self.frozen.as_ref()?.results()
    }

    /// What its results are proved against, if it has sealed ones.
    pub fn leaderboard(&self, board: &Board) -> Option<Leaderboard> {
        Leaderboard::of(board, &self.frozen.as_ref()?.manifest.parse().ok()?)
    }

    /// Whether any of its runs has a notice.
    pub fn is_flagged(&self) -> bool {
        self.flagged
    }

    /// The transaction under way. It is kept until the seal is final, in case of a fork.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.attempt.as_ref()
    }

    /// How many nonces were ever signed for it.
    pub fn attempts_made(&self) -> u32 {
        self.attempts_made
    }

    pub fn seal(&self) -> Option<&Seal> {
        self.seal.as_ref()
    }

    /// Every seal that it has had, as far as a fee may have been paid for it, newest first.
    pub fn seals(&self) -> impl Iterator<Item = &Seal> {
        self.seal.iter().chain(self.lost_seals.iter().rev().map(|lost| &lost.seal))
    }

    /// Why only a person can move it on, if that is so.
    pub fn held(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    /// What the chain has sealed for a day that is still open here, as after a restore.
    pub fn on_chain(&self) -> Option<Summary> {
        self.on_chain
    }

    pub fn note(&self) -> Option<&Note> {
        self.note.as_ref()
    }

    /// Whether so many blocks follow the anchor's height that it is no longer watched for a reorg.
    pub fn is_buried(&self) -> bool {
        self.buried
    }

    /// Whether it has stopped taking runs and commitments. Its root is being computed, or has been.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether a person has asked for it to be sealed, so that no schedule or grace delays that.
    pub fn is_released(&self) -> bool {
        self.released
    }

    pub fn takes_runs(&self) -> bool {
        self.opening.is_some() && !self.closed
    }

    /// Whether it is published and still to be sealed, now or later.
    pub fn is_unsealed(&self) -> bool {
        matches!(self.status(), Status::Open | Status::Frozen)
    }

    /// Whether the sealer should be working on it.
    pub fn is_due(&self) -> bool {
        self.status() == Status::Frozen && self.hold.is_none()
    }

    /// Whether the daily cycle has nothing left to do for it.
    pub fn is_settled(&self) -> bool {
        self.skipped || self.buried && matches!(self.status(), Status::Final | Status::Empty)
    }

    /// Whether the day has ended, and any closing time has passed. Our clock may be wrong, so the
    /// `next` day must have its block too.
    pub fn is_over(&self, now: Timestamp, next: &Self) -> bool {
        let is_past_closing = self.closes_at().is_none_or(|closes_at| now > closes_at);
        self.frozen.is_some() || now >= self.day.end() && is_past_closing && next.has_begun()
    }

    /// Whether it has got back at least as many runs as the chain has sealed for it. Only then
    /// can its rows give the chain's record.
    pub fn has_caught_up_with_chain(&self) -> bool {
        self.on_chain.is_some_and(|sealed| sealed.entries <= self.tally.runs.count)
    }

    /// Whether `frozen` has the root that the chain has sealed for it, and another manifest. Then
    /// a result or a commitment is still missing, or has come back without its receipt.
    pub fn lacks_receipts(&self, frozen: &Frozen) -> bool {
        self.on_chain == Some(frozen.summary)
            && self.manifest_on_chain.is_some_and(|sealed| frozen.as_sealed(sealed).is_none())
    }

    /// How the chain's `record` differs from what this day froze with, if it is frozen and does.
    pub fn conflict(&self, record: &SealedDay) -> Option<Conflict> {
        self.frozen.as_ref()?.conflict(self.opening.as_ref()?.anchor, record)
    }
}
