//! Who may use a key's next nonce.
//!
//! A node replaces a pending transaction by any other with the same nonce and a higher fee. So the
//! sealer and the owner's commands take turns: each signs only at the account's next nonce, and
//! only once it holds that nonce here. No later nonce is ever handed out, so there are no gaps.
//!
//! A day holds a nonce by its stored attempt. A command holds one by a [`Claim`].

use std::fmt;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Address, Fee, Nonce};
use fairplay_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use super::meta::Key;
use super::sql::Sql;
use super::{Result, Store, days};
use crate::day::{Attempt, DayState};

/// Oldest first. Claims that have lapsed are kept too, for [`Store::was_claimed`].
const CLAIMS: Key<Vec<Claim>> = Key::new("nonce_claims");
const CLAIMS_KEPT: usize = 16;

/// A command's hold on a nonce. It outlasts the command, whose transaction may still be pending.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub sender: Address,
    pub nonce: Nonce,
    /// What the transaction does. A command with the same purpose takes the claim over.
    pub purpose: String,
    /// The highest fee that was signed, which a new version must not go below.
    pub fee: Fee,
    pub renewed_at: Timestamp,
}

impl Claim {
    /// A claim lapses this long after it was renewed, so that a dead command cannot stop the seals.
    pub const LEASE: Duration = Duration::from_secs(30 * 60);

    /// A time far in the future came from a wrong clock, and is no more recent than one long past.
    fn age(&self, now: Timestamp) -> Duration {
        now.since(self.renewed_at).max(self.renewed_at.since(now))
    }

    fn is_for(&self, sender: Address, nonce: Nonce) -> bool {
        self.sender == sender && self.nonce == nonce
    }
}

/// Who has signed a transaction at a nonce. It prints as that transaction.
#[derive(Debug, Clone, PartialEq)]
pub enum Holder {
    Day(Box<DayState>),
    Command(Claim),
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Day(state) => write!(f, "our seal of {}", state.day()),
            Self::Command(claim) => write!(f, "our transaction to {}", claim.purpose),
        }
    }
}

impl Store {
    /// Who holds this nonce, other than the day `asking`.
    pub fn nonce_holder(
        &self,
        asking: &DayState,
        sender: Address,
        nonce: Nonce,
        now: Timestamp,
    ) -> Result<Option<Holder>> {
        self.read(|sql| holder(sql, Some(asking), sender, nonce, now))
    }

    /// Stores a day's signed transaction, unless someone else holds its nonce by now.
    pub fn sign_seal(
        &self,
        seen: &DayState,
        sender: Address,
        attempt: Attempt,
        now: Timestamp,
    ) -> Result<DayState> {
        let nonce = attempt.nonce();
        let is_free =
            |sql: &mut dyn Sql| Ok(holder(sql, Some(seen), sender, nonce, now)?.is_none());
        self.advance_if(seen, is_free, |state| state.sign(attempt))
    }

    /// Takes or renews a command's claim, and gives the fee to sign with. If another holds the
    /// nonce, it gives that one. A crash after the commit leaves a claim that lapses.
    pub fn claim_nonce(&self, wanted: &Claim) -> Result<Result<Fee, Holder>> {
        let Claim { sender, nonce, renewed_at, .. } = *wanted;
        self.write(|sql| {
            let fee = match holder(sql, None, sender, nonce, renewed_at)? {
                None => wanted.fee,
                Some(Holder::Command(ours)) if ours.purpose == wanted.purpose => {
                    ours.fee.max(wanted.fee)
                }
                Some(other) => return Ok(Err(other)),
            };
            let mut claims = claims_but(sql, sender, nonce)?;
            claims.drain(..claims.len().saturating_sub(CLAIMS_KEPT - 1));
            claims.push(Claim { fee, ..wanted.clone() });
            CLAIMS.set(sql, &claims).map(|()| Ok(fee))
        })
    }

    /// Frees a command's nonce. That is only for a transaction which no node has taken.
    pub fn give_up_nonce(&self, sender: Address, nonce: Nonce) -> Result<()> {
        self.write(|sql| claims_but(sql, sender, nonce).and_then(|rest| CLAIMS.set(sql, &rest)))
    }

    /// Whether a command has been at work within `span` of `now`.
    pub fn has_recent_claim(&self, span: Duration, now: Timestamp) -> Result<bool> {
        Ok(self.read(claims)?.last().is_some_and(|claim| claim.age(now) <= span))
    }

    /// Whether one of the last few commands has signed at this nonce, and so may have spent it.
    pub fn was_claimed(&self, sender: Address, nonce: Nonce) -> Result<bool> {
        Ok(self.read(claims)?.iter().any(|claim| claim.is_for(sender, nonce)))
    }
}

fn holder(
    sql: &mut dyn Sql,
    asking: Option<&DayState>,
    sender: Address,
    nonce: Nonce,
    now: Timestamp,
) -> Result<Option<Holder>> {
    let is_held = |claim: &Claim| claim.is_for(sender, nonce) && claim.age(now) < Claim::LEASE;
    if let Some(claim) = claims(sql)?.into_iter().find(is_held) {
        return Ok(Some(Holder::Command(claim)));
    }
    let sender = sender.to_string();
    // A sealed day keeps its attempt until it is final, since a fork would give its nonce back.
    let has_signed = |state: &DayState| {
        state.attempt().is_some_and(|signed| signed.sender == sender && signed.nonce() == nonce)
            && state.held().is_none()
    };
    // Two days share a nonce if one was held while the other signed. Neither may wait for the other.
    if asking.is_some_and(has_signed) {
        return Ok(None);
    }
    Ok(days::unsettled(sql)?.into_iter().find(has_signed).map(|state| Holder::Day(state.into())))
}

fn claims(sql: &mut dyn Sql) -> Result<Vec<Claim>> {
    Ok(CLAIMS.get(sql)?.unwrap_or_default())
}

fn claims_but(sql: &mut dyn Sql, sender: Address, nonce: Nonce) -> Result<Vec<Claim>> {
    Ok(claims(sql)?.into_iter().filter(|claim| !claim.is_for(sender, nonce)).collect())
}
