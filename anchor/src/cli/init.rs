//! `fairplay init`.

use std::path::PathBuf;

use fairplay_chain_clients::stacks::{ContractId, Network};
use fairplay_protocol::Text;
use serde_json::json;

use super::key_file::{self, Account};
use super::{Context, Exit, Result, output};
use crate::admin::init::{self, Initialized, Wanted};

#[derive(clap::Args)]
pub struct Args {
    /// The game's name and version, such as sudoku/v1. It is part of every fingerprint
    #[arg(long, value_name = "ID", value_parser = game_id)]
    game_id: Option<Text>,
    /// The Stacks network: testnet or mainnet [default: testnet]
    #[arg(long)]
    network: Option<Network>,
    /// Seal with the key or mnemonic in this file, or on standard input for `-`
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Take this account of the mnemonic, counted from 1 as in a wallet [default: 1]
    #[arg(long, value_name = "N", requires = "key")]
    account: Option<Account>,
    /// Seal to this contract [default: <the key's address>.fairplay-board]
    #[arg(long, value_name = "ID")]
    contract: Option<ContractId>,
}

pub fn run(Args { game_id, network, key, account, contract }: Args, context: &Context) -> Result {
    let given = key.map(|path| key_file::read("--key", &path, account)).transpose()?;
    let account = given.as_ref().and_then(|given| given.account);
    let may_own_a_board = given.is_some() && contract.is_none();
    let key = given.map(|given| given.key);
    let Initialized { settings, contract, sealer, receipt_key, created } = init::init(
        context.settings_file(),
        Wanted { game_id, network, key, contract },
        &mut output::progress_bars(),
    )?;

    let made = if created.is_empty() {
        "Nothing was missing".into()
    } else {
        format!("Created {}", created.join(", "))
    };
    let faucet = match settings.stacks.network {
        Network::Testnet => ", from https://explorer.hiro.so/sandbox/faucet?chain=testnet",
        Network::Mainnet => "",
    };
    let fairplay = match &context.config {
        Some(path) => format!("fairplay --config {}", path.display()),
        None => "fairplay".into(),
    };
    let taken = account.map(|number| format!(" (account {number} of the mnemonic)"));
    let taken = taken.unwrap_or_default();
    let warning = if may_own_a_board {
        "If this key has a board for another game, give stacks.contract another name first.\n\n"
    } else {
        ""
    };
    let game = &settings.game.id;
    let unnamed = if settings.game.has_default_id() {
        " (the default: run `init --game-id NAME/v1`, or set game.id)"
    } else {
        ""
    };
    let text = format!(
        "{made}.\n\n\
         Game      {game}{unnamed}\n\
         Contract  {contract}\n\
         Address   {sealer}{taken}\n\n\
         {warning}\
         Next:\n  \
         1. Send a few STX to that address{faucet}\n  \
         2. {fairplay} deploy    (unless the contract exists; set [game] first, as it goes on chain)\n  \
         3. {fairplay} doctor\n  \
         4. {fairplay} run       (it publishes seeds and keeps runs even before step 1)\n\n\
         Give the token in {} to your game server, and keep a copy of the two keys.",
        settings.http.token_file.display()
    );
    let report = json!({
        "address": sealer, "contract": contract, "receipt_key": receipt_key, "created": created,
        "account": account, "game": game,
    });
    context.report(&report, text)?;
    Ok(Exit::Done)
}

/// An empty one is most often a shell variable that was not set.
fn game_id(text: &str) -> std::result::Result<Text, String> {
    match text.trim() {
        "" => Err("may not be empty".into()),
        id => id.parse::<Text>().map_err(|error| error.to_string()),
    }
}
