//! `fairplay backup`.

use std::path::PathBuf;

use anyhow::{Context as _, bail};
use serde_json::json;

use super::{Context, output};
use crate::durable;
use crate::exit::{Exit, Usage};
use crate::store::Location;

#[derive(clap::Args)]
pub struct Args {
    /// The SQLite file to write. It must not exist
    path: PathBuf,
}

pub async fn run(Args { path }: Args, context: &Context) -> anyhow::Result<Exit> {
    let location = Location::new(&context.settings()?)?;
    let (name, folder) = (path.display(), durable::folder_of(&path));
    if path.symlink_metadata().is_ok() {
        bail!(Usage(format!("{name} exists, and a backup never overwrites")));
    }
    if !folder.is_dir() {
        bail!(Usage(format!("there is no folder {}", folder.display())));
    }
    let runs = location
        .back_up(&path, &mut output::follow("copying"))
        .with_context(|| format!("cannot back up to {name}"))?;
    let bytes = path.metadata()?.len();
    context.report(
        &json!({"path": name.to_string(), "runs": runs, "bytes": bytes}),
        format!("Wrote {name}: {runs} runs, {}.", indicatif::HumanBytes(bytes)),
    )?;
    Ok(Exit::Done)
}
