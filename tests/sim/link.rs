//! The way from one process to one server, and what can go wrong on it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairplay_chain_clients::{Error, ErrorKind};
use tokio::time::{Instant, sleep};

use crate::faults::{Episode, Fault, Place, Step};
use crate::process::Pulse;
use crate::world::{Shared, World};

const LATENCY: Duration = Duration::from_millis(40);
const SLOW: Duration = Duration::from_secs(8);
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Link {
    pub name: String,
    pub index: usize,
    pub pulse: Arc<Pulse>,
    place: Place,
    world: Shared,
    /// When the requests in the budget's window were made.
    requests: Mutex<VecDeque<Instant>>,
}

impl Link {
    pub fn new(place: Place, index: usize, world: &Shared, pulse: &Arc<Pulse>) -> Self {
        let name = format!("{}-{index}", if place == Place::Source { "source" } else { "node" });
        Self {
            name,
            index,
            pulse: pulse.clone(),
            place,
            world: world.clone(),
            requests: Mutex::default(),
        }
    }

    pub fn error(&self, kind: ErrorKind) -> Error {
        Error::new(&self.name, kind, format!("{kind:?}"))
    }

    /// One request. If it reaches the server, the process has taken `step`.
    pub async fn call<T>(
        &self,
        step: Option<Step>,
        answer: impl FnOnce(&mut World) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.pulse.running().await;
        let (result, delay) = {
            let world = &mut *self.world.get();
            self.count(world);
            let is_slow = self.place == Place::Source
                && world.env.strikes(Fault::SourceSlow, Some(self.index)).is_some();
            match self.failure(world) {
                Some(kind) => (
                    Err(self.error(kind)),
                    if kind == ErrorKind::Timeout { TIMEOUT } else { LATENCY },
                ),
                None => {
                    let result = answer(world);
                    step.inspect(|step| self.pulse.took(*step, &mut world.env));
                    (result, if is_slow { SLOW } else { LATENCY })
                }
            }
        };
        sleep(delay).await;
        result
    }

    fn failure(&self, world: &mut World) -> Option<ErrorKind> {
        let faults: &[_] = match self.place {
            Place::Source => &[
                Fault::SourceDown,
                Fault::SourceRateLimits,
                Fault::SourceHangs,
                Fault::SourceGarbles,
                Fault::SourceSyncing,
            ],
            _ => &[Fault::NodeDown, Fault::NodeRateLimits, Fault::NodeHangs],
        };
        let Episode { fault, roll, .. } =
            faults.iter().find_map(|fault| world.env.strikes(*fault, Some(self.index)))?;
        Some(match fault {
            Fault::SourceDown | Fault::NodeDown => ErrorKind::Unreachable,
            Fault::SourceHangs | Fault::NodeHangs => ErrorKind::Timeout,
            Fault::SourceGarbles => ErrorKind::Malformed,
            Fault::SourceSyncing => ErrorKind::Syncing,
            _ => ErrorKind::RateLimited {
                retry_after: roll.is_multiple_of(2).then_some(Duration::from_secs(roll % 900)),
            },
        })
    }

    fn count(&self, world: &mut World) {
        let (most, seconds) = if self.place == Place::Source { (599, 3600) } else { (50, 60) };
        let (mut requests, now) = (self.requests.lock().unwrap(), Instant::now());
        requests.push_back(now);
        while requests.pop_front_if(|at| now - *at > Duration::from_secs(seconds)).is_some() {}
        world.env.require(requests.len() <= most, || {
            format!("budget: {} got more than {most} requests in {seconds} s", self.name)
        });
        if self.index == 0 {
            world.checker.requests.push((self.place, world.env.now));
        }
    }
}
