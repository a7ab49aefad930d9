//! One installation, from `init` until its last day is settled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fairplay_anchor::internals::config::Settings;
use fairplay_anchor::internals::day::Hold;
use fairplay_anchor::internals::store::{Error, Installation};
use fairplay_protocol::Timestamp;
use fairplay_protocol::record::HoldKind;
use tokio::sync::Notify;

use crate::audit::History;
use crate::checker::{self, Checker};
use crate::command::{self, Command};
use crate::faults::{Episode, Fault, Place};
use crate::game::Game;
use crate::operator::Operator;
use crate::process::{Process, State};
use crate::scenario::{Scenario, pick};
use crate::terms;
use crate::world::{DAY, HOUR, MINUTE, Shared, World};

/// How long after the last fault everything must be settled.
const RECOVERY: u64 = 4 * DAY;

/// Lives `scenario` out, and gives what `examine` makes of the world that it leaves.
pub fn live<T>(scenario: &Scenario, examine: impl FnOnce(&Shared) -> T) -> T {
    in_world(scenario, async |world, file| {
        let mut life = Life {
            world,
            settings: scenario.settings.clone(),
            file,
            agenda: BTreeMap::new(),
            alarm: Arc::default(),
            process: None,
            sleepers: Vec::new(),
            down: (scenario.start(), 0),
            commands: Vec::new(),
            game: Game::default(),
            operator: Operator::default(),
        };
        crate::log::set_clock(&life.world);
        life.run(scenario).await;
        examine(&life.world)
    })
}

/// Runs `work` on the virtual clock, with the world and the database as they are after `init`.
pub fn in_world<T>(scenario: &Scenario, work: impl AsyncFnOnce(Shared, PathBuf) -> T) -> T {
    // Every commit is synced, which costs nothing in memory.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let file = folder.path().join("first.db");
        init(&file, scenario, scenario.start());
        work(Shared::new(scenario, Checker::new(&file)), file).await
    })
}

/// As [`live`], for a scenario in which no invariant may break.
pub fn live_well<T>(scenario: &Scenario, examine: impl FnOnce(&World) -> T) -> T {
    live(scenario, |shared| {
        let world = shared.get();
        assert_eq!(world.env.violation, None);
        examine(&world)
    })
}

fn init(file: &Path, scenario: &Scenario, now: u64) {
    let installation = Installation {
        created_at: Timestamp::new(now),
        first_day: scenario.first_day,
        bitcoin: scenario.settings.bitcoin.network,
        board: scenario.settings.stacks.board().unwrap(),
    };
    checker::open(file).initialize(&installation).unwrap();
}

enum Event {
    /// The game and the operator do their rounds.
    Visit,
    Start,
    Begin(Episode),
    End(Episode),
    WakeSleepers,
    KillSleepers,
}

struct Life {
    world: Shared,
    settings: Settings,
    file: PathBuf,
    agenda: BTreeMap<u64, Vec<Event>>,
    alarm: Arc<Notify>,
    process: Option<Process>,
    /// Processes that stopped without dying, and were replaced.
    sleepers: Vec<Process>,
    /// Since when no process has been running, and until when none may.
    down: (u64, u64),
    commands: Vec<Command>,
    game: Game,
    operator: Operator,
}

impl Life {
    async fn run(&mut self, scenario: &Scenario) {
        self.after(0, Event::Start);
        self.after(HOUR, Event::Visit);
        let mut calm = scenario.last_day.end().get();
        for episode in &scenario.episodes {
            self.agenda.entry(episode.from).or_default().push(Event::Begin(*episode));
            self.agenda.entry(episode.until).or_default().push(Event::End(*episode));
            calm = calm.max(episode.until);
        }
        loop {
            let next = *self.agenda.keys().next().expect("there is always another visit");
            let wait = Duration::from_secs(next.saturating_sub(self.world.now()));
            if tokio::time::timeout(wait, self.alarm.notified()).await.is_ok() {
                self.replace_stopped();
            } else {
                for event in self.agenda.remove(&next).unwrap() {
                    self.handle(event).await;
                }
            }
            let world = &mut *self.world.get();
            let panicked = self.process.iter().chain(&self.sleepers).any(Process::has_panicked);
            world.env.require(!panicked, || "the daemon panicked".into());
            if world.env.now > calm {
                let Some(unfinished) = world.unfinished() else { return };
                world.env.require(world.env.now < calm + RECOVERY, || unfinished);
            }
            if world.env.violation.is_some() {
                return;
            }
        }
    }

    async fn handle(&mut self, event: Event) {
        match event {
            Event::Visit => {
                self.visit().await;
                let longest = if self.game.has_queue() { 2 * HOUR } else { 14 * HOUR };
                let pause = self.world.get().env.rng.u64(MINUTE..longest);
                self.after(pause, Event::Visit);
            }
            Event::Start => self.start(),
            Event::Begin(episode) => {
                self.begin(episode);
                // These are too brief for runs to meet them by chance.
                if matches!(episode.fault, Fault::WriteFails | Fault::DiskFull) {
                    self.visit().await;
                }
                // The runs that matter are those of the day that would close meanwhile.
                if episode.fault.place() == Place::Engine {
                    let ending = Timestamp::new(episode.until).day().previous();
                    self.game.play_on(ending, &mut self.world.get());
                    self.visit().await;
                }
            }
            Event::End(episode) => self.end(episode),
            Event::WakeSleepers => {
                self.sleepers.iter().for_each(|process| process.pulse.set(State::Running))
            }
            Event::KillSleepers => self.sleepers.clear(),
        }
    }

    async fn visit(&mut self) {
        let released = {
            let world = &mut *self.world.get();
            world.judge_explanations();
            self.game.play(world);
            self.operator.attend(world, &mut self.game, &self.file)
        };
        if let Some(process) = self.process.as_ref().filter(|p| p.pulse.state() == State::Running) {
            if released {
                // `DayCache::follow` would, within a moment.
                let _ = process.cache.refresh();
            }
            self.game.deliver(&self.world, process).await;
            self.game.duels.play(&self.world, process).await;
        }
        self.look_in();
    }

    /// Once in each life, at a time of its own, an auditor looks at the game as it stands.
    fn look_in(&mut self) {
        let world = &mut *self.world.get();
        let scenario = &world.env.scenario;
        let length = scenario.last_day.end().get() - scenario.start();
        let due = scenario.start() + fastrand::Rng::with_seed(scenario.seed).u64(..length);
        if world.glimpse.is_none() && world.env.now >= due {
            world.glimpse =
                Some(History::of(world, Timestamp::new(world.env.now).day().offset(-4)));
        }
    }

    fn start(&mut self) {
        let (now, (since, until)) = (self.world.now(), self.down);
        if now < until {
            return self.after(until - now, Event::Start);
        }
        match &self.process {
            Some(process) if process.pulse.state() == State::Asleep => {
                process.pulse.set(State::Running)
            }
            Some(_) => return,
            None => match Process::start(&self.world, &self.settings, &self.file, &self.alarm) {
                Ok(process) => self.process = Some(process),
                Err(_) => return self.after(MINUTE, Event::Start),
            },
        }
        let World { env, checker, .. } = &mut *self.world.get();
        env.record("the daemon runs");
        checker.up_since = Some(now);
        if now > since + MINUTE && self.sleepers.is_empty() {
            checker.outage_ended = now;
        }
    }

    /// Keeps the daemon from running for `seconds`, and gives the process to do with as one likes.
    fn stop(&mut self, seconds: u64) -> Option<Process> {
        let now = self.world.now();
        self.world.get().checker.told_to_retry.clear();
        if self.world.get().checker.up_since.take().is_some() {
            self.down.0 = now;
        }
        self.down.1 = self.down.1.max(now + seconds);
        self.after(seconds, Event::Start);
        self.process.take()
    }

    fn replace_stopped(&mut self) {
        let is_up = self.world.get().checker.up_since.is_some();
        if !is_up
            || self.process.as_ref().is_none_or(|process| process.pulse.state() == State::Running)
        {
            return;
        }
        let (downtime, sleep) = {
            let rng = &mut self.world.get().env.rng;
            (pick(rng, &[1, 1, 5 * MINUTE, HOUR]), pick(rng, &[MINUTE, HOUR, 3 * HOUR, DAY]))
        };
        if let Some(process) = self.stop(downtime).filter(|p| p.pulse.state() == State::Asleep) {
            self.sleepers.push(process);
            self.after(downtime + sleep, Event::WakeSleepers);
            self.after(downtime + sleep + HOUR, Event::KillSleepers);
        }
    }

    fn begin(&mut self, episode: Episode) {
        let (Episode { fault, target, from, until, roll, .. }, shared) =
            (episode, self.world.clone());
        shared.get().env.record(format_args!(
            "{fault:?} begins at {target:?}, for {} minutes",
            (until - from) / MINUTE
        ));
        match fault {
            Fault::Outage => drop(self.stop(until - from)),
            Fault::Suspended => {
                self.process =
                    self.stop(until - from).filter(|process| process.pulse.state() != State::Dead);
                self.process.iter().for_each(|process| process.pulse.set(State::Asleep));
            }
            Fault::GameEdited => {
                self.settings.game.id = format!("game/{roll}").parse().unwrap();
                self.settings.game.seed_salt = roll as u32;
                self.stop(1);
            }
            Fault::ContractEdited => return self.try_another_contract(),
            Fault::RunChanged | Fault::RunDeleted => {
                return self.operator.suffer(fault, &mut shared.get(), &self.game, &self.file);
            }
            Fault::OldDatabase | Fault::Restore => {
                let backup = [self.backup().display().to_string()];
                rusqlite::Connection::open(&self.file)
                    .unwrap()
                    .execute("VACUUM INTO ?", backup)
                    .unwrap();
                return;
            }
            Fault::OwnerCommand | Fault::Announces => {
                self.commands.extend(command::start(&shared, &self.settings, &self.file, episode));
            }
            Fault::WalletAnnounces => {
                let World { env, stacks, .. } = &mut *shared.get();
                for (first_day, text) in terms::from_wallet(&episode, &env.scenario) {
                    stacks.announce(env, first_day, text);
                }
            }
            Fault::NoFunds => {
                let World { env, stacks, .. } = &mut *shared.get();
                stacks.drain(env);
            }
            Fault::Reset => {
                let World { env, stacks, .. } = &mut *shared.get();
                stacks.reset(env, until);
            }
            _ => return,
        }
        shared.get().env.weather.count(fault, None);
    }

    fn end(&mut self, episode: Episode) {
        match episode.fault {
            Fault::NoFunds => {
                let World { env, stacks, .. } = &mut *self.world.get();
                stacks.fund(env);
            }
            Fault::EngineDies => self.world.get().checker.told_to_retry.clear(),
            Fault::EmptyDatabase => {
                let env = &self.world.get().env;
                init(&self.backup(), &env.scenario, env.now);
            }
            _ => {}
        }
        if Fault::DATA_LOSS.contains(&episode.fault) {
            self.lose_data(episode.fault);
        }
    }

    fn lose_data(&mut self, fault: Fault) {
        let (backup, shared) = (checker::open(&self.backup()), self.world.clone());
        let today = Timestamp::new(shared.now()).day();
        if fault == Fault::Restore {
            let hold = Hold { kind: HoldKind::Restored, reason: "it was restored".into() };
            backup.hold_through(today, &hold, None).unwrap();
            backup.doubt_terms(Timestamp::new(shared.now())).unwrap();
        } else {
            // Only a seal that the database never signed can give the loss away.
            let World { env, stacks, .. } = &*shared.get();
            let is_news = |day| {
                let state = backup.day(day).unwrap();
                state.frozen().is_none() && stacks.record(day, env.now - HOUR).is_some()
            };
            if !today.offset(-4).through(today).any(is_news) {
                return;
            }
        }
        self.game.duels.resend_after(today);
        self.sleepers.clear();
        self.commands.clear();
        self.stop(5 * MINUTE);
        self.file = self.backup();
        let World { env, checker, .. } = &mut *shared.get();
        checker.switch_to(&self.file);
        env.weather.count(fault, None);
        env.record("the database is replaced");
    }

    fn try_another_contract(&self) {
        let World { env, checker, .. } = &mut *self.world.get();
        if checker.days.values().any(|state| state.tally().runs.count > 0) {
            let mut board = self.settings.stacks.board().unwrap();
            board.contract = format!("{}-2", board.contract).parse().unwrap();
            let result = checker.store.adopt(None, self.settings.bitcoin.network, &board);
            env.require(matches!(result, Err(Error::Incompatible(_))), || {
                "2: receipts are orphaned by another contract".into()
            });
            env.weather.count(Fault::ContractEdited, None);
        }
    }

    fn backup(&self) -> PathBuf {
        self.file.with_file_name("second.db")
    }

    fn after(&mut self, seconds: u64, event: Event) {
        self.agenda.entry(self.world.now() + seconds).or_default().push(event);
    }
}
