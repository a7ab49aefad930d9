//! Files and folders that are being written, and the removal of those that a crash has left.
//!
//! A draft is locked while its writer lives. So one that can be locked is abandoned.

use std::fs::{self, DirEntry, File, FileType};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

/// How the names of drafts begin and end.
const FILE_NAME: (&str, &str) = (".fairplay-", ".tmp");
const FOLDER_NAME: (&str, &str) = ("fairplay-", ".partial");
/// How many letters and digits `tempfile` puts between the two.
const RANDOM_LETTERS: usize = 6;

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
    sweep_named(folder, FILE_NAME, FileType::is_file);
    sweep_named(folder, FOLDER_NAME, FileType::is_dir);
}

/// As [`sweep`], for a folder that we alone write to. The first release gave its drafts a name
/// that many programs use, so those are removed only there.
pub fn sweep_own(folder: &Path) {
    sweep(folder);
    sweep_named(folder, (".tmp", ""), FileType::is_file);
}

fn sweep_named(folder: &Path, (start, end): (&str, &str), is_kind: fn(&FileType) -> bool) {
    let is_draft = |entry: &DirEntry| {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(start)?.strip_suffix(end));
        random.is_some_and(|part| {
            part.len() == RANDOM_LETTERS && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
        }) && entry.file_type().is_ok_and(|kind| is_kind(&kind))
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_draft) {
        let path = entry.path();
        match remove_if_abandoned(&path) {
            Ok(true) => tracing::info!("removed {}, which a crash had left", path.display()),
            Ok(false) => {}
            Err(error) => tracing::debug!("cannot remove {}: {error}", path.display()),
        }
    }
}

fn remove_if_abandoned(path: &Path) -> io::Result<bool> {
    let draft = File::open(path)?;
    if draft.try_lock().is_err() {
        return Ok(false);
    }
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.map(|()| true)
}

#[cfg(test)]
#[test]
fn a_sweep_takes_abandoned_drafts_and_nothing_else() {
    let parent = tempfile::tempdir().unwrap();
    let parent = parent.path();
    let (live_file, live_folder) = (file(parent).unwrap(), folder(parent).unwrap());
    let dead_file = file(parent).unwrap().into_temp_path().keep().unwrap();
    let dead_folder = folder(parent).unwrap().folder.keep();
    let [first_release, others @ ..] =
        [".tmpAb12Cd", ".tmp-sync", "fairplay-2026.db.partial", "fairplay-backup.partial"]
            .map(|name| parent.join(name));
    others.iter().chain([&first_release]).for_each(|path| fs::write(path, "").unwrap());

    sweep(parent);
    assert!(!dead_file.exists() && !dead_folder.exists() && first_release.exists());
    sweep_own(parent);
    assert!(!first_release.exists() && others.iter().all(|path| path.exists()));
    assert!(live_file.path().exists() && live_folder.path().exists());
}
