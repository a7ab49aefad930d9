//! `fairplay backup`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::backup::{self, Written};
use crate::admin::check::Damage;
use crate::store::Location;

#[derive(clap::Args)]
pub struct Args {
    /// The SQLite file to write. It must not exist
    path: PathBuf,
}

pub fn run(Args { path }: Args, context: &Context) -> Result {
    let location = Location::new(&context.settings()?)?;
    let Written { runs, bytes, damaged } =
        backup::back_up(&location, &path, &mut output::progress_bars())?;
    let name = path.display();
    let mut lines = vec![format!("Wrote {name}: {runs} runs, {}.", indicatif::HumanBytes(bytes))];
    lines.extend(
        damaged.iter().map(|Damage { subject, reason }| format!("{subject} is damaged: {reason}")),
    );
    if !damaged.is_empty() {
        lines.push("`fairplay restore` will refuse this backup, so keep an earlier one.".into());
    }
    context.report(
        &json!({"path": name.to_string(), "runs": runs, "bytes": bytes, "damaged": damaged}),
        lines.join("\n"),
    )?;
    Ok(Exit::done_if(damaged.is_empty()))
}
