//! `fairplay backup`.

use super::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &Context) -> anyhow::Result<Exit> {
    anyhow::bail!("`backup` is not written yet")
}
