//! A run's way in: check, replay, sign, store, and only then a receipt.

#[path = "../../../../io/src/engine.rs"]
pub mod engine;
mod queue;
mod rate;

use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::{Day, FieldError, Receipt, Run, Submission};
use parking_lot::RwLock;

use crate::blocking::blocking;
use crate::clock::Clock;
use crate::day::Opening;
use crate::exit::Usage;
use crate::live::Live;
use crate::secrets::ReceiptKeys;
use crate::settings::{Game, Settings};
use crate::store::{self, Added, Store, StoredRun};
use engine::{Engine, EngineError, Verdict};
use queue::Queue;
pub use queue::Writer;
use rate::RateLimit;

/// After this many failures in a row, the rest of a batch is not put to the engine.
const ENGINE_FAILURES: u32 = 3;

pub struct Accepted {
    pub receipt: Receipt,
    pub is_new: bool,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] FieldError),
    #[error("{0} has no seed yet")]
    Pending(Day),
    #[error("{0} is frozen and takes no more")]
    Frozen(Day),
    #[error("this fingerprint is already stored with day {0} and score {1}")]
    Conflict(Day, fairplay_protocol::Score),
    #[error("this player already has a run on {0}, and only the first counts")]
    AlreadyPlayed(Day),
    #[error("this player has sent too many runs in the last minute")]
    RateLimited(Duration),
    #[error("{field}: the replay gives `{replayed}`")]
    Mismatch { field: &'static str, replayed: String },
    #[error("the replay engine refuses this run: {0}")]
    Replay(String),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("too many writes are waiting")]
    Overloaded,
    #[error("the receipt key has been rotated, and this daemon does not have the new one")]
    KeyOutdated,
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub type Outcome = Result<Accepted, Refusal>;

/// The engine for new days, and those that days still open may name.
pub struct Engines {
    pub current: Option<Engine>,
    retired: Vec<Engine>,
}

impl Engines {
    pub fn new(game: &Game, folder: &std::path::Path) -> Result<Self, Usage> {
        let load = |setting, command, file| {
            Engine::new(command, file, folder, game.engine_timeout)
                .map_err(|why| Usage(format!("{setting}: {why}")))
        };
        let current = game
            .engine
            .as_ref()
            .map(|command| load("game.engine", command, game.engine_file.as_deref()));
        let retired =
            game.retired_engines.iter().map(|command| load("game.retired_engines", command, None));
        Ok(Self { current: current.transpose()?, retired: retired.collect::<Result<_, _>>()? })
    }

    pub fn all(&self) -> impl Iterator<Item = &Engine> {
        self.current.iter().chain(&self.retired)
    }

    /// What a day that opens now takes from the settings.
    pub fn game(&self, game: &Game) -> fairplay_protocol::Game {
        let engine = self.current.as_ref().map(|engine| engine.hash);
        fairplay_protocol::Game { id: game.id.clone(), salts: game.salts(), engine }
    }
}

pub struct Intake {
    store: Store,
    live: Arc<Live>,
    clock: Clock,
    pub engines: Engines,
    /// `None` while the database knows a newer key than we do.
    keys: RwLock<Option<Arc<ReceiptKeys>>>,
    queue: Queue,
    rate: Option<RateLimit>,
    needs_player: bool,
}

/// A run that is well-formed, and what the day's rules make of it.
struct Candidate {
    run: Run,
    refusal: Option<Refusal>,
}

impl Intake {
    /// Nothing is stored until the [`Writer`] runs.
    pub fn new(
        store: Store,
        live: Arc<Live>,
        clock: Clock,
        engines: Engines,
        keys: ReceiptKeys,
        settings: &Settings,
    ) -> store::Result<(Self, Writer)> {
        let rules = &settings.rules;
        if rules.first_run_only {
            store.index_players()?;
        }
        let (queue, writer) = Queue::new(
            settings.http.write_queue,
            store.clone(),
            live.clone(),
            rules.first_run_only,
        );
        let rate = (rules.runs_per_minute > 0).then(|| RateLimit::new(rules.runs_per_minute));
        let needs_player = rules.first_run_only || rate.is_some();
        let keys = RwLock::new(Some(keys.into()));
        Ok((Self { store, live, clock, engines, keys, queue, rate, needs_player }, writer))
    }

    pub fn keys(&self) -> Result<Arc<ReceiptKeys>, Refusal> {
        self.keys.read().clone().ok_or(Refusal::KeyOutdated)
    }

    pub fn set_keys(&self, keys: Option<ReceiptKeys>) {
        *self.keys.write() = keys.map(Arc::new);
    }

    /// Fails if a good run would be refused now, for a reason other than the store.
    pub fn readiness(&self) -> Result<(), Refusal> {
        self.keys()?;
        if self.engines.all().all(Engine::starts) {
            Ok(())
        } else {
            Err(EngineError("cannot be started".into()).into())
        }
    }

    /// Takes places in the write queue.
    pub fn reserve(&self, count: usize) -> Result<queue::Room, Refusal> {
        self.queue.reserve(count).ok_or(Refusal::Overloaded)
    }

    /// One outcome for each submission, or one refusal that applies to all of them.
    pub async fn submit(&self, submissions: Vec<Submission>) -> Result<Vec<Outcome>, Refusal> {
        let (keys, count) = (self.keys()?, submissions.len());
        let room = self.reserve(count)?;
        let mut candidates: Vec<_> =
            off_thread(count, || submissions.into_iter().map(|s| self.examine(s)).collect());
        self.replay(&mut candidates).await;

        // Each slot is answered already, or waits for the store's word.
        let (mut slots, mut signed) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut refused = Vec::new();
        let now = self.clock.now();
        off_thread(count, || {
            for candidate in candidates {
                slots.push(match candidate {
                    Ok(Candidate { run, refusal: None }) => {
                        let receipt =
                            Receipt::sign(keys.for_day(run.day), &self.live.board, &run, now);
                        signed.push(StoredRun::new(run, &receipt));
                        None
                    }
                    Ok(Candidate { run, refusal: Some(refusal) }) => {
                        refused.push((slots.len(), run));
                        Some(Err(refusal))
                    }
                    Err(refusal) => Some(Err(refusal)),
                });
            }
        });

        let mut stored = Vec::new().into_iter();
        if !signed.is_empty() {
            let (runs, added) = self.queue.add(signed, room).await.ok_or(Refusal::Overloaded)?;
            let added =
                added.inspect_err(|_| runs.iter().for_each(|stored| self.refund(&stored.run)))?;
            stored = runs
                .iter()
                .zip(added)
                .map(|(run, added)| self.conclude(run, added))
                .collect::<Vec<_>>()
                .into_iter();
        }
        // A repeat gets its first receipt, whatever the rules would say of it today.
        if !refused.is_empty() {
            let fingerprints: Vec<_> = refused.iter().map(|(_, run)| run.fingerprint).collect();
            for ((slot, run), first) in refused.iter().zip(self.store.receipts(&fingerprints)?) {
                if let Some(first) = first {
                    slots[*slot] = Some(self.repeat(run, &first));
                }
            }
        }
        Ok(slots.into_iter().filter_map(|slot| slot.or_else(|| stored.next())).collect())
    }

    fn examine(&self, submission: Submission) -> Result<Candidate, Refusal> {
        let day = submission.day();
        let entry = self.live.day(day);
        let Some(Opening { anchor, game, .. }) = &entry.state.opening else {
            let (first, last) = (self.live.first_day, self.clock.now().day().next());
            if (first..=last.max(first)).contains(&day) {
                return Err(Refusal::Pending(day));
            }
            return Err(FieldError::new("day", format!("must be from {first} to today")).into());
        };
        let run = submission.into_run(&game.id, anchor.height, anchor.hash)?;
        let refusal = match (&run.player, &self.rate) {
            _ if entry.state.frozen.is_some() => Some(Refusal::Frozen(day)),
            _ if game.engine.is_some() && run.play.is_none() => Some(
                FieldError::new(
                    "taps",
                    "is required: this day's runs are replayed, so they must be whole",
                )
                .into(),
            ),
            (None, _) if self.needs_player => {
                Some(FieldError::new("player", "is required by the ranked rules").into())
            }
            (Some(player), Some(rate)) => rate.take(player).err().map(Refusal::RateLimited),
            _ => None,
        };
        Ok(Candidate { run, refusal })
    }

    async fn replay(&self, candidates: &mut [Result<Candidate, Refusal>]) {
        let mut failures = 0;
        for Candidate { run, refusal } in
            candidates.iter_mut().flatten().filter(|c| c.refusal.is_none())
        {
            let entry = self.live.day(run.day);
            let (Some(opening), Some(play)) = (&entry.state.opening, &run.play) else { continue };
            let Some(hash) = opening.game.engine else { continue };
            let verdict = match self.engines.all().find(|engine| engine.hash == hash) {
                _ if failures == ENGINE_FAILURES => Err(EngineError("keeps failing".into())),
                Some(engine) => engine.replay(run, play, opening.seeds()).await,
                None => Err(EngineError(format!("of {} is not among this daemon's", run.day))),
            };
            if let (Err(error), 0) = (&verdict, failures) {
                tracing::warn!(fingerprint = %run.fingerprint, "{error}; it will be restarted");
            }
            failures = if verdict.is_ok() { 0 } else { ENGINE_FAILURES.min(failures + 1) };
            *refusal = match verdict {
                Ok(Verdict::Same) => None,
                Ok(Verdict::Differs { field, replayed }) => {
                    Some(Refusal::Mismatch { field, replayed })
                }
                Ok(Verdict::Refused(why)) => Some(Refusal::Replay(why)),
                Err(error) => {
                    self.refund(run);
                    Some(error.into())
                }
            };
        }
    }

    fn conclude(&self, offered: &StoredRun, added: Added) -> Outcome {
        let run = &offered.run;
        match added {
            Added::New => Ok(Accepted { receipt: offered.receipt(&self.live.board), is_new: true }),
            Added::Known(first) => {
                self.refund(run);
                self.repeat(run, &first)
            }
            Added::Closed => Err(Refusal::Frozen(run.day)),
            Added::AlreadyPlayed => Err(Refusal::AlreadyPlayed(run.day)),
        }
    }

    fn repeat(&self, run: &Run, first: &StoredRun) -> Outcome {
        if (run.day, run.score) != (first.run.day, first.run.score) {
            return Err(Refusal::Conflict(first.run.day, first.run.score));
        }
        Ok(Accepted { receipt: first.receipt(&self.live.board), is_new: false })
    }

    fn refund(&self, run: &Run) {
        if let (Some(rate), Some(player)) = (&self.rate, &run.player) {
            rate.refund(player);
        }
    }
}

/// Hashing or signing many runs would hold up other requests. For a few, leaving costs more.
pub fn off_thread<T>(runs: usize, work: impl FnOnce() -> T) -> T {
    if runs > 8 { blocking(work) } else { work() }
}
