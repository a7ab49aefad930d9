//! What can be asked of a Stacks node, and its answers.

use std::collections::BTreeSet;
use std::fmt;

use async_trait::async_trait;

use super::{Address, ContractId, Fee, Nonce, Payload, Transaction, Txid, Value};
use crate::Error;

/// One node's view of the chain. An `Err` always means "unknown", never "no".
#[async_trait]
pub trait Node: Send + Sync {
    /// The name for logs and public records: `host[:port]`.
    fn name(&self) -> &str;

    /// The node's chain and tip.
    async fn info(&self) -> Result<Info, Error>;

    /// An account as of the tip. One that was never used has zeros.
    async fn account(&self, address: &Address) -> Result<Account, Error>;

    /// The middle estimate, or `None` if the node has none. It can be zero, or absurdly high.
    async fn estimate_fee(&self, payload: &Payload) -> Result<Option<Fee>, Error>;

    /// Evaluates a function without a transaction. A failure to evaluate it is
    /// [`ErrorKind::Refused`](crate::ErrorKind::Refused).
    async fn call_read(
        &self,
        contract: &ContractId,
        function: &str,
        sender: &Address,
        args: &[Value],
    ) -> Result<Read, Error>;

    /// What a contract offers, or `None` if it is not deployed.
    async fn interface(&self, contract: &ContractId) -> Result<Option<Interface>, Error>;

    /// A contract's source, or `None` if it is not deployed.
    async fn source(&self, contract: &ContractId) -> Result<Option<ContractSource>, Error>;

    /// Sends a transaction. After an `Err` the node may have taken it all the same.
    async fn broadcast(&self, transaction: &Transaction) -> Result<Broadcast, Error>;

    /// What became of a transaction, if the node has an index to say so.
    async fn outcome(&self, txid: Txid) -> Result<Outcome, Error>;
}

/// A node's chain and tip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info {
    /// Compare with [`Network::chain_id`](super::Network::chain_id).
    pub chain_id: u32,
    /// The height of the newest Stacks block.
    pub tip_height: u64,
    /// The height of the newest Bitcoin block that the node knows.
    pub burn_height: u64,
    /// The number of tenures so far, which measures finality.
    pub tenure_height: u64,
    /// Whether the node thinks that it has caught up.
    pub synced: bool,
}

/// An account's mined state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Account {
    /// The next unused nonce, whatever is in the mempool.
    pub nonce: Nonce,
    /// The spendable balance in µSTX.
    pub balance: u128,
}

/// What a contract offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// The names of its public and read-only functions.
    pub functions: BTreeSet<String>,
}

/// A contract as it was deployed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContractSource {
    /// The Clarity text.
    pub source: String,
    /// The height that the node gives for its deployment.
    pub publish_height: u64,
}

/// The result of evaluating a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    /// It returned this.
    Value(Value),
    /// It is a public function that passed its checks and reached a write.
    WouldWrite,
}

/// A node's verdict on a transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Broadcast {
    /// No promise: a node also says this of a duplicate, and of one that it silently discards.
    Accepted,
    /// The node did not take it.
    Rejected(Rejection),
}

/// Why a node did not take a transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The nonce is spent, perhaps by this very transaction.
    BadNonce,
    /// The nonce is too far ahead of the account's.
    TooMuchChaining,
    /// A pending transaction has the same nonce and at least the same fee.
    ConflictingNonce,
    /// The fee is below the node's floor.
    FeeTooLow {
        /// The floor.
        expected: Fee,
    },
    /// The account cannot pay.
    NotEnoughFunds {
        /// The µSTX needed.
        expected: u128,
        /// The µSTX held.
        actual: u128,
    },
    /// The node does not know the contract.
    NoSuchContract,
    /// The contract has no such public function.
    NoSuchFunction,
    /// The contract to deploy exists.
    ContractExists,
    /// The node bars this txid for 48 hours.
    Blacklisted,
    /// It was signed for another network, in the node's words.
    WrongNetwork(String),
    /// It cannot succeed as it is, in the node's words. Unknown reasons come here too.
    Invalid(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadNonce => f.write_str("the nonce is already spent"),
            Self::TooMuchChaining => f.write_str("the nonce is too far ahead of the account's"),
            Self::ConflictingNonce => f.write_str("a pending transaction holds the nonce already"),
            Self::FeeTooLow { expected } => {
                write!(f, "the fee is too low: the node wants {expected} µSTX")
            }
            Self::NotEnoughFunds { expected, actual } => {
                write!(f, "not enough funds: the account needs {expected} µSTX and has {actual}")
            }
            Self::NoSuchContract => f.write_str("the node does not know the contract"),
            Self::NoSuchFunction => f.write_str("the contract has no such public function"),
            Self::ContractExists => f.write_str("the contract already exists"),
            Self::Blacklisted => f.write_str("the node has barred this transaction for 48 hours"),
            Self::WrongNetwork(why) => write!(f, "the node is on another network: {why}"),
            Self::Invalid(why) => write!(f, "the transaction is invalid: {why}"),
        }
    }
}

/// What became of a transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was mined on the canonical chain, and took effect.
    Success,
    /// It spent its fee and nonce to no effect, as in `abort_by_response: (err u100)`.
    Aborted(String),
    /// It is pending, was dropped, or was mined only on an abandoned fork.
    NotMined,
    /// The node has no index of transactions, or has not heard of this one.
    Unknown,
}
