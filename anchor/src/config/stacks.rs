//! The `[stacks]` section: the contract, the nodes and the sealer's key.

use std::path::PathBuf;
use std::time::Duration;

use fairplay_chain_clients::stacks::{ContractId, Fee, Network, PrivateKey};
use fairplay_io::Endpoint;
use fairplay_io::board::{self, Nodes};
use fairplay_protocol::Board;
use serde::Deserialize;

use super::{Error, secrets};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stacks {
    pub network: Network,
    /// `None` is Hiro's node for the network.
    pub nodes: Option<Vec<Endpoint>>,
    pub public_node: Option<Endpoint>,
    /// Parsed on use, so that commands which need no contract run without a valid one.
    pub contract: Option<String>,
    pub key_file: PathBuf,
    pub api_key_file: Option<PathBuf>,
    pub max_fee: Fee,
    #[serde(with = "humantime_serde")]
    pub poll_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub bump_after: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    pub requests_per_minute: Option<u32>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            network: Network::Testnet,
            nodes: None,
            public_node: None,
            contract: None,
            key_file: "sealer.key".into(),
            api_key_file: None,
            max_fee: Fee::new(500_000),
            poll_interval: board::Settings::POLL_INTERVAL,
            bump_after: Duration::from_secs(600),
            request_timeout: board::Settings::REQUEST_TIMEOUT,
            requests_per_minute: None,
        }
    }
}

impl Stacks {
    pub fn nodes(&self) -> Vec<Endpoint> {
        self.nodes.clone().unwrap_or_else(|| vec![board::hiro(self.network)])
    }

    /// The node that the page suggests. The operator's own may be private, so it is never shown.
    pub fn public_node(&self) -> Endpoint {
        self.public_node.clone().unwrap_or_else(|| board::hiro(self.network))
    }

    pub fn contract(&self) -> Result<ContractId, Error> {
        let text = self.contract.as_deref().ok_or(Error::NoContract)?;
        let contract: ContractId = text.trim().parse().map_err(Error::BadContract)?;
        if !contract.address().is_on(self.network) {
            return Err(Error::ContractOnOtherNetwork { contract, network: self.network });
        }
        Ok(contract)
    }

    /// How receipts name the contract.
    pub fn board(&self) -> Result<Board, Error> {
        Ok(board::board_of(&self.contract()?, self.network))
    }

    pub fn sealer_key(&self) -> Result<PrivateKey, Error> {
        Ok(secrets::stacks_key("stacks.key_file", &self.key_file)?)
    }

    /// Clients for the nodes. No request is made yet.
    pub fn connect(&self) -> Result<Nodes, Error> {
        Nodes::connect(self.client_settings()?).map_err(Error::HttpClient)
    }

    pub fn client_settings(&self) -> Result<board::Settings, Error> {
        let read_key = |path| secrets::read("stacks.api_key_file", path);
        Ok(board::Settings {
            contract: self.contract()?,
            network: self.network,
            nodes: self.nodes(),
            api_key: self.api_key_file.as_deref().map(read_key).transpose()?,
            poll_interval: self.poll_interval,
            request_timeout: self.request_timeout,
            requests_per_minute: self.requests_per_minute,
        })
    }
}
