//! The owner's transactions, and how the contract shows that each took effect.

use std::fmt;

use fairplay_chain_clients::stacks::{Address, ContractId, ParseError, Payload, Value};
use fairplay_io::board::{Reader, Role, Roles, SOURCE, Unknown, Unusable};
use fairplay_protocol::{Day, Digest, PublicKey};

use crate::day::Offer;

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Deploy,
    AddReceiptKey(PublicKey),
    Announce(Offer),
    SetSite(String),
    SetSealer(Address),
    SetOwner(Address),
}

impl Action {
    /// The function that it calls, or `deploy`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Deploy => "deploy",
            Self::AddReceiptKey(_) => "add-receipt-key",
            Self::Announce(_) => "announce",
            Self::SetSite(_) => "set-site",
            Self::SetSealer(_) => "set-sealer",
            Self::SetOwner(_) => "set-owner",
        }
    }

    pub fn payload(&self, contract: &ContractId) -> Result<Payload, ParseError> {
        let arguments = match self {
            Self::Deploy => return Payload::deploy(contract.name(), SOURCE),
            Self::AddReceiptKey(key) => vec![Value::Buffer(key.as_bytes().into())],
            Self::Announce(Offer { first_day, terms }) => {
                vec![Value::UInt(first_day.key().into()), Value::Utf8(terms.to_string())]
            }
            Self::SetSite(url) => vec![Value::Ascii(url.clone())],
            Self::SetSealer(address) | Self::SetOwner(address) => vec![Value::Principal(*address)],
        };
        Payload::call(contract, self.name(), arguments)
    }

    /// The likely cause, if it was mined and failed. It follows a sentence.
    pub fn failure_hint(&self) -> &'static str {
        match self {
            Self::Deploy => ". A deployment always fails on a chain before Stacks epoch 3.3",
            _ => "",
        }
    }

    /// Whether `roles` are as it leaves them.
    pub fn shows_in(&self, roles: &Roles) -> bool {
        match *self {
            Self::Deploy | Self::Announce(_) | Self::SetSite(_) => true,
            Self::AddReceiptKey(key) => roles.position(key).is_some(),
            Self::SetSealer(address) => roles.sealer.is(address),
            Self::SetOwner(address) => roles.owner.is(address),
        }
    }

    /// Whether the contract shows its effect, in one request.
    pub async fn is_done(&self, reader: &Reader) -> Result<bool, Unknown> {
        Ok(match *self {
            Self::Deploy => reader.edition().await? != Err(Unusable::NotDeployed),
            // Only the newest key covers the last day of all.
            Self::AddReceiptKey(key) => reader.key_covers(key, Day::MAX).await?,
            Self::Announce(ref offer) => reader
                .terms(Day::MAX)
                .await?
                .announcement
                .is_some_and(|newest| offer.is_met_by(&newest)),
            Self::SetSite(ref url) => reader.site().await?.as_ref() == Some(url),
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
            // The hash keeps a command with other terms from taking over this one's nonce.
            Self::Announce(Offer { first_day, terms }) => {
                let hash = Digest::of(terms.to_string().as_bytes()).to_string();
                write!(f, "announce the terms {hash:.8} from {first_day}")
            }
            Self::SetSite(url) => write!(f, "name {url} as the site"),
            Self::SetSealer(address) => write!(f, "make {address} the sealer"),
            Self::SetOwner(address) => write!(f, "make {address} the owner"),
        }
    }
}
