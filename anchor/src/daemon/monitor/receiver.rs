//! The server at `webhook.url`: one post to it, and what its answer means.

use std::time::Duration;

use fairplay_chain_clients::{Route, TransportError, http_client};
use fairplay_protocol::{Board, Timestamp};
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use url::Url;

use super::message::{Message, Status};
use crate::config::{self, WebhookFormat};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How much of a reply is searched for an error.
const LONGEST_REPLY: usize = 1024;

pub struct Receiver {
    client: reqwest::Client,
    /// It is a secret.
    url: Url,
    format: WebhookFormat,
}

/// The URL is a secret, so a message repeats neither it nor the reply.
#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error(transparent)]
    NoAnswer(TransportError),
    #[error("HTTP {status}{route}")]
    Status { status: StatusCode, retry_after: Option<Duration>, route: Route },
}

impl DeliveryError {
    /// Whether the same message would be refused again, however long we waited.
    pub fn is_final(&self) -> bool {
        let Self::Status { status, .. } = self else { return false };
        // These say: the proxy wants a login, too slow, too early, and too many.
        !status.is_server_error() && ![407, 408, 425, 429].contains(&status.as_u16())
    }

    /// What the operator can do about it.
    pub fn fix(&self) -> String {
        let (on_the_way, otherwise) = match self {
            Self::NoAnswer(error) => {
                (error.fix(), "check webhook.url, and that this machine can reach its host")
            }
            Self::Status { status, route, .. } => match status.as_u16() {
                300..=399 => {
                    (None, "redirects are not followed, so put the final URL in webhook.url")
                }
                401 | 403 | 404 | 410 => {
                    (None, "check webhook.url; the chat may have deleted or replaced that webhook")
                }
                _ if self.is_final() => (None, "set webhook.format to the service at webhook.url"),
                _ => (route.fix(), "try again later"),
            },
        };
        on_the_way.unwrap_or_else(|| otherwise.into())
    }
}

impl Receiver {
    /// `None` if the settings name no URL.
    pub fn new(settings: &config::Webhook) -> Result<Option<Self>, config::Error> {
        let Some(url) = &settings.url else { return Ok(None) };
        let mut url = url.expose().clone();
        // Unless it is asked to wait, Discord reports success even for a message that it loses.
        if settings.format == WebhookFormat::Discord
            && url.query_pairs().all(|(name, _)| name != "wait")
        {
            url.query_pairs_mut().append_pair("wait", "true");
        }
        let client = http_client().map_err(config::Error::HttpClient)?;
        Ok(Some(Self { client, url, format: settings.format }))
    }

    /// Posts an alert named `test`, in the same way as a real one.
    pub async fn post_test(&self, board: &Board, time: Timestamp) -> Result<(), DeliveryError> {
        let detail = "nothing is wrong; `fairplay doctor --send-test-alert` sent this".into();
        let contract = board.contract.to_string();
        self.post(&Message { alert: "test", status: Status::Firing, detail, contract, time }).await
    }

    pub async fn post(&self, message: &Message) -> Result<(), DeliveryError> {
        let request = message.write(self.format, self.client.post(self.url.clone()));
        let sent = request.timeout(TIMEOUT).send().await;
        let response = sent.map_err(|error| {
            DeliveryError::NoAnswer(TransportError::new(&Route::to(&self.url), error))
        })?;
        let retry_after = retry_after(&response);
        let mut status = response.status();
        if self.format == WebhookFormat::Teams && status == StatusCode::OK {
            status = status_in_body(response).await.unwrap_or(status);
        }
        if status.is_success() {
            Ok(())
        } else {
            Err(DeliveryError::Status { status, retry_after, route: Route::of_reply(&self.url) })
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// The older kind of Teams webhook answers 200 even when it fails, with the real status in its text.
async fn status_in_body(mut response: Response) -> Option<StatusCode> {
    let mut body = Vec::new();
    while body.len() < LONGEST_REPLY
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let body = String::from_utf8_lossy(&body);
    body.split_once("returned HTTP error ")?.1.get(..3)?.parse().ok()
}
