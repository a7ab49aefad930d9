//! A game server: it sends each run until it has a receipt or hears that it is too late, and keeps
//! both for a restore.

use std::collections::BTreeSet;
use std::time::Duration;

use fairplay_anchor::internals::daemon::intake::{Accepted, Refusal};
use fairplay_anchor::internals::day::Opening;
use fairplay_protocol::{Day, Digest, Fingerprint, Receipt, Submission, Timestamp};
use serde_json::{Value, json};

use crate::duels::Duels;
use crate::engine;
use crate::faults::{Fault, Place};
use crate::process::Process;
use crate::world::{Shared, World};

#[derive(Default)]
pub struct Game {
    runs: Vec<Played>,
    pub duels: Duels,
    /// The taps of the runs that were made to kill the engine.
    deadly: BTreeSet<u64>,
}

struct Played {
    day: Day,
    run: Value,
    fingerprint: Fingerprint,
    receipt: Option<Receipt>,
    is_queued: bool,
    /// Whether it is sent with its receipt.
    is_resent: bool,
}

impl Played {
    fn submission(&self) -> Submission {
        let mut run = self.run.clone();
        run["receipt"] = json!(self.receipt.as_ref().filter(|_| self.is_resent));
        serde_json::from_value(run).unwrap()
    }
}

impl Game {
    pub fn has_queue(&self) -> bool {
        self.runs.iter().any(|run| run.is_queued)
    }

    /// Makes a few runs for today or, since players finish late, for yesterday.
    pub fn play(&mut self, world: &mut World) {
        let env = &mut world.env;
        let day = Timestamp::new(env.now).day().offset(-i32::from(env.rng.u8(..3) == 0));
        self.play_on(day, world);
    }

    pub fn play_on(&mut self, day: Day, World { env, checker, .. }: &mut World) {
        let opening = checker.days.get(&day).and_then(|state| state.opening());
        // Some days are quiet.
        let Some(Opening { anchor, game, .. }) = opening.filter(|_| !day.key().is_multiple_of(7))
        else {
            return;
        };
        let deadly = engine::deadly_taps(env).filter(|taps| self.deadly.insert(*taps));
        let mut played = Vec::from_iter(deadly);
        played.extend((0..env.rng.usize(1..3)).map(|_| env.rng.u64(..)));
        for taps in played {
            let (score, taps) = (engine::score(taps), taps.to_string());
            let mut run = if game.engine.is_none() && env.rng.bool() {
                json!({"day": day, "score": score, "fingerprint": Digest::of(taps.as_bytes())})
            } else {
                json!({
                    "day": day, "score": score, "block": anchor.height, "hash": anchor.hash,
                    "path": "", "steps": 1, "end": "", "state": "", "taps": taps,
                })
            };
            run["player"] = taps.clone().into();
            let submission: Submission = serde_json::from_value(run.clone()).unwrap();
            let fingerprint =
                submission.into_run(&game.id, anchor.height, anchor.hash).unwrap().fingerprint;
            checker.played.insert(fingerprint, score);
            let mut twin = run.clone();
            twin["player"] = format!("twin of {taps}").into();
            let has_twin =
                env.rng.u8(..4) == 0 && !self.deadly.iter().any(|it| it.to_string() == taps);
            for run in [run].into_iter().chain(has_twin.then_some(twin)) {
                self.runs.push(Played {
                    day,
                    run,
                    fingerprint,
                    receipt: None,
                    is_queued: true,
                    is_resent: false,
                });
            }
        }
        // A reply may get lost on its way to the game.
        let recent = self.runs.len().saturating_sub(env.rng.usize(1..20));
        let run = &mut self.runs[recent];
        run.is_queued |= run.receipt.is_some() && !checker.tampered.contains(&run.day);
    }

    /// Queues every run and duel of `day` that has a receipt, to be sent with it.
    pub fn resend(&mut self, day: Day) {
        self.duels.resend(day);
        for run in self.runs.iter_mut().filter(|run| run.day == day) {
            run.is_resent = run.receipt.is_some();
            run.is_queued |= run.is_resent;
        }
    }

    pub fn is_sending(&self, fingerprint: Fingerprint) -> bool {
        self.runs.iter().any(|run| run.is_queued && run.fingerprint == fingerprint)
    }

    pub async fn deliver(&mut self, shared: &Shared, process: &Process) {
        let queue: Vec<_> = self.runs.iter_mut().filter(|run| run.is_queued).collect();
        if queue.is_empty() {
            return;
        }
        // Catching up only when it must, the daemon often thinks a frozen day open.
        if queue.iter().any(|run| process.cache.day(run.day).state.opening().is_none()) {
            let _ = process.cache.refresh();
        }
        let seemed_open: Vec<_> =
            queue.iter().map(|run| !process.cache.day(run.day).state.is_closed()).collect();
        let batch = queue.iter().map(|run| run.submission()).collect();
        let reply =
            tokio::time::timeout(Duration::from_secs(30), process.intake.submit(batch)).await;
        let Ok(Ok(outcomes)) = reply else { return };

        let World { env, checker, .. } = &mut *shared.get();
        let lost_data = env.weather.has_struck(&Fault::DATA_LOSS);
        for ((run, outcome), seemed_open) in queue.into_iter().zip(outcomes).zip(seemed_open) {
            let day = run.day;
            match outcome {
                Ok(Accepted { receipt, .. }) => {
                    let is_first = run.receipt.as_ref().is_none_or(|first| *first == receipt);
                    let is_hers = receipt.fingerprint == run.fingerprint
                        && json!(receipt.player) == run.run["player"];
                    env.require(is_hers && (is_first || lost_data), || {
                        format!("2: a run of {day} gets another's receipt, or a second one")
                    });
                    checker.receipt(env, &receipt);
                    checker.told_to_retry.remove(&day);
                    let receipts = run.receipt.take().into_iter().chain([receipt]);
                    run.receipt = receipts.min_by_key(|receipt| receipt.received_at);
                    (run.is_queued, run.is_resent) = (false, false);
                }
                Err(Refusal::Frozen(_)) => {
                    env.require(run.receipt.is_none() || lost_data, || {
                        format!("2: a run of {day} loses its receipt")
                    });
                    // A restored day that has all its sealed runs back takes only receipts.
                    let state = &checker.days[&day];
                    let is_complete = state.has_caught_up_with_chain() && !run.is_resent;
                    env.require(state.is_closed() || is_complete, || {
                        format!("2: {day} is open and refuses a run")
                    });
                    if seemed_open {
                        env.weather.count(Fault::RunMeetsFreeze, None);
                    }
                    run.is_queued = false;
                }
                Err(Refusal::TooLate(_, closes_at)) => {
                    let is_late = env.wall_clock() > closes_at
                        || env.weather.has_struck(&[Fault::ClockAhead]);
                    env.require(
                        is_late && !run.is_resent && (run.receipt.is_none() || lost_data),
                        || format!("2: a run of {day} that came in time is called late"),
                    );
                    run.is_queued = false;
                }
                Err(Refusal::Pending(_)) => {}
                Err(Refusal::Engine(why)) => {
                    // A process that died as its episode ended is found dead by the next run.
                    let lately = env.now - 2 * engine::WATCH_INTERVAL.as_secs()..=env.now;
                    let has_cause = !env.weather.is_calm(Place::Engine, None, lately)
                        || process.pulse.has_slept();
                    env.require(has_cause, || format!("2: a good run of {day} is refused: {why}"));
                    if env.active(Fault::EngineDies).is_some() {
                        checker.told_to_retry.insert(day);
                    }
                }
                Err(Refusal::ReplayFails) => {
                    let taps = run.run["taps"].as_str().and_then(|taps| taps.parse().ok());
                    env.require(taps.is_some_and(|taps| self.deadly.contains(&taps)), || {
                        format!("2: a good run of {day} is blamed for the engine's failure")
                    });
                    run.is_queued = false;
                }
                // A clock that is days behind takes the day for one in the future.
                Err(Refusal::Invalid(_)) if env.active(Fault::ClockBehind).is_some() => {}
                Err(refusal) => {
                    env.require(false, || format!("2: a good run of {day} is refused: {refusal}"))
                }
            }
        }
    }
}
