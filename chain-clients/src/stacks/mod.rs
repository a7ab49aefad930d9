//! A small Stacks client: single-signature transactions (SIP-005), Clarity values and a node's API.

/// Implements serde through a type's `Display` and `FromStr`.
macro_rules! serde_as_string {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

mod address;
mod contract;
mod http_node;
mod key;
mod network;
mod node;
mod paced;
mod payload;
mod replies;
mod transaction;
mod value;
mod wire;

pub use address::Address;
pub use contract::ContractId;
pub use http_node::HttpNode;
pub use key::PrivateKey;
pub use network::Network;
pub use node::{
    Account, Broadcast, ContractSource, Info, Interface, Node, Outcome, Read, Rejection,
};
pub use paced::Paced;
pub use payload::Payload;
pub use transaction::{Fee, Nonce, Transaction, Txid};
pub use value::Value;

/// The rule that some text or bytes break. It never repeats them, as they may be a misplaced key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

impl ParseError {
    fn new(rule: impl Into<String>) -> Self {
        Self(rule.into())
    }
}

fn ensure(holds: bool, rule: &str) -> Result<(), ParseError> {
    if holds { Ok(()) } else { Err(ParseError::new(rule)) }
}
