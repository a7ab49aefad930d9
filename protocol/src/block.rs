//! Bitcoin block headers and their identifiers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::hash::sha256;
use crate::parse::hex_bytes;

/// Which Bitcoin chain the anchors come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// The real chain.
    Mainnet,
    /// A private chain, with any genesis and no difficulty floor.
    Regtest,
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mainnet => "mainnet",
            Self::Regtest => "regtest",
        })
    }
}

/// A Bitcoin block height.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(transparent)]
pub struct Height(#[serde(deserialize_with = "crate::json::whole")] u32);

impl Height {
    /// From a number.
    pub const fn new(height: u32) -> Self {
        Self(height)
    }

    /// As a number.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The height `blocks` higher, saturating.
    pub const fn above(self, blocks: u32) -> Self {
        Self(self.0.saturating_add(blocks))
    }

    /// The height `blocks` lower, stopping at genesis.
    pub const fn below(self, blocks: u32) -> Self {
        Self(self.0.saturating_sub(blocks))
    }
}

impl fmt::Display for Height {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

hex_bytes! {
    /// A Bitcoin block hash, in the order that explorers show it: leading zeros first.
    BlockHash, 32
}

impl BlockHash {
    fn from_wire(mut bytes: [u8; 32]) -> Self {
        bytes.reverse();
        Self(bytes)
    }
}

hex_bytes! {
    /// A Bitcoin block header in wire format. Holding one says nothing about its validity.
    Header, 80
}

impl Header {
    /// The block's hash, computed here.
    pub fn hash(&self) -> BlockHash {
        BlockHash::from_wire(sha256(&sha256(&self.0)))
    }

    /// The hash of the block before.
    pub fn previous(&self) -> BlockHash {
        BlockHash::from_wire(self.field(4))
    }

    /// The time that the miner stamped on it.
    pub fn time(&self) -> Timestamp {
        Timestamp::new(u32::from_le_bytes(self.field(68)).into())
    }

    pub(crate) fn bits(&self) -> u32 {
        u32::from_le_bytes(self.field(72))
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|i| self.0[offset + i])
    }
}
