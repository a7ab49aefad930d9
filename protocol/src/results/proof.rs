//! Proofs that a result has a place on a leaderboard, or has none.

use serde::{Deserialize, Serialize};

use super::{Place, PlayerResult};
use crate::tree::{Proof, Root};
use crate::{Board, Day, Manifest};

/// What a day's results are checked against.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaderboard {
    /// The board that the receipts name.
    pub board: Board,
    /// The day.
    pub day: Day,
    /// How many results there are.
    pub count: u64,
    /// The root of their tree.
    pub root: Root,
}

impl Leaderboard {
    /// The one that `manifest` describes, if it has results.
    ///
    /// Hold the manifest's text to the hash on chain first: until then it is the operator's word.
    pub fn of(board: &Board, manifest: &Manifest) -> Option<Self> {
        let (count, root) = manifest.results?;
        Some(Self { board: board.clone(), day: manifest.day, count, root })
    }

    /// The place that `proof` gives `result`, if it leads to the root.
    pub fn place(&self, result: &PlayerResult, proof: &Proof) -> Option<Place> {
        let item = result.item(&self.board, self.day);
        proof.verify(item, self.root, self.count).then(|| Place::at(proof.index))
    }

    /// The place that `result` would have, if `absence` shows that it is missing from there.
    ///
    /// Only a tree that is out of order could hold it elsewhere, and sealing such a tree is a fault
    /// of its own. [`Absence::instead`] is no part of this proof.
    pub fn missing_place(&self, result: &PlayerResult, absence: &Absence) -> Option<Place> {
        let index = |it: &Proven| Some(self.place(&it.result, &it.proof)?.index());
        let gap = match &absence.ahead {
            Some(ahead) => index(ahead).filter(|_| ahead.result < *result)? + 1,
            None => 0,
        };
        let next = match &absence.behind {
            Some(behind) => index(behind).filter(|_| behind.result > *result)?,
            None => self.count,
        };
        (gap == next).then(|| Place::at(gap))
    }
}

/// A result with the proof of its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Proven {
    /// The result.
    #[serde(flatten)]
    pub result: PlayerResult,
    /// Its path in the results tree.
    pub proof: Proof,
}

impl Proven {
    /// A result with its proof.
    pub fn new(result: PlayerResult, proof: Proof) -> Self {
        Self { result, proof }
    }
}

/// Shows that a result is missing, by the two adjacent results that it would lie between.
///
/// The default, with no neighbor, is the proof for a day without results.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ResultAbsence))]
#[non_exhaustive]
pub struct Absence {
    /// The result just ahead, unless the missing one would be the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ahead: Option<Proven>,
    /// The result just behind, unless the missing one would be the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<Proven>,
    /// The result that the same run and player have, with another arrival time or score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instead: Option<Proven>,
}

impl Absence {
    /// The gap between these two.
    pub fn between(ahead: Option<Proven>, behind: Option<Proven>) -> Self {
        Self { ahead, behind, instead: None }
    }
}
