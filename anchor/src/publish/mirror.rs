//! The static mirror: bundles and the checking page, for any web server or bucket.
//!
//! Every file is replaced whole, and the index last, so it never lists a bundle that is not there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::{Day, Timestamp};
use parking_lot::Mutex;
use serde::Serialize;

use crate::blocking::blocking;
use crate::bundle;
use crate::clock::Clock;
use crate::cycle::Worker;
use crate::day::DayState;
use crate::durable::{self, Access};
use crate::page::{self, Site};
use crate::record::{DayList, DayRecord};
use crate::store::{Result, Store};

/// Secrets are revealed after their day freezes, so commitments are written anew for this long.
const REVEAL_DAYS: i32 = 7;
const REFRESH: Duration = Duration::from_secs(600);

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

    /// Writes all the files of a published day. `progress` is called for each run.
    pub fn day(
        &self,
        store: &Store,
        state: &DayState,
        now: Timestamp,
        progress: impl FnMut(),
    ) -> Result<()> {
        blocking(|| {
            if let Some(evidence) = store.evidence(state.day)? {
                put_json(&self.file(state.day, "headers.json"), &evidence)?;
            }
            if state.frozen.is_some() {
                self.bundle(store, state, progress)?;
            }
            self.commitments(store, state, now)
        })
    }

    /// Writes the page, and the index of `days`, which are oldest first.
    pub fn site(&self, store: &Store, site: &Site, days: &[DayState]) -> Result<()> {
        let board = store.installation()?.board;
        for (path, content) in page::FILES {
            put(&self.folder.join(path), content)?;
        }
        put_json(&self.folder.join("site.json"), &Site { mirror: true, ..site.clone() })?;
        let days = days.iter().rev().map(|state| DayRecord::new(state, &board)).collect();
        put_json(&self.folder.join("days/index.json"), &DayList { days, next: None })
    }

    fn bundle(&self, store: &Store, state: &DayState, progress: impl FnMut()) -> Result<()> {
        // Held throughout: the sealer and the exporter both come here when a day freezes.
        let (mut bundled, path) = (self.bundled.lock(), self.file(state.day, "jsonl"));
        if !bundled.contains(&state.day) || !path.exists() {
            let write = |out: &mut dyn Write| bundle::write(store, state, out, progress);
            durable::replace(&path, Access::Everyone, write)?;
            bundled.insert(state.day);
        }
        Ok(())
    }

    fn commitments(&self, store: &Store, state: &DayState, now: Timestamp) -> Result<()> {
        if state.frozen.is_none() || state.tally.commitments.count == 0 {
            return Ok(());
        }
        durable::replace(&self.file(state.day, "commitments.jsonl"), Access::Everyone, |out| {
            let each = |commitment| {
                bundle::line(out, &bundle::commitment_record(store, state, commitment, now)?)
            };
            store.scan_commitments(state.day, each).map(drop)
        })
    }

    fn file(&self, day: Day, extension: &str) -> PathBuf {
        self.folder.join(format!("days/{day}.{extension}"))
    }
}

/// Keeps `export_dir` up to date. The sealer writes a day's bundle itself, before it signs.
pub struct Exporter {
    store: Store,
    clock: Clock,
    site: Site,
    mirror: Mirror,
    /// Each day's version when it was last written, and when that round was.
    written: Option<(BTreeMap<Day, u64>, tokio::time::Instant)>,
}

impl Exporter {
    pub fn new(store: Store, clock: Clock, site: Site, mirror: Mirror) -> Self {
        Self { store, clock, site, mirror, written: None }
    }

    fn refresh(&self, now: Timestamp) -> Result<()> {
        let mut days = self.store.all_days()?;
        days.retain(|state| state.opening.is_some());
        for state in &days {
            let last = if state.frozen.is_some() { "jsonl" } else { "headers.json" };
            let result = if !self.mirror.file(state.day, last).exists() {
                self.mirror.day(&self.store, state, now, || ())
            } else if state.day >= now.day().offset(-REVEAL_DAYS) {
                self.mirror.commitments(&self.store, state, now)
            } else {
                Ok(())
            };
            if let Err(error) = result {
                tracing::warn!(day = %state.day, "cannot write the day to export_dir: {error}");
            }
        }
        self.mirror.site(&self.store, &self.site, &days)
    }
}

impl Worker for Exporter {
    async fn step(&mut self) -> Result<Duration> {
        let versions =
            self.store.unsettled_days()?.iter().map(|state| (state.day, state.version)).collect();
        if self
            .written
            .as_ref()
            .is_none_or(|(before, at)| *before != versions || at.elapsed() >= REFRESH)
        {
            if let Err(error) = blocking(|| self.refresh(self.clock.now())) {
                tracing::warn!("cannot write to export_dir: {error}");
            }
            self.written = Some((versions, tokio::time::Instant::now()));
        }
        Ok(REFRESH)
    }
}

fn put_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut content = Vec::new();
    bundle::line(&mut content, value)?;
    put(path, &content)
}

/// Leaves an unchanged file alone, so that syncing the folder to a bucket stays cheap.
fn put(path: &Path, content: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    durable::replace(path, Access::Everyone, |out| Ok(out.write_all(content)?))
}
