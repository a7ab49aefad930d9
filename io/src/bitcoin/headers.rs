//! The headers that any source has shown.

use std::collections::HashMap;
use std::sync::Arc;

use fairplay_chain_clients::bitcoin::{Paced, Source};
use fairplay_protocol::{BlockHash, Header};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;

/// A full cache is emptied, and fills again with what is needed.
const CAPACITY: usize = 8192;

/// One cache serves all sources. A header is found by its own hash, so it does not matter which
/// of them supplied it.
pub struct HeaderCache {
    sources: Vec<Arc<Paced>>,
    headers: Mutex<HashMap<BlockHash, Header>>,
}

impl HeaderCache {
    pub fn new(sources: Vec<Arc<Paced>>) -> Self {
        Self { sources, headers: Mutex::default() }
    }

    pub fn get(&self, hash: BlockHash) -> Option<Header> {
        self.headers.lock().get(&hash).copied()
    }

    pub fn insert(&self, header: Header) {
        let mut headers = self.headers.lock();
        if headers.len() == CAPACITY {
            headers.clear();
        }
        headers.insert(header.hash(), header);
    }

    /// Asks every source for the header, and takes the first that supplies it.
    pub async fn fetch(&self, hash: BlockHash) -> Option<Header> {
        let mut replies: FuturesUnordered<_> =
            self.sources.iter().map(|source| source.header(hash)).collect();
        while let Some(reply) = replies.next().await {
            if let Some(header) = reply.ok().flatten().filter(|header| header.hash() == hash) {
                self.insert(header);
                return Some(header);
            }
        }
        None
    }
}
