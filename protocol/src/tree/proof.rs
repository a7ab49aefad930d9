//! Proofs of inclusion.

use serde::{Deserialize, Serialize};

use super::{Node, Root, Tile, TileId, hash_leaf, hash_pair};
use crate::Fingerprint;

/// Shows that a fingerprint is one leaf of a tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Proof {
    /// The leaf's position, from 0.
    #[serde(deserialize_with = "crate::json::whole")]
    pub index: u64,
    /// How many leaves the tree has.
    #[serde(deserialize_with = "crate::json::whole")]
    pub entries: u64,
    /// The siblings, from leaf to root.
    #[serde(deserialize_with = "crate::json::list")]
    pub path: Vec<Node>,
}

impl Proof {
    /// Builds the proof of leaf `index` from the tiles that `fetch` supplies.
    pub fn from_tiles<E>(
        index: u64,
        entries: u64,
        mut fetch: impl FnMut(TileId) -> Result<Tile, E>,
    ) -> Result<Self, E> {
        const WIDTH: u64 = Tile::WIDTH as u64;
        let mut path = Vec::new();
        let mut level = 0;
        let mut position = index;
        let mut count = entries;
        while count > 1 {
            let tile = fetch(TileId { level, index: position / WIDTH })?;
            tile.climb((position % WIDTH) as usize, |sibling| path.push(sibling));
            level += 1;
            position /= WIDTH;
            count = count.div_ceil(WIDTH);
        }
        Ok(Self { index, entries, path })
    }

    /// Whether `fingerprint` is this leaf of the tree with `root` and `entries`.
    ///
    /// Take both from the chain: one path can fit trees of several sizes.
    pub fn verify(&self, fingerprint: Fingerprint, root: Root, entries: u64) -> bool {
        self.entries == entries && self.root(fingerprint) == Some(root)
    }

    /// The root that the path leads to, or `None` if it does not fit `index` and `entries`.
    pub fn root(&self, fingerprint: Fingerprint) -> Option<Root> {
        if self.index >= self.entries {
            return None;
        }
        let mut siblings = self.path.iter();
        let mut hash = hash_leaf(fingerprint.as_bytes());
        let mut position = self.index;
        let mut last = self.entries - 1;
        while last > 0 {
            if position % 2 == 1 {
                hash = hash_pair(&siblings.next()?.0, &hash);
            } else if position < last {
                hash = hash_pair(&hash, &siblings.next()?.0);
            }
            position /= 2;
            last /= 2;
        }
        siblings.next().is_none().then_some(Root(hash))
    }
}
