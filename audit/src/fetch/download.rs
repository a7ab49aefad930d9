//! A reply from the operator's server or any static host, as a stream.

use std::error::Error;
use std::fmt;
use std::io::{self, Cursor};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::{Route, TransportError, http_client_with};
use fairplay_io::Endpoint;
use futures_util::TryStreamExt;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use tokio::time::timeout;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::error::{Kind, Unreadable};
use super::limits::Limits;
use super::origin::Stream;

/// How long a server may stay silent.
const SILENCE: Duration = Duration::from_secs(20);
/// How long it may take to begin the body, with all its redirects.
const HEAD_TIME: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 8;

#[derive(Debug, PartialEq, thiserror::Error)]
enum RedirectError {
    #[error("redirects more than {MOST_REDIRECTS} times")]
    TooMany,
    #[error("redirects to something that is no HTTP URL")]
    NotHttp,
    #[error("redirects to this machine")]
    ToLoopback,
    #[error("redirects to plain HTTP, or to a private address")]
    Insecure,
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error(transparent)]
    Request(TransportError),
    #[error("the download from {host} was cut short: {cause}")]
    CutShort { host: String, cause: TransportError },
    #[error("no reply within {} seconds", HEAD_TIME.as_secs())]
    Slow,
    #[error("an HTML page in place of data")]
    Html,
    #[error("the day is not frozen yet")]
    NotFrozen,
    #[error("HTTP {0}{1}")]
    Status(StatusCode, Route),
}

type StandIn = Arc<dyn Fn(&Endpoint) -> (u16, Vec<u8>) + Send + Sync>;

/// How a server is reached.
#[derive(Clone, Default)]
pub struct Access {
    /// Whether its replies may count against the operator, so that none may come by plain HTTP
    /// from another machine.
    pub must_be_secure: bool,
    pub limits: Option<Limits>,
    pub stand_in: Option<StandIn>,
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

/// Asks for `url`, and gives the body. Reading that blocks.
pub async fn start(url: &Endpoint, access: &Access) -> Result<Stream, Unreadable> {
    if let Some(stand_in) = &access.stand_in {
        let (status, body) = stand_in(url);
        let status = StatusCode::from_u16(status).map_err(|cause| unavailable(url, cause))?;
        require_data(url, status, false, Route::to(url.expose()))?;
        return Ok(Box::new(Cursor::new(body)));
    }
    let reply = timeout(HEAD_TIME, follow_redirects(url.clone(), access.must_be_secure));
    let (url, response) = reply.await.map_err(|_| unavailable(url, DownloadError::Slow))??;
    let route = Route::of_reply(response.url());
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_html = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    require_data(&url, response.status(), is_html, route.clone())?;
    let chunks = response.bytes_stream().map_err(move |cause| {
        let cause = TransportError::new(&route, cause);
        io::Error::other(DownloadError::CutShort { host: url.host().into(), cause })
    });
    Ok(Box::new(SyncIoBridge::new(StreamReader::new(chunks))))
}

fn require_data(
    url: &Endpoint,
    status: StatusCode,
    is_html: bool,
    route: Route,
) -> Result<(), Unreadable> {
    // Some hosts answer every unknown path with their front page, and buckets answer it with 403.
    let (kind, cause) = match status.as_u16() {
        200 if is_html => (Kind::NotFound, DownloadError::Html),
        200 => return Ok(()),
        202 => (Kind::Unavailable, DownloadError::NotFrozen),
        // These say: the proxy wants a login, too slow, too early, and too many.
        407 | 408 | 425 | 429 | 500.. => (Kind::Unavailable, DownloadError::Status(status, route)),
        _ => (Kind::NotFound, DownloadError::Status(status, route)),
    };
    Err(Unreadable::new(kind, Some(url.host()), cause))
}

/// The last URL asked, and its reply. Static hosts rely on redirects.
///
/// They are followed here because reqwest compares each hop only with the one before it, and so
/// sends the first URL's login to a second host that redirects to itself.
async fn follow_redirects(
    mut url: Endpoint,
    must_be_secure: bool,
) -> Result<(Endpoint, Response), Unreadable> {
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
                url = redirect(&url, location, must_be_secure)
                    .map_err(|cause| unavailable(&url, cause))?;
            }
            _ => return Ok((url, response)),
        }
    }
    Err(unavailable(&url, RedirectError::TooMany))
}

/// A hostile server must not be able to point the auditor at services on the auditor's own machine.
fn redirect(
    from: &Endpoint,
    location: &str,
    must_be_secure: bool,
) -> Result<Endpoint, RedirectError> {
    let to = from.expose().join(location).ok().and_then(|url| url.as_str().parse().ok());
    let to: Endpoint = to.ok_or(RedirectError::NotHttp)?;
    if to.is_loopback() && !from.is_loopback() {
        return Err(RedirectError::ToLoopback);
    }
    if must_be_secure && !to.is_loopback() && !is_public_https(&to) {
        return Err(RedirectError::Insecure);
    }
    Ok(to)
}

/// Whether it is HTTPS, and no address of the auditor's own machine or network.
pub fn is_public_https(url: &Endpoint) -> bool {
    let host = url.expose().host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_private = |address: IpAddr| match address.to_canonical() {
        IpAddr::V4(it) => {
            it.is_loopback() || it.is_unspecified() || it.is_private() || it.is_link_local()
        }
        IpAddr::V6(it) => {
            it.is_loopback()
                || it.is_unspecified()
                || it.is_unique_local()
                || it.is_unicast_link_local()
        }
    };
    url.expose().scheme() == "https" && !url.is_loopback() && !host.parse().is_ok_and(is_private)
}

fn unavailable(url: &Endpoint, cause: impl Error + Send + Sync + 'static) -> Unreadable {
    Unreadable::new(Kind::Unavailable, Some(url.host()), cause)
}

#[cfg(test)]
#[test]
fn a_redirect_stays_on_the_web_and_off_this_machine() {
    let follow = |from: &str, location| {
        redirect(&from.parse().unwrap(), location, false).map(|to| to.expose().to_string())
    };
    let mirror = "https://ann:secret@mirror.example/days/a";
    assert_eq!(follow(mirror, "b").unwrap(), "https://ann:secret@mirror.example/days/b");
    assert_eq!(follow(mirror, "//cdn.example/b").unwrap(), "https://cdn.example/b");
    assert_eq!(follow("http://localhost/a", "http://127.0.0.1/b").unwrap(), "http://127.0.0.1/b");
    assert_eq!(follow(mirror, "file:///b"), Err(RedirectError::NotHttp));
    assert_eq!(follow(mirror, "http://127.0.0.1/b"), Err(RedirectError::ToLoopback));

    let from_site = |location| redirect(&mirror.parse().unwrap(), location, true).map(drop);
    assert_eq!(from_site("//cdn.example/b"), Ok(()));
    for location in [
        "http://cdn.example/b",
        "//10.0.0.1/",
        "//0.0.0.0/",
        "//[::ffff:192.168.0.1]/",
        "//[fd00::1]/",
    ] {
        assert_eq!(from_site(location), Err(RedirectError::Insecure), "{location}");
    }
}
