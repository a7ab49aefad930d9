//! Reading the contract through one node.

use std::sync::Arc;

use fairplay_chain_clients::stacks::{Address, ContractId, Info, Network, Node, Read, Value};
use fairplay_protocol::board::{Details, Edition, SealedDay, Summary};
use fairplay_protocol::seal::Progress;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Day, Digest, Height, Timestamp};

use super::call::SealCall;
use super::error::{BeforeDeployment, ContractError, Unknown, Unusable};
use super::source;
use super::values::{hash, number, optional, uint};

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

    /// For a node that lacks the contract: whether it has yet to reach the height at which that is
    /// known to have been deployed.
    pub fn is_before(
        &self,
        deployed_at: Option<u64>,
        network: Network,
    ) -> Option<BeforeDeployment> {
        let tip = self.info.tip_height;
        let deployed_at = deployed_at.filter(|height| tip < *height)?;
        let (node, contract) = (self.node.name().into(), self.contract.clone());
        Some(BeforeDeployment { node, tip, contract, deployed_at, network })
    }

    /// Which kind of board the contract is, going by the names of its functions, or why it is none.
    pub async fn edition(&self) -> Result<Result<Edition, Unusable>, Unknown> {
        let Some(interface) = self.node.interface(&self.contract).await? else {
            return Ok(Err(Unusable::NotDeployed));
        };
        let has = |names: [&str; 2]| names.iter().all(|name| interface.functions.contains(*name));
        Ok(if has(["seal-day", "get-day"]) {
            Ok(if has(["announce", "get-terms"]) { Edition::Second } else { Edition::First })
        } else if has(["seal-week", "get-week"]) {
            Ok(Edition::FourFunction)
        } else {
            Err(Unusable::NotABoard)
        })
    }

    /// Whether the contract has fairplay-board's own source, if it is deployed. The names of its
    /// functions do not show that: one more function could rewrite a sealed day.
    pub async fn has_our_source(&self) -> Result<Option<bool>, Unknown> {
        Ok(self.source().await?.map(|deployed| source::is_ours(&deployed)))
    }

    /// The contract's source, if it is deployed.
    pub async fn source(&self) -> Result<Option<String>, Unknown> {
        Ok(self.node.source(&self.contract).await?.map(|deployed| deployed.source))
    }

    /// The Stacks height that the contract was deployed at, if it is deployed.
    pub async fn publish_height(&self) -> Result<Option<u64>, Unknown> {
        Ok(self.node.source(&self.contract).await?.map(|deployed| deployed.publish_height))
    }

    /// Calls a read-only function, and fails if `decode` does not recognise the answer.
    pub(super) async fn read<T>(
        &self,
        function: &'static str,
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
        decoded.ok_or_else(|| Unknown::OtherShape { node: self.node.name().into(), function })
    }

    /// `None` only if the contract itself says that `day` is not sealed.
    pub async fn sealed_day(
        &self,
        edition: Edition,
        day: Day,
    ) -> Result<Option<SealedDay>, Unknown> {
        let function = if edition.has_details() { "get-day" } else { "get-week" };
        self.read(function, &[uint(day.key())], |value| optional(value, sealed_day)).await
    }

    /// The text of the run that was sealed as `day`'s best, if one was.
    pub async fn best_run(&self, day: Day) -> Result<Option<Vec<u8>>, Unknown> {
        let text = |value: &Value| Some(value.as_buffer()?.to_vec());
        self.read("get-best-run", &[uint(day.key())], |value| optional(value, text)).await
    }

    /// The error that `call` would end in, if it is sure to fail.
    ///
    /// Asked to read from a public function, a node runs it until its first write. That costs no
    /// fee, and shows whether a key may seal even on a board that does not say who its owner is.
    pub async fn dry_run(
        &self,
        call: &SealCall,
        sender: &Address,
    ) -> Result<Option<ContractError>, Unknown> {
        match self.node.call_read(&self.contract, call.function, sender, &call.args).await {
            Ok(Read::Value(Value::Err(code))) => {
                Ok(Some(ContractError(code.as_uint().unwrap_or_default())))
            }
            Err(error) if error.kind() != fairplay_chain_clients::ErrorKind::Refused => {
                Err(error.into())
            }
            _ => Ok(None),
        }
    }
}

fn sealed_day(value: &Value) -> Option<SealedDay> {
    let details = |value: &Value| {
        Some(Details {
            anchor_height: Height::new(
                number(value, "anchor-height")?.try_into().unwrap_or(u32::MAX),
            ),
            anchor_hash: BlockHash::from_bytes(hash(value, "anchor-hash")?),
            manifest: Digest::from_bytes(hash(value, "manifest")?),
        })
    };
    Some(SealedDay {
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
