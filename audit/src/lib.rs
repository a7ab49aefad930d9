//! Checks a game's operator against Bitcoin and Stacks, with no database and no key.
//!
//! Everything that the operator supplies is hostile input. Only the auditor's own Stacks nodes and
//! Bitcoin sources are believed, and where they do not answer, the verdict is
//! [cannot-tell](Verdict::CannotTell).
//!
//! An audit has two halves:
//!
//! 1. With the feature `fetch`, an `Auditor` gathers the [`facts`]: what the chains show, and what
//!    the operator's documents say. It judges nothing.
//! 2. The functions of [`check`] turn facts into a [`Report`]. They use no network, file or clock.
//!
//! Most programs need only the `Auditor`, whose methods do both. `examples/saved_day.rs` is a whole
//! one. The `fairplay audit` command is another, and a report's reasons name that command's flags.

#![warn(missing_docs)]

pub mod bundle;
pub mod check;
pub mod duels;
pub mod facts;
pub mod results;

mod documents;
#[cfg(feature = "fetch")]
mod fetch;
mod paths;
mod report;
mod totals;

pub use documents::{HeldCommitment, HeldReceipt};
/// The types of days, runs and receipts.
pub use fairplay_protocol as protocol;
#[cfg(feature = "fetch")]
pub use fetch::{
    Auditor, ContractId, Copies, Documents, Endpoint, EndpointError, Error, Origin, Progress,
    Survey, Trust, Unreadable,
};
pub use report::{Blame, Check, DayRow, RangeReport, Report, Verdict};
