//! The real binary against the local network. Build the programs first, as `make test` does.

mod audit;
mod cycle;
mod owner;
mod store;
