//! Whether the chain and this database still belong together.

use fairplay_protocol::Day;
use fairplay_protocol::seal::Status;
use tokio::time::Instant;

use super::{Chain, Doubt, Result, Sealer, conflict, problem};
use crate::board::{Edition, Reader, Unknown};
use crate::cycle::hold;
use crate::day::{DayState, Hold, HoldKind, Note};
use crate::store::SealerReport;

const READS_PER_POLL: usize = 6;

impl Sealer {
    /// Finds out what is deployed, and notices if it is not the contract that we sealed to.
    pub(super) async fn inspect_contract(
        &mut self,
        reader: &Reader,
        has_seals: bool,
        report: &mut SealerReport,
    ) -> Result<Edition> {
        self.edition = None;
        let (contract, edition) = (&reader.contract, reader.edition().await?);
        let height = match edition {
            Some(_) => reader.publish_height().await?,
            None => None,
        };
        if has_seals && (edition.is_none() || has_moved(report.publish_height, height)) {
            if !self.is_sure(Doubt::Contract) {
                let name = reader.node.name();
                return Err(Unknown(format!(
                    "{name}: does not have the {contract} that we sealed to"
                ))
                .into());
            }
            for state in self.store.all_days()?.iter().filter(|state| state.seal.is_some()) {
                self.hold_vanished(state)?;
            }
            report.publish_height = height;
            return problem(format!("the chain was reset, and the seals in {contract} are gone"));
        }
        self.doubts.remove(&Doubt::Contract);
        report.publish_height = height.or(report.publish_height);
        match edition {
            None => problem(format!(
                "{contract} is not deployed on {}; fund {} and run `fairplay deploy`",
                self.nodes.network, self.address
            )),
            Some(Edition::Foreign) => problem(format!(
                "{contract} has no `seal-week` and `get-week`; check stacks.contract"
            )),
            Some(edition) => Ok(self.edition.insert((edition, Instant::now())).0),
        }
    }

    /// A seal in a contract that was deployed anew must not be recorded before that is noticed,
    /// or it would be taken to have vanished with the old ones.
    pub(super) async fn require_same_contract(&mut self, chain: &Chain) -> Result<()> {
        if has_moved(chain.publish_height, chain.reader.publish_height().await?) {
            self.edition = None;
            let (name, contract) = (chain.reader.node.name(), &chain.reader.contract);
            return Err(Unknown(format!("{name}: shows {contract} as deployed anew")).into());
        }
        Ok(())
    }

    pub(super) fn hold_vanished(&self, state: &DayState) -> Result<()> {
        let day = state.day;
        let reason = format!(
            "its seal is gone from the chain, as after a testnet reset. Once the contract is \
             deployed, `fairplay seal {day}` seals the same root again"
        );
        hold(&self.store, state, HoldKind::Vanished, reason)?;
        Ok(())
    }

    /// Before the first signing, makes sure that the chain has no day which this database never
    /// signed. If it has, the database is older than the truth, and any unsealed day may be short.
    pub(super) async fn survey(&mut self, chain: &Chain) -> Result<()> {
        let Some(surveyed) = &self.surveyed else { return Ok(()) };
        let (today, held) = (self.clock.now().day(), self.store.held_through()?);
        let frontier = self.frontier.get(&self.store)?;
        // The other workers may have caught up meanwhile, and left the last week's days as empty.
        let last_week = today.offset(-7).max(self.store.installation()?.first_day).through(today);
        let mut suspects: Vec<Day> =
            frontier.through(frontier.offset(2)).chain(last_week).collect();
        suspects.extend(self.store.unsettled_days()?.iter().map(|state| state.day));
        suspects.retain(|day| *day < today && Some(*day) > held && !surveyed.contains(day));
        suspects.sort_unstable();
        suspects.dedup();

        let mut reads = 0;
        for day in suspects {
            let state = self.store.day(day)?;
            if state.attempts_made > 0 || state.seal.is_some() || state.hold.is_some() {
                continue;
            }
            if reads == READS_PER_POLL {
                return Err(Note::Waiting(
                    "the chain is being checked for days that it has already".into(),
                )
                .into());
            }
            reads += 1;
            // The very record that the day froze with shows that nothing is missing from it.
            let is_news = |record| state.frozen.is_none() || conflict(&state, &record).is_some();
            if chain.reader.record(chain.edition, day).await?.is_some_and(is_news) {
                let reason = format!(
                    "the chain holds a seal of {day} that this database did not make, so runs may \
                     be missing here. Have the game send its runs again, then run `fairplay seal` \
                     for this day"
                );
                self.store.hold_through(
                    today,
                    &Hold { kind: HoldKind::Restored, reason: reason.clone() },
                    Some(&state),
                )?;
                tracing::error!("every unsealed day up to {today} is held: {reason}");
                break;
            }
            self.surveyed.get_or_insert_default().insert(day);
        }
        self.surveyed = None;
        Ok(())
    }

    /// Looks up one held day, since the chain may settle it without a person. They take turns.
    pub(super) async fn review_one_held(&mut self, chain: &Chain, days: &[DayState]) -> Result<()> {
        let today = self.clock.now().day();
        let may_settle = |state: &&DayState| {
            state.hold.as_ref().is_some_and(|hold| hold.kind != HoldKind::Conflict)
                && state.on_chain.is_none()
                && state.day < today
        };
        let held: Vec<_> = days.iter().filter(may_settle).collect();
        self.review_turn += 1;
        let Some(state) = held.get(self.review_turn % held.len().max(1)) else { return Ok(()) };
        match chain.reader.record(chain.edition, state.day).await? {
            Some(record) if state.status() == Status::Frozen => {
                self.accept(chain, state, &record).await?
            }
            Some(record) => {
                drop(self.store.advance(state, |state| state.on_chain = Some(record.summary))?)
            }
            None => {}
        }
        Ok(())
    }
}

fn has_moved(before: Option<u64>, now: Option<u64>) -> bool {
    before.zip(now).is_some_and(|(before, now)| before != now)
}
