//! Reading an engine's file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::file;

/// The most bytes that a published engine file may have, and so the most that an auditor fetches.
pub const LARGEST_FILE: u64 = 64 << 20;

/// Why a command or a file cannot be an engine.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the engine command is empty, or has an unclosed quote")]
    NoCommand,
    #[error(
        "no word of the engine command names a file to hash; give its path, or name the engine file"
    )]
    NoFile,
    #[error(transparent)]
    Unreadable(file::Error),
    #[error("{} is larger than {} MiB, which is the limit", .0.display(), .1 >> 20)]
    TooLarge(PathBuf, u64),
    #[error("{} is not UTF-8, which is how a browser reads a module; save it as UTF-8", .0.display())]
    NotUtf8(PathBuf),
}

/// The whole file, if it has at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, LoadError> {
    let mut content = Vec::new();
    let size = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut content))
        .map_err(file::Error::on("read the engine file", path))
        .map_err(LoadError::Unreadable)?;
    if size as u64 > limit { Err(LoadError::TooLarge(path.into(), limit)) } else { Ok(content) }
}
