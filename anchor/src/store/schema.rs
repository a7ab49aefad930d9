//! Creating, opening and migrating a database. Its format is the number of migrations it has had.
//!
//! A daemon of an older version cannot work on a newer format. So opening a database never
//! migrates it, and a migration needs the lead, which a running daemon would have.

use std::fmt::Display;

use super::meta::{self, Installation};
use super::sql::Sql;
use super::{Election, Error, Incompatible, Location, Result, Store};
use crate::config::Settings;

/// Append only: a released migration never changes.
pub(super) const SCHEMA: Schema = Schema(&[include_str!("../../migrations/001_initial.sql")]);

/// The migrations that one version of the program knows.
#[derive(Clone, Copy)]
pub(super) struct Schema(&'static [&'static str]);

impl Store {
    /// Opens the database that the settings name. It must exist, in this version's format.
    pub fn open(settings: &Settings) -> Result<Self> {
        SCHEMA.open(&Location::new(settings)?)
    }

    /// As [`Store::open`], but first migrates an older format. Only `run` and `init` may use this.
    pub fn open_and_migrate(settings: &Settings) -> Result<Self> {
        SCHEMA.open_and_migrate(&Location::new(settings)?)
    }

    /// Creates the database that the settings name, unless it exists, and says whether it did.
    pub fn create(settings: &Settings, installation: &Installation) -> Result<bool> {
        Location::new(settings)?.create()?.initialize(installation)
    }

    /// Sets up an empty database, and says whether it was one. A crash leaves it empty.
    pub fn initialize(&self, installation: &Installation) -> Result<bool> {
        self.write(|sql| {
            let is_empty = SCHEMA.format(sql)? == 0;
            if is_empty {
                SCHEMA.migrate(sql)?;
                meta::INSTALLATION.set(sql, installation)?;
            }
            Ok(is_empty)
        })
    }
}

impl Schema {
    fn open(self, location: &Location) -> Result<Store> {
        let store = location.connect()?;
        let found = store.read(|sql| self.existing_format(sql, location))?;
        if found < self.0.len() {
            return Err(Incompatible::OlderFormat { found, known: self.0.len() }.into());
        }
        Ok(store)
    }

    fn open_and_migrate(self, location: &Location) -> Result<Store> {
        match self.open(location) {
            Err(Error::Incompatible(Incompatible::OlderFormat { found, known })) => {
                let lead = Election::new(location.clone()).try_lead()?;
                let _lead = lead.ok_or(Incompatible::MigrationBlocked)?;
                let store = location.connect()?;
                tracing::info!("migrating the database from format {found} to format {known}");
                // It is one transaction, so a crash leaves the old format whole.
                store.write(|sql| self.migrate(sql))?;
                Ok(store)
            }
            opened => opened,
        }
    }

    /// The format of a database that must have been set up.
    pub fn existing_format(self, sql: &mut dyn Sql, place: &dyn Display) -> Result<usize> {
        match self.format(sql)? {
            0 => Err(Error::Missing(place.to_string())),
            format => Ok(format),
        }
    }

    pub fn is_current(self, format: usize) -> bool {
        format == self.0.len()
    }

    /// Makes the tables of `format`, with no rows at all.
    pub fn create(self, sql: &mut dyn Sql, format: usize) -> Result<()> {
        self.0[..format].iter().try_for_each(|migration| sql.script(migration))
    }

    /// Applies the migrations that the database has not had.
    pub fn migrate(self, sql: &mut dyn Sql) -> Result<()> {
        let found = self.format(sql)?;
        self.0[found..].iter().try_for_each(|migration| sql.script(migration))?;
        meta::FORMAT.set(sql, &self.0.len())
    }

    /// An empty database has format 0.
    fn format(self, sql: &mut dyn Sql) -> Result<usize> {
        let found = if sql.has_table("meta")? { meta::FORMAT.require(sql)? } else { 0 };
        if found > self.0.len() {
            return Err(Incompatible::NewerFormat { found, known: self.0.len() }.into());
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLDER: Schema = Schema(&[SCHEMA.0[0]]);
    const NEWER: Schema = Schema(&[SCHEMA.0[0], "CREATE TABLE later (x INTEGER)"]);

    fn older_database(folder: &tempfile::TempDir) -> Location {
        let settings = Settings { data_dir: folder.path().into(), ..Settings::default() };
        let location = Location::new(&settings).unwrap();
        location.create().unwrap().write(|sql| OLDER.migrate(sql)).unwrap();
        location
    }

    fn refusal(opened: Result<Store>) -> String {
        opened.err().expect("it is refused").to_string()
    }

    #[test]
    fn opening_an_older_format_says_how_to_migrate_and_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let location = older_database(&folder);
        let why = refusal(NEWER.open(&location));
        assert!(why.contains("needs a migration to format 2") && why.contains("`fairplay run`"));
        assert!(OLDER.open(&location).is_ok());
    }

    #[test]
    fn a_migration_never_happens_under_a_running_daemon() {
        let folder = tempfile::tempdir().unwrap();
        let location = older_database(&folder);
        let daemon = Election::new(location.clone()).try_lead().unwrap().unwrap();
        assert!(refusal(NEWER.open_and_migrate(&location)).contains("Stop that one first"));
        assert!(OLDER.open_and_migrate(&location).is_ok());

        drop(daemon);
        let store = NEWER.open_and_migrate(&location).unwrap();
        assert!(store.read(|sql| sql.has_table("later")).unwrap());
        assert!(NEWER.open(&location).is_ok());
        assert!(refusal(OLDER.open(&location)).contains("from a newer fairplay"));
    }

    #[test]
    fn a_migration_that_fails_leaves_the_older_format() {
        const BROKEN: Schema = Schema(&[SCHEMA.0[0], "CREATE TABLE later (x INTEGER); nonsense"]);
        let folder = tempfile::tempdir().unwrap();
        let location = older_database(&folder);
        assert!(BROKEN.open_and_migrate(&location).is_err());
        assert!(!OLDER.open(&location).unwrap().read(|sql| sql.has_table("later")).unwrap());
    }
}
