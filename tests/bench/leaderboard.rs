//! What a player asks of a day with a million results.

use std::time::Duration;

use fairplay_protocol::results::{Leaderboard, PlacedReceipt, ResultList};
use fairplay_tests::{Api, World, parse};

use crate::Table;
use crate::load::{self, Runs};
use crate::measure::{p99, timed};
use crate::table::millis;

const RESULTS: u64 = 1_000_000;
const REQUESTS: u64 = 2000;

pub fn reads(table: &mut Table) {
    let world = World::with(|site, _| _ = site.set("stacks.poll_interval", "1s"));
    let (day, api) = (world.first, &world.daemon.api);
    world.open(day);
    load::post_arrays(api, &Runs::Bare(day), 0..RESULTS);
    assert_eq!(world.daemon.day(day)["results"], RESULTS);

    let measure = || {
        let first_page = latency(
            api,
            |_| format!("/v1/days/{day}/results"),
            |list: ResultList| list.results.len() == 50,
        );
        let of_player = latency(
            api,
            |n| format!("/v1/days/{day}/results?player={}", load::player(n)),
            |list: ResultList| list.results.len() >= 3,
        );
        let receipt = latency(
            api,
            |n| format!("/v1/runs/{}/receipt?player={}", load::fingerprint(n), load::player(n)),
            |placed: PlacedReceipt| placed.manifest.is_none() || proves_its_place(&placed),
        );
        [first_page, of_player, receipt]
    };
    let open = measure();
    world.seal(day);
    let frozen = measure();
    let works = ["the first page", "a player's results", "a receipt with its place or proof"];
    for ((work, open), frozen) in works.into_iter().zip(open).zip(frozen) {
        table.judged(
            &format!("A million results: {work}"),
            format!("p99 {} open, {} frozen", millis(open), millis(frozen)),
            String::new(),
            "p99 under 10 ms",
            open.max(frozen) < Duration::from_millis(10),
        );
    }
}

/// The p99 of asking in turn about results from all over the day. Each reply must be right.
fn latency<T: serde::de::DeserializeOwned>(
    api: &Api,
    path: impl Fn(u64) -> String,
    is_right: impl Fn(T) -> bool,
) -> Duration {
    let ask = |i| {
        let path = path(i * (RESULTS / REQUESTS - 1));
        let (seconds, reply) = timed(|| api.get(&path));
        assert!(is_right(parse(&reply.expect(200))), "{path}");
        Duration::from_secs_f64(seconds)
    };
    p99((0..REQUESTS).map(ask).collect())
}

fn proves_its_place(placed: &PlacedReceipt) -> bool {
    let proven = || {
        let manifest = placed.manifest.as_ref()?.parse().ok()?;
        Leaderboard::of(&placed.receipt.board, &manifest)?
            .place(&placed.receipt.result(), placed.proof.as_ref()?)
    };
    placed.place.is_some() && proven() == placed.place
}
