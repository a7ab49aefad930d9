//! Whether the replay engines work.
//!
//! One failed replay may be that run's own fault. So the engine is then given a run that it has
//! replayed before, and only if it fails on that too is it down.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use fairplay_io::engine::{self, Engine, Job};
use fairplay_protocol::{Day, Digest, Play, Run, Text};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Engines;
use super::refusal::EngineFault;
use super::suspects::Suspects;
use crate::cycle::TakesRuns;
use crate::daemon::day_cache::DayCache;
use crate::day::DayState;
use crate::store::Store;
use crate::sys::Clock;

/// With no run to try it on, an engine counts as well again once it has stayed up this long.
const STEADY: Duration = Duration::from_secs(3);

/// How seldom a day is tried again while its engine works for others. A try may hang the engine.
const RETRY_BESIDE_OTHERS: Duration = Duration::from_secs(60);

pub struct EngineWatch {
    pub engines: Engines,
    pub(super) suspects: Suspects,
    store: Store,
    cache: Arc<DayCache>,
    clock: Clock,
    findings: Mutex<Findings>,
    failure: Notify,
}

#[derive(Default)]
struct Findings {
    /// Whether each engine has been looked at since the start.
    is_complete: bool,
    /// Whether a run has been turned away since the last look.
    has_new_failure: bool,
    /// The engines that are down, by their hashes.
    outages: BTreeMap<Digest, engine::Error>,
    /// The days of which a run has failed, and none has been answered since.
    turned_away: BTreeMap<Day, TurnedAway>,
}

struct TurnedAway {
    run: Arc<Run>,
    /// Set once the engine has failed a second time on that day.
    confirmed: Option<engine::Error>,
    tried_at: Option<Instant>,
}

impl EngineWatch {
    pub fn new(engines: Engines, store: Store, cache: Arc<DayCache>, clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            engines,
            suspects: Suspects::default(),
            store,
            cache,
            clock,
            findings: Mutex::default(),
            failure: Notify::new(),
        })
    }

    /// Notes that `engine` has answered about a run of `day`, whatever it made of it.
    pub fn answered(&self, engine: &Engine, day: Day) {
        self.findings.lock().turned_away.remove(&day);
        self.set_outage(engine, None);
    }

    /// Notes that the engine gave no answer about `run`, whose sender is told to try again.
    pub fn failed(&self, run: &Run, error: &engine::Error) {
        if error.is_during_replay() {
            self.suspects.add(run.fingerprint);
        }
        let mut findings = self.findings.lock();
        findings.has_new_failure = true;
        findings.turned_away.entry(run.day).or_insert_with(|| {
            self.failure.notify_one();
            TurnedAway { run: run.clone().into(), confirmed: None, tried_at: None }
        });
    }

    /// Whether a new process of `engine` answers about a run that is stored for `day`.
    pub async fn is_well_apart(&self, engine: &Engine, day: Day) -> bool {
        let state = &self.cache.day(day).state;
        let Some((run, opening)) = self.stored_run(state).zip(state.opening()) else {
            return false;
        };
        let Some(play) = &run.play else { return false };
        let job = Job { run: &run, play, seeds: opening.seeds() };
        let replayed = engine.replay_apart_promptly(job).await;
        replayed.inspect(|_| self.answered(engine, day)).is_ok()
    }

    /// Why an engine is down, if one is.
    pub fn outage(&self) -> Option<engine::Error> {
        self.findings.lock().outages.values().next().cloned()
    }

    /// What an operator must look into: an engine that is down, or that fails on a whole day.
    pub fn trouble(&self) -> Option<String> {
        self.outage().map(|error| error.to_string()).or_else(|| {
            self.findings.lock().turned_away.iter().find_map(|(day, failed)| {
                Some(format!("no run of {day} can be replayed: {}", failed.confirmed.as_ref()?))
            })
        })
    }

    /// Whether the engine of this day would answer a good run of it.
    pub fn takes_runs(&self, state: &DayState) -> TakesRuns {
        let Some(hash) = state.engine() else { return TakesRuns::Yes };
        if self.engines.find(hash).is_none() {
            return TakesRuns::No(EngineFault::Missing(state.day()).to_string());
        }
        let findings = self.findings.lock();
        let turned_away = findings.turned_away.get(&state.day());
        let confirmed = turned_away.and_then(|failed| failed.confirmed.as_ref());
        match findings.outages.get(&hash).or(confirmed) {
            Some(error) => TakesRuns::No(error.to_string()),
            None if turned_away.is_some() || !findings.is_complete => TakesRuns::Unsure,
            None => TakesRuns::Yes,
        }
    }

    /// Looks at every engine after each failure, and at least once in each `interval`.
    pub async fn run(self: Arc<Self>, interval: Duration) -> Infallible {
        loop {
            let has_failed = std::mem::take(&mut self.findings.lock().has_new_failure);
            for engine in self.engines.configured() {
                self.look_at(engine).await;
            }
            self.look_at_earlier_modules().await;
            self.findings.lock().is_complete = true;
            if has_failed && self.trouble().is_some() {
                // The freezer may be in another replica, whose engine sees none of these runs. If
                // this write fails, so do its heartbeats.
                let _ = self.store.restart_uptime(self.clock.now());
            }
            let _ = tokio::time::timeout(interval, self.failure.notified()).await;
        }
    }

    /// An earlier module has a process, and can be down, only while a day that names it is open.
    async fn look_at_earlier_modules(&self) {
        for engine in self.engines.earlier_modules() {
            if self.cache.newest(|state| state.needs_engine(engine.hash)).is_some() {
                self.look_at(engine).await;
            } else {
                engine.stop();
                let is_its_day =
                    |day: &Day| self.cache.day(*day).state.engine() == Some(engine.hash);
                let mut findings = self.findings.lock();
                findings.outages.remove(&engine.hash);
                findings.turned_away.retain(|day, _| !is_its_day(day));
            }
        }
    }

    async fn look_at(&self, engine: &Engine) {
        let uptime = engine.keep_running().await;
        let was_well = {
            let findings = self.findings.lock();
            findings.is_complete && !findings.outages.contains_key(&engine.hash)
        };
        let failed_run = self.retry_days(engine, was_well).await;
        if was_well && failed_run.is_none() && uptime.is_ok() {
            return;
        }
        let has_runs = |state: &DayState| {
            state.engine() == Some(engine.hash) && state.tally().best().is_some()
        };
        let stored = self.cache.newest(has_runs).and_then(|entry| self.stored_run(&entry.state));
        match (stored.or_else(|| failed_run.as_deref().map(without_taps)), uptime) {
            (Some(run), _) => self.set_outage(engine, self.try_on(engine, &run).await.err()),
            (None, Err(error)) => self.set_outage(engine, Some(error)),
            (None, Ok(uptime)) if uptime >= STEADY => self.set_outage(engine, None),
            (None, Ok(_)) => {}
        }
    }

    /// Tries the engine on each day of which it has turned a run away. If it fails on one again,
    /// this gives the run that was turned away.
    ///
    /// A day without a stored run has only that one to try. If it keeps failing, nothing shows
    /// whose fault that is, and the day stays open.
    async fn retry_days(&self, engine: &Engine, was_well: bool) -> Option<Arc<Run>> {
        let is_due = |failed: &&TurnedAway| {
            !was_well || failed.tried_at.is_none_or(|at| at.elapsed() >= RETRY_BESIDE_OTHERS)
        };
        let runs: Vec<_> = self
            .findings
            .lock()
            .turned_away
            .values()
            .filter(is_due)
            .map(|failed| failed.run.clone())
            .collect();
        let mut failure = None;
        for run in runs {
            let state = &self.cache.day(run.day).state;
            if state.is_closed() {
                self.findings.lock().turned_away.remove(&run.day);
            } else if state.engine() == Some(engine.hash) {
                match self.try_on(engine, self.stored_run(state).as_ref().unwrap_or(&run)).await {
                    Ok(()) => self.answered(engine, run.day),
                    Err(error) => {
                        if let Some(failed) = self.findings.lock().turned_away.get_mut(&run.day) {
                            failed.confirmed = Some(error);
                            failed.tried_at = Some(Instant::now());
                            failure = Some(failed.run.clone());
                        }
                    }
                }
            }
        }
        failure
    }

    /// A run that the day's engine has replayed. The day cache reports a database that is away.
    fn stored_run(&self, state: &DayState) -> Option<Run> {
        let best = state.tally().best()?.fingerprint;
        Some(self.store.runs(state, &[best]).ok()?.pop()?.run)
    }

    async fn try_on(&self, engine: &Engine, run: &Run) -> Result<(), engine::Error> {
        match self.cache.day(run.day).state.opening().zip(run.play.as_ref()) {
            Some((opening, play)) => engine.replay(run, play, opening.seeds()).await.map(drop),
            None => Ok(()),
        }
    }

    fn set_outage(&self, engine: &Engine, outage: Option<engine::Error>) {
        let outages = &mut self.findings.lock().outages;
        match (outages.remove(&engine.hash), &outage) {
            (None, Some(error)) => tracing::error!("runs cannot be taken, because {error}"),
            (Some(_), None) => {
                tracing::info!("the replay engine works again");
                // The runs that met the outage must not all queue to be tried apart.
                self.suspects.clear_all();
            }
            _ => {}
        }
        outages.extend(outage.map(|error| (engine.hash, error)));
    }
}

/// Stands in for a stored run. It has nothing that a player chose, and a refusal is an answer too.
fn without_taps(run: &Run) -> Run {
    let blank = |play: &Play| Play { path: Text::default(), taps: Text::default(), ..play.clone() };
    Run { play: run.play.as_ref().map(blank), ..run.clone() }
}
