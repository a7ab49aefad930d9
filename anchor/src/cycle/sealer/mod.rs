//! Writes frozen days to the contract, and follows them until they are final.
//!
//! Each poll reads the store first and the chain second, from one node. So a write that rests on
//! a chain reading is refused if anyone moved the day on in between.

mod confirm;
mod plan;
mod send;
#[path = "consistency.rs"]
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fairplay_chain_clients::stacks::{Account, Address, PrivateKey};
use fairplay_protocol::Day;
use fairplay_protocol::seal::Status;
use tokio::time::Instant;

use super::{Frontier, Worker, set_note};
use crate::board::{Edition, Nodes, Reader, Unknown};
use crate::clock::Clock;
use crate::day::{DayState, Note};
use crate::export::Mirror;
use crate::settings::{Settings, Stacks};
use crate::store::{self, SealerReport, Store};
pub use plan::{Bounds, Plan, conflict};

/// With nothing to seal or confirm, it looks once in this many poll intervals.
const POLLS_PER_IDLE: u32 = 20;
/// Behind one address there may be several nodes, some of them lagging. So an absence counts only
/// when this many polls in a row have shown it.
const SIGHTINGS: u32 = 3;

pub struct Sealer {
    store: Store,
    nodes: Nodes,
    clock: Clock,
    key: PrivateKey,
    address: Address,
    settings: Stacks,
    best_run: bool,
    mirror: Option<Mirror>,
    frontier: Frontier,
    last_poll: Option<Instant>,
    troubled: bool,
    /// What the contract is, and when that was last checked.
    edition: Option<(Edition, Instant)>,
    /// The days that were found not to be on chain, while that check is under way.
    surveyed: Option<BTreeSet<Day>>,
    /// Since when our transaction's nonce has been ahead of the account's.
    gap_since: Option<Instant>,
    /// How often each was seen, and in which poll last.
    doubts: BTreeMap<Doubt, (u32, Option<Instant>)>,
    /// The node's tip, and since when it has stood there.
    tip: (u64, Instant),
    confirm_turn: usize,
    review_turn: usize,
}

/// Something that seems to be missing from the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    Contract,
    Seal(Day),
}

/// Why a poll stopped short.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    /// This node could not tell us. Another may.
    #[error(transparent)]
    Node(#[from] Unknown),
    #[error(transparent)]
    Blocked(#[from] Note),
    #[error(transparent)]
    Store(#[from] store::Error),
}

type Result<T, E = Trouble> = std::result::Result<T, E>;

fn problem<T>(why: String) -> Result<T> {
    Err(Note::Problem(why).into())
}

/// The chain as one poll sees it.
struct Chain {
    reader: Reader,
    edition: Edition,
    /// Where the contract was deployed, as of when it was last inspected.
    publish_height: Option<u64>,
    /// Read before any day, so that a spent nonce with no seal is not just a matter of timing.
    account: Account,
}

impl Worker for Sealer {
    async fn step(&mut self) -> store::Result<Duration> {
        let days = self.store.unsettled_days()?;
        let latest_final = self.store.latest_final()?.map(|state| state.day);
        self.doubts.retain(|doubt, _| match doubt {
            Doubt::Seal(day) => {
                Some(*day) == latest_final || days.iter().any(|s| s.day == *day && s.hold.is_none())
            }
            Doubt::Contract => true,
        });
        let busy = days.iter().any(|state| is_due(state) || state.status() == Status::Sealed)
            || !self.doubts.is_empty()
            || self.surveyed.is_some() && !self.troubled;
        let polls = match (busy, self.troubled) {
            (true, _) => 1,
            (false, true) => POLLS_PER_IDLE / 5,
            (false, false) => POLLS_PER_IDLE,
        };
        let interval = self.settings.poll_interval * polls;
        if let Some(left) = self.last_poll.and_then(|last| interval.checked_sub(last.elapsed()))
            && !left.is_zero()
        {
            return Ok(left);
        }
        let started = *self.last_poll.insert(Instant::now());

        let before = self.store.sealer_report()?;
        let mut report = before.clone();
        let mut tries = self.nodes.count();
        let note = loop {
            tries -= 1;
            match self.poll(&mut report).await {
                Ok(()) => break None,
                Err(Trouble::Store(error)) => return Err(error),
                Err(Trouble::Blocked(note)) => break Some(note),
                Err(Trouble::Node(why)) => {
                    self.nodes.pass_over();
                    if tries == 0 {
                        break Some(Note::Problem(why.0));
                    }
                }
            }
        };
        self.explain(note, report, &before)?;
        Ok(self.settings.poll_interval.saturating_sub(started.elapsed()))
    }
}

impl Sealer {
    pub fn new(
        store: Store,
        nodes: Nodes,
        clock: Clock,
        key: PrivateKey,
        settings: &Settings,
    ) -> store::Result<Self> {
        Ok(Self {
            frontier: Frontier(store.installation()?.first_day),
            address: key.address(nodes.network),
            store,
            nodes,
            clock,
            key,
            settings: settings.stacks.clone(),
            best_run: settings.seal.best_run,
            mirror: settings.export_dir.clone().map(Mirror::new),
            last_poll: None,
            troubled: false,
            edition: None,
            surveyed: Some(BTreeSet::new()),
            gap_since: None,
            doubts: BTreeMap::new(),
            tip: (0, Instant::now()),
            confirm_turn: 0,
            review_turn: 0,
        })
    }

    /// Where it puts a day's bundle before it signs.
    pub fn mirror(&self) -> Option<&Mirror> {
        self.mirror.as_ref()
    }

    /// About ten requests at most, which at the default interval is inside Hiro's limit.
    async fn poll(&mut self, report: &mut SealerReport) -> Result<()> {
        let (mut days, latest_final) = (self.store.unsettled_days()?, self.store.latest_final()?);
        let seals = days.iter().chain(&latest_final).filter_map(|state| state.seal.as_ref());
        let sealed_at = seals.map(|seal| seal.sealed_at).max();
        let reader = self.nodes.reader(sealed_at.unwrap_or(0)).await?;
        self.leave_if_stalled(&reader);

        let behind = sealed_at.is_some_and(|height| reader.info.tip_height < height);
        let check_all = behind
            || self.doubts.contains_key(&Doubt::Contract)
            || self
                .edition
                .is_none_or(|(_, at)| at.elapsed() >= self.settings.poll_interval * POLLS_PER_IDLE);
        let account = reader.node.account(&self.address).await.map_err(Unknown::from)?;
        report.balance = Some(account.balance.try_into().unwrap_or(u64::MAX));
        let edition = match self.edition {
            Some((edition, _)) if !check_all => edition,
            _ => self.inspect_contract(&reader, sealed_at.is_some(), report).await?,
        };
        if behind {
            let name = reader.node.name();
            return Err(Unknown(format!(
                "{name}: is behind our last seal; it lags, or the chain was reset"
            ))
            .into());
        }
        let mut chain = Chain { reader, edition, publish_height: report.publish_height, account };

        self.survey(&chain).await?;
        self.confirm_one(&chain, &days).await?;
        if let Some(state) =
            latest_final.filter(|s| check_all || self.doubts.contains_key(&Doubt::Seal(s.day)))
        {
            self.confirm(&chain, &state).await?;
        }
        if check_all {
            self.review_one_held(&chain, &days).await?;
        }
        // Once one day reads back, the next can go out in the same poll.
        for _ in 0..2 {
            let latest = self.store.unsettled_days()?;
            if !latest.iter().any(is_due) {
                break;
            }
            // A day that has moved on may have spent a nonce, here or in a process that replaced us.
            let stamp = |state: &DayState| (state.day, state.version);
            if latest.iter().map(stamp).ne(days.iter().map(stamp)) {
                chain.account =
                    chain.reader.node.account(&self.address).await.map_err(Unknown::from)?;
            }
            days = latest;
            let Some(state) = self.next_in_line(&days, &chain)? else { break };
            self.advance(&chain, state, &days).await?;
        }
        if account.balance == 0 {
            return problem(format!("{} has no funds to pay for seals", self.address));
        }
        Ok(())
    }

    /// The oldest day that is due, unless another's transaction has the account's next nonce.
    fn next_in_line<'a>(
        &mut self,
        days: &'a [DayState],
        chain: &Chain,
    ) -> Result<Option<&'a DayState>> {
        let due = || days.iter().filter(|state| is_due(state));
        let under_way = due().filter_map(|state| Some((self.own_attempt(state)?.nonce(), state)));
        if let Some((_, state)) = under_way
            .filter(|(nonce, _)| *nonce <= chain.account.nonce)
            .min_by_key(|(nonce, _)| *nonce)
        {
            return Ok(Some(state));
        }
        let Some(oldest) = due().next() else { return Ok(None) };
        let open = days.iter().find(|state| state.status() == Status::Open && state.hold.is_none());
        let first = open.map_or(Day::MAX, |state| state.day).min(self.frontier.get(&self.store)?);
        if first < oldest.day && !oldest.released {
            return Err(Note::Waiting(format!(
                "days are sealed oldest first, and {first} is not frozen yet"
            ))
            .into());
        }
        Ok(Some(oldest))
    }

    /// A node may call itself synced and still stand still for ever.
    fn leave_if_stalled(&mut self, reader: &Reader) {
        let stalled = self.tip.0 == reader.info.tip_height;
        if !stalled || self.tip.1.elapsed() >= self.settings.bump_after {
            self.tip = (reader.info.tip_height, Instant::now());
            if stalled {
                self.nodes.pass_over();
            }
        }
    }

    /// Counts one more sighting, and says whether that settles it.
    fn is_sure(&mut self, doubt: Doubt) -> bool {
        let (sightings, counted_in) = self.doubts.entry(doubt).or_default();
        // A poll that tries several nodes still counts once.
        *sightings += u32::from(std::mem::replace(counted_in, self.last_poll) != self.last_poll);
        *sightings >= SIGHTINGS && self.doubts.remove(&doubt).is_some()
    }

    /// Puts the poll's outcome where people will look: on each waiting day, and in the report.
    fn explain(
        &mut self,
        note: Option<Note>,
        mut report: SealerReport,
        before: &SealerReport,
    ) -> store::Result<()> {
        let mut due = self.store.unsettled_days()?;
        due.retain(is_due);
        report.note = note.clone().filter(|note| matches!(note, Note::Problem(_)));
        match &report.note {
            Some(why)
                if due.is_empty() && (!self.troubled || why.is_news(before.note.as_ref())) =>
            {
                tracing::warn!("sealing will have to wait: {why}");
            }
            None if before.note.is_some() => tracing::info!("sealing can go on"),
            _ => {}
        }
        self.troubled = report.note.is_some();
        let current =
            due.iter().find(|state| state.attempt.is_some()).or(due.first()).map(|state| state.day);
        for state in &due {
            let applies = self.troubled || Some(state.day) == current;
            set_note(&self.store, state, note.clone().filter(|_| applies))?;
        }
        if report == *before { Ok(()) } else { self.store.set_sealer_report(before, &report) }
    }
}

fn is_due(state: &DayState) -> bool {
    state.status() == Status::Frozen && state.hold.is_none()
}
