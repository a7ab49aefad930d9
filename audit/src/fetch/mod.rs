//! Gathers the facts of an audit, and hands them to the checks.

mod board;
mod bundle;
mod commitment;
mod cross_check;
mod day;
mod download;
mod error;
mod game;
mod origin;
mod range;
mod receipt;
mod results;
mod run;
mod runs;
mod server;
#[cfg(test)]
mod tests;
mod trust;

pub use fairplay_chain_clients::stacks::ContractId;
use fairplay_io::bitcoin::Finder;
use fairplay_io::board::Nodes;
use fairplay_io::engine::Engine;
pub use fairplay_io::{Endpoint, EndpointError};
use fairplay_protocol::{Day, Header, Height, PublicKey, Salts};

use crate::facts::{Fact, Unknown};
pub use error::{Error, Unreadable};
pub use origin::Origin;
use server::Server;
pub use trust::Trust;

/// Audits one game. Its methods need a Tokio runtime with I/O and time enabled.
///
/// A method fails only if there is nothing to audit. Whatever a server does wrong after that is
/// a verdict in the report.
pub struct Auditor {
    nodes: Nodes,
    bitcoin: Finder,
    server: Option<Server>,
    receipt_keys: Vec<PublicKey>,
    salts: Salts,
    engine: Option<Engine>,
    on_progress: Box<dyn Fn(Progress) + Send + Sync>,
}

/// The operator's documents that the auditor holds. What is not here is asked of the
/// [server](Auditor::with_server), if there is one.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Documents {
    /// The day's bundle.
    pub bundle: Option<Origin>,
    /// A run's proof. Where it is given, the bundle is not searched for that run.
    pub proof: Option<Origin>,
    /// The day's list of results. It needs the manifest, from a bundle or the server.
    pub results: Option<Origin>,
}

impl Documents {
    /// Only a bundle.
    pub fn bundle(origin: Origin) -> Self {
        Self { bundle: Some(origin), ..Self::default() }
    }

    /// Only a proof.
    pub fn proof(origin: Origin) -> Self {
        Self { proof: Some(origin), ..Self::default() }
    }
}

/// How far a long task has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as "Checking runs".
    pub task: &'static str,
    /// How many items are done.
    pub done: u64,
    /// How many are expected.
    pub total: u64,
}

impl Auditor {
    /// An auditor who believes the servers in `trust`, and nobody else. No request is made yet.
    pub fn new(trust: Trust) -> Result<Self, Error> {
        let (stacks, bitcoin) = trust.into_settings();
        let no_client = |cause| Error::HttpClient(Box::new(cause));
        let nodes = Nodes::connect(stacks).map_err(no_client)?;
        Ok(Self::over(nodes, Finder::connect(&bitcoin).map_err(no_client)?))
    }

    /// As [`Auditor::new`], over clients that are already set up.
    ///
    /// **Unstable**, like the crate `fairplay-io` that makes them.
    #[doc(hidden)]
    pub fn over(nodes: Nodes, bitcoin: Finder) -> Self {
        Self {
            nodes,
            bitcoin,
            server: None,
            receipt_keys: Vec::new(),
            salts: Salts::default(),
            engine: None,
            on_progress: Box::new(|_| ()),
        }
    }

    /// Fetches bundles, results, proofs and commitments from the game's daemon or a static mirror. Nothing
    /// that it says is believed.
    pub fn with_server(self, url: Endpoint) -> Self {
        Self { server: Some(Server::new(url)), ..self }
    }

    /// Takes `key` to be the game's. Only a four-function board needs this, since it stores none.
    pub fn with_receipt_key(mut self, key: PublicKey) -> Self {
        self.receipt_keys.push(key);
        self
    }

    /// Takes `salts` to be those that the game published before the day, in place of the default
    /// ones. Only a day without announced terms needs this.
    pub fn with_salts(self, salts: Salts) -> Self {
        Self { salts, ..self }
    }

    /// Replays each run of a day with `engine`, which is a program that you must trust.
    ///
    /// **Unstable**, like the crate `fairplay-io` that makes it.
    pub fn with_engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Calls `report` now and then during a long task.
    pub fn with_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { on_progress: Box::new(report), ..self }
    }

    fn results_of(&self, day: Day, documents: &Documents) -> Option<Origin> {
        documents.results.clone().or_else(|| Some(self.server.as_ref()?.results(day)))
    }

    fn show_progress(&self, task: &'static str, done: u64, total: u64) {
        (self.on_progress)(Progress { task, done, total });
    }

    /// The best chain's confirmed header at `height`.
    async fn header_at(&self, height: Height) -> Fact<Header> {
        Ok(self.bitcoin.require_block(height).await.map_err(Unknown::new)?.value.header)
    }
}
