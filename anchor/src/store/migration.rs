//! From format 1 to format 2: moves every run into the table of results.
//!
//! A large database takes minutes, so the rows are copied in many small commits, beside the old
//! table. The last commit drops that table and raises the format. A kill before then leaves a whole
//! database of format 1, on which the older version still runs, and the next try goes on from the
//! last commit.

use fairplay_io::Sorter;
use fairplay_protocol::results::PlayerResult;
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Day, Fingerprint, Timestamp};

use super::results::{Form, FrozenKey, INDEX_COLUMNS, Indexed, RowId};
use super::sql::{Column, Row, Sql, Value, json};
use super::{Progress, Result, Store, agreement, days, derived, meta};
use crate::day::DayState;

pub const BOOKMARK_TABLE: &str = "migration";

/// It is a table and no entry of `meta`, so that a backup in format 1 leaves it out along with the
/// rows that it speaks of.
const BOOKMARKS: &str = "CREATE TABLE IF NOT EXISTS migration (
    day        BIGINT NOT NULL PRIMARY KEY,
    tally      TEXT   NOT NULL, -- the day's runs when its copy began
    next_shelf BIGINT NOT NULL,
    next_id    BIGINT NOT NULL
)";

/// How far a day has been copied. Format 1 keeps a day's runs on *shelves* of 8,192.
struct Bookmark {
    next_shelf: u64,
    next_id: RowId,
}

/// `tables` makes the tables of format 2. No daemon may be leading.
pub fn to_format_2(store: &Store, tables: &str, progress: Progress<'_>) -> Result<()> {
    store.write(|sql| sql.script(tables).and_then(|()| sql.script(BOOKMARKS)))?;
    loop {
        let days = store.all_days()?;
        copy_runs(store, &days, progress)?;
        index_frozen_days(store, &days, progress)?;
        if store.write(|sql| finish(sql, &days))? {
            return Ok(());
        }
    }
}

fn copy_runs(store: &Store, days: &[DayState], progress: Progress<'_>) -> Result<()> {
    let total = days.iter().map(|state| state.tally().runs.count).sum();
    let mut done = 0;
    for state in days.iter().filter(|state| state.opening().is_some()) {
        while let Some(copied) = store.write(|sql| copy_shelf(sql, state))? {
            progress("moving runs", done + copied, total);
        }
        done += state.tally().runs.count;
    }
    Ok(())
}

/// Copies the day's next shelf, and says how many of its runs are then copied. `None` if all are.
fn copy_shelf(sql: &mut dyn Sql, state: &DayState) -> Result<Option<u64>> {
    let day = state.day();
    let tally = json(&state.tally().runs);
    let Bookmark { next_shelf, mut next_id } = bookmark(sql, day, &tally)?;
    let query = "SELECT shelf FROM runs WHERE day = $1 AND shelf >= $2 ORDER BY shelf LIMIT 1";
    let Some(shelf) =
        sql.one(query, &[day.value(), next_shelf.value()], |row| row.get::<u64>(0))?
    else {
        return Ok(None);
    };

    let query = "SELECT fingerprint, score, received_at, player FROM runs
                 WHERE day = $1 AND shelf = $2 ORDER BY score DESC, fingerprint";
    let rows = sql.all(query, &[day.value(), shelf.value()], |row| {
        let id = next_id;
        next_id = id.next();
        Ok((id, Indexed::new(id, Form::Bare, &lenient_result(row)), row.get::<Vec<u8>>(0)?))
    })?;
    // The database copies the columns itself, so no taps pass through here and nothing is changed.
    let insert = format!(
        "INSERT INTO results (id, {INDEX_COLUMNS}, form, fingerprint, score, player, received_at,
             receipt_key, signature, steps, path, ending, state, taps)
         SELECT $1, $2, $3, $4, $5, CASE WHEN taps IS NULL THEN {} ELSE {} END, fingerprint, score,
             player, received_at, receipt_key, signature, steps, path, ending, state, taps
         FROM runs WHERE fingerprint = $6",
        Form::Bare as i64,
        Form::Whole as i64,
    );
    let sets = rows.iter().map(|(id, indexed, fingerprint)| {
        [&[id.value()][..], &indexed.values(), &[fingerprint.value()]].concat()
    });
    sql.execute_each(&insert, &sets.collect::<Vec<_>>())?;
    sql.execute(
        "INSERT INTO migration (day, tally, next_shelf, next_id) VALUES ($1, $2, $3, $4)
         ON CONFLICT (day) DO UPDATE SET next_shelf = excluded.next_shelf, next_id = excluded.next_id",
        &[day.value(), tally.value(), (shelf + 1).value(), next_id.value()],
    )?;
    Ok(Some(next_id.number()))
}

/// Where to go on. If the older version has added runs since the day's copy began, that starts over.
fn bookmark(sql: &mut dyn Sql, day: Day, tally: &str) -> Result<Bookmark> {
    let query = "SELECT tally, next_shelf, next_id FROM migration WHERE day = $1";
    let found = sql.one(query, &[day.value()], |row| {
        Ok((row.get::<String>(0)?, Bookmark { next_shelf: row.get(1)?, next_id: row.get(2)? }))
    })?;
    match found {
        Some((then, bookmark)) if then == tally => return Ok(bookmark),
        // As a script it may take as long as it needs. Both values are numbers of ours.
        Some(_) => sql.script(&format!(
            "DELETE FROM results WHERE id >= {} AND id < {}; DELETE FROM migration WHERE day = {}",
            RowId::first(day),
            RowId::beyond(day),
            day.key()
        ))?,
        None => {}
    }
    Ok(Bookmark { next_shelf: 0, next_id: RowId::first(day) })
}

/// A value that cannot be read must not keep all other days from being migrated. Its row is copied
/// as it is, so that `fairplay check` reports it afterwards as it did before.
fn lenient_result(row: Row<'_>) -> PlayerResult {
    PlayerResult::new(
        row.get(0).unwrap_or(Fingerprint::from_bytes([0; 32])),
        row.get(1).unwrap_or_default(),
        row.get(2).unwrap_or(Timestamp::new(0)),
        row.get(3).unwrap_or_default(),
    )
}

/// Fills `frozen_keys` from nothing, with one sort for all days.
fn index_frozen_days(store: &Store, days: &[DayState], progress: Progress<'_>) -> Result<()> {
    store.write(|sql| sql.script("DELETE FROM frozen_keys"))?;
    let frozen = || days.iter().filter(|state| state.frozen().is_some());
    let total = frozen().map(|state| state.tally().runs.count).sum();
    let mut keys = Sorter::new(store.0.scratch.clone());
    let mut read = 0;
    for day in frozen().map(DayState::day) {
        let query = "SELECT run_key, id FROM results WHERE id >= $1 AND id < $2";
        let ids = [RowId::first(day), RowId::beyond(day)];
        let params: [Value<'_>; 2] = ids.each_ref().map(Column::value);
        store.read(|sql| {
            sql.rows_of_each(query, &[params], |_, row| {
                read += 1;
                progress("sorting runs", read, total);
                Ok(keys.push(FrozenKey(row.get(0)?, row.get(1)?))?)
            })
        })?;
    }
    let mut written = 0;
    derived::in_commits(keys, |batch| {
        written += batch.len() as u64;
        store.write(|sql| derived::save_keys(sql, batch))?;
        progress("indexing runs", written, total);
        Ok(())
    })
}

/// Makes it a database of format 2, unless it has changed since `copied` was read: an older replica
/// that does not lead may still be taking runs.
fn finish(sql: &mut dyn Sql, copied: &[DayState]) -> Result<bool> {
    let mut days = days::all(sql)?;
    let runs = |days: &[DayState]| {
        let runs = days.iter().map(|state| (state.day(), state.tally().runs, state.status()));
        runs.filter(|(_, runs, _)| runs.count > 0).collect::<Vec<_>>()
    };
    if runs(&days) != runs(copied) {
        return Ok(false);
    }
    // Format 1 knows only the root that the chain has for a restored day. Holding the day anew makes
    // the sealer read its manifest's hash too, which shows whether it was sealed with results.
    for state in days.iter_mut().filter(|state| state.status() == Status::Open) {
        if let Some(hold) = state.on_chain().and(state.held()).cloned() {
            state.hold(hold)?;
            days::save(sql, state)?;
        }
    }
    agreement::migrate(sql)?;
    sql.script("DROP TABLE runs; DROP TABLE migration")?;
    meta::FORMAT.set(sql, &2).map(|()| true)
}
