//! Why a block could not be found. Every message is fit for a day's public record.

use std::fmt;
use std::sync::Arc;

use fairplay_protocol::anchor::{ChainError, Dispute, HeaderError, NoAnchor};
use fairplay_protocol::{Day, Height};
use tokio::task::JoinError;

use super::{COMMAND_TIMEOUT, Unconfirmed};
use crate::joined;

/// The sources, taken together, gave no answer that can be believed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("no Bitcoin source could be used: {}", joined(&.0.0))]
    NoSource(Failures),
    #[error("no Bitcoin source answered within {} seconds", COMMAND_TIMEOUT.as_secs())]
    Timeout,
    #[error("{0}{1}")]
    Disputed(Dispute, Failures),
    #[error("{0}{1}")]
    Unproven(NoAnchor, Failures),
    #[error("{agreed} of the {needed} sources that bitcoin.min_sources asks for agree{failures}")]
    TooFewAgree { agreed: usize, needed: usize, failures: Failures },
    /// Only for a caller that needs the block now. See [`Lookup`](super::Lookup).
    #[error("{0}")]
    Unconfirmed(Unconfirmed),
}

/// The sources that showed nothing. It prints as a remark in brackets, or not at all.
#[derive(Debug, Clone)]
pub struct Failures(pub Vec<SourceError>);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, " ({})", joined(&self.0)) }
    }
}

/// Why one source showed nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Request(#[from] fairplay_chain_clients::Error),
    #[error("{name}: {fault}")]
    Unusable { name: String, fault: Fault },
    #[error(transparent)]
    Crashed(Arc<JoinError>),
}

/// What is wrong with what a source showed.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Fault {
    #[error("no answer yet")]
    Slow,
    #[error("lists no blocks")]
    NoBlocks,
    #[error("block {0} {1}")]
    InvalidHeader(Height, HeaderError),
    #[error(transparent)]
    InvalidChain(ChainError),
    #[error("numbers its blocks near {0} inconsistently")]
    InconsistentHeights(Height),
    #[error("its blocks' times do not lead to {0}")]
    DayNotFound(Day),
    #[error("does not serve block {0}")]
    NotServed(Height),
    #[error("leaves out block {0}, and no source supplies it")]
    LeftOut(Height),
    #[error("{0} blocks back are not enough")]
    WalkTooLong(usize),
}
