//! SQLite in WAL mode, with an fsync on every commit.

mod checkpoint;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::sql::{Database, Row, Sql, Value, Work};
use super::{Error, Result};
use checkpoint::Checkpointer;

const IDLE_READERS: usize = 12;
const DURABLE: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;";

pub struct Sqlite {
    path: PathBuf,
    // These two go before the writer, whose closing then folds the log into the main file.
    readers: Mutex<Vec<Connection>>,
    checkpointer: Checkpointer,
    writer: Arc<Mutex<Connection>>,
}

impl Sqlite {
    /// Opens a database that exists.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(Error::Missing(path.display().to_string()));
        }
        Self::start(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    /// Opens a database, making an empty one if need be.
    pub fn create(path: &Path) -> Result<Self> {
        Self::start(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)
    }

    /// Opens a database that exists and has no other user. Each commit goes into the file itself,
    /// which can therefore be moved.
    pub fn open_single_file(path: &Path) -> Result<Self> {
        let database = Self::start(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.writer.lock().execute_batch("PRAGMA journal_mode = DELETE")?;
        Ok(database)
    }

    fn start(path: &Path, flags: OpenFlags) -> Result<Self> {
        let writer = connect(path, flags)?;
        writer.execute_batch(DURABLE)?;
        writer.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA cache_size = -16384;
             PRAGMA secure_delete = FAST;
             PRAGMA wal_autocheckpoint = 0;
             PRAGMA journal_size_limit = 268435456;",
        )?;
        let writer = Arc::new(Mutex::new(writer));
        let checkpointer = Checkpointer::new(path, writer.clone());
        Ok(Self { path: path.into(), readers: Mutex::default(), checkpointer, writer })
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(Duration::from_secs(3))?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite plans a statement anew for each value of a range's bound or of a limit.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

impl Database for Sqlite {
    fn read(&self, work: Work<'_>) -> Result<()> {
        let idle = self.readers.lock().pop();
        let mut reader =
            idle.map_or_else(|| connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        transact(&mut reader, TransactionBehavior::Deferred, work)?;
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
        Ok(())
    }

    fn write(&self, work: Work<'_>) -> Result<()> {
        let mut writer = self.writer.lock();
        let result = transact(&mut writer, TransactionBehavior::Immediate, work);
        if result.is_ok() {
            self.checkpointer.after_commit(&writer);
        }
        // A freeze writes in a tight loop, and must not starve the runs that wait.
        MutexGuard::unlock_fair(writer);
        result
    }

    fn erase(&self, work: Work<'_>) -> Result<()> {
        let mut writer = self.writer.lock();
        // Every write clears what it frees within a page. This clears whole pages too, which would
        // double the cost of dropping a large table.
        writer.execute_batch("PRAGMA secure_delete = ON")?;
        let result = transact(&mut writer, TransactionBehavior::Immediate, work);
        writer.execute_batch("PRAGMA secure_delete = FAST")?;
        result?;
        // The log holds earlier versions of the pages.
        let is_busy = writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        if is_busy.unwrap_or(true) {
            tracing::warn!("the database's log is in use, and keeps old pages until it is reused");
        }
        Ok(())
    }
}

fn transact(
    connection: &mut Connection,
    behavior: TransactionBehavior,
    work: Work<'_>,
) -> Result<()> {
    let transaction = connection.transaction_with_behavior(behavior)?;
    work(&mut Statements(&transaction))?;
    Ok(transaction.commit()?)
}

struct Statements<'a>(&'a Connection);

impl Sql for Statements<'_> {
    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        // A query, because the connection's cached schema misses what another has just made.
        let query = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = $1";
        Ok(self.0.prepare_cached(query)?.exists([name])?)
    }

    fn query_each(
        &mut self,
        sql: &str,
        sets: &[&[Value<'_>]],
        each: &mut dyn FnMut(usize, Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns = statement.column_count();
        for (position, params) in sets.iter().enumerate() {
            let mut rows = statement.query(rusqlite::params_from_iter(params.iter().map(param)))?;
            while let Some(row) = rows.next()? {
                let values = (0..columns).map(|i| value(row.get_ref(i)?));
                each(position, Row(&values.collect::<Result<Vec<_>>>()?))?;
            }
        }
        Ok(())
    }
}

fn value(stored: ValueRef<'_>) -> Result<Value<'_>> {
    let damaged = || Error::damaged("a stored value has the wrong type");
    Ok(match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(n) => Value::Int(n),
        ValueRef::Text(text) => Value::Text(str::from_utf8(text).map_err(|_| damaged())?),
        ValueRef::Blob(bytes) => Value::Blob(bytes),
        ValueRef::Real(_) => return Err(damaged()),
    })
}

fn param<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Null => ValueRef::Null,
        Value::Int(n) => ValueRef::Integer(n),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged(error),
            _ => Self::unavailable(error),
        }
    }
}

#[cfg(test)]
#[test]
fn every_commit_is_synced() {
    let folder = tempfile::tempdir().unwrap();
    let sqlite = Sqlite::create(&folder.path().join("db")).unwrap();
    let query = "SELECT * FROM pragma_journal_mode, pragma_synchronous";
    let modes = sqlite.writer.lock().query_row(query, [], |row| row.try_into());
    assert_eq!(modes, Ok(("wal".to_owned(), 2)));
}

#[cfg(test)]
#[test]
fn a_statement_is_planned_once_whatever_its_values() {
    let connection = connect(Path::new(":memory:"), OpenFlags::SQLITE_OPEN_READ_WRITE).unwrap();
    connection.execute_batch("CREATE TABLE t (a, b); CREATE INDEX i ON t (a, b)").unwrap();
    let mut query = connection.prepare("SELECT b FROM t WHERE a = $1 AND b > $2 LIMIT $3").unwrap();
    for n in 1..4 {
        query.exists([n, n, n]).unwrap();
    }
    assert_eq!(query.get_status(rusqlite::StatementStatus::RePrepare), 0);
}
