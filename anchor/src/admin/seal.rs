//! Seals days by hand. It releases each day, and the ordinary cycle does the rest: the daemon's if
//! one is running, and otherwise one that is run for the purpose.

use std::time::Duration;

use fairplay_chain_clients::stacks::{ContractId, Fee, PrivateKey};
use fairplay_io::board::{Reader, Unknown, Unusable};
use fairplay_protocol::board::{Edition, SealedDay, Summary};
use fairplay_protocol::record::{DayRecord, HoldKind};
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Board, Day};
use tokio::time::Instant;

use super::{Progress, counter};
use crate::config::{self, Settings};
use crate::cycle::sealer::{self, Limits, Plan, Step};
use crate::cycle::{Freezer, Sealer, TakesRuns};
use crate::daemon::replica::{self, job};
use crate::daemon::{self, Tasks, startup};
use crate::day::{Conflict, DayState, Frozen, Note};
use crate::store::{self, Election, Location, Store, verify};
use crate::sys::Clock;

#[derive(Clone, Copy)]
pub struct Request {
    /// Find out what would be sent, and write nothing at all.
    pub is_dry_run: bool,
    /// Freeze a day whose runs give the chain's root, although its manifest is not the sealed one.
    pub has_lost_receipts: bool,
    /// How long to wait for the seals to be mined.
    pub patience: Duration,
}

pub enum Outcome {
    AlreadySealed(DayRecord),
    Sealed(DayRecord),
    /// There is no `plan` if the chain has this very record already.
    DryRun {
        summary: Summary,
        plan: Option<Plan>,
    },
    /// The day may well be sealed later.
    NotYet(Delay),
}

pub enum Delay {
    NoSeed,
    NotOver,
    /// The day is not over, so only its hold was lifted.
    HoldLifted,
    /// The contract would not take the day yet, so it was not released.
    Contract(String),
    /// The day was released, and the time ran out while it waited for this.
    Timeout(Option<Note>),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Daemon(#[from] daemon::Error),
    #[error(transparent)]
    Settings(#[from] config::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("cannot tell whether {day} is sealed: {cause}")]
    Unanswered { day: Day, cause: Unknown },
    #[error("{day} cannot be sealed: {cause}")]
    Unsealable { day: Day, cause: Box<Unsealable> },
    #[error("{day} is held: {reason}")]
    Held { day: Day, reason: String },
}

#[derive(Debug, thiserror::Error)]
pub enum Unsealable {
    #[error("{0} {why}; run `fairplay deploy`", why = Unusable::NotDeployed)]
    NotDeployed(ContractId),
    #[error("{0} is not a board; check stacks.contract")]
    NotABoard(ContractId),
    #[error(transparent)]
    Conflict(Conflict),
    #[error("it has no runs, and this board cannot seal an empty day")]
    Empty,
    #[error(transparent)]
    Sealer(sealer::Error),
}

/// What the contract would make of a day.
enum Prospect {
    AlreadyOnChain(SealedDay),
    Ready(Plan),
    Waiting(String),
    Never(Unsealable),
}

/// What became of each day that was asked for, oldest first.
pub type Outcomes = Vec<(Day, Result<Outcome, Error>)>;

/// All that the command needs for any day.
pub struct Sealing {
    settings: Settings,
    clock: Clock,
    request: Request,
    store: Store,
    board: Board,
    key: PrivateKey,
}

impl Sealing {
    pub fn new(settings: Settings, clock: Clock, request: Request) -> Result<Self, Error> {
        let store = Store::open(&settings)?;
        replica::join(&store, &settings)?;
        let board = startup::would_adopt(&store, &settings)?.board;
        let key = settings.stacks.sealer_key()?;
        Ok(Self { settings, clock, request, store, board, key })
    }

    /// The days that a restore has held, and those that it will hold once they have their seeds.
    pub fn restored_days(&self) -> Result<Vec<Day>, Error> {
        let is_restored =
            |state: &&DayState| state.held().is_some_and(|hold| hold.kind == HoldKind::Restored);
        let mut days: Vec<_> =
            self.store.unsettled_days()?.iter().filter(is_restored).map(DayState::day).collect();
        let unpublished = self.store.first_unpublished(self.store.installation()?.first_day)?;
        for day in self.store.held_through()?.into_iter().flat_map(|last| unpublished.through(last))
        {
            days.extend((!self.store.day(day)?.has_begun()).then_some(day));
        }
        days.sort_unstable();
        Ok(days)
    }

    /// Releases all of `days` that can be, and then waits for their seals. One day's fault keeps no
    /// other back.
    pub async fn seal(self, days: &[Day], progress: Progress<'_>) -> Result<Outcomes, Error> {
        let mut outcomes = Outcomes::new();
        let mut released = Vec::new();
        for &day in days {
            match self.release(day, progress).await.transpose() {
                Some(outcome) => outcomes.push((day, outcome)),
                None => released.push(day),
            }
        }
        if !released.is_empty() {
            let Self { settings, clock, request, store, board, key } = self;
            let mut tasks = run_cycle_unless_running(&store, settings, clock, key)?;
            let started = Instant::now();
            for day in released {
                let patience = request.patience.saturating_sub(started.elapsed());
                let state = tokio::select! {
                    state = wait(&store, day, patience) => state?,
                    error = tasks.first_failure() => return Err(error.into()),
                };
                outcomes.push((day, conclude(&state, &board)));
            }
            outcomes.sort_by_key(|(day, _)| *day);
        }
        Ok(outcomes)
    }

    /// `None` if the day is released, and will now be sealed.
    async fn release(&self, day: Day, progress: Progress<'_>) -> Result<Option<Outcome>, Error> {
        let Self { settings, clock, request, store, board, .. } = self;
        let not_yet = |delay| Ok(Some(Outcome::NotYet(delay)));
        let state = store.day(day)?;
        if state.seal().is_some() {
            return Ok(Some(Outcome::AlreadySealed(state.record(board))));
        }
        if state.opening().is_none() {
            return not_yet(Delay::NoSeed);
        }
        let is_over = state.is_over(clock.now(), &store.day(day.next())?);
        if !is_over {
            if state.held().is_none() || request.is_dry_run {
                return not_yet(Delay::NotOver);
            }
            store.advance(&state, |state| state.release(is_over))?;
            return not_yet(Delay::HoldLifted);
        }

        // Freezing cannot be undone, so first see that the day, as it would freeze, can be sealed.
        let frozen = preview(store, &state, progress)?;
        let ask = async |reader: &Reader| self.prospect(reader, &state, &frozen).await;
        let prospect = settings.stacks.connect()?.ask(ask).await;
        let (plan, on_chain) = match prospect.map_err(|cause| Error::Unanswered { day, cause })? {
            Prospect::AlreadyOnChain(record) => (None, Some(record)),
            Prospect::Ready(plan) => (Some(plan), None),
            Prospect::Waiting(why) => return not_yet(Delay::Contract(why)),
            Prospect::Never(cause) => return Err(Error::Unsealable { day, cause: cause.into() }),
        };
        if request.is_dry_run {
            return Ok(Some(Outcome::DryRun { summary: frozen.summary, plan }));
        }

        startup::adopt(store, settings)?;
        // Once this commits the day gets sealed, whether or not this command lives to see it.
        let released = store.advance(&state, |state| {
            let is_held_open = state.frozen().is_none() && state.held().is_some();
            on_chain.iter().filter(|_| is_held_open).try_for_each(|it| state.expect_root(it))?;
            state.release(is_over)
        });
        match released {
            // A running daemon reads the same chain, and may have settled or noted the day meanwhile.
            Err(store::Error::Stale) => Box::pin(self.release(day, progress)).await,
            released => Ok(released.map(|_| None)?),
        }
    }

    async fn prospect(
        &self,
        reader: &Reader,
        state: &DayState,
        frozen: &Frozen,
    ) -> Result<Prospect, Unknown> {
        let Self { settings, request, store, key, .. } = self;
        let contract = reader.contract.clone();
        let edition = match reader.edition().await? {
            Ok(edition) => edition,
            Err(Unusable::NotDeployed) => {
                return Ok(Prospect::Never(Unsealable::NotDeployed(contract)));
            }
            Err(Unusable::NotABoard) => {
                return Ok(Prospect::Never(Unsealable::NotABoard(contract)));
            }
        };
        if let Some(record) = reader.sealed_day(edition, state.day()).await? {
            let as_sealed = record.details.and_then(|details| frozen.as_sealed(details.manifest));
            let frozen = as_sealed.as_ref().filter(|_| state.frozen().is_none()).unwrap_or(frozen);
            return Ok(
                match state.opening().and_then(|open| frozen.conflict(open.anchor, &record)) {
                    Some(Conflict::Details) if request.has_lost_receipts => {
                        Prospect::AlreadyOnChain(record)
                    }
                    Some(conflict) => Prospect::Never(Unsealable::Conflict(conflict)),
                    None => Prospect::AlreadyOnChain(record),
                },
            );
        }
        if edition == Edition::FourFunction && frozen.summary.entries == 0 {
            return Ok(Prospect::Never(Unsealable::Empty));
        }
        let sealer = key.address(settings.stacks.network);
        let balance = reader.node.account(&sealer).await?.balance;
        let limits = Limits {
            min_fee: Fee::new(0),
            max_fee: settings.stacks.max_fee,
            balance,
            allows_best_run: settings.seal.best_run,
        };
        let planned = async {
            let plan = Plan::new(store, reader, edition, state, frozen, limits).await?;
            Ok(match plan.dry_run(reader, sealer, balance).await? {
                Step::Done => Prospect::Ready(plan),
                Step::Waiting(why) => Prospect::Waiting(why),
            })
        };
        planned.await.or_else(|error| match error {
            sealer::Error::Unanswered(unknown) => Err(unknown),
            error => Ok(Prospect::Never(Unsealable::Sealer(error))),
        })
    }
}

fn conclude(state: &DayState, board: &Board) -> Result<Outcome, Error> {
    let day = state.day();
    match (state.held(), state.status()) {
        (_, Status::Sealed | Status::Final) => Ok(Outcome::Sealed(state.record(board))),
        (Some(hold), _) => Err(Error::Held { day, reason: hold.reason.clone() }),
        // A day that was released is left empty only by a board that cannot seal it.
        (_, Status::Empty) => Err(Error::Unsealable { day, cause: Unsealable::Empty.into() }),
        _ => Ok(Outcome::NotYet(Delay::Timeout(state.note().cloned()))),
    }
}

/// The root that the day has, or would freeze with. Its rows are checked either way.
fn preview(store: &Store, state: &DayState, progress: Progress<'_>) -> store::Result<Frozen> {
    let count_run = counter(progress, "checking", state.tally().runs.count);
    match state.frozen() {
        Some(frozen) => verify::check_day(store, state, count_run).map(|()| frozen.clone()),
        None => verify::recompute(store, state.day(), |_| Ok(()), count_run),
    }
}

/// Starts a freezer and a sealer, unless a daemon has the lead. The lead is asked for only once, so
/// that a daemon which restarts meanwhile can take it back.
fn run_cycle_unless_running(
    store: &Store,
    settings: Settings,
    clock: Clock,
    key: PrivateKey,
) -> store::Result<Tasks> {
    let mut tasks = Tasks::default();
    let mut election = Election::new(Location::new(&settings)?);
    if let lead @ Some(_) = election.try_lead()? {
        let store = store.clone();
        tasks.spawn_fallible(replica::lead(election, lead, move || {
            // No runs are being taken meanwhile, so no other day may freeze.
            let no_daemon = |_: &_| TakesRuns::No("no daemon is running".into());
            let freezer = Freezer::new(store.clone(), clock.clone(), &settings.seal, no_daemon)?;
            let nodes = settings.stacks.connect()?;
            let sealer = Sealer::new(store.clone(), nodes, clock.clone(), key.clone(), &settings)?;
            Ok(vec![job(freezer, &store), job(sealer, &store)])
        }));
    }
    Ok(tasks)
}

/// The day, once it is sealed, empty or held, or else when `patience` is used up.
async fn wait(store: &Store, day: Day, patience: Duration) -> store::Result<DayState> {
    let started = Instant::now();
    loop {
        let state = store.day(day)?;
        if !state.is_unsealed() || state.held().is_some() || started.elapsed() >= patience {
            return Ok(state);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
