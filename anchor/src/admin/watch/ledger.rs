//! The file in which a watcher remembers how far it has come.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use fairplay_io::{file, text};
use fairplay_protocol::{Board, Day, Digest, json};
use serde::{Deserialize, Serialize};

use super::Error;
use super::alerts::Outbox;
use super::finding::Watched;
use crate::sys::drafts;
use crate::sys::durable::{self, Access};

const FORMAT: &str = "fairplay-watch/v1";

#[derive(Debug, Serialize, Deserialize)]
pub struct Memory {
    format: String,
    #[serde(flatten)]
    pub board: Board,
    /// The hash of the flags under which the verdicts were reached.
    standards: Digest,
    /// How many announcements have been seen, once the board has been read.
    pub announcements: Option<u64>,
    /// The text of the last of them.
    pub newest_terms: Option<String>,
    pub days: BTreeMap<Day, Watched>,
    pub outbox: Outbox,
}

pub struct Ledger {
    pub memory: Memory,
    path: PathBuf,
    /// Held while this lives. The file itself is replaced at each save, so it cannot carry the lock.
    _lock: File,
}

impl Ledger {
    /// Verdicts that were reached under other `standards` are forgotten.
    pub fn open(path: PathBuf, board: Board, standards: Digest) -> Result<Self, Error> {
        let lock = lock(&path)?;
        drafts::sweep(durable::folder_of(&path));
        let mut memory = match text::read_file(&path) {
            Ok(text) => json::object(&text).map_err(|why| Error::Damaged(path.clone(), why))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Memory {
                format: FORMAT.into(),
                board: board.clone(),
                standards,
                announcements: None,
                newest_terms: None,
                days: BTreeMap::new(),
                outbox: Outbox::default(),
            },
            Err(error) => return Err(file::Error::on("read", &path)(error).into()),
        };
        if (memory.format.as_str(), &memory.board) != (FORMAT, &board) {
            return Err(Error::OtherWatch(path));
        }
        if std::mem::replace(&mut memory.standards, standards) != standards {
            memory.days.values_mut().for_each(Watched::reopen);
        }
        Ok(Self { memory, path, _lock: lock })
    }

    /// A crash leaves the old file or the new. With the old, a day is audited again, or an alert
    /// is sent a second time.
    pub fn save(&self) -> Result<(), file::Error> {
        let write = |out: &mut dyn io::Write| Ok(serde_json::to_writer_pretty(out, &self.memory)?);
        durable::replace(&self.path, Access::Everyone, write)
            .map_err(file::Error::on("write", &self.path))
    }
}

fn lock(state: &Path) -> Result<File, Error> {
    let path = state.with_added_extension("lock");
    let created = fs::create_dir_all(durable::folder_of(&path)).and_then(|()| File::create(&path));
    let file = created.map_err(file::Error::on("write", &path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Busy(state.into())),
        // Where the file system has no locks, two watchers at worst repeat each other's work.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
