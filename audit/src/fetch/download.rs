//! A reply from the operator's server or any static host, as a stream.

use std::io::{self, Read};
use std::time::Duration;

use fairplay_chain_clients::http_client_with;
use fairplay_io::Endpoint;
use futures_util::TryStreamExt;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use reqwest::redirect::Policy;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::error::{Kind, Unreadable};

/// How long a server may stay silent. A whole download may take any time.
const SILENCE: Duration = Duration::from_secs(20);
const MOST_REDIRECTS: usize = 8;

#[derive(Debug, PartialEq, thiserror::Error)]
enum RedirectError {
    #[error("redirects more than {MOST_REDIRECTS} times")]
    TooMany,
    #[error("redirects to something that is no HTTP URL")]
    NotHttp,
    #[error("redirects to this machine")]
    ToLoopback,
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error("{}", innermost(.0))]
    Request(reqwest::Error),
    #[error("the download from {host} was cut short: {}", innermost(.cause))]
    CutShort { host: String, cause: reqwest::Error },
    #[error("an HTML page in place of data")]
    Html,
    #[error("the day is not frozen yet")]
    NotFrozen,
    #[error("HTTP {0}")]
    Status(StatusCode),
}

/// Asks for `url`, and gives the body. Reading that blocks.
pub async fn start(url: &Endpoint) -> Result<impl Read + Send + use<>, Unreadable> {
    let broken = |cause: reqwest::Error| {
        let cause = DownloadError::Request(cause.without_url());
        Unreadable::new(Kind::Unavailable, Some(url.host()), cause)
    };
    let client = http_client_with(|builder| {
        // Static hosts rely on redirects. A `Referer` would tell the next host our URL's token.
        let policy = Policy::custom(|next| match check_redirect(next.previous(), next.url()) {
            Ok(()) => next.follow(),
            Err(why) => next.error(why),
        });
        builder.redirect(policy).referer(false).connect_timeout(SILENCE).read_timeout(SILENCE)
    });
    let request = client.map_err(broken)?.get(url.expose().clone()).header(ACCEPT_ENCODING, "gzip");
    let response = request.send().await.map_err(broken)?;

    let last_url = response.url().as_str().parse::<Endpoint>();
    let host = last_url.as_ref().unwrap_or(url).host().to_owned();
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_html = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    // Some hosts answer every unknown path with their front page, and buckets answer it with 403.
    let (kind, cause) = match response.status() {
        StatusCode::OK if is_html => (Kind::NotFound, DownloadError::Html),
        StatusCode::OK => {
            let chunks = response.bytes_stream().map_err(move |cause| {
                let cause = cause.without_url();
                io::Error::other(DownloadError::CutShort { host: host.clone(), cause })
            });
            return Ok(SyncIoBridge::new(StreamReader::new(chunks)));
        }
        status @ (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) => {
            (Kind::NotFound, DownloadError::Status(status))
        }
        StatusCode::ACCEPTED => (Kind::Unavailable, DownloadError::NotFrozen),
        status => (Kind::Unavailable, DownloadError::Status(status)),
    };
    Err(Unreadable::new(kind, Some(&host), cause))
}

/// A hostile server must not be able to point the auditor at services on the auditor's own machine.
fn check_redirect(previous: &[reqwest::Url], next: &reqwest::Url) -> Result<(), RedirectError> {
    let is_loopback = |url: &reqwest::Url| {
        let endpoint = url.as_str().parse::<Endpoint>();
        endpoint.map(|endpoint| endpoint.is_loopback()).map_err(|_| RedirectError::NotHttp)
    };
    if previous.len() > MOST_REDIRECTS {
        return Err(RedirectError::TooMany);
    }
    if is_loopback(next)? && previous.iter().any(|url| is_loopback(url) != Ok(true)) {
        return Err(RedirectError::ToLoopback);
    }
    Ok(())
}

/// The layers above the innermost cause say only that a request failed.
fn innermost(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".into();
    }
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
#[test]
fn a_redirect_stays_on_the_web_and_off_this_machine() {
    let follow = |from: &str, hops, to: &str| {
        check_redirect(&vec![from.parse().unwrap(); hops], &to.parse().unwrap())
    };
    let mirror = "https://mirror.example/days/a";
    assert_eq!(follow(mirror, MOST_REDIRECTS, "https://cdn.example/b"), Ok(()));
    assert_eq!(follow("http://localhost/a", 1, "http://127.0.0.1/b"), Ok(()));
    assert_eq!(follow(mirror, MOST_REDIRECTS + 1, mirror), Err(RedirectError::TooMany));
    assert_eq!(follow(mirror, 1, "file:///b"), Err(RedirectError::NotHttp));
    assert_eq!(follow(mirror, 1, "http://127.0.0.1/b"), Err(RedirectError::ToLoopback));
}
