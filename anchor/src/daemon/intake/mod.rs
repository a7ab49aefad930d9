//! A run's way in: check, replay, sign, store, and only then a receipt.

mod duels;
mod engine_watch;
mod engines;
mod queue;
mod rate;
mod refusal;
mod resent;

use std::sync::Arc;

use fairplay_io::blocking;
use fairplay_io::engine::Replayed;
use fairplay_protocol::{FieldError, Receipt, Run, Submission, Timestamp};
use parking_lot::RwLock;

use super::day_cache::DayCache;
use crate::config::Settings;
use crate::config::secrets::ReceiptKeys;
use crate::cycle::TakesRuns;
use crate::day::{DayState, Opening};
use crate::store::{self, Added, Offered, Store, StoredRun};
use crate::sys::Clock;
pub use duels::{Commit, Reveal};
pub use engine_watch::EngineWatch;
pub use engines::Engines;
use queue::Queue;
pub use queue::Writer;
use rate::RateLimit;
use refusal::EngineFault;
pub use refusal::Refusal;

/// After this many failures in a row, the rest of a batch is not put to the engine.
const ENGINE_FAILURES: u32 = 3;

pub struct Accepted {
    pub receipt: Receipt,
    pub is_new: bool,
}

pub type Outcome = Result<Accepted, Refusal>;

pub struct Intake {
    store: Store,
    cache: Arc<DayCache>,
    clock: Clock,
    pub watch: Arc<EngineWatch>,
    /// `None` while the database knows a newer key than we do.
    keys: RwLock<Option<Arc<ReceiptKeys>>>,
    queue: Queue,
    rate: Option<RateLimit>,
    /// The setting, which holds for days without announced terms.
    first_run_only: bool,
}

/// A run that is well-formed, and what the day's rules make of it.
struct Examined {
    run: Run,
    /// The receipt that we gave it before, if it came with one.
    receipt: Option<Receipt>,
    refusal: Option<Refusal>,
}

impl Intake {
    /// Nothing is stored until the [`Writer`] runs. The [`EngineWatch`] must run too.
    pub fn new(
        store: Store,
        cache: Arc<DayCache>,
        clock: Clock,
        engines: Engines,
        keys: ReceiptKeys,
        settings: &Settings,
    ) -> store::Result<(Self, Writer)> {
        let rules = &settings.rules;
        let (queue, writer) = Queue::new(
            settings.http.write_queue,
            store.clone(),
            cache.clone(),
            rules.first_run_only,
        );
        let rate = (rules.runs_per_minute > 0).then(|| RateLimit::new(rules.runs_per_minute));
        let first_run_only = rules.first_run_only;
        let keys = RwLock::new(Some(keys.into()));
        let watch = EngineWatch::new(engines, store.clone(), cache.clone(), clock.clone());
        Ok((Self { store, cache, clock, watch, keys, queue, rate, first_run_only }, writer))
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
        self.watch.outage().map_or(Ok(()), |error| Err(EngineFault::from(error).into()))
    }

    /// As [`Intake::readiness`], for the runs of one day.
    pub fn takes_runs(&self, state: &DayState) -> TakesRuns {
        match self.keys() {
            Ok(_) => self.watch.takes_runs(state),
            Err(why) => TakesRuns::No(why.to_string()),
        }
    }

    /// Takes places in the write queue.
    fn reserve(&self, count: usize) -> Result<queue::Reservation, Refusal> {
        self.queue.reserve(count).ok_or(Refusal::Overloaded)
    }

    /// One outcome for each submission, or one refusal that applies to all of them.
    pub async fn submit(&self, submissions: Vec<Submission>) -> Result<Vec<Outcome>, Refusal> {
        let keys = self.keys()?;
        let count = submissions.len();
        let reservation = self.reserve(count)?;
        // The closing time and the receipt both go by the arrival, however long the replay takes.
        let now = self.clock.now();
        let mut examined: Vec<_> =
            off_thread(count, || submissions.into_iter().map(|s| self.examine(s, now)).collect());
        self.replay(&mut examined).await;

        // There is one slot for each submission. It stays empty if the store decides the outcome.
        let mut slots = Vec::with_capacity(count);
        let mut signed = Vec::with_capacity(count);
        let mut refused = Vec::new();
        off_thread(count, || {
            for item in examined {
                slots.push(match item {
                    Ok(Examined { run, receipt, refusal: None }) => {
                        let is_resent = receipt.is_some();
                        let receipt = receipt.unwrap_or_else(|| {
                            Receipt::sign(keys.for_day(run.day), &self.cache.board, &run, now)
                        });
                        signed.push(Offered { stored: StoredRun::new(run, &receipt), is_resent });
                        None
                    }
                    Ok(Examined { run, refusal: Some(refusal), .. }) => {
                        refused.push((slots.len(), run));
                        Some(Err(refusal))
                    }
                    Err(refusal) => Some(Err(refusal)),
                });
            }
        });

        let mut stored = Vec::new().into_iter();
        if !signed.is_empty() {
            let (runs, added) =
                self.queue.add(signed, reservation).await.ok_or(Refusal::Overloaded)?;
            let added = added.inspect_err(|_| {
                runs.iter().for_each(|offered| self.refund_unless_resent(offered))
            })?;
            stored = runs
                .iter()
                .zip(added)
                .map(|(run, added)| self.outcome(run, added))
                .collect::<Vec<_>>()
                .into_iter();
        }
        // A repeat gets its first receipt, whatever the rules would say of it today.
        if !refused.is_empty() {
            let runs: Vec<_> = refused.iter().map(|(_, run)| run).collect();
            for ((slot, run), first) in refused.iter().zip(self.store.known(&runs)?) {
                if let Some(first) = first {
                    slots[*slot] = Some(self.repeat(run, &first));
                }
            }
        }
        Ok(slots.into_iter().filter_map(|slot| slot.or_else(|| stored.next())).collect())
    }

    fn examine(&self, mut submission: Submission, now: Timestamp) -> Result<Examined, Refusal> {
        let day = submission.day();
        let entry = self.cache.day(day);
        let Some(Opening { anchor, game, .. }) = entry.state.opening() else {
            let first = self.cache.first_day;
            let last = now.day().next();
            if (first..=last.max(first)).contains(&day) {
                return Err(Refusal::Pending(day));
            }
            return Err(FieldError::new("day", format!("must be from {first} to today")).into());
        };
        let receipt = submission.take_receipt();
        let run = submission.into_run(&game.id, anchor.height, anchor.hash)?;
        receipt.iter().try_for_each(|receipt| self.check_receipt(receipt, &run))?;
        // The ranked rules were applied when the receipt was given.
        let is_new = receipt.is_none();
        let needs_player =
            entry.state.is_first_run_only(self.first_run_only) || self.rate.is_some();
        let refusal = match (&run.player, &self.rate) {
            _ if is_new && let Some(closes_at) = entry.state.missed_closing(now) => {
                Some(Refusal::TooLate(day, closes_at))
            }
            _ if entry.state.frozen().is_some() => Some(Refusal::Frozen(day)),
            _ if game.engine.is_some() && run.play.is_none() => Some(
                FieldError::new(
                    "taps",
                    "is required: this day's runs are replayed, so they must be whole",
                )
                .into(),
            ),
            _ if !is_new => None,
            (None, _) if needs_player => {
                Some(FieldError::new("player", "is required by the ranked rules").into())
            }
            (Some(player), Some(rate)) => rate.take(player).err().map(Refusal::RateLimited),
            _ => None,
        };
        Ok(Examined { run, receipt, refusal })
    }

    async fn replay(&self, examined: &mut [Result<Examined, Refusal>]) {
        let mut failures = 0;
        // A run that has a receipt was replayed before it got that.
        let is_due = |item: &&mut Examined| item.refusal.is_none() && item.receipt.is_none();
        for Examined { run, refusal, .. } in examined.iter_mut().flatten().filter(is_due) {
            let entry = self.cache.day(run.day);
            let (Some(opening), Some(play)) = (entry.state.opening(), &run.play) else { continue };
            let Some(hash) = opening.game.engine else { continue };
            let replayed = match self.watch.engines.find(hash) {
                _ if failures == ENGINE_FAILURES => Err(EngineFault::KeepsFailing),
                Some(engine) => {
                    let replayed = engine.replay(run, play, opening.seeds()).await;
                    replayed.inspect(|_| self.watch.answered(engine, run.day)).map_err(Into::into)
                }
                None => Err(EngineFault::Missing(run.day)),
            };
            if let (Err(error), 0) = (&replayed, failures) {
                tracing::warn!(fingerprint = %run.fingerprint, "{error}; it will be restarted");
            }
            failures = if replayed.is_ok() { 0 } else { ENGINE_FAILURES.min(failures + 1) };
            *refusal = match replayed {
                Ok(Replayed::Same) => None,
                Ok(Replayed::Differs { field, replayed }) => {
                    Some(Refusal::Mismatch { field, replayed })
                }
                Ok(Replayed::Refused(why)) => Some(Refusal::Replay(why)),
                Err(error) => {
                    self.watch.failed(run);
                    self.refund(run);
                    Some(error.into())
                }
            };
        }
    }

    fn outcome(&self, offered: &Offered, added: Added) -> Outcome {
        let run = &offered.stored.run;
        match added {
            Added::New => {
                Ok(Accepted { receipt: offered.stored.receipt(&self.cache.board), is_new: true })
            }
            Added::Known(first) => {
                self.refund_unless_resent(offered);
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
        Ok(Accepted { receipt: first.receipt(&self.cache.board), is_new: false })
    }

    /// A run that came with its receipt was not counted against its player's rate.
    fn refund_unless_resent(&self, offered: &Offered) {
        if !offered.is_resent {
            self.refund(&offered.stored.run);
        }
    }

    fn refund(&self, run: &Run) {
        if let (Some(rate), Some(player)) = (&self.rate, &run.player) {
            rate.refund(player);
        }
    }
}

/// Does `work` on so many runs without holding up other requests. For a few runs it stays on this
/// thread, because handing the other tasks over would cost more than the work.
pub fn off_thread<T>(runs: usize, work: impl FnOnce() -> T) -> T {
    if runs > 8 { blocking(work) } else { work() }
}
