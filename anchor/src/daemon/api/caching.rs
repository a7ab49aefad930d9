//! Not sending what a client has already, and compressing the rest.

use std::io::Write;

use axum::body::{Body, HttpBody};
use axum::http::response::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use fairplay_protocol::Digest;
use flate2::Compression;
use flate2::write::GzEncoder;

/// A reply that fits one packet gains nothing from being smaller.
const ONE_PACKET: usize = 1200;

/// A day, and not for ever, because a notice can still be added and a testnet can be reset.
const FINISHED: &str = "public, max-age=86400";

/// Lets caches keep a reply about something that is finished. No other reply is cached.
pub fn cached_if(is_finished: bool, mut response: Response) -> Response {
    if is_finished {
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static(FINISHED));
    }
    response
}

/// What a request says about the form of its reply.
pub struct Wishes {
    pub gzip: bool,
    /// The tags of the copies that the client has.
    tags: Vec<String>,
}

impl Wishes {
    pub fn of(headers: &HeaderMap) -> Self {
        let items = |name| {
            let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
            values.flat_map(|value| value.split(',')).map(str::trim)
        };
        let gzip = items(header::ACCEPT_ENCODING).any(|offer| {
            let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
            let refused = weight.trim().strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0));
            coding.trim().eq_ignore_ascii_case("gzip") && !refused
        });
        let tags = items(header::IF_NONE_MATCH).map(|tag| tag.trim_start_matches("W/").into());
        Self { gzip, tags: tags.collect() }
    }

    /// Gives a reply the ETag of `content`, which is all that decides its body. If the client has
    /// that already, the reply becomes a 304, and this is true.
    pub fn tag(&self, head: &mut Parts, content: &[u8]) -> bool {
        let tag = format!("\"{:.32}\"", Digest::of(content).to_string());
        // It is weak, because it stands for the reply with and without gzip.
        head.headers.extend(format!("W/{tag}").parse().map(|tag| (header::ETAG, tag)));
        let is_known = self.tags.iter().any(|theirs| *theirs == tag || theirs == "*");
        if is_known {
            head.status = StatusCode::NOT_MODIFIED;
            head.headers.remove(header::CONTENT_LENGTH);
        }
        is_known
    }
}

pub enum Content {
    Whole(Bytes),
    Stream(Body),
}

/// Tags a reply that may be cached, and compresses one that is large. A stream sees to both itself.
pub async fn finish(wishes: &Wishes, response: Response) -> (Parts, Content) {
    let (mut head, body) = response.into_parts();
    if body.size_hint().exact().is_none() {
        return (head, Content::Stream(body));
    }
    let mut bytes = axum::body::to_bytes(body, usize::MAX).await.expect("it is in memory");
    if head.status == StatusCode::OK {
        head.headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        let is_plain = !head.headers.contains_key(header::CONTENT_ENCODING);
        if head.headers.contains_key(header::CACHE_CONTROL) && wishes.tag(&mut head, &bytes) {
            bytes = Bytes::new();
        } else if wishes.gzip && is_plain && bytes.len() > ONE_PACKET {
            bytes = gzip(&bytes, Compression::fast()).into();
            head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            head.headers.remove(header::CONTENT_LENGTH);
        }
    }
    (head, Content::Whole(bytes))
}

pub fn gzip(content: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(content).and_then(|()| encoder.finish()).expect("a vector takes any bytes")
}
