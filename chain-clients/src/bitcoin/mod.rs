//! Sources of Bitcoin block headers.
//!
//! A source checks that each header has the hash that it is said to have. Heights, links and proof
//! of work are the source's word, for the caller to check.

mod core;
mod esplora;
mod paced;

use async_trait::async_trait;
use fairplay_protocol::{BlockHash, Header, Height};

pub use self::core::{Core, CoreAuth};
pub use self::esplora::Esplora;
pub use self::paced::Paced;
use crate::Error;
use crate::http::Endpoint;

/// A header, and the height that a source gives for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Not covered by the hash.
    pub height: Height,
    /// The block's 80-byte header.
    pub header: Header,
}

/// One server's view of the best chain.
#[async_trait]
pub trait Source: Send + Sync {
    /// The name for logs and public records: `host[:port]`.
    fn name(&self) -> &str;

    /// The newest few blocks, descending. There may be holes.
    async fn recent(&self) -> Result<Vec<Block>, Error>;

    /// Any number of blocks at or below `top`, descending. It may be empty if `top` is above the tip.
    async fn page(&self, top: Height) -> Result<Vec<Block>, Error>;

    /// The hash at `height` on the best chain, or `None` above the tip.
    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error>;

    /// The header with this hash, or `None` if the source does not know it.
    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error>;
}

fn check_hash(endpoint: &Endpoint, header: Header, claimed: BlockHash) -> Result<Header, Error> {
    if header.hash() == claimed {
        Ok(header)
    } else {
        Err(endpoint
            .malformed(format_args!("the header given for block {claimed} has another hash")))
    }
}
