//! JSON as game engines and scripting languages write it, wherever its meaning is certain.
//!
//! | Writer | Writes | For |
//! |---|---|---|
//! | Godot, Lua, PHP | `576.0` or `5.76e2` | A whole number |
//! | Unity's `JsonUtility` | `""` or `0` | A field that is not set |
//! | Lua's cjson | `{}` | An empty list |
//!
//! Each function is for a field's `#[serde(deserialize_with)]`.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, IgnoredAny, IntoDeserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Lua and PHP may print only 14 digits of a float, so a larger one may have been rounded.
const CERTAIN_BELOW: f64 = 1e14;

/// An unsigned integer, which may be written as a float.
pub fn whole<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + TryFrom<u64>,
{
    let rule = if size_of::<T>() == 4 { "from 0 to 2^32-1" } else { "from 0 to 2^64-1" };
    whole_in(deserializer, rule)
}

/// As [`whole`], with the `range` that an error is to name.
pub(crate) fn whole_in<'de, D, T>(deserializer: D, range: &'static str) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + TryFrom<u64>,
{
    if !deserializer.is_human_readable() {
        return T::deserialize(deserializer);
    }
    // Asked for a float, serde hands over any number as it is, also within a flattened field.
    deserializer.deserialize_f64(Whole(range, PhantomData))
}

struct Whole<T>(&'static str, PhantomData<T>);

impl<T: TryFrom<u64>> Visitor<'_> for Whole<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an integer {}", self.0)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<T, E> {
        value.try_into().map_err(|_| E::invalid_value(Unexpected::Unsigned(value), &self))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<T, E> {
        match value.try_into() {
            Ok(value) => self.visit_u64(value),
            Err(_) => Err(E::invalid_value(Unexpected::Signed(value), &self)),
        }
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<T, E> {
        if value < 0.0 || value.fract() != 0.0 {
            return Err(E::invalid_type(Unexpected::Float(value), &self));
        }
        if value >= CERTAIN_BELOW {
            let rule = "a float of over 14 digits may be rounded; write it as an integer";
            return Err(E::custom(format_args!("{rule} {}", self.0)));
        }
        self.visit_u64(value as u64)
    }
}

/// An optional [`whole`] number.
pub fn optional_whole<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + TryFrom<u64>,
{
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: Deserialize<'de> + TryFrom<u64>")]
    struct Number<T>(#[serde(deserialize_with = "whole")] T);

    Ok(Option::deserialize(deserializer)?.map(|Number(number)| number))
}

/// An optional [`whole`] number that cannot be 0, so that 0 means that it is not set.
pub fn unless_zero<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    if !deserializer.is_human_readable() {
        return Option::deserialize(deserializer);
    }
    let number = optional_whole::<D, u64>(deserializer)?.filter(|number| *number != 0);
    number.map(|number| T::deserialize(number.into_deserializer())).transpose()
}

/// An optional value that cannot be `""`, so that this means that it is not set.
pub fn unless_empty<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    let text = Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(D::Error::custom)).transpose()
}

/// A list, which may be written `{}` if it is empty.
pub fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    if !deserializer.is_human_readable() {
        return Vec::deserialize(deserializer);
    }
    deserializer.deserialize_any(List(PhantomData))
}

/// A [`list`] that may also be `null` if it is empty.
pub fn optional_list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: Deserialize<'de>")]
    struct Items<T>(#[serde(deserialize_with = "list")] Vec<T>);

    Ok(Option::deserialize(deserializer)?.map_or_else(Vec::new, |Items(items)| items))
}

struct List<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Vec<T>, A::Error> {
        match fields.next_key::<IgnoredAny>()? {
            None => Ok(Vec::new()),
            Some(_) => Err(A::Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}
