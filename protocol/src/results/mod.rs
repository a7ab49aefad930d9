//! A day's leaderboard: its results, their order, and the proofs of a place or of an absence.
//!
//! A *result* is one receipt. There is one for each pair of fingerprint and player, so two players
//! who make the same moves have two results and share one leaf of the tree of runs.

mod proof;
mod record;

use std::cmp::{Ordering, Reverse};
use std::fmt;
use std::num::NonZero;

use serde::{Deserialize, Serialize};

use crate::parse::OrEmpty;
use crate::{Board, Day, Fingerprint, Label, Receipt, Score, Timestamp};
pub use proof::{Absence, Leaderboard, Proven};
pub use record::{
    DroppedResult, Notice, PlacedReceipt, Reason, ResultLine, ResultList, ResultProof,
};

/// What a receipt says, less the board and the day, which all results of a day share.
///
/// Results sort in leaderboard order, so the winner is the least: by score, highest first; then by
/// arrival, earliest first; then by fingerprint; then by the player's UTF-8 bytes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PlayerResult {
    /// The run.
    pub fingerprint: Fingerprint,
    /// The run's score.
    pub score: Score,
    /// When it arrived, by the operator's clock.
    pub received_at: Timestamp,
    /// Who played, by the game's word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::unless_empty")]
    pub player: Option<Label>,
}

impl PlayerResult {
    /// An empty `player` is the same as none.
    pub fn new(
        fingerprint: Fingerprint,
        score: Score,
        received_at: Timestamp,
        player: Option<Label>,
    ) -> Self {
        let player = player.filter(|player| !player.as_str().is_empty());
        Self { fingerprint, score, received_at, player }
    }

    /// Its item in the results tree: the hash of its receipt's signed text.
    pub fn item(&self, board: &Board, day: Day) -> Fingerprint {
        Fingerprint::of(self.signed_text(board, day).as_bytes())
    }

    /// Whether both are of the same run and player. A day has one result for each such pair.
    pub fn is_same_play(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && self.player == other.player
    }

    pub(crate) fn signed_text(&self, Board { chain_id, contract }: &Board, day: Day) -> String {
        let Self { fingerprint, score, .. } = self;
        let player = OrEmpty(&self.player);
        let at = self.received_at.get();
        format!(
            "fairplay-receipt/v1|{chain_id}|{contract}|{day}|{fingerprint}|{score}|{player}|{at}"
        )
    }

    fn sort_key(&self) -> impl Ord + '_ {
        let player = self.player.as_ref().map(Label::as_str);
        (Reverse(self.score), self.received_at, &self.fingerprint, player)
    }
}

impl Ord for PlayerResult {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for PlayerResult {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Receipt {
    /// The result that it promises.
    pub fn result(&self) -> PlayerResult {
        PlayerResult::new(self.fingerprint, self.score, self.received_at, self.player.clone())
    }
}

/// A result's position on its day's leaderboard, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = u64, minimum = 1))]
pub struct Place(NonZero<u64>);

impl Place {
    /// The place of the result that has `index` others ahead of it.
    pub const fn at(index: u64) -> Self {
        Self(NonZero::<u64>::MIN.saturating_add(index))
    }

    /// How many results are ahead. It is the `index` of the place's proof.
    pub const fn index(self) -> u64 {
        self.get() - 1
    }

    /// As a number.
    pub const fn get(self) -> u64 {
        self.0.get()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number: u64 = crate::json::whole(deserializer)?;
        NonZero::new(number).map(Self).ok_or_else(|| serde::de::Error::custom("places start at 1"))
    }
}
