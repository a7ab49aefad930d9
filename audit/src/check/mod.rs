//! From [facts](crate::facts) to a report. `docs/auditing.md` explains each check.
//!
//! **Unstable**, because the facts are.

mod anchor;
mod answers;
mod board;
mod bundle;
mod commitment;
mod commitment_seal;
mod day;
mod dice;
mod duels;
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
mod timely;

pub use commitment::commitment;
#[cfg(feature = "fetch")]
pub(crate) use commitment::needs_list;
pub use day::day;
pub use game::game;
pub use range::range;
pub use receipt::receipt;
#[cfg(feature = "fetch")]
pub(crate) use receipt::{is_above_top_score, needs_placing};
pub use run::run;
#[cfg(feature = "fetch")]
pub(crate) use terms::fixed as fixed_terms;
#[cfg(feature = "fetch")]
pub(crate) use timely::is_overdue;
