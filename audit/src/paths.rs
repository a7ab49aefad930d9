//! Proofs from a tree that is seen only once, a leaf at a time.

use std::collections::HashMap;

use fairplay_protocol::Fingerprint;
use fairplay_protocol::tree::{Absence, Neighbor, Proof, Tile, TileId};

/// The tiles above a few leaves of a tree. All other tiles are let go, so memory stays constant.
#[derive(Debug, Default)]
pub struct Paths(HashMap<TileId, Tile>);

impl Paths {
    /// Takes the tiles that have just been finished, and keeps those above the `wanted` leaves.
    pub fn keep(&mut self, tiles: Vec<Tile>, wanted: impl Iterator<Item = u64> + Clone) {
        if tiles.is_empty() {
            return;
        }
        self.0.extend(tiles.into_iter().map(|tile| (tile.id(), tile)));
        self.0.retain(|id, _| {
            let leaves_per_tile = (Tile::WIDTH as u64).saturating_pow(u32::from(id.level) + 1);
            wanted.clone().any(|leaf| leaf / leaves_per_tile == id.index)
        });
    }

    /// The proof for a leaf that has been wanted ever since it was added.
    pub fn proof(&self, index: u64, entries: u64) -> Proof {
        Proof::from_tiles(index, entries, |id| self.0.get(&id).cloned().ok_or(()))
            .expect("the tiles above a wanted leaf were kept")
    }
}

/// Follows one leaf through a sorted tree.
#[derive(Debug)]
pub struct LeafSearch {
    target: Fingerprint,
    /// How many leaves are below the target.
    index: u64,
    /// The last of those.
    below: Option<Fingerprint>,
    /// The first leaf that is not below the target.
    next: Option<Fingerprint>,
    paths: Paths,
}

impl LeafSearch {
    pub fn new(target: Fingerprint) -> Self {
        Self { target, index: 0, below: None, next: None, paths: Paths::default() }
    }

    /// Takes the next leaf with the tiles that it has completed, and says whether it is the target.
    pub fn see(&mut self, leaf: Fingerprint, tiles: Vec<Tile>) -> bool {
        if leaf < self.target {
            self.index += 1;
            self.below = Some(leaf);
        } else {
            self.next.get_or_insert(leaf);
        }
        self.keep(tiles);
        leaf == self.target
    }

    /// The proof that the tree has the target, or that it has not. `tiles` are the tree's last.
    #[allow(clippy::result_large_err, reason = "it is made once, and either side is an answer")]
    pub fn finish(mut self, tiles: Vec<Tile>, entries: u64) -> Result<Proof, Absence> {
        self.keep(tiles);
        let proof = |index| self.paths.proof(index, entries);
        if self.next == Some(self.target) {
            return Ok(proof(self.index));
        }
        Err(Absence::between(
            self.below.map(|below| Neighbor::new(below, proof(self.index - 1))),
            self.next.map(|above| Neighbor::new(above, proof(self.index))),
        ))
    }

    fn keep(&mut self, tiles: Vec<Tile>) {
        self.paths.keep(tiles, [self.index.saturating_sub(1), self.index].into_iter());
    }
}
