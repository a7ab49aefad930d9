//! What a node could not tell, and what the contract refuses.

use std::fmt;

use fairplay_chain_clients::stacks::{ContractId, Network};

use crate::joined;

/// A question that got no answer that can be relied on. It never means "no".
#[derive(Debug, Clone, thiserror::Error)]
pub enum Unknown {
    #[error(transparent)]
    Request(#[from] fairplay_chain_clients::Error),
    #[error("{node}: has chain id {chain_id:#x}, which is not {expected}'s; check stacks.network")]
    WrongNetwork { node: String, chain_id: u32, expected: Network },
    #[error("{node}: is still syncing")]
    Syncing { node: String },
    #[error("{node}: `{function}` gave an answer of another shape")]
    OtherShape { node: String, function: &'static str },
    #[error("no Stacks node could be used: {}", joined(.0))]
    NoNode(Vec<Unknown>),
}

/// A node lacks the contract, and has not reached the block in which we saw it deployed.
///
/// Nothing that it says tells these two causes apart: it always calls itself fully synced.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "{node}: is at block {tip}, and {contract} was deployed at block {deployed_at}. The node is \
     still catching up{}",
    if self.may_be_reset() { ", or else the testnet was reset and needs `fairplay deploy`" } else { "" }
)]
pub struct BeforeDeployment {
    pub node: String,
    pub tip: u64,
    pub contract: ContractId,
    pub deployed_at: u64,
    pub network: Network,
}

impl BeforeDeployment {
    pub fn may_be_reset(&self) -> bool {
        self.network != Network::Mainnet
    }
}

/// Why nothing can be sealed to a contract id, or read from it. The message follows the id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("is not deployed")]
    NotDeployed,
    #[error("has no `seal-week` and `get-week`")]
    NotABoard,
}

/// The code in an `(err uN)` that a board returns. `docs/contract.md` lists them all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContractError(pub u128);

impl ContractError {
    pub const NOT_ALLOWED: Self = Self(100);
    pub const ALREADY_SEALED: Self = Self(101);
    pub const NO_ENTRIES: Self = Self(102);
    pub const DAY_NOT_OVER: Self = Self(104);
}

/// As Clarity writes it: `u100`.
impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "u{}", self.0)
    }
}

#[cfg(test)]
#[test]
fn each_code_has_the_name_that_the_contract_gives_it() {
    for (name, code) in [
        ("NOT_ALLOWED", ContractError::NOT_ALLOWED),
        ("ALREADY_SEALED", ContractError::ALREADY_SEALED),
        ("NO_ENTRIES", ContractError::NO_ENTRIES),
        ("DAY_NOT_OVER", ContractError::DAY_NOT_OVER),
    ] {
        assert!(super::SOURCE.contains(&format!("(define-constant ERR_{name} (err {code}))")));
    }
}
