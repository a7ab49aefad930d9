//! Commitments, their blocks and their secrets.

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::commitment::{DuelReceipt, PlayerSeed, Secret};
use fairplay_protocol::{BlockHash, Day, Digest, Header, Label, Timestamp};
use serde::{Deserialize, Serialize};

use super::sql::{Column, Sql, Value, json};
use super::{Result, Store, days};
use crate::day::DayState;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commitment {
    pub receipt: DuelReceipt,
    /// The confirmed block at the receipt's height. Never changes once set.
    pub block_hash: Option<BlockHash>,
    /// The last few headers up to that block. The first release kept none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Chain>,
    /// The header that has taken that block's place in the best chain, if one has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Header>,
    pub revealed: Option<(Secret, Timestamp)>,
    /// They come with the secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub player_seeds: Vec<PlayerSeed>,
}

impl Commitment {
    pub fn new(receipt: DuelReceipt) -> Self {
        let (block_hash, evidence, replacement, revealed, player_seeds) = Default::default();
        Self { receipt, block_hash, evidence, replacement, revealed, player_seeds }
    }

    /// What its day's tally covers: all of it that never changes.
    pub(super) fn tallied_bytes(&self) -> Vec<u8> {
        let DuelReceipt { key, signature, .. } = &self.receipt;
        [self.receipt.text().as_bytes(), key.as_bytes(), signature.as_bytes()].concat()
    }
}

/// What became of a commitment that was offered.
#[derive(Debug, Clone, PartialEq)]
pub enum Committed {
    New,
    /// Its digest was stored before, perhaps on other terms.
    Known(Box<Commitment>),
    /// Its day takes no more.
    Closed,
    GroupFull,
    /// The group was started with this other size.
    GroupSize(u32),
}

impl Store {
    /// `is_resent` says that its receipt was given before. A crash before the reply leaves a
    /// commitment that a retry finds.
    pub fn add_commitment(&self, commitment: &Commitment, is_resent: bool) -> Result<Committed> {
        let terms = &commitment.receipt.terms;
        let outcome = self.write(|sql| {
            if let Some(mut known) = load(sql, terms.digest)? {
                if is_resent {
                    keep_earliest(sql, &mut known, &commitment.receipt)?;
                }
                return Ok(Committed::Known(known.into()));
            }
            let mut state = days::load(sql, terms.day)?;
            if state.is_closed() {
                return Ok(Committed::Closed);
            }
            if let Some(group) = &terms.group {
                let members = members(sql, group)?;
                let first = members.first().map(|digest| load(sql, *digest)).transpose()?.flatten();
                match first.and_then(|first| first.receipt.terms.group_size) {
                    Some(size) if Some(size) != terms.group_size => {
                        return Ok(Committed::GroupSize(size));
                    }
                    Some(size) if members.len() >= size as usize => {
                        return Ok(Committed::GroupFull);
                    }
                    _ => {}
                }
            }
            save(sql, commitment)?;
            state.count_commitment(&commitment.tallied_bytes())?;
            days::save(sql, &state).map(|()| Committed::New)
        })?;
        if terms.height.is_some() {
            self.notify_workers();
        }
        Ok(outcome)
    }

    pub fn commitment(&self, digest: Digest) -> Result<Option<Commitment>> {
        self.read(|sql| load(sql, digest))
    }

    pub fn group_members(&self, group: &Label) -> Result<Vec<Digest>> {
        self.read(|sql| members(sql, group))
    }

    /// Stores a secret with its player seeds. The caller has checked that they may be revealed. A
    /// repeat changes nothing.
    pub fn reveal(
        &self,
        secret: &Secret,
        player_seeds: &[PlayerSeed],
        now: Timestamp,
    ) -> Result<Option<Commitment>> {
        self.write(|sql| {
            let Some(mut commitment) = load(sql, secret.digest())? else { return Ok(None) };
            commitment.revealed.get_or_insert_with(|| (secret.clone(), now));
            commitment.player_seeds = player_seeds.into();
            save(sql, &commitment).map(|()| Some(commitment))
        })
    }

    /// Up to `limit` commitments of a day, in the order of their digests.
    pub fn commitments(
        &self,
        day: Day,
        after: Option<Digest>,
        limit: usize,
    ) -> Result<Vec<Commitment>> {
        let query = "SELECT record FROM commitments WHERE day = $1 AND digest > $2
                     ORDER BY digest LIMIT $3";
        let after = after.as_ref().map_or(Value::Blob(&[]), Column::value);
        let params = [day.value(), after, Value::Int(limit as i64)];
        self.read(|sql| sql.all(query, &params, |row| row.json(0)))
    }

    /// Shows `each` every commitment of a day, from one snapshot, and gives the day as it was then.
    pub fn scan_commitments(
        &self,
        day: Day,
        mut each: impl FnMut(Commitment) -> Result<()>,
    ) -> Result<DayState> {
        self.read(|sql| {
            let query = "SELECT record FROM commitments WHERE day = $1 ORDER BY digest";
            sql.query_each(query, &[&[day.value()]], &mut |_, row| each(row.json(0)?))?;
            days::load(sql, day)
        })
    }
}

/// After a restore a commitment may come back first without its receipt, and so get a later one,
/// perhaps of a later day. When the earlier receipt follows, it takes over, as long as both days are
/// open: it is the one that the duel was played on.
fn keep_earliest(sql: &mut dyn Sql, known: &mut Commitment, earlier: &DuelReceipt) -> Result<()> {
    let (old, new) = (&known.receipt.terms, &earlier.terms);
    let mut state = days::load(sql, old.day)?;
    if !known.receipt.is_same_duel(earlier)
        || new.received_at >= old.received_at
        || state.is_closed()
        || days::load(sql, new.day)?.is_closed()
    {
        return Ok(());
    }
    state.uncount_commitment(&known.tallied_bytes())?;
    days::save(sql, &state)?;
    known.receipt = earlier.clone();
    let mut state = days::load(sql, new.day)?;
    state.count_commitment(&known.tallied_bytes())?;
    days::save(sql, &state)?;
    save(sql, known)
}

fn load(sql: &mut dyn Sql, digest: Digest) -> Result<Option<Commitment>> {
    sql.one("SELECT record FROM commitments WHERE digest = $1", &[digest.value()], |row| {
        row.json(0)
    })
}

fn members(sql: &mut dyn Sql, group: &Label) -> Result<Vec<Digest>> {
    let query = "SELECT digest FROM commitments WHERE group_name = $1 ORDER BY digest";
    sql.all(query, &[group.value()], |row| row.get(0))
}

pub(super) fn save(sql: &mut dyn Sql, commitment: &Commitment) -> Result<()> {
    let terms = &commitment.receipt.terms;
    let awaited = if commitment.block_hash.is_none() { terms.height.value() } else { Value::Null };
    sql.execute(
        "INSERT INTO commitments (digest, day, group_name, awaited_height, record)
         VALUES ($1, $2, $3, $4, $5) ON CONFLICT (digest)
         DO UPDATE SET day = excluded.day, awaited_height = excluded.awaited_height,
             record = excluded.record",
        &[
            terms.digest.value(),
            terms.day.value(),
            terms.group.value(),
            awaited,
            json(commitment).value(),
        ],
    )
}
