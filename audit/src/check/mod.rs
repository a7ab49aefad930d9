//! From [facts](crate::facts) to a report. `docs/auditing.md` explains each check.
//!
//! **Unstable**, because the facts are.

mod anchor;
mod board;
mod bundle;
mod commitment;
mod day;
mod range;
mod receipt;
mod replay;
mod run;
mod signer;
#[cfg(test)]
mod tests;

pub use commitment::commitment;
pub use day::day;
pub use range::range;
pub use receipt::receipt;
pub use run::run;
