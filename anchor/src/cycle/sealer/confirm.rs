//! Reading seals back: the only thing that decides whether a day is sealed.

use fairplay_chain_clients::stacks::{Account, Fee, Outcome, Txid};
use fairplay_protocol::seal::Status;

use super::{Chain, Doubt, Result, Sealer, plan};
use crate::board::{Edition, Record, Unknown};
use crate::cycle::hold;
use crate::day::{Answer, Attempt, DayState, HoldKind, Note, Seal};

impl Sealer {
    /// Settles a frozen day that the chain has a record for.
    pub(super) async fn accept(
        &mut self,
        chain: &Chain,
        state: &DayState,
        record: &Record,
    ) -> Result<()> {
        if let Some(reason) = plan::conflict(state, record) {
            hold(&self.store, state, HoldKind::Conflict, reason)?;
            return Ok(());
        }
        self.require_same_contract(chain).await?;
        // The account was read before the record, so it may not show our transaction yet.
        let mut account = chain.account;
        let attempt = self.own_attempt(state);
        if attempt.is_some_and(|attempt| account.nonce <= attempt.nonce()) {
            account = chain.reader.node.account(&self.address).await.map_err(Unknown::from)?;
        }
        let spent = attempt.filter(|attempt| account.nonce > attempt.nonce());
        // Someone else has sealed it, unless the account came from a machine that lags.
        let is_odd = attempt.is_some() && spent.is_none() && state.hold.is_none();
        if is_odd && !self.is_sure(Doubt::Seal(state.day)) {
            let why = "the chain shows its seal, and does not show its nonce as spent".into();
            return Err(Note::Waiting(why).into());
        }
        self.doubts.remove(&Doubt::Seal(state.day));
        // We call `seal-day` where there is one, so a record without its details is another's.
        let may_be_ours = record.details.is_some() || chain.edition != Edition::Full;
        let mined = match spent.filter(|_| may_be_ours) {
            Some(attempt) => identify(chain, attempt, account).await,
            None => None,
        };
        let seal = Seal {
            sealed_at: record.sealed_at,
            mined,
            seen: chain.reader.progress(),
            is_final: false,
        };
        // A crash before this commit only means that the record is read again.
        self.store.advance(state, |state| {
            (state.seal, state.attempt) = (Some(seal), spent.cloned());
            (state.hold, state.note, state.released) = (None, None, false);
        })?;
        let txid = mined.map(|(txid, _)| tracing::field::display(txid));
        tracing::info!(day = %state.day, sealed_at = record.sealed_at, txid, "the day is sealed");
        Ok(())
    }

    /// Reads back one seal that is not final. They take turns, but one that is in doubt goes first.
    pub(super) async fn confirm_one(&mut self, chain: &Chain, days: &[DayState]) -> Result<()> {
        let young: Vec<_> = days.iter().filter(|state| state.status() == Status::Sealed).collect();
        let in_doubt = young.iter().find(|state| {
            self.doubts.contains_key(&Doubt::Seal(state.day))
                || self
                    .own_attempt(state)
                    .is_some_and(|attempt| attempt.nonce() >= chain.account.nonce)
        });
        self.confirm_turn += 1;
        match in_doubt.or(young.get(self.confirm_turn % young.len().max(1))) {
            Some(state) => self.confirm(chain, state).await,
            None => Ok(()),
        }
    }

    /// Makes a seal final, or notices that it has moved or gone.
    pub(super) async fn confirm(&mut self, chain: &Chain, state: &DayState) -> Result<()> {
        let (Some(seal), day) = (&state.seal, state.day) else { return Ok(()) };
        let record = chain.reader.record(chain.edition, day).await?;
        let Some(record) = record.filter(|record| plan::conflict(state, record).is_none()) else {
            if !self.is_sure(Doubt::Seal(day)) {
                let name = chain.reader.node.name();
                return Err(Unknown(format!("{name}: does not show our seal of {day}")).into());
            }
            if seal.is_final {
                return self.hold_vanished(state);
            }
            // The stored transaction goes out again, so a fork costs no second nonce.
            self.store.advance(state, |state| {
                state.seal = None;
                state.attempt.iter_mut().for_each(|attempt| attempt.answer = None);
            })?;
            tracing::warn!(%day, "a fork removed the seal; the same root will be sealed again");
            return Ok(());
        };
        if record.sealed_at != seal.sealed_at {
            return self.accept(chain, state, &record).await;
        }
        self.doubts.remove(&Doubt::Seal(day));
        let rolled_back = self.own_attempt(state).is_some_and(|a| a.nonce() >= chain.account.nonce);
        if !seal.is_final && !rolled_back && chain.reader.progress().finalizes(seal.seen) {
            // An indexer that lagged has caught up by now, and a fork may have changed the version.
            let mined = match self.own_attempt(state) {
                Some(attempt) if seal.mined.is_none() || attempt.versions.len() > 1 => {
                    ask_indexer(chain, attempt).await.and_then(Verdict::mined)
                }
                _ => seal.mined,
            };
            let seal = Seal { mined, is_final: true, ..seal.clone() };
            self.store.advance(state, |state| (state.seal, state.attempt) = (Some(seal), None))?;
            tracing::info!(%day, "the seal is final");
        }
        Ok(())
    }

    /// The day's transaction, unless a key that we no longer have signed it.
    pub(super) fn own_attempt<'a>(&self, state: &'a DayState) -> Option<&'a Attempt> {
        state.attempt.as_ref().filter(|attempt| attempt.sender == self.address.to_string())
    }
}

/// What Hiro's routes, where a node has them, say about an attempt.
pub(super) enum Verdict {
    Mined(Txid, Fee),
    Aborted(String),
    NoneMined,
}

impl Verdict {
    fn mined(self) -> Option<(Txid, Fee)> {
        if let Self::Mined(txid, fee) = self { Some((txid, fee)) } else { None }
    }
}

pub(super) async fn ask_indexer(chain: &Chain, attempt: &Attempt) -> Option<Verdict> {
    let mut all_known = true;
    for &(txid, fee) in attempt.versions.iter().rev() {
        match chain.reader.node.outcome(txid).await.ok()? {
            Outcome::Success => return Some(Verdict::Mined(txid, fee)),
            Outcome::Aborted(why) => return Some(Verdict::Aborted(why)),
            Outcome::NotMined => {}
            Outcome::Unknown => all_known = false,
        }
    }
    all_known.then_some(Verdict::NoneMined)
}

/// What the transaction at the attempt's nonce cost, if nothing else has touched the account.
pub(super) fn charged(attempt: &Attempt, account: Account) -> Option<Fee> {
    let is_last = account.nonce.get().checked_sub(1) == Some(attempt.nonce().get());
    let fall = u128::from(attempt.balance).checked_sub(account.balance).filter(|fall| *fall > 0)?;
    u64::try_from(fall).ok().filter(|_| is_last).map(Fee::new)
}

/// Which version sealed the day, given that it is sealed and the attempt's nonce is spent.
async fn identify(chain: &Chain, attempt: &Attempt, account: Account) -> Option<(Txid, Fee)> {
    if let Some(verdict) = ask_indexer(chain, attempt).await {
        return verdict.mined();
    }
    // Without an indexer, only a sole version is known, and only if the account paid its very fee:
    // a database from a backup may not know of a later one.
    let [(txid, fee)] = attempt.versions[..] else { return None };
    let uncontested = attempt.answer.is_none_or(|(answer, _)| answer == Answer::Accepted);
    (uncontested && charged(attempt, account) == Some(fee)).then_some((txid, fee))
}
