//! Reading requests: the token, the body within its limits, and the path and query.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::header;
use axum::http::request::Parts;
use fairplay_io::text;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::connections::Connection;
use super::{App, Code, Problem};

/// The body of a request that carried a good token.
pub struct Authorized {
    text: String,
    /// Counts against `http.max_buffered_bytes` until the request is answered.
    _memory: Option<OwnedSemaphorePermit>,
}

impl Authorized {
    pub fn text(&self) -> &str {
        text::trim(&self.text)
    }
}

impl FromRequest<Arc<App>> for Authorized {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let credentials =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let token = credentials
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if !token.is_some_and(|(_, token)| app.tokens.read().accepts(token.trim())) {
            return Err(Problem::new(
                Code::Unauthorized,
                "send a valid token as `Authorization: Bearer <token>`",
            ));
        }
        request.extensions().get::<Arc<Connection>>().into_iter().for_each(|it| it.note_writer());
        let timeout = app.settings.http.client_timeout;
        let too_slow =
            |_| Problem::new(Code::TooSlow, format!("the body did not arrive within {timeout:?}"));
        tokio::time::timeout(timeout, read(request.into_body(), app)).await.map_err(too_slow)?
    }
}

async fn read(mut body: axum::body::Body, app: &App) -> Result<Authorized, Problem> {
    let limit = app.settings.http.max_request_bytes;
    let too_large =
        || Problem::new(Code::TooLarge, format!("a request may have at most {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let mut memory = None::<OwnedSemaphorePermit>;
    while let Some(frame) = body.frame().await {
        let frame = frame
            .map_err(|error| Problem::new(Code::Malformed, format!("the body was cut: {error}")))?;
        let Ok(chunk) = frame.into_data() else { continue };
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        let more = app.slots.body_bytes.clone().try_acquire_many_owned(chunk.len() as u32);
        let more = more
            .map_err(|_| Problem::new(Code::Overloaded, "too many large requests are in flight"))?;
        match &mut memory {
            Some(held) => held.merge(more),
            None => memory = Some(more),
        }
        bytes.extend_from_slice(&chunk);
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| Problem::new(Code::Malformed, "the body is not UTF-8"))?;
    Ok(Authorized { text, _memory: memory })
}

/// The one variable part of a path.
pub struct Segment<T>(pub T);

impl<T: FromStr<Err: Display>, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let malformed =
            |why: &dyn Display| Problem::new(Code::Malformed, format!("in the path: {why}"));
        let Path(text) =
            Path::<String>::from_request_parts(parts, state).await.map_err(|e| malformed(&e))?;
        text.parse().map(Self).map_err(|e| malformed(&e))
    }
}

/// A query string.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&parts.uri)
            .map_err(|e| Problem::new(Code::Malformed, e.body_text()))?;
        Ok(Self(query.0))
    }
}

/// A page's length.
pub fn limit(asked: Option<usize>) -> Result<usize, Problem> {
    let broken = || Problem::new(Code::Malformed, "limit: must be from 1 to 1,000").field("limit");
    Some(asked.unwrap_or(50)).filter(|limit| (1..=1000).contains(limit)).ok_or_else(broken)
}
