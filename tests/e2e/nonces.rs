//! The daemon and the owner's commands send from one key, and neither evicts the other.

use std::process::{Child, Stdio};

use fairplay_tests::{Localnet, Postgres, World, wait_for, whole_run};
use serde_json::{Value, json};

fn world(database: Option<String>) -> World {
    let first = World::first_day();
    let world = World::on(Localnet::before(first, &[]), first, None, |site, _| {
        site.set("database_url", database).set("stacks.bump_after", "300ms");
    });
    world.net.control("/stacks/fund", json!({"address": world.site.address}));
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    world
}

fn spawn(world: &World, args: &[&str]) -> Child {
    world.site.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// What a transaction does: its function, or `deploy`.
fn purpose(transaction: &Value) -> &str {
    transaction["function"].as_str().unwrap_or("deploy")
}

#[track_caller]
fn wait_for_pending(world: &World, wanted: &str) {
    wait_for(wanted, || world.net.transactions("pending").pop().filter(|t| purpose(t) == wanted));
}

/// `command` comes after the seal, and calls `function`.
fn both_succeed(database: Option<String>, command: &[&str], function: &str) {
    let mut world = world(database);
    // This keeps `deploy` from announcing, which would race the seal for the third nonce.
    world.site.set("seal.within", "1s");
    let (day, net) = (world.first, &world.net);
    let mut deploy = spawn(&world, &["deploy"]);
    wait_for_pending(&world, "deploy");
    net.control("/stacks/mine", json!({}));
    wait_for_pending(&world, "add-receipt-key");

    // With its large best run, the seal would pay more than the command does.
    let mut run = whole_run(&world.open(day), 1);
    run["taps"] = "L".repeat(4000).into();
    let runs = world.post_runs([run]);
    world.freeze(day);
    world.daemon.wait_until(day, |record| {
        record["waiting"].as_str().is_some_and(|why| why.contains("to register the receipt key"))
    });
    net.control("/stacks/mine", json!({}));
    assert!(deploy.wait().unwrap().success());

    // Now the seal is first, and the command would outbid it.
    wait_for_pending(&world, "seal-day");
    world.site.set("seal.within", "72h");
    let impatient = [command, &["--timeout", "2s"]].concat();
    world.site.run(&impatient).expect(3).says(&format!("our seal of {day} holds nonce 2"));
    let mut patient = spawn(&world, command);
    net.control("/stacks/mining", json!({"mode": "delayed"}));
    net.control("/stacks/mine", json!({}));
    assert!(patient.wait().unwrap().success());
    world.assert_sealed(day, &runs);

    let mined = net.transactions("mined");
    let purposes: Vec<_> = mined.iter().map(purpose).collect();
    assert_eq!(purposes, ["deploy", "add-receipt-key", "seal-day", function]);
    for sent in net.transactions("broadcast") {
        assert_eq!(purpose(&sent), purposes[sent["nonce"].as_u64().unwrap() as usize], "{sent}");
    }
}

#[test]
fn a_command_and_a_seal_take_turns_on_sqlite() {
    both_succeed(None, &["keys", "rotate-receipt"], "add-receipt-key");
}

#[test]
fn a_command_and_a_seal_take_turns_on_postgres() {
    let Some(server) = Postgres::start() else { return };
    both_succeed(Some(server.create_database("game")), &["announce"], "announce");
}

#[test]
fn a_command_that_is_run_again_knows_its_own_transaction() {
    let mut world = world(None);
    world.site.set("stacks.max_fee", 80_000);
    let deploy = |site: &fairplay_tests::Installation| site.run(&["deploy", "--timeout", "3s"]);
    deploy(&world.site).expect(3);
    let pending = world.net.transactions("pending").pop().unwrap();
    world.site.set("stacks.bump_after", "10m");
    let txid = pending["txid"].as_str().unwrap();
    let again = deploy(&world.site).expect(3).says(&format!("waiting for {txid} to be mined"));
    assert!(!again.stderr.contains("holds"), "{}", again.stderr);
}

#[test]
fn a_command_that_has_died_delays_the_seals_for_half_an_hour() {
    let first = World::first_day();
    let noon = first.end() + std::time::Duration::from_secs(12 * 3600);
    let world = World::with(|site, _| site.set_clock(noon));
    let runs = world.play(first, 1);
    world.net.control("/stacks/broadcast-fault", json!({"mode": "discard", "count": 1000}));
    world.site.run(&["keys", "rotate-receipt", "--timeout", "2s"]).expect(3);
    world.net.control("/stacks/broadcast-fault", json!({}));
    world.freeze(first);
    world.daemon.wait_until(first, |record| record["waiting"].to_string().contains("goes first"));
    world.site.set_clock(noon + std::time::Duration::from_secs(40 * 60));
    world.assert_sealed(first, &runs);
}

#[test]
fn a_command_sends_the_seal_of_a_daemon_that_has_stopped() {
    let mut world = World::start();
    let (day, runs) = (world.first, world.play(world.first, 1));
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    world.freeze(day);
    wait_for_pending(&world, "seal-day");
    world.daemon.kill();
    world.net.control("/stacks/drop-mempool", json!({}));
    world.net.control("/stacks/mining", json!({"mode": "delayed"}));
    world.site.run(&["keys", "rotate-receipt"]).expect(0);
    world.restart();
    world.assert_sealed(day, &runs);
}

#[test]
fn two_days_that_share_a_nonce_after_a_restore_are_both_sealed() {
    let mut world = World::start();
    let [first, second] = [world.first, world.first.next()];
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    let runs = [world.play(first, 1), world.play(second, 1)];
    wait_for_pending(&world, "seal-day");
    world.freeze(second);
    world.daemon.kill();
    world.site.run(&["backup", "copy.db"]).expect(0);
    world.site.set("data_dir", "new").run(&["restore", "copy.db"]).expect(0);
    world.net.control("/stacks/drop-mempool", json!({}));
    world.site.set("stacks.bump_after", "300ms");
    world.restart();

    // The second is released first, and signs at the nonce that the held one has signed at.
    for day in [second, first] {
        let mut release = spawn(&world, &["seal", &day.to_string()]);
        world.daemon.wait_until(day, |record| record["hold"].is_null());
        release.kill().and_then(|()| release.wait()).unwrap();
        wait_for_pending(&world, "seal-day");
    }
    world.net.control("/stacks/drop-mempool", json!({}));
    world.net.control("/stacks/mining", json!({"mode": "delayed", "ms": 50}));
    world.assert_sealed(first, &runs[0]);
    world.assert_sealed(second, &runs[1]);
}
