//! The day's other public facts, whose hash is sealed beside the root.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::lines::{self, Lines};
use crate::tree::Root;
use crate::{Day, Digest, ParseError, Salts, Text};

const FIRST_LINE: &str = "fairplay-manifest/v1";

/// What a day takes from its terms when it opens, and then keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Game {
    /// The first field of every fingerprint.
    pub id: Text,
    /// What turns the block into seeds.
    #[serde(flatten)]
    pub salts: Salts,
    /// The hash of the replay engine's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::unless_empty")]
    pub engine: Option<Digest>,
}

/// A day's manifest. `Display` gives the canonical text.
///
/// Parsing skips unknown lines, so hash the text that you were given, not a reprint of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manifest {
    /// The day.
    pub day: Day,
    /// The game as it was that day.
    pub game: Game,
    /// How many commitments arrived.
    pub commitments: u64,
    /// The root of their tree.
    pub commitments_root: Root,
    /// How many [results](crate::results) there are, and the root of their tree. A day that was
    /// frozen by a version without results has neither.
    pub results: Option<(u64, Root)>,
}

impl Manifest {
    /// Collects the facts, but for the results.
    pub fn new(day: Day, game: Game, commitments: u64, commitments_root: Root) -> Self {
        Self { day, game, commitments, commitments_root, results: None }
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}")?;
        writeln!(f, "day={}", self.day)?;
        for (key, value) in lines::of_game(&self.game) {
            writeln!(f, "{key}={value}")?;
        }
        writeln!(f, "commitments={}", self.commitments)?;
        writeln!(f, "commitments_root={}", self.commitments_root)?;
        self.results
            .map_or(Ok(()), |(count, root)| writeln!(f, "results={count}\nresults_root={root}"))
    }
}

impl FromStr for Manifest {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lines = Lines::new(text, FIRST_LINE)?;
        let has_results = lines.has("results") || lines.has("results_root");
        let results = || Ok((lines.value("results")?, lines.value("results_root")?));
        Ok(Self {
            game: lines.game()?,
            day: lines.value("day")?,
            commitments: lines.value("commitments")?,
            commitments_root: lines.value("commitments_root")?,
            results: has_results.then(results).transpose()?,
        })
    }
}
