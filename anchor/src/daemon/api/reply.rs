//! Building replies. One that says nothing about caching is not cached.

use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use serde::Serialize;

pub type Reply = Result<Response, super::Problem>;

pub fn json(value: &impl Serialize) -> Response {
    raw_json(serde_json::to_vec(value).expect("replies have only string keys").into())
}

pub fn raw_json(json: Bytes) -> Response {
    typed("application/json", json)
}

pub fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// For what is finished. An hour, and not for ever, because a testnet can be reset.
pub fn cached_if(finished: bool, mut response: Response) -> Response {
    if finished {
        response
            .headers_mut()
            .insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=3600"));
    }
    response
}
