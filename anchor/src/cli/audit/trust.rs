//! The flags that say whom an auditor believes.

use fairplay_audit::Auditor;
use fairplay_chain_clients::stacks::{self, ContractId};
use fairplay_io::Endpoint;
use fairplay_io::bitcoin::{SourceKind, SourceSettings};
use fairplay_io::board::network_of;
use fairplay_protocol::{Digest, Network, PublicKey, Salts};

use crate::cli::{Exit, Result};
use crate::config::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "What you trust (these override the settings)")]
pub struct Trust {
    /// The game's contract, as ADDRESS.name
    #[arg(long, global = true, value_name = "ID")]
    contract: Option<String>,
    /// mainnet or testnet [default: the one that the contract's address is on]
    #[arg(long, global = true, value_name = "NETWORK")]
    stacks_network: Option<stacks::Network>,
    /// A Stacks node; repeat it, and all must agree [default: Hiro's]
    #[arg(long, global = true, value_name = "URL")]
    stacks_node: Vec<Endpoint>,
    /// An Esplora server; may be repeated [default: mempool.space and blockstream.info]
    #[arg(long, global = true, value_name = "URL")]
    esplora: Vec<Endpoint>,
    /// A Bitcoin Core node, as http://USER:PASSWORD@HOST:PORT; may be repeated
    #[arg(long, global = true, value_name = "URL")]
    core: Vec<Endpoint>,
    /// mainnet or regtest [default: mainnet]
    #[arg(long, global = true, value_name = "NETWORK", value_parser = bitcoin_network)]
    pub bitcoin_network: Option<Network>,
    /// The SHA-256 of a contract's source that you have read, if it is not ours; may be repeated
    #[arg(long, global = true, value_name = "HASH")]
    trust_source: Vec<Digest>,
    /// For contests with prizes: whatever is not checked, or weakens a promise, is cannot-tell
    #[arg(long, global = true)]
    strict: bool,
    /// The game's public receipt key, for a four-function board; may be repeated
    #[arg(long, global = true, value_name = "HEX")]
    receipt_key: Vec<PublicKey>,
    /// The seed salt that the game published, for a day without announced terms [default: 0x0b10c5ed]
    #[arg(long, global = true, value_name = "NUMBER", value_parser = salt)]
    seed_salt: Option<u32>,
    /// Likewise the dice salt [default: 0x6a3d0f21]
    #[arg(long, global = true, value_name = "NUMBER", value_parser = salt)]
    dice_salt: Option<u32>,
}

impl Trust {
    /// The flags that decide what the same facts count as.
    pub fn standards(&self) -> String {
        let Self { trust_source, strict, seed_salt, dice_salt, .. } = self;
        format!("{trust_source:?} {strict} {seed_salt:?} {dice_salt:?}")
    }

    /// An auditor who goes by these flags, and by `settings` where they are silent. The flags are
    /// written into those.
    pub fn auditor(self, settings: &mut Settings) -> Result<Auditor> {
        let Settings { stacks, bitcoin, .. } = settings;
        let name = if self.contract.is_some() { "--contract" } else { "stacks.contract" };
        stacks.contract = self.contract.or(stacks.contract.take());
        let Some(contract) = &stacks.contract else {
            return Err(
                Exit::Usage.because("give --contract, with the id that the game has published")
            );
        };
        let contract: ContractId =
            contract.trim().parse().map_err(|why| Exit::Usage.because(format!("{name}: {why}")))?;
        stacks.network = self.stacks_network.unwrap_or(network_of(&contract));
        if !self.stacks_node.is_empty() {
            stacks.nodes = Some(self.stacks_node);
            // The API key is for the node in the settings, and no other.
            stacks.api_key_file = None;
        }

        let esplora =
            self.esplora.into_iter().map(|url| SourceSettings::new(SourceKind::Esplora, url));
        let core = self.core.into_iter().map(|url| SourceSettings::new(SourceKind::Core, url));
        let sources: Vec<_> = esplora.chain(core).collect();
        if !sources.is_empty() {
            bitcoin.min_sources = bitcoin.min_sources.min(sources.len());
            bitcoin.sources = sources;
        }

        // The salts in the settings are the operator's choice, so they do not stand in for these.
        let salts = Salts {
            seed_salt: self.seed_salt.unwrap_or(Salts::default().seed_salt),
            dice_salt: self.dice_salt.unwrap_or(Salts::default().dice_salt),
        };
        let auditor = Auditor::over(settings.stacks.connect()?, settings.connect_bitcoin()?)
            .with_salts(salts);
        let auditor = if self.strict { auditor.strict() } else { auditor };
        let auditor = self.trust_source.into_iter().fold(auditor, Auditor::with_trusted_source);
        Ok(self.receipt_key.into_iter().fold(auditor, Auditor::with_receipt_key))
    }
}

fn bitcoin_network(text: &str) -> std::result::Result<Network, &'static str> {
    [Network::Mainnet, Network::Regtest]
        .into_iter()
        .find(|network| network.to_string() == text)
        .ok_or("expected mainnet or regtest")
}

fn salt(text: &str) -> std::result::Result<u32, &'static str> {
    let text = text.trim().to_lowercase();
    let number =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
    number.map_err(|_| "expected a number below 2^32, in decimal or with 0x in hex")
}
