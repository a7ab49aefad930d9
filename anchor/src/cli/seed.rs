//! `fairplay seed`.

use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::{Day, Seeds};
use serde::Serialize;

use super::{Context, output};
use crate::bitcoin::Finder;
use crate::exit::{Exit, NotYet};

#[derive(clap::Args)]
pub struct Args {
    /// A UTC date, as YYYY-MM-DD [default: today]
    day: Option<Day>,
}

#[derive(Serialize)]
struct Report {
    day: Day,
    #[serde(flatten)]
    anchor: Anchor,
    #[serde(flatten)]
    seeds: Seeds,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (settings, today) = (context.settings()?, context.clock.now().day());
    let day = args.day.unwrap_or(today);
    if day > today {
        anyhow::bail!(NotYet(format!("{day} has not begun")));
    }
    let found = Finder::connect(&settings.bitcoin)?
        .patiently(async |finder| finder.anchor(day).await)
        .await;
    let anchor = found.map_err(|why| NotYet(format!("no seed for {day}: {why}")))?.value.anchor;
    let seeds = Seeds::new(anchor.hash, settings.game.salts());
    let rows = [
        ("day", day.to_string()),
        ("block", anchor.height.to_string()),
        ("hash", anchor.hash.to_string()),
        ("time", anchor.time.to_string()),
        ("map number", seeds.map_number.to_string()),
        ("seed", seeds.seed.to_string()),
        ("dice seed", seeds.dice_seed.to_string()),
    ];
    context.report(
        &Report { day, anchor, seeds },
        output::table(rows.map(|(name, value)| [name.into(), value])),
    )?;
    Ok(Exit::Done)
}
