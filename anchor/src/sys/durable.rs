//! Files that are whole or absent after a crash.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fairplay_io::file::syncing_writer;
use tempfile::NamedTempFile;

use super::drafts;

/// Who may read a file.
#[derive(Debug, Clone, Copy)]
pub enum Access {
    Owner,
    Everyone,
}

/// Writes `path` anew. A crash leaves the old content or the new, and at worst a [draft](drafts).
pub fn replace<E: From<io::Error>>(
    path: &Path,
    access: Access,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    Ok(install(stage(path, access, fill)?, path)?)
}

/// An empty [draft](drafts) beside `path`. Dropping it removes it.
pub fn draft(path: &Path, access: Access) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    let file = drafts::file(folder_of(path))?;
    let mode = match access {
        Access::Owner => 0o600,
        Access::Everyone => 0o644,
    };
    file.as_file().set_permissions(Permissions::from_mode(mode)).map(|()| file)
}

/// Puts a [`draft`] in the place of `path`. A crash leaves the old content or the new.
pub fn install(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync_folder(path)
}

/// Writes `path` unless it exists, and says whether it did.
pub fn create(path: &Path, access: Access, content: &[u8]) -> io::Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    let draft = stage(path, access, |file| file.write_all(content))?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    sync_folder(path).map(|()| true)
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes the name of `path` survive a power cut.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// Fills a draft beside `path`.
fn stage<E: From<io::Error>>(
    path: &Path,
    access: Access,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<NamedTempFile, E> {
    let file = draft(path, access)?;
    let mut writer = syncing_writer(file.as_file());
    fill(&mut writer)?;
    writer.into_inner().map_err(io::Error::from)?;
    Ok(file)
}
