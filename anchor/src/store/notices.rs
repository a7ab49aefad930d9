//! The operator's notices on runs, and the erasure of a run's text.

use std::collections::BTreeMap;

use fairplay_protocol::results::Notice;
use fairplay_protocol::{Day, Fingerprint};

use super::results::{Form, Lookup};
use super::sql::{Column, Sql, json};
use super::{Result, Store, days, transact};
use crate::day::DayState;

/// A day's notices, by run.
pub type Notices = BTreeMap<Fingerprint, Notice>;

/// What became of a notice.
pub enum Flagged {
    /// It is stored like this, on this day.
    Stored(Notice, Box<DayState>),
    UnknownRun,
    /// This day has as many notices as it may.
    DayFull(Day),
}

impl Store {
    /// Stores a notice in place of any earlier one on its run, and erases the run's text if it says
    /// so. A bare run has no text to withhold, and one that was withheld stays so.
    ///
    /// It is a step of the day, so a seal that was planned with the text is never signed. A crash
    /// leaves both the notice and the erasure, or neither.
    pub fn flag(&self, mut notice: Notice) -> Result<Flagged> {
        self.read(|sql| Lookup::caught_up(self, sql).map(drop))?;
        let flag = |sql: &mut dyn Sql| {
            self.require_agreement(sql)?;
            let Some(entry) = Lookup::new(self, sql)?.holder(sql, notice.fingerprint)? else {
                return Ok(Flagged::UnknownRun);
            };
            let day = entry.stored.run.day;
            let others = load(sql, day)?;
            if others.len() >= Notice::MOST_PER_DAY && !others.contains_key(&notice.fingerprint) {
                return Ok(Flagged::DayFull(day));
            }
            let form = entry.stored.form;
            notice.withheld = form == Form::Withheld || form == Form::Whole && notice.withheld;
            if notice.withheld {
                sql.execute(
                    "UPDATE results SET form = $1, steps = NULL, path = NULL, ending = NULL,
                     state = NULL, taps = NULL WHERE id = $2",
                    &[Form::Withheld.value(), entry.id.value()],
                )?;
            }
            sql.execute(
                "INSERT INTO notices (day, fingerprint, record) VALUES ($1, $2, $3)
                 ON CONFLICT (day, fingerprint) DO UPDATE SET record = excluded.record",
                &[day.value(), notice.fingerprint.value(), json(&notice).value()],
            )?;
            let mut state = days::load(sql, day)?;
            state.flag()?;
            days::save(sql, &state).map(|()| Flagged::Stored(notice, state.into()))
        };
        transact(|work| self.0.database.erase(work), flag).inspect(|_| self.notify_workers())
    }

    pub fn notices(&self, day: Day) -> Result<Notices> {
        self.read(|sql| load(sql, day))
    }

    /// As [`Store::notices`], for a day whose state shows whether it has any.
    pub fn notices_of(&self, state: &DayState) -> Result<Notices> {
        if state.is_flagged() { self.notices(state.day()) } else { Ok(Notices::new()) }
    }
}

fn load(sql: &mut dyn Sql, day: Day) -> Result<Notices> {
    let query = "SELECT record FROM notices WHERE day = $1 ORDER BY fingerprint";
    let notices = sql.all(query, &[day.value()], |row| row.json::<Notice>(0))?;
    Ok(notices.into_iter().map(|notice| (notice.fingerprint, notice)).collect())
}
