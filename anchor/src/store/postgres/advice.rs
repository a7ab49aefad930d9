//! What an operator can do about a server that cannot be used.

use std::error::Error as StdError;

use fairplay_chain_clients::CertificateFault;
use tokio_postgres::error::SqlState;

use super::server::NoHost;
use super::{DriverError, ServerError, Unreachable};
use crate::store::{Error, Incompatible};

impl Error {
    pub fn is_malformed_url(&self) -> bool {
        matches!(self.server_error(), Some(ServerError::Url(_)))
    }

    /// Whether `database_url` or `database_ca_file` is at fault, and not the database.
    pub fn is_misconfigured(&self) -> bool {
        self.server_error()
            .is_some_and(|error| !matches!(error, ServerError::Encoding(_) | ServerError::NoSchema))
    }

    /// What to do, if PostgreSQL's answer or the settings for it show the cause.
    pub fn server_fix(&self) -> Option<String> {
        if let Self::Unavailable(cause) = self {
            return connection_fix(&**cause);
        }
        let fix = match self.server_error()? {
            ServerError::Url(_) | ServerError::PoolerOptions => "correct database_url",
            ServerError::Authorities { .. } => "name a PEM certificate that this user can read",
            ServerError::TransactionPooling => "set pool_mode = session, or connect directly",
            ServerError::Encoding(_) => "create the database again, with ENCODING 'UTF8'",
            ServerError::NoSchema => "create a schema that the database user owns",
        };
        Some(fix.into())
    }

    fn server_error(&self) -> Option<&ServerError> {
        if let Self::Incompatible(Incompatible::Server(error)) = self { Some(error) } else { None }
    }
}

fn connection_fix(cause: &(dyn StdError + 'static)) -> Option<String> {
    if let Some(Unreachable { cause, .. }) = cause.downcast_ref() {
        return connection_fix(&**cause);
    }
    if let Some(NoHost(failures)) = cause.downcast_ref() {
        return failures.iter().find_map(|(_, cause)| connection_fix(&**cause));
    }
    let DriverError(error) = cause.downcast_ref()?;
    let fix = match error.code() {
        Some(&SqlState::INVALID_PASSWORD) => "correct the user and password in database_url",
        Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
            "check the user in database_url, and that pg_hba.conf lets it in from this machine"
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => "create that database, or correct database_url",
        Some(_) => "mend what PostgreSQL objects to; its log may say more",
        // The driver has no type for this failure.
        None if error.source()?.to_string().contains("does not support TLS") => {
            "turn on ssl in PostgreSQL, or on a private network use sslmode=disable"
        }
        None => return certificate_fix(error),
    };
    Some(fix.into())
}

pub(super) fn certificate_fix(error: &tokio_postgres::Error) -> Option<String> {
    CertificateFault::beneath(error).map(|fault| fault.fix("database_ca_file"))
}
