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
use std::fmt;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use super::error::Cause;
use super::sql::{Database, Sql, Work};
use super::{Error, Result};
pub use locks::LeaderLock;
use pool::Pool;
pub use server::{Server, ServerError};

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
            Err(Error::Unavailable(cause)) => {
                Err(Error::unavailable(Unreachable { server: server.to_string(), cause }))
            }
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
                Self::damaged(DriverError(error))
            }
            _ => Self::unavailable(DriverError(error)),
        }
    }
}

/// The driver's error. Its message leaves out the server's detail, which may quote a row.
#[derive(Debug, thiserror::Error)]
pub struct DriverError(tokio_postgres::Error);

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(error) = self;
        match (error.as_db_error(), error.source().map(ToString::to_string)) {
            (Some(refusal), _) => f.write_str(refusal.message()),
            (None, Some(cause)) if cause.contains("UnknownIssuer") => {
                write!(f, "{error}: {cause}. Name the certificate's authority in database_ca_file")
            }
            (None, Some(cause)) => write!(f, "{error}: {cause}"),
            (None, None) => error.fmt(f),
        }
    }
}

/// The first connection failed, so the message says which server was meant.
#[derive(Debug, thiserror::Error)]
#[error("{server}: {cause}")]
struct Unreachable {
    server: String,
    cause: Cause,
}
