//! The stored trees of frozen days, from which a proof reads a few tiles.

use fairplay_protocol::tree::{Proof, Root, Tile, TileId};
use fairplay_protocol::{Day, Fingerprint};

use super::sql::{Column, Sql, Value};
use super::{Error, Result, Store, days};
use crate::day::DayState;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TreeKind {
    Runs = 0,
    Commitments = 1,
}

impl Store {
    /// Stores tiles for the closed day `seen`. A crash leaves some; they are unread until the day
    /// is frozen, and the next try overwrites them.
    pub fn put_tiles(&self, seen: &DayState, tree: TreeKind, tiles: &[Tile]) -> Result<()> {
        let upsert = "INSERT INTO tiles (day, tree, level, number, first_hash, hashes)
                      VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (day, tree, level, number)
                      DO UPDATE SET first_hash = excluded.first_hash, hashes = excluded.hashes";
        let row = |tile| {
            let [day, tree, level, number] = key(seen.day(), tree, Tile::id(tile));
            let hashes = tile.as_bytes();
            [day, tree, level, number, Value::Blob(&hashes[..32]), Value::Blob(hashes)]
        };
        let rows: Vec<_> = tiles.iter().map(row).collect();
        self.write(|sql| {
            days::require_unchanged(sql, seen)?;
            sql.execute_each(upsert, &rows)
        })
    }

    pub fn tile(&self, day: Day, tree: TreeKind, id: TileId) -> Result<Tile> {
        self.read(|sql| tile(sql, day, tree, id))
    }

    /// The proof of `leaf`, which should be in the tree with `root` and `entries`. It is checked
    /// before it is returned.
    pub fn proof(
        &self,
        day: Day,
        tree: TreeKind,
        leaf: Fingerprint,
        root: Root,
        entries: u64,
    ) -> Result<Proof> {
        let proof = self.read(|sql| {
            position(sql, day, tree, leaf)?
                .map(|index| Proof::from_tiles(index, entries, |id| tile(sql, day, tree, id)))
                .transpose()
        })?;
        proof.filter(|proof| proof.verify(leaf, root, entries)).ok_or_else(|| {
            Error::damaged(format!("the stored tree of {day} does not prove {leaf}"))
        })
    }

    /// The frozen day whose tree of runs has `leaf`, even if the run's own row is gone.
    pub fn frozen_day_of(&self, leaf: Fingerprint) -> Result<Option<Day>> {
        self.read(|sql| {
            let query = "SELECT day FROM days WHERE status IN ('frozen', 'sealed', 'final')";
            for day in sql.all(query, &[], |row| row.get(0))? {
                match position(sql, day, TreeKind::Runs, leaf) {
                    Ok(Some(_)) => return Ok(Some(day)),
                    // One day's damaged tree must not make every unknown run look damaged.
                    Ok(None) | Err(Error::Damaged(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(None)
        })
    }
}

/// Where `leaf` is among the tree's leaves, if it is there.
fn position(sql: &mut dyn Sql, day: Day, tree: TreeKind, leaf: Fingerprint) -> Result<Option<u64>> {
    let query = "SELECT number FROM tiles WHERE day = $1 AND tree = $2 AND level = 0
                 AND first_hash <= $3 ORDER BY first_hash DESC LIMIT 1";
    let params = [day.value(), Value::Int(tree as i64), leaf.value()];
    let Some(index) = sql.one(query, &params, |row| row.get::<u64>(0))? else { return Ok(None) };
    let within = tile(sql, day, tree, TileId { level: 0, index })?.leaves().position(|l| l == leaf);
    Ok(within.map(|within| index.saturating_mul(Tile::WIDTH as u64).saturating_add(within as u64)))
}

fn key(day: Day, tree: TreeKind, id: TileId) -> [Value<'static>; 4] {
    [day.key().into(), tree as i64, id.level.into(), id.index.cast_signed()].map(Value::Int)
}

fn tile(sql: &mut dyn Sql, day: Day, tree: TreeKind, id: TileId) -> Result<Tile> {
    let query =
        "SELECT hashes FROM tiles WHERE day = $1 AND tree = $2 AND level = $3 AND number = $4";
    let bytes = sql.one(query, &key(day, tree, id), |row| row.get::<Vec<u8>>(0))?;
    bytes
        .and_then(|bytes| Tile::from_bytes(id, &bytes))
        .ok_or_else(|| Error::damaged(format!("a piece of {day}'s stored tree is missing")))
}
