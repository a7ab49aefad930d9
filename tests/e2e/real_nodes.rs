//! What real Stacks nodes do that a simple model of one would not.

use std::fs;

use fairplay_protocol::Day;
use fairplay_tests::{Installation, Localnet, World, wait_for};
use serde_json::{Value, json};

fn fees_paid(world: &World) -> f64 {
    let scrape = world.daemon.get("/metrics").text;
    let figure = scrape.lines().find_map(|line| line.strip_prefix("fairplay_fees_paid_stx "));
    figure.unwrap().parse().unwrap()
}

/// A world with four final days, and their records.
fn with_final_days(flags: &[&str]) -> (World, Vec<Value>) {
    let first = World::first_day();
    let net = Localnet::before(first, &[flags, &["--txindex"]].concat());
    let world = World::on(net, first, Some("full"), |_, _| ());
    let days: Vec<_> = first.through(first.offset(3)).collect();
    for &day in &days {
        world.play(day, 1);
        world.seal(day);
    }
    world.net.control("/stacks/advance", json!({"tenures": 3, "burn_blocks": 6}));
    let records: Vec<_> =
        days.iter().map(|&day| world.daemon.wait_for_status(day, "final")).collect();
    assert!(records.iter().all(|record| record["txid"].is_string()));
    (world, records)
}

fn records(world: &World) -> Vec<Value> {
    world.first.through(world.first.offset(3)).map(|day| world.daemon.day(day)).collect()
}

#[test]
fn a_node_from_before_the_deployment_is_not_a_reset() {
    for network in ["testnet", "mainnet"] {
        let (world, before) = with_final_days(&["--stacks-network", network]);
        let (next, paid) = (world.first.offset(4), fees_paid(&world));
        world.net.control("/stacks/node", json!({"node": "all", "lag": 6}));
        let runs = world.play(next, 1);
        world.freeze(next);
        let problem =
            world.daemon.wait_for_problem(next, "was deployed at block")["problem"].clone();
        let asked = world.net.requests("stacks");
        wait_for("more polls", || (world.net.requests("stacks") > asked + 20).then_some(()));
        assert_eq!((records(&world), fees_paid(&world)), (before.clone(), paid));

        let doctor = world.site.run(&["doctor"]).says("still catching up").stdout;
        assert!(!doctor.contains("fund the sealer, then"), "{doctor}");
        for words in [problem.to_string(), doctor] {
            assert_eq!(words.contains("reset"), network == "testnet", "{words}");
        }
        if network == "mainnet" {
            world.site.run(&["deploy", "--yes"]).expect(3).says("still catching up");
        }

        world.net.control("/stacks/node", json!({"node": "all"}));
        world.assert_sealed(next, &runs);
        assert_eq!(records(&world), before);
    }
}

#[test]
fn seals_that_were_taken_for_vanished_all_come_back_as_they_were() {
    let (mut world, before) = with_final_days(&[]);
    let paid = fees_paid(&world);
    // This node is of another testnet, on which the same key has deployed in a later block.
    let other = Localnet::before(world.first, &[]);
    other.control(
        "/stacks/foreign",
        json!({"address": "ST000000000000000000002AMW42H", "mined": true}),
    );
    world.site.install_board(&other, "full");
    world.site.set("stacks.nodes", &other.info["stacks"]);
    world.restart();
    let is_held = |record: &Value| record["hold"] == "vanished";
    wait_for("the holds", || records(&world).iter().all(is_held).then_some(()));
    assert_eq!(fees_paid(&world), paid);

    // There is one poll at the start, and then none for as long as the test lasts.
    world.site.set("stacks.nodes", &world.net.info["stacks"]).set("stacks.poll_interval", "10m");
    world.restart();
    wait_for("the seals", || (records(&world) == before).then_some(()));
    assert_eq!(fees_paid(&world), paid);
}

#[test]
fn a_nodes_own_index_shows_which_version_was_mined_and_why_one_failed() {
    let first = World::first_day();
    let net = Localnet::before(first, &["--txindex"]);
    let world = World::on(net, first, Some("full"), |site, _| {
        site.set("stacks.bump_after", "1s");
    });
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    world.play(first, 1);
    world.freeze(first);
    let sent = wait_for("a bump", || {
        let sent = world.net.transactions("broadcast");
        (sent.first()?["fee"] != sent.last()?["fee"]).then_some(sent)
    });
    world.net.control("/stacks/mine", json!({"txid": sent[0]["txid"]}));
    assert_eq!(world.daemon.wait_for_status(first, "sealed")["txid"], sent[0]["txid"]);
    assert_eq!(fees_paid(&world), sent[0]["fee"].as_f64().unwrap() / 1e6);

    world.net.control("/stacks/mining", json!({"mode": "delayed"}));
    world.net.control("/stacks/abort", json!({}));
    world
        .site
        .run(&["keys", "rotate-receipt"])
        .expect(1)
        .says("mined and failed")
        .says("(err u999)");
}

/// A second installation, set up with the key of the one in `world`.
fn second_game(world: &World, first: Day) -> Installation {
    let mut site = Installation::new(&world.net, first);
    let key = world.site.path("sealer.key");
    site.run(&["init", "--key", key.to_str().unwrap()]).expect(0).says("another game");
    site.init();
    assert_eq!(site.contract, world.site.contract);
    site
}

#[test]
fn a_second_game_with_the_same_key_takes_over_nothing() {
    let mut world = World::start();
    let (day, second) = (world.first, second_game(&world, world.first));
    let doctor = second.run(&["doctor"]).expect(1).says("another installation's board");
    assert!(!doctor.stdout.contains("which registers it"), "{}", doctor.stdout);
    second.run(&["deploy"]).expect(1).says("give stacks.contract another name");

    // Nor does its daemon seal a day of the first game's, even if that one is down.
    world.daemon.kill();
    world.daemon = second.start();
    world.play(day, 1);
    world.freeze(day);
    world.daemon.wait_for_problem(day, "another installation's board");
    world.net.control("/stacks/node", json!({"node": "all", "fail_reads": 1}));
    let asked = world.net.requests("stacks");
    wait_for("more polls", || (world.net.requests("stacks") > asked + 25).then_some(()));
    assert!(world.net.transactions("broadcast").is_empty());
}

#[test]
fn a_daemon_whose_receipt_key_is_retired_raises_an_alert() {
    let world = World::start();
    let wait_for_alert = |value| {
        let series = format!("fairplay_alert{{alert=\"receipt_key_retired\"}} {value}");
        wait_for(&series, || world.daemon.get("/metrics").text.contains(&series).then_some(()));
    };
    wait_for_alert(0);
    let second = second_game(&world, world.first);
    second.run(&["keys", "rotate-receipt"]).expect(0);
    wait_for_alert(1);
    world.daemon.wait_for_log("has retired our receipt key");

    world.site.run(&["keys", "rotate-receipt"]).expect(0);
    wait_for_alert(0);
    assert_eq!(fs::read_to_string(world.site.path("receipt.key")).unwrap().lines().count(), 2);
}
