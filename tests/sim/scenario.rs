//! One life's settings and faults, all drawn from its seed.

use std::time::Duration;

use fairplay_anchor::internals::config::Settings;
use fairplay_chain_clients::stacks::{Fee, PrivateKey};
use fairplay_protocol::board::Edition::{self, First, FourFunction, Second};
use fairplay_protocol::{Day, Network};
use fastrand::Rng;

use crate::faults::{self, Episode};
use crate::world::{HOUR, MINUTE};

/// The secret of the key that signs receipts.
pub const RECEIPT_SECRET: [u8; 32] = [9; 32];

#[derive(Clone)]
pub struct Scenario {
    pub seed: u64,
    pub settings: Settings,
    pub first_day: Day,
    /// The last day on which a fault begins. The life ends once it is settled.
    pub last_day: Day,
    pub sources: usize,
    pub nodes: usize,
    pub edition: Edition,
    pub has_indexer: bool,
    pub has_engine: bool,
    /// How long a worker may sleep. The daemon's one second would only repeat idle steps.
    pub longest_nap: Duration,
    pub episodes: Vec<Episode>,
}

impl Scenario {
    /// The default settings, and no fault.
    pub fn calm(seed: u64, days: i32) -> Self {
        let mut settings = Settings::default();
        settings.bitcoin.network = Network::Regtest;
        let address = sealer_key().address(settings.stacks.network);
        settings.stacks.contract = Some(format!("{address}.fairplay-board"));
        // Any date until 2090: schedules end with 2100, and header times in 2106.
        let first_day =
            "2026-12-25".parse::<Day>().unwrap().offset(Rng::with_seed(seed).i32(0..23_000));
        Self {
            seed,
            settings,
            first_day,
            last_day: first_day.offset(days - 1),
            sources: 2,
            nodes: 1,
            edition: Second,
            has_indexer: true,
            has_engine: false,
            longest_nap: Duration::from_secs(6 * HOUR),
            episodes: Vec::new(),
        }
    }

    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(!seed);
        // Polling is what costs time, so only a few short lives poll as often as the defaults do.
        let at_defaults = rng.u8(..40) == 0;
        let mut scenario = Self::calm(seed, if at_defaults { 2 } else { 20 });
        scenario.sources = pick(rng, &[1, 2, 2, 3]);
        scenario.nodes = pick(rng, &[1, 1, 2]);
        scenario.edition = pick(rng, &[FourFunction, FourFunction, First, Second, Second, Second]);
        scenario.has_indexer = rng.bool();
        scenario.has_engine = rng.u8(..3) == 0;

        let Settings { bitcoin, stacks, seal, .. } = &mut scenario.settings;
        if !at_defaults {
            let minutes = |count: u64| Duration::from_secs(count * MINUTE);
            bitcoin.confirmations = pick(rng, &[1, 2, 2, 2, 3]);
            bitcoin.min_sources = if scenario.sources == 3 { 2 } else { 1 };
            bitcoin.poll_interval = minutes(pick(rng, &[10, 15]));
            stacks.poll_interval = minutes(pick(rng, &[10, 20, 20]));
            stacks.bump_after = minutes(pick(rng, &[15, 30]));
            stacks.max_fee = Fee::new(pick(rng, &[10_000, 500_000]));
            seal.best_run = rng.u8(..4) > 0;
            let (schedule, grace) = pick(
                rng,
                &[("0 0 * * *", 0), ("10 0 * * *", 0), ("0 1 * * *", 0), ("0 3 * * *", 2)],
            );
            (seal.schedule, seal.grace) = (schedule.parse().unwrap(), minutes(grace));
        }
        scenario.episodes = faults::draw(rng, &scenario);
        scenario
    }

    /// When `init` runs.
    pub fn start(&self) -> u64 {
        self.first_day.start().get() + 12 * HOUR
    }
}

pub fn sealer_key() -> PrivateKey {
    PrivateKey::from_bytes([7; 32]).unwrap()
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
