//! What auditors are given: bundles, results, the static mirror and the checking page.

pub mod bundle;
mod commitments;
mod mirror;
pub mod page;
pub mod results;

pub use commitments::commitment_record;
pub use mirror::{Mirror, MirrorError};
