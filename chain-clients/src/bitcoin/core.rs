use std::borrow::Cow;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use async_trait::async_trait;
use fairplay_protocol::{BlockHash, Header, Height, Network};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use super::{Block, Source, check_hash};
use crate::http::Endpoint;
use crate::{Error, ErrorKind};

const RECENT: u32 = 10;
const PAGE: u32 = 100;
/// A node hears of a block just before it has validated it, so a small lag is normal.
const MAX_LAG: u32 = 2;

const UNKNOWN_BLOCK: i64 = -5;
const OUT_OF_RANGE: i64 = -8;
const WARMING_UP: i64 = -28;

/// How to log in to Bitcoin Core.
#[derive(Clone, Debug)]
pub enum CoreAuth {
    /// With the credentials in the URL, if it has any.
    None,
    /// With a fixed password.
    Password {
        /// The node's `rpcuser`.
        user: String,
        /// The node's `rpcpassword`.
        password: SecretString,
    },
    /// With the node's `.cookie` file. It is read for each request, as it changes at each start.
    Cookie(PathBuf),
}

/// A Bitcoin Core node, over JSON-RPC.
///
/// `page` makes two requests. `recent` makes three, or one while the tip has not moved.
#[derive(Debug)]
pub struct Core {
    endpoint: Endpoint,
    cookie: Option<PathBuf>,
    network: Network,
    /// The last answer of `recent` that was an unbroken chain.
    recent: Mutex<Vec<Block>>,
}

#[derive(Deserialize)]
struct Answer {
    id: Option<usize>,
    #[serde(default)]
    result: Value,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    code: i64,
    message: String,
}

#[derive(Deserialize)]
struct ChainInfo {
    chain: String,
    blocks: u32,
    headers: u32,
    bestblockhash: Option<String>,
    initialblockdownload: bool,
}

impl Core {
    /// A client of the node at `url`, which must follow `network`. `timeout` covers each request.
    pub fn new(
        client: reqwest::Client,
        url: &Url,
        auth: CoreAuth,
        network: Network,
        timeout: Duration,
    ) -> Self {
        let mut endpoint = Endpoint::new(client, url, timeout);
        let mut cookie = None;
        match auth {
            CoreAuth::None => {}
            CoreAuth::Password { user, password } => {
                endpoint.log_in(&user, password.expose_secret())
            }
            CoreAuth::Cookie(path) => cookie = Some(path),
        }
        Self { endpoint, cookie, network, recent: Mutex::default() }
    }

    async fn logged_in(&self) -> Result<Cow<'_, Endpoint>, Error> {
        let Some(path) = self.cookie.clone() else {
            return Ok(Cow::Borrowed(&self.endpoint));
        };
        let unreadable = |why: &dyn Display| {
            self.endpoint
                .error(ErrorKind::Unreachable, format!("cannot read the cookie file: {why}"))
        };
        let cookie = tokio::task::spawn_blocking(|| std::fs::read_to_string(path))
            .await
            .map_err(|error| unreadable(&error))?
            .map_err(|error| unreadable(&error))?;
        let (user, password) =
            cookie.trim().split_once(':').ok_or_else(|| unreadable(&"it is not user:password"))?;
        let mut endpoint = self.endpoint.clone();
        endpoint.log_in(user, password);
        Ok(Cow::Owned(endpoint))
    }

    /// Calls `method` once for each of `params`, in one request. The error code `absent` gives `None`.
    async fn batch(
        &self,
        method: &str,
        params: Vec<Value>,
        absent: Option<i64>,
    ) -> Result<Vec<Option<Value>>, Error> {
        let count = params.len();
        if count == 0 {
            return Ok(Vec::new());
        }
        let call =
            |(id, params)| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let endpoint = self.logged_in().await?;
        let reply =
            endpoint.post_json(&[], &params.into_iter().enumerate().map(call).collect()).await?;

        let failure = |RpcError { code, message }| {
            let kind = if code == WARMING_UP {
                ErrorKind::Syncing
            } else {
                ErrorKind::Status(reply.status.as_u16())
            };
            endpoint.error(
                kind,
                format!("{method} failed with code {code}: {}", endpoint.quote(&message)),
            )
        };
        // A batch that fails as a whole is answered with one error, under any status.
        if let Ok(Answer { error: Some(error), .. }) = serde_json::from_slice(&reply.body) {
            return Err(failure(error));
        }
        let hint = match reply.status.as_u16() {
            401 => Some("HTTP 401 Unauthorized: the node wants another password or cookie"),
            403 => Some("HTTP 403 Forbidden: see the node's rpcallowip and rpcwhitelist"),
            _ => None,
        };
        if let Some(hint) = hint {
            return Err(endpoint.error(ErrorKind::Status(reply.status.as_u16()), hint));
        }

        let mut answers: Vec<Answer> = reply.json()?;
        answers.sort_by_key(|answer| answer.id);
        if !answers.iter().map(|answer| answer.id).eq((0..count).map(Some)) {
            return Err(endpoint.malformed("the answers do not match the calls"));
        }
        let result = |answer: Answer| match answer.error {
            None => Ok(Some(answer.result)),
            Some(error) if Some(error.code) == absent => Ok(None),
            Some(error) => Err(failure(error)),
        };
        answers.into_iter().map(result).collect()
    }

    fn parse<T: FromStr<Err: Display>>(&self, result: &Value) -> Result<T, Error> {
        let text =
            result.as_str().ok_or_else(|| self.endpoint.malformed("a result is not a string"))?;
        text.parse().map_err(|error| self.endpoint.malformed(error))
    }

    /// The hashes of those of `heights` that the node has reached.
    async fn hashes(&self, heights: &[Height]) -> Result<Vec<(Height, BlockHash)>, Error> {
        let params = heights.iter().map(|height| json!([height.get()])).collect();
        let results = self.batch("getblockhash", params, Some(OUT_OF_RANGE)).await?;
        let found =
            heights.iter().zip(results).filter_map(|(height, result)| Some((*height, result?)));
        found.map(|(height, result)| Ok((height, self.parse(&result)?))).collect()
    }

    async fn headers(&self, hashes: &[BlockHash]) -> Result<Vec<Option<Header>>, Error> {
        let params = hashes.iter().map(|hash| json!([hash.to_string(), false])).collect();
        let results = self.batch("getblockheader", params, Some(UNKNOWN_BLOCK)).await?;
        let header = |result, hash| check_hash(&self.endpoint, self.parse(&result)?, hash);
        hashes
            .iter()
            .zip(results)
            .map(|(hash, result)| result.map(|result| header(result, *hash)).transpose())
            .collect()
    }

    async fn blocks(&self, top: u32, count: u32) -> Result<Vec<Block>, Error> {
        let heights: Vec<_> =
            (top.saturating_sub(count - 1)..=top).rev().map(Height::new).collect();
        let (heights, hashes): (Vec<_>, Vec<_>) = self.hashes(&heights).await?.into_iter().unzip();
        let blocks = heights.into_iter().zip(self.headers(&hashes).await?);
        Ok(blocks.filter_map(|(height, header)| Some(Block { height, header: header? })).collect())
    }

    /// A node that is still downloading answers every other call as if its old tip were the newest.
    async fn synced_chain(&self) -> Result<ChainInfo, Error> {
        let result = self.batch("getblockchaininfo", vec![json!([])], None).await?.pop().flatten();
        let info = ChainInfo::deserialize(result.unwrap_or_default())
            .map_err(|error| self.endpoint.malformed(error))?;
        let expected = match self.network {
            Network::Mainnet => "main",
            Network::Regtest => "regtest",
        };
        if info.chain != expected {
            let detail = format!(
                "the node follows chain \"{}\", not \"{expected}\"",
                self.endpoint.quote(&info.chain)
            );
            return Err(self.endpoint.error(ErrorKind::WrongNetwork, detail));
        }
        if info.initialblockdownload || info.headers.saturating_sub(info.blocks) > MAX_LAG {
            let detail =
                format!("the node is still syncing, at block {} of {}", info.blocks, info.headers);
            return Err(self.endpoint.error(ErrorKind::Syncing, detail));
        }
        Ok(info)
    }
}

#[async_trait]
impl Source for Core {
    fn name(&self) -> &str {
        self.endpoint.name()
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        let info = self.synced_chain().await?;
        let known = self.recent.lock().await.clone();
        if known
            .first()
            .is_some_and(|tip| Some(tip.header.hash().to_string()) == info.bestblockhash)
        {
            return Ok(known);
        }
        let blocks = self.blocks(info.blocks, RECENT).await?;
        // A batch is not atomic: a reorganisation during one leaves a mix of two branches.
        if blocks.is_sorted_by(|above, below| above.header.previous() == below.header.hash()) {
            self.recent.lock().await.clone_from(&blocks);
        }
        Ok(blocks)
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        self.blocks(top.get(), PAGE).await
    }

    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error> {
        Ok(self.hashes(&[height]).await?.pop().map(|(_, hash)| hash))
    }

    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error> {
        Ok(self.headers(&[hash]).await?.pop().flatten())
    }
}
