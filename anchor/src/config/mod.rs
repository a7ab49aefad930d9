//! The settings and their defaults. `docs/configuration.md` explains each.

mod check;
mod error;
mod load;
mod names;
mod schedule;
pub mod secrets;
mod stacks;
mod terms;

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use fairplay_io::Endpoint;
use fairplay_io::bitcoin::{self, Finder};
use fairplay_io::engine::{Command, MOST_ASIDE};
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Salts, Text};
use secrecy::SecretString;
use serde::Deserialize;

use crate::sys::logging::Log;
use crate::sys::{Clock, limits};
pub use error::{Error, Invalid};
pub use schedule::Schedule;
pub use stacks::Stacks;
pub use terms::Unannounceable;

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
    pub page: Page,
    pub bitcoin: bitcoin::Settings,
    pub stacks: Stacks,
    pub receipts: Receipts,
    pub seal: Seal,
    pub log: Log,
    pub webhook: Webhook,
    pub dev: Dev,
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
            page: Page::default(),
            bitcoin: bitcoin::Settings::default(),
            stacks: Stacks::default(),
            receipts: Receipts::default(),
            seal: Seal::default(),
            log: Log::default(),
            webhook: Webhook::default(),
            dev: Dev::default(),
        }
    }
}

impl Settings {
    /// The wall clock, shifted by `dev.clock_file` if that is set.
    pub fn clock(&self) -> Result<Clock, Error> {
        match &self.dev.clock_file {
            Some(path) => Clock::system().shifted_by_file(path.clone()).map_err(Error::ClockFile),
            None => Ok(Clock::system()),
        }
    }

    /// How many files the daemon may have open beside its connections: the database, its own
    /// clients, temporary files, and the pipes of each process of the engine.
    pub fn spare_files(&self) -> usize {
        let has_engine = self.game.engine.is_some() || self.game.engine_module.is_some();
        100 + if has_engine { 5 * (self.game.workers().get() + MOST_ASIDE + 1) } else { 0 }
    }

    /// Clients for the Bitcoin sources. No request is made yet.
    pub fn connect_bitcoin(&self) -> Result<Finder, Error> {
        Finder::connect(&self.bitcoin).map_err(Error::HttpClient)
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
    pub engine_module: Option<PathBuf>,
    pub publish_engine: bool,
    pub retired_engines: Vec<Command>,
    #[serde(with = "humantime_serde")]
    pub engine_timeout: Duration,
    /// One for each core, if it is not set.
    pub engine_workers: Option<usize>,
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
            engine_module: None,
            publish_engine: false,
            retired_engines: Vec::new(),
            engine_timeout: Duration::from_secs(5),
            engine_workers: None,
            replay_url: None,
        }
    }
}

impl Game {
    pub fn has_default_id(&self) -> bool {
        self.id == Self::default().id
    }

    pub fn salts(&self) -> Salts {
        Salts { seed_salt: self.seed_salt, dice_salt: self.dice_salt }
    }

    pub fn workers(&self) -> NonZeroUsize {
        self.engine_workers.and_then(NonZeroUsize::new).unwrap_or_else(limits::cores)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranked {
    pub first_run_only: bool,
    #[serde(with = "humantime_serde")]
    pub closes_after: Option<Duration>,
    /// Zero is no limit.
    pub runs_per_minute: u32,
    pub hide_taps: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: SocketAddr,
    pub public_url: Option<Endpoint>,
    pub token_file: PathBuf,
    pub max_connections: usize,
    pub max_event_streams: usize,
    pub max_downloads: usize,
    pub max_request_bytes: usize,
    pub max_buffered_bytes: usize,
    pub max_reply_bytes: usize,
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
            public_url: None,
            token_file: "api-token".into(),
            max_connections: 4096,
            max_event_streams: 400,
            max_downloads: 8,
            max_request_bytes: 16 << 20,
            max_buffered_bytes: 48 << 20,
            max_reply_bytes: 32 << 20,
            max_run_bytes: 1 << 20,
            max_batch: 1000,
            write_queue: 32_000,
            client_timeout: Duration::from_secs(10),
        }
    }
}

impl Http {
    /// `public_url`, as it goes on chain.
    pub fn site(&self) -> Option<&str> {
        Some(self.public_url.as_ref()?.expose().as_str().trim_end_matches('/'))
    }
}

/// How the checking page presents itself, and where it looks Bitcoin up.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Page {
    pub title: Option<String>,
    pub home_url: Option<String>,
    pub esplora: Option<String>,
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
    #[serde(with = "humantime_serde")]
    pub within: Duration,
    pub best_run: bool,
}

impl Default for Seal {
    fn default() -> Self {
        let schedule = "10 0 * * *".parse().expect("it is a valid schedule");
        Self {
            schedule,
            grace: Duration::from_secs(600),
            within: Terms::SEAL_WITHIN,
            best_run: true,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {
    pub url: Option<Endpoint>,
    pub format: WebhookFormat,
}

/// The service that `webhook.url` belongs to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WebhookFormat {
    #[default]
    Slack,
    Discord,
    GoogleChat,
    Teams,
    Ntfy,
}

/// For tests and demonstrations, and so only for regtest.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dev {
    pub clock_file: Option<PathBuf>,
}
