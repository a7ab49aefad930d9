//! Closes days that are over, and fixes their roots.

use std::collections::BTreeMap;
use std::time::Duration;

use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::{Closing, Status, StillOpen, Uptime};

use fairplay_protocol::{Day, Timestamp};

use super::{Worker, hold, hold_damaged, set_note};
use crate::config::Seal;
use crate::day::{Conflict, DayState, Note, Tally};
use crate::store::{Error, Result, Store, verify};
use crate::sys::Clock;

/// Well inside [`Uptime::OUTAGE`], so that one slow or failed heartbeat does not count as an outage.
const HEARTBEAT: Duration = Duration::from_secs(20);

/// Whether a day's runs can be taken, as far as the store cannot tell by itself.
pub enum TakesRuns {
    Yes,
    /// That is being found out, and will be known in a moment.
    Unsure,
    /// The reason goes into the day's record.
    No(String),
}

pub struct Freezer {
    store: Store,
    clock: Clock,
    settings: Seal,
    created_at: Timestamp,
    takes_runs: Box<dyn Fn(&DayState) -> TakesRuns + Send + Sync>,
    /// The restored days that were found to lack receipts, each as it was then.
    incomplete: BTreeMap<Day, Tally>,
}

/// What a look at an open day came to.
enum Looked {
    Froze,
    /// Nothing is to be done for it before this time.
    Until(Timestamp),
}

impl Worker for Freezer {
    async fn step(&mut self) -> Result<Duration> {
        let now = self.clock.now();
        let mut wake = now.day().end();
        let mut uptime = None;
        let days = self.store.unsettled_days()?;
        for state in days.iter().filter(|state| state.status() == Status::Open) {
            match self.look_at(state, now, &mut uptime) {
                Ok(Looked::Froze) => return Ok(Duration::ZERO),
                Ok(Looked::Until(time)) => wake = wake.min(time),
                Err(error) => {
                    if now >= state.day().end() {
                        self.report(state, &error);
                    }
                    return Err(error);
                }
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
        takes_runs: impl Fn(&DayState) -> TakesRuns + Send + Sync + 'static,
    ) -> Result<Self> {
        let created_at = store.installation()?.created_at;
        Ok(Self {
            store,
            clock,
            settings: settings.clone(),
            created_at,
            takes_runs: Box::new(takes_runs),
            incomplete: BTreeMap::new(),
        })
    }

    /// Freezes an open day if it is due. One step writes one heartbeat, and keeps it in `uptime`.
    fn look_at(
        &mut self,
        state: &DayState,
        now: Timestamp,
        uptime: &mut Option<Uptime>,
    ) -> Result<Looked> {
        let day = state.day();
        let mut wake = now.day().end();
        if state.is_closed() {
            return self.freeze(state).map(|()| Looked::Froze);
        }
        if state.held().is_some() && !state.has_caught_up_with_chain() {
            return Ok(Looked::Until(wake));
        }
        let mut closing = Closing {
            due: day.end(),
            next_published: self.store.day(day.next())?.has_begun(),
            opened_at: state.opening().ok_or(Error::Stale)?.published_at,
            up_since: now,
            grace: Duration::ZERO,
        };
        if !state.is_released() && !state.has_caught_up_with_chain() {
            closing.due = self.settings.due(day, state.closes_at(), state.seal_by());
            closing.grace = self.settings.grace;
            // Uptime matters only shortly before a day is due, so an idle daemon writes nothing.
            let uptime_matters_from = closing.due - closing.grace - Uptime::OUTAGE;
            // After the closing time no run can arrive, so an engine is nothing to wait for.
            let takes_runs = match state.missed_closing(now) {
                Some(_) => TakesRuns::Yes,
                None => (self.takes_runs)(state),
            };
            match takes_runs {
                _ if now < uptime_matters_from => wake = uptime_matters_from,
                TakesRuns::Unsure => return Ok(Looked::Until(now + HEARTBEAT)),
                TakesRuns::No(why) => {
                    let why = format!("it stays open while runs cannot be taken: {why}");
                    set_note(&self.store, state, Some(Note::Problem(why)))?;
                    return Ok(Looked::Until(now + HEARTBEAT));
                }
                TakesRuns::Yes if closing.grace.is_zero() => {}
                TakesRuns::Yes => {
                    let current = uptime.map_or_else(|| self.store.heartbeat(now), Ok)?;
                    closing.up_since = uptime.insert(current).since();
                    wake = now + HEARTBEAT;
                }
            }
        }
        let Err(why) = closing.check(now) else {
            if self.awaits_receipts(state)? {
                return Ok(Looked::Until(wake));
            }
            // From this commit on, runs are refused. After a crash the next step finds the day
            // closed and goes on from there.
            let closed = self.store.advance(state, DayState::close)?;
            return self.freeze(&closed).map(|()| Looked::Froze);
        };
        if let StillOpen::Schedule(until) | StillOpen::Grace(until) = why {
            wake = wake.min(until);
        }
        if state.held().is_none() {
            let note = (now >= day.end()).then(|| Note::Waiting(why.to_string()));
            set_note(&self.store, state, note)?;
        }
        Ok(Looked::Until(wake))
    }

    /// Whether a day that the chain has sealed has all its runs back, and not all its results and
    /// commitments. Those may be on their way, so it is looked at while it still takes them.
    fn awaits_receipts(&mut self, state: &DayState) -> Result<bool> {
        let day = state.day();
        if !state.has_caught_up_with_chain() {
            return Ok(false);
        }
        if self.incomplete.get(&day) == Some(state.tally()) {
            return Ok(true);
        }
        match verify::recompute(&self.store, day, |_| Ok(()), || ()) {
            Ok(frozen) if state.lacks_receipts(&frozen) => {
                self.incomplete.insert(day, *state.tally());
                Ok(true)
            }
            // Freezing it finds any other fault again, and holds the day for that.
            Ok(_) | Err(Error::Damaged(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Says in the day's record why it cannot freeze. The cause's own words may hold a path.
    fn report(&self, state: &DayState, error: &Error) {
        let cause = match error {
            Error::Unavailable(_) => "the database is full, read-only or away".into(),
            Error::File(error) => format!("its temporary files fail: {}", error.kind()),
            _ => return,
        };
        let note = Note::Problem(format!("it cannot be frozen, because {cause}"));
        if state.note() != Some(&note) {
            self.store.show_note(state.day(), note);
        }
    }

    fn freeze(&self, closed: &DayState) -> Result<()> {
        let store = &self.store;
        let day = closed.day();
        let frozen =
            match verify::recompute(store, day, |part| store.put_derived(closed, part), || ()) {
                Err(Error::Damaged(damage)) => return hold_damaged(store, closed, damage),
                other => other?,
            };
        let summary = frozen.summary;
        if let Some(theirs) = closed.on_chain().filter(|theirs| *theirs != summary) {
            let reason =
                format!("the chain already holds {theirs}, but the stored runs give {summary}");
            return hold(store, closed, HoldKind::Conflict, reason);
        }
        if closed.lacks_receipts(&frozen) {
            return hold(store, closed, HoldKind::Conflict, Conflict::Details);
        }
        // This commit fixes the root, and all that proofs need is on disk already. A crash before it
        // leaves the day closed, and the next step computes the same root again.
        let state = store.advance(closed, |state| state.freeze(frozen, self.created_at))?;
        tracing::info!(%day, root = %summary.root, entries = summary.entries, "the day is {}", state.status());
        Ok(())
    }
}
