//! One daemon per data folder.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::Context;

/// Held until dropped, or until the process dies in any way.
pub struct FolderLock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl FolderLock {
    /// `None` if another process holds it.
    pub fn try_acquire(data_dir: &Path) -> anyhow::Result<Option<Self>> {
        // The folder itself is locked, since a lock file could be deleted from under its holder.
        let context = || format!("cannot lock {}", data_dir.display());
        let folder = File::open(data_dir).with_context(context)?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(Self(folder))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }
}
