//! What a board, which is a game's contract on Stacks, holds about the game and each day.
//!
//! **Unstable.** These types follow the contract's editions, and may change in any version.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::anchor::Anchor;
use crate::terms::Announcement;
use crate::tree::Root;
use crate::{BlockHash, Day, Digest, Height, PublicKey, Timestamp};

/// Which functions a board has. Each has all those of the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// Only `seal-week` and its three readers, which store a [`Summary`] and no more.
    FourFunction,
    /// The first `fairplay-board`, which also stores each day's [`Details`] and the receipt keys.
    First,
    /// The second, which also stores each day's [terms](crate::terms) and a [`Profile`].
    Second,
}

impl Edition {
    /// Whether it stores [`Details`], receipt keys and empty days.
    pub fn has_details(self) -> bool {
        self != Self::FourFunction
    }

    /// Whether terms can be announced on it.
    pub fn has_terms(self) -> bool {
        self == Self::Second
    }
}

/// What a board says about its game as a whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    /// The time of the Stacks block that deployed it.
    pub deployed_at: Timestamp,
    /// The earliest day that has terms.
    pub first_day: Option<Day>,
    /// The announcement that was made last.
    pub newest: Option<Announcement>,
    /// Where the owner says that the game's data is.
    pub site: Option<String>,
}

/// A receipt key on a board's list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct RegisteredKey {
    /// The key.
    pub key: PublicKey,
    /// The time of the Stacks block that listed it.
    pub added_at: Timestamp,
}

/// The three values that every board stores for a day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The root of the day's runs.
    pub root: Root,
    /// How many runs there are.
    #[serde(deserialize_with = "crate::json::whole")]
    pub entries: u64,
    /// The highest score, or 0 for a day without runs.
    #[serde(deserialize_with = "crate::json::whole")]
    pub top_score: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "root {}, {} entries, top score {}", self.root, self.entries, self.top_score)
    }
}

/// What `seal-day` stores beside the [`Summary`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Details {
    /// The height of the day's anchor.
    pub anchor_height: Height,
    /// The hash of the day's anchor.
    pub anchor_hash: BlockHash,
    /// The hash of the day's manifest.
    pub manifest: Digest,
}

impl Details {
    /// The details of the day with this anchor and this manifest text.
    pub fn new(anchor: Anchor, manifest: &str) -> Self {
        Self {
            anchor_height: anchor.height,
            anchor_hash: anchor.hash,
            manifest: Digest::of(manifest.as_bytes()),
        }
    }
}

/// A sealed day, as a board has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SealedDay {
    /// The root, the count and the top score.
    pub summary: Summary,
    /// The height of the Stacks block that sealed it.
    pub sealed_at: u64,
    /// The time of that block. A four-function board does not store it.
    pub sealed_time: Option<Timestamp>,
    /// `None` for a day that was sealed through `seal-week`.
    pub details: Option<Details>,
}
