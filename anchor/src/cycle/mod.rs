//! The daily cycle: workers that each compare what should be with what is, and take the next step.
//! All that they must not forget is in the store, so a restart, a missed tick and a long outage
//! need no handling of their own.
//!
//! [`TermsWatch`] follows the board's announcements, [`Publisher`] opens days, [`Freezer`] closes
//! them, [`Sealer`] writes them to Stacks, and [`Exporter`] keeps the mirror up to date. A fault on
//! Stacks keeps a seed waiting only where we have cause to think the known terms outdated. A fault
//! on Bitcoin delays a seal too, because a day closes only once the next day has its block.

mod duel_blocks;
mod exporter;
mod freezer;
mod publisher;
pub mod sealer;
mod terms_watch;

use std::convert::Infallible;
use std::fmt::Display;
use std::time::Duration;

use fairplay_protocol::Day;
use fairplay_protocol::record::HoldKind;

use crate::day::{DayState, Hold, Note};
use crate::store::{Error, Result, Store};
pub use exporter::Exporter;
pub use freezer::{Freezer, TakesRuns};
pub use publisher::Publisher;
pub use sealer::Sealer;
pub use terms_watch::TermsWatch;

/// An anchor or a duel's block is watched until it has this many confirmations.
const BURIED: u32 = 100;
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
    if state.note() == note.as_ref() {
        return Ok(());
    }
    let day = state.day();
    match note.as_ref().filter(|note| note.is_news(state.note())) {
        Some(Note::Problem(why)) => tracing::warn!(%day, "the day is delayed: {why}"),
        Some(Note::Waiting(why)) => tracing::info!(%day, "the day waits: {why}"),
        None => {}
    }
    store.set_note(state, note).map(drop)
}

/// Holds a day, and logs it. A crash before the commit leaves the cause to be found again.
fn hold(store: &Store, seen: &DayState, kind: HoldKind, reason: impl Display) -> Result<()> {
    store.advance(seen, |state| state.hold(Hold { kind, reason: reason.to_string() }))?;
    tracing::error!(day = %seen.day(), "the day is held: {reason}");
    Ok(())
}

fn hold_damaged(store: &Store, seen: &DayState, damage: impl Display) -> Result<()> {
    let day = seen.day();
    let reason =
        format!("{damage}. Repair or restore the database, then run `fairplay seal {day}`");
    hold(store, seen, HoldKind::Damaged, reason)
}

/// The oldest day that waits for a seed. Days only gain seeds, so each look starts where the last ended.
struct FirstUnpublished(Day);

impl FirstUnpublished {
    fn find(&mut self, store: &Store) -> Result<Day> {
        self.0 = store.first_unpublished(self.0)?;
        Ok(self.0)
    }
}
