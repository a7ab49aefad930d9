//! `fairplay status`.

use fairplay_protocol::record::DayRecord;
use serde_json::json;

use super::{Context, Exit, Result, announce, output};
use crate::admin::status::{self, Overview};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// How many recent days to show. Older ones that are still unsealed always show
    #[arg(long, default_value_t = 10, value_name = "N")]
    days: u16,
}

pub fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let today = settings.clock()?.now().day();
    let Overview { days: records, sealer, webhook, announced, discrepancy } =
        status::overview(&Store::open(&settings)?, &settings, today, args.days.into())?;

    let heading = ["DAY", "STATUS", "BLOCK", "SEED", "RUNS", "TOP", "NOTE"].map(String::from);
    let mut text = output::table([heading].into_iter().chain(records.iter().map(row)));
    let discrepancy = discrepancy.map(|why| why.to_string());
    let terms: Vec<_> =
        announced.iter().map(announce::summary).chain(discrepancy.clone()).collect();
    if !terms.is_empty() {
        text += &format!("\n\nTerms: {}", terms.join("; "));
    }
    let sealing = sealer.note.map(|note| note.to_string());
    if let Some(why) = &sealing {
        text += &format!("\n\nSealing waits: {why}");
    }
    if let Some(why) = &webhook {
        text += &format!(
            "\n\nThe webhook fails: {why}\nTry it with `fairplay doctor --send-test-alert`."
        );
    }
    let report = json!({
        "days": records, "sealing": sealing, "balance": sealer.balance, "webhook": webhook,
        "announced": announced, "terms_differ": discrepancy,
    });
    context.report(&report, text)?;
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
