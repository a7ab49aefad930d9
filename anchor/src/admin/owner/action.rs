//! The owner's transactions, and how the contract shows that each took effect.

use std::fmt;

use fairplay_chain_clients::stacks::{Address, ContractId, ParseError, Payload, Value};
use fairplay_io::board::{Reader, Role, Roles, SOURCE, Unknown, Unusable};
use fairplay_protocol::{Day, PublicKey};

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Deploy,
    AddReceiptKey(PublicKey),
    SetSealer(Address),
    SetOwner(Address),
}

impl Action {
    /// The function that it calls, or `deploy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deploy => "deploy",
            Self::AddReceiptKey(_) => "add-receipt-key",
            Self::SetSealer(_) => "set-sealer",
            Self::SetOwner(_) => "set-owner",
        }
    }

    pub fn payload(self, contract: &ContractId) -> Result<Payload, ParseError> {
        let argument = match self {
            Self::Deploy => return Payload::deploy(contract.name(), SOURCE),
            Self::AddReceiptKey(key) => Value::Buffer(key.as_bytes().into()),
            Self::SetSealer(address) | Self::SetOwner(address) => Value::Principal(address),
        };
        Payload::call(contract, self.name(), vec![argument])
    }

    /// The likely cause, if it was mined and failed. It follows a sentence.
    pub fn failure_hint(self) -> &'static str {
        match self {
            Self::Deploy => ". A deployment always fails on a chain before Stacks epoch 3.3",
            _ => "",
        }
    }

    pub fn shows_in(self, roles: &Roles) -> bool {
        match self {
            Self::Deploy => true,
            Self::AddReceiptKey(key) => roles.position(key).is_some(),
            Self::SetSealer(address) => roles.sealer.is(address),
            Self::SetOwner(address) => roles.owner.is(address),
        }
    }

    /// As [`Action::shows_in`], in one request.
    pub async fn is_done(self, reader: &Reader) -> Result<bool, Unknown> {
        Ok(match self {
            Self::Deploy => reader.edition().await? != Err(Unusable::NotDeployed),
            // Only the newest key covers the last day of all.
            Self::AddReceiptKey(key) => reader.key_covers(key, Day::MAX).await?,
            Self::SetSealer(address) => reader.role(Role::Sealer).await?.is(address),
            Self::SetOwner(address) => reader.role(Role::Owner).await?.is(address),
        })
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deploy => f.write_str("deploy the contract"),
            Self::AddReceiptKey(key) => write!(f, "register the receipt key {key}"),
            Self::SetSealer(address) => write!(f, "make {address} the sealer"),
            Self::SetOwner(address) => write!(f, "make {address} the owner"),
        }
    }
}
