//! Builds a large tree on all cores, and hands its tiles over as they are made.

use std::thread;

use fairplay_protocol::Fingerprint;
use fairplay_protocol::tree::{Builder, Root, Tile};

/// How many tiles are handed over at a time: few enough that storing them stalls no other write.
const TILE_BATCH: usize = 64;

/// Takes a tree's leaves in the order that the tree has them.
pub struct Tiler<F> {
    builder: Builder,
    keep: F,
}

impl<E, F: FnMut(&[Tile]) -> Result<(), E>> Tiler<F> {
    /// `keep` is handed the tiles.
    pub fn new(keep: F) -> Self {
        let builder =
            thread::available_parallelism().map(Builder::with_threads).unwrap_or_default();
        Self { builder, keep }
    }

    pub fn push(&mut self, leaf: Fingerprint) -> Result<(), E> {
        self.builder.append(leaf);
        if self.builder.entries().is_multiple_of((TILE_BATCH * Tile::WIDTH) as u64) {
            (self.keep)(&self.builder.take_tiles())?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Root, E> {
        let (root, rest) = self.builder.finish();
        if !rest.is_empty() {
            (self.keep)(&rest)?;
        }
        Ok(root)
    }
}
