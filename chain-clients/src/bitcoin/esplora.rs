use std::time::Duration;

use async_trait::async_trait;
use fairplay_protocol::{BlockHash, Header, Height};
use serde::Deserialize;
use url::Url;

use super::{Block, Source, check_hash};
use crate::Error;
use crate::http::{Endpoint, Reply};

/// A server with Esplora's routes, such as mempool.space or blockstream.info. Each call is one request.
#[derive(Debug)]
pub struct Esplora {
    endpoint: Endpoint,
}

impl Esplora {
    /// A client of the API at `url`, such as `https://mempool.space/api`.
    ///
    /// Credentials in the URL are sent as Basic auth. `timeout` covers a request and its whole reply.
    pub fn new(client: reqwest::Client, url: &Url, timeout: Duration) -> Self {
        Self { endpoint: Endpoint::new(client, url, timeout) }
    }

    async fn find(&self, path: &[&str]) -> Result<Option<Reply<'_>>, Error> {
        Ok(self.endpoint.get(path, &[]).await?.found())
    }

    fn blocks(&self, reply: &Reply<'_>) -> Result<Vec<Block>, Error> {
        let listed: Vec<Listed> = reply.json()?;
        let best = listed.iter().filter(|block| block.stale != Some(true));
        let blocks = best.map(|block| self.rebuild(block)).collect::<Result<Vec<_>, _>>()?;
        if !blocks.is_sorted_by(|above, below| above.height > below.height) {
            return Err(self.endpoint.malformed("the blocks are not in descending order"));
        }
        Ok(blocks)
    }

    fn rebuild(&self, block: &Listed) -> Result<Block, Error> {
        let id = block.id.parse().map_err(|error| self.endpoint.malformed(error))?;
        let header = block.header().ok_or_else(|| {
            self.endpoint.malformed(format_args!("the fields of block {id} do not fit a header"))
        })?;
        Ok(Block {
            height: Height::new(block.height),
            header: check_hash(&self.endpoint, header, id)?,
        })
    }
}

#[async_trait]
impl Source for Esplora {
    fn name(&self) -> &str {
        self.endpoint.name()
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        let blocks = self.blocks(&self.endpoint.get(&["blocks"], &[]).await?)?;
        if blocks.is_empty() {
            return Err(self.endpoint.malformed("a chain without blocks"));
        }
        Ok(blocks)
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        let Some(reply) = self.find(&["blocks", &top.get().to_string()]).await? else {
            return Ok(Vec::new());
        };
        let mut blocks = self.blocks(&reply)?;
        // A server that does not take in the height starts at its tip.
        blocks.retain(|block| block.height <= top);
        Ok(blocks)
    }

    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error> {
        let reply = self.find(&["block-height", &height.get().to_string()]).await?;
        reply.map(|reply| reply.text()).transpose()
    }

    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error> {
        let reply = self.find(&["block", &hash.to_string(), "header"]).await?;
        reply.map(|reply| check_hash(&self.endpoint, reply.text()?, hash)).transpose()
    }
}

/// A block as the lists give it.
#[derive(Deserialize)]
struct Listed {
    id: String,
    height: u32,
    /// Four bytes, which servers print either signed or unsigned.
    version: i64,
    /// Null at genesis.
    previousblockhash: Option<String>,
    merkle_root: String,
    timestamp: u32,
    bits: u32,
    nonce: u32,
    /// Only from mempool's own backend.
    stale: Option<bool>,
}

impl Listed {
    fn header(&self) -> Option<Header> {
        let reversed = |hex: &str| {
            let mut hash: [u8; 32] = const_hex::decode_to_array(hex).ok()?;
            hash.reverse();
            Some(hash)
        };
        let version =
            u32::try_from(self.version).or(i32::try_from(self.version).map(i32::cast_unsigned));
        let fields: [&[u8]; 6] = [
            &version.ok()?.to_le_bytes(),
            &self.previousblockhash.as_deref().map_or(Some([0; 32]), reversed)?,
            &reversed(&self.merkle_root)?,
            &self.timestamp.to_le_bytes(),
            &self.bits.to_le_bytes(),
            &self.nonce.to_le_bytes(),
        ];
        Some(Header::from_bytes(fields.concat().try_into().ok()?))
    }
}
