//! What can go wrong with the store. Each kind calls for another response.

use std::fmt;
use std::sync::Arc;

use fairplay_io::{file, joined};
use fairplay_protocol::{Board, Day, Network, PublicKey};

use super::postgres::ServerError;
use crate::day::Refused;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It is shared, because one failed commit is reported to every request that was in it.
pub type Cause = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The database is full, read-only or unreachable. A write that fails this way may have landed.
    #[error("the database is unavailable: {0}")]
    Unavailable(Cause),
    /// What is stored is not what was written.
    #[error("the stored data is damaged: {0}")]
    Damaged(Cause),
    /// Another worker or process moved the day on. Read it again.
    #[error("the day was changed by someone else")]
    Stale,
    #[error(
        "there is no database at {0}. If it should be there, check that its volume is mounted; \
         otherwise run `fairplay init` or `fairplay restore`"
    )]
    Missing(String),
    #[error(transparent)]
    Incompatible(#[from] Incompatible),
    /// A file beside the database could not be used: the data folder, a backup or a temporary file.
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Refused(#[from] Refused),
}

impl Error {
    pub fn unavailable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Unavailable(cause.into().into())
    }

    pub fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Damaged(cause.into().into())
    }
}

/// The database does not go with this program, its settings or what was asked. Waiting cannot help.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Incompatible {
    #[error(
        "the database has format {found}, from a newer fairplay; this version reads up to format \
         {known}. Upgrade fairplay"
    )]
    NewerFormat { found: usize, known: usize },
    #[error(
        "the database has format {found}, and needs a migration to format {known}. Make a backup, \
         stop every older fairplay, and start this one with `fairplay run`, which migrates it"
    )]
    OlderFormat { found: usize, known: usize },
    #[error(
        "the database needs a migration, and another fairplay is using it. Stop that one first"
    )]
    MigrationBlocked,
    #[error(
        "bitcoin.network differs from this database's, {0}, on which its seeds rest. {START_AFRESH}"
    )]
    BitcoinNetwork(Network),
    #[error(
        "stacks.contract or stacks.network differs from this database's, {} on chain {}, which its \
         receipts and seals name. {START_AFRESH}",
        .0.contract,
        .0.chain_id
    )]
    Board(Board),
    #[error(
        "receipts.key_file ends with the key {offered}, but this database signs with {current}. \
         Use the current key file, or `fairplay keys rotate-receipt`"
    )]
    ReceiptKey { offered: PublicKey, current: PublicKey },
    /// These settings differ from the ones that the replicas share.
    #[error("{}", joined(.0))]
    SharedSettings(Vec<Difference>),
    #[error("it is not a fairplay backup")]
    NotABackup,
    #[error(
        "{0} holds data, and a restore never overwrites any. Move it away, or name another database"
    )]
    HoldsData(String),
    #[error(transparent)]
    Server(Arc<ServerError>),
    #[error("{0}'s seed and root can never change")]
    Rewrite(Day),
}

const START_AFRESH: &str = "Put it back, or start afresh with another database";

/// One setting on which this replica and the database disagree.
#[derive(Debug, Clone)]
pub struct Difference {
    pub setting: String,
    pub ours: String,
    pub stored: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setting, ours, stored } = self;
        write!(f, "{setting} is `{ours}` here and `{stored}` in the database")
    }
}

impl From<ServerError> for Error {
    fn from(error: ServerError) -> Self {
        Incompatible::Server(error.into()).into()
    }
}
