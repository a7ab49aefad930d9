//! A limit on each player's runs.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use fairplay_protocol::Label;
use parking_lot::Mutex;
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(60);

/// At most so many runs in any minute. It lives in memory, so a restart forgets it.
pub struct RateLimit {
    per_minute: usize,
    /// The times of each player's recent runs, and when idle players were last forgotten.
    recent: Mutex<(HashMap<Label, VecDeque<Instant>>, Instant)>,
}

impl RateLimit {
    pub fn new(per_minute: u32) -> Self {
        Self {
            per_minute: per_minute as usize,
            recent: Mutex::new((HashMap::new(), Instant::now())),
        }
    }

    /// Counts a run, or says how long the player must wait.
    pub fn take(&self, player: &Label) -> Result<(), Duration> {
        let (players, swept) = &mut *self.recent.lock();
        if swept.elapsed() >= WINDOW {
            players.retain(|_, times| times.back().is_some_and(|last| last.elapsed() < WINDOW));
            *swept = Instant::now();
        }
        let times = players.entry(player.clone()).or_default();
        times.retain(|time| time.elapsed() < WINDOW);
        match times.front() {
            Some(oldest) if times.len() >= self.per_minute => {
                Err(WINDOW.saturating_sub(oldest.elapsed()))
            }
            _ => {
                times.push_back(Instant::now());
                Ok(())
            }
        }
    }

    /// Takes back the count of a run that was a repeat, or that we failed to take.
    pub fn refund(&self, player: &Label) {
        self.recent.lock().0.get_mut(player).map(VecDeque::pop_back);
    }
}
