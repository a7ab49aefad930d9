//! The stored trees of frozen days, from which a proof reads a few tiles.

use fairplay_protocol::tree::{Proof, Root, Tile, TileId};
use fairplay_protocol::{Day, Fingerprint};

use super::sql::{Column, Sql, Value};
use super::{Error, Result, Store};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TreeKind {
    Runs = 0,
    Commitments = 1,
    Results = 2,
}

impl Store {
    pub fn tile(&self, day: Day, tree: TreeKind, id: TileId) -> Result<Tile> {
        self.read(|sql| load(sql, day, tree, id))
    }

    /// The proof of `leaf`, which should be in the sorted tree with `root` and `entries`. It is checked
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
                .map(|index| proof_at(sql, day, tree, index, entries))
                .transpose()
        })?;
        proof.filter(|proof| proof.verify(leaf, root, entries)).ok_or_else(|| {
            Error::damaged(format!("the stored tree of {day} does not prove {leaf}"))
        })
    }
}

pub(super) fn save(sql: &mut dyn Sql, day: Day, tree: TreeKind, tiles: &[Tile]) -> Result<()> {
    let upsert = "INSERT INTO tiles (day, tree, level, number, first_hash, hashes)
                  VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (day, tree, level, number)
                  DO UPDATE SET first_hash = excluded.first_hash, hashes = excluded.hashes";
    let row = |tile| {
        let [day, tree, level, number] = key(day, tree, Tile::id(tile));
        let hashes = tile.as_bytes();
        [day, tree, level, number, Value::Blob(&hashes[..32]), Value::Blob(hashes)]
    };
    sql.execute_each(upsert, &tiles.iter().map(row).collect::<Vec<_>>())
}

/// The path of the leaf at `index`, in a tree of `entries`. The caller checks it.
pub(super) fn proof_at(
    sql: &mut dyn Sql,
    day: Day,
    tree: TreeKind,
    index: u64,
    entries: u64,
) -> Result<Proof> {
    Proof::from_tiles(index, entries, |id| load(sql, day, tree, id))
}

/// Where `leaf` is among the tree's leaves, if it is there.
fn position(sql: &mut dyn Sql, day: Day, tree: TreeKind, leaf: Fingerprint) -> Result<Option<u64>> {
    let query = "SELECT number FROM tiles WHERE day = $1 AND tree = $2 AND level = 0
                 AND first_hash <= $3 ORDER BY first_hash DESC LIMIT 1";
    let params = [day.value(), Value::Int(tree as i64), leaf.value()];
    let Some(index) = sql.one(query, &params, |row| row.get::<u64>(0))? else { return Ok(None) };
    let within = load(sql, day, tree, TileId { level: 0, index })?.leaves().position(|l| l == leaf);
    Ok(within.map(|within| index.saturating_mul(Tile::WIDTH as u64).saturating_add(within as u64)))
}

fn key(day: Day, tree: TreeKind, id: TileId) -> [Value<'static>; 4] {
    [day.key().into(), tree as i64, id.level.into(), id.index.cast_signed()].map(Value::Int)
}

pub(super) fn load(sql: &mut dyn Sql, day: Day, tree: TreeKind, id: TileId) -> Result<Tile> {
    let query =
        "SELECT hashes FROM tiles WHERE day = $1 AND tree = $2 AND level = $3 AND number = $4";
    let bytes = sql.one(query, &key(day, tree, id), |row| row.get::<Vec<u8>>(0))?;
    bytes
        .and_then(|bytes| Tile::from_bytes(id, &bytes))
        .ok_or_else(|| Error::damaged(format!("a piece of {day}'s stored tree is missing")))
}
