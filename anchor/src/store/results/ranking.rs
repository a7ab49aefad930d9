//! A day's runs, best first, merged from its segments.

use std::collections::BinaryHeap;

use fairplay_protocol::{Day, Rank};

use super::keys::RowId;
use crate::store::sql::{Column, Row, Sql, Value};
use crate::store::{Result, Store, days};

impl Store {
    /// The best `limit` runs that rank below `after`.
    pub fn ranking(&self, day: Day, after: Option<Rank>, limit: usize) -> Result<Vec<Rank>> {
        self.read(|sql| {
            let state = days::load(sql, day)?;
            let all: Vec<_> = RowId::segments(&RowId::used_by(sql, &state)?).collect();
            let mut heads = BinaryHeap::from(best_of_each(sql, &all, after)?);
            let mut ranks = Vec::new();
            while ranks.len() < limit
                && let Some((rank, segment)) = heads.pop()
            {
                ranks.push(rank);
                heads.extend(best_of_each(sql, &[segment], Some(rank))?);
            }
            Ok(ranks)
        })
    }
}

/// The best run below `after` in each of these segments, with its segment. The queries spell out
/// the order of [`Rank`] in SQL, and the store's tests hold the two together.
fn best_of_each(
    sql: &mut dyn Sql,
    segments: &[u64],
    after: Option<Rank>,
) -> Result<Vec<(Rank, u64)>> {
    // The index is descending in one column and ascending in the other, so no single condition can
    // seek in it. Ties and lower scores are therefore looked up apart.
    let mut first = |condition: &str, bounds: &[Value<'_>]| {
        let query = format!(
            "SELECT score, fingerprint, segment FROM results WHERE segment = $1 AND form < 3 AND {condition}
             ORDER BY score DESC, fingerprint LIMIT 1"
        );
        let keys: Vec<_> =
            segments.iter().map(|segment| [&[segment.value()], bounds].concat()).collect();
        sql.one_each(&query, &keys, |row: Row<'_>| {
            Ok((Rank::new(row.get(0)?, row.get(1)?), row.get(2)?))
        })
    };
    let Some(Rank { score, fingerprint, .. }) = after else {
        return Ok(first("score < $2", &[Value::Int(i64::MAX)])?.into_iter().flatten().collect());
    };
    let tied = first("score = $2 AND fingerprint > $3", &[score.value(), fingerprint.value()])?;
    let lower = first("score < $2", &[score.value()])?;
    Ok(tied.into_iter().zip(lower).filter_map(|(tied, lower)| tied.or(lower)).collect())
}
