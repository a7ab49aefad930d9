//! Adds up a bundle's runs, and shows whether a fingerprint is among them.

use std::cmp::Reverse;
use std::collections::HashMap;

use fairplay_protocol::tree::{Builder, Proof, Root, Tile, TileId, Unsorted};
use fairplay_protocol::{Fingerprint, Run, Score};
use serde::{Deserialize, Serialize};

use crate::day::Summary;

/// A leaf, and its proof.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    pub fingerprint: Fingerprint,
    #[serde(flatten)]
    pub proof: Proof,
}

/// The leaves on either side of where a fingerprint would be. At an end of the tree one is missing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub below: Option<Leaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Leaf>,
}

impl Gap {
    /// Whether it proves that `fingerprint` is not in its place in the sealed tree.
    pub fn excludes(&self, fingerprint: Fingerprint, root: Root, entries: u64) -> bool {
        let Self { below, above } = self;
        let is_leaf = |leaf: &Leaf| leaf.proof.verify(leaf.fingerprint, root, entries);
        below.iter().all(|leaf| is_leaf(leaf) && leaf.fingerprint < fingerprint)
            && above.iter().all(|leaf| is_leaf(leaf) && leaf.fingerprint > fingerprint)
            && below.as_ref().map_or(0, |leaf| leaf.proof.index + 1)
                == above.as_ref().map_or(entries, |leaf| leaf.proof.index)
    }
}

#[derive(Debug, PartialEq)]
pub enum Place {
    Present(Proof),
    Absent(Gap),
}

/// What runs in leaf order add up to.
#[derive(Default)]
pub struct Adder {
    tree: Builder,
    best: Option<(Score, Reverse<Fingerprint>)>,
    bare: u64,
    search: Option<Search>,
}

/// Keeps only the tiles that the proofs around one fingerprint need.
struct Search {
    target: Fingerprint,
    /// How many leaves are below the target, and the last of them.
    position: u64,
    below: Option<Fingerprint>,
    /// The first run that is not below it.
    next: Option<Run>,
    tiles: HashMap<TileId, Tile>,
}

pub struct Sum {
    pub summary: Summary,
    pub best: Option<Fingerprint>,
    /// How many runs are only a fingerprint and a score.
    pub bare: u64,
    /// Where the fingerprint that was sought is, or would be.
    pub place: Option<Place>,
    /// The run that was sought.
    pub run: Option<Run>,
}

impl Adder {
    pub fn seeking(target: Fingerprint) -> Self {
        let search = Search { target, position: 0, below: None, next: None, tiles: HashMap::new() };
        Self { search: Some(search), ..Self::default() }
    }

    pub fn entries(&self) -> u64 {
        self.tree.entries()
    }

    pub fn push(&mut self, run: &Run) -> Result<(), Unsorted> {
        self.tree.push(run.fingerprint)?;
        self.best = self.best.max(Some((run.score, Reverse(run.fingerprint))));
        self.bare += u64::from(run.play.is_none());
        let tiles = self.tree.take_tiles();
        if let Some(search) = &mut self.search {
            if run.fingerprint < search.target {
                (search.position, search.below) = (search.position + 1, Some(run.fingerprint));
            } else if search.next.is_none() {
                search.next = Some(run.clone());
            }
            search.keep(tiles);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Sum {
        let entries = self.tree.entries();
        let (root, tiles) = self.tree.finish();
        let place = self.search.as_mut().and_then(|search| {
            search.keep(tiles);
            search.place(entries)
        });
        Sum {
            summary: Summary {
                root,
                entries,
                top_score: self.best.map_or(0, |(score, _)| score.get()),
            },
            best: self.best.map(|(_, Reverse(fingerprint))| fingerprint),
            bare: self.bare,
            place,
            run: self
                .search
                .and_then(|search| search.next.filter(|run| run.fingerprint == search.target)),
        }
    }
}

impl Search {
    fn keep(&mut self, tiles: Vec<Tile>) {
        if tiles.is_empty() {
            return;
        }
        self.tiles.extend(tiles.into_iter().map(|tile| (tile.id(), tile)));
        let leaves = [self.position.saturating_sub(1), self.position];
        self.tiles.retain(|id, _| {
            let span = (Tile::WIDTH as u64).saturating_pow(u32::from(id.level) + 1);
            leaves.iter().any(|leaf| leaf / span == id.index)
        });
    }

    fn place(&self, entries: u64) -> Option<Place> {
        let leaf = |fingerprint, index| {
            let proof =
                Proof::from_tiles(index, entries, |id| self.tiles.get(&id).cloned().ok_or(()))?;
            Ok::<_, ()>(Leaf { fingerprint, proof })
        };
        let below = self.below.map(|below| leaf(below, self.position - 1)).transpose().ok()?;
        Some(
            match self
                .next
                .as_ref()
                .map(|next| leaf(next.fingerprint, self.position))
                .transpose()
                .ok()?
            {
                Some(found) if found.fingerprint == self.target => Place::Present(found.proof),
                above => Place::Absent(Gap { below, above }),
            },
        )
    }
}
