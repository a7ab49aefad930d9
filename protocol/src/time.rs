//! Instants and UTC dates. Nothing here reads a clock.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::parse::{ParseError, as_string};

const SECONDS_PER_DAY: u64 = 86_400;

/// Seconds since 1970-01-01 00:00:00 UTC. Arithmetic saturates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(transparent)]
pub struct Timestamp(#[serde(deserialize_with = "crate::json::whole")] u64);

impl Timestamp {
    /// From Unix seconds.
    pub const fn new(seconds: u64) -> Self {
        Self(seconds)
    }

    /// As Unix seconds.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// Whether JavaScript reads it exactly. A player could not check a receipt with any other time.
    pub(crate) const fn is_exact(self) -> bool {
        self.0 < 1 << 53
    }

    /// The UTC date.
    pub fn day(self) -> Day {
        Day((self.0 / SECONDS_PER_DAY).min(Day::MAX.0.into()) as u32)
    }

    /// The time from `earlier` to this, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_secs()))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_secs()))
    }
}

/// For people: `2026-10-24 00:13:13 UTC`.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match i64::try_from(self.0).ok().and_then(DateTime::from_timestamp_secs) {
            Some(time) => time.fmt(f),
            None => write!(f, "Unix time {}", self.0),
        }
    }
}

/// A UTC date from 1970 to 9999, written `YYYY-MM-DD`. Arithmetic saturates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, format = Date))]
pub struct Day(u32);

impl Day {
    /// 9999-12-31.
    pub const MAX: Self = Self(2_932_896);

    /// 00:00:00 UTC.
    pub fn start(self) -> Timestamp {
        Timestamp(u64::from(self.0) * SECONDS_PER_DAY)
    }

    /// The first second that is no longer this day.
    pub fn end(self) -> Timestamp {
        Timestamp(self.start().0 + SECONDS_PER_DAY)
    }

    /// The day after.
    pub fn next(self) -> Self {
        self.offset(1)
    }

    /// The day before.
    pub fn previous(self) -> Self {
        self.offset(-1)
    }

    /// The day that is `days` later, or earlier if negative.
    pub fn offset(self, days: i32) -> Self {
        Self(self.0.saturating_add_signed(days).min(Self::MAX.0))
    }

    /// The days from this one to `last`, both included.
    pub fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.0..=last.0).map(Self)
    }

    /// The contract's key for this day: the number YYYYMMDD.
    pub fn key(self) -> u32 {
        let date = self.date();
        date.year() as u32 * 10_000 + date.month() * 100 + date.day()
    }

    /// The day of a contract key, if that is a real date.
    pub fn from_key(key: u32) -> Option<Self> {
        let date = NaiveDate::from_ymd_opt((key / 10_000) as i32, key / 100 % 100, key % 100)?;
        u32::try_from(date.to_epoch_days()).ok().map(Self).filter(|day| *day <= Self::MAX)
    }

    fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.0 as i32).expect("every day up to `MAX` is a date")
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.date().fmt(f)
    }
}

impl FromStr for Day {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let malformed = || ParseError("expected a date as YYYY-MM-DD".into());
        let &[a, b, c, d, b'-', e, f, b'-', g, h] = text.as_bytes() else {
            return Err(malformed());
        };
        let key = [a, b, c, d, e, f, g, h]
            .into_iter()
            .try_fold(0, |key, digit| Some(key * 10 + char::from(digit).to_digit(10)?))
            .ok_or_else(malformed)?;
        Self::from_key(key)
            .ok_or_else(|| ParseError(format!("{text} is not a real date from 1970 on")))
    }
}

as_string!(Day);
