//! `fairplay keys`.

use fairplay_chain_clients::stacks::Address;
use fairplay_io::board::Roles;
use fairplay_protocol::PublicKey;
use fairplay_protocol::board::RegisteredKey;
use serde::Serialize;

use super::{Context, Exit, Result, deploy, output};
use crate::admin::keys::{self, Keys};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    rotation: Option<Rotation>,
}

#[derive(clap::Subcommand)]
enum Rotation {
    /// Make a new sealer key and name it on the contract, or finish doing so
    RotateSealer(deploy::Args),
    /// Make a new receipt key and register it, or finish doing so
    RotateReceipt(deploy::Args),
}

#[derive(Serialize)]
struct Report<'a> {
    sealer: Address,
    receipt_key: PublicKey,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unfinished: &'a [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    on_chain: Option<&'a Roles>,
    /// Why there is no `on_chain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let outcome = match args.rotation {
        Some(Rotation::RotateSealer(args)) => args.owner(&settings)?.rotate_sealer().await?,
        Some(Rotation::RotateReceipt(args)) => args.owner(&settings)?.rotate_receipt().await?,
        None => return show(&keys::read(&settings).await?, context),
    };
    deploy::report(outcome, &settings, context)
}

fn show(keys: &Keys, context: &Context) -> Result {
    let Keys { sealer, receipt_key, ref unfinished, ref on_chain } = *keys;
    let mut rows = vec![("sealer", sealer.to_string()), ("receipt key", receipt_key.to_string())];
    for command in unfinished {
        rows.push(("unfinished", format!("run `fairplay keys {command}` again")));
    }
    match on_chain {
        Ok(roles) => rows.extend(role_rows(keys, roles)),
        Err(why) => rows.push(("on chain", why.to_string())),
    }
    let problem = on_chain.as_ref().err().map(ToString::to_string);
    let report =
        Report { sealer, receipt_key, unfinished, on_chain: on_chain.as_ref().ok(), problem };
    context.report(&report, output::fields(rows))?;
    Ok(Exit::Done)
}

fn role_rows(ours: &Keys, roles: &Roles) -> Vec<(&'static str, String)> {
    let Roles { owner, sealer, receipt_keys } = roles;
    let whose = |is_ours| if is_ours { "ours" } else { "not the one above" };
    let mut rows = vec![
        ("on chain", format!("owner {owner}")),
        ("", format!("sealer {sealer} ({})", whose(sealer.is(ours.sealer)))),
    ];
    for (count, RegisteredKey { key, added_at }) in (1..).zip(receipt_keys) {
        let remark =
            if count < receipt_keys.len() { "retired" } else { whose(*key == ours.receipt_key) };
        rows.push(("", format!("receipt key {key}, added {} ({remark})", added_at.day())));
    }
    if receipt_keys.is_empty() {
        rows.push(("", "no receipt key; run `fairplay deploy`".into()));
    }
    rows
}
