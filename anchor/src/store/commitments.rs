//! Commitments, their blocks and their secrets.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::commitment::{DuelReceipt, PlayerSeed, Secret};
use fairplay_protocol::{BlockHash, Day, Digest, Header, Label, Timestamp};
use serde::{Deserialize, Serialize};

use super::sql::{Column, Sql, Value, json};
use super::{Result, Store, days, meta};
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

/// A write about a duel.
#[derive(Debug, Clone)]
pub enum DuelStep {
    /// `is_resent` says that its receipt was given before.
    Commit { commitment: Box<Commitment>, is_resent: bool },
    /// The caller has checked that these may be revealed. A repeat changes nothing.
    Reveal { secret: Secret, player_seeds: Vec<PlayerSeed>, at: Timestamp },
}

impl DuelStep {
    pub(super) fn awaits_block(&self) -> bool {
        matches!(self, Self::Commit { commitment, .. } if commitment.receipt.terms.height.is_some())
    }
}

/// What became of a [`DuelStep`].
#[derive(Debug, Clone, PartialEq)]
pub enum Committed {
    New,
    /// Its digest was stored before, perhaps on other terms. After a reveal it has its secret.
    Known(Box<Commitment>),
    /// No commitment has the digest of this secret.
    Unknown,
    /// Its day takes no more.
    Closed,
    GroupFull,
    /// The group was started with this other size.
    GroupSize(u32),
}

impl Store {
    pub fn commitment(&self, digest: Digest) -> Result<Option<Commitment>> {
        self.read(|sql| load(sql, digest))
    }

    pub fn group_members(&self, group: &Label) -> Result<Vec<Digest>> {
        self.read(|sql| members(sql, group))
    }

    /// A value that changes whenever a stored commitment of `day` does.
    pub fn commitments_revision(&self, day: Day) -> Result<Option<Digest>> {
        self.read(|sql| meta::get(sql, &revision_name(day)))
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

/// The part of [`Store::add`] that concerns duels.
pub(super) fn take_steps(sql: &mut dyn Sql, steps: &[&DuelStep]) -> Result<Vec<Committed>> {
    let mut batch = Batch { sql, days: BTreeMap::new() };
    let take = |step: &&DuelStep| match step {
        DuelStep::Commit { commitment, is_resent } => batch.commit(commitment, *is_resent),
        DuelStep::Reveal { secret, player_seeds, at } => batch.reveal(secret, player_seeds, *at),
    };
    let outcomes = steps.iter().map(take).collect::<Result<_>>()?;
    let mut counted = batch.days.values().filter(|(loaded, state)| loaded != state);
    counted.try_for_each(|(_, state)| days::save(batch.sql, state)).map(|()| outcomes)
}

/// One commit's duels.
struct Batch<'a> {
    sql: &'a mut dyn Sql,
    /// Their days, as they were loaded and as they are now. Each is saved once, at the end.
    days: BTreeMap<Day, (DayState, DayState)>,
}

impl Batch<'_> {
    fn day(&mut self, day: Day) -> Result<&mut DayState> {
        let (_, state) = match self.days.entry(day) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let state = days::load(self.sql, day)?;
                room.insert((state.clone(), state))
            }
        };
        Ok(state)
    }

    fn commit(&mut self, commitment: &Commitment, is_resent: bool) -> Result<Committed> {
        let terms = &commitment.receipt.terms;
        if let Some(mut known) = load(self.sql, terms.digest)? {
            if is_resent {
                self.keep_earliest(&mut known, &commitment.receipt)?;
            }
            return Ok(Committed::Known(known.into()));
        }
        if self.day(terms.day)?.is_closed() {
            return Ok(Committed::Closed);
        }
        if let Some(group) = &terms.group {
            let members = members(self.sql, group)?;
            let first = members.first().map(|digest| load(self.sql, *digest)).transpose()?;
            match first.flatten().and_then(|first| first.receipt.terms.group_size) {
                Some(size) if Some(size) != terms.group_size => {
                    return Ok(Committed::GroupSize(size));
                }
                Some(size) if members.len() >= size as usize => return Ok(Committed::GroupFull),
                _ => {}
            }
        }
        save(self.sql, commitment)?;
        self.day(terms.day)?.count_commitment(&commitment.tallied_bytes())?;
        Ok(Committed::New)
    }

    /// After a restore a commitment may come back first without its receipt, and so get a later one,
    /// perhaps of a later day. When the earlier receipt follows, it takes over, as long as both days
    /// are open: it is the one that the duel was played on.
    fn keep_earliest(&mut self, known: &mut Commitment, earlier: &DuelReceipt) -> Result<()> {
        let (old, new) = (&known.receipt.terms, &earlier.terms);
        if !known.receipt.is_same_duel(earlier)
            || new.received_at >= old.received_at
            || self.day(old.day)?.is_closed()
            || self.day(new.day)?.is_closed()
        {
            return Ok(());
        }
        self.day(old.day)?.uncount_commitment(&known.tallied_bytes())?;
        known.receipt = earlier.clone();
        self.day(new.day)?.count_commitment(&known.tallied_bytes())?;
        save(self.sql, known)
    }

    fn reveal(
        &mut self,
        secret: &Secret,
        seeds: &[PlayerSeed],
        at: Timestamp,
    ) -> Result<Committed> {
        let Some(mut commitment) = load(self.sql, secret.digest())? else {
            return Ok(Committed::Unknown);
        };
        if commitment.revealed.is_none() {
            commitment.revealed = Some((secret.clone(), at));
            commitment.player_seeds = seeds.into();
            revise(self.sql, &commitment)?;
        }
        Ok(Committed::Known(commitment.into()))
    }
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

/// Saves a change that may come after the day is frozen, and so after its list was exported.
pub(super) fn revise(sql: &mut dyn Sql, commitment: &Commitment) -> Result<()> {
    // A counter could come to the same value again after a restore, which a hash does not.
    let revision = Digest::of(json(commitment).as_bytes());
    meta::set(sql, &revision_name(commitment.receipt.terms.day), &revision)?;
    save(sql, commitment)
}

fn revision_name(day: Day) -> String {
    format!("commitments_of_{day}")
}

fn save(sql: &mut dyn Sql, commitment: &Commitment) -> Result<()> {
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
