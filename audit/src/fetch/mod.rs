//! Gathers the facts of an audit, and hands them to the checks.

mod board;
mod bundle;
mod commitment;
mod cross_check;
mod day;
mod download;
mod duels;
mod error;
mod game;
mod limits;
mod list;
mod origin;
mod range;
mod receipt;
mod results;
mod run;
mod runs;
mod server;
mod sorting;
#[cfg(test)]
mod tests;
mod trust;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use fairplay_chain_clients::stacks::ContractId;
use fairplay_io::bitcoin::Finder;
use fairplay_io::board::Nodes;
use fairplay_io::engine::Engine;
pub use fairplay_io::{Endpoint, EndpointError};
use fairplay_protocol::anchor::Chain;
use fairplay_protocol::{Digest, Header, Height, PublicKey, Salts};

use crate::Report;
use crate::facts::{Fact, Unknown};
use download::Access;
pub use error::{Error, Unreadable};
use limits::Limits;
pub use origin::Origin;
pub use trust::Trust;
pub use watch::{Copies, Survey};

/// Audits one game. Its methods need a Tokio runtime with I/O and time enabled.
///
/// A method fails only if there is nothing to audit. Whatever a server does wrong after that is
/// a verdict in the report.
pub struct Auditor {
    nodes: Nodes,
    bitcoin: Finder,
    server: Option<Endpoint>,
    access: Access,
    trusted_sources: Vec<Digest>,
    is_strict: bool,
    receipt_keys: Vec<PublicKey>,
    salts: Salts,
    engine: Option<Engine>,
    on_progress: Box<dyn Fn(Progress) + Send + Sync>,
}

/// The operator's documents that the auditor holds. What is not here is asked of the
/// [server](Auditor::with_server), if there is one. With neither, the board's own site is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Documents {
    /// The day's bundle.
    pub bundle: Option<Origin>,
    /// A run's proof. Where it is given, the bundle is not searched for that run.
    pub proof: Option<Origin>,
    /// The day's list of results. It needs the manifest, from a bundle or the server.
    pub results: Option<Origin>,
    /// The day's list of commitments. It needs the manifest too.
    pub commitments: Option<Origin>,
}

impl Documents {
    fn is_empty(&self) -> bool {
        let Self { bundle, proof, results, commitments } = self;
        [bundle, proof, results, commitments].iter().all(|origin| origin.is_none())
    }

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
            access: Access::default(),
            trusted_sources: Vec::new(),
            is_strict: false,
            receipt_keys: Vec::new(),
            salts: Salts::default(),
            engine: None,
            on_progress: Box::new(|_| ()),
        }
    }

    /// Fetches bundles, results, proofs and commitments from the game's daemon or a static mirror. Nothing
    /// that it says is believed.
    pub fn with_server(self, url: Endpoint) -> Self {
        Self { server: Some(url), ..self }
    }

    /// Has `reply` give the status and the body for each URL of a server, in place of the web.
    ///
    /// **Unstable.** It is for simulations, like [`Auditor::over`].
    #[doc(hidden)]
    pub fn over_web(
        mut self,
        reply: impl Fn(&Endpoint) -> (u16, Vec<u8>) + Send + Sync + 'static,
    ) -> Self {
        self.access.stand_in = Some(Arc::new(reply));
        self
    }

    /// Gives up on a server's file beyond this size, without gzip, or after this time. Without
    /// limits, a file is read for as long as it keeps coming and stays within the sealed counts.
    pub fn with_file_limits(mut self, bytes: u64, time: Duration) -> Self {
        self.access.limits = Some(Limits { bytes, time });
        self
    }

    /// Relies on a contract whose source has this SHA-256, though it is no edition of ours. Read it
    /// first, to see that a seal cannot change.
    pub fn with_trusted_source(mut self, hash: Digest) -> Self {
        self.trusted_sources.push(hash);
        self
    }

    /// Gives every report [strictly](Report::strictly).
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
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

    fn conclude(&self, report: Report) -> Report {
        if self.is_strict { report.strictly() } else { report }
    }

    fn show_progress(&self, task: &'static str, done: u64, total: u64) {
        (self.on_progress)(Progress { task, done, total });
    }

    /// The best chain's confirmed header at `height`.
    async fn header_at(&self, height: Height) -> Fact<Header> {
        Ok(self.bitcoin.require_block(height).await.map_err(Unknown::new)?.value.header)
    }

    /// The best chain's confirmed blocks around `height`.
    async fn chain_around(&self, height: Height) -> Fact<Chain> {
        let mut chain = self.bitcoin.require_block(height).await.map_err(Unknown::new)?.around;
        let unconfirmed = self.bitcoin.settings().confirmations.saturating_sub(1) as usize;
        chain.headers.truncate(chain.headers.len().saturating_sub(unconfirmed));
        Ok(chain)
    }
}
