//! Which Bitcoin block is a day's anchor.
//!
//! [`Rules`] judges single headers. A [`Chain`] is a run of them, and [`Chain::evidence`] finds the
//! anchor in it. [`choose`] settles which of several sources' chains to believe.

mod chain;
mod choice;
mod rules;

pub use chain::{Anchor, Chain, ChainError, Evidence, LEAD_IN, NoAnchor, is_surely_before};
pub use choice::{Choice, Dispute, View, choose};
pub use rules::{HeaderError, Rules};
