//! Finding rows by fingerprint and by player.

use std::ops::Range;

use fairplay_protocol::seal::Status;
use fairplay_protocol::{Day, Fingerprint, Label, Run};

use super::directory::{Directories, KeyColumn};
use super::keys::{Key, RowId};
use super::row::{Entry, Form, PLAY_COLUMNS, RECEIPT_COLUMNS, StoredRun};
use crate::day::DayState;
use crate::store::sql::{Column, Row, Sql};
use crate::store::{Error, Result, Store, days};

/// How many whole runs are read at a time, and with about how much text.
const RUNS_AT_ONCE: usize = 32;
const BYTES_AT_ONCE: usize = 1 << 20;

/// Finds rows within one transaction.
pub struct Lookup<'a> {
    directories: &'a Directories,
    /// The open days, each with the ids that it has used.
    open: Vec<(DayState, Range<RowId>)>,
}

/// What is stored under the fingerprint of a run that is offered.
#[derive(Default)]
pub struct Prior {
    /// The row that holds the run. It may be of another day or score.
    pub holder: Option<Entry>,
    /// The row of the offered run's player, if that shares the run.
    pub share: Option<Entry>,
}

impl Prior {
    /// The row that keeps `run` from being a new result: its own, or one that contradicts it.
    pub fn obstacle(&self, run: &Run) -> Option<&Entry> {
        let can_share = |held: &Run| {
            (held.day, held.score) == (run.day, run.score) && held.player != run.player
        };
        self.holder.as_ref().filter(|it| !can_share(&it.stored.run)).or(self.share.as_ref())
    }
}

impl<'a> Lookup<'a> {
    pub fn new(store: &'a Store, sql: &mut dyn Sql) -> Result<Self> {
        let open = days::open(sql)?;
        let with_ids = |state: DayState| RowId::used_by(sql, &state).map(|ids| (state, ids));
        let open = open.into_iter().map(with_ids).collect::<Result<_>>()?;
        Ok(Self { directories: &store.0.directories, open })
    }

    /// As [`Lookup::new`], and brings the directories of runs up to date. After a start that reads
    /// every key of the open days, so it is kept out of writes, which would hold up other replicas.
    pub fn caught_up(store: &'a Store, sql: &mut dyn Sql) -> Result<Self> {
        let lookup = Self::new(store, sql)?;
        lookup.directories.retain(|day| lookup.open_day(day).is_some());
        lookup.catch_up(sql, KeyColumn::Run, |_| true)?;
        Ok(lookup)
    }

    pub fn catch_up(
        &self,
        sql: &mut dyn Sql,
        column: KeyColumn,
        is_wanted: impl Fn(&DayState) -> bool,
    ) -> Result<()> {
        let mut wanted = self.open.iter().filter(|(state, _)| is_wanted(state));
        wanted.try_for_each(|(state, ids)| self.directories.catch_up(sql, state.day(), column, ids))
    }

    pub fn open_day(&self, day: Day) -> Option<&(DayState, Range<RowId>)> {
        self.open.iter().find(|(state, _)| state.day() == day)
    }

    /// What is stored already for each of `runs`.
    ///
    /// A whole run's fingerprint covers its day, so while that day is open no frozen day is asked.
    /// Taking it then reads nothing of the past, however large that is.
    pub fn priors(&self, sql: &mut dyn Sql, runs: &[&Run]) -> Result<Vec<Prior>> {
        let mut priors: Vec<_> = runs.iter().map(|_| Prior::default()).collect();
        let is_past = |run: &Run| self.open_day(run.day).is_none();
        let keys = runs
            .iter()
            .enumerate()
            .map(|(i, run)| (i, Key::of_run(run.fingerprint), run.play.is_none() || is_past(run)));
        self.by_run_key(sql, keys, RECEIPT_COLUMNS, |i, row| {
            let found = Entry::decode(row, None)?;
            let is_nearer = priors[i].holder.is_none() || found.stored.run.day == runs[i].day;
            if holds(&found, runs[i].fingerprint) && is_nearer {
                priors[i].holder = Some(found);
            }
            Ok(())
        })?;

        let may_share = runs
            .iter()
            .enumerate()
            .filter(|(i, run)| priors[*i].holder.is_some() && priors[*i].obstacle(run).is_none());
        let keys: Vec<_> = may_share
            .map(|(i, run)| (i, Key::of_share(run.fingerprint, run.player.as_ref()), is_past(run)))
            .collect();
        self.by_run_key(sql, keys, RECEIPT_COLUMNS, |i, row| {
            let found = Entry::decode(row, None)?;
            let (theirs, ours) = (&found.stored.run, runs[i]);
            if (theirs.day, theirs.fingerprint, &theirs.player)
                == (ours.day, ours.fingerprint, &ours.player)
            {
                priors[i].share = Some(found);
            }
            Ok(())
        })?;
        Ok(priors)
    }

    /// The row that holds the run with this fingerprint, on whichever day, read without its text.
    pub fn holder(&self, sql: &mut dyn Sql, fingerprint: Fingerprint) -> Result<Option<Entry>> {
        let mut found = Vec::new();
        self.by_run_key(sql, [(0, Key::of_run(fingerprint), true)], RECEIPT_COLUMNS, |_, row| {
            Entry::decode(row, None).map(|entry| found.push(entry))
        })?;
        // A bare run of a frozen day may have claimed the fingerprint of another day's whole run.
        let holders = found.into_iter().filter(|entry| holds(entry, fingerprint));
        Ok(holders.max_by_key(|entry| entry.stored.form != Form::Bare))
    }

    /// The positions of those among `players` who have a result on their open day.
    pub fn have_played(&self, sql: &mut dyn Sql, players: &[(Day, &Label)]) -> Result<Vec<usize>> {
        let mut probes = Vec::new();
        for (i, &(day, player)) in players.iter().enumerate() {
            let Some((_, ids)) = self.open_day(day) else { continue };
            let key = Key::of_player(player);
            let probe = |segment| probes.push((i, segment, key, player));
            self.directories.candidates(day, KeyColumn::Player, ids, key, probe);
        }
        let sets: Vec<_> = probes
            .iter()
            .map(|(_, segment, key, player)| [segment.value(), key.value(), player.value()])
            .collect();
        let query = in_segment("id", KeyColumn::Player, "AND player = $3") + " LIMIT 1";
        let found = sql.one_each(&query, &sets, |_| Ok(()))?;
        Ok(probes.iter().zip(found).filter_map(|((i, ..), found)| found.map(|()| *i)).collect())
    }

    /// Shows `each` the `columns` of every row with one of `keys`, with that key's number. Each key
    /// also says whether to look in the frozen days.
    fn by_run_key(
        &self,
        sql: &mut dyn Sql,
        keys: impl IntoIterator<Item = (usize, Key, bool)>,
        columns: &str,
        mut each: impl FnMut(usize, Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut in_open = Vec::new();
        let mut in_frozen = Vec::new();
        for (number, key, asks_frozen) in keys {
            for (state, ids) in &self.open {
                let probe = |segment| in_open.push((number, segment, key));
                self.directories.candidates(state.day(), KeyColumn::Run, ids, key, probe);
            }
            in_frozen.extend(asks_frozen.then_some((number, key)));
        }
        let query = in_segment(columns, KeyColumn::Run, "");
        let sets: Vec<_> =
            in_open.iter().map(|(_, segment, key)| [segment.value(), key.value()]).collect();
        sql.rows_of_each(&query, &sets, |i, row| each(in_open[i].0, row))?;

        let query = format!(
            "SELECT {columns} FROM frozen_keys JOIN results USING (id) WHERE frozen_keys.run_key = $1"
        );
        let sets: Vec<_> = in_frozen.iter().map(|(_, key)| [key.value()]).collect();
        sql.rows_of_each(&query, &sets, |i, row| each(in_frozen[i].0, row))
    }
}

/// Selects the rows of the segment `$1` with the key `$2`. Every index begins with the segment, and
/// asking for the rows in the key's order leaves PostgreSQL no choice but the right one.
pub fn in_segment(columns: &str, key: KeyColumn, condition: &str) -> String {
    let key = key.name();
    format!(
        "SELECT {columns} FROM results WHERE segment = $1 AND {key} BETWEEN $2 AND $2 {condition}
         ORDER BY {key}"
    )
}

fn holds(entry: &Entry, fingerprint: Fingerprint) -> bool {
    entry.stored.run.fingerprint == fingerprint && entry.stored.form != Form::Shared
}

impl Store {
    /// For each run, the row that keeps it from being a new result, read without its text.
    pub fn known(&self, runs: &[&Run]) -> Result<Vec<Option<StoredRun>>> {
        let priors = self.read(|sql| Lookup::caught_up(self, sql)?.priors(sql, runs))?;
        let known = |(prior, run): (&Prior, &&Run)| Some(prior.obstacle(run)?.stored.clone());
        Ok(priors.iter().zip(runs).map(known).collect())
    }

    /// The day of the run with this fingerprint. A run of a frozen day whose row is lost is still in
    /// that day's tree, and must not be called unknown.
    pub fn day_of(&self, fingerprint: Fingerprint) -> Result<Option<Day>> {
        self.read(|sql| match Lookup::caught_up(self, sql)?.holder(sql, fingerprint)? {
            Some(entry) => Ok(Some(entry.stored.run.day)),
            None => lost_row(sql, Key::of_run(fingerprint))?.map(RowId::day).transpose(),
        })
    }

    /// The receipt that `player` has for a fingerprint, read without the run's text.
    pub fn receipt_of(
        &self,
        fingerprint: Fingerprint,
        player: Option<&Label>,
    ) -> Result<Option<StoredRun>> {
        self.read(|sql| {
            let lookup = Lookup::caught_up(self, sql)?;
            let key = match lookup.holder(sql, fingerprint)? {
                Some(holder) if holder.stored.run.player.as_ref() == player => {
                    return Ok(Some(holder.stored));
                }
                Some(holder) => {
                    let run = Run { player: player.cloned(), ..holder.stored.run };
                    if let Some(share) = lookup.priors(sql, &[&run])?.pop().and_then(|it| it.share)
                    {
                        return Ok(Some(share.stored));
                    }
                    Key::of_share(fingerprint, player)
                }
                None => Key::of_run(fingerprint),
            };
            lost_row(sql, key)?.map_or(Ok(None), |_| Err(missing(fingerprint)))
        })
    }

    /// The runs of `state`'s day with these fingerprints, all of which must exist.
    pub fn runs(&self, state: &DayState, fingerprints: &[Fingerprint]) -> Result<Vec<StoredRun>> {
        self.each_run(state, fingerprints).collect()
    }

    /// As [`Store::runs`], with little in memory at a time, however large the runs are. No
    /// transaction is open between one item and the next.
    pub fn each_run(
        &self,
        state: &DayState,
        mut fingerprints: &[Fingerprint],
    ) -> impl Iterator<Item = Result<StoredRun>> {
        let mut at_once = RUNS_AT_ONCE;
        let batches = std::iter::from_fn(move || {
            let wanted = &fingerprints[..at_once.min(fingerprints.len())];
            let batch = (!wanted.is_empty()).then(|| self.first_runs(state, wanted))?;
            let taken = batch.as_ref().map_or(fingerprints.len(), Vec::len);
            fingerprints = &fingerprints[taken..];
            // What is asked for and does not fit is read in vain.
            at_once = RUNS_AT_ONCE.min(taken + taken.div_ceil(2));
            Some(batch)
        });
        batches.flat_map(|batch| match batch {
            Ok(runs) => runs.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// The first of these runs, and as many more as it takes to reach [`BYTES_AT_ONCE`].
    fn first_runs(&self, state: &DayState, fingerprints: &[Fingerprint]) -> Result<Vec<StoredRun>> {
        let anchor = state.opening().map(|opening| opening.anchor);
        let mut found = vec![None; fingerprints.len()];
        let mut bytes = 0;
        self.read(|sql| {
            let mut lookup = Lookup { directories: &self.0.directories, open: Vec::new() };
            if state.status() == Status::Open {
                lookup = Lookup::caught_up(self, sql)?;
                lookup.open.retain(|(open, _)| open.day() == state.day());
            }
            let is_frozen = lookup.open.is_empty();
            let keys =
                fingerprints.iter().enumerate().map(|(i, run)| (i, Key::of_run(*run), is_frozen));
            lookup.by_run_key(sql, keys, &format!("{RECEIPT_COLUMNS}, {PLAY_COLUMNS}"), |i, row| {
                // The rows come in the order of their keys.
                if bytes >= BYTES_AT_ONCE {
                    found.truncate(i + usize::from(found.get(i).is_some_and(Option::is_some)));
                    return Ok(());
                }
                let entry = Entry::decode(row, anchor)?;
                if holds(&entry, fingerprints[i]) && entry.stored.run.day == state.day() {
                    bytes += entry.stored.text_bytes();
                    found[i] = Some(entry.stored);
                }
                Ok(())
            })
        })?;
        let require = |(found, run): (Option<_>, &Fingerprint)| found.ok_or_else(|| missing(*run));
        found.into_iter().zip(fingerprints).map(require).collect()
    }
}

/// The id of a frozen day's row that has this key, if that row is gone.
fn lost_row(sql: &mut dyn Sql, key: Key) -> Result<Option<RowId>> {
    let query = "SELECT frozen_keys.id FROM frozen_keys LEFT JOIN results USING (id)
                 WHERE frozen_keys.run_key = $1 AND results.id IS NULL";
    sql.one(query, &[key.value()], |row| row.get(0))
}

fn missing(fingerprint: Fingerprint) -> Error {
    Error::damaged(format!("run {fingerprint} is missing"))
}
