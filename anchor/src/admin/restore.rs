//! `fairplay restore`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context as _, bail};
use fairplay_protocol::Day;
use serde_json::json;

use super::{Context, check, output};
use crate::day::{DayState, Hold, HoldKind};
use crate::exit::{Exit, Usage};
use crate::store::{Candidate, Location, Restoration};

const REASON: &str = "the database was restored from a backup, so runs may be missing. Have the \
                      game send this day's runs again, then run `fairplay seal DAY`";

#[derive(clap::Args)]
pub struct Args {
    /// A file that `fairplay backup` wrote. It is only read
    path: PathBuf,
}

pub async fn run(Args { path }: Args, context: &Context) -> anyhow::Result<Exit> {
    let settings = context.settings()?;
    let location = Location::new(&settings)?;
    match File::open(&path).and_then(|file| file.metadata()) {
        Ok(found) if found.is_file() => {}
        Ok(_) => bail!(Usage(format!("{} is not a file", path.display()))),
        Err(error) => bail!(Usage(format!("cannot read {}: {error}", path.display()))),
    }
    location.create_data_dir()?;
    location.require_unused().with_context(|| format!("cannot restore to {location}"))?;
    let Some(_lead) = Candidate::new(location.clone()).try_lead()? else {
        bail!("a daemon is using {location}. Stop it first");
    };

    let refused = || format!("cannot restore {}", path.display());
    let restoration = Restoration::stage(&path, &settings.data_dir).with_context(refused)?;
    restoration.store.installation().with_context(refused)?;
    let check::Report { runs, damaged, .. } =
        check::check(&restoration.store, None).with_context(refused)?;
    if let Some(check::Damage { day, reason }) = damaged.first() {
        bail!("{}: {day} is damaged: {reason}", refused());
    }

    // The holds go into the copy, so the database never exists without them.
    let mut held = restoration.store.unsettled_days()?;
    held.retain(DayState::is_unsealed);
    let held: Vec<_> = held.iter().map(|state| state.day).collect();
    let last = held.iter().copied().fold(context.clock.now().day(), Day::max);
    let hold = Hold { kind: HoldKind::Restored, reason: REASON.into() };
    restoration.store.hold_through(last, &hold, None)?;
    restoration.install(&location, &mut output::follow("copying")).with_context(refused)?;

    context.report(
        &json!({"runs": runs, "held": held, "held_through": last}),
        format!(
            "Restored {runs} runs to {location}.\n\
             Every unsealed day through {last} is held; `fairplay status` lists them.\n\
             Start the daemon, have the game send those days' runs again, and release each day\n\
             with `fairplay seal DAY` once it is over."
        ),
    )?;
    Ok(Exit::Done)
}
