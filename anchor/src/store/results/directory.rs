//! Which segments of an open day may hold a key, so that a look-up need not try them all.
//!
//! It lives in memory, at about four bytes a row, and knows only segments that are full. Their keys
//! never change, so it cannot be wrong, whatever other processes write. A segment that it does not
//! know yet is simply tried.

use std::collections::BTreeMap;
use std::ops::Range;

use fairplay_protocol::Day;
use parking_lot::RwLock;

use super::keys::{Key, RowId};
use crate::store::Result;
use crate::store::sql::{Column, Sql};

const BUCKETS: usize = 1 << 16;

/// A bucket grows by this many entries. Doubling would leave up to half of the memory unused.
const GROWTH: usize = 16;

/// The column that a directory is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyColumn {
    Run,
    Player,
}

impl KeyColumn {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run_key",
            Self::Player => "player_key",
        }
    }
}

#[derive(Default)]
pub struct Directories(RwLock<BTreeMap<(Day, KeyColumn), Directory>>);

impl Directories {
    /// Reads the full segments among `ids` that it does not know yet.
    pub fn catch_up(
        &self,
        sql: &mut dyn Sql,
        day: Day,
        column: KeyColumn,
        ids: &Range<RowId>,
    ) -> Result<()> {
        let name = column.name();
        let query = format!(
            "SELECT {name} FROM results WHERE segment = $1 AND {name} >= 0 ORDER BY {name}"
        );
        loop {
            let known = self.0.read().get(&(day, column)).map_or(0, |it| it.segments);
            let segment = ids.start.segment() + u64::from(known);
            if segment >= ids.end.segment() || known == u16::MAX {
                return Ok(());
            }
            let keys = sql.all(&query, &[segment.value()], |row| row.get(0))?;
            let mut all = self.0.write();
            let directory = all.entry((day, column)).or_default();
            // Another thread may have read the same segment meanwhile.
            if directory.segments == known {
                directory.add_segment(keys);
            }
        }
    }

    /// Frees the memory of the days that are no longer open.
    pub fn retain(&self, is_open: impl Fn(Day) -> bool) {
        self.0.write().retain(|(day, _), _| is_open(*day));
    }

    /// Shows `each` the segments among `ids` that may hold `key`.
    pub fn candidates(
        &self,
        day: Day,
        column: KeyColumn,
        ids: &Range<RowId>,
        key: Key,
        each: impl FnMut(u64),
    ) {
        let all = self.0.read();
        let directory = all.get(&(day, column));
        let Range { start, end } = RowId::segments(ids);
        let likely = directory.into_iter().flat_map(|it| it.find(key));
        let unknown = start + directory.map_or(0, |it| it.segments.into())..end;
        likely.map(|nth| start + u64::from(nth)).chain(unknown).for_each(each);
    }
}

/// 32 bits of each key: 16 choose its bucket, and 16 are kept there beside its segment's number.
struct Directory {
    segments: u16,
    buckets: Vec<Vec<(u16, u16)>>,
}

impl Default for Directory {
    fn default() -> Self {
        Self { segments: 0, buckets: vec![Vec::new(); BUCKETS] }
    }
}

impl Directory {
    fn add_segment(&mut self, mut keys: Vec<Key>) {
        keys.dedup();
        for (bucket, tag) in keys.into_iter().map(split) {
            let bucket = &mut self.buckets[bucket];
            if bucket.len() == bucket.capacity() {
                bucket.reserve_exact(GROWTH);
            }
            bucket.push((tag, self.segments));
        }
        self.segments += 1;
    }

    fn find(&self, key: Key) -> impl Iterator<Item = u16> {
        let (bucket, wanted) = split(key);
        self.buckets[bucket].iter().filter(move |(tag, _)| *tag == wanted).map(|(_, nth)| *nth)
    }
}

fn split(key: Key) -> (usize, u16) {
    let bits = key.low_bits();
    ((bits >> 16) as usize, bits as u16)
}
