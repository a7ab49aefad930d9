//! `fairplay flag`.

use std::fs;
use std::path::Path;

use block_puzzle::bot;
use fairplay_protocol::Fingerprint;
use fairplay_tests::{World, binary, parse, run_by};
use serde_json::json;

use crate::audit::audit;
use crate::backup::on_both_stores;

const SLUR: &str = "an-offensive-string";

fn holds_the_slur(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds_the_slur(&entry.path())),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(SLUR),
    }
}

fn withhold(world: &World, run: Fingerprint) {
    let flag = ["flag", &run.to_string(), "--reason", "a slur", "--withhold"];
    world.site.run(&flag).expect(0).says("Its text is erased");
}

fn text_on_chain(world: &World) -> bool {
    let sent = json!(world.net.transactions("broadcast")).to_string();
    sent.contains(&const_hex::encode(SLUR))
}

/// Gives the fingerprint of the day's best run, which holds the slur and which two players made.
fn play(world: &World) -> Fingerprint {
    let record = world.open(world.first);
    world.play(world.first, 3);
    world.post_runs(["ann", "bo"].map(|player| {
        let mut run = run_by(player, &record, 9);
        run["path"] = SLUR.into();
        run
    }))[0]
}

#[test]
fn a_withheld_text_is_gone_from_the_store_and_the_mirror_and_no_place_moves() {
    on_both_stores(|url| {
        let mut world = World::with(|site, _| {
            site.set("database_url", &url).set("export_dir", "public");
        });
        let (day, run) = (world.first, play(&world));
        let sealed = world.seal(day);
        assert!(holds_the_slur(&world.site.path("public")) && text_on_chain(&world));

        let flag = ["--json", "flag", &run.to_string(), "--reason", "a bot"];
        assert_eq!(world.site.run(&flag).expect(0).json()["notice"]["withheld"], false);
        assert!(holds_the_slur(&world.site.path("public")));
        let flag = [&flag[1..4], &["a slur", "--withhold"]].concat();
        world.site.run(&flag).expect(0).says("may be on chain");
        world.site.run(&["backup", "after.db"]).expect(0);
        assert!(!holds_the_slur(&world.site.path("")));

        let assert_served = |world: &World| {
            world.site.run(&["check"]).expect(0);
            let served = world.daemon.get(&format!("/v1/runs/{run}")).expect(200);
            assert!(served["taps"].is_null() && served["notice"]["withheld"] == true, "{served}");
            let list = world.daemon.get(&format!("/v1/days/{day}/results")).expect(200);
            let reasons = [0, 1, 2].map(|nth| list["results"][nth]["notice"]["reason"].clone());
            assert_eq!(json!(reasons), json!(["a slur", "a slur", null]));
            assert_eq!(world.daemon.day(day)["manifest"], sealed["manifest"]);
            let findings =
                audit(&world.site, &format!("day {day} --server {}", world.daemon.url), 0);
            findings.has("notice", "note", &format!("withholds the text of {run}: a slur"));
        };
        world.daemon.wait_until(day, |_| {
            world.daemon.get(&format!("/v1/days/{day}/results")).json["results"][0]["notice"]
                .is_object()
        });
        assert_served(&world);
        world.daemon.stop();
        world.site.set("database_url", ()).set("data_dir", "new");
        world.site.run(&["restore", "after.db"]).expect(0);
        world.restart();
        assert_served(&world);
    });
}

#[test]
fn a_text_that_is_withheld_in_time_never_goes_on_chain() {
    for is_frozen_first in [false, true] {
        let world = World::start();
        let run = play(&world);
        world.net.fault("stacks", Some("down"));
        if is_frozen_first {
            world.freeze(world.first);
        }
        withhold(&world, run);
        // A repeat gets its receipt, and does not bring the text back.
        assert_eq!(play(&world), run);
        world.net.fault("stacks", None);
        world.seal(world.first);
        assert!(!text_on_chain(&world) && !holds_the_slur(&world.site.path("")));
    }
}

#[test]
fn a_seal_that_waits_to_be_mined_is_replaced_by_one_without_the_text() {
    let world = World::start();
    let (day, run) = (world.first, play(&world));
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    world.freeze(day);
    world.daemon.wait_until(day, |_| text_on_chain(&world));
    withhold(&world, run);
    world.daemon.wait_until(day, |_| world.net.transactions("broadcast").len() == 2);
    world.net.control("/stacks/mining", json!({"mode": "instant"}));
    world.daemon.wait_for_status(day, "sealed");
    audit(&world.site, &format!("day {day}"), 0).has("best-run", "note", "does not carry one");
    assert!(!holds_the_slur(&world.site.path("")));
}

#[test]
fn the_replay_of_a_withheld_run_never_passes() {
    let engine = binary("block-puzzle");
    let world = World::with(|site, _| _ = site.set("game.engine", [&engine]));
    let (day, record) = (world.first, world.open(world.first));
    let runs = world.post_runs((1..=3).map(|n| bot::run(parse(&record), n)));
    world.seal(day);
    let line = format!("day {day} --server {} --engine {}", world.daemon.url, engine.display());
    audit(&world.site, &line, 0).has("replay", "pass", "");
    withhold(&world, runs[0]);
    audit(&world.site, &line, 3).has("replay", "cannot-tell", "withholds 1 more");

    let (unknown, long) = ("ab".repeat(32), "x".repeat(281));
    world.site.run(&["flag", &unknown, "--reason", "a bot"]).expect(2).says("no run has");
    for reason in ["", "two\nlines", &long] {
        world.site.run(&["flag", &runs[1].to_string(), "--reason", reason]).expect(2);
    }
}
