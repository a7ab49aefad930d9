//! Checks the stored days against what was acknowledged. It changes nothing.

use fairplay_protocol::Day;
use serde::Serialize;

use super::{Progress, counter};
use crate::store::{self, Store, verify};

#[derive(Serialize)]
pub struct Report {
    pub days: usize,
    pub runs: u64,
    pub damaged: Vec<Damage>,
}

#[derive(Debug, Serialize)]
pub struct Damage {
    pub day: Day,
    pub reason: String,
}

/// Checks every published day, or `only` one.
pub fn check(store: &Store, only: Option<Day>, progress: Progress<'_>) -> store::Result<Report> {
    let mut days = store.published_days()?;
    days.retain(|state| only.is_none_or(|day| day == state.day()));
    let runs = days.iter().map(|state| state.tally().runs.count).sum();
    let mut count_run = counter(progress, "checking", runs);
    let mut damaged = Vec::new();
    for state in &days {
        match verify::check_day(store, state, &mut count_run) {
            Err(store::Error::Damaged(cause)) => {
                damaged.push(Damage { day: state.day(), reason: cause.to_string() });
            }
            other => other?,
        }
    }
    Ok(Report { days: days.len(), runs, damaged })
}
