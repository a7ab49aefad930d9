//! The owner's transactions, and how the contract shows that each took effect.

use std::fmt;

use fairplay_chain_clients::stacks::{Address, ContractId, Payload, Value};
use fairplay_protocol::{Day, PublicKey};

use crate::board::{Reader, Roles, SOURCE, Unknown};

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

    pub fn shows_in(self, roles: &Roles) -> bool {
        match self {
            Self::Deploy => true,
            Self::AddReceiptKey(key) => roles.position(key).is_some(),
            Self::SetSealer(address) => roles.sealer.is(address),
            Self::SetOwner(address) => roles.owner.is(address),
        }
    }

    /// As [`Step::shows_in`], in one request.
    pub async fn is_done(self, reader: &Reader) -> Result<bool, Unknown> {
        Ok(match self {
            Self::Deploy => reader.edition().await?.is_some(),
            // Only the newest key covers the last day of all.
            Self::AddReceiptKey(key) => reader.key_covers(key, Day::MAX).await?,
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
