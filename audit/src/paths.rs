//! Proofs from a tree that is seen only once, a leaf at a time.

use std::collections::HashMap;

use fairplay_protocol::tree::{Proof, Tile, TileId};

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
