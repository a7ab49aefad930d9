//! Why a day has not moved on. These texts are public, so they hold no secret and no path.

use std::fmt;

use fairplay_protocol::record::HoldKind;
use serde::{Deserialize, Serialize};

/// Why only a person can move a day on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub kind: HoldKind,
    pub reason: String,
}

/// Why a day that needs no person has not moved on yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// Nothing is wrong. It waits for a block, a schedule or its turn.
    Waiting(String),
    /// A fault. It clears by itself when its cause does.
    Problem(String),
}

impl Note {
    /// Whether it differs from the note `before` in more than its figures, and so is worth logging.
    pub fn is_news(&self, before: Option<&Self>) -> bool {
        let words = |note: &Self| note.to_string().replace(|c: char| !c.is_alphabetic(), "");
        before.is_none_or(|before| words(before) != words(self))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Waiting(why) | Self::Problem(why)) = self;
        f.write_str(why)
    }
}
