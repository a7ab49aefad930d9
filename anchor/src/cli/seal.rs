//! `fairplay seal`.

use std::time::Duration;

use fairplay_protocol::Day;
use fairplay_protocol::board::Summary;
use fairplay_protocol::record::DayRecord;
use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::seal::{self, Delay, Outcome, Request};
use crate::cycle::sealer::Plan;

#[derive(clap::Args)]
pub struct Args {
    /// A UTC date, as YYYY-MM-DD
    day: Day,
    /// Show what would be sent, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the seal to be mined
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration, value_name = "TIME")]
    wait: Duration,
}

pub async fn run(Args { day, dry_run, wait }: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let clock = settings.clock()?;
    let request = Request { day, is_dry_run: dry_run, patience: wait };
    let outcome = seal::seal(settings, clock, request, &mut output::progress_bars()).await?;
    let report = |record: DayRecord, verb| {
        let url = record.url.as_deref().unwrap_or_default();
        context.report(&record, format_args!("{day} {verb} sealed: {url}"))
    };
    match outcome {
        Outcome::AlreadySealed(record) => report(record, "is already")?,
        Outcome::Sealed(record) => report(record, "is")?,
        Outcome::DryRun { summary, plan } => report_dry_run(context, day, summary, plan.as_ref())?,
        Outcome::NotYet(delay) => return Err(Exit::NotYet.because(explain(day, delay))),
    }
    Ok(Exit::Done)
}

fn report_dry_run(
    context: &Context,
    day: Day,
    summary: Summary,
    plan: Option<&Plan>,
) -> Result<()> {
    let action = match plan {
        Some(Plan { call, fee, .. }) => {
            format!("It would call {} for a fee of about {fee} µSTX.", call.function)
        }
        None => "The chain holds this record already, so nothing would be sent.".into(),
    };
    let report = json!({
        "day": day,
        "root": summary.root,
        "entries": summary.entries,
        "top_score": summary.top_score,
        "function": plan.map(|plan| plan.call.function),
        "fee": plan.map(|plan| plan.fee),
    });
    context.report(&report, format!("{day} has {summary}.\n{action}"))
}

fn explain(day: Day, delay: Delay) -> String {
    let not_over = format!(
        "{day} is not over until the daemon has published the next day's block, and any closing \
         time has passed"
    );
    match delay {
        Delay::NoSeed => format!("{day} has no seed here, so it cannot be sealed"),
        Delay::NotOver => not_over,
        Delay::HoldLifted => {
            format!("the hold is lifted, and the day will be sealed on schedule; {not_over}")
        }
        Delay::Contract(why) => why,
        Delay::Timeout(note) => {
            let why = note.map_or_else(|| "it is in line".into(), |note| note.to_string());
            format!("{day} is released and not sealed yet: {why}. `fairplay run` goes on with it")
        }
    }
}
