//! Everything that the daemon must not forget, behind operations such as "add these runs".
//!
//! Each operation is one transaction unless it says otherwise. Its conditions are checked inside
//! that transaction, so nothing here depends on being the only process at work.

mod agreement;
mod backup;
mod commitments;
mod days;
mod leader;
mod location;
mod meta;
mod postgres;
mod ranking;
mod runs;
mod schema;
pub mod sql;
mod sqlite;
mod tiles;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use crate::blocking::blocking;
use crate::settings::Settings;
pub use agreement::Agreement;
pub use backup::Restoration;
pub use commitments::{Commitment, Committed};
pub use leader::{Candidate, Lead};
pub use location::Location;
pub use meta::{Installation, SealerReport};
#[cfg(feature = "internals")]
pub use postgres::{Postgres, Server};
pub use ranking::Rank;
pub use runs::{Added, StoredRun};
use sql::{Database, Sql};
pub use sqlite::Sqlite;
pub use tiles::TreeKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Full, read-only or away. A write that fails this way may still have landed.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    #[error("the stored data is damaged: {0}")]
    Damaged(String),
    /// Another worker or process moved the day on. Read it again.
    #[error("the day was changed by someone else")]
    Stale,
    #[error(
        "there is no database at {0}. If it should be there, check that its volume is mounted; \
         otherwise run `fairplay init` or `fairplay restore`"
    )]
    Missing(String),
    /// The database and this program or its settings do not belong together.
    #[error("{0}")]
    Incompatible(String),
}

/// A handle to the store. Its operations block, after moving other tasks off the thread.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    database: Box<dyn Database>,
    scratch: PathBuf,
    changes: watch::Sender<()>,
    /// Set when runs could not be stored, and cleared by the next write of some size.
    refusing: AtomicBool,
    /// The settings that the database must have for this handle to write.
    agreement: OnceLock<Agreement>,
}

impl Store {
    /// Opens the database that the settings name. It must exist.
    pub fn open(settings: &Settings) -> Result<Self> {
        let location = Location::new(settings)?;
        let store = location.connect()?;
        store.upgrade(&location)?;
        Ok(store)
    }

    /// Creates the database that the settings name, unless it exists, and says whether it did.
    pub fn create(settings: &Settings, installation: &Installation) -> Result<bool> {
        Location::new(settings)?.create()?.initialize(installation)
    }

    /// Wraps a database. Large sorts spill into unnamed files in `scratch`.
    pub fn new(database: Box<dyn Database>, scratch: PathBuf) -> Self {
        let (changes, refusing, agreement) = Default::default();
        Self(Arc::new(Shared { database, scratch, changes, refusing, agreement }))
    }

    pub fn scratch(&self) -> &std::path::Path {
        &self.0.scratch
    }

    /// Fires when there may be new work for the daily cycle.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Fires [`Store::changes`]. This process's own writes do so by themselves.
    pub fn announce(&self) {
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

/// Carries a result out of a transaction, which a trait object cannot do.
fn transact<T>(
    run: impl FnOnce(sql::Work<'_>) -> Result<()>,
    work: impl FnOnce(&mut dyn Sql) -> Result<T>,
) -> Result<T> {
    let (mut work, mut output) = (Some(work), None);
    blocking(|| {
        run(&mut |sql| {
            output = work.take().map(|work| work(sql)).transpose()?;
            Ok(())
        })
    })?;
    Ok(output.expect("a database runs the work before it reports success"))
}
