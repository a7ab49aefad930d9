//! PostgreSQL, shared by any number of replicas.
//!
//! Every wait is bounded. A connection that fails in any way is closed and later replaced, so an
//! absent, hung or restarted server needs no other handling.

mod locks;
mod pool;
mod server;
mod session;
mod wait;

use std::error::Error as _;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use super::sql::{Database, Sql, Work};
use super::{Error, Result};
pub use locks::Seat;
use pool::Pool;
pub use server::Server;

/// How long the server may stay silent.
const PATIENCE: Duration = Duration::from_secs(5);

const READERS: usize = 12;

pub struct Postgres {
    readers: Pool,
    /// Only one, so that a paused replica has only one claim in the queue for the lock.
    writer: Pool,
}

impl Postgres {
    /// Connects once, so that a wrong address or password shows here.
    pub fn open(server: &Server) -> Result<Self> {
        let pool = |size| Pool::new(server.clone(), size);
        let database = Self { readers: pool(READERS), writer: pool(1) };
        let query = "SELECT name FROM pg_settings
                     WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'";
        let mut warn = |sql: &mut dyn Sql| {
            for name in sql.all(query, &[], |row| row.get::<String>(0))? {
                tracing::warn!("PostgreSQL has {name} off, so a power cut can lose runs");
            }
            Ok(())
        };
        match database.read(&mut warn) {
            Err(Error::Unavailable(why)) => Err(Error::Unavailable(format!("{server}: {why}"))),
            result => result.map(|()| database),
        }
    }
}

impl Database for Postgres {
    fn read(&self, work: Work<'_>) -> Result<()> {
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        self.readers.transact(|session| session.command(begin), |session| work(session))
    }

    fn write(&self, work: Work<'_>) -> Result<()> {
        self.writer.transact(locks::begin_write, |session| work(session))
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => {
                Self::Damaged(describe(&error))
            }
            _ => Self::Unavailable(describe(&error)),
        }
    }
}

/// The cause, without the server's detail, which may quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source().map(ToString::to_string)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) if cause.contains("UnknownIssuer") => {
            format!("{error}: {cause}. Name the certificate's authority in database_ca_file")
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
