//! `fairplay run`.

use super::Context;
use crate::daemon;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// On PostgreSQL, make these settings those of all replicas. Any that differ then stop
    #[arg(long)]
    adopt_settings: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    daemon::run(context.settings()?, context.clock.clone(), args.adopt_settings).await?;
    Ok(Exit::Done)
}
