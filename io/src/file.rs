//! Errors that name their file, and writing a large file without starving the database.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many bytes may be written between two syncs.
const SYNC_EVERY: usize = 4 << 20;

/// A file or folder could not be used. The message holds its path, so it is not for the public.
#[derive(Debug, Clone, thiserror::Error)]
#[error("cannot {action} {}: {cause}", .path.display())]
pub struct Error {
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: Arc<io::Error>,
}

impl Error {
    /// For `map_err`. `action` is a verb, such as "write".
    pub fn on(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self { action, path: path.into(), cause: cause.into() }
    }

    /// What went wrong, without any path. The cause's own message may hold one too.
    pub fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
    }
}

/// Writes to `file`, and syncs it as it grows. One sync of a large file at its end would keep the
/// disk busy for seconds, during which no database commit could finish.
pub fn syncing_writer(file: &File) -> BufWriter<impl Write> {
    BufWriter::with_capacity(1 << 16, Syncing { file, unsynced: 0 })
}

struct Syncing<'a> {
    file: &'a File,
    unsynced: usize,
}

impl Write for Syncing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= SYNC_EVERY {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
