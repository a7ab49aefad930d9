//! Writes a consistent copy of the database, also while the daemon runs.

use std::path::{Path, PathBuf};

use fairplay_io::file;

use super::Progress;
use super::check::{self, Damage};
use crate::store::{self, Location};
use crate::sys::durable;

pub struct Written {
    pub runs: u64,
    pub bytes: u64,
    /// What `restore` would refuse it for.
    pub damaged: Vec<Damage>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} exists, and a backup never overwrites", .0.display())]
    Exists(PathBuf),
    #[error("there is no folder {}", .0.display())]
    NoFolder(PathBuf),
    #[error("cannot back up to {}: {cause}", .path.display())]
    Failed { path: PathBuf, cause: store::Error },
}

/// A damaged database is copied all the same, since its other days may have no other copy.
pub fn back_up(location: &Location, path: &Path, progress: Progress<'_>) -> Result<Written, Error> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::Exists(path.into()));
    }
    let folder = durable::folder_of(path);
    if !folder.is_dir() {
        return Err(Error::NoFolder(folder.into()));
    }
    let mut write = || {
        let backup = location.snapshot(folder, progress)?;
        let report = backup.store().map(|copy| check::check(copy, None, progress)).transpose()?;
        let damaged = report.map(|report| report.damaged).unwrap_or_default();
        let runs = backup.runs;
        backup.keep(path)?;
        let bytes = path.metadata().map_err(file::Error::on("read", path))?.len();
        Ok(Written { runs, bytes, damaged })
    };
    write().map_err(|cause| Error::Failed { path: path.into(), cause })
}
