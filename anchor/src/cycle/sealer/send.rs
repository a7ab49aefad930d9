//! The life of a transaction: sign, store, send, and send again until its nonce is spent.

use std::cmp::Ordering;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Broadcast, Fee, Nonce, Rejection, Transaction, Txid};
use fairplay_io::board::fee::{self, Setback};
use fairplay_protocol::board::Edition;
use fairplay_protocol::record::HoldKind;
use tokio::time::Instant;

use super::confirm::{Indexed, ask_indexer, fee_charged};
use super::doubts::{Absence, Doubt};
use super::{ChainView, Error, Limits, Mismatch, Obstacle, Plan, Result, Sealer, Step};
use crate::cycle::{hold, hold_damaged};
use crate::day::{Attempt, DayState, NodeReply};
use crate::publish::MirrorError;
use crate::store::{self, verify};

/// A poll takes seconds. One that is older than this has been paused, and its node may have fallen
/// behind meanwhile and given a nonce that is spent.
const LONGEST_POLL: Duration = Duration::from_secs(15 * 60);

impl Sealer {
    /// Takes the next step for a day that is due. It is done once the day is sealed, empty or held.
    pub(super) async fn seal(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        days: &[DayState],
    ) -> Result<Step> {
        if let Some(record) = chain.reader.sealed_day(chain.edition, state.day()).await? {
            return self.accept_record(chain, state, &record).await;
        }
        let Some(attempt) = self.own_attempt(state) else {
            return self.begin_attempt(chain, state, days).await;
        };
        if attempt.nonce() <= chain.account.nonce {
            self.gap_since = None;
        }
        match attempt.nonce().cmp(&chain.account.nonce) {
            Ordering::Equal => {
                self.doubts.dismiss(Doubt::Seal(state.day()));
                // A command may have taken the nonce while the day was held.
                match self.wait_for_nonce(state, attempt.nonce())? {
                    Some(waiting) => Ok(waiting),
                    None => self.rebroadcast_or_bump(chain, state, attempt).await,
                }
            }
            Ordering::Less => self.handle_spent_nonce(chain, state, attempt, days).await,
            Ordering::Greater => self.handle_nonce_gap(chain, state, attempt),
        }
    }

    async fn begin_attempt(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        days: &[DayState],
    ) -> Result<Step> {
        if state.tally().runs.count == 0 && chain.edition == Edition::FourFunction {
            self.store.advance(state, DayState::leave_empty)?;
            tracing::info!(day = %state.day(), "the day is empty");
            return Ok(Step::Done);
        }
        if self.clock.now().since(chain.asked_at) > LONGEST_POLL {
            return Ok(Step::Waiting("the chain was read too long ago, and is read again".into()));
        }
        let is_undone =
            |other: &&DayState| other.seal().is_some() && self.has_unspent_nonce(chain, other);
        if let Some(other) = days.iter().find(is_undone).map(DayState::day) {
            let why = format!("the node does not show the nonce that sealed {other} as spent");
            return Ok(Step::Waiting(why));
        }
        if let Some(waiting) = self.wait_for_nonce(state, chain.account.nonce)? {
            return Ok(waiting);
        }
        let plan = self.plan(chain, state, Fee::new(0), true).await?;
        let dry_run = plan.dry_run(&chain.reader, self.address, chain.account.balance).await?;
        if dry_run != Step::Done {
            return Ok(dry_run);
        }
        match self.verify_and_export(state) {
            Ok(()) => {}
            Err(MirrorError::Store(store::Error::Damaged(damage))) => {
                hold_damaged(&self.store, state, damage)?;
                return Ok(Step::Done);
            }
            Err(MirrorError::Store(error)) => return Err(error.into()),
            Err(MirrorError::File(error)) => return Err(Obstacle::Export(error).into()),
        }
        let signed = self.sign(chain, state, &plan, chain.account.nonce, Vec::new())?;
        self.broadcast(chain, &signed).await
    }

    /// The wait, if something else of ours has signed at `nonce`.
    fn wait_for_nonce(&self, state: &DayState, nonce: Nonce) -> Result<Option<Step>> {
        let holder = self.store.nonce_holder(state, self.address, nonce, self.clock.now())?;
        Ok(holder
            .map(|holder| Step::Waiting(format!("{holder} holds nonce {nonce}, and goes first"))))
    }

    /// Checks the rows once more, and puts the bundle out, before the root is signed.
    fn verify_and_export(&self, state: &DayState) -> Result<(), MirrorError> {
        verify::check_day(&self.store, state, || ())?;
        let Some(mirror) = &self.mirror else { return Ok(()) };
        mirror.write_day(&self.store, state, self.clock.now(), || ())
    }

    /// Sends the transaction again, or a version with a higher fee, when that is due. The nonce
    /// never changes here.
    async fn rebroadcast_or_bump(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        attempt: &Attempt,
    ) -> Result<Step> {
        if attempt.has_best_run && self.is_best_run_withheld(state)? {
            return self.retract_best_run(chain, state, attempt).await;
        }
        let Some((reply, at)) = attempt.reply else { return self.broadcast(chain, state).await };
        let setback = match reply {
            NodeReply::Accepted => Some(Setback::Unmined),
            NodeReply::Underpaid(minimum) => Some(Setback::BelowMinimum(minimum)),
            NodeReply::Blacklisted => Some(Setback::Refused),
            // The best run may be what the node cannot take, so the next version leaves it out.
            NodeReply::Invalid if attempt.has_best_run => Some(Setback::Refused),
            // A higher fee would evict the other transaction, or be just as invalid.
            NodeReply::NonceInUse | NodeReply::Invalid => None,
        };
        let cap = fee::cap(self.settings.max_fee, chain.account.balance);
        let next_fee =
            setback.and_then(|setback| fee::rebid(attempt.transaction.fee(), setback, cap));
        // A node that has named a fee which we can pay gets it at once.
        let is_urgent = matches!(reply, NodeReply::Underpaid(_)) && next_fee.is_some();
        if !is_urgent && (at..at + self.settings.bump_after).contains(&self.clock.now()) {
            return self.describe(attempt, reply);
        }
        // This node may be dropping what it accepts, so the next poll asks another.
        self.nodes.prefer_next();
        let Some(min_fee) = next_fee else { return self.broadcast(chain, state).await };
        let keeps_best_run = attempt.has_best_run && reply != NodeReply::Invalid;
        self.replace(chain, state, attempt, min_fee, keeps_best_run).await
    }

    /// Signs and sends a further version of `attempt`, for at least `min_fee`.
    async fn replace(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        attempt: &Attempt,
        min_fee: Fee,
        allows_best_run: bool,
    ) -> Result<Step> {
        let mut plan = self.plan(chain, state, min_fee, allows_best_run).await?;
        plan.fee = plan.fee.min(fee::cap(self.settings.max_fee, chain.account.balance));
        let signed = self.sign(chain, state, &plan, attempt.nonce(), attempt.versions.clone())?;
        self.broadcast(chain, &signed).await
    }

    fn is_best_run_withheld(&self, state: &DayState) -> store::Result<bool> {
        let notices = self.store.notices_of(state)?;
        let notice = state.tally().best().and_then(|best| notices.get(&best.fingerprint));
        Ok(notice.is_some_and(|notice| notice.withheld))
    }

    /// Replaces a transaction whose best run has been withheld since, and never sends it again. A
    /// node that has it already may still mine it first.
    async fn retract_best_run(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        attempt: &Attempt,
    ) -> Result<Step> {
        let cap = fee::cap(self.settings.max_fee, chain.account.balance);
        let offered = attempt.transaction.fee();
        // There is room below the cap, unless that was lowered since. A node that lacks the earlier
        // version takes this one even then.
        let min_fee = fee::rebid(offered, Setback::Refused, cap).unwrap_or(offered);
        self.replace(chain, state, attempt, min_fee, false).await
    }

    /// The nonce is spent and the day is not sealed. Either our call was mined and failed, or
    /// another transaction took the nonce.
    async fn handle_spent_nonce(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        attempt: &Attempt,
        days: &[DayState],
    ) -> Result<Step> {
        let day = state.day();
        let nonce = attempt.nonce();
        if self.doubts.count_absence(Doubt::Seal(day)) == Absence::Suspected {
            let why = format!("nonce {nonce} is spent, and the seal does not show yet");
            return Ok(Step::Waiting(why));
        }
        let was_paid_for = fee_charged(attempt, chain.account)
            .is_some_and(|paid| attempt.versions.iter().any(|(_, fee)| *fee == paid));
        // Another transaction of ours may well have cost the same as one of this day's.
        let sealed = days.iter().filter(|other| other.seal().is_some());
        let had_rival = self.store.was_claimed(self.address, nonce)?
            || sealed.filter_map(DayState::attempt).any(|other| other.shares_nonce_with(attempt));
        // An earlier version may be in a mempool even if the newest was refused.
        let may_be_ours =
            attempt.reply.is_none_or(|(reply, _)| reply != NodeReply::NonceInUse) && !had_rival;
        let indexed = ask_indexer(chain, attempt).await;
        let failure = match &indexed {
            Some(Indexed::Mined(..)) => {
                return Err(Error::implausible(&chain.reader, Mismatch::MinedWithoutEffect(day)));
            }
            Some(Indexed::Aborted(why)) => {
                Some(format!("its transaction was mined and failed ({why})"))
            }
            Some(Indexed::NoneMined) => None,
            None => (may_be_ours && was_paid_for)
                .then(|| "its transaction was paid for, and did not seal it".into()),
        };
        let plan = self.plan(chain, state, Fee::new(0), false).await?;
        let refusal = chain.reader.dry_run(&plan.call, &self.address).await?;
        // The contract may have begun to refuse us only after the failure. Where an indexer gives
        // the failure's own error, the refusal explains it only if it is the same.
        let is_explained = refusal.is_some_and(|code| match &indexed {
            Some(Indexed::Aborted(why)) => why.contains(&format!("(err {code})")),
            _ => true,
        });
        if let Some(failure) = failure.filter(|_| !is_explained) {
            let reason = format!(
                "{failure}, though the contract shows no reason. To pay for another try, run \
                 `fairplay seal {day}`"
            );
            hold(&self.store, state, HoldKind::Aborted, reason)?;
            return Ok(Step::Done);
        }
        // The next attempt begins with a dry run, so it is not paid for while the cause lasts.
        self.store.advance(state, DayState::abandon_attempt)?;
        Ok(Step::Waiting(format!(
            "nonce {nonce} was spent without sealing it, so it needs a new transaction"
        )))
    }

    /// A fork or a reset took back an earlier nonce, so ours cannot be mined until that is used.
    fn handle_nonce_gap(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        attempt: &Attempt,
    ) -> Result<Step> {
        let since = *self.gap_since.get_or_insert_with(Instant::now);
        // At first it may be only a lagging node, or a transaction that is about to be mined again.
        if since.elapsed() >= self.settings.bump_after * 3
            && self.doubts.count_absence(Doubt::Seal(state.day())) == Absence::Confirmed
        {
            self.gap_since = None;
            self.store.advance(state, DayState::abandon_attempt)?;
        }
        let gap = Mismatch::NonceGap { expected: chain.account.nonce, ours: attempt.nonce() };
        Err(Error::implausible(&chain.reader, gap))
    }

    async fn plan(
        &self,
        chain: &ChainView,
        state: &DayState,
        min_fee: Fee,
        allows_best_run: bool,
    ) -> Result<Plan> {
        let frozen = state.frozen().ok_or(store::Error::Stale)?;
        let limits = Limits {
            min_fee,
            max_fee: self.settings.max_fee,
            balance: chain.account.balance,
            allows_best_run: allows_best_run && self.seals_best_run,
        };
        Plan::new(&self.store, &chain.reader, chain.edition, state, frozen, limits).await
    }

    /// Signs a version and stores it. Only what is stored is ever sent, so after a crash at any
    /// later point the store knows the nonce and every txid that may be mined.
    fn sign(
        &self,
        chain: &ChainView,
        state: &DayState,
        plan: &Plan,
        nonce: Nonce,
        mut versions: Vec<(Txid, Fee)>,
    ) -> Result<DayState> {
        let payload = plan.call.payload(self.nodes.contract());
        let transaction =
            Transaction::sign(&self.key, self.nodes.network(), nonce, plan.fee, &payload);
        let txid = transaction.txid();
        versions.push((txid, plan.fee));
        let attempt = Attempt {
            sender: self.address.to_string(),
            transaction,
            has_best_run: plan.has_best_run,
            versions,
            balance: chain.account.balance.try_into().unwrap_or(u64::MAX),
            reply: None,
        };
        let signed = self.store.sign_seal(state, self.address, attempt, self.clock.now())?;
        tracing::info!(day = %state.day(), nonce = nonce.get(), fee = plan.fee.get(), %txid, "a seal is signed");
        Ok(signed)
    }

    /// Sends the stored transaction. Unless a reply is stored, the next poll sends it again, so a
    /// crash or an early return here costs only a repeat.
    async fn broadcast(&mut self, chain: &ChainView, state: &DayState) -> Result<Step> {
        let node = &chain.reader.node;
        let attempt = state.attempt().ok_or(store::Error::Stale)?;
        let rejection = match node.broadcast(&attempt.transaction).await? {
            Broadcast::Accepted => None,
            Broadcast::Rejected(rejection) => Some(rejection),
        };
        let reply = match rejection {
            None => NodeReply::Accepted,
            Some(Rejection::ConflictingNonce) => NodeReply::NonceInUse,
            Some(Rejection::FeeTooLow { expected }) => NodeReply::Underpaid(expected),
            Some(Rejection::Blacklisted) => NodeReply::Blacklisted,
            Some(Rejection::Invalid(_) | Rejection::ContractExists) => NodeReply::Invalid,
            Some(Rejection::NotEnoughFunds { expected: fee, actual }) => {
                let short = fee.saturating_sub(actual);
                return Err(Obstacle::ShortOfFunds { sealer: self.address, fee, short }.into());
            }
            Some(Rejection::BadNonce) => {
                return Ok(Step::Waiting(format!("nonce {} has just been spent", attempt.nonce())));
            }
            Some(
                why @ (Rejection::TooMuchChaining
                | Rejection::NoSuchContract
                | Rejection::NoSuchFunction
                | Rejection::WrongNetwork(_)),
            ) => {
                self.edition = None;
                return Err(Error::implausible(&chain.reader, Mismatch::Refused(why)));
            }
        };
        let now = self.clock.now();
        self.store.advance(state, |state| state.record_reply(reply, now))?;
        if let (NodeReply::Invalid, Some(why)) = (reply, &rejection) {
            tracing::error!(day = %state.day(), "{} refused the seal: {why}", node.name());
        }
        self.describe(attempt, reply)
    }

    /// Whether a transaction that got `reply` simply waits to be mined, or what is in its way.
    fn describe(&self, attempt: &Attempt, reply: NodeReply) -> Result<Step> {
        let nonce = attempt.nonce();
        let fee = attempt.transaction.fee();
        let max_fee = self.settings.max_fee;
        let obstacle = match reply {
            NodeReply::Accepted if fee >= max_fee && attempt.versions.len() > 1 => {
                Obstacle::Unmined(max_fee)
            }
            NodeReply::Accepted => {
                return Ok(Step::Waiting(format!(
                    "its transaction waits to be mined, with nonce {nonce} and fee {fee} µSTX"
                )));
            }
            NodeReply::NonceInUse => Obstacle::NonceInUse { sealer: self.address, nonce },
            NodeReply::Underpaid(wanted) => Obstacle::Underpaid { wanted, max_fee },
            NodeReply::Blacklisted => Obstacle::Blacklisted,
            NodeReply::Invalid => Obstacle::Invalid,
        };
        Err(obstacle.into())
    }
}
