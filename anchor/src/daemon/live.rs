//! The days, in memory. Reads are served from here, so they go on while the database is away.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Board, Day};
use parking_lot::{Mutex, RwLock};
use tokio::sync::broadcast;

use crate::day::DayState;
use crate::record::DayRecord;
use crate::store::{Result, Store};

/// How often to look for what other processes wrote.
const POLL: Duration = Duration::from_millis(250);

/// A day, with its record ready to send.
pub struct Entry {
    pub state: DayState,
    pub json: Bytes,
}

pub struct Live {
    store: Store,
    pub board: Board,
    pub first_day: Day,
    days: RwLock<BTreeMap<Day, Arc<Entry>>>,
    /// Held for a whole refresh, so that changes are applied in order.
    cursor: Mutex<u64>,
    events: broadcast::Sender<Arc<Entry>>,
}

impl Live {
    pub fn new(store: Store) -> Result<Arc<Self>> {
        let installation = store.installation()?;
        let live = Self {
            store,
            board: installation.board,
            first_day: installation.first_day,
            days: RwLock::default(),
            cursor: Mutex::default(),
            events: broadcast::Sender::new(64),
        };
        live.refresh().map(|()| Arc::new(live))
    }

    pub fn day(&self, day: Day) -> Arc<Entry> {
        let known = self.days.read().get(&day).cloned();
        known.unwrap_or_else(|| self.entry(DayState::pending(day)))
    }

    /// The newest day that `test` holds for.
    pub fn newest(&self, test: impl Fn(&DayState) -> bool) -> Option<Arc<Entry>> {
        self.days.read().values().rfind(|entry| test(&entry.state)).cloned()
    }

    /// Every day that something is known about, oldest first.
    pub fn all(&self) -> Vec<Arc<Entry>> {
        self.days.read().values().cloned().collect()
    }

    /// Each change of a day's status or hold.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Entry>> {
        self.events.subscribe()
    }

    /// Catches up with the store.
    pub fn refresh(&self) -> Result<()> {
        crate::blocking::blocking(|| {
            let mut cursor = self.cursor.lock();
            let (changed, next) = self.store.changed_days(*cursor)?;
            *cursor = next;
            let mut stepped = false;
            for state in changed {
                let entry = self.entry(state);
                let before = self.days.write().insert(entry.state.day, entry.clone());
                let (before, now) = (before.as_ref().map(|before| &before.state), &entry.state);
                stepped |= before.is_none_or(|before| {
                    (before.version, before.tally.commitments)
                        != (now.version, now.tally.commitments)
                });
                let was = before
                    .map_or((Status::Pending, &None), |before| (before.status(), &before.hold));
                if was != (now.status(), &now.hold) {
                    // Nobody may be listening.
                    let _ = self.events.send(entry);
                }
            }
            if stepped {
                // Another process may have made work for our cycle.
                self.store.announce();
            }
            Ok(())
        })
    }

    pub async fn follow(self: Arc<Self>) -> Infallible {
        let (mut changes, mut failing) = (self.store.changes(), false);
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

    fn entry(&self, state: DayState) -> Arc<Entry> {
        let json = serde_json::to_vec(&DayRecord::new(&state, &self.board));
        Arc::new(Entry { json: json.expect("a record has only string keys").into(), state })
    }
}
