//! Tells a URL when an alert starts and when it ends.
//!
//! Nothing here is stored. After a restart the alerts that hold are told again.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::time::Duration;

use fairplay_chain_clients::http_client;
use fairplay_io::Endpoint;
use fairplay_protocol::Board;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::alerts::Alert;
use super::snapshot::Snapshot;
use crate::config::{self, Settings};
use crate::sys::root_cause;

const TIMEOUT: Duration = Duration::from_secs(10);
/// In poll intervals.
const LONGEST_PAUSE: u32 = 64;
/// How many messages may wait for the receiver. Beyond that the oldest go.
const BACKLOG: usize = 100;

pub struct Webhook {
    client: reqwest::Client,
    url: Endpoint,
    contract: String,
    poll_interval: Duration,
    /// The alerts that hold, with what was said when each began.
    firing: BTreeMap<Alert, String>,
    backlog: VecDeque<Value>,
    /// The failures in a row, and when to try again.
    retry: Option<(u32, Instant)>,
}

/// The URL is a secret, so a message repeats neither it nor the reply.
#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("{}", root_cause(.0))]
    Request(reqwest::Error),
    #[error("HTTP {0}")]
    Status(StatusCode),
}

impl Webhook {
    /// `None` if the settings name no URL.
    pub fn new(settings: &Settings, board: &Board) -> Result<Option<Self>, config::Error> {
        let Some(url) = settings.webhook.url.clone() else { return Ok(None) };
        Ok(Some(Self {
            client: http_client().map_err(config::Error::HttpClient)?,
            url,
            contract: board.contract.to_string(),
            poll_interval: settings.bitcoin.poll_interval,
            firing: BTreeMap::new(),
            backlog: VecDeque::new(),
            retry: None,
        }))
    }

    pub async fn run<'a>(mut self, look: impl Fn() -> Snapshot<'a>) -> Infallible {
        loop {
            // First, so that a daemon that has just started has had a look at the chains.
            tokio::time::sleep(self.poll_interval).await;
            self.note_changes(&look());
            if self.retry.is_none_or(|(_, at)| Instant::now() >= at) {
                self.deliver().await;
            }
        }
    }

    fn note_changes(&mut self, seen: &Snapshot) {
        for alert in Alert::ALL {
            let (status, detail) = match (alert.detail(seen), self.firing.get(&alert).cloned()) {
                (Some(detail), None) => {
                    self.firing.insert(alert, detail.clone());
                    ("firing", detail)
                }
                (None, Some(detail)) => {
                    self.firing.remove(&alert);
                    ("resolved", detail)
                }
                _ => continue,
            };
            let alert = alert.name();
            let contract = &self.contract;
            let text = format!("[{}] {alert} on {contract}: {detail}", status.to_uppercase());
            if self.backlog.len() == BACKLOG {
                self.backlog.pop_front();
            }
            self.backlog.push_back(json!({
                "text": escape(&text), "alert": alert, "status": status, "detail": detail,
                "contract": contract, "time": seen.now,
            }));
        }
    }

    /// Sends the backlog in order, up to the first failure.
    async fn deliver(&mut self) {
        while let Some(message) = self.backlog.front() {
            if let Err(why) = self.post(message).await {
                let failures = self.retry.map_or(0, |(failures, _)| failures);
                if failures == 0 {
                    tracing::warn!("the webhook failed, and will be tried again: {why}");
                }
                let pause = self.poll_interval * 2_u32.saturating_pow(failures).min(LONGEST_PAUSE);
                self.retry = Some((failures.saturating_add(1), Instant::now() + pause));
                return;
            }
            self.backlog.pop_front();
            if self.retry.take().is_some() {
                tracing::info!("the webhook works again");
            }
        }
    }

    async fn post(&self, message: &Value) -> Result<(), DeliveryError> {
        let request = self.client.post(self.url.expose().clone()).timeout(TIMEOUT).json(message);
        let response = request.send().await;
        let status =
            response.map_err(|error| DeliveryError::Request(error.without_url()))?.status();
        if status.is_success() { Ok(()) } else { Err(DeliveryError::Status(status)) }
    }
}

/// A detail may quote an outside server, whose words must not become links or mentions in Slack.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
#[test]
fn markup_stays_text() {
    assert_eq!(escape("<!channel> &lt;"), "&lt;!channel&gt; &amp;lt;");
}
