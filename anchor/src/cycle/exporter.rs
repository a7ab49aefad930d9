//! Keeps `export_dir` up to date. The sealer writes a day's bundle itself, before it signs.

use std::time::Duration;

use fairplay_io::blocking;
use fairplay_protocol::{Day, Timestamp};
use tokio::time::Instant;

use super::Worker;
use crate::day::{DayState, Note};
use crate::publish::page::Site;
use crate::publish::{Mirror, MirrorError};
use crate::store::{self, Store};
use crate::sys::Clock;

/// How often the mirror is written while no day takes a step.
const REFRESH: Duration = Duration::from_secs(600);

pub struct Exporter {
    store: Store,
    clock: Clock,
    site: Site,
    mirror: Mirror,
    /// Where the days stood when the mirror was last written, and when that was.
    written: Option<(Standing, Instant)>,
}

/// What the mirror is written anew for.
#[derive(PartialEq)]
struct Standing {
    /// A new day is pending from midnight on, before the store has heard of it.
    today: Day,
    /// Each unsettled day's version, and while it is pending the reason, which is all that it shows.
    days: Vec<(Day, u64, Option<Note>)>,
}

impl Worker for Exporter {
    async fn step(&mut self) -> store::Result<Duration> {
        let now = self.clock.now();
        let mark = |state: &DayState| {
            let reason = state.note().filter(|_| state.opening().is_none());
            (state.day(), state.version(), reason.cloned())
        };
        let days = self.store.unsettled_days()?.iter().map(mark).collect();
        let standing = Standing { today: now.day(), days };
        let is_current =
            |(before, at): &(_, Instant)| *before == standing && at.elapsed() < REFRESH;
        if self.written.is_none() {
            blocking(|| self.mirror.sweep());
        }
        if !self.written.as_ref().is_some_and(is_current) {
            if let Err(error) = blocking(|| self.refresh(now)) {
                tracing::warn!("cannot write to export_dir: {error}");
            }
            self.written = Some((standing, Instant::now()));
        }
        Ok(REFRESH)
    }
}

impl Exporter {
    pub fn new(store: Store, clock: Clock, site: Site, mirror: Mirror) -> Self {
        Self { store, clock, site, mirror, written: None }
    }

    fn refresh(&self, now: Timestamp) -> Result<(), MirrorError> {
        let days = self.store.listed_days(now.day())?;
        for hash in self.store.engines()? {
            if !self.mirror.engine_file(hash).exists()
                && let Err(error) = self.mirror.write_engine(&self.store, hash)
            {
                tracing::warn!("cannot write the engine {hash} to export_dir: {error}");
            }
        }
        for state in days.iter().filter(|state| state.opening().is_some()) {
            let result = if !self.mirror.has_day(&self.store, state)? {
                self.mirror.write_day(&self.store, state, now, || ())
            } else {
                self.mirror.refresh_commitments(&self.store, state, now)
            };
            if let Err(error) = result {
                tracing::warn!(day = %state.day(), "cannot write the day to export_dir: {error}");
            }
        }
        self.mirror.write_site(&self.store, &self.site, &days)
    }
}
