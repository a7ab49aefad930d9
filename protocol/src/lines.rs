//! Texts of `key=value` lines under a first line that names their format: manifests and terms.

use std::fmt::Display;
use std::str::FromStr;

use crate::{Game, ParseError, Salts};

/// A key and its value, as they are written.
pub(crate) type Line = (&'static str, String);

pub(crate) struct Lines<'a>(&'a str);

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, format: &str) -> Result<Self, ParseError> {
        if text.lines().next() != Some(format) {
            return Err(ParseError(format!("expected `{format}` as the first line")));
        }
        Ok(Self(text))
    }

    pub fn has(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    /// A key given twice is refused: two readers could take different lines.
    pub fn value<T: FromStr<Err: Display>>(&self, key: &str) -> Result<T, ParseError> {
        let mut values = self.values(key);
        match (values.next(), values.next()) {
            (Some(value), None) => value.parse().map_err(|e| ParseError(format!("{key}: {e}"))),
            _ => Err(ParseError(format!("expected exactly one `{key}=` line"))),
        }
    }

    /// As [`Lines::value`], for a value that may be `none`.
    pub fn or_none<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, ParseError> {
        if self.value::<String>(key)? == "none" { Ok(None) } else { self.value(key).map(Some) }
    }

    pub fn game(&self) -> Result<Game, ParseError> {
        let engine = self.or_none("engine")?;
        let salts =
            Salts { seed_salt: self.value("seed_salt")?, dice_salt: self.value("dice_salt")? };
        Ok(Game { id: self.value("game")?, salts, engine })
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
    }
}

pub(crate) fn of_game(game: &Game) -> [Line; 4] {
    [
        ("game", game.id.to_string()),
        ("seed_salt", game.salts.seed_salt.to_string()),
        ("dice_salt", game.salts.dice_salt.to_string()),
        ("engine", or_none(game.engine)),
    ]
}

pub(crate) fn or_none(value: Option<impl Display>) -> String {
    value.map_or_else(|| "none".into(), |value| value.to_string())
}
