//! Numbered migrations. A database's format is the number of them that it has had.

use std::fmt::Display;

use super::meta::{self, Installation};
use super::sql::Sql;
use super::{Error, Result, Store};

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/001_initial.sql")];

impl Store {
    /// Sets up an empty database, and says whether it was one. A crash leaves it empty.
    pub fn initialize(&self, installation: &Installation) -> Result<bool> {
        self.write(|sql| {
            let fresh = migrate(sql)? == 0;
            if fresh {
                meta::INSTALLATION.set(sql, installation)?;
            }
            Ok(fresh)
        })
    }

    /// Brings a database that was set up before to this version's format.
    pub(super) fn upgrade(&self, place: &dyn Display) -> Result<()> {
        if self.read(|sql| existing_format(sql, place))? < MIGRATIONS.len() {
            // One transaction: a crash leaves the old format, and a rival finds the work done.
            self.write(migrate)?;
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

/// Makes the tables of `format`, with no rows at all.
pub(super) fn create(sql: &mut dyn Sql, format: usize) -> Result<()> {
    MIGRATIONS[..format].iter().try_for_each(|migration| sql.script(migration))
}

fn format(sql: &mut dyn Sql) -> Result<usize> {
    let format = if sql.has_table("meta")? { meta::FORMAT.require(sql)? } else { 0 };
    if format > MIGRATIONS.len() {
        return Err(Error::Incompatible(format!(
            "the database has format {format}, from a newer fairplay; this version reads up to \
             format {}. Upgrade fairplay",
            MIGRATIONS.len()
        )));
    }
    Ok(format)
}

/// Gives the format that it found.
pub(super) fn migrate(sql: &mut dyn Sql) -> Result<usize> {
    let found = format(sql)?;
    for migration in &MIGRATIONS[found..] {
        sql.script(migration)?;
    }
    meta::FORMAT.set(sql, &MIGRATIONS.len())?;
    Ok(found)
}
