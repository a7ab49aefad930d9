//! Adding runs and reading them back.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::Ordering;

use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::{Board, Day, Fingerprint, Game, Play, PublicKey, Receipt, Run};
use fairplay_protocol::{Label, Signature, Timestamp};

use super::ranking::segments;
use super::sql::{Column, Row, Sql, Value};
use super::{Error, Result, Store, days};
use crate::day::DayState;

/// The receipt's columns come first, so that a repeat need not read the taps.
const RECEIPT_COLUMNS: &str =
    "fingerprint, day, score, player, received_at, receipt_key, signature";
const PLAY_COLUMNS: &str = "steps, path, ending, state, taps";

/// A run with its receipt.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredRun {
    pub run: Run,
    pub received_at: Timestamp,
    pub key: PublicKey,
    pub signature: Signature,
}

impl StoredRun {
    pub fn new(run: Run, receipt: &Receipt) -> Self {
        Self {
            run,
            received_at: receipt.received_at,
            key: receipt.key,
            signature: receipt.signature,
        }
    }

    pub fn receipt(&self, board: &Board) -> Receipt {
        let Self { run, received_at, key, signature } = self;
        let &Run { day, fingerprint, score, .. } = run;
        let board = board.clone();
        let player = run.player.clone();
        Receipt {
            board,
            day,
            fingerprint,
            score,
            player,
            received_at: *received_at,
            key: *key,
            signature: *signature,
        }
    }

    /// Fails unless the fingerprint follows from the fields.
    pub fn verify(&self, game: &Game) -> Result<()> {
        if self.run.is_consistent(&game.id) {
            return Ok(());
        }
        Err(Error::damaged(format!(
            "run {} no longer matches its fingerprint",
            self.run.fingerprint
        )))
    }

    /// What its day's tally covers: the fingerprint, and all that the fingerprint does not cover.
    pub fn tallied_bytes(&self) -> Vec<u8> {
        let Run { fingerprint, score, player, play, .. } = &self.run;
        let parts: [&[u8]; 7] = [
            fingerprint.as_bytes(),
            &score.get().to_be_bytes(),
            &self.received_at.get().to_be_bytes(),
            self.key.as_bytes(),
            self.signature.as_bytes(),
            &[play.is_some().into()],
            player.as_ref().map_or(&[], |player| player.as_str().as_bytes()),
        ];
        parts.concat()
    }

    fn columns(&self, segment: u64) -> [Value<'_>; 13] {
        let Self { run, received_at, key, signature } = self;
        let [steps, path, end, state, taps] = run.play.as_ref().map_or([Value::Null; 5], |p| {
            [p.steps.value(), p.path.value(), p.end.value(), p.state.value(), p.taps.value()]
        });
        [
            run.fingerprint.value(),
            run.day.value(),
            run.score.value(),
            run.player.value(),
            received_at.value(),
            key.value(),
            signature.value(),
            steps,
            path,
            end,
            state,
            taps,
            Value::Int(segment.cast_signed()),
        ]
    }
}

/// What became of a run that was offered.
#[derive(Debug, Clone, PartialEq)]
pub enum Added {
    New,
    /// Its fingerprint was stored before, as this, read without its [`Play`].
    Known(Box<StoredRun>),
    /// Its day takes no runs.
    Closed,
    AlreadyPlayed,
}

impl Store {
    /// Adds the runs that are new and whose day is open. `first_run_only` is the setting, which
    /// holds for days without announced terms.
    ///
    /// The runs and their days' tallies commit together, and closing a day is a write too, so a
    /// run is in its root or refused. A crash before the reply leaves runs that a retry finds.
    pub fn add_runs(&self, offered: &[&StoredRun], first_run_only: bool) -> Result<Vec<Added>> {
        let result = self.write(|sql| {
            let mut states = BTreeMap::new();
            for day in offered.iter().map(|stored| stored.run.day) {
                if let Entry::Vacant(slot) = states.entry(day) {
                    slot.insert((days::load(sql, day)?, false));
                }
            }
            let fingerprints: Vec<_> =
                offered.iter().map(|stored| stored.run.fingerprint).collect();
            let known = receipts(sql, &fingerprints)?;
            let counts_players =
                states.values().any(|(state, _)| state.is_first_run_only(first_run_only));
            let mut played = if counts_players { players(sql, offered)? } else { HashSet::new() };
            let mut fresh = HashMap::<_, &StoredRun>::with_capacity(offered.len());
            let mut rows = Vec::with_capacity(offered.len());

            let mut outcomes = Vec::with_capacity(offered.len());
            for (&stored, known) in offered.iter().zip(known) {
                let Run { fingerprint, day, player, .. } = &stored.run;
                let (state, touched) = states.get_mut(day).expect("loaded above");
                outcomes.push(match known.or_else(|| fresh.get(fingerprint).copied().cloned()) {
                    Some(first) => Added::Known(first.into()),
                    None if !state.takes_runs() => Added::Closed,
                    None if state.is_first_run_only(first_run_only)
                        && player.as_ref().is_some_and(|p| !played.insert((*day, p))) =>
                    {
                        Added::AlreadyPlayed
                    }
                    None => {
                        state.count_run(stored.run.rank(), &stored.tallied_bytes())?;
                        *touched = true;
                        fresh.insert(*fingerprint, stored);
                        rows.push(stored.columns(*segments(state).end()));
                        Added::New
                    }
                });
            }
            let insert = format!(
                "INSERT INTO runs ({RECEIPT_COLUMNS}, {PLAY_COLUMNS}, shelf)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
            );
            sql.execute_each(&insert, &rows)?;
            for (state, _) in states.values().filter(|(_, touched)| *touched) {
                days::save(sql, state)?;
            }
            Ok(outcomes)
        });
        if result.is_err() {
            self.0.refusing.store(true, Ordering::Relaxed);
        }
        result
    }

    /// Makes `first_run_only` fast. It costs every write something, so it exists only on demand.
    pub fn index_players(&self) -> Result<()> {
        self.write(|sql| {
            sql.script("CREATE INDEX IF NOT EXISTS runs_by_player ON runs (day, player)")
        })
    }

    /// The stored form of each fingerprint, read without its [`Play`].
    pub fn receipts(&self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<StoredRun>>> {
        self.read(|sql| receipts(sql, fingerprints))
    }

    /// The runs of `state`'s day with these fingerprints, all of which must exist.
    pub fn runs(&self, state: &DayState, fingerprints: &[Fingerprint]) -> Result<Vec<StoredRun>> {
        let query =
            format!("SELECT {RECEIPT_COLUMNS}, {PLAY_COLUMNS} FROM runs WHERE fingerprint = $1");
        let keys: Vec<_> = fingerprints.iter().map(|fingerprint| [fingerprint.value()]).collect();
        let found =
            self.read(|sql| sql.one_each(&query, &keys, |row| decode(row, anchor(state))))?;
        let require = |(found, fingerprint): (Option<StoredRun>, _)| {
            found
                .filter(|stored| stored.run.day == state.day())
                .ok_or_else(|| Error::damaged(format!("run {fingerprint} is missing")))
        };
        found.into_iter().zip(fingerprints).map(require).collect()
    }

    /// Shows `each` every run of a day, and gives the day as it was when they were read.
    ///
    /// An open day is read from one snapshot. A closed one cannot change, so it is read a segment at
    /// a time, which lets the database tidy its log meanwhile.
    pub fn scan_runs(
        &self,
        day: Day,
        mut each: impl FnMut(StoredRun) -> Result<()>,
    ) -> Result<DayState> {
        let query = format!(
            "SELECT {RECEIPT_COLUMNS}, {PLAY_COLUMNS} FROM runs WHERE day = $1 AND shelf = $2"
        );
        let mut scan = |sql: &mut dyn Sql, state: &DayState, segment: u64| {
            sql.query_each(&query, &[&[day.value(), segment.value()]], &mut |_, row| {
                each(decode(row, anchor(state))?)
            })
        };
        let state = self.read(|sql| {
            let state = days::load(sql, day)?;
            if !state.is_closed() {
                segments(&state).try_for_each(|segment| scan(sql, &state, segment))?;
            }
            Ok(state)
        })?;
        if state.is_closed() {
            segments(&state).try_for_each(|segment| self.read(|sql| scan(sql, &state, segment)))?;
        }
        Ok(state)
    }
}

fn receipts(sql: &mut dyn Sql, fingerprints: &[Fingerprint]) -> Result<Vec<Option<StoredRun>>> {
    let query = format!("SELECT {RECEIPT_COLUMNS} FROM runs WHERE fingerprint = $1");
    let keys: Vec<_> = fingerprints.iter().map(|fingerprint| [fingerprint.value()]).collect();
    sql.one_each(&query, &keys, |row| decode(row, None))
}

/// Which of the offered runs' players have a run on that day already.
fn players<'a>(sql: &mut dyn Sql, offered: &[&'a StoredRun]) -> Result<HashSet<(Day, &'a Label)>> {
    let named: Vec<_> =
        offered.iter().filter_map(|s| Some((s.run.day, s.run.player.as_ref()?))).collect();
    let keys: Vec<_> = named.iter().map(|(day, player)| [day.value(), player.value()]).collect();
    let query = "SELECT day FROM runs WHERE day = $1 AND player = $2 LIMIT 1";
    let found = sql.one_each(query, &keys, |_| Ok(()))?;
    Ok(named.iter().zip(found).filter_map(|(key, found)| found.map(|()| *key)).collect())
}

fn anchor(state: &DayState) -> Option<Anchor> {
    state.opening().map(|opening| opening.anchor)
}

/// Reads the [`Play`] too if given the day's anchor.
fn decode(row: Row<'_>, anchor: Option<Anchor>) -> Result<StoredRun> {
    let play = match anchor {
        Some(anchor) if row.0[7..].iter().any(|value| *value != Value::Null) => Some(Play {
            block: anchor.height,
            hash: anchor.hash,
            steps: row.get(7)?,
            path: row.get(8)?,
            end: row.get(9)?,
            state: row.get(10)?,
            taps: row.get(11)?,
        }),
        _ => None,
    };
    let run = Run {
        fingerprint: row.get(0)?,
        day: row.get(1)?,
        score: row.get(2)?,
        player: row.get(3)?,
        play,
    };
    Ok(StoredRun { run, received_at: row.get(4)?, key: row.get(5)?, signature: row.get(6)? })
}
