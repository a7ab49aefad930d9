//! `fairplay check`.

use fairplay_protocol::Day;

use super::{Context, Exit, Result, output};
use crate::admin::check::{self, Damage, Report};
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
        damaged.iter().map(|Damage { day, reason }| format!("{day}: {reason}")).collect();
    let outcome = match damaged.len() {
        0 => "all as acknowledged".into(),
        count => format!("damaged days: {count}"),
    };
    lines.push(format!("days checked: {days}, runs: {runs}; {outcome}"));
    context.report(&report, lines.join("\n"))?;
    Ok(Exit::done_if(damaged.is_empty()))
}
