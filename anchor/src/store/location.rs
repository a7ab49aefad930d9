//! Which database the settings name.

use std::fmt;
use std::path::PathBuf;

use fairplay_io::{blocking, file};

use super::postgres::{Postgres, Server};
use super::sql::Database;
use super::{Result, Sqlite, Store};
use crate::config::Settings;
use crate::sys::durable;

/// Where an installation's data is. It prints without a password.
#[derive(Clone)]
pub struct Location {
    /// Holds the SQLite file, or with PostgreSQL only temporary files.
    pub(super) data_dir: PathBuf,
    pub(super) server: Option<Server>,
}

impl Location {
    const FILE: &str = "fairplay.db";

    pub fn new(settings: &Settings) -> Result<Self> {
        let ca_file = settings.database_ca_file.as_deref();
        let server = |url| Server::new(url, ca_file, &settings.folder);
        let server = settings.database_url.as_ref().map(server).transpose()?;
        Ok(Self { data_dir: settings.data_dir.clone(), server })
    }

    /// Whether several daemons may use it at once.
    pub fn is_shared(&self) -> bool {
        self.server.is_some()
    }

    /// The database's file, if it is SQLite.
    pub fn file(&self) -> Option<PathBuf> {
        self.server.is_none().then(|| self.data_dir.join(Self::FILE))
    }

    pub fn create_data_dir(&self) -> Result<()> {
        let folder = &self.data_dir;
        if folder.is_dir() {
            return Ok(());
        }
        let created = std::fs::create_dir_all(folder).and_then(|()| durable::sync_folder(folder));
        Ok(created.map_err(file::Error::on("create", folder))?)
    }

    /// Reaches the database, whatever it holds.
    pub(super) fn connect(&self) -> Result<Store> {
        self.connect_with(Sqlite::open)
    }

    /// As [`Location::connect`], but makes an empty SQLite file if there is none.
    pub(super) fn create(&self) -> Result<Store> {
        self.create_data_dir()?;
        self.connect_with(Sqlite::create)
    }

    fn connect_with(&self, sqlite: fn(&std::path::Path) -> Result<Sqlite>) -> Result<Store> {
        let database: Box<dyn Database> = match &self.server {
            Some(server) => {
                // A replica's own folder holds nothing of value, so it may well be new.
                self.create_data_dir()?;
                Box::new(blocking(|| Postgres::open(server))?)
            }
            None => Box::new(sqlite(&self.data_dir.join(Self::FILE))?),
        };
        Ok(Store::new(database, self.data_dir.clone()))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.server {
            Some(server) => server.fmt(f),
            None => self.data_dir.join(Self::FILE).display().fmt(f),
        }
    }
}
