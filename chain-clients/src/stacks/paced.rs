use std::sync::Arc;

use async_trait::async_trait;

use super::{
    Account, Address, Broadcast, ContractId, ContractSource, Fee, Info, Interface, Node, Outcome,
    Payload, Read, Transaction, Txid, Value,
};
use crate::{Error, Gate, Limits};

/// A node behind a [`Gate`].
///
/// One can do without `estimate_fee` and `outcome`, so only a 429 from them rests the node.
pub struct Paced {
    node: Arc<dyn Node>,
    gate: Gate,
}

impl Paced {
    /// Keeps the use of `node` within `limits`.
    pub fn new(node: Arc<dyn Node>, limits: Limits) -> Self {
        Self { gate: Gate::new(node.name(), limits), node }
    }

    /// See [`Gate::wait_for_room`].
    pub async fn wait_for_room(&self, requests: u32) {
        self.gate.wait_for_room(requests).await;
    }
}

#[async_trait]
impl Node for Paced {
    fn name(&self) -> &str {
        self.node.name()
    }

    async fn info(&self) -> Result<Info, Error> {
        self.gate.run(self.node.info()).await
    }

    async fn account(&self, address: &Address) -> Result<Account, Error> {
        self.gate.run(self.node.account(address)).await
    }

    async fn estimate_fee(&self, payload: &Payload) -> Result<Option<Fee>, Error> {
        self.gate.run_optional(self.node.estimate_fee(payload)).await
    }

    async fn call_read(
        &self,
        contract: &ContractId,
        function: &str,
        sender: &Address,
        args: &[Value],
    ) -> Result<Read, Error> {
        self.gate.run(self.node.call_read(contract, function, sender, args)).await
    }

    async fn interface(&self, contract: &ContractId) -> Result<Option<Interface>, Error> {
        self.gate.run(self.node.interface(contract)).await
    }

    async fn source(&self, contract: &ContractId) -> Result<Option<ContractSource>, Error> {
        self.gate.run(self.node.source(contract)).await
    }

    async fn broadcast(&self, transaction: &Transaction) -> Result<Broadcast, Error> {
        self.gate.run(self.node.broadcast(transaction)).await
    }

    async fn outcome(&self, txid: Txid) -> Result<Outcome, Error> {
        self.gate.run_optional(self.node.outcome(txid)).await
    }
}
