//! Sorts any number of fingerprints in bounded memory, and builds their tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;

use fairplay_protocol::Fingerprint;
use fairplay_protocol::tree::{Builder, Root, Tile};

use crate::file;

/// 32 MiB of fingerprints.
const IN_MEMORY: usize = 1 << 20;

/// How many tiles are handed over at a time: few enough that storing them stalls no other write.
const TILE_BATCH: usize = 64;

/// A merge sort that keeps in temporary files what does not fit in memory.
pub struct Sorter {
    scratch: PathBuf,
    capacity: usize,
    unsorted: Vec<Fingerprint>,
    /// Sorted stretches of `capacity` each. Their files have no name, so a crash leaves none.
    spilled: Vec<File>,
}

impl Sorter {
    /// Its temporary files go into the folder `scratch`.
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, capacity: IN_MEMORY, unsorted: Vec::new(), spilled: Vec::new() }
    }

    pub fn push(&mut self, fingerprint: Fingerprint) -> Result<(), file::Error> {
        if self.unsorted.len() == self.capacity {
            self.spill().map_err(failure_in(&self.scratch))?;
        }
        self.unsorted.push(fingerprint);
        Ok(())
    }

    /// The root of the distinct fingerprints. `keep` is handed the tree's tiles as they are made.
    pub fn into_root<E: From<file::Error>>(
        self,
        mut keep: impl FnMut(&[Tile]) -> Result<(), E>,
    ) -> Result<Root, E> {
        let mut builder =
            thread::available_parallelism().map(Builder::with_threads).unwrap_or_default();
        self.drain(|leaf| {
            builder.push(leaf).expect("the leaves come sorted and distinct");
            if builder.entries().is_multiple_of((TILE_BATCH * Tile::WIDTH) as u64) {
                keep(&builder.take_tiles())?;
            }
            Ok::<(), E>(())
        })?;
        let (root, rest) = builder.finish();
        if !rest.is_empty() {
            keep(&rest)?;
        }
        Ok(root)
    }

    /// How many of the fingerprints are distinct.
    pub fn into_count(self) -> Result<u64, file::Error> {
        let mut count = 0;
        self.drain(|_| {
            count += 1;
            Ok(())
        })
        .map(|()| count)
    }

    /// Shows `each` the distinct fingerprints, ascending.
    fn drain<E: From<file::Error>>(
        mut self,
        mut each: impl FnMut(Fingerprint) -> Result<(), E>,
    ) -> Result<(), E> {
        self.sort();
        let mut stretches: Vec<Box<dyn Iterator<Item = io::Result<Fingerprint>>>> =
            vec![Box::new(self.unsorted.into_iter().map(Ok))];
        for mut file in self.spilled.into_iter().map(BufReader::new) {
            stretches.push(Box::new((0..self.capacity).map(move |_| {
                let mut bytes = [0; 32];
                file.read_exact(&mut bytes).map(|()| Fingerprint::from_bytes(bytes))
            })));
        }
        let failed = failure_in(&self.scratch);
        let mut heads = BinaryHeap::new();
        for (i, stretch) in stretches.iter_mut().enumerate() {
            heads
                .extend(stretch.next().transpose().map_err(failed)?.map(|leaf| Reverse((leaf, i))));
        }
        let mut last = None;
        while let Some(Reverse((leaf, i))) = heads.pop() {
            if last.replace(leaf) != Some(leaf) {
                each(leaf)?;
            }
            heads.extend(
                stretches[i].next().transpose().map_err(failed)?.map(|leaf| Reverse((leaf, i))),
            );
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        self.sort();
        let mut file = tempfile::tempfile_in(&self.scratch)?;
        let mut out = file::syncing_writer(&file);
        self.unsorted.drain(..).try_for_each(|leaf| out.write_all(leaf.as_bytes()))?;
        out.into_inner()?;
        file.rewind()?;
        self.spilled.push(file);
        Ok(())
    }

    fn sort(&mut self) {
        // The first eight bytes nearly always decide, in one instruction instead of a `memcmp`.
        let head = |leaf: &Fingerprint| u64::from_be_bytes(leaf.as_bytes().as_chunks().0[0]);
        self.unsorted.sort_unstable_by(|a, b| head(a).cmp(&head(b)).then_with(|| a.cmp(b)));
    }
}

fn failure_in(scratch: &Path) -> impl Fn(io::Error) -> file::Error + Copy {
    file::Error::on("use a temporary file in", scratch)
}

#[cfg(test)]
#[test]
fn spilling_changes_nothing() {
    let leaves = || (0..1000u32).map(|i| Fingerprint::of(&(i % 700).to_be_bytes()));
    let expected: fairplay_protocol::tree::Tree = leaves().collect();
    for capacity in [64, 500, 1000, IN_MEMORY] {
        let mut sorter = Sorter { capacity, ..Sorter::new(std::env::temp_dir()) };
        leaves().for_each(|leaf| sorter.push(leaf).unwrap());
        let mut sorted = Vec::new();
        let keep = |leaf| {
            sorted.push(leaf);
            Ok::<_, file::Error>(())
        };
        sorter.drain(keep).unwrap();
        assert_eq!(sorted, expected.leaves());
    }
}
