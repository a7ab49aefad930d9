use std::time::Duration;

use async_trait::async_trait;
use reqwest::StatusCode;
use reqwest::header::HeaderName;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::replies::{
    AccountReply, FeeReply, IndexedReply, InfoReply, InterfaceReply, MinedReply, ReadReply,
    Refusal, SourceReply,
};
use super::{
    Account, Address, Broadcast, ContractId, ContractSource, Fee, Info, Interface, Node, Outcome,
    Payload, Read, Rejection, Transaction, Txid, Value,
};
use crate::http::Endpoint;
use crate::{Error, ErrorKind};

const NO_PROOF: &[(&str, &str)] = &[("proof", "0")];

/// A Stacks node's HTTP API, or Hiro's in front of one.
///
/// Each call is one request, but for `outcome`, which may make three.
#[derive(Debug)]
pub struct HttpNode {
    endpoint: Endpoint,
}

impl HttpNode {
    /// A client of the API at `url`, such as `https://api.hiro.so`.
    ///
    /// `api_key` is sent as `x-api-key`, and credentials in the URL as Basic auth. `timeout` covers a
    /// request and its whole reply.
    pub fn new(
        client: reqwest::Client,
        url: &Url,
        api_key: Option<SecretString>,
        timeout: Duration,
    ) -> Self {
        let mut endpoint = Endpoint::new(client, url, timeout);
        if let Some(key) = api_key {
            endpoint
                .set_credential(HeaderName::from_static("x-api-key"), key.expose_secret().trim());
        }
        Self { endpoint }
    }

    async fn about<T: DeserializeOwned>(
        &self,
        contract: &ContractId,
        topic: &str,
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Error> {
        let path = ["v2", "contracts", topic, &contract.address().to_string(), contract.name()];
        let reply = self.endpoint.get(&path, query).await?;
        // A node that cannot find its tip answers 404 too, which says nothing about the contract.
        if reply.status == StatusCode::NOT_FOUND
            && String::from_utf8_lossy(&reply.body).to_lowercase().contains("chain tip")
        {
            return Err(reply.failure());
        }
        reply.found().map(|reply| reply.json()).transpose()
    }

    /// Asks one index about a transaction. `None` if there is no such index, or it lacks that.
    async fn look_up<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Error> {
        let reply = self.endpoint.get(path, query).await?;
        // A bare node, a proxy that passes only `/v2` and a retired route each say no in their own way.
        if reply.status.is_client_error() || reply.status == StatusCode::NOT_IMPLEMENTED {
            return Ok(None);
        }
        reply.json().map(Some)
    }

    async fn indexed(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Outcome, Error> {
        let found = self.look_up::<IndexedReply>(path, query).await?;
        Ok(found.map_or(Outcome::Unknown, |reply| reply.into_outcome(&self.endpoint)))
    }
}

#[async_trait]
impl Node for HttpNode {
    fn name(&self) -> &str {
        self.endpoint.name()
    }

    async fn info(&self) -> Result<Info, Error> {
        self.endpoint.get(&["v2", "info"], &[]).await?.json().map(InfoReply::into)
    }

    async fn account(&self, address: &Address) -> Result<Account, Error> {
        self.endpoint
            .get(&["v2", "accounts", &address.to_string()], NO_PROOF)
            .await?
            .json()
            .map(AccountReply::into)
    }

    async fn estimate_fee(&self, payload: &Payload) -> Result<Option<Fee>, Error> {
        let body = json!({
            "transaction_payload": const_hex::encode(payload.to_bytes()),
            "estimated_len": payload.transaction_len(),
        });
        let reply = self.endpoint.post_json(&["v2", "fees", "transaction"], &body).await?;
        if reply.status == StatusCode::BAD_REQUEST {
            let disabled = serde_json::from_slice::<String>(&reply.body).is_ok();
            let no_data = serde_json::from_slice::<Refusal>(&reply.body).is_ok_and(|refusal| {
                matches!(refusal.reason.as_str(), "NoEstimateAvailable" | "DatabaseError")
            });
            if disabled || no_data {
                return Ok(None);
            }
        }
        let FeeReply { estimations: [_, middle, _] } = reply.json()?;
        Ok(Some(middle.fee))
    }

    async fn call_read(
        &self,
        contract: &ContractId,
        function: &str,
        sender: &Address,
        args: &[Value],
    ) -> Result<Read, Error> {
        let path = [
            "v2",
            "contracts",
            "call-read",
            &contract.address().to_string(),
            contract.name(),
            function,
        ];
        let arguments: Vec<_> =
            args.iter().map(|arg| const_hex::encode_prefixed(arg.to_bytes())).collect();
        let body = json!({"sender": sender, "arguments": arguments});
        match self.endpoint.post_json(&path, &body).await?.json()? {
            ReadReply { okay: true, result: Some(hex), .. } => {
                let bytes =
                    const_hex::decode(hex).map_err(|error| self.endpoint.malformed(error))?;
                Value::from_bytes(&bytes)
                    .map(Read::Value)
                    .map_err(|error| self.endpoint.malformed(error))
            }
            ReadReply { okay: true, .. } => {
                Err(self.endpoint.malformed("a successful call without a result"))
            }
            ReadReply { cause: Some(cause), .. } if cause == "NotReadOnly" => Ok(Read::WouldWrite),
            ReadReply { cause, .. } => {
                let cause = self.endpoint.quote(cause.as_deref().unwrap_or("no cause given"));
                Err(self
                    .endpoint
                    .error(ErrorKind::Refused, format!("cannot evaluate {function}: {cause}")))
            }
        }
    }

    async fn interface(&self, contract: &ContractId) -> Result<Option<Interface>, Error> {
        Ok(self.about(contract, "interface", &[]).await?.map(InterfaceReply::into))
    }

    async fn source(&self, contract: &ContractId) -> Result<Option<ContractSource>, Error> {
        Ok(self.about(contract, "source", NO_PROOF).await?.map(SourceReply::into))
    }

    async fn broadcast(&self, transaction: &Transaction) -> Result<Broadcast, Error> {
        let reply =
            self.endpoint.post_bytes(&["v2", "transactions"], transaction.as_bytes()).await?;
        if reply.status == StatusCode::BAD_REQUEST {
            let rejection = match serde_json::from_slice::<Refusal>(&reply.body) {
                Ok(refusal) => refusal.into_rejection(&self.endpoint)?,
                // An empty reply, a web page or other JSON is a proxy's, and no verdict on the transaction.
                Err(_) if reply.body.trim_ascii_start().starts_with(b"{") => {
                    return Err(reply.failure());
                }
                Err(_) => Rejection::Invalid(reply.message().ok_or_else(|| reply.failure())?),
            };
            return Ok(Broadcast::Rejected(rejection));
        }
        if reply.json::<Txid>()? != transaction.txid() {
            return Err(self.endpoint.malformed("the node acknowledged another txid"));
        }
        Ok(Broadcast::Accepted)
    }

    async fn outcome(&self, txid: Txid) -> Result<Outcome, Error> {
        let id = format!("0x{txid}");
        let current =
            self.indexed(&["extended", "v3", "transactions", &id], &[("include", "result")]).await;
        // v3 does not know dropped transactions, and older servers do not know v3.
        match current.as_ref().map_err(Error::kind) {
            Ok(Outcome::Unknown) | Err(ErrorKind::Status(_) | ErrorKind::Malformed) => {}
            _ => return current,
        }
        match self.indexed(&["extended", "v1", "tx", &id], &[]).await {
            Ok(Outcome::Unknown) => {}
            older => return older,
        }
        // A plain node has neither, but with `txindex` it knows what it has mined.
        match self.look_up::<MinedReply>(&["v3", "transaction", &txid.to_string()], &[]).await? {
            Some(mined) => Ok(mined.into_outcome(&self.endpoint)),
            None => current,
        }
    }
}
