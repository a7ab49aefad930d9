//! A run's way in: check, replay, sign, store, and only then a receipt.

mod duels;
mod engine_watch;
mod engines;
mod queue;
mod rate;
mod refusal;
mod replay;
mod resent;
mod suspects;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use fairplay_io::blocking;
use fairplay_protocol::{FieldError, Receipt, Run, Submission, Timestamp};
use futures_util::StreamExt;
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
pub use queue::Writer;
use queue::{Pending, Queue, Reservation};
use rate::RateLimit;
use refusal::EngineFault;
pub use refusal::Refusal;
use replay::Due;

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

/// How far a submission has come.
enum Step {
    /// The day's rules are against it. If it is stored already, it gets its receipt all the same.
    Barred(Run, Refusal),
    Due(Due),
    /// It goes to the store, with the receipt that we gave it before if it came with one.
    Ready {
        run: Run,
        receipt: Option<Receipt>,
    },
    /// The store has it, and will decide.
    Offered,
    Decided(Outcome),
}

impl Step {
    fn due(&self) -> Option<&Due> {
        if let Self::Due(due) = self { Some(due) } else { None }
    }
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
    fn reserve(&self, count: usize) -> Result<Reservation, Refusal> {
        self.queue.reserve(count).ok_or(Refusal::Overloaded)
    }

    /// One outcome for each submission, or one refusal that applies to all of them.
    ///
    /// Runs go to the store as they are replayed. So a caller that gives up leaves those behind,
    /// and its next try has only the rest to replay.
    pub async fn submit(&self, submissions: Vec<Submission>) -> Result<Vec<Outcome>, Refusal> {
        let keys = self.keys()?;
        let count = submissions.len();
        let mut reservation = self.reserve(count)?;
        // The closing time and the receipt both go by the arrival, however long the replay takes.
        let now = self.clock.now();
        let examine = |it| self.examine(it, now).unwrap_or_else(|why| Step::Decided(Err(why)));
        let mut examined: Vec<_> =
            off_thread(count, || submissions.into_iter().map(examine).collect());
        self.answer_repeats(&mut examined)?;

        let (mut steps, mut writes) = (Vec::with_capacity(count), Vec::new());
        let failures = AtomicU32::new(0);
        let mut parts = pin!(self.replay(examined, &failures));
        while let Some(mut part) = parts.next().await {
            let signed = off_thread(part.len(), || self.sign_ready(&mut part, &keys, now));
            if !signed.is_empty() {
                let places = reservation.split(signed.len()).expect("each run has a place");
                writes.push(self.queue.add_runs(signed, places));
            }
            steps.append(&mut part);
        }
        drop(reservation);

        let mut stored = self.outcomes(writes).await?.into_iter();
        // A run that is barred may repeat one that this very request has stored.
        self.answer_repeats(&mut steps)?;
        let outcome = |step| match step {
            Step::Decided(outcome) => outcome,
            Step::Barred(_, refusal) => Err(refusal),
            _ => stored.next().expect("all the others were offered"),
        };
        Ok(steps.into_iter().map(outcome).collect())
    }

    /// A repeat gets its first receipt, without a replay and whatever the rules would say of it today.
    fn answer_repeats(&self, steps: &mut [Step]) -> Result<(), Refusal> {
        fn unsure(step: &Step) -> Option<&Run> {
            match step {
                Step::Barred(run, _) | Step::Due(Due { run, .. }) => Some(run),
                _ => None,
            }
        }
        let runs: Vec<_> = steps.iter().filter_map(unsure).collect();
        if runs.is_empty() {
            return Ok(());
        }
        let known = self.store.known(&runs).inspect_err(|_| {
            steps.iter().filter_map(Step::due).for_each(|due| self.refund(&due.run));
        })?;
        for (step, first) in steps.iter_mut().filter(|step| unsure(step).is_some()).zip(known) {
            if let Some((run, first)) = unsure(step).zip(first) {
                step.due().into_iter().for_each(|due| self.refund(&due.run));
                *step = Step::Decided(self.repeat(run, &first));
            }
        }
        Ok(())
    }

    /// Takes the runs that are ready out of `steps`, each with its receipt.
    fn sign_ready(&self, steps: &mut [Step], keys: &ReceiptKeys, now: Timestamp) -> Vec<Offered> {
        let mut signed = Vec::with_capacity(steps.len());
        for step in steps {
            match std::mem::replace(step, Step::Offered) {
                Step::Ready { run, receipt } => {
                    let is_resent = receipt.is_some();
                    let receipt = receipt.unwrap_or_else(|| {
                        Receipt::sign(keys.for_day(run.day), &self.cache.board, &run, now)
                    });
                    signed.push(Offered { stored: StoredRun::new(run, &receipt), is_resent });
                }
                other => *step = other,
            }
        }
        signed
    }

    /// Waits until all of `writes` are on disk. If one fails, the others are stored all the same.
    async fn outcomes(&self, writes: Vec<Pending>) -> Result<Vec<Outcome>, Refusal> {
        let (mut outcomes, mut failure) = (Vec::new(), None);
        for write in writes {
            let (runs, written) = write.await.map_err(|_| Refusal::Overloaded)?;
            match written {
                Ok(written) => {
                    let added = runs.iter().zip(written.runs);
                    outcomes.extend(added.map(|(run, added)| self.outcome(run, added)));
                }
                Err(error) => {
                    runs.iter().for_each(|offered| self.refund_unless_resent(offered));
                    failure = Some(error);
                }
            }
        }
        failure.map_or(Ok(outcomes), |error| Err(error.into()))
    }

    fn examine(&self, mut submission: Submission, now: Timestamp) -> Result<Step, Refusal> {
        let day = submission.day();
        let entry = self.cache.day(day);
        let Some(opening @ Opening { anchor, game, .. }) = entry.state.opening() else {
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
        Ok(match (refusal, game.engine) {
            (Some(refusal), _) => Step::Barred(run, refusal),
            // A run that has a receipt was replayed before it got that.
            (None, Some(engine)) if is_new => {
                Step::Due(Due { run, engine, seeds: opening.seeds() })
            }
            (None, _) => Step::Ready { run, receipt },
        })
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
