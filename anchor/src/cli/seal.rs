//! `fairplay seal`.

use std::time::Duration;

use fairplay_protocol::Day;
use fairplay_protocol::board::Summary;
use fairplay_protocol::record::DayRecord;
use serde_json::{Value, json};

use super::{Context, Exit, Failure, Result, output};
use crate::admin::seal::{Delay, Outcome, Outcomes, Request, Sealing};
use crate::cycle::sealer::Plan;

#[derive(clap::Args)]
pub struct Args {
    /// A UTC date, as YYYY-MM-DD
    #[arg(required_unless_present = "restored")]
    day: Option<Day>,
    /// Release every day that a restore has held, once the game has sent them again
    #[arg(long, conflicts_with = "day")]
    restored: bool,
    /// Freeze a restored day that the chain has sealed, though its receipts are lost. Its runs get
    /// their proofs back. Its places never do, and it stays held
    #[arg(long, conflicts_with = "restored")]
    lost_receipts: bool,
    /// Show what would be sent, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the seals to be mined
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration, value_name = "TIME")]
    wait: Duration,
}

pub async fn run(
    Args { day, lost_receipts, dry_run, wait, .. }: Args,
    context: &Context,
) -> Result {
    let settings = context.settings()?;
    let clock = settings.clock()?;
    let request = Request { is_dry_run: dry_run, has_lost_receipts: lost_receipts, patience: wait };
    let sealing = Sealing::new(settings, clock, request)?;
    let days = day.map_or_else(|| sealing.restored_days(), |day| Ok(vec![day]))?;
    let outcomes = sealing.seal(&days, &mut output::progress_bars()).await?;
    if day.is_none() {
        return report_restored(outcomes, context);
    }
    for (day, outcome) in outcomes {
        let (report, text) = describe(day, outcome?)?;
        context.report(&report, text)?;
    }
    Ok(Exit::Done)
}

/// One line for each day. A day that is not over needs no more than to lose its hold.
fn report_restored(outcomes: Outcomes, context: &Context) -> Result {
    let mut exits = Vec::new();
    let mut days = Vec::new();
    let mut lines = Vec::new();
    for (day, outcome) in outcomes {
        let described = match outcome {
            Ok(Outcome::NotYet(Delay::HoldLifted)) => {
                Ok(format!("{day} is released, and will be sealed on schedule"))
            }
            Ok(Outcome::NotYet(Delay::NoSeed)) => Err(Exit::NotYet.because(format!(
                "{day} has no seed here yet. Run this again once the daemon has published it"
            ))),
            Ok(outcome) => describe(day, outcome).map(|(_, text)| text),
            Err(error) => Err(error.into()),
        };
        let (exit, text) = match described {
            Ok(text) => (Exit::Done, text),
            Err(Failure { exit, message }) => (exit, message),
        };
        exits.push(exit);
        days.push(json!({"day": day, "done": exit == Exit::Done, "outcome": text}));
        lines.push(text);
    }
    if lines.is_empty() {
        lines.push("No day is held for a restore.".into());
    }
    context.report(&json!({"days": days}), lines.join("\n"))?;
    let worst = [Exit::Failed, Exit::Usage, Exit::NotYet].into_iter().find(|it| exits.contains(it));
    Ok(worst.unwrap_or(Exit::Done))
}

/// The outcome as JSON and as text, unless the day is not sealed yet.
fn describe(day: Day, outcome: Outcome) -> Result<(Value, String)> {
    let sealed = |record: DayRecord, verb| {
        let url = record.url.as_deref().unwrap_or_default();
        (json!(record), format!("{day} {verb} sealed: {url}"))
    };
    match outcome {
        Outcome::AlreadySealed(record) => Ok(sealed(record, "is already")),
        Outcome::Sealed(record) => Ok(sealed(record, "is")),
        Outcome::DryRun { summary, plan } => Ok(describe_dry_run(day, summary, plan.as_ref())),
        Outcome::NotYet(delay) => Err(Exit::NotYet.because(explain(day, delay))),
    }
}

fn describe_dry_run(day: Day, summary: Summary, plan: Option<&Plan>) -> (Value, String) {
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
    (report, format!("{day} has {summary}.\n{action}"))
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
        Delay::Contract(why) => format!("{day} is not released yet: {why}"),
        Delay::Timeout(note) => {
            let why = note.map_or_else(|| "it is in line".into(), |note| note.to_string());
            format!("{day} is released and not sealed yet: {why}. `fairplay run` goes on with it")
        }
    }
}
