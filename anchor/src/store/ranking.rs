//! A day's runs, best first.
//!
//! One index over all of a day's scores would cost every new run a page write at a random place.
//! So runs fill *segments* in the order that they arrive, each segment is indexed by itself, and a
//! reader merges them. A run's segment is in the column `shelf`.

use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use fairplay_protocol::{Day, Rank};

use super::sql::{Column, Row, Sql, Value};
use super::{Result, Store, days};
use crate::day::DayState;

/// Part of the database format.
const RUNS_PER_SEGMENT: u64 = 8192;

/// The segments that a day's runs are in. The newest run is in the last.
pub(super) fn segments(state: &DayState) -> RangeInclusive<u64> {
    0..=state.tally().runs.count / RUNS_PER_SEGMENT
}

impl Store {
    /// The best `limit` runs that rank below `after`.
    pub fn ranking(&self, day: Day, after: Option<Rank>, limit: usize) -> Result<Vec<Rank>> {
        self.read(|sql| {
            let all: Vec<_> = segments(&days::load(sql, day)?).collect();
            let mut heads = BinaryHeap::from(best_of_each(sql, day, &all, after)?);
            let mut ranks = Vec::new();
            while ranks.len() < limit
                && let Some((rank, segment)) = heads.pop()
            {
                ranks.push(rank);
                heads.extend(best_of_each(sql, day, &[segment], Some(rank))?);
            }
            Ok(ranks)
        })
    }
}

/// The best run below `after` in each of these segments, with its segment. The queries spell out
/// the order of [`Rank`] in SQL, and the store's tests hold the two together.
fn best_of_each(
    sql: &mut dyn Sql,
    day: Day,
    segments: &[u64],
    after: Option<Rank>,
) -> Result<Vec<(Rank, u64)>> {
    // The index is descending in one column and ascending in the other, so no single condition can
    // seek in it. Ties and lower scores are therefore looked up apart.
    let mut first = |condition: &str, bounds: &[Value<'_>]| {
        let query = format!(
            "SELECT score, fingerprint, shelf FROM runs WHERE day = $1 AND shelf = $2 AND {condition}
             ORDER BY score DESC, fingerprint LIMIT 1"
        );
        let keys: Vec<_> = segments
            .iter()
            .map(|segment| [&[day.value(), segment.value()], bounds].concat())
            .collect();
        sql.one_each(&query, &keys, |row: Row<'_>| {
            Ok((Rank::new(row.get(0)?, row.get(1)?), row.get(2)?))
        })
    };
    let Some(Rank { score, fingerprint, .. }) = after else {
        return Ok(first("score < $3", &[Value::Int(i64::MAX)])?.into_iter().flatten().collect());
    };
    let tied = first("score = $3 AND fingerprint > $4", &[score.value(), fingerprint.value()])?;
    let lower = first("score < $3", &[score.value()])?;
    Ok(tied.into_iter().zip(lower).filter_map(|(tied, lower)| tied.or(lower)).collect())
}
