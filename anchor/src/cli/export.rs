//! `fairplay export`.

use std::path::PathBuf;

use anyhow::Context as _;
use serde_json::json;

use super::{Context, output};
use crate::exit::Exit;
use crate::export::Mirror;
use crate::page::Site;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to; it is created if need be
    dir: PathBuf,
}

pub async fn run(Args { dir }: Args, context: &Context) -> anyhow::Result<Exit> {
    let settings = context.settings()?;
    let store = Store::open(&settings)?;
    let mut days = store.all_days()?;
    days.retain(|state| state.opening.is_some());
    let frozen = || days.iter().filter_map(|state| state.frozen.as_ref());
    let (bundles, runs) = (frozen().count(), frozen().map(|frozen| frozen.summary.entries).sum());

    let (mirror, bar) = (Mirror::new(dir.clone()), output::progress("exporting", runs));
    for state in &days {
        mirror
            .day(&store, state, context.clock.now(), || bar.inc(1))
            .with_context(|| format!("cannot export {} to {}", state.day, dir.display()))?;
    }
    mirror
        .site(&store, &Site::new(&settings, &store.installation()?), &days)
        .with_context(|| format!("cannot export the page to {}", dir.display()))?;
    drop(bar);
    let text =
        format!("wrote the page to {}, with bundles: {bundles}, runs: {runs}", dir.display());
    context
        .report(&json!({"dir": dir.to_string_lossy(), "bundles": bundles, "runs": runs}), text)?;
    Ok(Exit::Done)
}
