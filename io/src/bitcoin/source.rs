//! One source: what it has shown, whether that was valid, and how it is doing.

use std::collections::BTreeMap;
use std::sync::Arc;

use fairplay_chain_clients::bitcoin::{Block, Paced, Source};
use fairplay_chain_clients::{Error, ErrorKind};
use fairplay_protocol::{BlockHash, Header, Height, Timestamp};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::{Fault, SourceError};
use super::headers::HeaderCache;
use super::settings::Settings;

/// How many block times are remembered for each source.
const MOST_TIMES: usize = 8192;
/// For how many poll intervals a source is left out after it has shown something false.
const POLLS_SET_ASIDE: u32 = 30;

/// How a source is doing, for the metrics and `fairplay doctor`.
#[derive(Debug, Clone)]
pub struct Health {
    pub name: String,
    /// Why its last search failed. `None` also before the first.
    pub failure: Option<SourceError>,
    /// Since when every search has failed.
    pub failing_since: Option<Instant>,
    pub tip: Option<Block>,
    /// How many calls it has been sent.
    pub requests: u64,
}

/// A source whose every header is checked before it is used.
pub struct CheckedSource {
    pub client: Arc<Paced>,
    pub settings: Arc<Settings>,
    pub headers: Arc<HeaderCache>,
    health: Mutex<Health>,
    /// Its newest blocks and when it was asked for them. All the searches of one poll share these.
    recent: tokio::sync::Mutex<Option<(Vec<Block>, Instant)>>,
    /// The time of each block that it has listed. They say where a search should start, and never
    /// decide its result.
    pub block_times: Mutex<BTreeMap<Height, Timestamp>>,
}

impl CheckedSource {
    pub fn new(client: Arc<Paced>, settings: Arc<Settings>, headers: Arc<HeaderCache>) -> Self {
        let name = client.name().into();
        let health = Health { name, failure: None, failing_since: None, tip: None, requests: 0 };
        Self {
            client,
            settings,
            headers,
            health: health.into(),
            recent: Default::default(),
            block_times: Default::default(),
        }
    }

    pub fn name(&self) -> &str {
        self.client.name()
    }

    pub fn health(&self) -> Health {
        self.health.lock().clone()
    }

    /// At least one of its newest blocks, descending, and when it was asked for them.
    pub async fn recent(&self) -> Result<(Vec<Block>, Instant), SourceError> {
        let mut cached = self.recent.lock().await;
        if let Some(fresh) =
            cached.as_ref().filter(|(_, at)| at.elapsed() < self.settings.poll_interval / 2)
        {
            return Ok(fresh.clone());
        }
        let asked = Instant::now();
        let blocks = self.check(self.client.recent().await)?;
        let tip = *blocks.first().ok_or_else(|| self.error(Fault::NoBlocks))?;
        self.health.lock().tip = Some(tip);
        Ok(cached.insert((blocks, asked)).clone())
    }

    /// Its blocks from `top` down.
    pub async fn page(&self, top: Height) -> Result<Vec<Block>, SourceError> {
        self.check(self.client.page(top).await)
    }

    /// A header that its lists leave out, from whichever source has it first.
    pub async fn header_from_anyone(&self, hash: BlockHash) -> Option<Header> {
        self.health.lock().requests += 1;
        self.headers.fetch(hash).await
    }

    pub fn error(&self, fault: Fault) -> SourceError {
        SourceError::Unusable { name: self.name().into(), fault }
    }

    /// As [`CheckedSource::error`], for something false. The source is then not asked for a while.
    pub fn set_aside(&self, fault: Fault) -> SourceError {
        self.client.set_aside(&fault.to_string(), self.settings.poll_interval * POLLS_SET_ASIDE);
        self.error(fault)
    }

    /// Records how a search ended, and logs it if the source has begun or ceased to fail.
    pub fn record_search(&self, failure: Option<&SourceError>) {
        let mut health = self.health.lock();
        health.failing_since = failure.map(|_| health.failing_since.unwrap_or_else(Instant::now));
        let before = std::mem::replace(&mut health.failure, failure.cloned());
        drop(health);
        match (before, failure) {
            (None, Some(why)) => tracing::warn!("a Bitcoin source is failing: {why}"),
            (Some(_), None) => tracing::info!("the Bitcoin source {} works again", self.name()),
            _ => {}
        }
    }

    /// Checks the work of each listed block, remembers them, and puts them in descending order.
    fn check(&self, reply: Result<Vec<Block>, Error>) -> Result<Vec<Block>, SourceError> {
        let was_sent = !reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Resting);
        self.health.lock().requests += u64::from(was_sent);
        let mut blocks = reply?;
        blocks.sort_by_key(|block| std::cmp::Reverse(block.height));
        let rules = self.settings.rules();
        for Block { height, header } in &blocks {
            rules
                .check(header)
                .map_err(|why| self.set_aside(Fault::InvalidHeader(*height, why)))?;
        }
        let mut times = self.block_times.lock();
        if times.len() > MOST_TIMES {
            times.clear();
        }
        for Block { height, header } in &blocks {
            self.headers.insert(*header);
            times.insert(*height, header.time());
        }
        Ok(blocks)
    }
}
