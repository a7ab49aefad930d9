use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fairplay_protocol::{BlockHash, Header, Height};

use super::{Block, Source};
use crate::{Error, Gate, Limits};

/// A source behind a [`Gate`].
pub struct Paced {
    source: Arc<dyn Source>,
    gate: Gate,
}

impl Paced {
    /// Keeps the use of `source` within `limits`.
    pub fn new(source: Arc<dyn Source>, limits: Limits) -> Self {
        Self { gate: Gate::new(source.name(), limits), source }
    }

    /// See [`Gate::wait_for_room`].
    pub async fn wait_for_room(&self, requests: u32) {
        self.gate.wait_for_room(requests).await;
    }

    /// Stops asking a source that was caught lying, for `duration`.
    pub fn set_aside(&self, reason: &str, duration: Duration) {
        self.gate.set_aside(reason, duration);
    }
}

#[async_trait]
impl Source for Paced {
    fn name(&self) -> &str {
        self.source.name()
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        self.gate.run(self.source.recent()).await
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        self.gate.run(self.source.page(top)).await
    }

    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error> {
        self.gate.run(self.source.hash_at(height)).await
    }

    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error> {
        self.gate.run(self.source.header(hash)).await
    }
}
