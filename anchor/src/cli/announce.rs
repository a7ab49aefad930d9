//! `fairplay announce`.

use std::io::{self, Write};

use fairplay_protocol::Day;
use fairplay_protocol::terms::Announcement;

use super::{Context, Result, deploy};
use crate::admin::owner::Change;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The first day of the new terms [default: the earliest that is possible, or first_day]
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// End the game: from that day on there are no seeds, and no seals are owed
    #[arg(long)]
    end: bool,
    #[command(flatten)]
    owner: deploy::Args,
}

pub async fn run(Args { from, end, owner }: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let show = |change: &Change| drop(io::stderr().write_all(describe(change).as_bytes()));
    let outcome = owner.owner(&settings)?.announce(from, end, show).await?;
    deploy::report(outcome, &settings, context)
}

fn describe(Change { offer, superseded }: &Change) -> String {
    let mut lines = Vec::new();
    if superseded.first().is_none_or(|oldest| oldest.first_day > offer.first_day) {
        lines.push(format!("From {}, which has no terms so far:", offer.first_day));
        lines.extend(offer.terms.to_string().lines().skip(1).map(|line| format!("  {line}")));
    }
    for announcement in superseded {
        lines.push(format!("From {}:", announcement.first_day.max(offer.first_day)));
        match announcement.terms().map(|terms| terms.differences(&offer.terms)) {
            Err(why) => lines.push(format!("  in place of terms that cannot be read ({why})")),
            Ok(changes) if changes.is_empty() => lines.push("  no change".into()),
            Ok(changes) => {
                lines.extend(
                    changes.iter().map(|it| format!("  {}: {} -> {}", it.key, it.from, it.to)),
                );
            }
        }
    }
    lines.join("\n") + "\n"
}

/// The newest announcement, in a few words.
pub fn summary(newest: &Announcement) -> String {
    let first_day = newest.first_day;
    match newest.terms() {
        Ok(terms) if terms.ended => format!("the game's last day is {}", first_day.previous()),
        _ => format!("announced from {first_day}"),
    }
}
