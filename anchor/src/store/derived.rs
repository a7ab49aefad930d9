//! What a day's rows give when it freezes, and is stored so that a read need not compute it again.

use fairplay_io::Sorter;
use fairplay_protocol::Day;
use fairplay_protocol::tree::Tile;

use super::results::{FrozenKey, Page};
use super::sql::{Column, Sql, Value};
use super::{Result, Store, TreeKind, days, tiles};
use crate::day::DayState;

/// Each key may land on a page of its own, so more in one commit would keep runs waiting.
const KEYS_PER_COMMIT: usize = 4096;

/// As much of it as one commit stores.
#[derive(Clone, Copy)]
pub enum Derived<'a> {
    Tiles(TreeKind, &'a [Tile]),
    Pages(&'a [Page]),
    Keys(&'a [FrozenKey]),
}

impl Derived<'_> {
    /// Whether only a day with sealed results has it.
    pub(super) fn is_of_leaderboard(self) -> bool {
        matches!(self, Self::Tiles(TreeKind::Results, _) | Self::Pages(_))
    }

    pub(super) fn save(self, sql: &mut dyn Sql, day: Day) -> Result<()> {
        match self {
            Self::Tiles(tree, tiles) => tiles::save(sql, day, tree, tiles),
            Self::Pages(pages) => pages.iter().try_for_each(|page| page.save(sql, day)),
            Self::Keys(keys) => save_keys(sql, keys),
        }
    }
}

impl Store {
    /// Stores a part for the closed day `seen`. A crash leaves some parts. Tiles and pages are unread
    /// until the day is frozen, and the next try overwrites them. Keys are right whenever they are read.
    pub fn put_derived(&self, seen: &DayState, part: Derived<'_>) -> Result<()> {
        self.write(|sql| {
            days::require_unchanged(sql, seen)?;
            part.save(sql, seen.day())
        })
    }

    /// Whether `part` is what is stored for `day`.
    pub(super) fn has_derived(&self, day: Day, part: Derived<'_>) -> Result<bool> {
        self.read(|sql| {
            let mut is_same = true;
            match part {
                Derived::Tiles(tree, tiles) => {
                    for tile in tiles {
                        is_same &= tiles::load(sql, day, tree, tile.id())? == *tile;
                    }
                }
                Derived::Pages(pages) => {
                    for page in pages {
                        is_same &= Page::load(sql, day, page.number)? == *page;
                    }
                }
                Derived::Keys(keys) => {
                    let query = "SELECT id FROM frozen_keys WHERE run_key = $1 AND id = $2";
                    is_same = !sql.one_each(query, &rows(keys), |_| Ok(()))?.contains(&None);
                }
            }
            Ok(is_same)
        })
    }
}

pub(super) fn save_keys(sql: &mut dyn Sql, keys: &[FrozenKey]) -> Result<()> {
    let insert = "INSERT INTO frozen_keys (run_key, id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    sql.execute_each(insert, &rows(keys))
}

/// Hands `keep` the keys in their table's order, so that each of its pages is written once.
pub(super) fn in_commits(
    keys: Sorter<FrozenKey>,
    mut keep: impl FnMut(&[FrozenKey]) -> Result<()>,
) -> Result<()> {
    let mut batch = Vec::new();
    keys.drain(|key| {
        batch.push(key);
        if batch.len() < KEYS_PER_COMMIT { Ok(()) } else { keep(&std::mem::take(&mut batch)) }
    })?;
    if batch.is_empty() { Ok(()) } else { keep(&batch) }
}

fn rows(keys: &[FrozenKey]) -> Vec<[Value<'_>; 2]> {
    keys.iter().map(|FrozenKey(key, id)| [key.value(), id.value()]).collect()
}
