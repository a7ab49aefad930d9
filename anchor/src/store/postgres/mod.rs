//! PostgreSQL, shared by any number of replicas.
//!
//! Every wait is bounded. A connection that fails in any way is closed and later replaced, so an
//! absent, hung or restarted server needs no other handling.

mod advice;
mod locks;
mod pool;
mod pooler;
mod server;
mod session;
mod url;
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
use session::Session;

/// How long the server may stay silent.
const PATIENCE: Duration = Duration::from_secs(5);

const READERS: usize = 12;

pub struct Postgres {
    readers: Pool,
    /// Only one, so that a paused replica has only one claim in the queue for the lock.
    writer: Pool,
}

impl Postgres {
    /// Connects at once, so that a wrong address or password, or an unfit pooler, shows here.
    pub fn open(server: &Server) -> Result<Self> {
        Self::connect(server).map_err(|error| match error {
            Error::Unavailable(cause) => {
                Error::unavailable(Unreachable { server: server.to_string(), cause })
            }
            error => error,
        })
    }

    fn connect(server: &Server) -> Result<Self> {
        let first = server.try_hosts(|host| {
            let mut session = Session::log_in(server, host)?;
            // This comes before the set-up, whose settings would stick to a shared connection.
            pooler::require_session_mode(&mut session, &mut Session::log_in(server, host)?)?;
            session.set_up()
        })?;
        let database = Self {
            readers: Pool::new(server.clone(), READERS, vec![first]),
            writer: Pool::new(server.clone(), 1, Vec::new()),
        };
        let query = "SELECT name FROM pg_settings
                     WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'";
        let mut warn = |sql: &mut dyn Sql| {
            for name in sql.all(query, &[], |row| row.get::<String>(0))? {
                tracing::warn!("PostgreSQL has {name} off, so a power cut can lose runs");
            }
            Ok(())
        };
        database.read(&mut warn).map(|()| database)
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
            _ if pooler::refuses_options(&error) => ServerError::PoolerOptions.into(),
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
            (None, Some(cause)) if let Some(fix) = advice::certificate_fix(error) => {
                write!(f, "{error}: {cause} ({fix})")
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
