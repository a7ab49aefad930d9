//! Sorts any number of fingerprints in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;

use fairplay_protocol::Fingerprint;

use crate::durable;

/// 32 MiB of fingerprints.
const IN_MEMORY: usize = 1 << 20;

pub struct Sorter {
    scratch: PathBuf,
    capacity: usize,
    unsorted: Vec<Fingerprint>,
    /// Sorted stretches of `capacity` each, in files without a name, which a crash cannot leave.
    spilled: Vec<File>,
}

impl Sorter {
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, capacity: IN_MEMORY, unsorted: Vec::new(), spilled: Vec::new() }
    }

    pub fn push(&mut self, fingerprint: Fingerprint) -> io::Result<()> {
        if self.unsorted.len() == self.capacity {
            self.sort();
            let mut file = tempfile::tempfile_in(&self.scratch)?;
            let mut out = durable::paced(&file);
            self.unsorted.drain(..).try_for_each(|leaf| out.write_all(leaf.as_bytes()))?;
            out.into_inner()?;
            file.rewind()?;
            self.spilled.push(file);
        }
        self.unsorted.push(fingerprint);
        Ok(())
    }

    /// Shows `each` the distinct fingerprints, ascending.
    pub fn drain<E: From<io::Error>>(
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
        let mut heads = BinaryHeap::new();
        for (i, stretch) in stretches.iter_mut().enumerate() {
            heads.extend(stretch.next().transpose()?.map(|leaf| Reverse((leaf, i))));
        }
        let mut last = None;
        while let Some(Reverse((leaf, i))) = heads.pop() {
            if last.replace(leaf) != Some(leaf) {
                each(leaf)?;
            }
            heads.extend(stretches[i].next().transpose()?.map(|leaf| Reverse((leaf, i))));
        }
        Ok(())
    }

    fn sort(&mut self) {
        // The first eight bytes nearly always decide, in one instruction instead of a `memcmp`.
        let head = |leaf: &Fingerprint| u64::from_be_bytes(leaf.as_bytes().as_chunks().0[0]);
        self.unsorted.sort_unstable_by(|a, b| head(a).cmp(&head(b)).then_with(|| a.cmp(b)));
    }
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
            io::Result::Ok(())
        };
        sorter.drain(keep).unwrap();
        assert_eq!(sorted, expected.leaves());
    }
}
