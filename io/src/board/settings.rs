//! Which contract to reach, through which nodes, and how hard they may be asked.

use std::time::Duration;

use fairplay_chain_clients::Limits;
use fairplay_chain_clients::stacks::{ContractId, Network};
use fairplay_protocol::Board;
use secrecy::SecretString;

use crate::Endpoint;

#[derive(Debug, Clone)]
pub struct Settings {
    pub contract: ContractId,
    pub network: Network,
    pub nodes: Vec<Endpoint>,
    /// It is sent to the first node only.
    pub api_key: Option<SecretString>,
    pub poll_interval: Duration,
    pub request_timeout: Duration,
    /// `None` is Hiro's limit for a public node, and no limit for one on this machine.
    pub requests_per_minute: Option<u32>,
}

impl Settings {
    pub const POLL_INTERVAL: Duration = Duration::from_secs(15);
    pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

    /// Through Hiro's node, on the network that the contract's address is on.
    pub fn new(contract: ContractId) -> Self {
        let network = network_of(&contract);
        Self {
            contract,
            network,
            nodes: vec![hiro(network)],
            api_key: None,
            poll_interval: Self::POLL_INTERVAL,
            request_timeout: Self::REQUEST_TIMEOUT,
            requests_per_minute: None,
        }
    }

    /// How receipts name the contract.
    pub fn board(&self) -> Board {
        board_of(&self.contract, self.network)
    }

    /// The requests a minute that the most limited of the nodes may be sent, if any is limited.
    pub fn lowest_budget(&self) -> Option<u32> {
        self.nodes.iter().filter_map(|node| self.budget(node.is_loopback())).min()
    }

    /// Hiro allows 50 requests a minute without a key.
    fn budget(&self, is_loopback: bool) -> Option<u32> {
        self.requests_per_minute.or((!is_loopback).then_some(48))
    }

    pub(super) fn limits(&self, is_loopback: bool) -> Limits {
        Limits {
            budget: self.budget(is_loopback).map(|requests| (requests, Duration::from_secs(60))),
            per_second: (!is_loopback).then_some(4),
            min_backoff: self.poll_interval / 2,
            max_backoff: self.poll_interval * 12,
        }
    }
}

/// How receipts name a contract.
pub fn board_of(contract: &ContractId, network: Network) -> Board {
    let contract = contract.to_string().parse().expect("a contract id has no `|`");
    Board { chain_id: network.chain_id(), contract }
}

/// Hiro's public node.
pub fn hiro(network: Network) -> Endpoint {
    Endpoint::known(match network {
        Network::Mainnet => "https://api.hiro.so",
        Network::Testnet => "https://api.testnet.hiro.so",
    })
}

/// The network that the contract's address is on.
pub fn network_of(contract: &ContractId) -> Network {
    if contract.address().is_on(Network::Mainnet) { Network::Mainnet } else { Network::Testnet }
}
