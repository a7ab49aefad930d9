//! `fairplay deploy`.

use serde_json::json;

use super::Context;
use super::output::table;
use crate::board::Roles;
use crate::exit::Exit;
use crate::owner::{Options, Outcome, Owner};
use crate::record::explorer_url;
use crate::settings::Settings;

pub type Args = Options;

pub async fn run(options: Args, context: &Context) -> anyhow::Result<Exit> {
    let settings = context.settings()?;
    let outcome = Owner::new(&settings, options)?.deploy().await?;
    report(outcome, &settings, context)
}

/// Prints what an owner's command did.
pub fn report(outcome: Outcome, settings: &Settings, context: &Context) -> anyhow::Result<Exit> {
    let Outcome { steps, roles: Roles { owner, sealer, receipt_keys }, advice } = outcome;
    let board = settings.stacks.board()?;
    let (url, receipt_key) =
        (explorer_url(&board, None), receipt_keys.last().map(|newest| newest.key));
    let sent: Vec<_> = steps.iter().map(|step| step.name()).collect();
    let rows = [
        (
            "sent",
            if sent.is_empty() {
                "nothing: the contract was up to date".into()
            } else {
                sent.join(", ")
            },
        ),
        ("contract", board.contract.to_string()),
        ("owner", owner.to_string()),
        ("sealer", sealer.to_string()),
        ("receipt key", receipt_key.map_or_else(|| "none".into(), |key| key.to_string())),
        ("explorer", url.clone()),
    ];
    let mut text = table(rows.map(|(name, value)| [name.into(), value]));
    text.extend(advice.map(|advice| format!("\n\n{advice}")));
    let value = json!({
        "sent": sent, "contract": board.contract, "owner": owner, "sealer": sealer, "receipt_key": receipt_key, "url": url,
    });
    context.report(&value, text)?;
    Ok(Exit::Done)
}
