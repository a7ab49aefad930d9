//! Writes frozen days to the contract, and follows them until they are final.
//!
//! Each poll reads the store first and the chain second, from one node. So a write that rests on
//! a chain reading is refused if anyone moved the day on in between.

mod confirm;
mod consistency;
mod doubts;
mod error;
mod plan;
mod receipt_key;
mod send;

use std::collections::BTreeSet;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Account, Address, PrivateKey};
use fairplay_io::board::{Nodes, Reader};
use fairplay_protocol::board::Edition;
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Day, Timestamp};
use tokio::time::Instant;

use super::{FirstUnpublished, Worker, set_note};
use crate::config::{Settings, Stacks};
use crate::day::{Attempt, DayState, Note};
use crate::publish::Mirror;
use crate::store::{self, SealerReport, Store};
use crate::sys::Clock;
use doubts::{Doubt, Doubts};
pub use error::Error;
use error::{Mismatch, Obstacle, Result};
pub use plan::{Limits, Plan};
pub use receipt_key::{FOREIGN_BOARD, is_foreign};

/// With nothing to seal or confirm, it looks once in this many poll intervals.
const POLLS_PER_IDLE: u32 = 20;

pub struct Sealer {
    store: Store,
    nodes: Nodes,
    clock: Clock,
    key: PrivateKey,
    address: Address,
    settings: Stacks,
    seals_best_run: bool,
    mirror: Option<Mirror>,
    first_unpublished: FirstUnpublished,
    last_poll: Option<Instant>,
    /// Whether the last poll ended in a fault.
    is_failing: bool,
    /// If only a person can end that fault, the days that were due then, with their versions.
    awaits_person: Option<Vec<(Day, u64)>>,
    /// Whether seals that had vanished are being found again.
    is_recovering: bool,
    /// What the contract is, and when that was last checked.
    edition: Option<(Edition, Instant)>,
    /// The days that [`Sealer::detect_stale_database`] has cleared. `None` once it has finished.
    cleared_days: Option<BTreeSet<Day>>,
    /// The unsettled days that were frozen already when this sealer started. If the one before it
    /// ended without having cleared its days, they are those of that start.
    frozen_at_start: BTreeSet<Day>,
    /// Since when our transaction's nonce has been ahead of the account's.
    gap_since: Option<Instant>,
    doubts: Doubts,
    /// The node's tip, and since when it has stood there.
    tip: (u64, Instant),
    confirm_turn: usize,
    review_turn: usize,
}

/// How far a piece of work has come, when nothing is wrong.
#[must_use]
#[derive(Debug, PartialEq)]
pub enum Step {
    Done,
    /// The poll ends here, and a later one goes on. The reason goes into the day's record.
    Waiting(String),
}

/// The chain as one node shows it in one poll.
struct ChainView {
    reader: Reader,
    /// When the node was asked how far it has come. It is by the wall clock, which also runs while
    /// the machine is suspended.
    asked_at: Timestamp,
    edition: Edition,
    /// Where the contract was deployed, as of when it was last inspected.
    publish_height: Option<u64>,
    /// It is read before any day. So if it shows a nonce as spent, a seal made with that nonce
    /// would show too.
    account: Account,
}

impl Worker for Sealer {
    async fn step(&mut self) -> store::Result<Duration> {
        let interval = self.poll_interval()?;
        if let Some(left) = self.last_poll.and_then(|last| interval.checked_sub(last.elapsed()))
            && !left.is_zero()
        {
            return Ok(left);
        }
        let started = *self.last_poll.insert(Instant::now());
        self.doubts.begin_poll();

        let mut stored = self.store.sealer_report()?;
        let mut report = stored.clone();
        let mut tries = self.nodes.count();
        let outcome = loop {
            tries -= 1;
            match self.poll(&mut stored, &mut report).await {
                Err(Error::Store(error)) => return Err(error),
                outcome @ (Ok(_) | Err(Error::Blocked(_))) => break outcome,
                of_this_node => {
                    self.nodes.prefer_next();
                    if tries == 0 {
                        break of_this_node;
                    }
                }
            }
        };
        report.frozen_at_start = self.cleared_days.is_some().then(|| self.frozen_at_start.clone());
        self.awaits_person = match &outcome {
            Err(error) if error.needs_a_person() => Some(due_days(&self.store.unsettled_days()?)),
            _ => None,
        };
        let note = match outcome {
            Ok(Step::Done) => None,
            Ok(Step::Waiting(why)) => Some(Note::Waiting(why)),
            Err(error) => Some(Note::Problem(error.to_string())),
        };
        self.record_outcome(note, report, &stored)?;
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
        let unsettled = store.unsettled_days()?;
        let frozen = unsettled.iter().filter(|state| state.frozen().is_some()).map(DayState::day);
        let frozen_at_start =
            store.sealer_report()?.frozen_at_start.unwrap_or_else(|| frozen.collect());
        Ok(Self {
            first_unpublished: FirstUnpublished(store.installation()?.first_day),
            address: key.address(nodes.network()),
            store,
            nodes,
            clock,
            key,
            settings: settings.stacks.clone(),
            seals_best_run: settings.seal.best_run,
            mirror: settings.export_dir.clone().map(Mirror::new),
            last_poll: None,
            is_failing: false,
            awaits_person: None,
            is_recovering: false,
            edition: None,
            cleared_days: Some(BTreeSet::new()),
            frozen_at_start,
            gap_since: None,
            doubts: Doubts::default(),
            tip: (0, Instant::now()),
            confirm_turn: 0,
            review_turn: 0,
        })
    }

    /// Where it puts a day's bundle before it signs.
    pub fn mirror(&self) -> Option<&Mirror> {
        self.mirror.as_ref()
    }

    /// How long to leave between polls, which depends on whether there is anything to look for.
    fn poll_interval(&mut self) -> store::Result<Duration> {
        let days = self.store.unsettled_days()?;
        let latest_final = self.store.latest_final()?.map(|state| state.day());
        self.doubts.keep_seals_of(|day| {
            let is_followed = |state: &DayState| state.day() == day && state.held().is_none();
            Some(day) == latest_final || days.iter().any(is_followed)
        });
        let is_busy = days.iter().any(|state| state.is_due() || state.status() == Status::Sealed)
            || !self.doubts.is_empty()
            || self.is_recovering
            || self.cleared_days.is_some() && !self.is_failing;
        // A day that has frozen or been released since is told at once why it waits. And an owner's
        // command, such as `deploy`, may be what was waited for.
        let lately = self.settings.poll_interval * POLLS_PER_IDLE / 2;
        let awaits_person = self.awaits_person.as_ref().is_some_and(|due| *due == due_days(&days))
            && !self.store.has_recent_claim(lately, self.clock.now())?;
        let polls = match (is_busy, self.is_failing) {
            _ if awaits_person => POLLS_PER_IDLE,
            (true, _) => 1,
            (false, true) => POLLS_PER_IDLE / 5,
            (false, false) => POLLS_PER_IDLE,
        };
        Ok(self.settings.poll_interval * polls)
    }

    /// About ten requests at most, which at the default interval is inside Hiro's limit.
    /// `stored` is the report as the store has it, and `report` is what this poll makes of it.
    async fn poll(&mut self, stored: &mut SealerReport, report: &mut SealerReport) -> Result<Step> {
        let days = self.store.unsettled_days()?;
        let latest_final = self.store.latest_final()?;
        let seals = days.iter().chain(&latest_final).filter_map(DayState::seal);
        let last_seal_height = seals.map(|seal| seal.sealed_at).max();
        let asked_at = self.clock.now();
        let reader = self.nodes.reader(last_seal_height.unwrap_or(0)).await?;
        self.leave_if_stalled(&reader);

        let is_behind = last_seal_height.is_some_and(|height| reader.info.tip_height < height);
        let idle_interval = self.settings.poll_interval * POLLS_PER_IDLE;
        // What seldom changes is read again only now and then, or when there is cause.
        let is_thorough = is_behind
            || self.is_recovering
            || self.doubts.has(Doubt::Contract)
            || self.doubts.has(Doubt::ReceiptKey)
            || self.edition.is_none_or(|(_, checked)| checked.elapsed() >= idle_interval);
        let account = reader.node.account(&self.address).await?;
        report.balance = Some(account.balance.try_into().unwrap_or(u64::MAX));
        let edition = match self.edition {
            Some((edition, _)) if !is_thorough => edition,
            _ => self.inspect_contract(&reader, last_seal_height, report).await?,
        };
        if is_behind {
            return Err(Error::implausible(&reader, Mismatch::Behind));
        }
        let publish_height = report.publish_height;
        if consistency::has_moved(stored.publish_height, publish_height) {
            // The new height is stored before any seal in the new contract is. A seal that a crash
            // left beside the old height would be taken to have vanished in another reset.
            self.store.set_sealer_report(stored, report)?;
            stored.clone_from(report);
        }
        let chain = ChainView { reader, asked_at, edition, publish_height, account };

        let mut step = self.detect_stale_database(&chain).await?;
        if step == Step::Done {
            step = self.confirm_one(&chain, &days).await?;
        }
        if step == Step::Done
            && let Some(state) = latest_final
            && (is_thorough || self.doubts.has(Doubt::Seal(state.day())))
        {
            step = self.confirm(&chain, &state).await?;
        }
        if step == Step::Done && is_thorough && !self.recover_vanished(&chain, &days).await? {
            step = self.review_one_held(&chain, &days).await?;
        }
        if step == Step::Done {
            step = self.seal_due_days(chain, days).await?;
        }
        if step == Step::Done && account.balance == 0 {
            return Err(Obstacle::NoFunds(self.address).into());
        }
        Ok(step)
    }

    /// Works on up to two days, so that once one is sealed the next goes out in the same poll.
    /// `days` are as they were before `chain` was read.
    async fn seal_due_days(
        &mut self,
        mut chain: ChainView,
        mut days: Vec<DayState>,
    ) -> Result<Step> {
        for _ in 0..2 {
            let latest = self.store.unsettled_days()?;
            let Some(oldest) = latest.iter().position(DayState::is_due) else { break };
            // A day that has moved on may have spent a nonce, here or in a process that replaced us.
            let version = |state: &DayState| (state.day(), state.version());
            if latest.iter().map(version).ne(days.iter().map(version)) {
                chain.account = chain.reader.node.account(&self.address).await?;
            }
            days = latest;
            let state = match self.day_under_way(&days, chain.account) {
                Some(state) => state,
                None => {
                    let unfrozen = self.first_unfrozen(&days)?;
                    if unfrozen < days[oldest].day() && !days[oldest].is_released() {
                        return Ok(Step::Waiting(format!(
                            "days are sealed oldest first, and {unfrozen} is not frozen yet"
                        )));
                    }
                    &days[oldest]
                }
            };
            if let waiting @ Step::Waiting(_) = self.seal(&chain, state, &days).await? {
                return Ok(waiting);
            }
        }
        Ok(Step::Done)
    }

    /// The day whose transaction has the account's next nonce, or one that is spent. It goes before
    /// older days, which could not be mined ahead of it.
    fn day_under_way<'a>(&self, days: &'a [DayState], account: Account) -> Option<&'a DayState> {
        let due = days.iter().filter(|state| state.is_due());
        let signed = due.filter_map(|state| Some((self.own_attempt(state)?.nonce(), state)));
        let reached = signed.filter(|(nonce, _)| *nonce <= account.nonce);
        reached.min_by_key(|(nonce, _)| *nonce).map(|(_, state)| state)
    }

    /// The oldest day that is pending or open. A held day does not count, since it may stay so.
    fn first_unfrozen(&mut self, days: &[DayState]) -> store::Result<Day> {
        let open =
            days.iter().find(|state| state.status() == Status::Open && state.held().is_none());
        Ok(open.map_or(Day::MAX, DayState::day).min(self.first_unpublished.find(&self.store)?))
    }

    /// The day's attempt, unless a key that we no longer have signed it.
    fn own_attempt<'a>(&self, state: &'a DayState) -> Option<&'a Attempt> {
        state.attempt().filter(|attempt| attempt.sender == self.address.to_string())
    }

    /// Turns to the next node if this one's tip has stood still for long. A node may call itself
    /// synced and yet never get another block.
    fn leave_if_stalled(&mut self, reader: &Reader) {
        let (height, since) = self.tip;
        let is_stalled = height == reader.info.tip_height;
        if !is_stalled || since.elapsed() >= self.settings.bump_after {
            self.tip = (reader.info.tip_height, Instant::now());
            if is_stalled {
                self.nodes.prefer_next();
            }
        }
    }

    /// Puts the poll's outcome where people will look: on each waiting day, and in the report.
    fn record_outcome(
        &mut self,
        note: Option<Note>,
        mut report: SealerReport,
        before: &SealerReport,
    ) -> store::Result<()> {
        let mut due = self.store.unsettled_days()?;
        due.retain(DayState::is_due);
        report.note = note.clone().filter(|note| matches!(note, Note::Problem(_)));
        match &report.note {
            Some(why)
                if due.is_empty() && (!self.is_failing || why.is_news(before.note.as_ref())) =>
            {
                tracing::warn!("sealing will have to wait: {why}");
            }
            None if before.note.is_some() => tracing::info!("sealing can go on"),
            _ => {}
        }
        self.is_failing = report.note.is_some();
        let current = due.iter().find(|state| state.attempt().is_some()).or(due.first());
        for state in &due {
            // A fault delays every day. Any other note is about the day that is being worked on.
            let applies =
                self.is_failing || current.is_some_and(|first| first.day() == state.day());
            set_note(&self.store, state, note.clone().filter(|_| applies))?;
        }
        if report == *before { Ok(()) } else { self.store.set_sealer_report(before, &report) }
    }
}

/// The days that wait for the sealer, each with its version.
fn due_days(days: &[DayState]) -> Vec<(Day, u64)> {
    days.iter().filter(|state| state.is_due()).map(|state| (state.day(), state.version())).collect()
}
