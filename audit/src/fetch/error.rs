//! Why there is nothing to audit. None of these errors says that the operator cheated.

use std::fmt;

use fairplay_protocol::{Day, Digest};

use crate::facts::Unknown;
use crate::report::printable;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The most days in one range: ten years, which take over an hour at a public node's pace.
pub const LONGEST_RANGE: i32 = 3660;

/// An audit could not begin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A document that the audit is about could not be read.
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// The server gave no proof that names the run's day, and no day was given.
    #[error("{cause}; with --day, the day's bundle is searched")]
    #[non_exhaustive]
    NoProof {
        /// What came in place of the proof.
        cause: Unreadable,
    },
    /// The server's list of the day's commitments lacks this one.
    #[error("the server does not list {0}")]
    Unlisted(Digest),
    /// Nothing that was given says which day a run is of.
    #[error("give --server, a --proof that names its day, or --bundle with --day")]
    NoDay,
    /// There is an engine, and no bundle or server to take the runs from.
    #[error("a replay needs the runs: give --bundle or --server")]
    NoRuns,
    /// There is a list of results, and no bundle or server to take the manifest from.
    #[error("--results needs the day's manifest: give --bundle or --server too")]
    NoManifest,
    /// There is a list of commitments, and nothing to take the manifest from.
    #[error("--commitments needs the day's manifest: give --bundle or --server too")]
    NoManifestForDuels,
    /// A commitment was named by its digest, and there is no server to ask.
    #[error("a digest needs --server; or give the commitment's record as a file")]
    NoServer,
    /// The range is empty or absurdly long.
    #[error("{first} to {last} is not a range of 1 to {LONGEST_RANGE} days")]
    #[non_exhaustive]
    BadRange {
        /// Its first day.
        first: Day,
        /// Its last day.
        last: Day,
    },
    /// No HTTP client could be set up on this machine.
    #[error(transparent)]
    HttpClient(Cause),
}

impl Error {
    /// Whether a server is at fault, so that the same call may work later.
    pub fn is_unavailable(&self) -> bool {
        match self {
            Self::Unreadable(unreadable) => unreadable.kind != Kind::Local,
            Self::NoProof { .. } | Self::Unlisted(_) => true,
            _ => false,
        }
    }
}

/// A file or a download could not be read. Its message is one line without control characters,
/// and holds no part of a URL but the host.
#[derive(Debug, thiserror::Error)]
pub struct Unreadable {
    pub(super) kind: Kind,
    /// The file or the host.
    place: Option<String>,
    cause: Cause,
    hint: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The auditor named the wrong file.
    Local,
    /// The server answered that it has no such document, or will not give it.
    NotFound,
    /// The server did not answer, broke off, or said to come back later.
    Unavailable,
}

impl Unreadable {
    /// What went wrong, such as an I/O, HTTP or JSON error.
    pub fn cause(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.cause
    }

    pub(super) fn new(kind: Kind, place: Option<&str>, cause: impl Into<Cause>) -> Self {
        Self { kind, place: place.map(Into::into), cause: cause.into(), hint: "" }
    }

    /// For a server's reply that came whole, and is something else than the document.
    pub(super) fn into_refusal(self) -> Self {
        let kind = if self.kind == Kind::Local { Kind::Local } else { Kind::NotFound };
        Self { kind, ..self }
    }

    /// `hint` follows the cause.
    pub(super) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// A server's failure is a reason for cannot-tell. A wrong file is the auditor's to correct.
    pub(super) fn into_unknown(self) -> Result<Unknown, Error> {
        if self.kind == Kind::Local { Err(self.into()) } else { Ok(self.into()) }
    }
}

impl From<Unreadable> for Unknown {
    fn from(why: Unreadable) -> Self {
        if why.kind == Kind::NotFound { Self::refused(why) } else { Self::new(why) }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, cause, hint, .. } = self;
        f.write_str(&match place {
            Some(place) => printable(format_args!("{place}: {cause}{hint}")),
            None => printable(format_args!("{cause}{hint}")),
        })
    }
}
