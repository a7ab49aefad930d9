//! Strings that are safe to join with `|`.

use std::fmt;
use std::str::FromStr;

use crate::parse::{ParseError, as_string};

/// A game's own text: anything without `|` or a control character.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Text(String);

impl Text {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Text {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // A branch-free pass clears nearly all text. 0xc2 starts U+0080 to U+00BF.
        let suspect = text
            .bytes()
            .fold(false, |any, b| any | (b < 0x20) | (b == b'|') | (b == 0x7f) | (b == 0xc2));
        if suspect && let Some(c) = text.chars().find(|&c| c == '|' || c.is_control()) {
            return Err(ParseError(format!("may not hold `|` or control characters, found {c:?}")));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

as_string!(Text);

/// An opaque id of a player or a group: [`Text`] of up to 128 bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String))]
pub struct Label(Text);

impl Label {
    const MAX_BYTES: usize = 128;

    /// The id.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl FromStr for Label {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.len() > Self::MAX_BYTES {
            let most = Self::MAX_BYTES;
            let found = text.len();
            return Err(ParseError(format!("may have at most {most} bytes, found {found}")));
        }
        text.parse().map(Self)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

as_string!(Label);
