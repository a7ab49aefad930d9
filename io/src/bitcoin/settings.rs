//! Which sources to ask, how hard, and what to require of their blocks. `docs/configuration.md`
//! explains each setting, under `bitcoin`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::Limits;
use fairplay_chain_clients::bitcoin::{Core, CoreAuth, Esplora, Source};
use fairplay_protocol::Network;
use fairplay_protocol::anchor::Rules;
use secrecy::SecretString;
use serde::Deserialize;

use crate::Endpoint;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Bitcoin")]
pub struct Settings {
    pub network: Network,
    pub confirmations: u32,
    pub min_difficulty: f64,
    pub min_sources: usize,
    #[serde(with = "humantime_serde")]
    pub poll_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    pub requests_per_hour: Option<u32>,
    pub sources: Vec<SourceSettings>,
}

impl Default for Settings {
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
                .map(|url| SourceSettings::new(SourceKind::Esplora, Endpoint::known(url)))
                .into(),
        }
    }
}

impl Settings {
    pub fn rules(&self) -> Rules {
        Rules::new(self.network, self.min_difficulty)
    }

    /// Stock Esplora allows five requests a second, and users report 700 an hour at Blockstream.
    pub(super) fn limits(&self, is_loopback: bool) -> Limits {
        let hourly = self.requests_per_hour.or((!is_loopback).then_some(599));
        Limits {
            budget: hourly.map(|requests| (requests, Duration::from_secs(3600))),
            per_second: (!is_loopback).then_some(4),
            min_backoff: self.poll_interval / 2,
            max_backoff: self.poll_interval * 12,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Source")]
pub struct SourceSettings {
    pub kind: SourceKind,
    pub url: Endpoint,
    pub user: Option<String>,
    pub password: Option<SecretString>,
    pub cookie_file: Option<PathBuf>,
}

impl SourceSettings {
    pub fn new(kind: SourceKind, url: Endpoint) -> Self {
        Self { kind, url, user: None, password: None, cookie_file: None }
    }

    pub(super) fn client(&self, http: reqwest::Client, settings: &Settings) -> Arc<dyn Source> {
        let url = self.url.expose();
        let timeout = settings.request_timeout;
        match self.kind {
            SourceKind::Esplora => Arc::new(Esplora::new(http, url, timeout)),
            SourceKind::Core => {
                Arc::new(Core::new(http, url, self.auth(), settings.network, timeout))
            }
        }
    }

    fn auth(&self) -> CoreAuth {
        match self.clone() {
            Self { user: Some(user), password: Some(password), .. } => {
                CoreAuth::Password { user, password }
            }
            Self { cookie_file: Some(path), .. } => CoreAuth::Cookie(path),
            _ => CoreAuth::None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Esplora,
    Core,
}
