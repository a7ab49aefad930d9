//! Several Stacks nodes, of which one is asked at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairplay_chain_clients::http_client;
use fairplay_chain_clients::stacks::{ContractId, HttpNode, Network, Node, Paced};

use super::error::Unknown;
use super::reader::Reader;
use super::settings::Settings;
use crate::Endpoint;

pub struct Nodes {
    nodes: Vec<Arc<Paced>>,
    /// Counts up. The node to ask first is at this position, modulo their number.
    preferred: AtomicUsize,
    settings: Settings,
}

impl Nodes {
    /// The nodes that the settings name.
    pub fn connect(mut settings: Settings) -> Result<Self, reqwest::Error> {
        let http = http_client()?;
        let mut api_key = settings.api_key.take();
        let connect = |url: &Endpoint| {
            let node =
                HttpNode::new(http.clone(), url.expose(), api_key.take(), settings.request_timeout);
            Arc::new(Paced::new(Arc::new(node), settings.limits(url.is_loopback())))
        };
        let nodes = settings.nodes.iter().map(connect).collect();
        Ok(Self { nodes, preferred: 0.into(), settings })
    }

    /// Over any nodes, each with the request budget of a public one.
    pub fn over(nodes: Vec<Arc<dyn Node>>, settings: Settings) -> Self {
        let pace = |node| Arc::new(Paced::new(node, settings.limits(false)));
        Self { nodes: nodes.into_iter().map(pace).collect(), preferred: 0.into(), settings }
    }

    /// The same nodes and request budgets, for a caller with its own idea of which to ask first.
    pub fn share(&self) -> Self {
        Self { nodes: self.nodes.clone(), preferred: 0.into(), settings: self.settings.clone() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn contract(&self) -> &ContractId {
        &self.settings.contract
    }

    pub fn network(&self) -> Network {
        self.settings.network
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Waits until each node's budget has room for so many requests.
    pub async fn wait_for_room(&self, requests: u32) {
        for node in &self.nodes {
            node.wait_for_room(requests).await;
        }
    }

    /// The node at `position` in the settings, if it is up, synced and on our network.
    pub async fn reader_at(&self, position: usize) -> Result<Reader, Unknown> {
        let node: Arc<dyn Node> = self.nodes[position].clone();
        let info = node.info().await?;
        let expected = self.network();
        if info.chain_id != expected.chain_id() {
            let node = node.name().into();
            return Err(Unknown::WrongNetwork { node, chain_id: info.chain_id, expected });
        }
        if !info.synced {
            return Err(Unknown::Syncing { node: node.name().into() });
        }
        Ok(Reader { node, info, contract: self.contract().clone() })
    }

    /// The first usable node whose chain has reached `height`, or else the one that is nearest.
    pub async fn reader(&self, height: u64) -> Result<Reader, Unknown> {
        let mut behind = Vec::new();
        let mut failures = Vec::new();
        for _ in &self.nodes {
            match self.reader_at(self.preferred.load(Ordering::Relaxed) % self.count()).await {
                Ok(reader) if reader.info.tip_height >= height => return Ok(reader),
                Ok(reader) => behind.push(reader),
                Err(why) => failures.push(why),
            }
            self.prefer_next();
        }
        let nearest = behind.into_iter().max_by_key(|reader| reader.info.tip_height);
        nearest.ok_or(Unknown::NoNode(failures))
    }

    /// The usable node with the highest tip.
    pub async fn furthest(&self) -> Result<Reader, Unknown> {
        self.reader(u64::MAX).await
    }

    /// Asks one node after another until one answers.
    pub async fn ask<T>(
        &self,
        question: impl AsyncFn(&Reader) -> Result<T, Unknown>,
    ) -> Result<T, Unknown> {
        self.ask_from(0, question).await
    }

    /// As [`Nodes::ask`], for a question that a lagging node would answer wrongly.
    pub async fn ask_furthest<T>(
        &self,
        question: impl AsyncFn(&Reader) -> Result<T, Unknown>,
    ) -> Result<T, Unknown> {
        self.ask_from(u64::MAX, question).await
    }

    async fn ask_from<T>(
        &self,
        height: u64,
        question: impl AsyncFn(&Reader) -> Result<T, Unknown>,
    ) -> Result<T, Unknown> {
        let mut tries = self.count();
        loop {
            tries -= 1;
            match question(&self.reader(height).await?).await {
                Err(_) if tries > 0 => self.prefer_next(),
                answer => return answer,
            }
        }
    }

    /// Makes the next node the one that is asked first.
    pub fn prefer_next(&self) {
        self.preferred.fetch_add(1, Ordering::Relaxed);
    }
}
