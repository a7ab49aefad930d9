//! Commit and reveal.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::{Digest, json};

use super::reply::{self, Reply};
use super::request::{Authorized, Segment};
use super::{App, State};
use crate::daemon::intake::{Commit, Refusal, Reveal};
use crate::publish::commitment_record;
use crate::store::Commitment;

/// Commits to a secret. Sending the same terms again is safe.
#[utoipa::path(post, path = "/v1/commitments", operation_id = "postCommitment", request_body = Commit, security(("token" = [])), responses(
    (status = 201, body = CommitmentRecord, description = "It is stored, and its receipt is new"),
    (status = 200, body = CommitmentRecord, description = "A repeat"),
))]
pub async fn post(app: State, body: Authorized) -> Reply {
    let (commitment, is_new) = app.intake.commit(json::object(body.text())?, &app.finder).await?;
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, record(&app, commitment)?).into_response())
}

/// All that is public about a commitment.
#[utoipa::path(get, path = "/v1/commitments/{digest}", operation_id = "getCommitment", params(("digest" = Digest, Path)), responses(
    (status = 200, body = CommitmentRecord, description = "Its record"),
))]
pub async fn one(app: State, Segment(digest): Segment<Digest>) -> Reply {
    let found = app.store.commitment(digest)?;
    record(&app, found.ok_or(Refusal::NoCommitment)?)
}

/// Makes a secret public, once its block is confirmed and its group is complete.
#[utoipa::path(post, path = "/v1/commitments/{digest}/reveal", operation_id = "revealCommitment", params(("digest" = Digest, Path)), request_body = Reveal, security(("token" = [])), responses(
    (status = 200, body = CommitmentRecord, description = "Its record, with the secret and the dice"),
))]
pub async fn reveal(app: State, Segment(digest): Segment<Digest>, body: Authorized) -> Reply {
    let reveal = json::object(body.text())?;
    record(&app, app.intake.reveal(digest, reveal).await?)
}

fn record(app: &App, commitment: Commitment) -> Reply {
    let entry = app.cache.day(commitment.receipt.terms.day);
    Ok(reply::json(&commitment_record(&app.store, &entry.state, commitment, app.clock.now())?))
}
