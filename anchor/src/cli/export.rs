//! `fairplay export`.

use super::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &Context) -> anyhow::Result<Exit> {
    anyhow::bail!("`export` is not written yet")
}
