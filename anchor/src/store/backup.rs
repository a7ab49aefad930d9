//! Copying a whole installation to one SQLite file, and from one.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use fairplay_io::file;

use super::sql::{Row, Sql, Value};
use super::{Error, Incompatible, Location, Progress, Result, Sqlite, Store, schema};
use crate::day::Tally;
use crate::sys::drafts::{self, DraftFolder};
use crate::sys::durable;

/// Rows are inserted in batches of about this many bytes.
const BATCH_BYTES: usize = 1 << 18;

impl Location {
    /// Copies one snapshot into a draft in `folder`, in the format that the database has, so that a
    /// newer program can back up before it migrates.
    pub fn snapshot(&self, folder: &Path, progress: Progress<'_>) -> Result<Backup> {
        let source = self.connect()?;
        let draft = Draft::new(folder)?;
        let store = draft.open()?;
        source.read(|from| {
            let format = schema::existing_format(from, self)?;
            let runs = store.write(|to| {
                schema::create(to, format)?;
                copy(from, to, format, progress)
            })?;
            Ok(Backup { runs, is_current: format == schema::FORMAT, store, draft })
        })
    }

    /// Fails unless the database is absent or has never published or taken anything.
    pub fn require_unused(&self) -> Result<()> {
        match self.connect() {
            Err(Error::Missing(_)) => Ok(()),
            store => store?.read(|sql| require_unused(sql, self)),
        }
    }
}

/// A copy of the database that does not have its name yet.
pub struct Backup {
    pub runs: u64,
    is_current: bool,
    store: Store,
    draft: Draft,
}

impl Backup {
    /// The copy, unless it has an older format, which this version cannot read.
    pub fn store(&self) -> Option<&Store> {
        self.is_current.then_some(&self.store)
    }

    /// Makes it the new file `path`. A crash leaves no `path` or a whole one.
    pub fn keep(self, path: &Path) -> Result<()> {
        drop(self.store);
        // Unlike a plain rename, this refuses a file that has appeared meanwhile.
        let kept = tempfile::TempPath::try_from_path(self.draft.file())
            .and_then(|file| Ok(file.persist_noclobber(path)?))
            .and_then(|()| durable::sync_folder(path));
        Ok(kept.map_err(file::Error::on("create", path))?)
    }
}

/// A private copy of a backup, to be checked and changed before it becomes the database.
pub struct Restoration {
    pub store: Store,
    draft: Draft,
}

impl Restoration {
    /// Copies `backup` into `folder`, checks the file's structure, and migrates the copy.
    pub fn stage(backup: &Path, folder: &Path, progress: Progress<'_>) -> Result<Self> {
        let draft = Draft::new(folder)?;
        duplicate(backup, &draft.file())?;
        // A database that was rescued from a data folder has its newest runs in its log.
        if beside(backup, "-wal").exists() {
            duplicate(&beside(backup, "-wal"), &beside(&draft.file(), "-wal"))?;
        }
        let store = draft.open()?;
        let check = "PRAGMA integrity_check(1)";
        let outcome = store.read(|sql| sql.all(check, &[], |row| row.get::<String>(0)))?.concat();
        if outcome != "ok" {
            return Err(Error::damaged(outcome.replace('\n', " ")));
        }
        match store.read(|sql| schema::existing_format(sql, &backup.display())) {
            Err(Error::Missing(_)) => return Err(Incompatible::NotABackup.into()),
            format => format.and_then(|_| store.migrate(progress))?,
        }
        Ok(Self { store, draft })
    }

    /// Makes it the database at `location`. A crash leaves all of it there or none.
    ///
    /// The caller must lead, so that no daemon has the database that this replaces.
    pub fn install(self, location: &Location, progress: Progress<'_>) -> Result<()> {
        if let Some(file) = location.file() {
            location.require_unused()?;
            drop(self.store);
            return Ok(self.draft.replace(&file).map_err(file::Error::on("replace", &file))?);
        }
        let target = location.connect()?;
        self.store.read(|from| {
            target.write(|to| {
                require_unused(to, location)?;
                schema::create(to, schema::FORMAT)?;
                copy(from, to, schema::FORMAT, progress).map(drop)
            })
        })
    }
}

/// A database file in a folder of its own, which is removed with all that SQLite leaves in it.
struct Draft(DraftFolder);

impl Draft {
    fn new(parent: &Path) -> Result<Self> {
        let failed = file::Error::on("write in", parent);
        // An earlier try may have been killed, and left a whole copy that takes the room for this.
        drafts::sweep(parent);
        let draft = Self(drafts::folder(parent).map_err(failed)?);
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(draft.file())
            .map_err(failed)?;
        Ok(draft)
    }

    /// Takes the place of the database `file`, which must not be open.
    fn replace(self, file: &Path) -> io::Result<()> {
        // A log left by the old database would be replayed into the new one.
        for leftover in ["-wal", "-shm"].map(|suffix| beside(file, suffix)) {
            if leftover.exists() {
                fs::remove_file(leftover)?;
            }
        }
        durable::sync_folder(file)?;
        fs::rename(self.file(), file)?;
        durable::sync_folder(file)
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("draft.db")
    }

    fn open(&self) -> Result<Store> {
        Ok(Store::new(Box::new(Sqlite::open_single_file(&self.file())?), self.0.path().into()))
    }
}

fn duplicate(from: &Path, to: &Path) -> Result<(), file::Error> {
    let mut original = File::open(from).map_err(file::Error::on("read", from))?;
    let copied = File::create(to).and_then(|mut copy| {
        io::copy(&mut original, &mut copy)?;
        copy.sync_all()
    });
    copied.map_err(file::Error::on("write", to))
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn require_unused(sql: &mut dyn Sql, location: &Location) -> Result<()> {
    for table in ["evidence", "runs", "results", "commitments"] {
        let query = format!("SELECT 1 FROM {table} LIMIT 1");
        if sql.has_table(table)? && sql.one(&query, &[], |_| Ok(()))?.is_some() {
            return Err(Incompatible::HoldsData(location.to_string()).into());
        }
    }
    Ok(())
}

/// Copies every row of `format` into the same, empty tables, and gives the number of runs.
fn copy(
    from: &mut dyn Sql,
    to: &mut dyn Sql,
    format: usize,
    progress: Progress<'_>,
) -> Result<u64> {
    let tallies = from.all("SELECT tally FROM days", &[], |row| row.json::<Tally>(0))?;
    let total = tallies.iter().map(Tally::results).sum();
    let mut done = 0;
    for &table in schema::tables(format) {
        let mut batch = Batch::default();
        from.query_each(&format!("SELECT * FROM {table}"), &[&[]], &mut |_, row| {
            batch.push(row);
            if matches!(table, "runs" | "results") {
                done += 1;
                progress("copying", done, total);
            }
            if batch.bytes < BATCH_BYTES { Ok(()) } else { batch.insert(to, table) }
        })?;
        batch.insert(to, table)?;
    }
    Ok(tallies.iter().map(|tally| tally.runs.count).sum())
}

/// Rows that were copied out of a query, to be inserted together.
#[derive(Default)]
struct Batch {
    rows: Vec<Vec<Cell>>,
    bytes: usize,
}

enum Cell {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
}

impl Batch {
    fn push(&mut self, row: Row<'_>) {
        let own = |value: &Value<'_>| {
            let (cell, bytes) = match *value {
                Value::Null => (Cell::Null, 0),
                Value::Int(n) => (Cell::Int(n), 0),
                Value::Text(text) => (Cell::Text(text.into()), text.len()),
                Value::Blob(bytes) => (Cell::Blob(bytes.into()), bytes.len()),
            };
            self.bytes += size_of::<Cell>() + bytes;
            cell
        };
        let row = row.0.iter().map(own).collect();
        self.rows.push(row);
    }

    /// Empties itself into `table`.
    fn insert(&mut self, sql: &mut dyn Sql, table: &str) -> Result<()> {
        let Self { rows, .. } = std::mem::take(self);
        let Some(first) = rows.first() else { return Ok(()) };
        let slots: Vec<_> = (1..=first.len()).map(|n| format!("${n}")).collect();
        let sets: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().map(Cell::value).collect()).collect();
        sql.execute_each(&format!("INSERT INTO {table} VALUES ({})", slots.join(", ")), &sets)
    }
}

impl Cell {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(n) => Value::Int(*n),
            Self::Text(text) => Value::Text(text),
            Self::Blob(bytes) => Value::Blob(bytes),
        }
    }
}
