//! Errors as RFC 9457 problem documents.

use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fairplay_protocol::{FieldError, json};
use serde::Serialize;
use utoipa::ToSchema;

use super::reply;
use crate::daemon::intake::Refusal;
use crate::store;

/// What went wrong. Programs may rely on these names, and more may be added.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    NotReady,
    Malformed,
    Unauthorized,
    NotFound,
    MethodNotAllowed,
    TooSlow,
    DayFrozen,
    Conflict,
    AlreadyPlayed,
    GroupFull,
    TooEarly,
    TooLarge,
    Invalid,
    ReplayMismatch,
    ReplayRefused,
    WrongSecret,
    RateLimited,
    Damaged,
    DayPending,
    Overloaded,
    StoreUnavailable,
    EngineUnavailable,
    TipUnavailable,
    KeyOutdated,
    TooLate,
    ReplayFailed,
}

impl Code {
    fn status(self) -> StatusCode {
        use Code::*;
        match self {
            NotReady => StatusCode::ACCEPTED,
            Malformed => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            NotFound => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            TooSlow => StatusCode::REQUEST_TIMEOUT,
            DayFrozen | Conflict | AlreadyPlayed | GroupFull | TooEarly | TooLate => {
                StatusCode::CONFLICT
            }
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Invalid | ReplayMismatch | ReplayRefused | ReplayFailed | WrongSecret => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Damaged => StatusCode::INTERNAL_SERVER_ERROR,
            DayPending | Overloaded | StoreUnavailable | EngineUnavailable | TipUnavailable
            | KeyOutdated => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn retry_after(self) -> Option<u64> {
        match self {
            Self::NotReady => Some(60),
            Self::DayPending | Self::TipUnavailable | Self::KeyOutdated => Some(5),
            Self::Overloaded | Self::StoreUnavailable | Self::EngineUnavailable => Some(1),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    code: Code,
    detail: String,
    /// The field at fault, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// Seconds to wait before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
}

impl Problem {
    pub fn new(code: Code, detail: impl ToString) -> Self {
        let status = code.status();
        let detail = detail.to_string();
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            title,
            status: status.as_u16(),
            code,
            detail,
            field: None,
            retry_after: code.retry_after(),
        }
    }

    pub fn field(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait.as_secs() + 1), ..self }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), reply::json(&self)).into_response();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        headers.extend(self.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        if self.code == Code::Unauthorized {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        if let store::Error::Damaged(_) = error {
            tracing::error!("{error}; run `fairplay check`");
            return Self::new(Code::Damaged, error);
        }
        // The cause may name a path or a host, so it is for the log alone.
        tracing::debug!("a request failed, because {error}");
        Self::new(Code::StoreUnavailable, "the database is unavailable")
    }
}

impl From<FieldError> for Problem {
    fn from(error: FieldError) -> Self {
        Self::new(Code::Invalid, &error).field(error.field)
    }
}

impl From<json::Error> for Problem {
    fn from(error: json::Error) -> Self {
        let code = if error.malformed { Code::Malformed } else { Code::Invalid };
        Self { field: error.field.clone(), ..Self::new(code, error) }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let because = |code| Self::new(code, &refusal);
        match &refusal {
            Refusal::Invalid(error) => error.clone().into(),
            Refusal::Store(error) => error.clone().into(),
            Refusal::Pending(_) => because(Code::DayPending),
            Refusal::Frozen(_) => because(Code::DayFrozen),
            Refusal::TooLate(..) | Refusal::Unplayable(..) => because(Code::TooLate),
            Refusal::Conflict(..) | Refusal::OtherTerms => because(Code::Conflict),
            Refusal::GroupFull => because(Code::GroupFull),
            Refusal::NoTip(_) => because(Code::TipUnavailable),
            Refusal::NoCommitment => because(Code::NotFound),
            Refusal::WrongSecret(error) => because(Code::WrongSecret).field(error.field),
            Refusal::BlockUnconfirmed(_) | Refusal::GroupIncomplete { .. } => {
                because(Code::TooEarly)
            }
            Refusal::AlreadyPlayed(_) => because(Code::AlreadyPlayed),
            Refusal::RateLimited(wait) => because(Code::RateLimited).retry_after(*wait),
            Refusal::Mismatch { field, .. } => because(Code::ReplayMismatch).field(field),
            Refusal::Replay(_) => because(Code::ReplayRefused),
            Refusal::ReplayFails => because(Code::ReplayFailed),
            Refusal::Engine(_) => because(Code::EngineUnavailable),
            Refusal::Overloaded => because(Code::Overloaded),
            Refusal::KeyOutdated => because(Code::KeyOutdated),
        }
    }
}
