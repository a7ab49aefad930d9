//! `fairplay deploy`, and what it shares with the owner's other commands.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use fairplay_io::blocking;
use fairplay_io::board::Roles;
use serde_json::json;

use super::key_file::{self, Account};
use super::{Context, Exit, Result, announce, output};
use crate::admin::owner::{Bill, Outcome, Owner, Stx};
use crate::config::Settings;
use crate::day::explorer_url;

#[derive(clap::Args)]
pub struct Args {
    /// The owner's key, if it is kept apart from stacks.key_file
    #[arg(long, value_name = "FILE")]
    owner_key: Option<PathBuf>,
    /// Take this account of that mnemonic, counted from 1 as in a wallet [default: 1]
    #[arg(long, value_name = "N", requires = "owner_key")]
    owner_account: Option<Account>,
    /// On mainnet, spend STX without asking
    #[arg(long, short)]
    yes: bool,
    /// How long to wait for each transaction
    #[arg(long, default_value = "1h", value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl Args {
    pub fn owner(self, settings: &Settings) -> Result<Owner<'_>> {
        let Self { owner_key, owner_account, yes, timeout } = self;
        let read = |path: PathBuf| key_file::read("--owner-key", &path, owner_account);
        let key = owner_key.map(read).transpose()?.map(|given| given.key);
        let confirm = move |bill: &Bill| {
            show(bill)?;
            Ok(yes || ask_to_go_ahead()?)
        };
        Ok(Owner::new(settings, key, timeout, Box::new(confirm))?)
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    let outcome = args.owner(&settings)?.deploy().await?;
    report(outcome, &settings, context)
}

fn show(bill: &Bill) -> io::Result<()> {
    let Bill { contract, payer, items, max_fee } = bill;
    let mut out = io::stderr();
    writeln!(out, "On mainnet, for {contract}, {payer} pays:")?;
    for (action, fee) in items {
        writeln!(out, "  {}  to {action}", Stx(fee.get().into()))?;
    }
    let most = Stx(u128::from(max_fee.get()) * items.len() as u128);
    writeln!(out, "That is {} in all, and at most {most} if fees have to rise.", bill.total())
}

fn ask_to_go_ahead() -> io::Result<bool> {
    write!(io::stderr(), "Go ahead? [y/N] ")?;
    let mut answer = String::new();
    blocking(|| io::stdin().read_line(&mut answer))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Prints what an owner's command did.
pub fn report(outcome: Outcome, settings: &Settings, context: &Context) -> Result {
    let Outcome { actions, roles: Roles { owner, sealer, receipt_keys }, timeline, advice } =
        outcome;
    let board = settings.stacks.board()?;
    let url = explorer_url(&board, None);
    let receipt_key = receipt_keys.last().map(|newest| newest.key);
    let sent: Vec<_> = actions.iter().map(|action| action.name()).collect();
    let summary = if sent.is_empty() {
        "nothing: the contract was up to date".into()
    } else {
        sent.join(", ")
    };
    let announced = timeline.as_ref().and_then(|timeline| timeline.newest());
    let rows = [
        ("sent", summary),
        ("contract", board.contract.to_string()),
        ("owner", owner.to_string()),
        ("sealer", sealer.to_string()),
        ("receipt key", receipt_key.map_or_else(|| "none".into(), |key| key.to_string())),
        ("explorer", url.clone()),
    ];
    let terms = announced.map(|newest| ("terms", announce::summary(newest)));
    let mut text = output::fields(rows.into_iter().chain(terms));
    text.extend(advice.map(|advice| format!("\n\n{advice}")));
    let value = json!({
        "sent": sent,
        "contract": board.contract,
        "owner": owner,
        "sealer": sealer,
        "receipt_key": receipt_key,
        "url": url,
        "announced": announced,
    });
    context.report(&value, text)?;
    Ok(Exit::Done)
}
