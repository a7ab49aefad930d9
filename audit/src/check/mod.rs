//! From [facts](crate::facts) to a report. `docs/auditing.md` explains each check.
//!
//! **Unstable**, because the facts are.

mod anchor;
mod board;
mod bundle;
mod commitment;
mod day;
mod game;
mod place;
mod range;
mod receipt;
mod replay;
mod results;
mod run;
mod seed;
mod signer;
mod terms;
#[cfg(test)]
mod tests;

pub use commitment::commitment;
pub use day::day;
pub use game::game;
pub use range::range;
#[cfg(feature = "fetch")]
pub(crate) use receipt::needs_placing;
pub use receipt::receipt;
pub use run::run;
#[cfg(feature = "fetch")]
pub(crate) use terms::fixed as fixed_terms;
