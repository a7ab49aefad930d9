//! Sorts any number of records in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fairplay_protocol::Fingerprint;
use fairplay_protocol::tree::{Root, Tile};

use crate::{Tiler, file};

/// A value that can wait in a temporary file.
pub trait Record: Ord + Sized {
    /// How many are sorted in memory at a time.
    const IN_MEMORY: usize;

    fn write(&self, out: &mut impl Write) -> io::Result<()>;

    /// Reads what [`Record::write`] wrote.
    fn read(input: &mut impl Read) -> io::Result<Self>;

    /// A number that never falls as records rise. It nearly always decides a comparison, in one
    /// instruction instead of a `memcmp`.
    fn head(&self) -> u64;
}

/// For bytes that are laid out to sort as they should. There must be at least eight.
impl<const N: usize> Record for [u8; N] {
    const IN_MEMORY: usize = (16 << 20) / N;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self)
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut bytes = [0; N];
        input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn head(&self) -> u64 {
        u64::from_be_bytes(self.as_chunks().0[0])
    }
}

impl Record for Fingerprint {
    /// 32 MiB.
    const IN_MEMORY: usize = 1 << 20;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.as_bytes().write(out)
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        Record::read(input).map(Self::from_bytes)
    }

    fn head(&self) -> u64 {
        self.as_bytes().head()
    }
}

/// A merge sort that keeps in a temporary file what does not fit in memory.
pub struct Sorter<T = Fingerprint> {
    scratch: PathBuf,
    capacity: usize,
    unsorted: Vec<T>,
    /// Sorted stretches of `capacity` each. The file has no name, so a crash leaves nothing of it.
    spilled: Option<File>,
    /// Where in that file each stretch begins.
    starts: Vec<u64>,
}

impl<T: Record> Sorter<T> {
    /// Its temporary file goes into the folder `scratch`.
    pub fn new(scratch: PathBuf) -> Self {
        Self::with_capacity(scratch, T::IN_MEMORY)
    }

    /// As [`Sorter::new`], with at most `capacity` records in memory.
    pub fn with_capacity(scratch: PathBuf, capacity: usize) -> Self {
        Self { scratch, capacity, unsorted: Vec::new(), spilled: None, starts: Vec::new() }
    }

    pub fn push(&mut self, record: T) -> Result<(), file::Error> {
        if self.unsorted.len() == self.capacity {
            self.spill().map_err(failure_in(&self.scratch))?;
        }
        self.unsorted.push(record);
        Ok(())
    }

    /// Shows `each` all the records, ascending. Repeats are shown too.
    pub fn drain<E: From<file::Error>>(
        mut self,
        mut each: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.sort();
        let Some(file) = &self.spilled else {
            return self.unsorted.into_iter().try_for_each(each);
        };
        let mut stretches: Vec<Box<dyn Iterator<Item = io::Result<T>>>> =
            vec![Box::new(self.unsorted.into_iter().map(Ok))];
        for &position in &self.starts {
            let mut input = BufReader::new(Stretch { file, position });
            stretches.push(Box::new((0..self.capacity).map(move |_| T::read(&mut input))));
        }
        let failed = failure_in(&self.scratch);
        let count = stretches.len();
        let mut next = |stretch: usize| {
            let record = stretches[stretch].next().transpose().map_err(failed)?;
            Ok::<_, file::Error>(record.map(|record| Reverse((record.head(), record, stretch))))
        };
        let mut heads = BinaryHeap::new();
        for stretch in 0..count {
            heads.extend(next(stretch)?);
        }
        while let Some(Reverse((_, record, stretch))) = heads.pop() {
            each(record)?;
            heads.extend(next(stretch)?);
        }
        // Freeing a large file at once would keep a database's commit waiting.
        let shrink = |&start: &u64| file.set_len(start).and_then(|()| file.sync_data());
        Ok(self.starts.iter().rev().try_for_each(shrink).map_err(failed)?)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.sort();
        let file = self.spilled.take().map_or_else(|| tempfile::tempfile_in(&self.scratch), Ok)?;
        let file = self.spilled.insert(file);
        self.starts.push(file.stream_position()?);
        let mut out = file::syncing_writer(file);
        self.unsorted.drain(..).try_for_each(|record| record.write(&mut out))?;
        out.into_inner()?;
        // Unsynced ends of many stretches would add up, and keep a database's commit waiting.
        file.sync_data()
    }

    fn sort(&mut self) {
        self.unsorted.sort_unstable_by(|a, b| a.head().cmp(&b.head()).then_with(|| a.cmp(b)));
    }
}

impl Sorter<Fingerprint> {
    /// The root of the distinct fingerprints. `keep` is handed the tree's tiles as they are made.
    pub fn into_root<E: From<file::Error>>(
        self,
        keep: impl FnMut(&[Tile]) -> Result<(), E>,
    ) -> Result<Root, E> {
        let mut tiler = Tiler::new(keep);
        let mut last = None;
        self.drain(
            |leaf| if last.replace(leaf) == Some(leaf) { Ok(()) } else { tiler.push(leaf) },
        )?;
        tiler.finish()
    }
}

/// Reads from a position of its own, so that all stretches can share one open file.
struct Stretch<'a> {
    file: &'a File,
    position: u64,
}

impl Read for Stretch<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(bytes, self.position).inspect(|read| self.position += *read as u64)
    }
}

fn failure_in(scratch: &Path) -> impl Fn(io::Error) -> file::Error + Copy {
    file::Error::on("use a temporary file in", scratch)
}

#[cfg(test)]
#[test]
fn spilling_changes_nothing() {
    let leaves = || (0..1000u32).map(|i| Fingerprint::of(&(i % 700).to_be_bytes()));
    let mut expected: Vec<_> = leaves().collect();
    expected.sort();
    let tree: fairplay_protocol::tree::Tree = leaves().collect();
    for capacity in [64, 500, 1000, Fingerprint::IN_MEMORY] {
        let filled = || {
            let mut sorter = Sorter::with_capacity(std::env::temp_dir(), capacity);
            leaves().for_each(|leaf| sorter.push(leaf).unwrap());
            sorter
        };
        let mut sorted = Vec::new();
        let keep = |leaf| {
            sorted.push(leaf);
            Ok::<_, file::Error>(())
        };
        filled().drain(keep).unwrap();
        assert_eq!(sorted, expected);
        assert_eq!(filled().into_root(|_| Ok::<_, file::Error>(())).unwrap(), tree.root());
    }
}
