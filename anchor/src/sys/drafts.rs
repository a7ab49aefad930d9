//! Files and folders that are being written, and the removal of those that a crash has left.
//!
//! A draft is locked while its writer lives. So one that can be locked is abandoned.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

/// How the names of drafts begin and end.
const FILE_NAME: (&str, &str) = (".fairplay-", ".tmp");
const FOLDER_NAME: (&str, &str) = ("fairplay-", ".partial");

/// A folder that is removed, with all that is in it, when this is dropped.
pub struct DraftFolder {
    folder: TempDir,
    _lock: File,
}

impl DraftFolder {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A new draft file in `parent`.
pub fn file(parent: &Path) -> io::Result<NamedTempFile> {
    loop {
        let file = Builder::new().prefix(FILE_NAME.0).suffix(FILE_NAME.1).tempfile_in(parent)?;
        if lock(file.as_file())? {
            return Ok(file);
        }
    }
}

/// A new draft folder in `parent`.
pub fn folder(parent: &Path) -> io::Result<DraftFolder> {
    loop {
        let folder =
            Builder::new().prefix(FOLDER_NAME.0).suffix(FOLDER_NAME.1).tempdir_in(parent)?;
        let handle = File::open(folder.path())?;
        if lock(&handle)? {
            return Ok(DraftFolder { folder, _lock: handle });
        }
    }
}

/// False if a sweep removed the draft in the instant before it was locked.
fn lock(draft: &File) -> io::Result<bool> {
    // Where the file system has no locks, a sweep cannot take one either, and removes nothing.
    let _ = draft.lock();
    Ok(draft.metadata()?.nlink() > 0)
}

/// Removes the abandoned drafts in `folder`. One that cannot be removed is only in the way.
pub fn sweep(folder: &Path) {
    sweep_named(folder, |name| {
        let fits = |(start, end)| name.starts_with(start) && name.ends_with(end);
        fits(FILE_NAME) || fits(FOLDER_NAME)
    });
}

/// As [`sweep`], for a folder that holds no other program's files. The first release gave its
/// drafts a name that many programs use, so those are removed only there.
pub fn sweep_own(folder: &Path) {
    sweep(folder);
    sweep_named(folder, |name| name.starts_with(".tmp"));
}

fn sweep_named(folder: &Path, is_draft: impl Fn(&str) -> bool) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_str().is_some_and(&is_draft) {
            match remove_if_abandoned(&path) {
                Ok(true) => tracing::info!("removed {}, which a crash had left", path.display()),
                Ok(false) => {}
                Err(error) => tracing::debug!("cannot remove {}: {error}", path.display()),
            }
        }
    }
}

fn remove_if_abandoned(path: &Path) -> io::Result<bool> {
    // Opening anything else, such as a pipe, might never return.
    let kind = path.symlink_metadata()?.file_type();
    if !kind.is_file() && !kind.is_dir() {
        return Ok(false);
    }
    let draft = File::open(path)?;
    if draft.try_lock().is_err() {
        return Ok(false);
    }
    if kind.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.map(|()| true)
}

#[cfg(test)]
#[test]
fn a_sweep_takes_abandoned_drafts_and_nothing_else() {
    let parent = tempfile::tempdir().unwrap();
    let parent = parent.path();
    let (live_file, live_folder) = (file(parent).unwrap(), folder(parent).unwrap());
    let dead_file = file(parent).unwrap().into_temp_path().keep().unwrap();
    let dead_folder = folder(parent).unwrap().folder.keep();
    let [foreign, kept] = [".tmpAb12Cd", "fairplay-2026.db"].map(|name| parent.join(name));
    [&foreign, &kept].iter().for_each(|path| fs::write(path, "").unwrap());

    sweep(parent);
    assert!(!dead_file.exists() && !dead_folder.exists() && foreign.exists());
    sweep_own(parent);
    assert!(!foreign.exists());
    assert!(live_file.path().exists() && live_folder.path().exists() && kept.exists());
}
