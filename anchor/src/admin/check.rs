//! Checks the stored days against what was acknowledged, and the engine files against their hashes.
//! It changes nothing.

use std::fmt::{self, Display};

use fairplay_protocol::{Day, Digest};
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
    #[serde(flatten)]
    pub subject: Subject,
    pub reason: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Day(Day),
    Engine(Digest),
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Day(day) => write!(f, "{day}"),
            Self::Engine(hash) => write!(f, "the engine {hash}"),
        }
    }
}

/// Checks every published day and every engine file, or `only` one day and its engine.
pub fn check(store: &Store, only: Option<Day>, progress: Progress<'_>) -> store::Result<Report> {
    let mut days = store.published_days()?;
    days.retain(|state| only.is_none_or(|day| day == state.day()));
    let runs = days.iter().map(|state| state.tally().runs.count).sum();
    let mut count_run = counter(progress, "checking", runs);
    let mut damaged = Vec::new();
    let mut note = |subject, outcome| match outcome {
        Err(store::Error::Damaged(cause)) => {
            damaged.push(Damage { subject, reason: cause.to_string() });
            Ok(())
        }
        other => other,
    };
    for state in &days {
        note(Subject::Day(state.day()), verify::check_day(store, state, &mut count_run))?;
    }
    let is_named = |hash| days.iter().any(|state| state.engine() == Some(hash));
    for hash in store.engines()?.into_iter().filter(|hash| only.is_none() || is_named(*hash)) {
        note(Subject::Engine(hash), store.check_engine(hash))?;
    }
    Ok(Report { days: days.len(), runs, damaged })
}
