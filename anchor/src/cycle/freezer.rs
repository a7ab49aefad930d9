//! Closes days that are over, and fixes their roots.

use std::time::Duration;

use fairplay_protocol::Timestamp;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::{Closing, Status, StillOpen, Uptime};

use super::{Worker, hold, hold_damaged, set_note};
use crate::config::Seal;
use crate::day::{DayState, Note};
use crate::store::{Error, Result, Store, verify};
use crate::sys::Clock;

/// Well inside [`Uptime::OUTAGE`], so that one slow or failed heartbeat does not count as an outage.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub struct Freezer {
    store: Store,
    clock: Clock,
    settings: Seal,
    created_at: Timestamp,
    /// Whether runs can be taken, as far as the store cannot tell by itself.
    accepting: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Worker for Freezer {
    async fn step(&mut self) -> Result<Duration> {
        let now = self.clock.now();
        let mut wake = now.day().end();
        let mut uptime = None;
        for state in &self.store.unsettled_days()? {
            let Some(opening) = state.opening().filter(|_| state.status() == Status::Open) else {
                continue;
            };
            if state.is_closed() {
                return self.freeze(state).map(|()| Duration::ZERO);
            }
            if state.held().is_some() && !state.has_caught_up_with_chain() {
                continue;
            }
            let day = state.day();
            let mut closing = Closing {
                due: day.end(),
                next_published: self.store.day(day.next())?.opening().is_some(),
                opened_at: opening.published_at,
                up_since: now,
                grace: Duration::ZERO,
            };
            if !state.is_released() && !state.has_caught_up_with_chain() {
                closing.due = self.settings.schedule.next(day.end());
                closing.grace = self.settings.grace;
                // Uptime matters only shortly before a day is due, so an idle daemon writes nothing.
                let uptime_matters_from = closing.due - closing.grace - Uptime::OUTAGE;
                if now < uptime_matters_from {
                    wake = wake.min(uptime_matters_from);
                } else if !(self.accepting)() {
                    let why = "it stays open while runs cannot be taken".into();
                    set_note(&self.store, state, Some(Note::Problem(why)))?;
                    wake = wake.min(now + HEARTBEAT);
                    continue;
                } else if !closing.grace.is_zero() {
                    let current = uptime.map_or_else(|| self.store.heartbeat(now), Ok)?;
                    uptime = Some(current);
                    closing.up_since = current.since();
                    wake = wake.min(now + HEARTBEAT);
                }
            }
            let Err(why) = closing.check(now) else {
                // From this commit on, runs are refused. After a crash the next step finds the
                // day closed and goes on from there.
                let closed = self.store.advance(state, DayState::close)?;
                return self.freeze(&closed).map(|()| Duration::ZERO);
            };
            if let StillOpen::Schedule(until) | StillOpen::Grace(until) = why {
                wake = wake.min(until);
            }
            if state.held().is_none() {
                let note = (now >= day.end()).then(|| Note::Waiting(why.to_string()));
                set_note(&self.store, state, note)?;
            }
        }
        Ok(wake.since(now))
    }
}

impl Freezer {
    pub fn new(
        store: Store,
        clock: Clock,
        settings: &Seal,
        accepting: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let created_at = store.installation()?.created_at;
        Ok(Self {
            store,
            clock,
            settings: settings.clone(),
            created_at,
            accepting: Box::new(accepting),
        })
    }

    fn freeze(&self, closed: &DayState) -> Result<()> {
        let store = &self.store;
        let day = closed.day();
        let frozen = match verify::recompute(
            store,
            day,
            |tree, tiles| store.put_tiles(closed, tree, tiles),
            || (),
        ) {
            Err(Error::Damaged(damage)) => return hold_damaged(store, closed, damage),
            other => other?,
        };
        let summary = frozen.summary;
        if let Some(theirs) = closed.on_chain().filter(|theirs| *theirs != summary) {
            let reason =
                format!("the chain already holds {theirs}, but the stored runs give {summary}");
            return hold(store, closed, HoldKind::Conflict, reason);
        }
        // This commit fixes the root, and its tiles are all on disk already. A crash before it
        // leaves the day closed, and the next step computes the same root again.
        let state = store.advance(closed, |state| state.freeze(frozen, self.created_at))?;
        tracing::info!(%day, root = %summary.root, entries = summary.entries, "the day is {}", state.status());
        Ok(())
    }
}
