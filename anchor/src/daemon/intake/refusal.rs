//! Why a run or a commitment is not taken.

use std::time::Duration;

use fairplay_io::{bitcoin, engine};
use fairplay_protocol::{Day, FieldError, Height, Score, Timestamp};

use crate::day::Unplayable;
use crate::store;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] FieldError),
    #[error("{0} has no seed yet")]
    Pending(Day),
    #[error("{0} is frozen and takes no more")]
    Frozen(Day),
    #[error("{0} took runs until {1}. One that it took before a restore must carry its `receipt`")]
    TooLate(Day, Timestamp),
    #[error("{0} does not open, because {1}")]
    Unplayable(Day, Unplayable),
    #[error("this fingerprint is already stored with day {0} and score {1}")]
    Conflict(Day, Score),
    #[error("this player already has a run on {0}, and only the first counts")]
    AlreadyPlayed(Day),
    #[error("this player has sent too many runs in the last minute")]
    RateLimited(Duration),
    #[error("{field}: the replay gives `{replayed}`")]
    Mismatch { field: &'static str, replayed: String },
    #[error("the replay engine refuses this run: {0}")]
    Replay(String),
    #[error("the replay engine hangs or crashes on this run each time, and works on others")]
    ReplayFails,
    #[error(transparent)]
    Engine(#[from] EngineFault),
    #[error("this digest is already committed on other terms")]
    OtherTerms,
    #[error("this group has all its members")]
    GroupFull,
    #[error(transparent)]
    NoTip(bitcoin::Error),
    #[error("no commitment has this digest")]
    NoCommitment,
    #[error(transparent)]
    WrongSecret(FieldError),
    #[error("block {0} is not confirmed yet")]
    BlockUnconfirmed(Height),
    #[error("only {members} of the group's {size} members are in")]
    GroupIncomplete { members: usize, size: u32 },
    #[error("too many writes are waiting")]
    Overloaded,
    #[error("the receipt key has been rotated, and this daemon does not have the new one")]
    KeyOutdated,
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// Why a run could not be replayed. That says nothing about the run.
#[derive(Debug, Clone, thiserror::Error)]
pub enum EngineFault {
    #[error(transparent)]
    Failed(#[from] engine::Error),
    #[error("the replay engine keeps failing")]
    KeepsFailing,
    #[error("the replay engine has failed on this run before, and is busy with another such run")]
    AnotherIsTried,
    #[error("the replay engine of {0} is not among this daemon's")]
    Missing(Day),
}
