//! Runs of headers, and the anchor that one proves.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{HeaderError, Rules};
use crate::{BlockHash, Day, Header, Height, Timestamp};

/// How many old headers in a row the evidence starts with.
pub const LEAD_IN: usize = 11;

/// How far ahead of the real time a header may be stamped.
const MAX_DRIFT: Duration = Duration::from_secs(2 * 60 * 60);

/// Whether `header` is old enough to be one of the [`LEAD_IN`] for `day`.
pub fn is_surely_before(header: &Header, day: Day) -> bool {
    header.time() < day.start() - MAX_DRIFT
}

/// The first block of a day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Anchor {
    /// Its height.
    pub height: Height,
    /// Its hash.
    pub hash: BlockHash,
    /// Its header's time.
    pub time: Timestamp,
}

/// Headers at consecutive heights. Nothing is known about them until [`Chain::check`] passes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Chain {
    /// The height of the first header.
    pub first_height: Height,
    /// The headers, ascending.
    pub headers: Vec<Header>,
}

/// An anchor, and the shortest chain that proves it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    /// The day's first block.
    pub anchor: Anchor,
    /// From the lead-in to the last required confirmation.
    pub chain: Chain,
}

/// A header of a chain is not valid.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("block {height} {reason}")]
#[non_exhaustive]
pub struct ChainError {
    /// Where.
    pub height: Height,
    /// Why.
    pub reason: HeaderError,
}

/// Why a chain proves no anchor.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoAnchor {
    /// It is not a valid chain.
    #[error(transparent)]
    Invalid(#[from] ChainError),
    /// Every header is from before midnight.
    #[error("no source shows a block of this day yet")]
    NotMined,
    /// It starts too late to rule out an earlier block.
    #[error("the headers do not start with {LEAD_IN} in a row from before 22:00")]
    NoLeadIn,
    /// It ends too early.
    #[error("block {height} has {found} of {needed} confirmations")]
    Unconfirmed {
        /// The would-be anchor.
        height: Height,
        /// The confirmations so far, itself included.
        found: u32,
        /// The confirmations required.
        needed: u32,
    },
}

impl Chain {
    /// Each header with its height.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = (Height, &Header)> {
        self.headers.iter().enumerate().map(|(i, header)| (self.height_of(i), header))
    }

    /// The header at `height`.
    pub fn at(&self, height: Height) -> Option<&Header> {
        self.headers.get(height.get().checked_sub(self.first_height.get())? as usize)
    }

    /// How many headers there are from `height` up.
    pub fn confirmations(&self, height: Height) -> u32 {
        self.height_of(self.headers.len()).get().saturating_sub(height.get())
    }

    /// Checks each header's work, link and `bits`, and that only genesis is at height 0.
    pub fn check(&self, rules: &Rules) -> Result<(), ChainError> {
        let mut previous = None;
        for (height, header) in self.blocks() {
            rules
                .check(header)
                .and_then(|()| match previous {
                    Some(previous) => rules.check_step(previous, header, height),
                    None => rules.check_start(header, height),
                })
                .map_err(|reason| ChainError { height, reason })?;
            previous = Some(header);
        }
        Ok(())
    }

    /// The lowest header at or after `day`'s midnight. Only [`Chain::evidence`] proves it first.
    pub fn first_of(&self, day: Day) -> Option<Anchor> {
        let (height, header) = self.blocks().find(|(_, header)| header.time() >= day.start())?;
        Some(Anchor { height, hash: header.hash(), time: header.time() })
    }

    /// Proves `day`'s anchor, with `confirmations` counting the anchor itself.
    pub fn evidence(
        &self,
        day: Day,
        rules: &Rules,
        confirmations: u32,
    ) -> Result<Evidence, NoAnchor> {
        self.check(rules)?;
        let anchor = self.first_of(day).ok_or(NoAnchor::NotMined)?;
        let position = (anchor.height.get() - self.first_height.get()) as usize;
        // `check` has made sure that a header at height 0 is the genesis block.
        let from_genesis = self.first_height.get() == 0;
        let start = self.headers[..position]
            .windows(LEAD_IN)
            .rposition(|run| run.iter().all(|header| is_surely_before(header, day)))
            .or(from_genesis.then_some(0))
            .ok_or(NoAnchor::NoLeadIn)?;
        let found = self.confirmations(anchor.height);
        let needed = confirmations.max(1);
        if found < needed {
            return Err(NoAnchor::Unconfirmed { height: anchor.height, found, needed });
        }
        let headers = self.headers[start..position + needed as usize].to_vec();
        Ok(Evidence { anchor, chain: Self { first_height: self.height_of(start), headers } })
    }

    fn height_of(&self, position: usize) -> Height {
        self.first_height.above(u32::try_from(position).unwrap_or(u32::MAX))
    }
}
