//! Seals a day by hand. It releases the day, and the ordinary cycle does the rest: the daemon's if
//! one is running, and otherwise one that is run for the purpose.

use std::time::Duration;

use fairplay_chain_clients::stacks::{ContractId, Fee, PrivateKey};
use fairplay_io::board::{Reader, Unknown, Unusable};
use fairplay_protocol::Day;
use fairplay_protocol::board::{Edition, Summary};
use fairplay_protocol::record::DayRecord;
use fairplay_protocol::seal::Status;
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

pub struct Request {
    pub day: Day,
    /// Find out what would be sent, and write nothing at all.
    pub is_dry_run: bool,
    /// How long to wait for the seal to be mined.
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
    AlreadyOnChain,
    Ready(Plan),
    Waiting(String),
    Never(Unsealable),
}

pub async fn seal(
    settings: Settings,
    clock: Clock,
    Request { day, is_dry_run, patience }: Request,
    progress: Progress<'_>,
) -> Result<Outcome, Error> {
    let store = Store::open(&settings)?;
    replica::join(&store, &settings)?;
    let board = startup::would_adopt(&store, &settings)?.board;
    let key = settings.stacks.sealer_key()?;
    let state = store.day(day)?;
    if state.seal().is_some() {
        return Ok(Outcome::AlreadySealed(state.record(&board)));
    }
    if state.opening().is_none() {
        return Ok(Outcome::NotYet(Delay::NoSeed));
    }
    let is_over = state.is_over(clock.now(), &store.day(day.next())?);
    if !is_over {
        if state.held().is_none() || is_dry_run {
            return Ok(Outcome::NotYet(Delay::NotOver));
        }
        store.advance(&state, |state| state.release(is_over))?;
        return Ok(Outcome::NotYet(Delay::HoldLifted));
    }

    // Freezing cannot be undone, so first see that the day, as it would freeze, can be sealed.
    let frozen = preview(&store, &state, progress)?;
    let ask =
        async |reader: &Reader| prospect(&store, reader, &state, &frozen, &key, &settings).await;
    let prospect = settings.stacks.connect()?.ask(ask).await;
    let plan = match prospect.map_err(|cause| Error::Unanswered { day, cause })? {
        Prospect::AlreadyOnChain => None,
        Prospect::Ready(plan) => Some(plan),
        Prospect::Waiting(why) => return Ok(Outcome::NotYet(Delay::Contract(why))),
        Prospect::Never(cause) => return Err(Error::Unsealable { day, cause: cause.into() }),
    };
    if is_dry_run {
        return Ok(Outcome::DryRun { summary: frozen.summary, plan });
    }

    startup::adopt(&store, &settings)?;
    // Once this commits the day gets sealed, whether or not this command lives to see it.
    store.advance(&state, |state| state.release(is_over))?;
    let mut tasks = run_cycle_unless_running(&store, settings, clock, key)?;
    let state = tokio::select! {
        state = wait(&store, day, patience) => state?,
        error = tasks.first_failure() => return Err(error.into()),
    };
    match (state.held(), state.status()) {
        (_, Status::Sealed | Status::Final) => Ok(Outcome::Sealed(state.record(&board))),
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
        None => verify::recompute(store, state.day(), |_, _| Ok(()), count_run),
    }
}

async fn prospect(
    store: &Store,
    reader: &Reader,
    state: &DayState,
    frozen: &Frozen,
    key: &PrivateKey,
    settings: &Settings,
) -> Result<Prospect, Unknown> {
    let contract = reader.contract.clone();
    let edition = match reader.edition().await? {
        Ok(edition) => edition,
        Err(Unusable::NotDeployed) => {
            return Ok(Prospect::Never(Unsealable::NotDeployed(contract)));
        }
        Err(Unusable::NotABoard) => return Ok(Prospect::Never(Unsealable::NotABoard(contract))),
    };
    if let Some(record) = reader.sealed_day(edition, state.day()).await? {
        return Ok(match state.opening().and_then(|open| frozen.conflict(open.anchor, &record)) {
            Some(conflict) => Prospect::Never(Unsealable::Conflict(conflict)),
            None => Prospect::AlreadyOnChain,
        });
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
