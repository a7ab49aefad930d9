//! Files that are whole or absent after a crash.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// How much may be written before it is synced.
const UNSYNCED: usize = 4 << 20;

/// Who may read a file.
#[derive(Debug, Clone, Copy)]
pub enum Access {
    Owner,
    Everyone,
}

/// Writes `path` anew. A crash leaves the old content or the new, and at worst a `.tmp` file.
pub fn replace<E: From<io::Error>>(
    path: &Path,
    access: Access,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    stage(path, access, fill)?.persist(path).map_err(io::Error::from)?;
    Ok(sync_folder(path)?)
}

/// Writes `path` unless it exists, and says whether it did.
pub fn create(path: &Path, access: Access, content: &[u8]) -> io::Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    stage(path, access, |file| file.write_all(content))?.persist_noclobber(path)?;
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

fn stage<E: From<io::Error>>(
    path: &Path,
    access: Access,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<NamedTempFile, E> {
    use std::os::unix::fs::PermissionsExt;
    fs::create_dir_all(folder_of(path))?;
    let file = NamedTempFile::new_in(folder_of(path))?;
    let mode = match access {
        Access::Owner => 0o600,
        Access::Everyone => 0o644,
    };
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    let mut writer = paced(file.as_file());
    fill(&mut writer)?;
    writer.into_inner().map_err(io::Error::from)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Syncs a large file as it grows. Synced in one go, it would keep the disk from the database's
/// commits for seconds.
pub fn paced(file: &File) -> BufWriter<impl Write> {
    BufWriter::with_capacity(1 << 16, Paced { file, unsynced: 0 })
}

struct Paced<'a> {
    file: &'a File,
    unsynced: usize,
}

impl Write for Paced<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= UNSYNCED {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
