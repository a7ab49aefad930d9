//! Tells the receiver when an alert starts and when it ends.
//!
//! No message is stored. After a restart the alerts that hold are told again.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::time::Duration;

use fairplay_protocol::Board;
use tokio::time::Instant;

use super::alerts::Alert;
use super::message::{Message, Status};
use super::receiver::{DeliveryError, Receiver};
use super::snapshot::Snapshot;
use crate::config::{self, Settings};

/// In poll intervals.
const LONGEST_PAUSE: u32 = 64;
/// A receiver's `Retry-After` is followed up to this.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(3600);
/// How often the receiver may answer one message with an error that could pass. That takes about an
/// hour. Tries without an answer are not counted, since no later message would get through either.
const MOST_REFUSALS: u32 = 12;
/// How many messages may wait for the receiver. Beyond that the oldest go.
const BACKLOG: usize = 100;

/// How a post went. The error is the sentence that `fairplay status` shows.
pub type Outcome = Result<(), String>;

pub struct Webhook {
    receiver: Receiver,
    contract: String,
    poll_interval: Duration,
    /// The alerts that hold, with what was said when each began.
    firing: BTreeMap<Alert, String>,
    backlog: VecDeque<Message>,
    /// Set while the first message of the backlog waits for another try.
    retry: Option<Retry>,
    is_failing: bool,
}

#[derive(Clone, Copy)]
struct Retry {
    failures: u32,
    /// How many of the failures were the receiver's own answers.
    refusals: u32,
    at: Instant,
}

impl Webhook {
    /// `None` if the settings name no URL.
    pub fn new(settings: &Settings, board: &Board) -> Result<Option<Self>, config::Error> {
        Ok(Receiver::new(&settings.webhook)?.map(|receiver| Self {
            receiver,
            contract: board.contract.to_string(),
            poll_interval: settings.bitcoin.poll_interval,
            firing: BTreeMap::new(),
            backlog: VecDeque::new(),
            retry: None,
            is_failing: false,
        }))
    }

    pub async fn run<'a>(
        mut self,
        look: impl Fn() -> Snapshot<'a>,
        report: impl Fn(Outcome),
    ) -> Infallible {
        loop {
            // First, so that a daemon that has just started has had a look at the chains.
            tokio::time::sleep(self.poll_interval).await;
            self.note_changes(&look());
            while self.retry.is_none_or(|retry| Instant::now() >= retry.at)
                && let Some(message) = self.backlog.pop_front()
            {
                report(self.deliver(message).await);
            }
        }
    }

    fn note_changes(&mut self, seen: &Snapshot) {
        for alert in Alert::ALL {
            let (status, detail) = match (alert.detail(seen), self.firing.get(&alert).cloned()) {
                (Some(detail), None) => {
                    self.firing.insert(alert, detail.clone());
                    (Status::Firing, detail)
                }
                (None, Some(detail)) => {
                    self.firing.remove(&alert);
                    (Status::Resolved, detail)
                }
                _ => continue,
            };
            if self.backlog.len() == BACKLOG {
                self.backlog.pop_front();
            }
            self.backlog.push_back(Message {
                alert: alert.name(),
                status,
                detail,
                contract: self.contract.clone(),
                time: seen.now,
            });
        }
    }

    /// Posts `message`, and puts it back at the head of the backlog if another try may help.
    async fn deliver(&mut self, message: Message) -> Outcome {
        let Err(why) = self.receiver.post(&message).await else {
            self.retry = None;
            if std::mem::take(&mut self.is_failing) {
                tracing::info!("the webhook works again");
            }
            return Ok(());
        };
        self.is_failing = true;
        self.retry = self.next_try(&why);
        let what = format!("{} of {}", message.headline(), message.time);
        let Some(retry) = self.retry else {
            tracing::error!("the webhook refused {what}, which is dropped: {why}");
            return Err(format!("{what} was refused, and is dropped: {why}"));
        };
        if retry.failures == 1 {
            tracing::warn!("the webhook failed, and will be tried again: {why}");
        }
        self.backlog.push_front(message);
        Err(format!("{what} has not arrived: {why}"))
    }

    /// `None` if the message is to be given up.
    fn next_try(&self, why: &DeliveryError) -> Option<Retry> {
        let failures = self.retry.map_or(0, |retry| retry.failures);
        let mut refusals = self.retry.map_or(0, |retry| retry.refusals);
        let mut pause = self.poll_interval * 2_u32.saturating_pow(failures).min(LONGEST_PAUSE);
        if let DeliveryError::Status { retry_after, .. } = why {
            refusals += 1;
            pause = pause.max(retry_after.unwrap_or_default().min(LONGEST_ASKED_PAUSE));
        }
        let at = Instant::now() + pause;
        let retry = Retry { failures: failures.saturating_add(1), refusals, at };
        (!why.is_final() && refusals < MOST_REFUSALS).then_some(retry)
    }
}
