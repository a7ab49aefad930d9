//! Everything outside the daemon. It moves on only when it is looked at, so idle time is free.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use fairplay_protocol::Timestamp;
use fastrand::Rng;
use tokio::time::Instant;

use crate::audit::History;
use crate::checker::Checker;
use crate::faults::{Episode, Fault, Weather};
use crate::scenario::Scenario;
use crate::{bitcoin, stacks};

pub const MINUTE: u64 = 60;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;

pub struct World {
    pub env: Env,
    pub bitcoin: bitcoin::Chain,
    pub stacks: stacks::Chain,
    pub checker: Checker,
    /// What an auditor saw in the middle of the life.
    pub glimpse: Option<History>,
}

/// Time, chance and the record of the life.
pub struct Env {
    pub scenario: Scenario,
    /// The true time, in Unix seconds.
    pub now: u64,
    pub rng: Rng,
    pub weather: Weather,
    /// A hash of all that has happened, and when.
    pub history: DefaultHasher,
    /// The first thing that the checker found wrong.
    pub violation: Option<String>,
}

impl Env {
    pub fn strikes(&mut self, fault: Fault, target: Option<usize>) -> Option<Episode> {
        self.weather.strikes(fault, target, self.now)
    }

    pub fn strikes_once(&mut self, fault: Fault, target: Option<usize>) -> Option<Episode> {
        self.weather.strikes_once(fault, target, self.now)
    }

    pub fn active(&self, fault: Fault) -> Option<Episode> {
        self.weather.at(fault, None, self.now)
    }

    pub fn record(&mut self, event: impl Display) {
        let event = event.to_string();
        tracing::info!(target: "world", "{event}");
        (self.now, event).hash(&mut self.history);
    }

    pub fn require(&mut self, holds: bool, broken: impl FnOnce() -> String) {
        if !holds && self.violation.is_none() {
            let violation = format!("at {}: {}", Timestamp::new(self.now), broken());
            tracing::error!(target: "world", "{violation}");
            self.violation = Some(violation);
        }
    }

    /// What the machine's clock shows.
    pub fn wall_clock(&mut self) -> Timestamp {
        let jump = |episode: Episode| HOUR + episode.roll % (5 * DAY);
        let ahead = self.strikes(Fault::ClockAhead, None).map_or(0, jump);
        let behind = self.strikes(Fault::ClockBehind, None).map_or(0, jump);
        Timestamp::new(self.now + ahead - behind)
    }
}

#[derive(Clone)]
pub struct Shared {
    world: Arc<Mutex<World>>,
    born: (Instant, u64),
}

impl Shared {
    pub fn new(scenario: &Scenario, checker: Checker) -> Self {
        let mut env = Env {
            scenario: scenario.clone(),
            now: scenario.start(),
            rng: Rng::with_seed(scenario.seed),
            weather: Weather::new(&scenario.episodes),
            history: DefaultHasher::new(),
            violation: None,
        };
        let (bitcoin, stacks) = (bitcoin::Chain::new(&mut env), stacks::Chain::new(&env));
        let world = Arc::new(Mutex::new(World { env, bitcoin, stacks, checker, glimpse: None }));
        Self { world, born: (Instant::now(), scenario.start()) }
    }

    pub fn now(&self) -> u64 {
        self.born.1 + self.born.0.elapsed().as_secs()
    }

    /// The world as it is by now.
    pub fn get(&self) -> MutexGuard<'_, World> {
        let (mut guard, now) = (self.world.lock().unwrap(), self.now());
        let World { env, bitcoin, stacks, .. } = &mut *guard;
        if now > env.now {
            let before = std::mem::replace(&mut env.now, now);
            bitcoin.catch_up(env);
            stacks.catch_up(env, before);
        }
        guard
    }

    pub fn history(&self) -> u64 {
        self.get().env.history.finish()
    }
}
