//! The day's other public facts, whose hash is sealed beside the root.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::tree::Root;
use crate::{Day, Digest, ParseError, Salts, Text};

const FIRST_LINE: &str = "fairplay-manifest/v1";

/// What a day takes from the game's settings when it opens, and then keeps.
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
}

impl Manifest {
    /// Collects the facts.
    pub fn new(day: Day, game: Game, commitments: u64, commitments_root: Root) -> Self {
        Self { day, game, commitments, commitments_root }
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}")?;
        writeln!(f, "day={}", self.day)?;
        writeln!(f, "game={}", self.game.id)?;
        writeln!(f, "seed_salt={}", self.game.salts.seed_salt)?;
        writeln!(f, "dice_salt={}", self.game.salts.dice_salt)?;
        match self.game.engine {
            Some(engine) => writeln!(f, "engine={engine}")?,
            None => writeln!(f, "engine=none")?,
        }
        writeln!(f, "commitments={}", self.commitments)?;
        writeln!(f, "commitments_root={}", self.commitments_root)
    }
}

impl FromStr for Manifest {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.lines().next() != Some(FIRST_LINE) {
            return Err(ParseError(format!("expected `{FIRST_LINE}` as the first line")));
        }
        let engine = match value::<String>(text, "engine")?.as_str() {
            "none" => None,
            _ => Some(value(text, "engine")?),
        };
        let salts =
            Salts { seed_salt: value(text, "seed_salt")?, dice_salt: value(text, "dice_salt")? };
        Ok(Self {
            day: value(text, "day")?,
            game: Game { id: value(text, "game")?, salts, engine },
            commitments: value(text, "commitments")?,
            commitments_root: value(text, "commitments_root")?,
        })
    }
}

/// A key given twice is refused: two readers could take different lines.
fn value<T: FromStr<Err: fmt::Display>>(text: &str, key: &str) -> Result<T, ParseError> {
    let mut values = text.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    match (values.next(), values.next()) {
        (Some(value), None) => value.parse().map_err(|e| ParseError(format!("{key}: {e}"))),
        _ => Err(ParseError(format!("expected exactly one `{key}=` line"))),
    }
}
