//! `fairplay run`.

use super::Context;
use crate::daemon;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> anyhow::Result<Exit> {
    daemon::run(context.settings()?, context.clock.clone()).await?;
    Ok(Exit::Done)
}
