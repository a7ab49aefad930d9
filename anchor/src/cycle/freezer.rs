//! Closes days that are over, and fixes their roots.

use std::time::Duration;

use fairplay_protocol::Timestamp;
use fairplay_protocol::seal::{Closing, Status, StillOpen, Uptime};

use super::{Worker, hold, hold_damaged, set_note};
use crate::clock::Clock;
use crate::day::{DayState, HoldKind, Note};
use crate::settings::Seal;
use crate::store::{Error, Result, Store};
use crate::verify;

/// Well inside [`Uptime::OUTAGE`], so that one slow or failed beat is no outage.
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
        let mut open = self.store.unsettled_days()?;
        open.retain(|state| state.status() == Status::Open);
        let (mut wake, mut uptime) = (now.day().end(), None);
        for state in &open {
            let Some(opening) = &state.opening else { continue };
            if state.closed {
                return self.freeze(state).map(|()| Duration::ZERO);
            }
            // A held day is left alone, until resent runs may have made it what the chain holds.
            // With more runs than that it never will be, and freezing names the conflict.
            let matches_chain = state.on_chain.is_some_and(|s| s.entries <= state.tally.runs.count);
            if state.hold.is_some() && !matches_chain {
                continue;
            }
            let mut closing = Closing {
                due: state.day.end(),
                next_published: self.store.day(state.day.next())?.opening.is_some(),
                opened_at: opening.published_at,
                up_since: now,
                grace: Duration::ZERO,
            };
            if !state.released && !matches_chain {
                (closing.due, closing.grace) =
                    (self.settings.schedule.next(closing.due), self.settings.grace);
                // Uptime matters only in the run-up, so an idle daemon writes nothing.
                let run_up = closing.due - closing.grace - Uptime::OUTAGE;
                if now < run_up {
                    wake = wake.min(run_up);
                } else if !(self.accepting)() {
                    let why = "it stays open while runs cannot be taken".into();
                    set_note(&self.store, state, Some(Note::Problem(why)))?;
                    wake = wake.min(now + HEARTBEAT);
                    continue;
                } else if !closing.grace.is_zero() {
                    let beat = uptime.map_or_else(|| self.store.heartbeat(now), Ok)?;
                    (uptime, closing.up_since) = (Some(beat), beat.since());
                    wake = wake.min(now + HEARTBEAT);
                }
            }
            let Err(why) = closing.check(now) else {
                // From this commit on, runs are refused. After a crash the next step finds the
                // day closed and goes on from there.
                let closed = self.store.advance(state, |state| state.closed = true)?;
                return self.freeze(&closed).map(|()| Duration::ZERO);
            };
            if let StillOpen::Schedule(until) | StillOpen::Grace(until) = why {
                wake = wake.min(until);
            }
            let note = (now >= state.day.end()).then(|| Note::Waiting(why.to_string()));
            if state.hold.is_none() {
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
        let (store, day) = (&self.store, closed.day);
        let frozen = match verify::recompute(
            store,
            day,
            |tree, tiles| store.put_tiles(closed, tree, tiles),
            || (),
        ) {
            Err(Error::Damaged(why)) => return hold_damaged(store, closed, &why).map(drop),
            other => other?,
        };
        let summary = frozen.summary;
        if let Some(theirs) = closed.on_chain.filter(|theirs| *theirs != summary) {
            let reason =
                format!("the chain already holds {theirs}, but the stored runs give {summary}");
            return hold(store, closed, HoldKind::Conflict, reason).map(drop);
        }
        let maybe_lost = summary.entries == 0 && day.start() < self.created_at;
        // This commit fixes the root. Its tiles are all on disk already.
        let state = store.advance(closed, |state| {
            state.left_empty = maybe_lost && !state.released && state.on_chain.is_none();
            (state.frozen, state.hold, state.on_chain) = (Some(frozen), None, None);
            state.note = state.left_empty.then(|| {
                Note::Waiting(format!(
                    "it has no runs and began before `fairplay init`, so they may be lost; if it \
                     really was empty, run `fairplay seal {day}`"
                ))
            });
        })?;
        tracing::info!(%day, root = %summary.root, entries = summary.entries, "the day is {}", state.status());
        Ok(())
    }
}
