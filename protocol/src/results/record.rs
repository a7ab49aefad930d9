//! The JSON that a daemon serves about results. Reading one of these types checks only its shape.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Absence, Place, PlayerResult};
use crate::parse::as_string;
use crate::tree::Proof;
use crate::{Fingerprint, ParseError, Receipt, Timestamp};

/// One line of a leaderboard.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ResultLine {
    /// It may be left out below the first 10,000, on a day whose results are not fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The result.
    #[serde(flatten)]
    pub result: PlayerResult,
    /// What the operator has said about its run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<Notice>,
}

impl ResultLine {
    /// A line without a notice.
    pub fn new(place: Option<Place>, result: PlayerResult) -> Self {
        Self { place, result, notice: None }
    }
}

/// Results, in leaderboard order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ResultList {
    /// One page.
    pub results: Vec<ResultLine>,
    /// Pass it as `after` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl ResultList {
    /// One page. The last page has no `next`.
    pub fn new(results: Vec<ResultLine>, next: Option<String>) -> Self {
        Self { results, next }
    }
}

/// A receipt with its place, and once its day is frozen the proof of that place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PlacedReceipt {
    /// The receipt.
    pub receipt: Receipt,
    /// It may be left out below the first 10,000, on a day whose results are not fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// What the operator has said about the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<Notice>,
    /// The text of the day's manifest, whose hash is sealed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// The path to the manifest's `results_root`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

impl PlacedReceipt {
    /// With none of the optional fields.
    pub fn new(receipt: Receipt) -> Self {
        Self { receipt, place: None, notice: None, manifest: None, proof: None }
    }
}

/// Shows whether a result is on a frozen day's leaderboard. It has `place` and `proof`, or else
/// `absence`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ResultProof {
    /// The text of the day's manifest, whose hash is sealed.
    pub manifest: String,
    /// The result's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// Its path to the manifest's `results_root`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// The proof that it is not there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absence: Option<Absence>,
}

impl ResultProof {
    /// For a result that is there.
    pub fn present(manifest: String, proof: Proof) -> Self {
        Self { manifest, place: Some(Place::at(proof.index)), proof: Some(proof), absence: None }
    }

    /// For a result that is not.
    pub fn absent(manifest: String, absence: Absence) -> Self {
        Self { manifest, place: None, proof: None, absence: Some(absence) }
    }
}

/// The file that shows a dropped or changed result: its receipt, and the proof that the sealed
/// leaderboard lacks it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DroppedResult {
    /// [`DroppedResult::FORMAT`].
    pub format: String,
    /// The promise that was broken.
    pub receipt: Receipt,
    /// The text of the day's manifest, whose hash is sealed.
    pub manifest: String,
    /// Where the result should be.
    pub absence: Absence,
}

impl DroppedResult {
    /// The value of `format`.
    pub const FORMAT: &str = "fairplay-dropped/v2";

    /// A file in [`DroppedResult::FORMAT`].
    pub fn new(receipt: Receipt, manifest: String, absence: Absence) -> Self {
        Self { format: Self::FORMAT.into(), receipt, manifest, absence }
    }
}

/// The operator's public remark on a run. It is not sealed, and changes no place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Notice {
    /// The run.
    pub fingerprint: Fingerprint,
    /// Why it was flagged.
    pub reason: Reason,
    /// When that was, by the operator's clock.
    pub flagged_at: Timestamp,
    /// Whether the run's text was erased, so that it is served as a bare run.
    pub withheld: bool,
}

impl Notice {
    /// How many a day may have. With that, all fit in the first line of its bundle.
    pub const MOST_PER_DAY: usize = 1000;

    /// Collects the facts.
    pub fn new(
        fingerprint: Fingerprint,
        reason: Reason,
        flagged_at: Timestamp,
        withheld: bool,
    ) -> Self {
        Self { fingerprint, reason, flagged_at, withheld }
    }
}

/// Why a run was flagged: one line of 1 to 280 bytes.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
pub struct Reason(String);

impl Reason {
    const MAX_BYTES: usize = 280;
}

impl FromStr for Reason {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        if !(1..=Self::MAX_BYTES).contains(&text.len()) {
            let most = Self::MAX_BYTES;
            return Err(ParseError(format!("expected 1 to {most} bytes, found {}", text.len())));
        }
        match text.chars().find(|character| character.is_control()) {
            Some(found) => Err(ParseError(format!("expected one line of text, found {found:?}"))),
            None => Ok(Self(text.into())),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

as_string!(Reason);
