//! The contract's functions, as types.

use std::sync::Arc;

use fairplay_chain_clients::stacks::{Address, ContractId, Info, Node, Payload, Read, Value};
use fairplay_protocol::seal::Progress;
use fairplay_protocol::tree::{Proof, Root};
use fairplay_protocol::{BlockHash, Day, Digest, Height, Timestamp};

use super::Unknown;
use crate::day::Summary;

/// Which functions a deployed board has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// Ours, with `seal-day`.
    Full,
    /// Only `seal-week` and its readers.
    FourFunction,
    /// Some other contract.
    Foreign,
}

/// A sealed day, as the contract has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub summary: Summary,
    /// The Stacks block height.
    pub sealed_at: u64,
    /// Only the full edition has it.
    pub sealed_time: Option<Timestamp>,
    /// Only `seal-day` writes them.
    pub details: Option<Details>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Details {
    pub anchor_height: Height,
    pub anchor_hash: BlockHash,
    pub manifest: Digest,
}

pub struct BestRun {
    pub text: String,
    pub proof: Proof,
}

impl BestRun {
    /// The most that the contract takes.
    pub const MAX_BYTES: usize = 32 * 1024;
}

/// A call that seals a day.
pub struct SealCall {
    pub function: &'static str,
    pub args: Vec<Value>,
}

impl SealCall {
    pub fn week(day: Day, summary: Summary) -> Self {
        let Summary { root, entries, top_score } = summary;
        let args = vec![uint(day.key()), buffer(root.as_bytes()), uint(entries), uint(top_score)];
        Self { function: "seal-week", args }
    }

    pub fn day(day: Day, summary: Summary, details: Details, best: Option<&BestRun>) -> Self {
        let best = best.map(|BestRun { text, proof }| {
            let path = Value::List(proof.path.iter().map(|node| buffer(node.as_bytes())).collect());
            let fields =
                [("run", buffer(text.as_bytes())), ("index", uint(proof.index)), ("path", path)];
            Box::new(Value::tuple(fields))
        });
        let mut args = Self::week(day, summary).args;
        args.extend([
            uint(details.anchor_height.get()),
            buffer(details.anchor_hash.as_bytes()),
            buffer(details.manifest.as_bytes()),
            Value::Optional(best),
        ]);
        Self { function: "seal-day", args }
    }

    pub fn payload(&self, contract: &ContractId) -> Payload {
        Payload::call(contract, self.function, self.args.clone())
            .expect("our own calls are well-formed")
    }
}

/// One node, which was up, synced and on the right network a moment ago.
pub struct Reader {
    pub node: Arc<dyn Node>,
    pub info: Info,
    pub contract: ContractId,
}

impl Reader {
    pub fn progress(&self) -> Progress {
        Progress { tenure: self.info.tenure_height, burn: self.info.burn_height }
    }

    /// `None` if nothing is deployed under the contract id.
    pub async fn edition(&self) -> Result<Option<Edition>, Unknown> {
        Ok(self.node.interface(&self.contract).await?.map(|interface| {
            let has = |names: &[&str]| names.iter().all(|name| interface.functions.contains(*name));
            if has(&["seal-day", "get-day"]) {
                Edition::Full
            } else if has(&["seal-week", "get-week"]) {
                Edition::FourFunction
            } else {
                Edition::Foreign
            }
        }))
    }

    /// The contract's Clarity text, if it is deployed.
    pub async fn source(&self) -> Result<Option<String>, Unknown> {
        Ok(self.node.source(&self.contract).await?.map(|deployed| deployed.source))
    }

    /// The Stacks height that the contract was deployed at, if it is deployed.
    pub async fn publish_height(&self) -> Result<Option<u64>, Unknown> {
        Ok(self.node.source(&self.contract).await?.map(|deployed| deployed.publish_height))
    }

    /// Calls a read-only function, and fails if `decode` does not recognise the answer.
    pub async fn read<T>(
        &self,
        function: &str,
        args: &[Value],
        decode: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T, Unknown> {
        let decoded = match self
            .node
            .call_read(&self.contract, function, &self.contract.address(), args)
            .await?
        {
            Read::Value(value) => decode(&value),
            Read::WouldWrite => None,
        };
        decoded.ok_or_else(|| {
            Unknown(format!("{}: `{function}` gave an answer of another shape", self.node.name()))
        })
    }

    /// `None` only if the contract itself says that `day` is not sealed.
    pub async fn record(&self, edition: Edition, day: Day) -> Result<Option<Record>, Unknown> {
        let function = if edition == Edition::Full { "get-day" } else { "get-week" };
        self.read(function, &[uint(day.key())], |value| optional(value, record)).await
    }

    /// The error code that `call` would end in, if it is sure to fail.
    ///
    /// A node runs a public function for a reader up to its first write. So even a board that
    /// hides its owner shows whether a key may seal, at no cost.
    pub async fn rehearse(
        &self,
        call: &SealCall,
        sender: &Address,
    ) -> Result<Option<u128>, Unknown> {
        match self.node.call_read(&self.contract, call.function, sender, &call.args).await {
            Ok(Read::Value(Value::Err(code))) => Ok(Some(code.as_uint().unwrap_or_default())),
            Err(error) if error.kind() != fairplay_chain_clients::ErrorKind::Refused => {
                Err(error.into())
            }
            _ => Ok(None),
        }
    }
}

fn record(value: &Value) -> Option<Record> {
    let details = |value: &Value| {
        Some(Details {
            anchor_height: Height::new(
                number(value, "anchor-height")?.try_into().unwrap_or(u32::MAX),
            ),
            anchor_hash: BlockHash::from_bytes(hash(value, "anchor-hash")?),
            manifest: Digest::from_bytes(hash(value, "manifest")?),
        })
    };
    Some(Record {
        summary: Summary {
            root: Root::from_bytes(hash(value, "root")?),
            entries: number(value, "entries")?,
            top_score: number(value, "top-score")?,
        },
        sealed_at: number(value, "sealed-at")?,
        sealed_time: number(value, "sealed-time").map(Timestamp::new),
        details: value.field("details").map_or(Some(None), |value| optional(value, details))?,
    })
}

/// The outer `None` is a value of the wrong shape.
pub(super) fn optional<T>(
    value: &Value,
    decode: impl FnOnce(&Value) -> Option<T>,
) -> Option<Option<T>> {
    value.as_optional()?.map_or(Some(None), |inner| decode(inner).map(Some))
}

/// Saturates, so that an absurd record reads as a wrong one and not as an unreadable one.
pub(super) fn number(tuple: &Value, name: &str) -> Option<u64> {
    Some(tuple.field(name)?.as_uint()?.try_into().unwrap_or(u64::MAX))
}

/// Likewise, a board that let a short hash in reads as holding a wrong one.
pub(super) fn hash(tuple: &Value, name: &str) -> Option<[u8; 32]> {
    Some(tuple.field(name)?.as_buffer()?.try_into().unwrap_or_default())
}

pub(super) fn uint(number: impl Into<u128>) -> Value {
    Value::UInt(number.into())
}

pub(super) fn buffer(bytes: &[u8]) -> Value {
    Value::Buffer(bytes.into())
}
