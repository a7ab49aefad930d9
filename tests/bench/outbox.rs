//! The JavaScript client's file outbox, as a game server finds it after an outage.

use std::process::Command;

use fairplay_tests::{Outcome, parse, repository};

use crate::Table;
use crate::measure::median;
use crate::serving::{entries, today};

pub fn backlog(table: &mut Table) {
    let small = median([(); 3].map(|()| drain(4000).0));
    let (large, opening) = drain(100_000);
    table.ratio("Draining an outbox of 100,000", large, ("one of 4,000", small), 0.8);
    table.plain("Opening that outbox from its files", format!("{opening:.1} s"));
}

/// The runs a second, and the seconds that it took to open.
fn drain(count: u64) -> (f64, f64) {
    let (world, _) = today(|_| ());
    let mut node = Command::new("node");
    node.arg(repository().join("tests/bench/outbox.js"))
        .args([&world.daemon.url, &world.first.to_string(), "0", &count.to_string()])
        .env("FAIRPLAY_BENCH_TOKEN", &world.daemon.token);
    let times = Outcome::of(&mut node).expect(0).json();
    assert_eq!(entries(&world), count);
    (count as f64 / parse::<f64>(&times["drain_seconds"]), parse(&times["open_seconds"]))
}
