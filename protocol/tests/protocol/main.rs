//! The crate's rules, through its public interface.

mod anchor;
mod dialects;
mod input;
mod promises;
mod seal;
mod terms;
mod tree;
mod vectors;

use fairplay_protocol::Fingerprint;
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn fingerprint(i: u64) -> Fingerprint {
    Fingerprint::of(i.to_string().as_bytes())
}
