//! `fairplay run`.

use super::{Context, Exit, Result, output};
use crate::daemon;

#[derive(clap::Args)]
pub struct Args {
    /// On PostgreSQL, make these settings those of all replicas. Any that differ then stop
    #[arg(long)]
    adopt_settings: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let clock = settings.clock()?;
    let on_listening = |address| output::print(format_args!("listening on http://{address}"));
    daemon::run(settings, clock, args.adopt_settings, on_listening).await?;
    Ok(Exit::Done)
}
