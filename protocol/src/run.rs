//! Runs and their fingerprints.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::hash::sha256;
use crate::parse::hex_bytes;
use crate::{BlockHash, Day, Height, Label, ParseError, Text, json};

/// The largest integer that JavaScript holds exactly.
const MAX_INTEGER: u64 = (1 << 53) - 1;
const INTEGER_RANGE: &str = "from 0 to 2^53-1";

macro_rules! integer {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[cfg_attr(feature = "openapi", schema(value_type = u64, maximum = 9007199254740991u64))]
        pub struct $name(u64);

        impl $name {
            /// Fails above 2^53-1.
            pub fn new(value: u64) -> Result<Self, ParseError> {
                if value > MAX_INTEGER {
                    return Err(ParseError(format!("expected an integer {INTEGER_RANGE}, found {value}")));
                }
                Ok(Self(value))
            }

            /// As a number.
            pub const fn get(self) -> u64 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::new(json::whole_in(deserializer, INTEGER_RANGE)?).map_err(serde::de::Error::custom)
            }
        }
    };
}

integer! {
    /// A run's score, from 0 to 2^53-1.
    Score
}

integer! {
    /// A run's length in the game's own steps, from 0 to 2^53-1.
    Steps
}

hex_bytes! {
    /// The SHA-256 of a run's text, and a leaf of the day's tree.
    Fingerprint, 32
}

impl Fingerprint {
    /// Hashes a run's text.
    pub fn of(text: &[u8]) -> Self {
        Self(sha256(text))
    }
}

/// The fields that only a whole run has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Play {
    /// The height of the day's anchor.
    pub block: Height,
    /// The hash of the day's anchor.
    pub hash: BlockHash,
    /// The game's own: the character, mode or route.
    pub path: Text,
    /// How long it lasted.
    pub steps: Steps,
    /// The game's own: how it ended.
    pub end: Text,
    /// The game's own: its last state.
    pub state: Text,
    /// The game's own: the player's moves.
    pub taps: Text,
}

impl Play {
    /// The ten fields that the fingerprint hashes.
    pub fn text(&self, game: &Text, day: Day, score: Score) -> String {
        let Self { block, hash, path, steps, end, state, taps } = self;
        let own: usize = [game, path, end, state, taps].iter().map(|t| t.as_str().len()).sum();
        let mut text = String::with_capacity(own + 128);
        write!(text, "{game}|{day}|{block}|{hash}|{path}|{steps}|{end}|{score}|{state}|{taps}")
            .expect("writing to a string cannot fail");
        text
    }

    /// The fingerprint of [`Play::text`].
    pub fn fingerprint(&self, game: &Text, day: Day, score: Score) -> Fingerprint {
        Fingerprint::of(self.text(game, day, score).as_bytes())
    }
}

/// One entry of a day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Run {
    /// Its identity.
    pub fingerprint: Fingerprint,
    /// The day of its seed.
    pub day: Day,
    /// Its score.
    pub score: Score,
    /// Who played, by the game's word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub player: Option<Label>,
    /// `None` for a bare fingerprint.
    #[serde(flatten)]
    pub play: Option<Play>,
}

impl Run {
    /// The text behind the fingerprint, or `None` for a bare one.
    pub fn text(&self, game: &Text) -> Option<String> {
        self.play.as_ref().map(|play| play.text(game, self.day, self.score))
    }

    /// Whether the fingerprint follows from the fields. A bare one has none to contradict it.
    pub fn is_consistent(&self, game: &Text) -> bool {
        self.text(game).is_none_or(|text| Fingerprint::of(text.as_bytes()) == self.fingerprint)
    }
}

/// A field broke a rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {rule}")]
#[non_exhaustive]
pub struct FieldError {
    /// The field's name in JSON.
    pub field: &'static str,
    /// What was expected.
    pub rule: String,
}

impl FieldError {
    /// Says that `field` broke `rule`.
    pub fn new(field: &'static str, rule: impl Into<String>) -> Self {
        Self { field, rule: rule.into() }
    }
}
