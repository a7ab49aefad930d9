//! The static mirror: bundles, results, engines and the checking page, for any web server or bucket.
//!
//! Every file is replaced whole, and the index last, so it never lists a bundle that is not there.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairplay_io::{blocking, file};
use fairplay_protocol::record::{BundleHead, DayList, DayRecord};
use fairplay_protocol::{Day, Digest, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::page::{self, Site};
use super::{bundle, commitments, results};
use crate::day::DayState;
use crate::store::{self, Notices, Store};
use crate::sys::drafts;
use crate::sys::durable::{self, Access};

#[derive(Debug, thiserror::Error)]
pub enum MirrorError {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    File(#[from] file::Error),
}

type Result<T = ()> = std::result::Result<T, MirrorError>;

/// What a day's list of commitments was written from. It lies beside the list.
#[derive(Serialize, Deserialize)]
struct Stamp {
    revision: Option<Digest>,
    next_deadline: Option<Timestamp>,
}

/// A folder to export to. Its clones write each bundle once between them.
#[derive(Clone)]
pub struct Mirror {
    folder: PathBuf,
    bundled: Arc<Mutex<BTreeSet<Day>>>,
}

impl Mirror {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, bundled: Arc::default() }
    }

    /// Removes what an export that was killed has left half-written.
    pub fn sweep(&self) {
        let beside_page = page::FILES.iter().filter_map(|(path, _)| Path::new(path).parent());
        for folder in beside_page.collect::<BTreeSet<_>>() {
            drafts::sweep(&self.folder.join(folder));
        }
        drafts::sweep_own(&self.folder.join("days"));
        drafts::sweep(&self.folder.join("engines"));
    }

    /// Whether the files that a published day should have by now were written at some time, and
    /// with the notices that it has now.
    pub fn has_day(&self, store: &Store, state: &DayState) -> store::Result<bool> {
        Ok(match state.frozen() {
            Some(_) => self.has_bundle(state.day(), &store.notices_of(state)?),
            None => self.file(state.day(), "headers.json").exists(),
        })
    }

    /// Writes all the files of a published day. `progress` is called for each run.
    pub fn write_day(
        &self,
        store: &Store,
        state: &DayState,
        now: Timestamp,
        progress: impl FnMut(),
    ) -> Result {
        blocking(|| {
            if let Some(evidence) = store.evidence(state.day())? {
                put_json(&self.file(state.day(), "headers.json"), &evidence)?;
            }
            if state.frozen().is_some() {
                self.write_bundle(store, state, now, progress)?;
            }
            self.refresh_commitments(store, state, now)
        })
    }

    /// Writes the commitments of a frozen day anew, if they no longer stand at `now` as they did.
    pub fn refresh_commitments(&self, store: &Store, state: &DayState, now: Timestamp) -> Result {
        if state.frozen().is_none() || state.tally().commitments.count == 0 {
            return Ok(());
        }
        let revision = store.commitments_revision(state.day())?;
        let stamp = std::fs::read(self.file(state.day(), "commitments.stamp")).unwrap_or_default();
        let is_current = serde_json::from_slice(&stamp).is_ok_and(|stamp: Stamp| {
            stamp.revision == revision && stamp.next_deadline.is_none_or(|it| now <= it)
        });
        if is_current && self.file(state.day(), "commitments.jsonl").exists() {
            return Ok(());
        }
        self.write_commitments(store, state, now)
    }

    /// The revision is read first and stamped last. So a change meanwhile, or a crash, only has the
    /// list written once more.
    fn write_commitments(&self, store: &Store, state: &DayState, now: Timestamp) -> Result {
        if state.tally().commitments.count == 0 {
            return Ok(());
        }
        let revision = store.commitments_revision(state.day())?;
        let mut next_deadline = None;
        replace(&self.file(state.day(), "commitments.jsonl"), |out| {
            commitments::write(store, state, now, out).map(|deadline| next_deadline = deadline)
        })?;
        put_json(&self.file(state.day(), "commitments.stamp"), &Stamp { revision, next_deadline })
    }

    /// Writes an engine file that the store has. One that is damaged there never gets its name here.
    pub fn write_engine(&self, store: &Store, hash: Digest) -> Result {
        let path = self.engine_file(hash);
        replace(&path, |out| store.read_engine(hash, |part| Ok(out.write_all(part)?)))
    }

    /// Writes the page, and the index of `days`, which are oldest first.
    pub fn write_site(&self, store: &Store, site: &Site, days: &[DayState]) -> Result {
        let board = store.installation()?.board;
        self.write_index(site, days.iter().rev().map(|state| state.record(&board)).collect())
    }

    /// As [`Mirror::write_site`], from records that are newest first.
    pub(super) fn write_index(&self, site: &Site, days: Vec<DayRecord>) -> Result {
        for (path, content) in page::FILES {
            put(&self.folder.join(path), content)?;
        }
        put_json(&self.folder.join("site.json"), &Site { mirror: true, ..site.clone() })?;
        put_json(&self.folder.join("days/index.json"), &DayList::new(days, None))
    }

    /// Writes the lists and then the bundle, with the same notices. So a bundle that is up to date
    /// shows that the results are too, also after a crash between the two.
    fn write_bundle(
        &self,
        store: &Store,
        state: &DayState,
        now: Timestamp,
        progress: impl FnMut(),
    ) -> Result {
        // The lock is held throughout, since the sealer and the exporter both come here when a day
        // freezes.
        let mut bundled = self.bundled.lock();
        let day = state.day();
        let notices = store.notices(day)?;
        if bundled.contains(&day) && self.has_bundle(day, &notices) {
            return Ok(());
        }
        self.write_commitments(store, state, now)?;
        if state.sealed_results().is_some() {
            let path = self.file(day, "results.jsonl");
            replace(&path, |out| results::write(store, state, &notices, out))?;
        }
        let path = self.file(day, "jsonl");
        replace(&path, |out| bundle::write(store, state, &notices, out, progress))?;
        bundled.insert(day);
        Ok(())
    }

    /// A bundle with other notices may hold a text that has been withheld since.
    fn has_bundle(&self, day: Day, notices: &Notices) -> bool {
        let Ok(file) = File::open(self.file(day, "jsonl")) else { return false };
        let head = || serde_json::from_str(&BufReader::new(file).lines().next()?.ok()?).ok();
        let is_current = |head: BundleHead| head.notices.iter().eq(notices.values());
        notices.is_empty() || head().is_some_and(is_current)
    }

    pub fn engine_file(&self, hash: Digest) -> PathBuf {
        self.folder.join(format!("engines/{hash}"))
    }

    pub(super) fn file(&self, day: Day, extension: &str) -> PathBuf {
        self.folder.join(format!("days/{day}.{extension}"))
    }
}

pub(super) fn put_json(path: &Path, value: &impl Serialize) -> Result {
    let mut content = Vec::new();
    bundle::write_line(&mut content, value).map_err(file::Error::on("write", path))?;
    put(path, &content)
}

/// Leaves an unchanged file alone, so that syncing the folder to a bucket stays cheap.
pub(super) fn put(path: &Path, content: &[u8]) -> Result {
    if std::fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    replace(path, |out| Ok(out.write_all(content)?))
}

/// Replaces a file with what `fill` writes, and tells a failure of the file from one of the store.
fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> std::result::Result<(), bundle::Error>,
) -> Result {
    durable::replace(path, Access::Everyone, fill).map_err(|error| match error {
        bundle::Error::Output(cause) => file::Error::on("write", path)(cause).into(),
        bundle::Error::Store(store::Error::File(error)) => error.into(),
        bundle::Error::Store(error) => error.into(),
    })
}
