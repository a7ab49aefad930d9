//! The daily cycle: three workers that each compare what should be with what is, and take the next
//! step. They remember nothing that matters, so a restart, a missed tick and a long outage are all
//! the ordinary path.
//!
//! [`Publisher`] opens days, [`Freezer`] closes them, and [`Sealer`] writes them to Stacks. They
//! meet only in the store, so a fault on one chain never delays the work on the other.

mod freezer;
mod publisher;
mod sealer;

use std::convert::Infallible;
use std::time::Duration;

use fairplay_protocol::Day;

use crate::day::{DayState, HoldKind, Note};
use crate::store::{Error, Result, Store};
pub use freezer::Freezer;
pub use publisher::Publisher;
pub use sealer::{Bounds, Plan, Sealer, Trouble, conflict};

/// How soon to try again when the store fails.
const RETRY: Duration = Duration::from_secs(2);

pub trait Worker: Send {
    /// Does what is due, and says how long it may then sleep. A step that comes early is cheap.
    fn step(&mut self) -> impl Future<Output = Result<Duration>> + Send;
}

/// Steps `worker` for ever. A nap ends when the store changes, and after `longest_nap`, which
/// bounds how long a jump of the wall clock or a suspended machine goes unnoticed.
pub async fn drive(mut worker: impl Worker, store: Store, longest_nap: Duration) -> Infallible {
    let mut changes = store.changes();
    let mut failing = false;
    loop {
        changes.mark_unchanged();
        let result = worker.step().await;
        let nap = match &result {
            Ok(nap) => *nap,
            Err(Error::Stale) => Duration::ZERO,
            Err(error) => {
                if !failing {
                    tracing::error!("the daily cycle waits, because {error}");
                }
                RETRY
            }
        };
        failing = result.is_err_and(|error| !matches!(error, Error::Stale));
        tokio::task::yield_now().await;
        let _ = tokio::time::timeout(nap.min(longest_nap), changes.changed()).await;
    }
}

/// Records why a day waits, and logs it if that is news.
fn set_note(store: &Store, state: &DayState, note: Option<Note>) -> Result<()> {
    if state.note == note {
        return Ok(());
    }
    match note.as_ref().filter(|note| note.is_news(state.note.as_ref())) {
        Some(Note::Problem(why)) => tracing::warn!(day = %state.day, "the day is delayed: {why}"),
        Some(Note::Waiting(why)) => tracing::info!(day = %state.day, "the day waits: {why}"),
        None => {}
    }
    let unless_moved_on = |now: &mut DayState| {
        if now.status() == state.status() && now.hold.is_none() {
            now.note = note;
        }
    };
    store.annotate(state.day, unless_moved_on).map(drop)
}

fn hold(store: &Store, seen: &DayState, kind: HoldKind, reason: String) -> Result<DayState> {
    let held = store.advance(seen, |state| {
        state.put_on_hold(kind, reason.clone());
        // A day that is held before it freezes still takes runs.
        state.closed = state.frozen.is_some();
        state.on_chain = None;
        // Such a day starts afresh if it is released, perhaps on another chain.
        if matches!(kind, HoldKind::Aborted | HoldKind::Vanished | HoldKind::Conflict) {
            (state.attempt, state.seal) = (None, None);
        }
    })?;
    tracing::error!(day = %seen.day, "the day is held: {reason}");
    Ok(held)
}

fn hold_damaged(store: &Store, seen: &DayState, why: &str) -> Result<DayState> {
    let day = seen.day;
    let reason = format!("{why}. Repair or restore the database, then run `fairplay seal {day}`");
    hold(store, seen, HoldKind::Damaged, reason)
}

/// The oldest day without a seed. Days only gain seeds, so each look starts where the last ended.
struct Frontier(Day);

impl Frontier {
    fn get(&mut self, store: &Store) -> Result<Day> {
        self.0 = store.first_unpublished(self.0)?;
        Ok(self.0)
    }
}
