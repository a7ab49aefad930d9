//! Sorting on disk, for what does not fit in memory.

use fairplay_io::{Record, Sorter, file};

use crate::facts::{Fact, Unknown};

/// A sort that remembers a full disk, so that the checks which do not need it can go on.
pub struct Pile<T>(Fact<Sorter<T>>);

impl<T: Record> Pile<T> {
    pub fn new() -> Self {
        Self(Ok(Sorter::new(std::env::temp_dir())))
    }

    pub fn add(&mut self, record: T) {
        if let Ok(sorter) = &mut self.0
            && let Err(why) = sorter.push(record)
        {
            self.0 = Err(Unknown::new(why));
        }
    }

    /// Shows `each` all the records in ascending order.
    pub fn drain(self, mut each: impl FnMut(T)) -> Fact<()> {
        let drained = self.0?.drain(|record| {
            each(record);
            Ok::<_, file::Error>(())
        });
        drained.map_err(Unknown::new)
    }

    /// Shows `check` the records in ascending order, until it finds a fault.
    pub fn first_fault<F>(self, mut check: impl FnMut(T) -> Result<(), F>) -> Fact<Option<F>> {
        let mut fault = None;
        self.drain(|record| fault = fault.take().or_else(|| check(record).err()))?;
        Ok(fault)
    }
}
