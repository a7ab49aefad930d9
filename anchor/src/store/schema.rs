//! Creating, opening and migrating a database. Its format is the number of migrations it has had.
//!
//! A daemon of an older version cannot work on a newer format. So opening a database never
//! migrates it, and a migration needs the lead, which a running daemon would have.

use std::fmt::Display;

use super::meta::{self, Installation};
use super::sql::Sql;
use super::{Election, Error, Incompatible, Location, Progress, Result, Store, migration};
use crate::config::Settings;

/// Append only: a released migration never changes.
const MIGRATIONS: [&str; 2] = [
    include_str!("../../migrations/001_initial.sql"),
    include_str!("../../migrations/002_results.sql"),
];

/// The format that this version works on.
pub(super) const FORMAT: usize = MIGRATIONS.len();

/// The tables of each format, from format 1 on.
const TABLES: [&[&str]; FORMAT] = [
    &["meta", "days", "evidence", "runs", "commitments", "tiles"],
    &[
        "meta",
        "days",
        "evidence",
        "commitments",
        "tiles",
        "results",
        "frozen_keys",
        "pages",
        "notices",
        "engines",
    ],
];

impl Store {
    /// Opens the database that the settings name. It must exist, in this version's format.
    pub fn open(settings: &Settings) -> Result<Self> {
        let location = Location::new(settings)?;
        let store = location.connect()?;
        match store.read(|sql| existing_format(sql, &location))? {
            FORMAT => Ok(store),
            found => Err(Incompatible::OlderFormat { found, known: FORMAT }.into()),
        }
    }

    /// As [`Store::open`], but first migrates an older format. Only `run` and `init` may use this.
    pub fn open_and_migrate(settings: &Settings, progress: Progress<'_>) -> Result<Self> {
        match Self::open(settings) {
            Err(Error::Incompatible(Incompatible::OlderFormat { found, known })) => {
                let location = Location::new(settings)?;
                let lead = Election::new(location.clone()).try_lead()?;
                let _lead = lead.ok_or(Incompatible::MigrationBlocked)?;
                let store = location.connect()?;
                tracing::info!("migrating the database from format {found} to format {known}");
                store.migrate(progress)?;
                tracing::info!("the database has format {known}");
                Ok(store)
            }
            opened => opened,
        }
    }

    /// Creates the database that the settings name, unless it exists, and says whether it did.
    pub fn create(settings: &Settings, installation: &Installation) -> Result<bool> {
        Location::new(settings)?.create()?.initialize(installation)
    }

    /// Sets up an empty database, and says whether it was one. A crash leaves it empty.
    pub fn initialize(&self, installation: &Installation) -> Result<bool> {
        self.write(|sql| {
            let is_empty = format(sql)? == 0;
            if is_empty {
                create(sql, FORMAT)?;
                meta::FORMAT.set(sql, &FORMAT)?;
                meta::INSTALLATION.set(sql, installation)?;
            }
            Ok(is_empty)
        })
    }

    /// Applies the migrations that the database has not had. Another replica may have just done so.
    pub(super) fn migrate(&self, progress: Progress<'_>) -> Result<()> {
        if self.read(format)? == 1 {
            migration::to_format_2(self, MIGRATIONS[1], progress)?;
        }
        Ok(())
    }
}

/// The format of a database that must have been set up.
pub(super) fn existing_format(sql: &mut dyn Sql, place: &dyn Display) -> Result<usize> {
    match format(sql)? {
        0 => Err(Error::Missing(place.to_string())),
        format => Ok(format),
    }
}

pub(super) fn tables(format: usize) -> &'static [&'static str] {
    TABLES[format - 1]
}

/// Makes the tables of `format` in place of any that are there, with no rows at all.
pub(super) fn create(sql: &mut dyn Sql, format: usize) -> Result<()> {
    if sql.has_table("meta")? {
        let mut all = TABLES.concat().into_iter().chain([migration::BOOKMARK_TABLE]);
        all.try_for_each(|table| sql.script(&format!("DROP TABLE IF EXISTS {table}")))?;
    }
    MIGRATIONS[..format].iter().try_for_each(|migration| sql.script(migration))?;
    let made = TABLES[..format].concat();
    let mut replaced = made.iter().filter(|table| !tables(format).contains(table));
    replaced.try_for_each(|table| sql.script(&format!("DROP TABLE {table}")))
}

/// An empty database has format 0.
fn format(sql: &mut dyn Sql) -> Result<usize> {
    let found = if sql.has_table("meta")? { meta::FORMAT.require(sql)? } else { 0 };
    if found > FORMAT {
        return Err(Incompatible::NewerFormat { found, known: FORMAT }.into());
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database(folder: &tempfile::TempDir, tables: usize, says: usize) -> Settings {
        let settings = Settings { data_dir: folder.path().into(), ..Settings::default() };
        let store = Location::new(&settings).unwrap().create().unwrap();
        store.write(|sql| create(sql, tables).and_then(|()| meta::FORMAT.set(sql, &says))).unwrap();
        settings
    }

    fn refusal(opened: Result<Store>) -> String {
        opened.err().expect("it is refused").to_string()
    }

    fn migrate(settings: &Settings) -> Result<Store> {
        Store::open_and_migrate(settings, &mut |_, _, _| ())
    }

    fn table_names(settings: &Settings) -> Vec<String> {
        let store = Location::new(settings).unwrap().connect().unwrap();
        let query = "SELECT name FROM sqlite_schema WHERE type = 'table'";
        store.read(|sql| sql.all(query, &[], |row| row.get(0))).unwrap()
    }

    #[test]
    fn no_table_is_left_out_of_a_format() {
        for format in 1..=FORMAT {
            let folder = tempfile::tempdir().unwrap();
            let settings = database(&folder, format, format);
            assert_eq!(table_names(&settings), tables(format));
            migrate(&settings).unwrap();
            assert_eq!(table_names(&settings), tables(FORMAT));
        }
    }

    #[test]
    fn opening_an_older_format_says_how_to_migrate_and_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let settings = database(&folder, 1, 1);
        let why = refusal(Store::open(&settings));
        assert!(why.contains("needs a migration to format 2") && why.contains("`fairplay run`"));
        assert_eq!(table_names(&settings), tables(1));
    }

    #[test]
    fn a_migration_never_happens_under_a_running_daemon() {
        let folder = tempfile::tempdir().unwrap();
        let settings = database(&folder, 1, 1);
        let daemon = Election::new(Location::new(&settings).unwrap()).try_lead().unwrap().unwrap();
        assert!(refusal(migrate(&settings)).contains("Stop that one first"));
        assert_eq!(table_names(&settings), tables(1));

        drop(daemon);
        assert!(migrate(&settings).is_ok() && Store::open(&settings).is_ok());
    }

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let settings = database(&folder, FORMAT, FORMAT + 1);
        assert!(refusal(migrate(&settings)).contains("from a newer fairplay"));
    }
}
