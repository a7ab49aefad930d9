//! A root from a stream of leaves, in constant memory.

use super::{Root, Tile, TileId};
use crate::Fingerprint;

/// A leaf was not above the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{leaf} {}", if .leaf == .previous { "appears twice" } else { "is out of order" })]
#[non_exhaustive]
pub struct Unsorted {
    /// The leaf that was refused.
    pub leaf: Fingerprint,
    /// The last leaf that was taken.
    pub previous: Fingerprint,
}

/// Takes leaves in ascending order. Call [`Builder::take_tiles`] as you go to keep it small.
#[derive(Debug, Default)]
pub struct Builder {
    /// The unfinished tile of each level.
    edge: Vec<Tile>,
    finished: Vec<Tile>,
    last: Option<Fingerprint>,
    entries: u64,
}

impl Builder {
    /// Adds the next leaf, or refuses it and changes nothing.
    pub fn push(&mut self, leaf: Fingerprint) -> Result<(), Unsorted> {
        if let Some(previous) = self.last.filter(|previous| *previous >= leaf) {
            return Err(Unsorted { leaf, previous });
        }
        self.last = Some(leaf);
        self.entries += 1;
        self.append(0, leaf.to_bytes());
        Ok(())
    }

    /// How many leaves it has taken.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// Hands over the tiles that are complete so far.
    pub fn take_tiles(&mut self) -> Vec<Tile> {
        std::mem::take(&mut self.finished)
    }

    /// The root, and the tiles that were not taken yet.
    pub fn finish(mut self) -> (Root, Vec<Tile>) {
        let mut level = 0;
        while let Some(tile) = self.edge.get(level) {
            match tile.hashes[..] {
                [root] if level > 0 && tile.id.index == 0 => return (Root(root), self.finished),
                [] => {}
                _ => self.close(level),
            }
            level += 1;
        }
        (Root::empty(), self.finished)
    }

    fn append(&mut self, level: usize, hash: [u8; 32]) {
        if level == self.edge.len() {
            self.edge.push(blank(TileId { level: level as u8, index: 0 }));
        }
        self.edge[level].hashes.push(hash);
        if self.edge[level].hashes.len() == Tile::WIDTH {
            self.close(level);
        }
    }

    fn close(&mut self, level: usize) {
        let id = self.edge[level].id;
        let tile =
            std::mem::replace(&mut self.edge[level], blank(TileId { index: id.index + 1, ..id }));
        let root = tile.climb(0, |_| ());
        self.finished.push(tile);
        self.append(level + 1, root);
    }
}

fn blank(id: TileId) -> Tile {
    Tile { id, hashes: Vec::with_capacity(Tile::WIDTH) }
}
