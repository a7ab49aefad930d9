//! What auditors are given: bundles, results, the static mirror and the checking page.

mod archive;
pub mod bundle;
pub mod commitments;
mod mirror;
pub mod page;
pub mod results;

pub use archive::{Archive, ArchiveError, Drafts};
pub use commitments::commitment_record;
pub use mirror::{Mirror, MirrorError};
