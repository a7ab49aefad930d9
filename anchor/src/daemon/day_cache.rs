//! The days, in memory. Reads are served from here, so they go on while the database is away.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fairplay_io::blocking;
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Board, Day};
use parking_lot::{Mutex, RwLock};
use tokio::sync::broadcast;

use crate::day::{DayState, Note};
use crate::store::{Result, Store};

/// How often to look for what other processes wrote.
const POLL: Duration = Duration::from_millis(250);

/// A day, with its record ready to send.
pub struct CachedDay {
    pub state: DayState,
    pub json: Bytes,
}

pub struct DayCache {
    store: Store,
    pub board: Board,
    pub first_day: Day,
    days: RwLock<BTreeMap<Day, Arc<CachedDay>>>,
    /// Held for a whole refresh, so that changes are applied in order.
    cursor: Mutex<u64>,
    events: broadcast::Sender<Arc<CachedDay>>,
}

impl DayCache {
    pub fn new(store: Store) -> Result<Arc<Self>> {
        let installation = store.installation()?;
        let cache = Self {
            store,
            board: installation.board,
            first_day: installation.first_day,
            days: RwLock::default(),
            cursor: Mutex::default(),
            events: broadcast::Sender::new(64),
        };
        cache.refresh().map(|()| Arc::new(cache))
    }

    pub fn day(&self, day: Day) -> Arc<CachedDay> {
        let known = self.days.read().get(&day).cloned();
        known.unwrap_or_else(|| {
            let mut state = DayState::pending(day);
            if day < self.first_day {
                let why = format!("the game has not begun: its first day is {}", self.first_day);
                state.set_note(Some(Note::Waiting(why)), Status::Pending);
            }
            self.entry(state)
        })
    }

    /// The newest day that `test` holds for.
    pub fn newest(&self, test: impl Fn(&DayState) -> bool) -> Option<Arc<CachedDay>> {
        self.days.read().values().rfind(|entry| test(&entry.state)).cloned()
    }

    /// Every day that something is known about, oldest first.
    pub fn all(&self) -> Vec<Arc<CachedDay>> {
        self.days.read().values().cloned().collect()
    }

    /// Each change of a day's status or hold.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<CachedDay>> {
        self.events.subscribe()
    }

    /// Catches up with the store.
    pub fn refresh(&self) -> Result<()> {
        blocking(|| {
            let mut cursor = self.cursor.lock();
            let (changed, next) = self.store.changed_days(*cursor)?;
            *cursor = next;
            let mut has_work = false;
            for state in changed {
                let entry = self.entry(state);
                let before = self.days.write().insert(entry.state.day(), entry.clone());
                let before = before.as_ref().map(|before| &before.state);
                let now = &entry.state;
                has_work |= before.is_none_or(|before| {
                    before.version() != now.version()
                        || before.tally().commitments != now.tally().commitments
                });
                if before.map_or(Status::Pending, DayState::status) != now.status()
                    || before.and_then(DayState::held) != now.held()
                {
                    // Nobody may be listening.
                    let _ = self.events.send(entry);
                }
            }
            if has_work {
                // Another process may have made work for our cycle.
                self.store.notify_workers();
            }
            Ok(())
        })
    }

    /// Keeps up with the store, and logs when an outage of the database begins and ends.
    pub async fn follow(self: Arc<Self>) -> Infallible {
        let mut changes = self.store.changes();
        let mut failing = false;
        loop {
            let _ = tokio::time::timeout(POLL, changes.changed()).await;
            let result = self.refresh();
            match (&result, failing) {
                (Err(error), false) => tracing::error!("serving what is known, because {error}"),
                (Ok(()), true) => tracing::info!("the database is back"),
                _ => {}
            }
            failing = result.is_err();
        }
    }

    fn entry(&self, state: DayState) -> Arc<CachedDay> {
        let json = serde_json::to_vec(&state.record(&self.board));
        Arc::new(CachedDay { json: json.expect("a record has only string keys").into(), state })
    }
}
