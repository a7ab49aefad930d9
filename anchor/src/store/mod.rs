//! Everything that the daemon must not forget, behind operations such as "add these runs".
//!
//! Each operation is one transaction unless it says otherwise. Its conditions are checked inside
//! that transaction, so nothing here depends on being the only process at work.

mod agreement;
mod backup;
mod commitments;
mod days;
mod derived;
mod duel_blocks;
mod engines;
mod error;
mod leader;
mod location;
mod meta;
mod migration;
mod nonces;
mod notices;
mod postgres;
mod results;
mod schema;
pub mod sql;
mod sqlite;
mod terms;
mod tiles;
pub mod verify;
mod writes;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use fairplay_io::blocking;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::day::DayState;
pub use agreement::Agreement;
pub use backup::Restoration;
pub use commitments::{Commitment, Committed, DuelStep};
pub use derived::Derived;
pub use engines::EngineKind;
pub use error::{Difference, Error, Incompatible, Result};
pub use leader::{Election, Lead};
pub use location::Location;
pub use meta::{Installation, SealerReport};
pub use nonces::{Claim, Holder};
pub use notices::{Flagged, Notices};
#[cfg(feature = "internals")]
pub use postgres::{Postgres, Server};
use results::Directories;
pub use results::{Added, Form, Offered, Placed, Standing, StoredRun, Window};
use sql::{Database, Sql};
pub use sqlite::Sqlite;
pub use tiles::TreeKind;
pub use writes::Written;

/// Is told, as long work goes on, what is being done, how much is done and how much there is.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

/// A handle to the store. Its operations block, after moving other tasks off the thread.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    database: Box<dyn Database>,
    scratch: PathBuf,
    changes: watch::Sender<()>,
    /// Set when runs could not be stored, and cleared by the next write of some size.
    refusing: AtomicBool,
    /// A day with a note that could not be stored. See [`Store::show_note`].
    unsaved: Mutex<Option<DayState>>,
    /// The settings that the database must have for this handle to write.
    agreement: OnceLock<Agreement>,
    directories: Directories,
}

impl Store {
    /// Wraps a database. Large sorts spill into unnamed files in `scratch`.
    pub fn new(database: Box<dyn Database>, scratch: PathBuf) -> Self {
        Self(Arc::new(Shared {
            database,
            scratch,
            changes: watch::Sender::default(),
            refusing: false.into(),
            unsaved: Mutex::default(),
            agreement: OnceLock::new(),
            directories: Directories::default(),
        }))
    }

    /// Fires when there may be new work for the daily cycle.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Fires [`Store::changes`]. This process's own writes do so by themselves.
    pub fn notify_workers(&self) {
        self.0.changes.send_replace(());
    }

    fn read<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        transact(|work| self.0.database.read(work), work)
    }

    fn write<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        transact(
            |work| self.0.database.write(work),
            |sql| self.require_agreement(sql).and_then(|()| work(sql)),
        )
    }
}

/// Runs `work` as a transaction and returns its value. [`Database`] is used as a trait object, so its
/// own methods cannot be generic over that value.
fn transact<T>(
    run: impl FnOnce(sql::Work<'_>) -> Result<()>,
    work: impl FnOnce(&mut dyn Sql) -> Result<T>,
) -> Result<T> {
    let mut work = Some(work);
    let mut output = None;
    blocking(|| {
        run(&mut |sql| {
            output = work.take().map(|work| work(sql)).transpose()?;
            Ok(())
        })
    })?;
    Ok(output.expect("a database runs the work before it reports success"))
}
