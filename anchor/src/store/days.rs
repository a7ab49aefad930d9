//! Reading days and moving them on.

use std::collections::BTreeMap;

use fairplay_protocol::Day;
use fairplay_protocol::anchor::Chain;
use parking_lot::Mutex;

use super::sql::{Column, Row, Sql, Value, json};
use super::{Error, Incompatible, Result, Store, meta};
use crate::day::{DayState, Hold, Note, Opening, Orphan, Refused};

const SELECT: &str = "SELECT state, tally, changed, day FROM days";

/// How many decoded days are remembered.
const REMEMBERED: usize = 128;

impl Store {
    /// A day that nothing is known about is pending.
    pub fn day(&self, day: Day) -> Result<DayState> {
        self.read(|sql| load(sql, day))
    }

    /// The days that the cycle still has work for, oldest first.
    pub fn unsettled_days(&self) -> Result<Vec<DayState>> {
        self.read(unsettled)
    }

    /// Every day that something is known about, oldest first.
    pub fn all_days(&self) -> Result<Vec<DayState>> {
        self.read(all)
    }

    /// The days that have a seed, oldest first.
    pub fn published_days(&self) -> Result<Vec<DayState>> {
        let mut days = self.all_days()?;
        days.retain(|state| state.opening().is_some());
        Ok(days)
    }

    /// The days that the public is shown, oldest first: from the first to `today` or to the newest
    /// with a seed, and so with those that are pending.
    pub fn listed_days(&self, today: Day) -> Result<Vec<DayState>> {
        let first = self.installation()?.first_day;
        let days = self.all_days()?;
        let published = days.iter().rfind(|state| state.opening().is_some());
        let last = published.map_or(today, |state| state.day().max(today));
        let mut known: BTreeMap<_, _> = days.into_iter().map(|it| (it.day(), it)).collect();
        let state = |day| known.remove(&day).unwrap_or_else(|| DayState::pending(day));
        Ok(first.through(last).map(state).collect())
    }

    /// The newest day whose seal is final.
    pub fn latest_final(&self) -> Result<Option<DayState>> {
        let query = format!("{SELECT} WHERE status = 'final' ORDER BY day DESC LIMIT 1");
        self.read(|sql| sql.one(&query, &[], decode))
    }

    /// The days that changed after `cursor`, which starts at 0, and the next cursor.
    pub fn changed_days(&self, cursor: u64) -> Result<(Vec<DayState>, u64)> {
        let query = format!("{SELECT} WHERE changed > $1 ORDER BY changed");
        let mut next = cursor;
        let days = self.read(|sql| {
            let mut days = sql.all(&query, &[cursor.value()], |row| {
                next = row.get(2)?;
                decode(row)
            })?;
            let unsaved = self.0.unsaved.lock().take();
            if let Some(unsaved) = unsaved {
                let mut state = load(sql, unsaved.day())?;
                state.set_note(unsaved.note().cloned(), unsaved.status());
                days.push(state);
            }
            Ok(days)
        })?;
        Ok((days, next))
    }

    /// The first day at or after `from` that has no seed and was not skipped.
    pub fn first_unpublished(&self, from: Day) -> Result<Day> {
        let query = "SELECT day FROM days WHERE day >= $1 AND (status <> 'pending' OR settled = 1)
                     ORDER BY day";
        let published: Vec<Day> =
            self.read(|sql| sql.all(query, &[from.value()], |row| row.get(0)))?;
        Ok(published.iter().fold(from, |next, &day| if day == next { next.next() } else { next }))
    }

    pub fn evidence(&self, day: Day) -> Result<Option<Chain>> {
        let query = "SELECT chain FROM evidence WHERE day = $1";
        self.read(|sql| sql.one(query, &[day.value()], |row| row.json(0)))
    }

    /// Opens a pending day. Only the first opening counts; a second is [`Error::Stale`].
    ///
    /// Nobody sees the seed before this commits, so a crash leaves the day pending or open.
    pub fn publish(
        &self,
        day: Day,
        opening: Opening,
        evidence: &Chain,
        is_buried: bool,
    ) -> Result<DayState> {
        self.change(day, |sql, state| {
            if state.opening().is_some() {
                return Err(Error::Stale);
            }
            let insert = "INSERT INTO evidence (day, chain) VALUES ($1, $2)";
            sql.execute(insert, &[day.value(), json(evidence).value()])?;
            let hold = meta::HOLD.get(sql)?.filter(|(last, _)| day <= *last).map(|(_, hold)| hold);
            Ok(state.open(opening, is_buried, hold)?)
        })
    }

    /// Applies a transition that was decided on `seen`, unless someone has taken a step since.
    pub fn advance(
        &self,
        seen: &DayState,
        transition: impl FnOnce(&mut DayState) -> Result<(), Refused>,
    ) -> Result<DayState> {
        self.advance_if(seen, |_| Ok(true), transition)
    }

    /// As [`Store::advance`], if something else that it was decided on `still_holds`.
    pub(super) fn advance_if(
        &self,
        seen: &DayState,
        still_holds: impl FnOnce(&mut dyn Sql) -> Result<bool>,
        transition: impl FnOnce(&mut DayState) -> Result<(), Refused>,
    ) -> Result<DayState> {
        self.change(seen.day(), |sql, state| {
            if state.version() != seen.version() || !still_holds(sql)? {
                return Err(Error::Stale);
            }
            Ok(transition(state)?)
        })
    }

    /// Says why the day `seen` waits, unless it has moved on since.
    pub fn set_note(&self, seen: &DayState, note: Option<Note>) -> Result<DayState> {
        self.change(seen.day(), |_, state| {
            state.set_note(note, seen.status());
            Ok(())
        })
    }

    /// As [`Store::set_note`], for a note about the database itself. If it cannot be stored, this
    /// process at least shows it, through [`Store::changed_days`], until the day next changes.
    pub fn show_note(&self, day: Day, note: Note) {
        let Ok(mut state) = self.day(day) else { return };
        if self.set_note(&state, Some(note.clone())).is_err() {
            state.set_note(Some(note), state.status());
            *self.0.unsaved.lock() = Some(state);
        }
    }

    /// See [`DayState::watch_anchor`].
    pub fn watch_anchor(
        &self,
        day: Day,
        orphan: Option<Orphan>,
        is_buried: bool,
    ) -> Result<DayState> {
        self.change(day, |_, state| Ok(state.watch_anchor(orphan, is_buried)?))
    }

    /// Holds every unsealed day up to `last`, and each such day that is published later.
    ///
    /// If the decision rests on one day's state, pass that as `seen`.
    pub fn hold_through(&self, last: Day, hold: &Hold, seen: Option<&DayState>) -> Result<()> {
        self.write(|sql| {
            if let Some(seen) = seen {
                require_unchanged(sql, seen)?;
            }
            let last = meta::HOLD.get(sql)?.map_or(last, |(before, _)| before.max(last));
            meta::HOLD.set(sql, &(last, hold.clone()))?;
            for mut state in unsettled(sql)? {
                if state.day() <= last && state.is_unsealed() && state.held().is_none() {
                    state.hold(hold.clone())?;
                    save(sql, &state)?;
                }
            }
            Ok(())
        })?;
        self.notify_workers();
        Ok(())
    }

    /// The last day that [`Store::hold_through`] has covered.
    pub fn held_through(&self) -> Result<Option<Day>> {
        Ok(self.read(|sql| meta::HOLD.get(sql))?.map(|(last, _)| last))
    }

    fn change(
        &self,
        day: Day,
        edit: impl FnOnce(&mut dyn Sql, &mut DayState) -> Result<()>,
    ) -> Result<DayState> {
        let state = self.write(|sql| {
            let before = load(sql, day)?;
            let mut state = before.clone();
            edit(sql, &mut state)?;
            // No transition does this. It is checked again because it could never be undone.
            let keeps_seed = before.opening().is_none() || before.opening() == state.opening();
            let keeps_root = before.frozen().is_none() || before.frozen() == state.frozen();
            if !keeps_seed || !keeps_root {
                return Err(Incompatible::Rewrite(day).into());
            }
            save(sql, &state).map(|()| state)
        })?;
        self.notify_workers();
        Ok(state)
    }
}

pub(super) fn require_unchanged(sql: &mut dyn Sql, seen: &DayState) -> Result<()> {
    if load(sql, seen.day())?.version() == seen.version() { Ok(()) } else { Err(Error::Stale) }
}

pub(super) fn all(sql: &mut dyn Sql) -> Result<Vec<DayState>> {
    sql.all(&format!("{SELECT} ORDER BY day"), &[], decode)
}

/// The days that have a seed and no root.
pub(super) fn open(sql: &mut dyn Sql) -> Result<Vec<DayState>> {
    sql.all(&format!("{SELECT} WHERE settled = 0 AND status = 'open' ORDER BY day"), &[], decode)
}

pub(super) fn unsettled(sql: &mut dyn Sql) -> Result<Vec<DayState>> {
    sql.all(&format!("{SELECT} WHERE settled = 0 ORDER BY day"), &[], decode)
}

pub(super) fn load(sql: &mut dyn Sql, day: Day) -> Result<DayState> {
    let found = sql.one(&format!("{SELECT} WHERE day = $1"), &[day.value()], decode)?;
    Ok(found.unwrap_or_else(|| DayState::pending(day)))
}

pub(super) fn save(sql: &mut dyn Sql, state: &DayState) -> Result<()> {
    sql.execute(
        "INSERT INTO days (day, status, settled, state, tally, changed)
         VALUES ($1, $2, $3, $4, $5, (SELECT coalesce(max(changed), 0) + 1 FROM days))
         ON CONFLICT (day) DO UPDATE SET status = excluded.status, settled = excluded.settled,
             state = excluded.state, tally = excluded.tally, changed = excluded.changed",
        &[
            state.day().value(),
            state.status().to_string().value(),
            Value::Int(state.is_settled().into()),
            json(state).value(),
            json(state.tally()).value(),
        ],
    )
}

/// Every step of every worker reads the same few rows, and decoding one may check a signature. So
/// a row whose text is unchanged is not decoded again.
fn decode(row: Row<'_>) -> Result<DayState> {
    static DECODED: Mutex<BTreeMap<u64, ([String; 2], DayState)>> = Mutex::new(BTreeMap::new());
    let day = row.get(3)?;
    let texts = [row.get(0)?, row.get(1)?];
    if let Some((_, state)) = DECODED.lock().get(&day).filter(|(known, _)| *known == texts) {
        return Ok(state.clone());
    }
    let state = DayState::from_columns(row.json(0)?, row.json(1)?);
    let mut decoded = DECODED.lock();
    if decoded.len() == REMEMBERED {
        decoded.clear();
    }
    decoded.insert(day, (texts, state.clone()));
    Ok(state)
}
