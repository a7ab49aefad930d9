//! Posting runs.

use std::fmt;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use fairplay_protocol::{Day, Fingerprint, Receipt, Submission, json};
use serde::Serialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::reply::{self, Reply};
use super::request::Authorized;
use super::{App, Code, Problem, State};
use crate::daemon::intake::{Outcome, off_thread};

/// More than any receipt takes.
const RECEIPT_BYTES: usize = 2048;

#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the body, which is parsed run by run")]
enum Posted {
    One(Box<Submission>),
    Many(Vec<Submission>),
}

#[derive(Serialize, ToSchema)]
pub struct Stored {
    /// Only in an array: 201, or 200 for a repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    fingerprint: Fingerprint,
    day: Day,
    receipt: Receipt,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Item {
    Stored(Stored),
    Refused(Problem),
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Answer)]
enum RepeatOrBatch {
    Repeat(Box<Stored>),
    Batch(Vec<Item>),
}

/// Stores a run, or an array of them. Each is on disk before the reply, and sending again is safe.
#[utoipa::path(post, path = "/v1/runs", operation_id = "postRuns", request_body = Posted, security(("token" = [])), responses(
    (status = 201, body = Stored, description = "It is stored, and its receipt is new"),
    (status = 200, body = RepeatOrBatch, description = "A repeat, or one result for each run of an array"),
))]
pub async fn post(app: State, body: Authorized) -> Reply {
    let text = body.text();
    if !text.starts_with('[') {
        let outcome = app.intake.submit(vec![parse(&app, text)?]).await?.pop();
        return Ok(match stored(outcome.expect("there is one outcome for each run"))? {
            (StatusCode::OK, stored) => reply::json(&RepeatOrBatch::Repeat(stored.into())),
            (status, stored) => (status, reply::json(&stored)).into_response(),
        });
    }

    let mut submissions = Vec::new();
    let mut faults = Vec::new();
    off_thread(text.len() / 1024, || {
        for item in split(text, app.settings.http.max_batch)? {
            faults
                .push(parse(&app, item.get()).map(|submission| submissions.push(submission)).err());
        }
        Ok::<(), Problem>(())
    })?;
    let mut outcomes = app.intake.submit(submissions).await?.into_iter().map(stored);
    let item = |fault: Option<Problem>| match fault.map(Err).or_else(|| outcomes.next())? {
        Ok((status, stored)) => {
            Some(Item::Stored(Stored { status: Some(status.as_u16()), ..stored }))
        }
        Err(problem) => Some(Item::Refused(problem)),
    };
    Ok(off_thread(faults.len(), || {
        reply::json(&RepeatOrBatch::Batch(faults.into_iter().filter_map(item).collect()))
    }))
}

fn parse(app: &App, text: &str) -> Result<Submission, Problem> {
    let limit = app.settings.http.max_run_bytes;
    let too_large =
        || Problem::new(Code::TooLarge, format!("a run may have at most {limit} bytes"));
    if text.len() <= limit {
        return Ok(json::object(text)?);
    }
    // A run that was at the limit must be able to come back with its receipt.
    let resent = (text.len() - limit <= RECEIPT_BYTES).then(|| json::object(text).ok()).flatten();
    resent.filter(Submission::has_receipt).ok_or_else(too_large)
}

fn stored(outcome: Outcome) -> Result<(StatusCode, Stored), Problem> {
    let accepted = outcome?;
    let status = if accepted.is_new { StatusCode::CREATED } else { StatusCode::OK };
    let receipt = accepted.receipt;
    Ok((
        status,
        Stored { status: None, fingerprint: receipt.fingerprint, day: receipt.day, receipt },
    ))
}

/// An array's items, unparsed. A long array costs no memory for the items beyond `most`.
fn split(text: &str, most: usize) -> Result<Vec<&RawValue>, Problem> {
    struct Items(usize);

    impl<'de> Visitor<'de> for Items {
        type Value = Option<Vec<&'de RawValue>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array of runs")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = array.next_element()? {
                if items.len() == self.0 {
                    return IgnoredAny.visit_seq(array).map(|_| None);
                }
                items.push(item);
            }
            Ok(Some(items))
        }
    }

    let mut json = serde_json::Deserializer::from_str(text);
    let items = json.deserialize_seq(Items(most)).and_then(|items| json.end().map(|()| items));
    items.map_err(|error| Problem::new(Code::Malformed, format!("not JSON: {error}")))?.ok_or_else(
        || Problem::new(Code::TooLarge, format!("an array may have at most {most} runs")),
    )
}
