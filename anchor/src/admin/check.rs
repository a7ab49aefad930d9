//! `fairplay check`.

use fairplay_protocol::Day;
use serde::Serialize;

use super::{Context, output};
use crate::exit::{Exit, NotYet};
use crate::store::{self, Store};
use crate::verify;

#[derive(clap::Args)]
pub struct Args {
    /// Check only this day
    day: Option<Day>,
}

#[derive(Serialize)]
pub struct Report {
    pub days: usize,
    pub runs: u64,
    pub damaged: Vec<Damage>,
}

#[derive(Serialize)]
pub struct Damage {
    pub day: Day,
    pub reason: String,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let report = check(&Store::open(&context.settings()?)?, args.day)?;
    if let (Some(day), 0) = (args.day, report.days) {
        anyhow::bail!(NotYet(format!("{day} is not published, so there is nothing to check")));
    }
    let mut lines: Vec<_> =
        report.damaged.iter().map(|Damage { day, reason }| format!("{day}: {reason}")).collect();
    let (days, runs, damaged) = (report.days, report.runs, report.damaged.len());
    let verdict = if damaged == 0 {
        "all as acknowledged".into()
    } else {
        format!("damaged days: {damaged}")
    };
    lines.push(format!("days checked: {days}, runs: {runs}; {verdict}"));
    context.report(&report, lines.join("\n"))?;
    Ok(if damaged == 0 { Exit::Done } else { Exit::Failed })
}

/// Verifies every published day, or `only` one. It changes nothing.
pub fn check(store: &Store, only: Option<Day>) -> store::Result<Report> {
    let mut days = store.all_days()?;
    days.retain(|state| state.opening.is_some() && only.is_none_or(|day| day == state.day));
    let runs = days.iter().map(|state| state.tally.runs.count).sum();
    let (bar, mut damaged) = (output::progress("checking", runs), Vec::new());
    for state in &days {
        match verify::check_day(store, state, || bar.inc(1)) {
            Err(store::Error::Damaged(reason)) => damaged.push(Damage { day: state.day, reason }),
            other => other?,
        }
    }
    Ok(Report { days: days.len(), runs, damaged })
}
