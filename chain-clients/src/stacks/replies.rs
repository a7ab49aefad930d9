//! The JSON that nodes send, and what it means.

use serde::{Deserialize, Deserializer, de};

use super::{Account, ContractSource, Fee, Info, Interface, Nonce, Outcome, Rejection};
use crate::Error;
use crate::http::Endpoint;

#[derive(Deserialize)]
pub(super) struct InfoReply {
    network_id: u32,
    stacks_tip_height: u64,
    burn_block_height: u64,
    tenure_height: u64,
    is_fully_synced: bool,
}

impl From<InfoReply> for Info {
    fn from(reply: InfoReply) -> Self {
        Self {
            chain_id: reply.network_id,
            tip_height: reply.stacks_tip_height,
            burn_height: reply.burn_block_height,
            tenure_height: reply.tenure_height,
            synced: reply.is_fully_synced,
        }
    }
}

/// µSTX, written as `0x` and hex.
struct Amount(u128);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let amount =
            text.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
        amount.map(Self).ok_or_else(|| de::Error::custom("an amount is 0x and up to 32 hex digits"))
    }
}

#[derive(Deserialize)]
pub(super) struct AccountReply {
    nonce: Nonce,
    balance: Amount,
}

impl From<AccountReply> for Account {
    fn from(reply: AccountReply) -> Self {
        Self { nonce: reply.nonce, balance: reply.balance.0 }
    }
}

#[derive(Deserialize)]
pub(super) struct FeeReply {
    /// Low, middle and high.
    pub estimations: [Estimate; 3],
}

#[derive(Deserialize)]
pub(super) struct Estimate {
    pub fee: Fee,
}

#[derive(Deserialize)]
pub(super) struct ReadReply {
    pub okay: bool,
    pub result: Option<String>,
    pub cause: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct InterfaceReply {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    access: String,
}

impl From<InterfaceReply> for Interface {
    fn from(reply: InterfaceReply) -> Self {
        let callable = reply.functions.into_iter().filter(|function| function.access != "private");
        Self { functions: callable.map(|function| function.name).collect() }
    }
}

#[derive(Deserialize)]
pub(super) struct SourceReply {
    source: String,
    publish_height: u64,
}

impl From<SourceReply> for ContractSource {
    fn from(SourceReply { source, publish_height }: SourceReply) -> Self {
        Self { source, publish_height }
    }
}

/// The body of a 400, from a broadcast or a fee estimate.
#[derive(Deserialize)]
pub(super) struct Refusal {
    pub reason: String,
    #[serde(default)]
    reason_data: serde_json::Value,
}

impl Refusal {
    /// Fails when the trouble is the node's own, and another node may take the transaction.
    pub fn into_rejection(self, endpoint: &Endpoint) -> Result<Rejection, Error> {
        let message = self.reason_data["message"].as_str();
        let words = || match message {
            Some(message) => endpoint.quote(&format!("{}: {message}", self.reason)),
            None => endpoint.quote(&self.reason),
        };
        Ok(match self.reason.as_str() {
            "BadNonce" => Rejection::BadNonce,
            "TooMuchChaining" => Rejection::TooMuchChaining,
            "ConflictingNonceInMempool" => Rejection::ConflictingNonce,
            "FeeTooLow" => Rejection::FeeTooLow { expected: self.datum("expected", endpoint)? },
            "NotEnoughFunds" => Rejection::NotEnoughFunds {
                expected: self.datum::<Amount>("expected", endpoint)?.0,
                actual: self.datum::<Amount>("actual", endpoint)?.0,
            },
            "NoSuchContract" => Rejection::NoSuchContract,
            "NoSuchPublicFunction" => Rejection::NoSuchFunction,
            "ContractAlreadyExists" => Rejection::ContractExists,
            "TemporarilyBlacklisted" => Rejection::Blacklisted,
            "BadTransactionVersion" | "BadAddressVersionByte" => Rejection::WrongNetwork(words()),
            "SignatureValidation"
                if message.is_some_and(|text| text.to_lowercase().contains("chain id")) =>
            {
                Rejection::WrongNetwork(words())
            }
            reason if reason == "EstimatorError" || reason.starts_with("ServerFailure") => {
                return Err(endpoint.error(
                    crate::ErrorKind::Status(400),
                    format!("the node failed: {}", words()),
                ));
            }
            _ => Rejection::Invalid(words()),
        })
    }

    fn datum<T: de::DeserializeOwned>(&self, name: &str, endpoint: &Endpoint) -> Result<T, Error> {
        T::deserialize(&self.reason_data[name]).map_err(|error| {
            endpoint.malformed(format_args!("{}, field {name}: {error}", self.reason))
        })
    }
}

/// A transaction from either version of Hiro's index.
#[derive(Deserialize)]
pub(super) struct IndexedReply {
    #[serde(alias = "tx_status")]
    status: String,
    #[serde(alias = "tx_result")]
    result: Option<Returned>,
    vm_error: Option<String>,
    /// Only in v1, which also reports transactions on abandoned forks.
    canonical: Option<bool>,
}

#[derive(Deserialize)]
struct Returned {
    repr: String,
}

impl IndexedReply {
    pub fn into_outcome(self, endpoint: &Endpoint) -> Outcome {
        match self.status.as_str() {
            _ if self.canonical == Some(false) => Outcome::NotMined,
            "success" => Outcome::Success,
            "abort_by_response" | "abort_by_post_condition" | "problematic_skipped" => {
                let parts =
                    [Some(self.status), self.result.map(|result| result.repr), self.vm_error];
                Outcome::Aborted(
                    endpoint.quote(&parts.into_iter().flatten().collect::<Vec<_>>().join(": ")),
                )
            }
            status if status == "pending" || status.starts_with("dropped_") => Outcome::NotMined,
            _ => Outcome::Unknown,
        }
    }
}

/// A transaction from a node's own index.
#[derive(Deserialize)]
pub(super) struct MinedReply {
    /// As Clarity writes it.
    result: String,
    is_canonical: Option<bool>,
}

impl MinedReply {
    pub fn into_outcome(self, endpoint: &Endpoint) -> Outcome {
        match self.is_canonical {
            // An older node does not say, and its index also holds abandoned forks.
            None => Outcome::Unknown,
            Some(false) => Outcome::NotMined,
            Some(true) if self.result.starts_with("(err ") => {
                Outcome::Aborted(endpoint.quote(&format!("abort_by_response: {}", self.result)))
            }
            Some(true) => Outcome::Success,
        }
    }
}
