//! `fairplay restore`.

use super::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &Context) -> anyhow::Result<Exit> {
    anyhow::bail!("`restore` is not written yet")
}
