//! A reply from the operator's server or any static host, as a stream.

use std::io::{self, Read};
use std::time::Duration;

use bytes::Bytes;
use fairplay_chain_clients::http_client;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::{Response, StatusCode};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::Unreadable;
use crate::settings::Endpoint;

/// How long a server may stay silent. A whole download may take any time.
const SILENCE: Duration = Duration::from_secs(20);
const MOST_REDIRECTS: usize = 8;

/// Reading it blocks, so do that inside `blocking`.
pub struct Download {
    host: String,
    response: Response,
    unread: Bytes,
    runtime: Handle,
}

impl Download {
    /// Follows redirects, which static hosts rely on.
    pub async fn start(url: &Endpoint) -> Result<Self, Unreadable> {
        let client = http_client().map_err(|error| Unreadable::Unavailable(error.to_string()))?;
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let host = host(&url);
            let unavailable = |why: &str| Unreadable::Unavailable(format!("{host}: {why}"));
            let request = client.get(url.expose().clone()).header(ACCEPT_ENCODING, "gzip");
            let reply =
                timeout(SILENCE, request.send()).await.map_err(|_| unavailable("timed out"))?;
            let response = reply.map_err(|error| unavailable(&cause(error)))?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            match (status, header(LOCATION)) {
                (_, Some(location)) if status.is_redirection() => {
                    url = redirect(&url, location).map_err(unavailable)?
                }
                // Some hosts answer every unknown path with their front page, and buckets with 403.
                (StatusCode::OK, _)
                    if header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) =>
                {
                    return Err(Unreadable::NotFound(format!(
                        "{host}: an HTML page in place of data"
                    )));
                }
                (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN, _) => {
                    return Err(Unreadable::NotFound(format!("{host}: HTTP {status}")));
                }
                (StatusCode::OK, _) => {
                    return Ok(Self {
                        host,
                        response,
                        unread: Bytes::new(),
                        runtime: Handle::current(),
                    });
                }
                (StatusCode::ACCEPTED, _) => return Err(unavailable("the day is not frozen yet")),
                _ => return Err(unavailable(&format!("HTTP {status}"))),
            }
        }
        Err(Unreadable::Unavailable(format!(
            "{}: redirects more than {MOST_REDIRECTS} times",
            host(&url)
        )))
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let cut = |why: String| {
                io::Error::other(format!("the download from {} was cut short: {why}", self.host))
            };
            let chunk =
                self.runtime.block_on(async { timeout(SILENCE, self.response.chunk()).await });
            match chunk.map_err(|_| cut("timed out".into()))?.map_err(|error| cut(cause(error)))? {
                Some(chunk) => self.unread = chunk,
                None => return Ok(0),
            }
        }
        let part = self.unread.split_to(self.unread.len().min(buffer.len()));
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}

fn redirect(from: &Endpoint, location: &str) -> Result<Endpoint, &'static str> {
    let to = from
        .expose()
        .join(location)
        .ok()
        .and_then(|url| Endpoint::try_from(String::from(url)).ok());
    let to = to.ok_or("redirects to something that is no HTTP URL")?;
    if to.is_loopback() && !from.is_loopback() {
        return Err("redirects to this machine");
    }
    Ok(to)
}

/// The rest of a URL may hold a password or a token.
pub fn host(url: &Endpoint) -> String {
    url.expose().authority().rsplit('@').next().unwrap_or_default().into()
}

fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

#[cfg(test)]
#[test]
fn a_redirect_stays_on_the_web_and_leaves_the_password_behind() {
    let from = Endpoint::try_from("https://ann:secret@mirror.example/days/a".to_owned()).unwrap();
    let follow = |location| redirect(&from, location).map(|to| to.expose().to_string());
    assert_eq!(follow("b").unwrap(), "https://ann:secret@mirror.example/days/b");
    assert_eq!(follow("//cdn.example/b").unwrap(), "https://cdn.example/b");
    assert!(follow("file:///b").is_err() && follow("http://127.0.0.1/b").is_err());
    assert_eq!(host(&from), "mirror.example");
}
