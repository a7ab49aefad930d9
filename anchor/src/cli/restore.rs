//! `fairplay restore`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::restore::{self, Restored};

#[derive(clap::Args)]
pub struct Args {
    /// A file that `fairplay backup` wrote. It is only read
    path: PathBuf,
}

pub fn run(Args { path }: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let now = settings.clock()?.now();
    let Restored { location, runs, held, held_through } =
        restore::restore(&settings, &path, now, &mut output::progress_bars())?;
    context.report(
        &json!({"runs": runs, "held": held, "held_through": held_through}),
        format!(
            "Restored {runs} runs to {location}.\n\
             Every unsealed day through {held_through} is held; `fairplay status` lists them.\n\
             Start the daemon, have the game send those days again with their receipts,\n\
             and release them with `fairplay seal --restored`."
        ),
    )?;
    Ok(Exit::Done)
}
