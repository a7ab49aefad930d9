//! What a watcher tells its log and its webhook.

use std::collections::VecDeque;

use fairplay_protocol::terms::{Announcement, Difference, Terms};
use fairplay_protocol::{Board, Timestamp};
use serde::{Deserialize, Serialize};

use crate::daemon::{Message, Receiver, Status};

/// How many messages may wait for the receiver. Beyond that the oldest go.
const BACKLOG: usize = 100;
/// In how many rounds the receiver may fail to take one message before it is given up.
const MOST_TRIES: u32 = 144;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Alert {
    AuditFailed,
    SealLate,
    DataWithheld,
    TermsAnnounced,
}

impl Alert {
    fn name(self) -> &'static str {
        match self {
            Self::AuditFailed => "audit_failed",
            Self::SealLate => "seal_late",
            Self::DataWithheld => "data_withheld",
            Self::TermsAnnounced => "terms_announced",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct News {
    pub alert: Alert,
    pub is_resolved: bool,
    pub detail: String,
    pub time: Timestamp,
}

impl News {
    pub fn log(&self) {
        let (alert, detail) = (self.alert.name(), &self.detail);
        match self.alert {
            _ if self.is_resolved => tracing::warn!(alert, "resolved: {detail}"),
            Alert::TermsAnnounced => tracing::warn!(alert, "{detail}"),
            _ => tracing::error!(alert, "{detail}"),
        }
    }
}

/// The news that the webhook has not taken yet.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outbox {
    waiting: VecDeque<News>,
    /// How often the first of them has been tried.
    tries: u32,
}

impl Outbox {
    pub fn add(&mut self, news: News) {
        if self.waiting.len() == BACKLOG {
            self.waiting.pop_front();
        }
        self.waiting.push_back(news);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Posts them in order, and says whether all are gone.
    pub async fn deliver(&mut self, receiver: &Receiver, board: &Board) -> bool {
        while let Some(News { alert, is_resolved, detail, time }) = self.waiting.front().cloned() {
            let status = if is_resolved { Status::Resolved } else { Status::Firing };
            let message = Message {
                alert: alert.name(),
                status,
                detail,
                contract: board.contract.to_string(),
                time,
            };
            self.tries += 1;
            match receiver.post(&message).await {
                Ok(()) => {}
                Err(why) if why.is_final() || self.tries >= MOST_TRIES => {
                    let what = message.headline();
                    tracing::error!(
                        "the webhook refused {what}, which is dropped: {why}; {}",
                        why.fix()
                    );
                }
                Err(why) => {
                    tracing::warn!(
                        "the webhook failed, and will be tried again in the next round: {why}"
                    );
                    return false;
                }
            }
            self.waiting.pop_front();
            self.tries = 0;
        }
        true
    }
}

/// What is new in `announcement`. Its text is the owner's, so it is quoted and escaped.
pub fn describe(announcement: &Announcement, before: Option<&str>) -> String {
    let Announcement { first_day, text, announced_at } = announcement;
    let changes = match (before.and_then(|it| it.parse::<Terms>().ok()), announcement.terms()) {
        (Some(before), Ok(terms)) => before.differences(&terms),
        _ => Vec::new(),
    };
    let show =
        |Difference { key, from, to, .. }: &Difference| format!("{key} from {from:?} to {to:?}");
    let what = match changes.is_empty() {
        true => format!("{text:?}"),
        false => changes.iter().map(show).collect::<Vec<_>>().join(", "),
    };
    format!("terms for the days from {first_day} were announced at {announced_at}: {what}")
}
