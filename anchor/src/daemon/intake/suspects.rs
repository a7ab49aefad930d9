//! The runs that an engine has failed on.
//!
//! Each is from then on replayed apart, so that sending it again delays nobody. A try counts against
//! it only if the engine, started in the same way, then replays another run of that day.

use std::collections::HashMap;
use std::time::Duration;

use fairplay_protocol::Fingerprint;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// After so many tries that count, a run is refused for good.
const STRIKES: u8 = 2;

/// With this many all are forgotten, which only gives each its tries again. So does a restart.
const MOST: usize = 100_000;

/// How long to wait for other tries: enough for a few of good runs, and less than one that hangs.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Suspects {
    strikes: Mutex<HashMap<Fingerprint, u8>>,
    /// One is tried at a time, since each may keep a core busy until its time is up.
    trial: Semaphore,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Clear,
    Suspect,
    Refused,
}

impl Default for Suspects {
    fn default() -> Self {
        Self { strikes: Mutex::default(), trial: Semaphore::new(1) }
    }
}

impl Suspects {
    pub fn standing(&self, run: Fingerprint) -> Standing {
        match self.strikes.lock().get(&run) {
            None => Standing::Clear,
            Some(STRIKES..) => Standing::Refused,
            Some(_) => Standing::Suspect,
        }
    }

    pub fn add(&self, run: Fingerprint) {
        let mut strikes = self.strikes.lock();
        if strikes.len() == MOST {
            strikes.clear();
        }
        strikes.entry(run).or_default();
    }

    /// `None` if other runs are still being tried after a short wait.
    pub async fn begin_trial(&self) -> Option<SemaphorePermit<'_>> {
        tokio::time::timeout(PATIENCE, self.trial.acquire()).await.ok()?.ok()
    }

    pub fn strike(&self, run: Fingerprint) -> Standing {
        self.strikes.lock().entry(run).and_modify(|strikes| *strikes += 1);
        self.standing(run)
    }

    pub fn clear(&self, run: Fingerprint) {
        self.strikes.lock().remove(&run);
    }

    pub fn clear_all(&self) {
        self.strikes.lock().clear();
    }
}
