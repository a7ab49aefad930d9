//! From settings to clients.

use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::bitcoin::{Core, CoreAuth, Esplora, Source};
use fairplay_chain_clients::{Limits, http_client};

use crate::settings::{self, Bitcoin, SourceKind};

pub fn connect(settings: &Bitcoin) -> anyhow::Result<Vec<(Arc<dyn Source>, Limits)>> {
    let client = http_client()?;
    let connect = |source: &settings::Source| {
        let (client, url, timeout) =
            (client.clone(), source.url.expose(), settings.request_timeout);
        let client: Arc<dyn Source> = match source.kind {
            SourceKind::Esplora => Arc::new(Esplora::new(client, url, timeout)),
            SourceKind::Core => {
                Arc::new(Core::new(client, url, auth(source), settings.network, timeout))
            }
        };
        (client, limits(settings, source.url.is_loopback()))
    };
    Ok(settings.sources.iter().map(connect).collect())
}

/// Stock Esplora allows five requests a second, and users report 700 an hour at Blockstream.
pub fn limits(settings: &Bitcoin, loopback: bool) -> Limits {
    let hourly = settings.requests_per_hour.or((!loopback).then_some(599));
    Limits {
        budget: hourly.map(|requests| (requests, Duration::from_secs(3600))),
        per_second: (!loopback).then_some(4),
        min_backoff: settings.poll_interval / 2,
        max_backoff: settings.poll_interval * 12,
    }
}

fn auth(source: &settings::Source) -> CoreAuth {
    match source.clone() {
        settings::Source { user: Some(user), password: Some(password), .. } => {
            CoreAuth::Password { user, password }
        }
        settings::Source { cookie_file: Some(path), .. } => CoreAuth::Cookie(path),
        _ => CoreAuth::None,
    }
}
