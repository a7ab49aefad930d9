//! One run of the daemon: the production parts, on a disk that fails, until it is killed.

use std::future::poll_fn;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use fairplay_anchor::internals::config::Settings;
use fairplay_anchor::internals::config::secrets::{KeyLine, ReceiptKeys, Validity};
use fairplay_anchor::internals::cycle::{Freezer, Publisher, Sealer, TermsWatch, drive};
use fairplay_anchor::internals::daemon::day_cache::DayCache;
use fairplay_anchor::internals::daemon::intake::{Engines, Intake};
use fairplay_anchor::internals::day::DayState;
use fairplay_anchor::internals::store::sql::{Database, Work};
use fairplay_anchor::internals::store::{Error, Result, Sqlite, Store};
use fairplay_anchor::internals::sys::Clock;
use fairplay_io::bitcoin::Finder;
use fairplay_io::board::Nodes;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::faults::{Fault, Place, Step};
use crate::link::Link;
use crate::scenario::{RECEIPT_SECRET, Scenario, sealer_key};
use crate::world::{Env, Shared, World};
use crate::{bitcoin, engine, stacks};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum State {
    #[default]
    Running,
    Asleep,
    Dead,
}

/// Whether a process is running. A dead one has no further effect, even before it is dropped.
pub struct Pulse {
    inner: Mutex<Inner>,
    /// Fires when a fault stops it.
    alarm: Arc<Notify>,
}

#[derive(Default)]
struct Inner {
    state: State,
    has_slept: bool,
    waiting: Vec<Waker>,
}

impl Pulse {
    pub fn state(&self) -> State {
        self.inner.lock().unwrap().state
    }

    pub fn has_slept(&self) -> bool {
        self.inner.lock().unwrap().has_slept
    }

    pub fn set(&self, state: State) {
        let mut inner = self.inner.lock().unwrap();
        inner.state = state;
        inner.has_slept |= state == State::Asleep;
        inner.waiting.drain(..).for_each(Waker::wake);
    }

    /// Stops the process here, if a fault was waiting for `step`.
    pub fn took(&self, step: Step, env: &mut Env) {
        for (fault, state) in [(Fault::Crash, State::Dead), (Fault::Paused, State::Asleep)] {
            if self.state() == State::Running
                && env.active(fault).is_some_and(|episode| episode.step == step)
            {
                env.weather.end(fault, None, env.now);
                env.weather.count(fault, Some(step));
                env.record(format_args!("{fault:?} after {step:?}"));
                self.set(state);
                self.alarm.notify_one();
            }
        }
    }

    pub async fn running(&self) {
        poll_fn(|context| self.poll_running(context.waker())).await;
    }

    fn poll_running(&self, waker: &Waker) -> Poll<()> {
        let mut inner = self.inner.lock().unwrap();
        if inner.state == State::Running {
            return Poll::Ready(());
        }
        inner.waiting.push(waker.clone());
        Poll::Pending
    }
}

/// What any process has: a disk that fails, a clock that jumps, and ways to the nodes.
pub struct Machine {
    pub pulse: Arc<Pulse>,
    pub store: Store,
    pub clock: Clock,
    pub nodes: Nodes,
}

impl Machine {
    pub fn new(
        world: &Shared,
        settings: &Settings,
        file: &Path,
        alarm: &Arc<Notify>,
    ) -> Result<Self> {
        let pulse = Arc::new(Pulse { inner: Mutex::default(), alarm: alarm.clone() });
        let disk = Disk { sqlite: Sqlite::open(file)?, world: world.clone(), pulse: pulse.clone() };
        let store = Store::new(Box::new(disk), file.with_file_name(""));
        let clock = {
            let world = world.clone();
            Clock::new(move || world.get().env.wall_clock())
        };
        let count = world.get().env.scenario.nodes;
        let node = |i| Arc::new(stacks::Server(Link::new(Place::Node, i, world, &pulse))) as _;
        let nodes =
            Nodes::over((0..count).map(node).collect(), settings.stacks.client_settings().unwrap());
        Ok(Self { pulse, store, clock, nodes })
    }
}

pub fn finder(world: &Shared, settings: &Settings, pulse: &Arc<Pulse>) -> Finder {
    let count = world.get().env.scenario.sources;
    let source = |i| Arc::new(bitcoin::Server(Link::new(Place::Source, i, world, pulse))) as _;
    Finder::over((0..count).map(source).collect(), &settings.bitcoin)
}

pub struct Process {
    pub pulse: Arc<Pulse>,
    pub intake: Intake,
    pub cache: Arc<DayCache>,
    pub finder: Arc<Finder>,
    task: JoinHandle<()>,
}

impl Process {
    pub fn start(
        world: &Shared,
        settings: &Settings,
        file: &Path,
        alarm: &Arc<Notify>,
    ) -> Result<Self> {
        let Machine { pulse, store, clock, nodes } = Machine::new(world, settings, file, alarm)?;
        store.adopt(None, settings.bitcoin.network, &settings.stacks.board().unwrap())?;
        let Scenario { longest_nap: nap, has_engine, .. } = world.get().env.scenario;
        let finder = Arc::new(finder(world, settings, &pulse));

        let engines = match has_engine {
            true => Engines::only(engine::engine(world)),
            false => Engines::new(&settings.game, &settings.folder).unwrap(),
        };
        let terms = engines.terms(settings);
        let keys = ReceiptKeys::new(vec![KeyLine::new(RECEIPT_SECRET, Validity::Always)]).unwrap();
        store.adopt_receipt_key(keys.newest().key.public(), false)?;
        let cache = DayCache::new(store.clone())?;
        let (intake, writer) =
            Intake::new(store.clone(), cache.clone(), clock.clone(), engines, keys, settings)?;
        let terms_watch = TermsWatch::new(store.clone(), nodes.share(), clock.clone());
        let publisher = Publisher::new(
            store.clone(),
            finder.clone(),
            clock.clone(),
            terms_watch.clone(),
            terms,
        )?;
        let watch = intake.watch.clone();
        let takes_runs = move |state: &_| watch.takes_runs(state);
        let freezer = Freezer::new(store.clone(), clock.clone(), &settings.seal, takes_runs)?;
        let watch = intake.watch.clone().run(if has_engine { engine::WATCH_INTERVAL } else { nap });
        let sealer = Sealer::new(store.clone(), nodes, clock, sealer_key(), settings)?;

        // One task, in a fixed order: Tokio wakes the watchers of a channel in a random one.
        let workers = async move {
            tokio::select! {
                biased;
                never = writer.run() => match never {},
                never = watch => match never {},
                never = drive(terms_watch, store.clone(), nap) => match never {},
                never = drive(publisher, store.clone(), nap) => match never {},
                never = drive(freezer, store.clone(), nap) => match never {},
                never = drive(sealer, store.clone(), nap) => match never {},
            }
        };
        let gate = pulse.clone();
        let task = tokio::spawn(async move {
            let mut workers = pin!(workers);
            poll_fn(|context| {
                std::task::ready!(gate.poll_running(context.waker()));
                workers.as_mut().poll(context)
            })
            .await
        });
        Ok(Self { pulse, intake, cache, finder, task })
    }

    pub fn has_panicked(&self) -> bool {
        self.task.is_finished()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.pulse.set(State::Dead);
        self.task.abort();
    }
}

struct Disk {
    sqlite: Sqlite,
    world: Shared,
    pulse: Arc<Pulse>,
}

impl Disk {
    fn fail_on(&self, fault: Fault, one_in: u8) -> Result<()> {
        let env = &mut self.world.get().env;
        let strikes = env.active(fault).is_some() && env.rng.u8(..one_in) == 0;
        if strikes {
            env.weather.count(fault, None);
        }
        if strikes || self.pulse.state() == State::Dead {
            Err(Error::unavailable(format!("{fault:?}")))
        } else {
            Ok(())
        }
    }
}

impl Database for Disk {
    fn read(&self, work: Work<'_>) -> Result<()> {
        self.fail_on(Fault::DatabaseAway, 1)?;
        {
            // Elsewhere a failed read is simply tried again, so this aims at a day's check.
            let World { env, checker, .. } = &mut *self.world.get();
            let is_checked = |state: &DayState| {
                state.is_closed() && state.is_unsealed() && state.attempt().is_none()
            };
            if env.active(Fault::ReadFailsOnce).is_some()
                && checker.days.values().any(is_checked)
                && env.rng.u8(..3) == 0
            {
                // Episodes that overlap count as one, since two failures in a row are damage.
                while env.strikes_once(Fault::ReadFailsOnce, None).is_some() {}
                return Err(Error::damaged("database disk image is malformed"));
            }
        }
        self.sqlite.read(work)
    }

    fn write(&self, work: Work<'_>) -> Result<()> {
        self.fail_on(Fault::DatabaseAway, 1)?;
        self.fail_on(Fault::DiskFull, 1)?;
        let written = self
            .sqlite
            .write(&mut |sql| work(sql).and_then(|()| self.fail_on(Fault::WriteFails, 2)));
        if let Err(Error::Refused(refused)) = &written {
            self.world.get().env.require(false, || format!("4: a worker is refused: {refused}"));
        }
        written?;
        {
            let world = &mut *self.world.get();
            for step in World::inspect_store(world) {
                self.pulse.took(step, &mut world.env);
            }
        }
        self.fail_on(Fault::WriteFailsYetLands, 2)
    }
}
