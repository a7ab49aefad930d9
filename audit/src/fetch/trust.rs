//! Whom an auditor believes.

use fairplay_chain_clients::stacks::ContractId;
use fairplay_io::bitcoin::{self, SourceKind, SourceSettings};
use fairplay_io::{Endpoint, board};
use fairplay_protocol::Network;

/// The game's contract, and the servers through which the auditor sees both chains.
///
/// Without a Stacks node it asks Hiro's, and without a Bitcoin source mempool.space and
/// blockstream.info. Requests to any server but one on this machine keep within those servers' limits.
#[derive(Debug, Clone)]
pub struct Trust {
    contract: ContractId,
    stacks_nodes: Vec<Endpoint>,
    bitcoin_sources: Vec<SourceSettings>,
    bitcoin_network: Network,
}

impl Trust {
    /// The contract id that the game has published. Its address says which Stacks network it is on.
    pub fn new(contract: ContractId) -> Self {
        Self {
            contract,
            stacks_nodes: Vec::new(),
            bitcoin_sources: Vec::new(),
            bitcoin_network: Network::Mainnet,
        }
    }

    /// Adds a Stacks node. All of them are asked.
    pub fn stacks_node(mut self, url: Endpoint) -> Self {
        self.stacks_nodes.push(url);
        self
    }

    /// Adds an Esplora server as a Bitcoin source.
    pub fn esplora(mut self, url: Endpoint) -> Self {
        self.bitcoin_sources.push(SourceSettings::new(SourceKind::Esplora, url));
        self
    }

    /// Adds a Bitcoin Core node as a Bitcoin source, as `http://USER:PASSWORD@HOST:PORT`.
    pub fn bitcoin_core(mut self, url: Endpoint) -> Self {
        self.bitcoin_sources.push(SourceSettings::new(SourceKind::Core, url));
        self
    }

    /// Sets the chain that the game's seeds come from. The default is mainnet.
    pub fn bitcoin_network(self, bitcoin_network: Network) -> Self {
        Self { bitcoin_network, ..self }
    }

    pub(super) fn into_settings(self) -> (board::Settings, bitcoin::Settings) {
        let mut stacks = board::Settings::new(self.contract);
        if !self.stacks_nodes.is_empty() {
            stacks.nodes = self.stacks_nodes;
        }
        let mut bitcoin = bitcoin::Settings { network: self.bitcoin_network, ..Default::default() };
        if !self.bitcoin_sources.is_empty() {
            bitcoin.sources = self.bitcoin_sources;
        }
        (stacks, bitcoin)
    }
}
