//! All that an auditor can see at one moment. `audit/verdicts.json` has the same in JSON.

use std::collections::BTreeMap;

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::board::{Details, Edition, SealedDay, Summary};
use fairplay_protocol::terms::Announcement;
use fairplay_protocol::{BlockHash, Day, Digest, Height, PublicKey, Timestamp};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    pub board: Board,
    /// What a second Stacks node shows, if the auditor has one.
    #[serde(default)]
    pub second_node: Option<Board>,
    pub bitcoin: Chain,
    pub site: Site,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    pub contract: String,
    /// Which functions it has.
    #[serde(with = "EditionName")]
    pub edition: Edition,
    /// `None` is that edition's own.
    #[serde(default)]
    pub source: Option<String>,
    /// The time of the newest Stacks block.
    pub time: Timestamp,
    pub site: String,
    /// Oldest first, like the keys.
    pub announcements: Vec<Announcement>,
    pub keys: Vec<Key>,
    pub seals: BTreeMap<Day, Seal>,
}

#[derive(Deserialize)]
#[serde(remote = "Edition", rename_all = "kebab-case")]
enum EditionName {
    FourFunction,
    First,
    Second,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Key {
    pub key: PublicKey,
    pub added_at: Timestamp,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Seal {
    #[serde(flatten)]
    pub summary: Summary,
    pub sealed_time: Timestamp,
    /// `None` for a seal through `seal-week`.
    #[serde(default, deserialize_with = "details")]
    pub details: Option<Details>,
    #[serde(default)]
    pub best_run: Option<String>,
}

fn details<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Details>, D::Error> {
    #[derive(Deserialize)]
    struct Fields {
        anchor_height: Height,
        anchor_hash: BlockHash,
        manifest: Digest,
    }
    let Fields { anchor_height, anchor_hash, manifest } = Fields::deserialize(deserializer)?;
    Ok(Some(Details { anchor_height, anchor_hash, manifest }))
}

impl Seal {
    pub fn record(&self) -> SealedDay {
        let Self { summary, sealed_time, details, .. } = *self;
        SealedDay { summary, sealed_at: sealed_time.get(), sealed_time: Some(sealed_time), details }
    }
}

/// A static mirror.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    /// By path, such as `days/2026-10-24.jsonl`.
    pub files: BTreeMap<String, Reply>,
    /// The status for any other path.
    pub otherwise: u16,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Text(String),
    Status(u16),
}

impl Board {
    pub fn announcement(&self, day: Day) -> Option<Announcement> {
        self.announcements.iter().rfind(|it| it.first_day <= day).cloned()
    }

    /// The rule of `receipt-key-covers`.
    pub fn covers(&self, key: PublicKey, day: Day) -> bool {
        self.keys.iter().position(|it| it.key == key).is_some_and(|index| {
            (index == 0 || self.keys[index].added_at < day.end())
                && self
                    .keys
                    .get(index + 1)
                    .is_none_or(|next| day.start().get() <= next.added_at.get() + 7200)
        })
    }
}
