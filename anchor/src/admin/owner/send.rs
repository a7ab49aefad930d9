//! Gets one transaction mined.
//!
//! Nothing is stored. A rerun signs at the account's same nonce, so at most one version is mined.

use std::time::Duration;

use fairplay_chain_clients::stacks::{
    Account, Address, Broadcast, Fee, Outcome, Payload, PrivateKey, Rejection, Transaction,
};
use fairplay_io::board::fee::{self, Setback};
use fairplay_io::board::{Nodes, Reader, Unknown};
use tokio::time::{Instant, sleep, timeout};

use super::{Action, Error, Result};
use crate::config::Stacks;
use crate::cycle::sealer::Step;

/// A person is waiting, so polls are frequent. This still keeps within Hiro's 50 requests a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A node may drop what it accepted, so it is sent again after this many polls.
const RESEND_EVERY: u32 = 4;

pub struct Sending<'a> {
    nodes: &'a Nodes,
    settings: &'a Stacks,
    key: &'a PrivateKey,
    action: Action,
    payload: Payload,
    /// The fee of the newest version, or of the one to sign next.
    fee: Fee,
    attempt: Option<Attempt>,
}

/// What is under way at one nonce.
struct Attempt {
    transaction: Transaction,
    signed_at: Instant,
    /// Whether a node may have taken some version of it.
    may_be_pending: bool,
    polls_to_resend: u32,
    /// Whether an earlier poll found the nonce spent, and the action without effect.
    seen_spent: bool,
}

impl<'a> Sending<'a> {
    pub fn new(
        nodes: &'a Nodes,
        settings: &'a Stacks,
        key: &'a PrivateKey,
        action: Action,
        fee: Fee,
    ) -> Result<Self> {
        let payload = action.payload(nodes.contract())?;
        Ok(Self { nodes, settings, key, action, payload, fee, attempt: None })
    }

    /// Returns once the contract shows the action's effect, whatever the broadcasts said.
    pub async fn finish(mut self, patience: Duration) -> Result<()> {
        let action = self.action;
        let mut last_state = String::from("no node has answered");
        let polls = async {
            loop {
                let state = match self.poll().await {
                    Ok(Step::Done) => return Ok(()),
                    Ok(Step::Waiting(why)) => why,
                    Err(Error::Unanswered(why)) => why.to_string(),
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
        outcome.unwrap_or(Err(Error::Timeout { action, waited: patience, last_state }))
    }

    async fn poll(&mut self) -> Result<Step> {
        let reader = self.nodes.furthest().await?;
        // The nonce is read first, so that if ours spent it, the next read shows the effect.
        let account = reader.node.account(&self.payer()).await.map_err(Unknown::from)?;
        if self.action.is_done(&reader).await? {
            return Ok(Step::Done);
        }
        if let Some(attempt) = &mut self.attempt
            && attempt.transaction.nonce() < account.nonce
        {
            // Behind a load balancer the two reads may come from different nodes, so look twice.
            if !attempt.seen_spent {
                attempt.seen_spent = true;
                return Ok(Step::Waiting("its nonce is spent; looking for its effect".into()));
            }
            if attempt.may_be_pending {
                return Err(no_effect(&reader, self.action, &attempt.transaction).await);
            }
            self.attempt = None;
        }
        self.broadcast_when_due(&reader, account).await.map(Step::Waiting)
    }

    /// Signs a version if the fee has changed, sends it if that is due, and says where it stands.
    async fn broadcast_when_due(&mut self, reader: &Reader, account: Account) -> Result<String> {
        let Self { nodes, settings, action, .. } = *self;
        let cap = fee::cap(settings.max_fee, account.balance);
        let sign =
            |nonce, fee| Transaction::sign(self.key, nodes.network(), nonce, fee, &self.payload);
        let attempt = self.attempt.get_or_insert_with(|| Attempt {
            transaction: sign(account.nonce, self.fee),
            signed_at: Instant::now(),
            may_be_pending: false,
            polls_to_resend: 0,
            seen_spent: false,
        });
        if attempt.signed_at.elapsed() >= settings.bump_after {
            self.fee = fee::rebid(self.fee, Setback::Unmined, cap).unwrap_or(self.fee);
        }
        if attempt.transaction.fee() != self.fee {
            attempt.transaction = sign(attempt.transaction.nonce(), self.fee);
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
            Ok(Broadcast::Accepted) => {
                attempt.may_be_pending = true;
                attempt.polls_to_resend = RESEND_EVERY;
                return Ok(pending);
            }
            Ok(Broadcast::Rejected(rejection)) => rejection,
            Err(error) => {
                attempt.may_be_pending = true;
                return Ok(error.to_string());
            }
        };
        let next_fee = match rejection {
            Rejection::FeeTooLow { expected } if expected > settings.max_fee => {
                return Err(Error::FeeAboveMax { action, rejection });
            }
            // The balance is no limit here, so that the node's next refusal says what is lacking.
            Rejection::FeeTooLow { expected } => {
                fee::rebid(self.fee, Setback::BelowMinimum(expected), settings.max_fee)
            }
            Rejection::Blacklisted if self.fee < cap => fee::rebid(self.fee, Setback::Refused, cap),
            // Another transaction is ahead of ours, or this node is behind.
            Rejection::ConflictingNonce
            | Rejection::BadNonce
            | Rejection::TooMuchChaining
            | Rejection::NoSuchContract
            | Rejection::ContractExists => None,
            _ => return Err(Error::Rejected { action, payer: self.payer(), rejection }),
        };
        self.fee = next_fee.unwrap_or(self.fee);
        Ok(rejection.to_string())
    }

    fn payer(&self) -> Address {
        self.key.address(self.nodes.network())
    }
}

/// The same call might fail the same way, so it is sent again only if a person asks.
async fn no_effect(reader: &Reader, action: Action, transaction: &Transaction) -> Error {
    match reader.node.outcome(transaction.txid()).await {
        Ok(Outcome::Aborted(why)) => Error::Aborted { action, why },
        _ => Error::NoEffect { action, nonce: transaction.nonce() },
    }
}
