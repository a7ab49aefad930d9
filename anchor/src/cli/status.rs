//! `fairplay status`.

use serde_json::json;

use super::{Context, output};
use crate::exit::Exit;
use crate::record::DayRecord;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// How many recent days to show. Older ones that are still unsealed always show
    #[arg(long, default_value_t = 10, value_name = "N")]
    days: u16,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let store = Store::open(&context.settings()?)?;
    let (installation, sealer) = (store.installation()?, store.sealer_report()?);
    let recent =
        installation.first_day.through(context.clock.now().day()).rev().take(args.days.into());
    let unsettled = store
        .unsettled_days()?
        .into_iter()
        .filter(|state| state.seal.is_none() && !state.left_empty);
    let days: std::collections::BTreeSet<_> =
        recent.chain(unsettled.map(|state| state.day)).collect();
    let record = |day| Ok(DayRecord::new(&store.day(day)?, &installation.board));
    let records = days.into_iter().rev().map(record).collect::<anyhow::Result<Vec<_>>>()?;

    let heading = ["DAY", "STATUS", "BLOCK", "SEED", "RUNS", "TOP", "NOTE"].map(String::from);
    let mut text = output::table([heading].into_iter().chain(records.iter().map(row)));
    let sealing = sealer.note.map(|note| note.to_string());
    if let Some(why) = &sealing {
        text += &format!("\n\nSealing waits: {why}");
    }
    context
        .report(&json!({"days": records, "sealing": sealing, "balance": sealer.balance}), text)?;
    Ok(Exit::Done)
}

fn row(record: &DayRecord) -> [String; 7] {
    let [block, seed, runs, top] = record.open.as_ref().map_or_else(Default::default, |open| {
        [
            open.anchor.height.get().into(),
            open.seeds.seed.into(),
            open.entries,
            open.top_score.get(),
        ]
        .map(|n: u64| n.to_string())
    });
    let notes = [
        record
            .problem
            .as_ref()
            .map(|why| if record.hold.is_some() { format!("HELD: {why}") } else { why.clone() }),
        record.waiting.clone(),
        record.orphaned.as_ref().map(|_| "its anchor was orphaned".into()),
    ];
    let note = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
    [record.day.to_string(), record.status.to_string(), block, seed, runs, top, note]
}
