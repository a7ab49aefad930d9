//! The blocks that commitments wait for, and those that they have got and that may yet go stale.

use std::collections::{BTreeMap, BTreeSet};

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::{BlockHash, Day, Header, Height};
use serde::{Deserialize, Serialize};

use super::commitments::{Commitment, revise};
use super::meta::Key;
use super::sql::{Column, Sql};
use super::{Result, Store};

/// The blocks that are not buried yet. There are about a hundred at most.
const YOUNG: Key<BTreeMap<u32, Young>> = Key::new("duel_blocks");

#[derive(Default, Serialize, Deserialize)]
struct Young {
    /// The best chain's block at that height, when it was last looked at. `None` if two
    /// commitments were given different ones.
    seen: Option<BlockHash>,
    /// The days of the commitments that are tied to it.
    days: BTreeSet<Day>,
}

impl Store {
    /// The lowest height that a commitment waits for.
    pub fn awaited_height(&self) -> Result<Option<Height>> {
        let query = "SELECT awaited_height FROM commitments WHERE awaited_height IS NOT NULL
                     ORDER BY awaited_height LIMIT 1";
        self.read(|sql| sql.one(query, &[], |row| row.get(0)))
    }

    /// Gives the confirmed block at `height`, with which `evidence` ends, to every commitment that
    /// still waits for it. A crash before the commit leaves them all waiting.
    pub fn settle_height(&self, height: Height, evidence: &Chain) -> Result<()> {
        let block_hash = evidence.at(height).map(Header::hash);
        self.write(|sql| {
            let mut all = YOUNG.get(sql)?.unwrap_or_default();
            let young =
                all.entry(height.get()).or_insert(Young { seen: block_hash, ..Young::default() });
            young.seen.take_if(|seen| Some(*seen) != block_hash);
            let query = "SELECT record FROM commitments WHERE awaited_height = $1";
            for waiting in sql.all(query, &[height.value()], |row| row.json::<Commitment>(0))? {
                young.days.insert(waiting.receipt.terms.day);
                revise(
                    sql,
                    &Commitment { block_hash, evidence: Some(evidence.clone()), ..waiting },
                )?;
            }
            YOUNG.set(sql, &all)
        })
    }

    /// Ascending.
    pub fn young_duel_blocks(&self) -> Result<Vec<Height>> {
        let young = self.read(|sql| YOUNG.get(sql))?.unwrap_or_default();
        Ok(young.into_keys().map(Height::new).collect())
    }

    /// Notes that the best chain has `there` at `height`, and says whether that has made some
    /// commitment's block stale. A crash before the commit leaves it to the block's next turn.
    pub fn watch_duel_block(&self, height: Height, there: Header, is_buried: bool) -> Result<bool> {
        let is_news = |young: &Young| young.seen != Some(there.hash());
        let known = self.read(|sql| YOUNG.get(sql))?.unwrap_or_default();
        if !is_buried && !known.get(&height.get()).is_some_and(is_news) {
            return Ok(false);
        }
        self.write(|sql| {
            let mut all = YOUNG.get(sql)?.unwrap_or_default();
            let mut went_stale = false;
            if let Some(young) = all.get_mut(&height.get()).filter(|young| is_news(young)) {
                young.seen = Some(there.hash());
                for day in &young.days {
                    went_stale |= disclose(sql, *day, height, there)?;
                }
            }
            all.retain(|at, _| !is_buried || *at != height.get());
            YOUNG.set(sql, &all).map(|()| went_stale)
        })
    }
}

/// Marks the day's commitments whose block at `height` is not `there`, and says whether it has any.
fn disclose(sql: &mut dyn Sql, day: Day, height: Height, there: Header) -> Result<bool> {
    let mut tied = Vec::new();
    let query = "SELECT record FROM commitments WHERE day = $1";
    sql.query_each(query, &[&[day.value()]], &mut |_, row| {
        let commitment: Commitment = row.json(0)?;
        tied.extend((commitment.receipt.terms.height == Some(height)).then_some(commitment));
        Ok(())
    })?;
    let mut has_stale = false;
    for commitment in tied {
        let replacement = commitment.block_hash.filter(|hash| *hash != there.hash()).map(|_| there);
        has_stale |= replacement.is_some();
        revise(sql, &Commitment { replacement, ..commitment })?;
    }
    Ok(has_stale)
}
