//! Reading seals back: the only thing that decides whether a day is sealed.

use fairplay_chain_clients::stacks::{Account, Fee, Outcome, Txid};
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::Status;

use super::doubts::{Absence, Doubt};
use super::{ChainView, Error, Mismatch, Result, Sealer, Step};
use crate::cycle::hold;
use crate::day::{Attempt, DayState, NodeReply, OurNonce};

impl Sealer {
    /// Deals with a frozen day that the chain has a `record` for: it is sealed, or in conflict.
    pub(super) async fn accept_record(
        &mut self,
        chain: &ChainView,
        state: &DayState,
        record: &SealedDay,
    ) -> Result<Step> {
        let day = state.day();
        if let Some(conflict) = state.conflict(record) {
            hold(&self.store, state, HoldKind::Conflict, conflict)?;
            return Ok(Step::Done);
        }
        self.require_same_contract(chain).await?;
        // The account was read before the record, so it may not show our transaction yet.
        let mut account = chain.account;
        let attempt = self.own_attempt(state);
        if attempt.is_some_and(|attempt| account.nonce <= attempt.nonce()) {
            account = chain.reader.node.account(&self.address).await?;
        }
        let spent = attempt.filter(|attempt| account.nonce > attempt.nonce());
        // An unspent nonce means that someone else has sealed it, or that the account's node lags.
        let is_unspent = attempt.is_some() && spent.is_none() && state.held().is_none();
        if is_unspent && self.doubts.count_absence(Doubt::Seal(day)) == Absence::Suspected {
            let why = "the chain shows its seal, and does not show its nonce as spent";
            return Ok(Step::Waiting(why.into()));
        }
        self.doubts.dismiss(Doubt::Seal(day));

        // We call `seal-day` where there is one, so a record without details is someone else's.
        let may_be_ours = record.details.is_some() || !chain.edition.has_details();
        let mined = match spent.filter(|_| may_be_ours) {
            Some(attempt) => mined_version(chain, attempt, account).await,
            None => None,
        };
        let nonce = if spent.is_some() { OurNonce::Spent { mined } } else { OurNonce::Unspent };
        // A crash before this commit only means that the record is read again.
        self.store
            .advance(state, |state| state.mark_sealed(record, chain.reader.progress(), nonce))?;
        let txid = mined.map(|(txid, _)| tracing::field::display(txid));
        tracing::info!(%day, sealed_at = record.sealed_at, txid, "the day is sealed");
        Ok(Step::Done)
    }

    /// Reads back one seal that is not final. They take turns, but one that is in doubt goes first.
    pub(super) async fn confirm_one(
        &mut self,
        chain: &ChainView,
        days: &[DayState],
    ) -> Result<Step> {
        let young: Vec<_> = days.iter().filter(|state| state.status() == Status::Sealed).collect();
        let in_doubt = young.iter().find(|state| {
            self.doubts.has(Doubt::Seal(state.day())) || self.has_unspent_nonce(chain, state)
        });
        self.confirm_turn += 1;
        match in_doubt.or(young.get(self.confirm_turn % young.len().max(1))) {
            Some(state) => self.confirm(chain, state).await,
            None => Ok(Step::Done),
        }
    }

    /// Makes a seal final, or notices that it has moved or gone.
    pub(super) async fn confirm(&mut self, chain: &ChainView, state: &DayState) -> Result<Step> {
        let day = state.day();
        let Some(seal) = state.seal() else { return Ok(Step::Done) };
        let record = chain.reader.sealed_day(chain.edition, day).await?;
        let Some(record) = record.filter(|record| state.conflict(record).is_none()) else {
            if self.doubts.count_absence(Doubt::Seal(day)) == Absence::Suspected {
                return Err(Error::implausible(&chain.reader, Mismatch::SealMissing(day)));
            }
            if seal.is_final {
                self.hold_vanished(state)?;
            } else {
                // A crash before this commit leaves the day sealed, until the absence is seen again.
                self.store.advance(state, DayState::unseal)?;
                tracing::warn!(%day, "a fork removed the seal; the same root will be sealed again");
            }
            return Ok(Step::Done);
        };
        if record.sealed_at != seal.sealed_at {
            return self.accept_record(chain, state, &record).await;
        }
        self.doubts.dismiss(Doubt::Seal(day));
        if !seal.is_final
            && !self.has_unspent_nonce(chain, state)
            && chain.reader.progress().finalizes(seal.seen)
        {
            // An indexer that lagged has caught up by now, and a fork may have changed the version.
            let mined = match self.own_attempt(state) {
                Some(attempt) if seal.mined.is_none() || attempt.versions.len() > 1 => {
                    // An indexer that cannot tell now takes back nothing that it has said before.
                    ask_indexer(chain, attempt).await.and_then(Indexed::mined).or(seal.mined)
                }
                _ => seal.mined,
            };
            self.store.advance(state, |state| state.finalize(mined))?;
            tracing::info!(%day, "the seal is final");
        }
        Ok(Step::Done)
    }

    /// Whether the node shows the nonce of the day's attempt as unspent. For a sealed day that
    /// points to a fork, or to a node that lags.
    pub(super) fn has_unspent_nonce(&self, chain: &ChainView, state: &DayState) -> bool {
        self.own_attempt(state).is_some_and(|attempt| attempt.nonce() >= chain.account.nonce)
    }
}

/// What an indexer, which is Hiro's or a node's own `txindex`, says about the versions of an attempt.
pub(super) enum Indexed {
    Mined(Txid, Fee),
    /// One was mined and failed, for this reason.
    Aborted(String),
    NoneMined,
}

impl Indexed {
    fn mined(self) -> Option<(Txid, Fee)> {
        if let Self::Mined(txid, fee) = self { Some((txid, fee)) } else { None }
    }
}

/// `None` if the node has no indexer, or that cannot tell.
pub(super) async fn ask_indexer(chain: &ChainView, attempt: &Attempt) -> Option<Indexed> {
    let mut all_known = true;
    for &(txid, fee) in attempt.versions.iter().rev() {
        match chain.reader.node.outcome(txid).await.ok()? {
            Outcome::Success => return Some(Indexed::Mined(txid, fee)),
            Outcome::Aborted(why) => return Some(Indexed::Aborted(why)),
            Outcome::NotMined => {}
            Outcome::Unknown => all_known = false,
        }
    }
    all_known.then_some(Indexed::NoneMined)
}

/// What the transaction at the attempt's nonce cost, if nothing else has touched the account.
pub(super) fn fee_charged(attempt: &Attempt, account: Account) -> Option<Fee> {
    let is_last = account.nonce.get().checked_sub(1) == Some(attempt.nonce().get());
    let fall = u128::from(attempt.balance).checked_sub(account.balance).filter(|fall| *fall > 0)?;
    u64::try_from(fall).ok().filter(|_| is_last).map(Fee::new)
}

/// Which version sealed the day, given that it is sealed and the attempt's nonce is spent.
async fn mined_version(
    chain: &ChainView,
    attempt: &Attempt,
    account: Account,
) -> Option<(Txid, Fee)> {
    if let Some(indexed) = ask_indexer(chain, attempt).await {
        return indexed.mined();
    }
    // Without an indexer, a txid is named only if the attempt has one version and the account paid
    // exactly its fee. A database from a backup may not know of a later version.
    let [(txid, fee)] = attempt.versions[..] else { return None };
    let was_not_refused = attempt.reply.is_none_or(|(reply, _)| reply == NodeReply::Accepted);
    (was_not_refused && fee_charged(attempt, account) == Some(fee)).then_some((txid, fee))
}
