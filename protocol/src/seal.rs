//! A day's way from open to final.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Where a day stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its block is not confirmed yet.
    Pending,
    /// Its seed is published, and it takes runs.
    Open,
    /// Its root is fixed.
    Frozen,
    /// Its root is on chain.
    Sealed,
    /// Its seal is buried under Bitcoin blocks.
    Final,
    /// It had no runs, and is left unsealed.
    Empty,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Open => "open",
            Self::Frozen => "frozen",
            Self::Sealed => "sealed",
            Self::Final => "final",
            Self::Empty => "empty",
        })
    }
}

/// The latest unbroken stretch of time in which runs could be stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uptime {
    since: Timestamp,
    last: Timestamp,
}

impl Uptime {
    /// A gap of this much is an outage.
    pub const OUTAGE: Duration = Duration::from_secs(60);

    /// Notes that runs can be stored at `now`. A clock that jumps either way counts as an outage.
    pub fn extend(before: Option<Self>, now: Timestamp) -> Self {
        let unbroken = before.filter(|b| now.since(b.last).max(b.last.since(now)) < Self::OUTAGE);
        Self { since: unbroken.map_or(now, |b| b.since), last: now }
    }

    /// The start of the stretch.
    pub fn since(self) -> Timestamp {
        self.since
    }
}

/// The facts that decide whether an open day may freeze.
#[derive(Debug, Clone, Copy)]
pub struct Closing {
    /// The first time that the schedule fires once the day has ended, or its closing time if that
    /// is later.
    pub due: Timestamp,
    /// Whether the next day's anchor is published.
    pub next_published: bool,
    /// When the day opened.
    pub opened_at: Timestamp,
    /// The start of the current [`Uptime`].
    pub up_since: Timestamp,
    /// How long the game gets to deliver what it queued.
    pub grace: Duration,
}

/// Why an open day may not freeze yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StillOpen {
    /// It is not due yet.
    #[error("it stays open until {0}")]
    Schedule(Timestamp),
    /// Only a block can show that the day is really over.
    #[error("it takes runs until the next day's block is published")]
    NextAnchor,
    /// The grace period is running.
    #[error("it takes late runs until {0}")]
    Grace(Timestamp),
}

impl Closing {
    /// Fails with the first condition that does not hold at `now`.
    pub fn check(&self, now: Timestamp) -> Result<(), StillOpen> {
        if now < self.due {
            return Err(StillOpen::Schedule(self.due));
        }
        if !self.next_published {
            return Err(StillOpen::NextAnchor);
        }
        if self.grace.is_zero() {
            return Ok(());
        }
        // An opening far in the future was stamped by a wrong clock. Setting it right broke the
        // uptime, which then counts alone.
        let opened_at = Some(self.opened_at).filter(|at| at.since(now) < Uptime::OUTAGE);
        let since = opened_at.map_or(self.up_since, |at| at.max(self.up_since));
        // Timestamps are rounded down, so only one more second makes the grace sure.
        let until = since + self.grace + Duration::from_secs(1);
        if now < until { Err(StillOpen::Grace(until)) } else { Ok(()) }
    }
}

/// How far the Stacks chain, and Bitcoin under it, have come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The Stacks tenure height.
    pub tenure: u64,
    /// The burn chain's height.
    pub burn: u64,
}

impl Progress {
    /// Whether a seal first seen at `seen`, which still reads back now, is final.
    pub fn finalizes(self, seen: Self) -> bool {
        self.tenure.saturating_sub(seen.tenure) >= 3 && self.burn.saturating_sub(seen.burn) >= 6
    }
}
