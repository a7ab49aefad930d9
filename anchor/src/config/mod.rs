//! The settings and their defaults. `docs/configuration.md` explains each.

#[path = "../../../io/src/endpoint.rs"]
mod endpoint;
mod load;
mod schedule;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use fairplay_chain_clients::stacks::{self, ContractId, Fee};
use fairplay_protocol::anchor::Rules;
use fairplay_protocol::{Board, Day, Network, Salts, Text};
use secrecy::SecretString;
use serde::Deserialize;

use crate::exit::Usage;
pub use endpoint::Endpoint;
pub use schedule::Schedule;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where relative paths start: the settings file's folder.
    #[serde(skip)]
    pub folder: PathBuf,
    pub data_dir: PathBuf,
    pub database_url: Option<SecretString>,
    pub database_ca_file: Option<PathBuf>,
    pub export_dir: Option<PathBuf>,
    pub first_day: Option<Day>,
    pub game: Game,
    pub rules: Ranked,
    pub http: Http,
    pub bitcoin: Bitcoin,
    pub stacks: Stacks,
    pub receipts: Receipts,
    pub seal: Seal,
    pub log: Log,
    pub webhook: Webhook,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            folder: ".".into(),
            data_dir: "data".into(),
            database_url: None,
            database_ca_file: None,
            export_dir: None,
            first_day: None,
            game: Game::default(),
            rules: Ranked::default(),
            http: Http::default(),
            bitcoin: Bitcoin::default(),
            stacks: Stacks::default(),
            receipts: Receipts::default(),
            seal: Seal::default(),
            log: Log::default(),
            webhook: Webhook::default(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Game {
    pub id: Text,
    pub seed_salt: u32,
    pub dice_salt: u32,
    pub engine: Option<Command>,
    pub engine_file: Option<PathBuf>,
    pub retired_engines: Vec<Command>,
    #[serde(with = "humantime_serde")]
    pub engine_timeout: Duration,
    pub replay_url: Option<String>,
}

impl Default for Game {
    fn default() -> Self {
        Self {
            id: "blockrun/v1".parse().expect("it has no `|`"),
            seed_salt: Salts::default().seed_salt,
            dice_salt: Salts::default().dice_salt,
            engine: None,
            engine_file: None,
            retired_engines: Vec::new(),
            engine_timeout: Duration::from_secs(5),
            replay_url: None,
        }
    }
}

impl Game {
    pub fn salts(&self) -> Salts {
        Salts { seed_salt: self.seed_salt, dice_salt: self.dice_salt }
    }
}

/// A program and its arguments. A string is split as a shell would, but no shell runs.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a command, as a string or a list of strings")]
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranked {
    pub first_run_only: bool,
    /// Zero is no limit.
    pub runs_per_minute: u32,
    pub hide_taps: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: SocketAddr,
    pub token_file: PathBuf,
    pub max_connections: usize,
    pub max_event_streams: usize,
    pub max_downloads: usize,
    pub max_request_bytes: usize,
    pub max_buffered_bytes: usize,
    pub max_run_bytes: usize,
    pub max_batch: usize,
    pub write_queue: usize,
    #[serde(with = "humantime_serde")]
    pub client_timeout: Duration,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8124).into(),
            token_file: "api-token".into(),
            max_connections: 900,
            max_event_streams: 400,
            max_downloads: 8,
            max_request_bytes: 16 << 20,
            max_buffered_bytes: 48 << 20,
            max_run_bytes: 1 << 20,
            max_batch: 1000,
            write_queue: 32_000,
            client_timeout: Duration::from_secs(10),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bitcoin {
    pub network: Network,
    pub confirmations: u32,
    pub min_difficulty: f64,
    pub min_sources: usize,
    #[serde(with = "humantime_serde")]
    pub poll_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    pub requests_per_hour: Option<u32>,
    pub sources: Vec<Source>,
}

impl Default for Bitcoin {
    fn default() -> Self {
        let sources = ["https://mempool.space/api", "https://blockstream.info/api"];
        Self {
            network: Network::Mainnet,
            confirmations: 2,
            min_difficulty: 3e13,
            min_sources: 1,
            poll_interval: Duration::from_secs(10),
            request_timeout: Duration::from_secs(10),
            requests_per_hour: None,
            sources: sources
                .map(|url| Source::new(SourceKind::Esplora, Endpoint::known(url)))
                .into(),
        }
    }
}

impl Bitcoin {
    pub fn rules(&self) -> Rules {
        Rules::new(self.network, self.min_difficulty)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub kind: SourceKind,
    pub url: Endpoint,
    pub user: Option<String>,
    pub password: Option<SecretString>,
    pub cookie_file: Option<PathBuf>,
}

impl Source {
    pub fn new(kind: SourceKind, url: Endpoint) -> Self {
        Self { kind, url, user: None, password: None, cookie_file: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Esplora,
    Core,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stacks {
    pub network: stacks::Network,
    /// `None` is Hiro's node for the network.
    pub nodes: Option<Vec<Endpoint>>,
    pub public_node: Option<Endpoint>,
    /// Parsed on use, so that commands which need no contract run without a valid one.
    pub contract: Option<String>,
    pub key_file: PathBuf,
    pub api_key_file: Option<PathBuf>,
    pub max_fee: Fee,
    #[serde(with = "humantime_serde")]
    pub poll_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub bump_after: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    pub requests_per_minute: Option<u32>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            network: stacks::Network::Testnet,
            nodes: None,
            public_node: None,
            contract: None,
            key_file: "sealer.key".into(),
            api_key_file: None,
            max_fee: Fee::new(500_000),
            poll_interval: Duration::from_secs(15),
            bump_after: Duration::from_secs(600),
            request_timeout: Duration::from_secs(15),
            requests_per_minute: None,
        }
    }
}

impl Stacks {
    pub fn nodes(&self) -> Vec<Endpoint> {
        self.nodes.clone().unwrap_or_else(|| vec![self.hiro()])
    }

    /// The requests a minute that one node may be sent. Hiro allows 50 without a key.
    pub fn budget(&self, loopback: bool) -> Option<u32> {
        self.requests_per_minute.or((!loopback).then_some(48))
    }

    /// The node that the page suggests. The operator's own may be private, so it is never shown.
    pub fn public_node(&self) -> Endpoint {
        self.public_node.clone().unwrap_or_else(|| self.hiro())
    }

    pub fn contract(&self) -> Result<ContractId, Usage> {
        let text = self.contract.as_deref().ok_or_else(|| {
            Usage(
                "stacks.contract is not set; `fairplay init` writes it in a new settings file"
                    .into(),
            )
        })?;
        let id: ContractId =
            text.trim().parse().map_err(|e| Usage(format!("stacks.contract: {e}")))?;
        if !id.address().is_on(self.network) {
            return Err(Usage(format!(
                "stacks.contract: {id} is not an address on {}",
                self.network
            )));
        }
        Ok(id)
    }

    /// How receipts name the contract.
    pub fn board(&self) -> Result<Board, Usage> {
        let contract = self.contract()?.to_string().parse().expect("a contract id has no `|`");
        Ok(Board { chain_id: self.network.chain_id(), contract })
    }

    fn hiro(&self) -> Endpoint {
        Endpoint::known(match self.network {
            stacks::Network::Mainnet => "https://api.hiro.so",
            stacks::Network::Testnet => "https://api.testnet.hiro.so",
        })
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Receipts {
    pub key_file: PathBuf,
}

impl Default for Receipts {
    fn default() -> Self {
        Self { key_file: "receipt.key".into() }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seal {
    pub schedule: Schedule,
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
    pub best_run: bool,
}

impl Default for Seal {
    fn default() -> Self {
        let schedule = "10 0 * * *".parse().expect("it is a valid schedule");
        Self { schedule, grace: Duration::from_secs(600), best_run: true }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {
    pub url: Option<Endpoint>,
}
