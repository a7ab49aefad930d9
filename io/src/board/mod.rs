//! The contract, reached through whichever Stacks node can be believed.

pub mod fee;
mod reader;
mod roles;
mod source;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fairplay_chain_clients::stacks::{ContractId, HttpNode, Network, Node, Paced};
use fairplay_chain_clients::{Limits, http_client};

use crate::secrets;
use crate::settings::Stacks;
pub use reader::{BestRun, Details, Edition, Reader, Record, SealCall};
pub use roles::Roles;
pub use source::{SOURCE, is_ours};

/// A question that got no answer that can be relied on. It never means "no".
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Unknown(pub String);

impl From<fairplay_chain_clients::Error> for Unknown {
    fn from(error: fairplay_chain_clients::Error) -> Self {
        Self(error.to_string())
    }
}

pub struct Nodes {
    nodes: Vec<Arc<dyn Node>>,
    /// Counts up; the node to ask first is at this position, modulo their number.
    preferred: AtomicUsize,
    pub network: Network,
    pub contract: ContractId,
}

impl Nodes {
    /// The nodes that the settings name. Only the first gets the API key.
    pub fn connect(settings: &Stacks) -> anyhow::Result<Self> {
        let (client, contract) = (http_client()?, settings.contract()?);
        let key_file = settings.api_key_file.as_deref();
        let mut api_key =
            key_file.map(|path| secrets::read("stacks.api_key_file", path)).transpose()?;
        let nodes = settings.nodes().into_iter().map(|url| {
            let node = HttpNode::new(
                client.clone(),
                url.expose(),
                api_key.take(),
                settings.request_timeout,
            );
            paced(Arc::new(node), settings, url.is_loopback())
        });
        Ok(Self {
            nodes: nodes.collect(),
            preferred: 0.into(),
            network: settings.network,
            contract,
        })
    }

    /// Over any nodes, paced as public ones are.
    #[cfg(feature = "internals")]
    pub fn new(nodes: Vec<Arc<dyn Node>>, settings: &Stacks) -> anyhow::Result<Self> {
        let nodes = nodes.into_iter().map(|node| paced(node, settings, false)).collect();
        Ok(Self {
            nodes,
            preferred: 0.into(),
            network: settings.network,
            contract: settings.contract()?,
        })
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The node at `position` in the settings, if it is up, synced and on our network.
    pub async fn reader_at(&self, position: usize) -> Result<Reader, Unknown> {
        let node = self.nodes[position].clone();
        let (info, name, network) = (node.info().await?, node.name(), self.network);
        if info.chain_id != network.chain_id() {
            let found = info.chain_id;
            return Err(Unknown(format!(
                "{name}: has chain id {found:#x}, which is not {network}'s; check stacks.network"
            )));
        }
        if !info.synced {
            return Err(Unknown(format!("{name}: is still syncing")));
        }
        Ok(Reader { node, info, contract: self.contract.clone() })
    }

    /// The first usable node whose chain has reached `height`, or else the one that is nearest.
    pub async fn reader(&self, height: u64) -> Result<Reader, Unknown> {
        let (mut behind, mut failures) = (Vec::new(), Vec::new());
        for _ in &self.nodes {
            match self.reader_at(self.preferred.load(Ordering::Relaxed) % self.count()).await {
                Ok(reader) if reader.info.tip_height >= height => return Ok(reader),
                Ok(reader) => behind.push(reader),
                Err(why) => failures.push(why.0),
            }
            self.pass_over();
        }
        let nearest = behind.into_iter().max_by_key(|reader| reader.info.tip_height);
        nearest.ok_or_else(|| {
            Unknown(format!("no Stacks node could be used: {}", failures.join("; ")))
        })
    }

    /// Asks one node after another until one answers.
    pub async fn ask<T>(
        &self,
        question: impl AsyncFn(&Reader) -> Result<T, Unknown>,
    ) -> Result<T, Unknown> {
        self.ask_from(0, question).await
    }

    /// The usable node with the highest tip.
    pub async fn furthest(&self) -> Result<Reader, Unknown> {
        self.reader(u64::MAX).await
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
                Err(_) if tries > 0 => self.pass_over(),
                answer => return answer,
            }
        }
    }

    /// Prefers the next node from now on.
    pub fn pass_over(&self) {
        self.preferred.fetch_add(1, Ordering::Relaxed);
    }
}

fn paced(node: Arc<dyn Node>, settings: &Stacks, loopback: bool) -> Arc<dyn Node> {
    let per_minute = settings.budget(loopback);
    let limits = Limits {
        budget: per_minute.map(|requests| (requests, Duration::from_secs(60))),
        per_second: (!loopback).then_some(4),
        min_backoff: settings.poll_interval / 2,
        max_backoff: settings.poll_interval * 12,
    };
    Arc::new(Paced::new(node, limits))
}
