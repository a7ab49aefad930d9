//! Folding the log into the main file, beside the writer.
//!
//! SQLite would do it inside a commit, and every request would wait for it. A commit is durable
//! once it is in the log, so a crash at any point here loses nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};

use super::{DURABLE, Result, connect};

/// 32 MiB. A longer log saves little more, by holding several versions of one page.
const LOG_PAGES: i64 = 8192;
/// Each pass copies what was written during the one before, and so is shorter.
const PASSES: usize = 3;
const CHECKPOINT: &str = "PRAGMA wal_checkpoint(PASSIVE)";

pub struct Checkpointer {
    path: PathBuf,
    writer: Arc<Mutex<Connection>>,
    running: Mutex<Option<JoinHandle<()>>>,
}

impl Checkpointer {
    pub fn new(path: &Path, writer: Arc<Mutex<Connection>>) -> Self {
        Self { path: path.into(), writer, running: Mutex::default() }
    }

    /// Starts a checkpoint if the log is long and none is running. One that fails leaves the log
    /// long, so the next commit tries again.
    pub fn after_commit(&self, writer: &Connection) {
        let mut running = self.running.lock();
        let is_idle = running.as_ref().is_none_or(JoinHandle::is_finished);
        if is_idle && log_pages(writer).is_ok_and(|pages| pages >= LOG_PAGES) {
            let path = self.path.clone();
            let writer = self.writer.clone();
            let work = move || {
                if let Err(error) = checkpoint(&path, &writer) {
                    tracing::debug!("the database's log keeps growing, because {error}");
                }
            };
            *running = thread::Builder::new().name("checkpoint".into()).spawn(work).ok();
        }
    }

    fn wait(&self) {
        let running = self.running.lock().take();
        drop(running.map(JoinHandle::join));
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        self.wait();
    }
}

fn checkpoint(path: &Path, writer: &Mutex<Connection>) -> Result<()> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch(DURABLE)?;
    (0..PASSES).try_for_each(|_| connection.execute_batch(CHECKPOINT))?;
    // The log starts over only after a pass that no commit overtakes.
    let _pause = writer.lock();
    Ok(connection.execute_batch(CHECKPOINT)?)
}

fn log_pages(connection: &Connection) -> rusqlite::Result<i64> {
    connection.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?.query_row([], |row| row.get(1))
}

#[cfg(test)]
#[test]
fn a_long_log_is_folded_in_and_starts_over() {
    use crate::store::sql::Database;

    let folder = tempfile::tempdir().unwrap();
    let sqlite = super::Sqlite::create(&folder.path().join("db")).unwrap();
    let write = |script: &str| {
        sqlite.write(&mut |sql| sql.script(script)).unwrap();
        sqlite.checkpointer.wait();
        let folded = std::fs::metadata(&sqlite.path).unwrap().len();
        (log_pages(&sqlite.writer.lock()).unwrap(), folded >> 20)
    };
    let (log, folded) = write("CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(20 << 20))");
    assert!(log > 5000 && folded == 0, "{log} pages, {folded} MiB");
    assert_eq!(write("INSERT INTO t VALUES (zeroblob(20 << 20))").1, 40);
    assert_eq!(write("INSERT INTO t VALUES (1)"), (1, 40));
}
