//! `fairplay init`.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fairplay_chain_clients::stacks::{ContractId, Network, PrivateKey};
use fairplay_io::text;
use serde_json::json;

use super::{Context, Exit, Result};
use crate::admin::init::{self, Initialized, Wanted};
use crate::config::secrets;

/// Far more than a mnemonic takes.
const LONGEST_KEY: u64 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// The Stacks network: testnet or mainnet [default: testnet]
    #[arg(long)]
    network: Option<Network>,
    /// Seal with the key or mnemonic in this file, or on standard input for `-`
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Seal to this contract [default: <the key's address>.fairplay-board]
    #[arg(long, value_name = "ID")]
    contract: Option<ContractId>,
}

pub fn run(Args { network, key, contract }: Args, context: &Context) -> Result {
    let key = key.as_deref().map(read_key).transpose()?;
    let Initialized { settings, contract, sealer, receipt_key, created } =
        init::init(context.settings_file(), Wanted { network, key, contract })?;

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
    let text = format!(
        "{made}.\n\n\
         Contract  {contract}\n\
         Address   {sealer}\n\n\
         Next:\n  \
         1. Send a few STX to that address{faucet}\n  \
         2. {fairplay} deploy    (unless the contract exists)\n  \
         3. {fairplay} doctor\n  \
         4. {fairplay} run       (it publishes seeds and keeps runs even before step 1)\n\n\
         Give the token in {} to your game server, and keep a copy of the two keys.",
        settings.http.token_file.display()
    );
    let report = json!({
        "address": sealer, "contract": contract, "receipt_key": receipt_key, "created": created,
    });
    context.report(&report, text)?;
    Ok(Exit::Done)
}

fn read_key(path: &Path) -> Result<PrivateKey> {
    if path != Path::new("-") {
        return Ok(secrets::stacks_key("--key", path)?);
    }
    let bad = |why: &dyn Display| Exit::Usage.because(format_args!("--key: {why}"));
    let content = text::read(io::stdin().take(LONGEST_KEY)).map_err(|error| bad(&error))?;
    content.parse().map_err(|error| bad(&error))
}
