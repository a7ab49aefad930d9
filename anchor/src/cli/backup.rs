//! `fairplay backup`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::backup::{self, Written};
use crate::store::Location;

#[derive(clap::Args)]
pub struct Args {
    /// The SQLite file to write. It must not exist
    path: PathBuf,
}

pub fn run(Args { path }: Args, context: &Context) -> Result {
    let location = Location::new(&context.settings()?)?;
    let Written { runs, bytes } = backup::back_up(&location, &path, &mut output::progress_bars())?;
    let name = path.display();
    context.report(
        &json!({"path": name.to_string(), "runs": runs, "bytes": bytes}),
        format!("Wrote {name}: {runs} runs, {}.", indicatif::HumanBytes(bytes)),
    )?;
    Ok(Exit::Done)
}
