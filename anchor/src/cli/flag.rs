//! `fairplay flag`.

use fairplay_protocol::Fingerprint;
use fairplay_protocol::results::{Notice, Reason};
use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::flag::{self, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The run
    fingerprint: Fingerprint,
    /// What the public is told: one line of up to 280 bytes
    #[arg(long, value_name = "TEXT")]
    reason: Reason,
    /// Also erase the run's text for good, from the database and from export_dir
    #[arg(long)]
    withhold: bool,
}

pub fn run(Args { fingerprint, reason, withhold }: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let notice = Notice::new(fingerprint, reason, settings.clock()?.now(), withhold);
    let Outcome { notice, day, may_be_on_chain } =
        flag::flag(&settings, notice, &mut output::progress_bars())?;
    let mut lines = vec![format!("Flagged {fingerprint} of {day}. No place has changed.")];
    if notice.withheld {
        lines.push("Its text is erased. Earlier backups and downloads still have it.".into());
    } else if withhold {
        lines.push("It is a bare run, so it has no text to withhold.".into());
    }
    if may_be_on_chain {
        lines.push(format!(
            "It is the day's best run, and a seal has been signed. Its text may be on chain, where \
             nothing can erase it: `fairplay audit day {day}` shows whether it is."
        ));
    }
    let report = json!({"day": day, "notice": notice, "may_be_on_chain": may_be_on_chain});
    context.report(&report, lines.join("\n"))?;
    Ok(Exit::Done)
}
