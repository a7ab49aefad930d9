//! All tests of the crate, in one binary.

mod bitcoin_core;
mod differential;
mod esplora;
mod fixtures;
mod formats;
mod gate;
mod http;
mod node;
mod properties;
mod recorded;
mod samples;
mod server;
mod strategies;
