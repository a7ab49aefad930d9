//! The life of a transaction: sign, store, send, and send again until its nonce is spent.

use std::cmp::Ordering;

use fairplay_chain_clients::stacks::{Broadcast, Fee, Nonce, Rejection, Transaction, Txid};

use super::confirm::{Verdict, ask_indexer, charged};
use super::plan::{Bounds, Plan, shortfall};
use super::{Chain, Doubt, Result, Sealer, problem};
use crate::board::{Edition, Unknown, fee};
use crate::cycle::{hold, hold_damaged};
use crate::day::{Answer, Attempt, DayState, HoldKind, Note};
use crate::{store, verify};

impl Sealer {
    /// Moves a frozen day on. `Ok` means that it has left the line: sealed, empty or held.
    pub(super) async fn advance(
        &mut self,
        chain: &Chain,
        state: &DayState,
        days: &[DayState],
    ) -> Result<()> {
        if let Some(record) = chain.reader.record(chain.edition, state.day).await? {
            return self.accept(chain, state, &record).await;
        }
        let Some(attempt) = self.own_attempt(state) else {
            return self.begin(chain, state, days).await;
        };
        if attempt.nonce() <= chain.account.nonce {
            self.gap_since = None;
        }
        match attempt.nonce().cmp(&chain.account.nonce) {
            Ordering::Equal => {
                self.doubts.remove(&Doubt::Seal(state.day));
                self.press(chain, state, attempt).await
            }
            Ordering::Less => self.investigate(chain, state, attempt).await,
            Ordering::Greater => self.bridge_gap(chain, state, attempt).await,
        }
    }

    async fn begin(&mut self, chain: &Chain, state: &DayState, days: &[DayState]) -> Result<()> {
        if state.tally.runs.count == 0 && chain.edition != Edition::Full {
            let note =
                Note::Waiting("it has no runs, and this board cannot seal an empty day".into());
            self.store
                .advance(state, |state| (state.left_empty, state.note) = (true, Some(note)))?;
            tracing::info!(day = %state.day, "the day is empty");
            return Ok(());
        }
        let nonce = chain.account.nonce;
        let undone = |other: &&DayState| {
            other.seal.is_some() && self.own_attempt(other).is_some_and(|a| a.nonce() >= nonce)
        };
        if let Some(other) = days.iter().find(undone) {
            let why =
                format!("the node does not show the nonce that sealed {} as spent", other.day);
            return Err(Note::Waiting(why).into());
        }
        let plan = self.plan(chain, state, Fee::new(0), true).await?;
        plan.rehearse(&chain.reader, &self.address, chain.account.balance).await?;
        match self.prepare(state) {
            Err(super::Trouble::Store(store::Error::Damaged(why))) => {
                hold_damaged(&self.store, state, &why)?;
                return Ok(());
            }
            other => other?,
        }
        let signed = self.sign(chain, state, &plan, nonce, Vec::new())?;
        self.send(chain, &signed).await
    }

    /// Verifies the rows once more, and puts the bundle out, before the root is signed.
    fn prepare(&self, state: &DayState) -> Result<()> {
        verify::check_day(&self.store, state, || ())?;
        let Some(mirror) = &self.mirror else { return Ok(()) };
        mirror.day(&self.store, state, self.clock.now(), || ()).or_else(|error| {
            problem(format!("its bundle cannot be written to export_dir: {error}"))
        })
    }

    /// Sends again, or outbids ourselves, when that is due. The nonce never changes here.
    async fn press(&mut self, chain: &Chain, state: &DayState, attempt: &Attempt) -> Result<()> {
        let Some((answer, at)) = attempt.answer else { return self.send(chain, state).await };
        let (paid, now) = (attempt.transaction.fee(), self.clock.now());
        let affordable = Fee::new(chain.account.balance.try_into().unwrap_or(u64::MAX));
        let cap = self.settings.max_fee.min(affordable);
        let least = match answer {
            Answer::Underpaid(expected) if paid < expected && expected <= cap => Some(expected),
            _ if (at..at + self.settings.bump_after).contains(&now) => {
                return Err(self.standing(attempt, answer).into());
            }
            Answer::Accepted => Some(fee::bump(paid)),
            // A new txid gets past a bar, and the best run may be what a node cannot take.
            Answer::Barred => Some(Fee::new(paid.get() + 1)),
            Answer::Invalid if attempt.has_best_run => Some(Fee::new(paid.get() + 1)),
            // Outbidding would throw out the transaction that holds the nonce.
            Answer::Contested | Answer::Underpaid(_) | Answer::Invalid => None,
        };
        // This node may be dropping what it accepts, so the next poll asks another.
        self.nodes.pass_over();
        let Some(least) = least.filter(|_| paid < cap) else {
            return self.send(chain, state).await;
        };
        let keeps_best_run = attempt.has_best_run && answer != Answer::Invalid;
        let mut plan = self.plan(chain, state, least, keeps_best_run).await?;
        plan.fee = plan.fee.min(cap);
        let signed = self.sign(chain, state, &plan, attempt.nonce(), attempt.versions.clone())?;
        self.send(chain, &signed).await
    }

    /// The nonce is spent and the day is not sealed: either our call failed, or another took it.
    async fn investigate(
        &mut self,
        chain: &Chain,
        state: &DayState,
        attempt: &Attempt,
    ) -> Result<()> {
        let (day, nonce) = (state.day, attempt.nonce());
        if !self.is_sure(Doubt::Seal(day)) {
            return Err(Note::Waiting(format!(
                "nonce {nonce} is spent, and the seal does not show yet"
            ))
            .into());
        }
        let paid_for = charged(attempt, chain.account)
            .is_some_and(|paid| attempt.versions.iter().any(|(_, fee)| *fee == paid));
        // An earlier version may be out even if the newest was refused.
        let was_out = attempt.answer.is_none_or(|(answer, _)| answer != Answer::Contested);
        let failure = match ask_indexer(chain, attempt).await {
            Some(Verdict::Mined(..)) => {
                return Err(Unknown(format!(
                    "{}: shows our seal of {day} as mined, and not in the contract",
                    chain.reader.node.name()
                ))
                .into());
            }
            Some(Verdict::Aborted(why)) => {
                Some(format!("its transaction was mined and failed ({why})"))
            }
            Some(Verdict::NoneMined) => None,
            None => (was_out && paid_for)
                .then(|| "its transaction was paid for, and did not seal it".into()),
        };
        let plan = self.plan(chain, state, Fee::new(0), false).await?;
        let explained = chain.reader.rehearse(&plan.call, &self.address).await?.is_some();
        if let Some(failure) = failure.filter(|_| !explained) {
            let reason = format!(
                "{failure}, though the contract shows no reason. To pay for another try, run `fairplay seal {day}`"
            );
            hold(&self.store, state, HoldKind::Aborted, reason)?;
            return Ok(());
        }
        // The next try is rehearsed, so a call that must fail the same way is never paid for.
        self.store.advance(state, |state| state.attempt = None)?;
        Err(Note::Waiting(format!(
            "nonce {nonce} was spent without sealing it, so it needs a new transaction"
        ))
        .into())
    }

    /// A fork or a reset took back an earlier nonce, so ours cannot be mined until that is used.
    async fn bridge_gap(
        &mut self,
        chain: &Chain,
        state: &DayState,
        attempt: &Attempt,
    ) -> Result<()> {
        let (ours, next) = (attempt.nonce(), chain.account.nonce);
        let since = *self.gap_since.get_or_insert_with(tokio::time::Instant::now);
        // It may only be a lagging node, or a transaction that is about to be mined again.
        if since.elapsed() >= self.settings.bump_after * 3 && self.is_sure(Doubt::Seal(state.day)) {
            self.gap_since = None;
            self.store.advance(state, |state| state.attempt = None)?;
        }
        let name = chain.reader.node.name();
        Err(Unknown(format!(
            "{name}: expects nonce {next}, so our transaction at nonce {ours} cannot be mined"
        ))
        .into())
    }

    async fn plan(
        &self,
        chain: &Chain,
        state: &DayState,
        least: Fee,
        best_run: bool,
    ) -> Result<Plan> {
        let (max_fee, balance) = (self.settings.max_fee, chain.account.balance);
        let bounds = Bounds { least, max_fee, balance, best_run: best_run && self.best_run };
        Plan::new(&self.store, &chain.reader, chain.edition, state, bounds).await
    }

    /// Signs a version and stores it. Only what is stored is ever sent, so after a crash at any
    /// later point the store knows the nonce and every txid that may be mined.
    fn sign(
        &self,
        chain: &Chain,
        state: &DayState,
        plan: &Plan,
        nonce: Nonce,
        mut versions: Vec<(Txid, Fee)>,
    ) -> Result<DayState> {
        let payload = plan.call.payload(&self.nodes.contract);
        let transaction =
            Transaction::sign(&self.key, self.nodes.network, nonce, plan.fee, &payload);
        let (txid, is_first) = (transaction.txid(), versions.is_empty());
        versions.push((txid, plan.fee));
        let attempt = Attempt {
            sender: self.address.to_string(),
            transaction,
            has_best_run: plan.has_best_run,
            versions,
            balance: chain.account.balance.try_into().unwrap_or(u64::MAX),
            answer: None,
        };
        let signed = self.store.advance(state, |state| {
            state.attempt = Some(attempt);
            state.attempts_made += u32::from(is_first);
        })?;
        tracing::info!(day = %state.day, nonce = nonce.get(), fee = plan.fee.get(), %txid, "a seal is signed");
        Ok(signed)
    }

    /// Broadcasts the stored transaction. The day is then still in line, so this never gives `Ok`.
    async fn send(&mut self, chain: &Chain, state: &DayState) -> Result<()> {
        let (node, attempt) =
            (&chain.reader.node, state.attempt.as_ref().ok_or(store::Error::Stale)?);
        // Whatever stores no answer is sent again at the next poll.
        let rejection = match node.broadcast(&attempt.transaction).await.map_err(Unknown::from)? {
            Broadcast::Accepted => None,
            Broadcast::Rejected(rejection) => Some(rejection),
        };
        let answer = match rejection {
            None => Answer::Accepted,
            Some(Rejection::ConflictingNonce) => Answer::Contested,
            Some(Rejection::FeeTooLow { expected }) => Answer::Underpaid(expected),
            Some(Rejection::Blacklisted) => Answer::Barred,
            Some(Rejection::Invalid(_) | Rejection::ContractExists) => Answer::Invalid,
            Some(Rejection::NotEnoughFunds { expected, actual }) => {
                return problem(shortfall(
                    &self.address,
                    expected,
                    expected.saturating_sub(actual),
                ));
            }
            Some(Rejection::BadNonce) => {
                return Err(Note::Waiting(format!(
                    "nonce {} has just been spent",
                    attempt.nonce()
                ))
                .into());
            }
            Some(
                why @ (Rejection::TooMuchChaining
                | Rejection::NoSuchContract
                | Rejection::NoSuchFunction
                | Rejection::WrongNetwork(_)),
            ) => {
                self.edition = None;
                return Err(Unknown(format!("{}: refused the seal: {why}", node.name())).into());
            }
        };
        let now = self.clock.now();
        self.store.advance(state, |state| {
            state.attempt.iter_mut().for_each(|a| a.answer = Some((answer, now)))
        })?;
        if let (Answer::Invalid, Some(why)) = (answer, &rejection) {
            tracing::error!(day = %state.day, "{} refused the seal: {why}", node.name());
        }
        Err(self.standing(attempt, answer).into())
    }

    /// Where a transaction stands after `answer`.
    fn standing(&self, attempt: &Attempt, answer: Answer) -> Note {
        let (nonce, fee, cap) = (attempt.nonce(), attempt.transaction.fee(), self.settings.max_fee);
        Note::Problem(match answer {
            Answer::Accepted if fee >= cap && attempt.versions.len() > 1 => {
                format!("its transaction is not mined even at stacks.max_fee, {cap} µSTX")
            }
            Answer::Accepted => {
                return Note::Waiting(format!(
                    "its transaction waits to be mined, with nonce {nonce} and fee {fee} µSTX"
                ));
            }
            Answer::Contested => {
                format!("another pending transaction of {} holds nonce {nonce}", self.address)
            }
            Answer::Underpaid(wanted) => {
                format!("the node wants a fee of {wanted} µSTX, and stacks.max_fee is {cap}")
            }
            Answer::Barred => "the node has blacklisted its transaction".into(),
            Answer::Invalid => {
                "the node refuses its transaction as invalid; the log has its words".into()
            }
        })
    }
}
