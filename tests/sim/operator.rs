//! The operator, who acts only on holds, and does what `docs/reliability.md` says.

use std::collections::BTreeMap;
use std::path::Path;

use fairplay_anchor::internals::day::DayState;
use fairplay_anchor::internals::store::Error;
use fairplay_anchor::internals::store::verify;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::{Day, Timestamp};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::faults::Fault;
use crate::game::Game;
use crate::world::World;

#[derive(Default)]
pub struct Operator {
    /// The rows that were tampered with, as a backup has them.
    good_rows: BTreeMap<Day, Vec<Value>>,
}

impl Operator {
    /// Says whether any day was released.
    pub fn attend(&mut self, world: &mut World, game: &mut Game, file: &Path) -> bool {
        let held: Vec<_> =
            world.checker.days.values().filter(|state| state.held().is_some()).cloned().collect();
        let mut released = false;
        for state in &held {
            let day = state.day();
            let is_ready = match state.held().unwrap().kind {
                HoldKind::Conflict => world.stacks.record(day, world.env.now).is_none(),
                HoldKind::Aborted | HoldKind::Vanished => true,
                HoldKind::Damaged => {
                    self.repair(day, file);
                    true
                }
                HoldKind::Restored => {
                    let is_whole = world.checker.is_whole(day);
                    if !is_whole && !state.is_closed() {
                        game.resend(day);
                    }
                    is_whole
                }
                kind => panic!("the operator does not know what to do about {kind:?}"),
            };
            released |= is_ready && release(world, state);
        }
        released
    }

    /// Changes or deletes a run of a recent day, behind the daemon's back.
    pub fn suffer(&mut self, fault: Fault, world: &mut World, game: &Game, file: &Path) {
        let World { env, checker, .. } = world;
        let Some((&day, runs)) = checker.receipts.iter().nth_back(env.rng.usize(..2)) else {
            return;
        };
        let fingerprint = runs.iter().map(|receipt| receipt.fingerprint).min().unwrap();
        if game.is_sending(fingerprint) || !checker.tampered.insert(day) {
            return;
        }
        let (database, key) = (Connection::open(file).unwrap(), [fingerprint.as_bytes()]);
        let select = "SELECT * FROM results WHERE fingerprint = ? AND form < 3";
        let row = database.query_row(select, key, |row| {
            (0..row.as_ref().column_count()).map(|i| row.get(i)).collect()
        });
        self.good_rows.insert(day, row.unwrap());
        let edit = if fault == Fault::RunDeleted {
            "DELETE FROM results"
        } else {
            "UPDATE results SET score = score + 50"
        };
        database.execute(&format!("{edit} WHERE fingerprint = ? AND form < 3"), key).unwrap();
        env.weather.count(fault, None);
        let check = verify::check_day(&checker.store, &checker.days[&day], || ());
        env.require(matches!(check, Err(Error::Damaged(_))), || {
            format!("3: `check` misses {fault:?} on {day}")
        });
    }

    fn repair(&mut self, day: Day, file: &Path) {
        let Some(row) = self.good_rows.remove(&day) else { return };
        let insert =
            format!("INSERT OR REPLACE INTO results VALUES (?{})", ", ?".repeat(row.len() - 1));
        Connection::open(file).unwrap().execute(&insert, rusqlite::params_from_iter(row)).unwrap();
    }
}

/// What `fairplay seal DAY` does, which first sees whether the contract would take the day.
fn release(world: &mut World, state: &DayState) -> bool {
    let (World { env, checker, stacks, .. }, day) = (&mut *world, state.day());
    let is_taken = stacks
        .record(day, env.now)
        .is_some_and(|record| record.summary.entries != state.tally().runs.count);
    if is_taken || !stacks.is_deployed(env.now) {
        return false;
    }
    let is_over = state.is_over(Timestamp::new(env.now), &checker.store.day(day.next()).unwrap());
    checker.store.advance(state, |state| state.release(is_over)).unwrap();
    *stacks.releases.entry(day).or_default() += 1;
    env.record(format_args!("the operator releases {day}"));
    world.inspect_store();
    true
}
