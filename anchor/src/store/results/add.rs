//! Adding results.

use std::collections::{BTreeMap, HashMap, HashSet};

use fairplay_protocol::{Day, Fingerprint, Label, Play, Run};

use super::directory::KeyColumn;
use super::keys::RowId;
use super::lookup::{Lookup, Prior};
use super::row::{self, Entry, Form, INDEX_COLUMNS, PLAY_COLUMNS, RECEIPT_COLUMNS, StoredRun};
use crate::day::DayState;
use crate::store::sql::{Column, Sql};
use crate::store::{Result, Store, days};

/// A run that is to be stored, with its receipt.
#[derive(Debug, Clone)]
pub struct Offered {
    pub stored: StoredRun,
    /// The receipt was given before, so it must be kept whatever the ranked rules say now.
    pub is_resent: bool,
}

/// What became of a run that was offered.
#[derive(Debug, Clone, PartialEq)]
pub enum Added {
    New,
    /// This was stored before, and is read without its text. It is the same player's result, or it
    /// has the same fingerprint with another day or score.
    Known(Box<StoredRun>),
    /// Its day takes no runs.
    Closed,
    AlreadyPlayed,
}

/// Does the reading that [`add`] needs and that would hold up other writers.
pub fn prepare(store: &Store, offered: &[&Offered], first_run_only: bool) -> Result<()> {
    if offered.is_empty() {
        return Ok(());
    }
    let counts_players = |state: &DayState| state.is_first_run_only(first_run_only);
    store
        .read(|sql| Lookup::caught_up(store, sql)?.catch_up(sql, KeyColumn::Player, counts_players))
}

/// The part of [`Store::add`] that concerns runs.
pub fn add(
    store: &Store,
    sql: &mut dyn Sql,
    offered: &[&Offered],
    first_run_only: bool,
) -> Result<Vec<Added>> {
    if offered.is_empty() {
        return Ok(Vec::new());
    }
    let mut batch = Batch::load(&Lookup::new(store, sql)?, sql, offered, first_run_only)?;
    let outcomes = offered.iter().map(|offered| batch.take(offered)).collect::<Result<_>>()?;
    batch.save(sql).map(|()| outcomes)
}

/// One commit's runs: what the database has for them, and what they add to it.
struct Batch<'a> {
    first_run_only: bool,
    /// The offered runs' days that take runs, each with its next id.
    days: BTreeMap<Day, (DayState, RowId)>,
    holders: HashMap<Fingerprint, Entry>,
    shares: HashMap<(Fingerprint, Option<Label>), Entry>,
    /// Only for the days that count players.
    played: HashSet<(Day, &'a Label)>,
    added: Vec<(Entry, Option<&'a Play>)>,
    /// Rows that get an earlier receipt.
    backdated: Vec<Entry>,
}

impl<'a> Batch<'a> {
    fn load(
        lookup: &Lookup<'_>,
        sql: &mut dyn Sql,
        offered: &[&'a Offered],
        first_run_only: bool,
    ) -> Result<Self> {
        let runs: Vec<_> = offered.iter().map(|offered| &offered.stored.run).collect();
        let mut days = BTreeMap::new();
        let mut players = Vec::new();
        for run in &runs {
            let open = lookup.open_day(run.day).filter(|(state, _)| state.takes_runs());
            let Some((state, ids)) = open else { continue };
            days.entry(run.day).or_insert_with(|| (state.clone(), ids.end));
            let counted = run.player.as_ref().filter(|_| state.is_first_run_only(first_run_only));
            players.extend(counted.map(|player| (run.day, player)));
        }
        let mut batch = Self {
            first_run_only,
            days,
            holders: HashMap::with_capacity(runs.len()),
            shares: HashMap::new(),
            played: lookup.have_played(sql, &players)?.into_iter().map(|i| players[i]).collect(),
            added: Vec::with_capacity(runs.len()),
            backdated: Vec::new(),
        };
        for Prior { holder, share } in lookup.priors(sql, &runs)? {
            holder.into_iter().chain(share).for_each(|entry| batch.remember(entry));
        }
        Ok(batch)
    }

    fn remember(&mut self, entry: Entry) {
        let Run { fingerprint, player, .. } = &entry.stored.run;
        match entry.stored.form {
            Form::Shared => self.shares.insert((*fingerprint, player.clone()), entry),
            _ => self.holders.insert(*fingerprint, entry),
        };
    }

    fn take(&mut self, offered: &'a Offered) -> Result<Added> {
        let Offered { stored, is_resent } = offered;
        let run = &stored.run;
        let holder = self.holders.get(&run.fingerprint).cloned();
        let share =
            holder.as_ref().and_then(|_| self.shares.get(&(run.fingerprint, run.player.clone())));
        let prior = Prior { share: share.cloned(), holder };
        if let Some(known) = prior.obstacle(run) {
            return Ok(Added::Known(self.keep_earliest(known, offered)?.into()));
        }
        let Some((state, next_id)) = self.days.get_mut(&run.day) else { return Ok(Added::Closed) };
        // A restored day that has all its sealed runs back waits only for receipts. A new one could
        // never be honoured.
        if state.has_caught_up_with_chain() && !is_resent {
            return Ok(Added::Closed);
        }
        let counted = run.player.as_ref().filter(|_| state.is_first_run_only(self.first_run_only));
        if counted.is_some_and(|player| !self.played.insert((run.day, player))) && !is_resent {
            return Ok(Added::AlreadyPlayed);
        }
        let (form, play) = match prior.holder {
            Some(_) => (Form::Shared, None),
            None => (stored.form, run.play.as_ref()),
        };
        let entry = Entry { id: *next_id, stored: stored.in_form(form) };
        *next_id = next_id.next();
        state.count_result(&entry.stored.tallied())?;
        self.added.push((entry.clone(), play));
        self.remember(entry);
        Ok(Added::New)
    }

    /// After a restore a run may come back first without its receipt, and so get a later one. When
    /// the earlier receipt follows, it takes over. That costs the holder of neither a place.
    fn keep_earliest(&mut self, known: &Entry, offered: &Offered) -> Result<StoredRun> {
        let (old, new) = (&known.stored, &offered.stored);
        let is_earlier = offered.is_resent
            && (old.run.day, old.run.score) == (new.run.day, new.run.score)
            && new.received_at < old.received_at;
        let Some((state, _)) = self.days.get_mut(&old.run.day).filter(|_| is_earlier) else {
            return Ok(old.clone());
        };
        let entry = Entry { id: known.id, stored: new.in_form(old.form) };
        state.recount_result(&old.tallied(), &entry.stored.tallied())?;
        self.backdated.push(entry.clone());
        self.remember(entry.clone());
        Ok(entry.stored)
    }

    fn save(self, sql: &mut dyn Sql) -> Result<()> {
        let insert = format!(
            "INSERT INTO results ({RECEIPT_COLUMNS}, {PLAY_COLUMNS}, {INDEX_COLUMNS})
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)"
        );
        let indexed: Vec<_> = self.added.iter().map(|(entry, _)| entry.indexed()).collect();
        let rows = self.added.iter().zip(&indexed).map(|((entry, play), indexed)| {
            [&entry.values()[..], &row::play_values(*play), &indexed.values()].concat()
        });
        sql.execute_each(&insert, &rows.collect::<Vec<_>>())?;

        for entry in &self.backdated {
            let StoredRun { received_at, key, signature, .. } = &entry.stored;
            let standing = entry.indexed().standing;
            sql.execute(
                "UPDATE results SET received_at = $1, receipt_key = $2, signature = $3, standing = $4
                 WHERE id = $5",
                &[
                    received_at.value(),
                    key.value(),
                    signature.value(),
                    standing.value(),
                    entry.id.value(),
                ],
            )?;
        }
        let changed = self.added.iter().map(|(entry, _)| entry).chain(&self.backdated);
        let changed: HashSet<_> = changed.map(|entry| entry.stored.run.day).collect();
        let mut states = self.days.values().filter(|(state, _)| changed.contains(&state.day()));
        states.try_for_each(|(state, _)| days::save(sql, state))
    }
}
