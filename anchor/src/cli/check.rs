//! `fairplay check`.

use fairplay_protocol::Day;

use super::{Context, Exit, Result, output};
use crate::admin::check::{self, Damage, Report, Subject};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// Check only this day
    day: Option<Day>,
}

pub fn run(args: Args, context: &Context) -> Result {
    let store = Store::open(&context.settings()?)?;
    let report = check::check(&store, args.day, &mut output::progress_bars())?;
    let Report { days, runs, damaged } = &report;
    if let (Some(day), 0) = (args.day, days) {
        let why = format!("{day} is not published, so there is nothing to check");
        return Err(Exit::NotYet.because(why));
    }
    let mut lines: Vec<_> =
        damaged.iter().map(|Damage { subject, reason }| format!("{subject}: {reason}")).collect();
    let bad_days = damaged.iter().filter(|it| matches!(it.subject, Subject::Day(_))).count();
    let outcome = match (bad_days, damaged.len() - bad_days) {
        (0, 0) => "all as acknowledged".into(),
        (_, 0) => format!("damaged days: {bad_days}"),
        (_, engines) => format!("damaged days: {bad_days}, damaged engine files: {engines}"),
    };
    lines.push(format!("days checked: {days}, runs: {runs}; {outcome}"));
    context.report(&report, lines.join("\n"))?;
    Ok(Exit::done_if(damaged.is_empty()))
}
