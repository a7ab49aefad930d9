//! The harness that the end-to-end tests, the demo and the benchmarks share.
//!
//! It blocks, and panics with the cause when a step fails. A [`Localnet`] is both chains, an
//! [`Installation`] is an operator's folder, a [`Daemon`] is one `fairplay run` in it, and a
//! [`World`] is all three, ready to play days.

mod daemon;
mod http;
mod installation;
mod localnet;
mod paths;
mod postgres;
mod runs;
mod wait;
mod world;

pub use daemon::{Daemon, signal};
pub use http::{Api, Reply};
pub use installation::{Installation, Outcome};
pub use localnet::Localnet;
pub use paths::{binary, repository, shared_data};
pub use postgres::Postgres;
pub use runs::{bare_run, parse, run_by, whole_run};
pub use wait::{PATIENCE, now, wait_for};
pub use world::World;
