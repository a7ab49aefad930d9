//! The two advisory locks, and how each is taken from a replica that has stopped moving.

use super::Server;
use super::session::Session;
use crate::store::sql::{Column, Value};
use crate::store::{Error, Result};

/// The first halves of the locks' keys. Replicas of different versions must agree on them.
const WRITER: i64 = 0x6670_7701;
const LEADER: i64 = 0x6670_7702;

/// How often a writer waits out `lock_timeout` before it gives up.
const TRIES: usize = 3;

/// The server's idle time-out ends a writer that stalls between statements. No time-out covers
/// one that stalls halfway through sending a statement or reading rows, so its rival ends it.
const EVICT: &str = "
    SELECT pg_terminate_backend(pid)::int FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 2
      AND classid::bigint = $1 AND objid::bigint = $2
      AND datname = current_database() AND usename = session_user
      AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '3s'";

/// Starts a transaction that excludes every other write, and whose commit is flushed.
pub fn begin_write(session: &mut Session) -> Result<()> {
    // At a stricter level, the snapshot would date from before the lock was granted.
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL idle_in_transaction_session_timeout = '3s';
         SELECT set_config('synchronous_commit', 'on', true)
             WHERE current_setting('synchronous_commit') = 'off';
         SELECT pg_advisory_xact_lock({WRITER}, {}::oid::int)",
        session.schema
    );
    for _ in 0..TRIES {
        if session.try_command(&begin)? {
            return Ok(());
        }
        session.command("ROLLBACK")?;
        let schema = session.schema;
        if session.finds(EVICT, &[Value::Int(WRITER), schema.value()])? {
            tracing::warn!("ended a write that another replica had left hanging");
        }
    }
    Err(Error::unavailable("another process has been writing for too long"))
}

/// A connection whose only job is to hold the leader's lock.
pub struct LeaderLock(Session);

impl LeaderLock {
    /// The server closes the connection, and so frees the lock, after 6 s of silence.
    pub fn connect(server: &Server) -> Result<Self> {
        let mut session = Session::connect(server)?;
        session.command("SET idle_session_timeout = '6s'")?;
        Ok(Self(session))
    }

    pub fn try_take(&mut self) -> Result<bool> {
        // A standby has locks of its own, which exclude nobody.
        let query = format!(
            "SELECT WHERE NOT pg_is_in_recovery() AND pg_try_advisory_lock({LEADER}, {}::oid::int)",
            self.0.schema
        );
        self.0.finds(&query, &[])
    }

    /// Fails if the lock may have been lost.
    pub fn renew(&mut self) -> Result<()> {
        self.0.command("SELECT")
    }
}
