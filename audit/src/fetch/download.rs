//! A reply from the operator's server or any static host, as a stream.

use std::error::Error;
use std::io::{self, Read};
use std::time::Duration;

use fairplay_chain_clients::{Route, TransportError, http_client_with};
use fairplay_io::Endpoint;
use futures_util::TryStreamExt;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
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
    #[error(transparent)]
    Request(TransportError),
    #[error("the download from {host} was cut short: {cause}")]
    CutShort { host: String, cause: TransportError },
    #[error("an HTML page in place of data")]
    Html,
    #[error("the day is not frozen yet")]
    NotFrozen,
    #[error("HTTP {0}{1}")]
    Status(StatusCode, Route),
}

/// Asks for `url`, and gives the body. Reading that blocks.
pub async fn start(url: &Endpoint) -> Result<impl Read + Send + use<>, Unreadable> {
    let (url, response) = follow_redirects(url.clone()).await?;
    let host = url.host().to_owned();
    let route = Route::of_reply(response.url());
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_html = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    // Some hosts answer every unknown path with their front page, and buckets answer it with 403.
    let (kind, cause) = match response.status() {
        StatusCode::OK if is_html => (Kind::NotFound, DownloadError::Html),
        StatusCode::OK => {
            let chunks = response.bytes_stream().map_err(move |cause| {
                let cause = TransportError::new(&route, cause);
                io::Error::other(DownloadError::CutShort { host: host.clone(), cause })
            });
            return Ok(SyncIoBridge::new(StreamReader::new(chunks)));
        }
        status @ (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) => {
            (Kind::NotFound, DownloadError::Status(status, route))
        }
        StatusCode::ACCEPTED => (Kind::Unavailable, DownloadError::NotFrozen),
        status => (Kind::Unavailable, DownloadError::Status(status, route)),
    };
    Err(Unreadable::new(kind, Some(&host), cause))
}

/// The last URL asked, and its reply. Static hosts rely on redirects.
///
/// They are followed here because reqwest compares each hop only with the one before it, and so
/// sends the first URL's login to a second host that redirects to itself.
async fn follow_redirects(mut url: Endpoint) -> Result<(Endpoint, Response), Unreadable> {
    let client = http_client_with(|builder| {
        builder.redirect(Policy::none()).connect_timeout(SILENCE).read_timeout(SILENCE)
    });
    let broken = |url: &Endpoint, cause: reqwest::Error| {
        unavailable(
            url,
            DownloadError::Request(TransportError::new(&Route::to(url.expose()), cause)),
        )
    };
    let client = client.map_err(|cause| broken(&url, cause))?;
    for _ in 0..=MOST_REDIRECTS {
        let request = client.get(url.expose().clone()).header(ACCEPT_ENCODING, "gzip");
        let response = request.send().await.map_err(|cause| broken(&url, cause))?;
        match response.headers().get(LOCATION).and_then(|location| location.to_str().ok()) {
            Some(location) if response.status().is_redirection() => {
                url = redirect(&url, location).map_err(|cause| unavailable(&url, cause))?;
            }
            _ => return Ok((url, response)),
        }
    }
    Err(unavailable(&url, RedirectError::TooMany))
}

/// A hostile server must not be able to point the auditor at services on the auditor's own machine.
fn redirect(from: &Endpoint, location: &str) -> Result<Endpoint, RedirectError> {
    let to = from.expose().join(location).ok().and_then(|url| url.as_str().parse().ok());
    let to: Endpoint = to.ok_or(RedirectError::NotHttp)?;
    if to.is_loopback() && !from.is_loopback() {
        return Err(RedirectError::ToLoopback);
    }
    Ok(to)
}

fn unavailable(url: &Endpoint, cause: impl Error + Send + Sync + 'static) -> Unreadable {
    Unreadable::new(Kind::Unavailable, Some(url.host()), cause)
}

#[cfg(test)]
#[test]
fn a_redirect_stays_on_the_web_and_off_this_machine() {
    let follow = |from: &str, location| {
        redirect(&from.parse().unwrap(), location).map(|to| to.expose().to_string())
    };
    let mirror = "https://ann:secret@mirror.example/days/a";
    assert_eq!(follow(mirror, "b").unwrap(), "https://ann:secret@mirror.example/days/b");
    assert_eq!(follow(mirror, "//cdn.example/b").unwrap(), "https://cdn.example/b");
    assert_eq!(follow("http://localhost/a", "http://127.0.0.1/b").unwrap(), "http://127.0.0.1/b");
    assert_eq!(follow(mirror, "file:///b"), Err(RedirectError::NotHttp));
    assert_eq!(follow(mirror, "http://127.0.0.1/b"), Err(RedirectError::ToLoopback));
}
