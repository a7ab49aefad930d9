//! Keeps `export_dir` up to date. The sealer writes a day's bundle itself, before it signs.

use std::collections::BTreeMap;
use std::time::Duration;

use fairplay_io::blocking;
use fairplay_protocol::{Day, Timestamp};
use tokio::time::Instant;

use super::Worker;
use crate::publish::page::Site;
use crate::publish::{Mirror, MirrorError};
use crate::store::{self, Store};
use crate::sys::Clock;

/// Secrets are revealed after their day freezes, so commitments are written anew for this long.
const REVEAL_DAYS: i32 = 7;
/// How often the mirror is written while no day takes a step.
const REFRESH: Duration = Duration::from_secs(600);

pub struct Exporter {
    store: Store,
    clock: Clock,
    site: Site,
    mirror: Mirror,
    /// Each unsettled day's version when the mirror was last written, and when that was.
    written: Option<(BTreeMap<Day, u64>, Instant)>,
}

impl Worker for Exporter {
    async fn step(&mut self) -> store::Result<Duration> {
        let days = self.store.unsettled_days()?;
        let versions = days.iter().map(|state| (state.day(), state.version())).collect();
        let is_current =
            |(before, at): &(_, Instant)| *before == versions && at.elapsed() < REFRESH;
        if self.written.is_none() {
            blocking(|| self.mirror.sweep());
        }
        if !self.written.as_ref().is_some_and(is_current) {
            if let Err(error) = blocking(|| self.refresh(self.clock.now())) {
                tracing::warn!("cannot write to export_dir: {error}");
            }
            self.written = Some((versions, Instant::now()));
        }
        Ok(REFRESH)
    }
}

impl Exporter {
    pub fn new(store: Store, clock: Clock, site: Site, mirror: Mirror) -> Self {
        Self { store, clock, site, mirror, written: None }
    }

    fn refresh(&self, now: Timestamp) -> Result<(), MirrorError> {
        let days = self.store.published_days()?;
        for state in &days {
            let result = if !self.mirror.has_day(&self.store, state)? {
                self.mirror.write_day(&self.store, state, now, || ())
            } else if state.day() >= now.day().offset(-REVEAL_DAYS) {
                self.mirror.write_commitments(&self.store, state, now)
            } else {
                Ok(())
            };
            if let Err(error) = result {
                tracing::warn!(day = %state.day(), "cannot write the day to export_dir: {error}");
            }
        }
        self.mirror.write_site(&self.store, &self.site, &days)
    }
}
