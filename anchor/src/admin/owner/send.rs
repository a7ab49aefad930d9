//! Gets one transaction mined.
//!
//! Its claim on the nonce is stored, and not its bytes. A rerun takes that over and signs at the
//! same nonce, so at most one version is mined.

use std::time::Duration;

use fairplay_chain_clients::stacks::{
    Account, Address, Broadcast, Fee, Nonce, Outcome, Payload, PrivateKey, Rejection, Transaction,
    Txid,
};
use fairplay_io::board::fee::{self, Setback};
use fairplay_io::board::{Nodes, Reader, Unknown};
use fairplay_protocol::Day;
use fairplay_protocol::terms::cut_off;
use tokio::time::{Instant, sleep, timeout};

use super::announce::earliest_to_send;
use super::{Action, Error, Result};
use crate::config::Stacks;
use crate::cycle::sealer::Step;
use crate::day::Offer;
use crate::store::{self, Claim, Holder, Store};
use crate::sys::Clock;

/// A person is waiting, so polls are frequent. This still keeps within Hiro's 50 requests a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A node may drop what it accepted, so it is sent again after this many polls.
const RESEND_EVERY: u32 = 4;

/// A key, with all that it takes to send its transactions.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    pub key: &'a PrivateKey,
    pub nodes: &'a Nodes,
    pub settings: &'a Stacks,
    /// Hands out the key's nonces, and warns the daemon of an announcement. Without a database
    /// there is no daemon at hand.
    pub store: Option<&'a Store>,
    pub clock: &'a Clock,
}

impl Sender<'_> {
    /// Returns once the contract shows the action's effect, whatever the broadcasts said.
    pub async fn send(self, action: &Action, fee: Fee, patience: Duration) -> Result<()> {
        let payload = action.payload(self.nodes.contract())?;
        let mut sending =
            Sending { sender: self, action, payload, fee, attempt: None, polls_waited: 0 };
        let mut last_state = String::from("no node has answered");
        let polls = async {
            loop {
                let state = match sending.poll().await {
                    Ok(Step::Done) => return Ok(()),
                    Ok(Step::Waiting(why)) => why,
                    Err(
                        why @ (Error::Unanswered(_) | Error::Store(store::Error::Unavailable(_))),
                    ) => why.to_string(),
                    Err(error) => return Err(error),
                };
                if state != last_state {
                    tracing::info!("{}: {state}", action.name());
                    last_state = state;
                }
                sleep(self.settings.poll_interval.min(LONGEST_PAUSE)).await;
            }
        };
        let outcome = timeout(patience, polls).await;
        outcome.unwrap_or(Err(Error::Timeout {
            action: action.clone().into(),
            waited: patience,
            last_state,
        }))
    }

    fn address(&self) -> Address {
        self.key.address(self.nodes.network())
    }
}

struct Sending<'a> {
    sender: Sender<'a>,
    action: &'a Action,
    payload: Payload,
    /// The fee of the newest version, or of the one to sign next.
    fee: Fee,
    attempt: Option<Attempt>,
    /// How many polls have found the nonce in other hands.
    polls_waited: u32,
}

/// What is under way at one nonce.
struct Attempt {
    transaction: Transaction,
    signed_at: Instant,
    /// The versions that a node may have taken.
    pending: Vec<Txid>,
    polls_to_resend: u32,
    /// Whether an earlier poll found the nonce spent, and the action without effect.
    seen_spent: bool,
}

impl Sending<'_> {
    async fn poll(&mut self) -> Result<Step> {
        // The claim is renewed even while no node answers, as our transaction may be pending.
        if let Some(nonce) = self.nonce() {
            self.claim(nonce)?;
        }
        let reader = self.sender.nodes.furthest().await?;
        // The nonce is read first, so that if ours spent it, the next read shows the effect.
        let account = reader.node.account(&self.sender.address()).await.map_err(Unknown::from)?;
        if self.action.is_done(&reader).await? {
            return Ok(Step::Done);
        }
        if let Action::Announce(offer) = self.action {
            self.require_time_for(offer, &reader).await?;
        }
        if let Some(attempt) = &mut self.attempt
            && attempt.transaction.nonce() < account.nonce
        {
            // Behind a load balancer the two reads may come from different nodes, so look twice.
            if !attempt.seen_spent {
                attempt.seen_spent = true;
                return Ok(Step::Waiting("its nonce is spent; looking for its effect".into()));
            }
            if !attempt.pending.is_empty() {
                return Err(no_effect(&reader, self.action, attempt).await);
            }
            self.attempt = None;
        }

        let Stacks { max_fee, bump_after, .. } = *self.sender.settings;
        let cap = fee::cap(max_fee, account.balance);
        if self.attempt.as_ref().is_some_and(|attempt| attempt.signed_at.elapsed() >= bump_after) {
            self.fee = fee::rebid(self.fee, Setback::Unmined, cap).unwrap_or(self.fee);
        }
        let nonce = self.nonce().unwrap_or(account.nonce);
        Ok(Step::Waiting(match self.claim(nonce)? {
            Some(holder) => self.wait_for(holder, nonce, &reader).await,
            None => self.broadcast_when_due(&reader, nonce, account).await?,
        }))
    }

    /// Fails once the announcement could only abort, so that it is not sent, or not sent again.
    async fn require_time_for(&self, offer: &Offer, reader: &Reader) -> Result<()> {
        let now = self.sender.clock.now();
        let first_day = offer.first_day;
        if self.attempt.as_ref().is_some_and(|attempt| !attempt.pending.is_empty()) {
            return if now > cut_off(first_day) {
                Err(Error::MissedCutOff(first_day))
            } else {
                Ok(())
            };
        }
        let earliest = earliest_to_send(now.max(reader.terms(Day::MAX).await?.as_of));
        if first_day < earliest { Err(Error::TooLate { first_day, earliest }) } else { Ok(()) }
    }

    fn nonce(&self) -> Option<Nonce> {
        self.attempt.as_ref().map(|attempt| attempt.transaction.nonce())
    }

    /// Takes or renews our claim on `nonce`, or gives whoever holds it.
    fn claim(&mut self, nonce: Nonce) -> Result<Option<Holder>> {
        let Some(store) = self.sender.store else { return Ok(None) };
        let claim = Claim {
            sender: self.sender.address(),
            nonce,
            purpose: self.action.to_string(),
            fee: self.fee,
            renewed_at: self.sender.clock.now(),
        };
        // An earlier run may have offered more. At its fee, we sign the very same transaction.
        let claimed = store.claim_nonce(&claim)?;
        Ok(claimed.map(|fee| self.fee = fee.min(self.sender.settings.max_fee)).err())
    }

    async fn wait_for(&mut self, holder: Holder, nonce: Nonce, reader: &Reader) -> String {
        self.polls_waited += 1;
        let remedy = match &holder {
            Holder::Day(state) => {
                // If no daemon is running, nobody else would send a seal that a node has dropped.
                if let Some(attempt) = state.attempt().filter(|_| state.is_due())
                    && self.polls_waited.is_multiple_of(RESEND_EVERY)
                {
                    let _ = reader.node.broadcast(&attempt.transaction).await;
                }
                "if it stays so, see that the daemon is running".into()
            }
            Holder::Command(claim) => {
                format!(
                    "if that command has ended, this lasts until {}",
                    claim.renewed_at + Claim::LEASE
                )
            }
        };
        format!("{holder} holds nonce {nonce}, and goes first; {remedy}")
    }

    /// Signs a version if the fee has changed, sends it if that is due, and says where it stands.
    async fn broadcast_when_due(
        &mut self,
        reader: &Reader,
        nonce: Nonce,
        account: Account,
    ) -> Result<String> {
        let Sender { key, nodes, settings, store, .. } = self.sender;
        let (action, payer) = (self.action, self.sender.address());
        if let (Action::Announce(offer), Some(store), None) = (action, store, &self.attempt) {
            store.expect_announcement(nodes.contract(), offer)?;
        }
        let sign = || Transaction::sign(key, nodes.network(), nonce, self.fee, &self.payload);
        let attempt = self.attempt.get_or_insert_with(|| Attempt {
            transaction: sign(),
            signed_at: Instant::now(),
            pending: Vec::new(),
            polls_to_resend: 0,
            seen_spent: false,
        });
        if attempt.transaction.fee() != self.fee {
            attempt.transaction = sign();
            attempt.signed_at = Instant::now();
            attempt.polls_to_resend = 0;
        }
        let txid = attempt.transaction.txid();
        let pending = format!("waiting for {txid} to be mined, at a fee of {} µSTX", self.fee);
        if attempt.polls_to_resend > 0 {
            attempt.polls_to_resend -= 1;
            return Ok(pending);
        }

        // If this node keeps the transaction to itself, the next may pass it on.
        nodes.prefer_next();
        let rejection = match reader.node.broadcast(&attempt.transaction).await {
            Ok(Broadcast::Rejected(rejection)) => rejection,
            taken_or_unknown => {
                if !attempt.pending.contains(&txid) {
                    attempt.pending.push(txid);
                }
                taken_or_unknown.map_err(Unknown::from)?;
                attempt.polls_to_resend = RESEND_EVERY;
                return Ok(pending);
            }
        };
        let cap = fee::cap(settings.max_fee, account.balance);
        let next_fee = match rejection {
            // The balance is no limit here, so that the node's next refusal says what is lacking.
            Rejection::FeeTooLow { expected } if expected <= settings.max_fee => {
                fee::rebid(self.fee, Setback::BelowMinimum(expected), settings.max_fee)
            }
            Rejection::Blacklisted if self.fee < cap => fee::rebid(self.fee, Setback::Refused, cap),
            // Another transaction is ahead of ours, or this node is behind.
            Rejection::ConflictingNonce
            | Rejection::BadNonce
            | Rejection::TooMuchChaining
            | Rejection::NoSuchContract
            | Rejection::ContractExists => None,
            _ => {
                if let Some(store) = store.filter(|_| attempt.pending.is_empty()) {
                    store.give_up_nonce(payer, nonce)?;
                }
                return Err(match rejection {
                    Rejection::FeeTooLow { .. } => {
                        Error::FeeAboveMax { action: action.clone().into(), rejection }
                    }
                    _ => Error::Rejected { action: action.clone().into(), payer, rejection },
                });
            }
        };
        self.fee = next_fee.unwrap_or(self.fee);
        Ok(rejection.to_string())
    }
}

/// The same call might fail the same way, so it is sent again only if a person asks.
async fn no_effect(reader: &Reader, action: &Action, attempt: &Attempt) -> Error {
    for &txid in attempt.pending.iter().rev() {
        if let Ok(Outcome::Aborted(why)) = reader.node.outcome(txid).await {
            return Error::Aborted { action: action.clone().into(), why };
        }
    }
    Error::NoEffect { action: action.clone().into(), nonce: attempt.transaction.nonce() }
}
