//! Building replies.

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
