use std::time::Duration;

/// A failed call to one endpoint. Its text holds no credential and no part of a URL but the host.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{endpoint}: {detail}")]
pub struct Error {
    endpoint: String,
    kind: ErrorKind,
    detail: String,
    retry_after: Option<Duration>,
    fix: Option<String>,
}

/// What went wrong, as far as a caller can act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The connection could not be made, or it broke.
    Unreachable,
    /// The whole reply did not arrive in time.
    Timeout,
    /// HTTP 429.
    RateLimited {
        /// The pause that the server asked for.
        retry_after: Option<Duration>,
    },
    /// The server reported a failure, with this HTTP status.
    Status(u16),
    /// The reply is not what the route promises.
    Malformed,
    /// The node is starting, or has not caught up with its chain.
    Syncing,
    /// The node follows another chain.
    WrongNetwork,
    /// A healthy node could not evaluate a read-only call.
    Refused,
    /// The request was held back by our own back-off or budget.
    Resting,
}

impl Error {
    /// An error that displays as `endpoint: detail`.
    pub fn new(endpoint: &str, kind: ErrorKind, detail: impl Into<String>) -> Self {
        let retry_after = match kind {
            ErrorKind::RateLimited { retry_after } => retry_after,
            _ => None,
        };
        Self { endpoint: endpoint.to_owned(), kind, detail: detail.into(), retry_after, fix: None }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it, if the fault lies with a certificate or may lie with a proxy.
    ///
    /// **Unstable.** It is public for the other crates of this project, and may change in any version.
    #[doc(hidden)]
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }

    pub(crate) fn with_fix(self, fix: Option<String>) -> Self {
        Self { fix, ..self }
    }

    pub(crate) fn detail(&self) -> &str {
        &self.detail
    }

    /// `Retry-After` is not only for 429: a 503 may carry it too.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }
}
