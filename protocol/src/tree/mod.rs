//! The day's Merkle tree: RFC 6962 over the sorted, distinct fingerprints.
//!
//! [`Tree`] holds a small one in memory. A large one is streamed through [`Builder`], which hands
//! out [`Tile`]s to store, and [`Proof::from_tiles`] then reads one tile per 256-fold of size.

mod absence;
mod builder;
mod proof;
mod tile;

use std::collections::HashMap;

pub use absence::{Absence, Neighbor};
pub use builder::{Builder, Unsorted};
pub use proof::Proof;
pub use tile::{Tile, TileId};

use crate::Fingerprint;
use crate::hash::sha256;
use crate::parse::hex_bytes;

hex_bytes! {
    /// The root of a tree.
    Root, 32
}

hex_bytes! {
    /// The hash of a leaf or subtree, as a step of a [`Proof`].
    Node, 32
}

impl Root {
    /// The root of a day without runs.
    pub fn empty() -> Self {
        Self(sha256(&[]))
    }
}

fn hash_leaf(fingerprint: &[u8; 32]) -> [u8; 32] {
    let mut input = [0; 33];
    input[1..].copy_from_slice(fingerprint);
    sha256(&input)
}

fn hash_pair(left: &[u8; 32], right: &[u8; 32]) -> [u8; 32] {
    let mut input = [1; 65];
    input[1..33].copy_from_slice(left);
    input[33..].copy_from_slice(right);
    sha256(&input)
}

/// A whole tree in memory. Collect it from fingerprints in any order; repeats count once.
#[derive(Debug, Clone)]
pub struct Tree {
    leaves: Vec<Fingerprint>,
    tiles: HashMap<TileId, Tile>,
    root: Root,
}

impl FromIterator<Fingerprint> for Tree {
    fn from_iter<I: IntoIterator<Item = Fingerprint>>(fingerprints: I) -> Self {
        let mut leaves: Vec<_> = fingerprints.into_iter().collect();
        leaves.sort_unstable();
        leaves.dedup();
        let mut builder = Builder::default();
        for &leaf in &leaves {
            builder.push(leaf).expect("the leaves were just sorted");
        }
        let (root, tiles) = builder.finish();
        Self { leaves, tiles: tiles.into_iter().map(|tile| (tile.id(), tile)).collect(), root }
    }
}

impl Tree {
    /// The root.
    pub fn root(&self) -> Root {
        self.root
    }

    /// The leaves, ascending.
    pub fn leaves(&self) -> &[Fingerprint] {
        &self.leaves
    }

    /// The proof of `fingerprint`, if it is a leaf.
    pub fn proof(&self, fingerprint: Fingerprint) -> Option<Proof> {
        self.proof_at(self.leaves.binary_search(&fingerprint).ok()?)
    }

    /// The proof that `fingerprint` is not a leaf, unless it is one.
    pub fn absence(&self, fingerprint: Fingerprint) -> Option<Absence> {
        let place = self.leaves.binary_search(&fingerprint).err()?;
        let neighbor = |index| Some(Neighbor::new(*self.leaves.get(index)?, self.proof_at(index)?));
        Some(Absence::between(place.checked_sub(1).and_then(neighbor), neighbor(place)))
    }

    fn proof_at(&self, index: usize) -> Option<Proof> {
        let tile = |id| self.tiles.get(&id).cloned().ok_or(());
        Proof::from_tiles(index as u64, self.leaves.len() as u64, tile).ok()
    }
}
