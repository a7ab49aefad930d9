//! The real binary against the local network. Build the programs first, as `make test` does.

mod api;
mod audit;
mod backup;
mod bitcoin;
mod commitments;
mod cycle;
mod demo;
mod input;
mod limits;
mod machine;
mod mirror;
mod openapi;
mod operator;
mod owner;
mod ranked;
mod release;
mod replay;
mod replicas;
mod stacks;
mod store;
