//! Whether the chain and this database still belong together.

use std::collections::BTreeSet;

use fairplay_chain_clients::stacks::Network;
use fairplay_io::board::{Reader, Unusable};
use fairplay_protocol::Day;
use fairplay_protocol::board::Edition;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::Status;
use tokio::time::Instant;

use super::doubts::{Absence, Doubt};
use super::{ChainView, Error, Mismatch, Obstacle, Result, Sealer, Step};
use crate::cycle::hold;
use crate::day::{DayState, Hold};
use crate::store::{self, SealerReport};

const READS_PER_POLL: usize = 6;

impl Sealer {
    /// Finds out what is deployed, and notices if it is not the contract that we sealed to.
    pub(super) async fn inspect_contract(
        &mut self,
        reader: &Reader,
        last_seal_height: Option<u64>,
        report: &mut SealerReport,
    ) -> Result<Edition> {
        self.edition = None;
        let contract = reader.contract.clone();
        let network = self.nodes.network();
        let edition = reader.edition().await?;
        let is_deployed = edition != Err(Unusable::NotDeployed);
        let deployed_by = report.publish_height.or(last_seal_height);
        if !is_deployed && let Some(behind) = reader.is_before(deployed_by, network) {
            return Err(behind.into());
        }
        let height = if is_deployed { reader.publish_height().await? } else { None };
        // Mainnet is never reset. If a fork has moved the contract, each seal is read back as usual.
        let is_other_chain = match network {
            Network::Mainnet => !is_deployed,
            Network::Testnet => !is_deployed || has_moved(report.publish_height, height),
        };
        if last_seal_height.is_some() && is_other_chain {
            if network == Network::Mainnet
                || self.doubts.count_absence(Doubt::Contract) == Absence::Suspected
            {
                return Err(Error::implausible(reader, Mismatch::ContractMissing(contract)));
            }
            // A crash part of the way leaves the old height stored, so the reset is noticed again.
            for state in self.store.all_days()?.iter().filter(|state| state.seal().is_some()) {
                self.hold_vanished(state)?;
            }
            report.publish_height = height;
            return Err(Obstacle::ChainReset(contract).into());
        }
        self.doubts.dismiss(Doubt::Contract);
        report.publish_height = height.or(report.publish_height);
        let edition = edition.map_err(|unusable| match unusable {
            Unusable::NotDeployed => {
                Obstacle::NotDeployed { contract, network, sealer: self.address }
            }
            Unusable::NotABoard => Obstacle::NotABoard(contract),
        })?;
        if edition.has_details() {
            self.check_receipt_key(reader, report).await?;
        }
        self.edition = Some((edition, Instant::now()));
        Ok(edition)
    }

    /// Fails if the contract was deployed anew since it was inspected. A seal in the new one must
    /// not be recorded before that is noticed, or it would be taken to have vanished with the old.
    pub(super) async fn require_same_contract(&mut self, chain: &ChainView) -> Result<()> {
        let ChainView { reader, publish_height, .. } = chain;
        if has_moved(*publish_height, reader.publish_height().await?) {
            self.edition = None;
            return Err(Error::implausible(reader, Mismatch::Redeployed(reader.contract.clone())));
        }
        Ok(())
    }

    pub(super) fn hold_vanished(&self, state: &DayState) -> store::Result<()> {
        let day = state.day();
        let cause = match self.nodes.network() {
            Network::Testnet => "as after a testnet reset",
            Network::Mainnet => "as after a deep fork",
        };
        let reason = format!(
            "its seal is gone from the chain, {cause}. If the node is at fault, the seal comes \
             back by itself. If not, and once the contract is deployed, `fairplay seal {day}` \
             seals the same root again"
        );
        hold(&self.store, state, HoldKind::Vanished, reason)
    }

    /// Before the first signing, makes sure that the chain has no day which this database never
    /// signed. If it has one, the database is an old copy, and any unsealed day may lack runs.
    pub(super) async fn detect_stale_database(&mut self, chain: &ChainView) -> Result<Step> {
        if self.cleared_days.is_none() {
            return Ok(Step::Done);
        }
        let today = self.clock.now().day();
        let mut reads = 0;
        for day in self.days_to_clear(today)? {
            let state = self.store.day(day)?;
            if state.attempts_made() > 0 || state.seal().is_some() || state.held().is_some() {
                continue;
            }
            if reads == READS_PER_POLL {
                let why = "the chain is being checked for days that it has already";
                return Ok(Step::Waiting(why.into()));
            }
            reads += 1;
            // Someone may have sealed by hand what this database had frozen. But a day that froze
            // only since the start was sealed by a newer copy, even if both came to the same record.
            let was_frozen = self.frozen_at_start.contains(&day);
            let is_unknown = |record| !was_frozen || state.conflict(&record).is_some();
            if chain.reader.sealed_day(chain.edition, day).await?.is_some_and(is_unknown) {
                let reason = format!(
                    "the chain holds a seal of {day} that this database did not make, so runs may \
                     be missing here. Have the game send its runs again with their receipts, then run `fairplay seal` \
                     for this day"
                );
                let hold = Hold { kind: HoldKind::Restored, reason };
                // A crash before this commit signs nothing, and the next start checks again.
                self.store.hold_through(today, &hold, Some(&state))?;
                tracing::error!("every unsealed day up to {today} is held: {}", hold.reason);
                break;
            }
            self.cleared_days.get_or_insert_default().insert(day);
        }
        self.cleared_days = None;
        Ok(Step::Done)
    }

    /// The past days that a newer copy of the database would have sealed first, oldest first.
    fn days_to_clear(&mut self, today: Day) -> store::Result<BTreeSet<Day>> {
        let held_through = self.store.held_through()?;
        let unpublished = self.first_unpublished.find(&self.store)?;
        // The other workers may have caught up meanwhile, and left the last week's days as empty.
        let last_week = today.offset(-7).max(self.store.installation()?.first_day).through(today);
        let mut days: BTreeSet<_> =
            unpublished.through(unpublished.offset(2)).chain(last_week).collect();
        days.extend(self.store.unsettled_days()?.iter().map(DayState::day));
        let is_cleared = |day| self.cleared_days.as_ref().is_some_and(|days| days.contains(&day));
        days.retain(|&day| day < today && Some(day) > held_through && !is_cleared(day));
        Ok(days)
    }

    /// Looks for the seals that vanished, newest first, for as long as they turn out to be back.
    /// Says whether any was.
    pub(super) async fn recover_vanished(
        &mut self,
        chain: &ChainView,
        days: &[DayState],
    ) -> Result<bool> {
        let mut has_found = false;
        let has_vanished =
            |state: &&DayState| state.held().is_some_and(|hold| hold.kind == HoldKind::Vanished);
        for state in days.iter().rev().filter(has_vanished) {
            let record = chain.reader.sealed_day(chain.edition, state.day()).await?;
            let Some(record) = record else { break };
            // The request budget may end this poll, and the next must then go on at once.
            self.is_recovering = true;
            has_found = true;
            let _ = self.accept_record(chain, state, &record).await?;
        }
        self.is_recovering = false;
        Ok(has_found)
    }

    /// Looks up one held day, since the chain may settle it without a person. They take turns.
    pub(super) async fn review_one_held(
        &mut self,
        chain: &ChainView,
        days: &[DayState],
    ) -> Result<Step> {
        let today = self.clock.now().day();
        let may_settle = |state: &&DayState| {
            state.held().is_some_and(|hold| hold.kind != HoldKind::Conflict)
                && state.on_chain().is_none()
                && state.day() < today
        };
        let held: Vec<_> = days.iter().filter(may_settle).collect();
        self.review_turn += 1;
        let Some(state) = held.get(self.review_turn % held.len().max(1)) else {
            return Ok(Step::Done);
        };
        if let Some(record) = chain.reader.sealed_day(chain.edition, state.day()).await? {
            if state.status() == Status::Frozen {
                return self.accept_record(chain, state, &record).await;
            }
            self.store.advance(state, |state| state.expect_root(&record))?;
        }
        Ok(Step::Done)
    }
}

pub(super) fn has_moved(before: Option<u64>, now: Option<u64>) -> bool {
    before.zip(now).is_some_and(|(before, now)| before != now)
}
