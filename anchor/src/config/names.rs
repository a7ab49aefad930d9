//! The names of the settings, and which of them an environment variable means.
//!
//! The names come from the types' own `Deserialize`, so a new setting needs no entry here.

use std::cell::Cell;
use std::iter;

use serde::de::value::{Error, MapDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::{Invalid, Settings};

const PREFIX: &str = "FAIRPLAY_";

/// A key, in its section unless it stands at the top of the file.
#[derive(PartialEq)]
pub struct Name {
    pub section: Option<String>,
    pub key: String,
}

impl Name {
    fn variable(&self) -> String {
        let section = self.section.as_ref().map(|section| format!("{section}__"));
        format!("{PREFIX}{}{}", section.unwrap_or_default(), self.key).to_uppercase()
    }
}

/// The setting that `variable` is meant for, which may turn out not to exist.
///
/// `None` if it is meant for something else: a game server has `FAIRPLAY_TOKEN`, and Kubernetes sets
/// `FAIRPLAY_PORT` and more for a service of that name.
pub fn of_variable(variable: &str) -> Result<Option<Name>, Invalid> {
    let Some(rest) = variable.strip_prefix(PREFIX).map(str::to_lowercase) else { return Ok(None) };
    let name = match rest.split_once("__") {
        Some((section, key)) => Name { section: Some(section.into()), key: key.into() },
        None => Name { section: None, key: rest },
    };
    let settings = all();
    if settings.contains(&name) {
        return Ok(Some(name));
    }
    let letters = |variable: &str| variable.replace(['_', '.', '-'], "").to_uppercase();
    match settings.iter().map(Name::variable).find(|right| letters(right) == letters(variable)) {
        Some(right) => Err(Invalid::Misspelled { name: variable.into(), right }),
        None => Ok(name.section.is_some().then_some(name)),
    }
}

fn all() -> Vec<Name> {
    let mut names = Vec::new();
    for &top in fields(None) {
        match fields(Some(top)) {
            [] => names.push(Name { section: None, key: top.into() }),
            keys => names.extend(
                keys.iter().map(|&key| Name { section: Some(top.into()), key: key.into() }),
            ),
        }
    }
    names
}

/// The keys of a section, or of the file itself. What is not a section has none.
fn fields(section: Option<&'static str>) -> &'static [&'static str] {
    let found = Cell::default();
    // This always fails, since the probe has no values to give.
    let _ = Settings::deserialize(Probe { section, found: &found });
    found.get()
}

/// Stands in for a file, and notes which fields the struct of `section` asks it for.
struct Probe<'a> {
    section: Option<&'static str>,
    found: &'a Cell<&'static [&'static str]>,
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Some(section) = self.section else {
            self.found.set(fields);
            return self.deserialize_any(visitor);
        };
        let inner = Probe { section: None, ..self };
        visitor.visit_map(MapDeserializer::new(iter::once((section, inner))))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no values"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
