//! A root from a stream of leaves, in constant memory.

use std::num::NonZero;
use std::{mem, panic, thread};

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

/// Hashing fewer tiles than this costs less than starting a thread.
const TILES_PER_THREAD: usize = 8;

/// Takes leaves in ascending order. Call [`Builder::take_tiles`] as you go to keep it small.
#[derive(Debug, Default)]
pub struct Builder {
    /// Tiles of leaves that are not hashed yet. Only the last may have room.
    waiting: Vec<Tile>,
    /// The unfinished tile of each level, from level 1 up.
    edge: Vec<Tile>,
    finished: Vec<Tile>,
    threads: Option<NonZero<usize>>,
    last: Option<Fingerprint>,
    entries: u64,
}

impl Builder {
    /// A builder that shares the hashing among up to `threads`, which pays when tiles are taken
    /// some dozens at a time. The default starts no thread.
    pub fn with_threads(threads: NonZero<usize>) -> Self {
        Self { threads: Some(threads), ..Self::default() }
    }

    /// Adds the next leaf, or refuses it and changes nothing.
    pub fn push(&mut self, leaf: Fingerprint) -> Result<(), Unsorted> {
        if let Some(previous) = self.last.filter(|previous| *previous >= leaf) {
            return Err(Unsorted { leaf, previous });
        }
        self.append(leaf);
        Ok(())
    }

    /// Adds the next leaf of a tree that has an order of its own, as that of results has.
    pub fn append(&mut self, leaf: Fingerprint) {
        let tile = match self.waiting.last_mut() {
            Some(tile) if !is_full(tile) => tile,
            _ => self.waiting.push_mut(blank(0, self.entries / Tile::WIDTH as u64)),
        };
        tile.hashes.push(leaf.to_bytes());
        self.last = Some(leaf);
        self.entries += 1;
    }

    /// How many leaves it has taken.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// Hands over the tiles that are complete so far.
    pub fn take_tiles(&mut self) -> Vec<Tile> {
        self.hash_waiting(self.waiting.partition_point(is_full));
        mem::take(&mut self.finished)
    }

    /// The root, and the tiles that were not taken yet.
    pub fn finish(mut self) -> (Root, Vec<Tile>) {
        self.hash_waiting(self.waiting.len());
        let mut row = 0;
        while let Some(tile) = self.edge.get(row) {
            match tile.hashes[..] {
                [root] if tile.id.index == 0 => return (Root(root), self.finished),
                [] => {}
                _ => self.close(row),
            }
            row += 1;
        }
        (Root::empty(), self.finished)
    }

    fn hash_waiting(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        let tiles: Vec<_> = self.waiting.drain(..count).collect();
        let roots = roots(&tiles, self.threads.map_or(1, NonZero::get));
        for (tile, root) in tiles.into_iter().zip(roots) {
            self.finished.push(tile);
            self.extend_edge(0, root);
        }
    }

    fn extend_edge(&mut self, row: usize, hash: [u8; 32]) {
        if row == self.edge.len() {
            self.edge.push(blank(row as u8 + 1, 0));
        }
        self.edge[row].hashes.push(hash);
        if is_full(&self.edge[row]) {
            self.close(row);
        }
    }

    fn close(&mut self, row: usize) {
        let TileId { level, index } = self.edge[row].id;
        let tile = mem::replace(&mut self.edge[row], blank(level, index + 1));
        let root = tile.root();
        self.finished.push(tile);
        self.extend_edge(row + 1, root);
    }
}

fn roots(tiles: &[Tile], threads: usize) -> Vec<[u8; 32]> {
    let hash = |share: &[Tile]| share.iter().map(Tile::root).collect::<Vec<_>>();
    let mut shares = tiles.chunks(tiles.len().div_ceil(threads).max(TILES_PER_THREAD));
    let ours = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let helpers: Vec<_> = shares.map(|share| scope.spawn(move || hash(share))).collect();
        let mut roots = hash(ours);
        for helper in helpers {
            roots.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        roots
    })
}

fn is_full(tile: &Tile) -> bool {
    tile.hashes.len() == Tile::WIDTH
}

fn blank(level: u8, index: u64) -> Tile {
    Tile { id: TileId { level, index }, hashes: Vec::with_capacity(Tile::WIDTH) }
}
