//! Connection poolers such as PgBouncer, which serve us only in session mode.
//!
//! In transaction mode, clients take turns on the server's connections. The leader's lock, our
//! settings and our prepared statements would then pass from one client to another.

use super::ServerError;
use super::session::Session;
use crate::store::Result;

/// Fails unless each of two sessions keeps a server process of its own.
///
/// A pooler does not announce its mode. But one that hands out its newest idle connection gives both
/// sessions the same process, and one that rotates them gives one session two in a row.
pub fn require_session_mode(one: &mut Session, other: &mut Session) -> Result<()> {
    let ours = one.backend()?;
    let theirs = other.backend()?;
    // Other clients can disturb either pattern by chance, but hardly several times over.
    for _ in 0..3 {
        if ours == theirs || other.backend()? != theirs || one.backend()? != ours {
            return Err(ServerError::TransactionPooling.into());
        }
    }
    Ok(())
}

/// Whether this is PgBouncer's refusal of `options` in the URL. It has no error code of its own.
pub fn refuses_options(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|e| e.message().starts_with("unsupported startup parameter"))
}
