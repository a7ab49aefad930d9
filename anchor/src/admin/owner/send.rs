//! Gets one transaction mined.
//!
//! Nothing is stored. A rerun signs at the account's same nonce, so at most one version is mined.

use std::time::Duration;

use anyhow::{anyhow, bail};
use fairplay_chain_clients::stacks::{
    Account, Broadcast, Fee, Outcome, Payload, PrivateKey, Rejection, Transaction,
};
use tokio::time::{Instant, sleep, timeout};

use super::Step;
use crate::board::{Nodes, Reader, Unknown, fee};
use crate::exit::NotYet;
use crate::settings::Stacks;

/// Someone is watching, and this still keeps within Hiro's 50 requests a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A node may drop what it accepted, so it is offered again after this many polls.
const RESEND_EVERY: u32 = 4;

pub struct Sending<'a> {
    nodes: &'a Nodes,
    settings: &'a Stacks,
    key: &'a PrivateKey,
    step: Step,
    payload: Payload,
    fee: Fee,
    offer: Option<Offer>,
}

/// What is under way at one nonce.
struct Offer {
    transaction: Transaction,
    signed_at: Instant,
    /// Whether a node may have taken some version of it.
    taken: bool,
    polls_to_resend: u32,
    /// The nonce was found spent, with no effect to read yet.
    spent: bool,
}

impl<'a> Sending<'a> {
    pub fn new(
        nodes: &'a Nodes,
        settings: &'a Stacks,
        key: &'a PrivateKey,
        step: Step,
        fee: Fee,
    ) -> anyhow::Result<Self> {
        let payload = step.payload(&nodes.contract)?;
        Ok(Self { nodes, settings, key, step, payload, fee, offer: None })
    }

    /// Returns once the contract shows the step's effect, whatever the broadcasts said.
    pub async fn finish(mut self, patience: Duration) -> anyhow::Result<()> {
        let (step, mut last) = (self.step, String::from("no node has answered"));
        let polls = async {
            loop {
                let why = match self.poll().await {
                    Ok(None) => return Ok(()),
                    Ok(Some(why)) => why,
                    Err(error) => error.downcast::<Unknown>()?.0,
                };
                if why != last {
                    tracing::info!("{}: {why}", step.name());
                    last = why;
                }
                sleep(self.settings.poll_interval.min(LONGEST_PAUSE)).await;
            }
        };
        let outcome = timeout(patience, polls).await;
        outcome.unwrap_or_else(|_| {
            let waited = humantime::format_duration(patience);
            bail!(NotYet(format!(
                "could not {step} within {waited}: {last}. Run this command again to go on"
            )))
        })
    }

    /// What it still waits for, or `None` when it is done.
    async fn poll(&mut self) -> anyhow::Result<Option<String>> {
        let reader = self.nodes.furthest().await?;
        // The nonce is read first, so that if ours spent it, the next read shows the effect.
        let account = reader
            .node
            .account(&self.key.address(self.nodes.network))
            .await
            .map_err(Unknown::from)?;
        if self.step.is_done(&reader).await? {
            return Ok(None);
        }
        if let Some(offer) =
            self.offer.as_mut().filter(|offer| offer.transaction.nonce() < account.nonce)
        {
            // Behind a load balancer the two reads may come from different nodes, so look twice.
            if !std::mem::replace(&mut offer.spent, true) {
                return Ok(Some("its nonce is spent; looking for its effect".into()));
            }
            if offer.taken {
                return Err(no_effect(&reader, self.step, &offer.transaction).await);
            }
            self.offer = None;
        }
        self.offer(&reader, account).await.map(Some)
    }

    async fn offer(&mut self, reader: &Reader, account: Account) -> anyhow::Result<String> {
        let affordable = Fee::new(account.balance.try_into().unwrap_or(u64::MAX));
        let most = self.settings.max_fee.min(affordable);
        let sign =
            |nonce, fee| Transaction::sign(self.key, self.nodes.network, nonce, fee, &self.payload);
        let offer = self.offer.get_or_insert_with(|| Offer {
            transaction: sign(account.nonce, self.fee),
            signed_at: Instant::now(),
            taken: false,
            polls_to_resend: 0,
            spent: false,
        });
        if offer.signed_at.elapsed() >= self.settings.bump_after {
            self.fee = self.fee.max(fee::bump(self.fee).min(most));
        }
        if offer.transaction.fee() != self.fee {
            offer.transaction = sign(offer.transaction.nonce(), self.fee);
            (offer.signed_at, offer.polls_to_resend) = (Instant::now(), 0);
        }
        let pending = format!(
            "waiting for {} to be mined, at a fee of {} µSTX",
            offer.transaction.txid(),
            self.fee
        );
        if offer.polls_to_resend > 0 {
            offer.polls_to_resend -= 1;
            return Ok(pending);
        }

        // If this node keeps the transaction to itself, the next may pass it on.
        self.nodes.pass_over();
        let rejection = match reader.node.broadcast(&offer.transaction).await {
            Ok(Broadcast::Accepted) => {
                (offer.taken, offer.polls_to_resend) = (true, RESEND_EVERY);
                return Ok(pending);
            }
            Ok(Broadcast::Rejected(rejection)) => rejection,
            Err(error) => {
                offer.taken = true;
                return Ok(error.to_string());
            }
        };
        match rejection {
            Rejection::FeeTooLow { expected } if expected <= self.settings.max_fee => {
                self.fee = self.fee.max(expected)
            }
            // Another fee makes another txid.
            Rejection::Blacklisted if self.fee < most => self.fee = Fee::new(self.fee.get() + 1),
            // Another transaction is ahead of ours, or this node is behind.
            Rejection::ConflictingNonce
            | Rejection::BadNonce
            | Rejection::TooMuchChaining
            | Rejection::NoSuchContract
            | Rejection::ContractExists => {}
            Rejection::FeeTooLow { .. } => {
                bail!("cannot {}: {rejection}, which is above stacks.max_fee", self.step)
            }
            _ => bail!(
                "cannot {} from {}: {rejection}",
                self.step,
                self.key.address(self.nodes.network)
            ),
        }
        Ok(rejection.to_string())
    }
}

/// The same call might fail the same way, so only a person pays for it again.
async fn no_effect(reader: &Reader, step: Step, transaction: &Transaction) -> anyhow::Error {
    match reader.node.outcome(transaction.txid()).await {
        Ok(Outcome::Aborted(why)) => {
            anyhow!("the transaction to {step} was mined and failed: {why}")
        }
        _ => anyhow!(
            "the transaction to {step} had no effect: it failed, or another took nonce {}. Run \
             this command again to retry",
            transaction.nonce()
        ),
    }
}
