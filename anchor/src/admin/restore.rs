//! Creates the database from a backup, with a hold on every day that may have lost runs.

use std::fs::File;
use std::path::{Path, PathBuf};

use fairplay_io::file;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::{Day, Timestamp};

use super::Progress;
use super::check::{self, Damage};
use crate::config::Settings;
use crate::day::{DayState, Hold};
use crate::store::{self, Election, Location, Restoration};

const REASON: &str = "the database was restored from a backup, so runs may be missing. Have the \
                      game send this day again with its receipts, then run `fairplay seal --restored`";

pub struct Restored {
    pub location: Location,
    pub runs: u64,
    /// The backup's unsealed days.
    pub held: Vec<Day>,
    /// Any day up to this one that is published later is held too.
    pub held_through: Day,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(file::Error),
    #[error("{} is not a file", .0.display())]
    NotAFile(PathBuf),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("cannot restore to {location}: {cause}")]
    Destination { location: String, cause: store::Error },
    #[error("a daemon is using {0}. Stop it first")]
    InUse(String),
    #[error("cannot restore {}: {cause}", .path.display())]
    Failed { path: PathBuf, cause: store::Error },
    #[error("cannot restore {}: {} is damaged: {}", .path.display(), .damage.subject, .damage.reason)]
    Damaged { path: PathBuf, damage: Damage },
}

/// The file at `path` is only read. A crash leaves the whole database, with its holds, or none.
pub fn restore(
    settings: &Settings,
    path: &Path,
    now: Timestamp,
    progress: Progress<'_>,
) -> Result<Restored, Error> {
    let location = Location::new(settings)?;
    let found = File::open(path).and_then(|file| file.metadata());
    if !found.map_err(file::Error::on("read", path)).map_err(Error::Unreadable)?.is_file() {
        return Err(Error::NotAFile(path.into()));
    }
    location.create_data_dir()?;
    location
        .require_unused()
        .map_err(|cause| Error::Destination { location: location.to_string(), cause })?;
    let lead = Election::new(location.clone()).try_lead()?;
    let _lead = lead.ok_or_else(|| Error::InUse(location.to_string()))?;

    let failed = |cause| Error::Failed { path: path.into(), cause };
    let restoration = Restoration::stage(path, &settings.data_dir, progress).map_err(failed)?;
    restoration.store.installation().map_err(failed)?;
    let report = check::check(&restoration.store, None, progress).map_err(failed)?;
    if let Some(damage) = report.damaged.into_iter().next() {
        return Err(Error::Damaged { path: path.into(), damage });
    }

    // The holds and the doubt go into the copy, so the database never exists without them.
    let days = restoration.store.unsettled_days()?;
    let held: Vec<_> = days.iter().filter(|state| state.is_unsealed()).map(DayState::day).collect();
    let held_through = held.iter().copied().fold(now.day(), Day::max);
    let hold = Hold { kind: HoldKind::Restored, reason: REASON.into() };
    restoration.store.hold_through(held_through, &hold, None)?;
    restoration.store.doubt_terms(now)?;
    restoration.install(&location, progress).map_err(failed)?;
    Ok(Restored { location, runs: report.runs, held, held_through })
}
