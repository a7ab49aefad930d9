//! Exit statuses, and which error leads to which. Scripts rely on these.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use fairplay_audit::Verdict;
use fairplay_io::file;

use crate::admin::{backup, export, flag, init, owner, restore, seal, watch};
use crate::config::{self, secrets};
use crate::daemon;
use crate::store::{self, Incompatible};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// Bad usage, settings or input.
    Usage = 2,
    /// Not yet, or it cannot be told.
    NotYet = 3,
}

impl Exit {
    pub fn done_if(is_good: bool) -> Self {
        if is_good { Self::Done } else { Self::Failed }
    }

    /// Ends the command with this status, and with `message` on standard error.
    pub fn because(self, message: impl Display) -> Failure {
        Failure { exit: self, message: message.to_string() }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Done,
            Verdict::Fail => Self::Failed,
            _ => Self::NotYet,
        }
    }
}

/// All that is left of an error when it reaches the user.
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

/// An error that may end a command.
pub trait ExitStatus: Display {
    fn exit(&self) -> Exit {
        Exit::Failed
    }
}

impl<E: ExitStatus> From<E> for Failure {
    fn from(error: E) -> Self {
        error.exit().because(error)
    }
}

impl ExitStatus for io::Error {}
impl ExitStatus for serde_json::Error {}
impl ExitStatus for file::Error {}

/// The status of a command that the database's `error` has cut short.
fn usage_if_misconfigured(error: &store::Error) -> Exit {
    if error.is_misconfigured() { Exit::Usage } else { Exit::Failed }
}

impl ExitStatus for export::Error {
    fn exit(&self) -> Exit {
        if let Self::Store(error) = self { usage_if_misconfigured(error) } else { Exit::Failed }
    }
}

impl ExitStatus for flag::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Store(error) => usage_if_misconfigured(error),
            Self::UnknownRun(_) | Self::DayFull(_) => Exit::Usage,
            Self::Mirror { .. } => Exit::Failed,
        }
    }
}

impl ExitStatus for secrets::Error {
    fn exit(&self) -> Exit {
        Exit::Usage
    }
}

impl ExitStatus for config::Error {
    fn exit(&self) -> Exit {
        if matches!(self, Self::HttpClient(_)) { Exit::Failed } else { Exit::Usage }
    }
}

impl ExitStatus for store::Error {
    fn exit(&self) -> Exit {
        use Incompatible::{BitcoinNetwork, Board, ReceiptKey};
        match self {
            Self::Incompatible(BitcoinNetwork(_) | Board(_) | ReceiptKey { .. }) => Exit::Usage,
            _ => usage_if_misconfigured(self),
        }
    }
}

impl ExitStatus for daemon::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Settings(error) => error.exit(),
            Self::Store(error) => error.exit(),
            Self::ReplicasDisagree(_) | Self::EngineMissing { .. } | Self::Engine { .. } => {
                Exit::Usage
            }
            _ => Exit::Failed,
        }
    }
}

impl ExitStatus for init::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Settings(error) => error.exit(),
            Self::Store(error) => usage_if_misconfigured(error),
            Self::OtherKey(_) | Self::OtherGame { .. } | Self::OtherSettings { .. } => Exit::Usage,
            _ => Exit::Failed,
        }
    }
}

impl ExitStatus for owner::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Settings(error) => error.exit(),
            Self::KeyFolder(_)
            | Self::NotOwner(_)
            | Self::NotDeployer { .. }
            | Self::MaxFeeBelowFloor { .. }
            | Self::NoTerms(_)
            | Self::Unannounceable(_)
            | Self::TooLate { .. }
            | Self::AnnouncedSooner(_)
            | Self::Declined => Exit::Usage,
            Self::Busy(_)
            | Self::Unanswered(_)
            | Self::Timeout { .. }
            | Self::NodeBehind
            | Self::OtherUnderway { .. }
            | Self::NodeCatchingUp(_) => Exit::NotYet,
            _ => Exit::Failed,
        }
    }
}

impl ExitStatus for seal::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Daemon(error) => error.exit(),
            Self::Settings(error) => error.exit(),
            Self::Store(error) => usage_if_misconfigured(error),
            Self::Unanswered { .. } => Exit::NotYet,
            _ => Exit::Failed,
        }
    }
}

impl ExitStatus for backup::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Exists(_) | Self::NoFolder(_) => Exit::Usage,
            Self::Failed { cause, .. } => usage_if_misconfigured(cause),
        }
    }
}

impl ExitStatus for restore::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Unreadable(_) | Self::NotAFile(_) => Exit::Usage,
            Self::Store(cause) | Self::Destination { cause, .. } => usage_if_misconfigured(cause),
            _ => Exit::Failed,
        }
    }
}

impl ExitStatus for watch::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::Audit(error) => error.exit(),
            // A status of 1 would say that a day has failed.
            Self::Busy(_) => Exit::NotYet,
            _ => Exit::Usage,
        }
    }
}

impl ExitStatus for fairplay_audit::Error {
    fn exit(&self) -> Exit {
        match self {
            Self::HttpClient(_) => Exit::Failed,
            _ if self.is_unavailable() => Exit::NotYet,
            _ => Exit::Usage,
        }
    }
}
