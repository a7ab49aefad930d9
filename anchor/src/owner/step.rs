//! The owner's transactions, and how the contract shows that each took effect.

use std::fmt;

use fairplay_chain_clients::stacks::{Address, ContractId, Payload, Value};
use fairplay_protocol::PublicKey;

use crate::board::{Reader, SOURCE, Unknown};

#[derive(Debug, Clone, Copy)]
pub enum Step {
    Deploy,
    AddReceiptKey(PublicKey),
    SetSealer(Address),
    SetOwner(Address),
}

impl Step {
    /// The function that it calls, or `deploy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deploy => "deploy",
            Self::AddReceiptKey(_) => "add-receipt-key",
            Self::SetSealer(_) => "set-sealer",
            Self::SetOwner(_) => "set-owner",
        }
    }

    pub fn payload(self, contract: &ContractId) -> anyhow::Result<Payload> {
        let argument = match self {
            Self::Deploy => return Ok(Payload::deploy(contract.name(), SOURCE)?),
            Self::AddReceiptKey(key) => Value::Buffer(key.as_bytes().into()),
            Self::SetSealer(address) | Self::SetOwner(address) => Value::Principal(address),
        };
        Ok(Payload::call(contract, self.name(), vec![argument])?)
    }

    pub async fn is_done(self, reader: &Reader) -> Result<bool, Unknown> {
        Ok(match self {
            Self::Deploy => reader.edition().await?.is_some(),
            Self::AddReceiptKey(key) => {
                reader.registered_keys().await?.iter().any(|known| known.key == key)
            }
            Self::SetSealer(address) => reader.role("get-sealer").await?.is(address),
            Self::SetOwner(address) => reader.role("get-owner").await?.is(address),
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deploy => f.write_str("deploy the contract"),
            Self::AddReceiptKey(key) => write!(f, "register the receipt key {key}"),
            Self::SetSealer(address) => write!(f, "make {address} the sealer"),
            Self::SetOwner(address) => write!(f, "make {address} the owner"),
        }
    }
}
