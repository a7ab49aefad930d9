//! Subtrees of a fixed size.

use super::{Node, hash_leaf, hash_pair};
use crate::Fingerprint;

/// Where a tile is in its tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileId {
    /// 0 for tiles of fingerprints, 1 for tiles of their roots, and so on.
    pub level: u8,
    /// Counts from the left.
    pub index: u64,
}

/// Up to 256 neighbours: fingerprints at level 0, and above that the roots of the tiles below.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    pub(super) id: TileId,
    pub(super) hashes: Vec<[u8; 32]>,
}

impl Tile {
    /// How many hashes a full tile has. Only the last of a level may have fewer.
    pub const WIDTH: usize = 256;

    /// From what [`Tile::as_bytes`] gave. `None` unless that is 1 to 256 hashes.
    pub fn from_bytes(id: TileId, bytes: &[u8]) -> Option<Self> {
        let (hashes, rest) = bytes.as_chunks();
        (rest.is_empty() && (1..=Self::WIDTH).contains(&hashes.len()))
            .then(|| Self { id, hashes: hashes.to_vec() })
    }

    /// Where it belongs.
    pub fn id(&self) -> TileId {
        self.id
    }

    /// The hashes, end to end.
    pub fn as_bytes(&self) -> &[u8] {
        self.hashes.as_flattened()
    }

    /// The fingerprints of a tile at level 0. Higher tiles have none.
    pub fn leaves(&self) -> impl Iterator<Item = Fingerprint> {
        self.hashes.iter().filter(|_| self.id.level == 0).copied().map(Fingerprint::from_bytes)
    }

    pub(super) fn root(&self) -> [u8; 32] {
        self.climb(0, |_| ())
    }

    /// Hashes up to the tile's root, and shows `sibling` the path of the hash at `position`.
    pub(super) fn climb(&self, mut position: usize, mut sibling: impl FnMut(Node)) -> [u8; 32] {
        let mut row = self.hashes.clone();
        if self.id.level == 0 {
            row.iter_mut().for_each(|hash| *hash = hash_leaf(hash));
        }
        while row.len() > 1 {
            if let Some(hash) = row.get(position ^ 1) {
                sibling(Node(*hash));
            }
            let parents = row.len().div_ceil(2);
            for i in 0..parents {
                let left = row[2 * i];
                row[i] = row.get(2 * i + 1).map_or(left, |right| hash_pair(&left, right));
            }
            row.truncate(parents);
            position /= 2;
        }
        row[0]
    }
}
