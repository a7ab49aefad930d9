//! What the store needs from a database. The store's rules are written once, on top of this, and
//! serve both SQLite and PostgreSQL.

use fairplay_protocol::{Day, Digest, Fingerprint, Height, Label, PublicKey, Score, Signature};
use fairplay_protocol::{Steps, Text, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Result};

/// The body of a transaction.
pub type Work<'a> = &'a mut dyn FnMut(&mut dyn Sql) -> Result<()>;

/// Runs transactions, each exactly once: the caller decides whether to try again.
pub trait Database: Send + Sync {
    /// Runs `work` on one snapshot, without holding up writers.
    fn read(&self, work: Work<'_>) -> Result<()>;

    /// Runs `work` while no other write runs, in any process, and commits if it succeeds.
    ///
    /// `Ok` means that the change survives a power cut. After `Err` it has landed whole or not
    /// at all, so every write must be safe to repeat.
    fn write(&self, work: Work<'_>) -> Result<()>;

    /// As [`Database::write`], and overwrites on disk what `work` deletes, if the database can.
    fn erase(&self, work: Work<'_>) -> Result<()> {
        self.write(work)
    }
}

/// A transaction. Statements are in the SQL that SQLite and PostgreSQL share, with `$1` for a
/// parameter. Parameters must first appear in ascending order.
pub trait Sql {
    /// Runs statements that change the schema.
    fn script(&mut self, sql: &str) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// Runs one statement for each set of parameters, and streams the rows with their set's position.
    fn query_each(
        &mut self,
        sql: &str,
        sets: &[&[Value<'_>]],
        each: &mut dyn FnMut(usize, Row<'_>) -> Result<()>,
    ) -> Result<()>;
}

impl dyn Sql + '_ {
    pub fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.execute_each(sql, &[params])
    }

    pub fn execute_each<'v>(&mut self, sql: &str, sets: &[impl AsRef<[Value<'v>]>]) -> Result<()> {
        self.rows_of_each(sql, sets, |_, _| Ok(()))
    }

    /// As [`Sql::query_each`], for sets of any type.
    pub fn rows_of_each<'v>(
        &mut self,
        sql: &str,
        sets: &[impl AsRef<[Value<'v>]>],
        mut each: impl FnMut(usize, Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let sets: Vec<_> = sets.iter().map(AsRef::as_ref).collect();
        self.query_each(sql, &sets, &mut each)
    }

    pub fn all<T>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut decode: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.query_each(sql, &[params], &mut |_, row| decode(row).map(|value| found.push(value)))?;
        Ok(found)
    }

    pub fn one<T>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        decode: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, decode)?.pop())
    }

    /// Looks up each key, with at most one row for each.
    pub fn one_each<'v, T>(
        &mut self,
        sql: &str,
        keys: &[impl AsRef<[Value<'v>]>],
        mut decode: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut found: Vec<_> = keys.iter().map(|_| None).collect();
        self.rows_of_each(sql, keys, |i, row| decode(row).map(|value| found[i] = Some(value)))?;
        Ok(found)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

#[derive(Clone, Copy)]
pub struct Row<'a>(pub &'a [Value<'a>]);

impl Row<'_> {
    pub fn get<T: Column>(self, index: usize) -> Result<T> {
        self.0.get(index).copied().and_then(T::from_value).ok_or_else(|| {
            let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            Error::damaged(format!("a stored value is not a valid {}", kind.trim_end_matches('>')))
        })
    }

    pub fn json<T: DeserializeOwned>(self, index: usize) -> Result<T> {
        let text = match self.0.get(index) {
            Some(Value::Text(text)) => text,
            _ => "",
        };
        serde_json::from_str(text)
            .map_err(|e| Error::damaged(format!("a stored record is not valid: {e}")))
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored records have only string keys")
}

/// A type that is stored in one column.
pub trait Column: Sized {
    fn value(&self) -> Value<'_>;
    fn from_value(value: Value<'_>) -> Option<Self>;
}

impl<T: Column> Column for Option<T> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

macro_rules! columns {
    ($variant:ident: $($type:ty: $to:expr, $from:expr;)*) => {$(
        impl Column for $type {
            fn value(&self) -> Value<'_> {
                Value::$variant($to(self))
            }

            fn from_value(value: Value<'_>) -> Option<Self> {
                if let Value::$variant(raw) = value { $from(raw) } else { None }
            }
        }
    )*};
}

columns! { Int:
    u64: |n: &u64| n.cast_signed(), |n| u64::try_from(n).ok();
    Day: |day: &Day| day.key().into(), |n| Day::from_key(u32::try_from(n).ok()?);
    Height: |height: &Height| height.get().into(), |n| u32::try_from(n).ok().map(Height::new);
    Score: |score: &Score| score.get().cast_signed(), |n: i64| Score::new(n.cast_unsigned()).ok();
    Steps: |steps: &Steps| steps.get().cast_signed(), |n: i64| Steps::new(n.cast_unsigned()).ok();
    Timestamp: |time: &Timestamp| time.get().cast_signed(), |n| u64::try_from(n).ok().map(Timestamp::new);
}

columns! { Text:
    String: String::as_str, |text: &str| Some(text.into());
    Text: Text::as_str, |text: &str| text.parse().ok();
    Label: Label::as_str, |text: &str| text.parse().ok();
}

columns! { Blob:
    Vec<u8>: Vec::as_slice, |bytes: &[u8]| Some(bytes.into());
    Digest: Digest::as_bytes, |bytes: &[u8]| bytes.try_into().ok().map(Self::from_bytes);
    Fingerprint: Fingerprint::as_bytes, |bytes: &[u8]| bytes.try_into().ok().map(Self::from_bytes);
    PublicKey: PublicKey::as_bytes, |bytes: &[u8]| bytes.try_into().ok().map(Self::from_bytes);
    Signature: Signature::as_bytes, |bytes: &[u8]| bytes.try_into().ok().map(Self::from_bytes);
}
