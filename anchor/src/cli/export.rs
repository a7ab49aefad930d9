//! `fairplay export`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::export::{self, Exported};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to; it is created if need be
    dir: PathBuf,
}

pub fn run(Args { dir }: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let Exported { bundles, runs } =
        export::export(&settings, &settings.clock()?, &dir, &mut output::progress_bars())?;
    let text =
        format!("wrote the page to {}, with bundles: {bundles}, runs: {runs}", dir.display());
    context
        .report(&json!({"dir": dir.to_string_lossy(), "bundles": bundles, "runs": runs}), text)?;
    Ok(Exit::Done)
}
