//! `fairplay seed`.

use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::{Day, Seeds};
use serde::Serialize;

use super::{Context, Exit, Result, output};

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

pub async fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let today = settings.clock()?.now().day();
    let day = args.day.unwrap_or(today);
    if day > today {
        return Err(Exit::NotYet.because(format!("{day} has not begun")));
    }
    let found = settings.connect_bitcoin()?.require_anchor(day).await;
    let anchor = found
        .map_err(|why| Exit::NotYet.because(format!("no seed for {day}: {why}")))?
        .value
        .anchor;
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
    context.report(&Report { day, anchor, seeds }, output::fields(rows))?;
    Ok(Exit::Done)
}
