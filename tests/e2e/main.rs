//! The real binary against the local network. Build the programs first, as `make test` does.

mod api;
mod audit;
mod backup;
mod bitcoin;
mod commitments;
mod cycle;
mod demo;
mod dialects;
mod input;
mod leftovers;
mod limits;
mod machine;
mod mirror;
mod nonces;
mod openapi;
mod operator;
mod owner;
mod ranked;
mod real_nodes;
mod release;
mod replay;
mod replicas;
mod stacks;
mod store;
mod terms;
