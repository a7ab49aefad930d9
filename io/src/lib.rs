//! What the daemon and the auditor both need from the world outside: Bitcoin's best chain, the
//! board on Stacks, a replay engine, and files. They share it so that both see that world alike.
//!
//! **Unstable.** It exists for `fairplay-anchor` and `fairplay-audit`, and may change in any
//! version. To check a game from Rust, use `fairplay-audit`.

pub mod bitcoin;
mod blocking;
pub mod board;
mod endpoint;
pub mod engine;
pub mod file;
mod sorter;
pub mod text;
mod tiler;

pub use blocking::{blocking, on_own_thread, unblock};
pub use endpoint::{Endpoint, EndpointError};
pub use sorter::{Record, Sorter};
pub use tiler::Tiler;

/// Writes several failures on one line.
pub fn joined(failures: &[impl ToString]) -> String {
    failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
