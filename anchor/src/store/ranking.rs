//! A day's runs, best first.
//!
//! One index over all of a day's scores would cost every new run a page write at a random place.
//! So runs fill shelves in the order that they arrive, each shelf is indexed by itself, and a
//! reader merges them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use fairplay_protocol::{Day, Fingerprint, Score};

use super::sql::{Column, Row, Sql, Value};
use super::{Result, Store, days};
use crate::day::DayState;

/// Part of the database format.
const RUNS_PER_SHELF: u64 = 8192;

/// A place in the order "best first".
pub type Rank = (Score, Fingerprint);

/// The shelves that a day's runs are on. The newest run is on the last.
pub(super) fn shelves(state: &DayState) -> RangeInclusive<u64> {
    0..=state.tally.runs.count / RUNS_PER_SHELF
}

impl Store {
    /// The first `limit` places that come after `after`.
    pub fn ranking(&self, day: Day, after: Option<Rank>, limit: usize) -> Result<Vec<Rank>> {
        self.read(|sql| {
            let all: Vec<_> = shelves(&days::load(sql, day)?).collect();
            let mut heads = BinaryHeap::from(heads(sql, day, &all, after)?);
            let mut ranks = Vec::new();
            while ranks.len() < limit
                && let Some((score, Reverse(fingerprint), shelf)) = heads.pop()
            {
                ranks.push((score, fingerprint));
                heads.extend(self::heads(sql, day, &[shelf], Some((score, fingerprint)))?);
            }
            Ok(ranks)
        })
    }
}

/// The best run after `after` on each of these shelves, in a form that sorts best last.
fn heads(
    sql: &mut dyn Sql,
    day: Day,
    shelves: &[u64],
    after: Option<Rank>,
) -> Result<Vec<(Score, Reverse<Fingerprint>, u64)>> {
    // Two statements, because no single condition on a descending and an ascending column seeks.
    let mut first = |condition: &str, bounds: &[Value<'_>]| {
        let query = format!(
            "SELECT score, fingerprint, shelf FROM runs WHERE day = $1 AND shelf = $2 AND {condition}
             ORDER BY score DESC, fingerprint LIMIT 1"
        );
        let keys: Vec<_> =
            shelves.iter().map(|shelf| [&[day.value(), shelf.value()], bounds].concat()).collect();
        sql.one_each(&query, &keys, |row: Row<'_>| {
            Ok((row.get(0)?, Reverse(row.get(1)?), row.get(2)?))
        })
    };
    let Some((score, fingerprint)) = after else {
        return Ok(first("score < $3", &[Value::Int(i64::MAX)])?.into_iter().flatten().collect());
    };
    let tied = first("score = $3 AND fingerprint > $4", &[score.value(), fingerprint.value()])?;
    let lower = first("score < $3", &[score.value()])?;
    Ok(tied.into_iter().zip(lower).filter_map(|(tied, lower)| tied.or(lower)).collect())
}
