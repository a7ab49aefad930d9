//! One source: what it has shown, whether that was valid, and how it is doing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fairplay_chain_clients::bitcoin::{Block, Paced, Source};
use fairplay_chain_clients::{Error, ErrorKind, Limits};
use fairplay_protocol::{BlockHash, Header, Height, Timestamp};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::settings::Bitcoin;

/// How many headers, and how many hints for each source, are remembered.
const MEMORY: usize = 8192;

#[derive(Debug, Clone)]
pub struct Health {
    pub name: String,
    /// Why its last search failed. `None` also before the first.
    pub failure: Option<String>,
    /// Since when every search has failed.
    pub failing_since: Option<Instant>,
    pub tip: Option<Block>,
    /// How many calls it has been sent.
    pub requests: u64,
}

/// What the scouts share. A header proves its own hash, so it is good whoever supplied it.
pub struct Commons {
    pub settings: Bitcoin,
    sources: Vec<Paced>,
    headers: Mutex<HashMap<BlockHash, Header>>,
}

impl Commons {
    pub fn new(sources: Vec<(Arc<dyn Source>, Limits)>, settings: &Bitcoin) -> Arc<Self> {
        let sources =
            sources.into_iter().map(|(source, limits)| Paced::new(source, limits)).collect();
        Arc::new(Self { settings: settings.clone(), sources, headers: Mutex::default() })
    }

    pub fn scouts(self: Arc<Self>) -> Vec<Arc<Scout>> {
        let scout = |(index, source): (usize, &Paced)| {
            let health = Health {
                name: source.name().into(),
                failure: None,
                failing_since: None,
                tip: None,
                requests: 0,
            };
            let (recent, hints) = Default::default();
            Arc::new(Scout { commons: self.clone(), index, health: health.into(), recent, hints })
        };
        self.sources.iter().enumerate().map(scout).collect()
    }

    pub fn header(&self, hash: BlockHash) -> Option<Header> {
        self.headers.lock().get(&hash).copied()
    }

    fn remember(&self, header: Header) {
        let mut headers = self.headers.lock();
        if headers.len() == MEMORY {
            headers.clear();
        }
        headers.insert(header.hash(), header);
    }
}

pub struct Scout {
    pub commons: Arc<Commons>,
    index: usize,
    health: Mutex<Health>,
    /// Its newest blocks, which all the searches of one poll share.
    recent: tokio::sync::Mutex<Option<(Vec<Block>, Instant)>>,
    /// Times seen at heights. They guide a search and never decide it.
    pub hints: Mutex<BTreeMap<Height, Timestamp>>,
}

impl Scout {
    pub fn name(&self) -> &str {
        self.source().name()
    }

    pub fn health(&self) -> Health {
        self.health.lock().clone()
    }

    /// Its newest blocks, descending and never none, and when it was asked for them.
    pub async fn recent(&self) -> Result<(Vec<Block>, Instant), String> {
        let mut cached = self.recent.lock().await;
        if let Some(fresh) =
            cached.as_ref().filter(|(_, at)| at.elapsed() < self.commons.settings.poll_interval / 2)
        {
            return Ok(fresh.clone());
        }
        let asked = Instant::now();
        let blocks = self.admit(self.source().recent().await)?;
        let tip = *blocks.first().ok_or_else(|| format!("{}: lists no blocks", self.name()))?;
        self.health.lock().tip = Some(tip);
        Ok(cached.insert((blocks, asked)).clone())
    }

    /// Its blocks from `top` down.
    pub async fn page(&self, top: Height) -> Result<Vec<Block>, String> {
        self.admit(self.source().page(top).await)
    }

    /// A header that its lists leave out, from whichever source has it first.
    pub async fn header_from_anyone(&self, hash: BlockHash) -> Option<Header> {
        self.health.lock().requests += 1;
        let mut answers: FuturesUnordered<_> =
            self.commons.sources.iter().map(|s| s.header(hash)).collect();
        while let Some(answer) = answers.next().await {
            if let Some(header) = answer.ok().flatten().filter(|header| header.hash() == hash) {
                self.commons.remember(header);
                return Some(header);
            }
        }
        None
    }

    /// Sets the source aside for showing something false, and gives the message.
    pub fn reject(&self, why: impl std::fmt::Display) -> String {
        self.source().set_aside(&why.to_string(), self.commons.settings.poll_interval * 30);
        format!("{}: {why}", self.name())
    }

    /// Records how a search ended, and logs a change.
    pub fn report(&self, failure: Option<&String>) {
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

    fn admit(&self, answer: Result<Vec<Block>, Error>) -> Result<Vec<Block>, String> {
        let sent = !answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Resting);
        self.health.lock().requests += u64::from(sent);
        let mut blocks = answer.map_err(|error| error.to_string())?;
        blocks.sort_by_key(|block| std::cmp::Reverse(block.height));
        let rules = self.commons.settings.rules();
        for Block { height, header } in &blocks {
            rules.check(header).map_err(|why| self.reject(format_args!("block {height} {why}")))?;
        }
        let mut hints = self.hints.lock();
        if hints.len() > MEMORY {
            hints.clear();
        }
        for Block { height, header } in &blocks {
            self.commons.remember(*header);
            hints.insert(*height, header.time());
        }
        Ok(blocks)
    }

    fn source(&self) -> &Paced {
        &self.commons.sources[self.index]
    }
}
