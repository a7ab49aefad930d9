//! Commit and reveal.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use fairplay_chain_clients::bitcoin::Block;
use fairplay_protocol::commitment::{CommitmentReceipt, Secret, Terms};
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::{Digest, FieldError, Height, Label, Timestamp, json};
use serde::Deserialize;
use utoipa::ToSchema;

use super::reply::{self, Reply};
use super::request::{Authorized, Segment};
use super::{App, Code, Problem, State};
use crate::daemon::intake::Refusal;
use crate::day::Decision;
use crate::publish::commitment_record;
use crate::store::{Commitment, Committed, Store};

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
    /// The receipt that it got before, when it is sent again after a restore.
    receipt: Option<CommitmentReceipt>,
}

impl Commit {
    fn asks_for(&self, terms: &Terms) -> bool {
        (self.digest, self.height, &self.group, self.group_size)
            == (terms.digest, terms.height, &terms.group, terms.group_size)
            && self.deadline.is_none_or(|deadline| deadline == terms.deadline)
    }
}

/// Commits to a secret. Sending the same terms again is safe.
#[utoipa::path(post, path = "/v1/commitments", operation_id = "postCommitment", request_body = Commit, security(("token" = [])), responses(
    (status = 201, body = CommitmentRecord),
    (status = 200, body = CommitmentRecord, description = "A repeat"),
    (status = "default", body = Problem, content_type = "application/problem+json"),
))]
pub async fn post(app: State, body: Authorized) -> Reply {
    let asked: Commit = json::object(body.text())?;
    if let Some(receipt) = &asked.receipt {
        if !asked.asks_for(&receipt.terms) {
            return Err(FieldError::new("receipt", "is for other terms than these").into());
        }
        app.intake.check_commitment_receipt(receipt)?;
    }
    // A repeat is answered first: by now its block may exist, or its deadline have passed.
    let known = app.with_store(|store| store.commitment(asked.digest)).await?;
    if let Some(first) = known.filter(|_| asked.receipt.is_none()) {
        return repeat(&app, &asked, first).await;
    }
    let _reservation = app.intake.reserve(1)?;
    let receipt = match &asked.receipt {
        Some(receipt) => receipt.clone(),
        None => sign(&app, &asked).await?,
    };
    let day = receipt.terms.day;
    let commitment = Commitment { receipt, block_hash: None, revealed: None };
    let is_resent = asked.receipt.is_some();
    match app.with_store(|store| store.add_commitment(&commitment, is_resent)).await? {
        Committed::New => {
            Ok((StatusCode::CREATED, record(&app, commitment).await?).into_response())
        }
        Committed::Known(first) => repeat(&app, &asked, *first).await,
        Committed::Closed => Err(Refusal::Frozen(day).into()),
        Committed::GroupFull => {
            Err(Problem::new(Code::GroupFull, "this group has all its members"))
        }
        Committed::GroupSize(size) => {
            Err(FieldError::new("group_size", format!("must be this group's, {size}")).into())
        }
    }
}

/// The receipt for a commitment that arrives now, if its terms are sound and its day is played.
async fn sign(app: &App, asked: &Commit) -> Result<CommitmentReceipt, Problem> {
    let keys = app.intake.keys()?;
    let tip = tip(app, asked.height.is_some()).await?;
    let now = app.clock.now();
    let terms = Terms {
        board: app.cache.board.clone(),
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
    if terms.day < app.cache.first_day {
        return Err(Refusal::Pending(terms.day).into());
    }
    // A day that does not open is never sealed, so a receipt for it could not be honoured.
    if app.cache.day(terms.day).state.opening().is_none() {
        match app.with_store(Store::known_terms).await?.decide(terms.day) {
            Decision::Skip(why) => return Err(Refusal::Unplayable(terms.day, why).into()),
            Decision::Wait(_) => return Err(Refusal::Pending(terms.day).into()),
            Decision::Announced(_) | Decision::NotAnnounced => {}
        }
    }
    Ok(terms.sign(keys.for_day(now.day())))
}

async fn tip(app: &App, must_be_fresh: bool) -> Result<Block, Problem> {
    let polls = if must_be_fresh { 1 } else { MAX_TIP_AGE_POLLS };
    let tip = app.finder.tip(app.settings.bitcoin.poll_interval * polls).await;
    tip.or_else(|why| {
        app.finder
            .known_tip()
            .filter(|_| !must_be_fresh)
            .ok_or_else(|| Problem::new(Code::TipUnavailable, why))
    })
}

async fn repeat(app: &App, asked: &Commit, first: Commitment) -> Reply {
    if !asked.asks_for(&first.receipt.terms) {
        return Err(Problem::new(
            Code::Conflict,
            "this digest is already committed on other terms",
        ));
    }
    record(app, first).await
}

/// All that is public about a commitment.
#[utoipa::path(get, path = "/v1/commitments/{digest}", operation_id = "getCommitment", params(("digest" = Digest, Path)), responses(
    (status = 200, body = CommitmentRecord),
    (status = "default", body = Problem, content_type = "application/problem+json"),
))]
pub async fn one(app: State, Segment(digest): Segment<Digest>) -> Reply {
    record(&app, app.with_store(|store| store.commitment(digest)).await?.ok_or_else(unknown)?).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reveal {
    /// As hex.
    secret: Secret,
}

/// Makes a secret public, once its block is confirmed and its group is complete.
#[utoipa::path(post, path = "/v1/commitments/{digest}/reveal", operation_id = "revealCommitment", params(("digest" = Digest, Path)), request_body = Reveal, security(("token" = [])), responses(
    (status = 200, body = CommitmentRecord),
    (status = "default", body = Problem, content_type = "application/problem+json"),
))]
pub async fn reveal(app: State, Segment(digest): Segment<Digest>, body: Authorized) -> Reply {
    let Reveal { secret } = json::object(body.text())?;
    let Commitment { receipt, block_hash, .. } =
        app.with_store(|store| store.commitment(digest)).await?.ok_or_else(unknown)?;
    if secret.digest() != digest {
        return Err(Problem::new(Code::WrongSecret, "secret: its SHA-256 is not the digest")
            .field("secret"));
    }
    // Neither condition can become false again, so they need not share the write's transaction.
    if let (Some(height), None) = (receipt.terms.height, block_hash) {
        return Err(Problem::new(Code::TooEarly, format!("block {height} is not confirmed yet")));
    }
    if let (Some(group), Some(size)) = (&receipt.terms.group, receipt.terms.group_size) {
        let members = app.with_store(|store| store.group_members(group)).await?.len();
        if members < size as usize {
            return Err(Problem::new(
                Code::TooEarly,
                format!("only {members} of the group's {size} members are in"),
            ));
        }
    }
    let revealed = app.with_store(|store| store.reveal(&secret, app.clock.now())).await?;
    record(&app, revealed.ok_or_else(unknown)?).await
}

async fn record(app: &App, commitment: Commitment) -> Reply {
    let entry = app.cache.day(commitment.receipt.terms.day);
    let now = app.clock.now();
    Ok(reply::json(
        &app.with_store(|store| commitment_record(store, &entry.state, commitment, now)).await?,
    ))
}

fn unknown() -> Problem {
    Problem::new(Code::NotFound, "no commitment has this digest")
}
