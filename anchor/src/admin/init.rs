//! `fairplay init`. It never replaces a file or a value, so it is safe to run again.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use fairplay_chain_clients::stacks::{ContractId, Network, PrivateKey};
use secrecy::ExposeSecret;
use serde_json::json;

use super::Context;
use crate::durable::{self, Access};
use crate::exit::{Exit, Usage};
use crate::input;
use crate::secrets::{self, ReceiptKeys};
use crate::settings::Settings;
use crate::store::{Installation, Store};

const TEMPLATE: &str = include_str!("../../assets/fairplay.toml");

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

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let path = context.config.as_deref().unwrap_or(Path::new(Settings::DEFAULT_FILE));
    let existing = match fs::read(path).and_then(|bytes| input::decode(&bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        text => {
            Some(text.map_err(|error| Usage(format!("cannot read {}: {error}", path.display())))?)
        }
    };

    // Everything is worked out and checked before the first file is written.
    let mut text = existing.clone().unwrap_or_else(|| TEMPLATE.into());
    let before = Settings::from_text(&text, path)?;
    let network =
        args.network.or(args.contract.as_ref().map(network_of)).unwrap_or(before.stacks.network);
    let key = sealer_key(args.key.as_deref(), &before.stacks.key_file)?;
    let address = key.address(network);
    let contract = match (args.contract, &before.stacks.contract) {
        (Some(contract), _) => contract,
        (None, Some(_)) => before.stacks.contract()?,
        (None, None) => ContractId::new(address, "fairplay-board")?,
    };
    if before.stacks.contract.is_none() || existing.is_none() {
        text = with_stacks_setting(&text, "contract", &contract.to_string());
    }
    if before.stacks.network != network || existing.is_none() {
        text = with_stacks_setting(&text, "network", &network.to_string());
    }
    let settings = Settings::from_text(&text, path).ok().filter(|settings| {
        settings.stacks.network == network
            && settings.stacks.contract.as_deref().map(str::trim) == Some(&contract.to_string())
    });
    let Some(settings) = settings else {
        bail!(Usage(format!(
            "{} is kept as it is: set stacks.network = \"{network}\" and stacks.contract = \"{contract}\" there yourself",
            path.display()
        )));
    };
    let now = context.clock.now();
    let installation = Installation {
        created_at: now,
        first_day: settings.first_day.unwrap_or(now.day()),
        bitcoin: settings.bitcoin.network,
        board: settings.stacks.board()?,
    };

    // The key goes before the settings that name its address, so a crash leaves nothing stranded.
    let mut created = Vec::new();
    let secrets = [
        (&settings.stacks.key_file, key.to_hex().expose_secret().to_owned()),
        (&settings.receipts.key_file, const_hex::encode(secrets::random()?)),
        (&settings.http.token_file, const_hex::encode(secrets::random()?)),
    ];
    let cannot = |path: &Path| format!("cannot write {}", path.display());
    for (file, secret) in secrets {
        if durable::create(file, Access::Owner, format!("{secret}\n").as_bytes())
            .with_context(|| cannot(file))?
        {
            created.push(file.display().to_string());
        }
    }
    match existing {
        Some(old) if old == text => {}
        // Written in place, which keeps its owner and mode.
        Some(_) => fs::write(path, &text).with_context(|| cannot(path))?,
        None => {
            durable::create(path, Access::Owner, text.as_bytes()).with_context(|| cannot(path))?;
            created.push(path.display().to_string());
        }
    }
    if Store::create(&settings, &installation)? {
        created.push("the database".into());
    }

    let receipt_key = ReceiptKeys::load(&settings.receipts.key_file)?.newest().key.public();
    let made = if created.is_empty() {
        "Nothing was missing".into()
    } else {
        format!("Created {}", created.join(", "))
    };
    let faucet = match network {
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
         Address   {address}\n\n\
         Next:\n  \
         1. Send a few STX to that address{faucet}\n  \
         2. {fairplay} deploy    (unless the contract exists)\n  \
         3. {fairplay} doctor\n  \
         4. {fairplay} run       (it publishes seeds and keeps runs even before step 1)\n\n\
         Give the token in {} to your game server, and keep a copy of the two keys.",
        settings.http.token_file.display()
    );
    let report = json!({"address": address.to_string(), "contract": contract, "receipt_key": receipt_key, "created": created});
    context.report(&report, text)?;
    Ok(Exit::Done)
}

fn network_of(contract: &ContractId) -> Network {
    if contract.address().is_on(Network::Mainnet) { Network::Mainnet } else { Network::Testnet }
}

/// The key in `file`, the one that is given, or a new one.
fn sealer_key(given: Option<&Path>, file: &Path) -> anyhow::Result<PrivateKey> {
    let given = match given {
        Some(path) if path == Path::new("-") => {
            let mut text = String::new();
            io::stdin()
                .take(4096)
                .read_to_string(&mut text)
                .map_err(|error| Usage(format!("--key: {error}")))?;
            Some(text.parse().map_err(|error| Usage(format!("--key: {error}")))?)
        }
        path => path.map(|path| secrets::stacks_key("--key", path)).transpose()?,
    };
    if !file.exists() {
        return given.map_or_else(secrets::new_stacks_key, Ok);
    }
    let kept = secrets::stacks_key("stacks.key_file", file)?;
    if given.is_some_and(|given: PrivateKey| {
        given.address(Network::Mainnet) != kept.address(Network::Mainnet)
    }) {
        bail!(Usage(format!(
            "--key: {} already holds another key, and is never overwritten",
            file.display()
        )));
    }
    Ok(kept)
}

/// Adds a line to the `[stacks]` section, and leaves the rest of the text as it is.
fn with_stacks_setting(text: &str, key: &str, value: &str) -> String {
    let setting = format!("{key} = \"{value}\"\n");
    let mut lines: Vec<_> = text
        .split_inclusive('\n')
        .map(|line| format!("{}\n", line.trim_end_matches('\n')))
        .collect();
    match lines.iter().position(|line| line.trim_start().starts_with("[stacks]")) {
        Some(heading) => lines.insert(heading + 1, setting),
        None => lines.push(format!("\n[stacks]\n{setting}")),
    }
    lines.concat()
}
