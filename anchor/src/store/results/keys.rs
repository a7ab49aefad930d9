//! The values by which rows of results are numbered, found and sorted. All are part of the
//! database format.

use std::fmt;
use std::io::{self, Read, Write};
use std::ops::Range;

use fairplay_io::Record;
use fairplay_protocol::results::PlayerResult;
use fairplay_protocol::{Day, Digest, Fingerprint, Label, Score, Timestamp};

use crate::day::DayState;
use crate::store::sql::{Column, Sql, Value};
use crate::store::{Error, Result};

const ROWS_PER_SEGMENT: u64 = 4096;
const NUMBER_BITS: u32 = 36;

/// A row's day, and its number within that day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId(u64);

impl RowId {
    pub fn first(day: Day) -> Self {
        Self(u64::from(day.key()) << NUMBER_BITS)
    }

    /// Above every row of `day`, and below those of any later day.
    pub fn beyond(day: Day) -> Self {
        Self(Self::first(day).0 + (1 << NUMBER_BITS))
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn day(self) -> Result<Day> {
        let day = Day::from_key((self.0 >> NUMBER_BITS) as u32);
        day.ok_or_else(|| Error::damaged("a stored result is of no day"))
    }

    pub fn number(self) -> u64 {
        self.0 % (1 << NUMBER_BITS)
    }

    pub fn segment(self) -> u64 {
        self.0 / ROWS_PER_SEGMENT
    }

    pub fn of_segment(segment: u64) -> Range<Self> {
        Self(segment * ROWS_PER_SEGMENT)..Self((segment + 1) * ROWS_PER_SEGMENT)
    }

    /// The ids that a day has used. The next row gets the end of the range.
    pub fn used_by(sql: &mut dyn Sql, state: &DayState) -> Result<Range<Self>> {
        let first = Self::first(state.day());
        let query = "SELECT id FROM results WHERE id >= $1 AND id < $2 ORDER BY id DESC LIMIT 1";
        let beyond = Self::beyond(state.day());
        let last = sql.one(query, &[first.value(), beyond.value()], |row| row.get(0))?;
        // The two differ only on a damaged day, which must still take runs and have all its rows read.
        let by_tally = Self(first.0 + state.tally().results());
        Ok(first..last.map_or(first, Self::next).max(by_tally))
    }

    /// The segments that hold the rows of `ids`.
    pub fn segments(ids: &Range<Self>) -> Range<u64> {
        ids.start.segment()..ids.end.0.div_ceil(ROWS_PER_SEGMENT)
    }
}

impl fmt::Display for RowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Column for RowId {
    fn value(&self) -> Value<'_> {
        self.0.value()
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        u64::from_value(value).map(Self)
    }
}

/// 63 bits of a hash. It keeps an index small, and whoever finds a row by it compares the row too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    /// For the row that holds a run. A bare run's fingerprint may be far from random, so it is hashed.
    pub fn of_run(fingerprint: Fingerprint) -> Self {
        Self::of(fingerprint.as_bytes())
    }

    /// For a row that shares a run. Thousands may share one, so the player is part of the key.
    pub fn of_share(fingerprint: Fingerprint, player: Option<&Label>) -> Self {
        let player = player.map_or("", Label::as_str);
        Self::of(&[fingerprint.as_bytes().as_slice(), b"|", player.as_bytes()].concat())
    }

    pub fn of_player(player: &Label) -> Self {
        Self::of(player.as_str().as_bytes())
    }

    fn of(bytes: &[u8]) -> Self {
        Self(Digest::of(bytes).as_bytes().head() >> 1)
    }

    pub fn low_bits(self) -> u32 {
        self.0 as u32
    }
}

impl Column for Key {
    fn value(&self) -> Value<'_> {
        self.0.value()
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        u64::from_value(value).map(Self)
    }
}

/// A row of the table `frozen_keys`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrozenKey(pub Key, pub RowId);

impl Record for FrozenKey {
    /// 8 MiB.
    const IN_MEMORY: usize = 1 << 19;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all([self.0.0, self.1.0].map(u64::to_be_bytes).as_flattened())
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut number = || Record::read(input).map(u64::from_be_bytes);
        Ok(Self(Key(number()?), RowId(number()?)))
    }

    fn head(&self) -> u64 {
        self.0.0
    }
}

/// A result as bytes that sort in leaderboard order, in any database and under any collation.
///
/// The default is empty. It is no result, and sorts before all.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing(Vec<u8>);

impl Standing {
    pub fn new(result: &PlayerResult) -> Self {
        let parts: [&[u8]; 4] = [
            &(!result.score.get()).to_be_bytes(),
            &result.received_at.get().to_be_bytes(),
            result.fingerprint.as_bytes(),
            result.player.as_ref().map_or("", Label::as_str).as_bytes(),
        ];
        Self(parts.concat())
    }

    /// The result that `bytes` stand for, if any.
    pub fn decode(bytes: &[u8]) -> Option<PlayerResult> {
        let (score, rest) = bytes.split_first_chunk()?;
        let (received_at, rest) = rest.split_first_chunk()?;
        let (fingerprint, player) = rest.split_first_chunk()?;
        Some(PlayerResult::new(
            Fingerprint::from_bytes(*fingerprint),
            Score::new(!u64::from_be_bytes(*score)).ok()?,
            Timestamp::new(u64::from_be_bytes(*received_at)),
            Some(str::from_utf8(player).ok()?.parse().ok()?),
        ))
    }

    pub fn result(&self) -> Result<PlayerResult> {
        Self::decode(&self.0).ok_or_else(|| Error::damaged("a stored result is not valid"))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Column for Standing {
    fn value(&self) -> Value<'_> {
        self.0.value()
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        Vec::from_value(value).map(Self)
    }
}

/// It is written after its length, which the limit on a player's id keeps within one byte.
impl Record for Standing {
    /// 11 to 27 MiB.
    const IN_MEMORY: usize = 1 << 17;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&[u8::try_from(self.0.len()).map_err(io::Error::other)?])?;
        out.write_all(&self.0)
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let [length] = Record::read(input)?;
        let mut bytes = vec![0; length.into()];
        input.read_exact(&mut bytes).map(|()| Self(bytes))
    }

    fn head(&self) -> u64 {
        self.0.first_chunk().map_or(0, |score| u64::from_be_bytes(*score))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Few values for each field, so that every kind of tie comes up.
    fn results() -> impl Strategy<Value = PlayerResult> {
        let number = || proptest::sample::select(&[0, 255, 256, (1 << 53) - 1][..]);
        let player = proptest::sample::select(&["", "a", "a ", "B", "\u{ff5e}", "🎲"][..]);
        (0..2u8, number(), number(), player).prop_map(|(run, score, time, player)| {
            let fingerprint = Fingerprint::from_bytes([run; 32]);
            let score = Score::new(score).unwrap();
            PlayerResult::new(fingerprint, score, Timestamp::new(time), player.parse().ok())
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn standings_sort_as_their_results_do(a in results(), b in results()) {
            prop_assert_eq!(Standing::new(&a).cmp(&Standing::new(&b)), a.cmp(&b));
            prop_assert_eq!(Standing::new(&a).result().unwrap(), a);
        }
    }
}
