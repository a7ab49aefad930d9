//! A duel's way in: its commitment, and later its secret.

use std::time::Duration;

use fairplay_chain_clients::bitcoin::Block;
use fairplay_io::bitcoin::Finder;
use fairplay_protocol::commitment::{DuelReceipt, PlayerDigests, PlayerSeed, Secret, Terms};
use fairplay_protocol::{Digest, FieldError, Height, Label, Timestamp, json};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Intake, Refusal};
use crate::day::Decision;
use crate::store::{Commitment, Committed, DuelStep};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(24 * 60 * 60);
/// How old a tip may be, in poll intervals, for a commitment that names no block.
const MAX_TIP_AGE_POLLS: u32 = 30;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    /// The SHA-256 of a secret of 16 to 1,024 bytes.
    digest: Digest,
    /// Ties the round to this block, at least two above the tip.
    #[serde(default, deserialize_with = "json::unless_zero")]
    height: Option<Height>,
    /// No member opens until all are in.
    #[serde(default, deserialize_with = "json::unless_empty")]
    group: Option<Label>,
    #[serde(default, deserialize_with = "json::unless_zero")]
    group_size: Option<u32>,
    /// 24 hours from now by default.
    #[serde(default, deserialize_with = "json::unless_zero")]
    deadline: Option<Timestamp>,
    /// The SHA-256 of each player's 32-byte seed: 1 to 16 of them.
    #[serde(default)]
    player_digests: PlayerDigests,
    /// The receipt that it got before, when it is sent again after a restore.
    receipt: Option<DuelReceipt>,
}

impl Commit {
    fn asks_for(&self, DuelReceipt { terms, player_digests, .. }: &DuelReceipt) -> bool {
        (self.digest, self.height, &self.group, self.group_size)
            == (terms.digest, terms.height, &terms.group, terms.group_size)
            && self.player_digests == *player_digests
            && self.deadline.is_none_or(|deadline| deadline == terms.deadline)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reveal {
    /// As hex.
    secret: Secret,
    /// One for each of the commitment's `player_digests`, in the same order.
    #[serde(default, deserialize_with = "json::optional_list")]
    player_seeds: Vec<PlayerSeed>,
}

impl Intake {
    /// Stores a commitment, and says whether it is new.
    pub async fn commit(
        &self,
        asked: Commit,
        finder: &Finder,
    ) -> Result<(Commitment, bool), Refusal> {
        if let Some(receipt) = &asked.receipt {
            if !asked.asks_for(receipt) {
                return Err(FieldError::new("receipt", "is for other terms than these").into());
            }
            self.check_commitment_receipt(receipt)?;
        }
        let repeat = |first: Commitment| match asked.asks_for(&first.receipt) {
            true => Ok((first, false)),
            false => Err(Refusal::OtherTerms),
        };
        // The commit finds a repeat by itself, but that must not wait for Bitcoin to get there.
        if asked.receipt.is_none()
            && !finder.has_tip(max_tip_age(finder, asked.height.is_some()))
            && let Some(first) = self.store.commitment(asked.digest)?
        {
            return repeat(first);
        }
        let (commitment, committed) = match self.offer(&asked, finder).await {
            Ok(offered) => offered,
            // A repeat gets its receipt, though its block may exist by now or its deadline be over.
            Err(refusal) if asked.receipt.is_none() => {
                return self.store.commitment(asked.digest)?.map_or(Err(refusal), repeat);
            }
            Err(refusal) => return Err(refusal),
        };
        match committed {
            Committed::New => Ok((commitment, true)),
            Committed::Known(first) => repeat(*first),
            Committed::Unknown => Err(Refusal::NoCommitment),
            Committed::Closed => Err(Refusal::Frozen(commitment.receipt.terms.day)),
            Committed::GroupFull => Err(Refusal::GroupFull),
            Committed::GroupSize(size) => {
                Err(FieldError::new("group_size", format!("must be this group's, {size}")).into())
            }
        }
    }

    async fn offer(
        &self,
        asked: &Commit,
        finder: &Finder,
    ) -> Result<(Commitment, Committed), Refusal> {
        let reservation = self.reserve(1)?;
        let commitment = Commitment::new(match &asked.receipt {
            Some(receipt) => receipt.clone(),
            None => self.sign(asked, finder).await?,
        });
        let is_resent = asked.receipt.is_some();
        let step = DuelStep::Commit { commitment: commitment.clone().into(), is_resent };
        let committed =
            self.queue.add_duel(step, reservation).await.ok_or(Refusal::Overloaded)??;
        Ok((commitment, committed))
    }

    /// The receipt for a commitment that arrives now, if its terms are sound and its day is played.
    async fn sign(&self, asked: &Commit, finder: &Finder) -> Result<DuelReceipt, Refusal> {
        let keys = self.keys()?;
        let tip = tip(finder, asked.height.is_some()).await?;
        let now = self.clock.now();
        let terms = Terms {
            board: self.cache.board.clone(),
            day: now.day(),
            digest: asked.digest,
            tip_height: tip.height,
            tip_hash: tip.header.hash(),
            height: asked.height,
            group: asked.group.clone(),
            group_size: asked.group_size,
            deadline: asked.deadline.unwrap_or(now + DEFAULT_DEADLINE),
            received_at: now,
        };
        terms.check()?;
        if terms.day < self.cache.first_day {
            return Err(Refusal::Pending(terms.day));
        }
        // A day that does not open is never sealed, so a receipt for it could not be honoured.
        if self.cache.day(terms.day).state.opening().is_none() {
            match self.store.known_terms()?.decide(terms.day) {
                Decision::Skip(why) => return Err(Refusal::Unplayable(terms.day, why)),
                Decision::Wait(_) => return Err(Refusal::Pending(terms.day)),
                Decision::Announced(_) | Decision::NotAnnounced => {}
            }
        }
        Ok(DuelReceipt::sign(terms, asked.player_digests.clone(), keys.for_day(now.day())))
    }

    /// Makes a secret public, once its block is confirmed and its group is complete.
    pub async fn reveal(
        &self,
        digest: Digest,
        Reveal { secret, player_seeds }: Reveal,
    ) -> Result<Commitment, Refusal> {
        let reservation = self.reserve(1)?;
        let Commitment { receipt, block_hash, .. } =
            self.store.commitment(digest)?.ok_or(Refusal::NoCommitment)?;
        if secret.digest() != digest {
            return Err(Refusal::WrongSecret(FieldError::new(
                "secret",
                "its SHA-256 is not the digest",
            )));
        }
        receipt.player_digests.check(&player_seeds).map_err(Refusal::WrongSecret)?;
        // Neither condition can become false again, so they need not share the write's transaction.
        if let (Some(height), None) = (receipt.terms.height, block_hash) {
            return Err(Refusal::BlockUnconfirmed(height));
        }
        if let (Some(group), Some(size)) = (&receipt.terms.group, receipt.terms.group_size) {
            let members = self.store.group_members(group)?.len();
            if members < size as usize {
                return Err(Refusal::GroupIncomplete { members, size });
            }
        }
        let step = DuelStep::Reveal { secret, player_seeds, at: self.clock.now() };
        match self.queue.add_duel(step, reservation).await.ok_or(Refusal::Overloaded)?? {
            Committed::Known(revealed) => Ok(*revealed),
            _ => Err(Refusal::NoCommitment),
        }
    }
}

fn max_tip_age(finder: &Finder, must_be_fresh: bool) -> Duration {
    finder.settings().poll_interval * if must_be_fresh { 1 } else { MAX_TIP_AGE_POLLS }
}

async fn tip(finder: &Finder, must_be_fresh: bool) -> Result<Block, Refusal> {
    let tip = finder.tip(max_tip_age(finder, must_be_fresh)).await;
    tip.or_else(|why| finder.known_tip().filter(|_| !must_be_fresh).ok_or(Refusal::NoTip(why)))
}
