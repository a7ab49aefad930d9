//! The daemon opens a day with the chain's terms, and keeps them.

use std::fs;

use fairplay_protocol::Digest;
use fairplay_tests::Postgres;

use super::*;

fn salted(salt: u32) -> String {
    DEFAULT_TERMS.replace("185648621", &salt.to_string())
}

fn salt(record: &Value) -> &Value {
    &record["game"]["seed_salt"]
}

#[test]
fn settings_that_differ_wait_for_announce_and_say_so() {
    let mut world = deployed(|site| _ = site.set("rules.first_run_only", true));
    world.site.set("game.seed_salt", 7).set("rules.first_run_only", false);
    world.restart();
    let record = open(&world, 0);
    assert_eq!(salt(&record), 185_648_621);
    let post = |run: Value| world.daemon.post("/v1/runs", &run);
    post(run_by("ada", &record, 1)).expect(201);
    post(run_by("ada", &record, 2)).expect_problem(409, "already_played");
    post(whole_run(&record, 3)).expect_problem(422, "invalid");

    let words = "wait for `fairplay announce`: seed_salt is 185648621 on chain, and 7 here";
    for command in ["status", "doctor"] {
        world.site.run(&[command]).expect(0).says(words);
    }
    wait_for_alert(&world, "terms_differ", true);
    world.site.run(&["announce"]).expect(0);
    wait_for_alert(&world, "terms_differ", false);
    assert_eq!(salt(&open(&world, 1)), 7);
}

#[test]
fn a_replica_with_older_settings_follows_a_wallet_and_then_outlasts_an_outage() {
    let Some(server) = Postgres::start() else { return };
    let mut world = deployed(|site| _ = site.set("database_url", server.create_database("game")));
    let replica = world.site.start();
    announce_from_wallet(&world, 0, &salted(7));
    assert_eq!(salt(&open(&world, 0)), 7);

    world.net.fault("stacks", Some("down"));
    world.daemon = replica;
    let record = open(&world, 1);
    assert_eq!((salt(&record), &record["announced"]), (&json!(7), &json!(true)));
}

#[test]
fn an_announcement_of_unknown_outcome_makes_the_day_wait() {
    let mut world = deployed(|_| ());
    announce_and_die(&world.net, world.site.set("game.seed_salt", 7));
    world.net.fault("stacks", Some("down"));
    world.net.control("/stacks/mine", json!({}));

    world.set_time(at(0, 1, 0));
    world.net.reach(day(0));
    assert_eq!(world.daemon.wait_for_problem(day(0), "if they were mined")["status"], "pending");
    world.net.fault("stacks", None);
    assert_eq!(salt(&world.daemon.wait_for_status(day(0), "open")), 7);
}

#[test]
fn a_restored_database_waits_for_the_chains_terms() {
    let mut world = deployed(|_| ());
    world.site.run(&["backup", "before.db"]).expect(0);
    world.site.set("game.seed_salt", 7).run(&["announce"]).expect(0);
    world.daemon.stop();
    fs::remove_dir_all(world.site.path("data")).unwrap();
    world.net.fault("stacks", Some("down"));
    world.set_time(at(0, 1, 0));
    world.site.set("game.seed_salt", Value::Null).run(&["restore", "before.db"]).expect(0);
    world.restart();

    world.net.reach(day(0));
    world.daemon.wait_for_problem(day(0), "no Stacks node has shown the day's terms since");
    world.net.fault("stacks", None);
    assert_eq!(salt(&world.daemon.wait_for_status(day(0), "open")), 7);
}

#[test]
fn terms_that_cannot_be_read_are_not_guessed_and_stop_no_other_day() {
    let world = deployed(|_| ());
    let runs = world.post_runs([whole_run(&open(&world, 0), 1)]);
    announce_from_wallet(&world, 1, &format!("{DEFAULT_TERMS}seed_salt=2\n"));
    world.set_time(at(1, 12, 0));
    world.net.reach(day(1));
    let record =
        world.daemon.wait_for_problem(day(1), "cannot be read (expected exactly one `seed_salt=`");
    assert!(record["status"] == "pending" && record["seed"].is_null());
    let skipped = world.daemon.get(&format!("/v1/days/{}", day(1)));
    assert_eq!(skipped.header("cache-control"), "no-store");
    world.assert_sealed(day(0), &runs);
    wait_for_alert(&world, "terms_differ", true);
    world.site.run(&["doctor"]).expect(1).says("cannot be read");

    world.site.run(&["announce"]).expect(0).says("in place of terms that cannot be read");
    open(&world, 2);
    open(&world, 3);
    world.daemon.wait_for_status(day(2), "sealed");
    audit(&world.site, &format!("range {} {}", day(0), day(2)), 3).has(
        "days",
        "cannot-tell",
        "0 skipped",
    );
}

#[test]
fn a_game_that_has_ended_is_sealed_to_its_last_day_and_owes_no_more() {
    let world = deployed(|_| ());
    let runs = world.post_runs([whole_run(&open(&world, 0), 1)]);
    world.site.run(&["announce", "--end"]).expect(0).says(&format!("last day is {}", day(0)));
    world.set_time(at(3, 12, 0));
    world.net.reach(day(3));
    world.assert_sealed(day(0), &runs);
    world.daemon.wait_until(day(3), |record| record["waiting"].to_string().contains("has ended"));
    let commitment = json!({"digest": Digest::of(b"a secret of a duel")});
    world.daemon.post("/v1/commitments", &commitment).expect_problem(409, "too_late");
    for alert in ["seed_late", "seal_overdue", "terms_differ"] {
        wait_for_alert(&world, alert, false);
    }
    audit(&world.site, &format!("range {}", day(0)), 0).has("days", "pass", "1 sealed, 0 skipped");
}

#[test]
fn an_engine_that_only_the_chain_names_is_asked_for() {
    let mut world = deployed(|_| ());
    let engine = Digest::of(b"an engine that is elsewhere");
    announce_from_wallet(
        &world,
        0,
        &DEFAULT_TERMS.replace("engine=none", &format!("engine={engine}")),
    );
    let record = open(&world, 0);
    world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect_problem(503, "engine_unavailable");
    world.site.run(&["status"]).expect(0).says(&format!("name the engine {engine}"));

    // If it cannot be had, the game goes on with other terms, and that day is sealed by hand.
    world.site.run(&["announce"]).expect(0);
    world.restart();
    world.post_runs([whole_run(&open(&world, 1), 1)]);
    world.site.run(&["seal", &day(0).to_string()]).expect(0);
}

#[test]
fn a_slower_schedule_does_not_break_the_announced_time_of_the_seal() {
    let mut world = deployed(|site| _ = site.set("seal.within", "5h"));
    world.site.set("seal.schedule", "0 23 * * *");
    world.daemon.kill();
    world.set_time(at(0, 12, 0));
    world.restart();
    // The day before has no terms, so it waits for the schedule.
    world.open(day(0));
    world.set_time(at(1, 3, 0));
    world.open(day(1));
    world.daemon.wait_until(day(0), |record| record["waiting"].to_string().contains("03:59:59"));

    world.net.fault("stacks", Some("down"));
    world.set_time(at(1, 4, 20));
    world.daemon.wait_for_status(day(0), "frozen");
    wait_for_alert(&world, "seal_overdue", false);
    world.set_time(at(1, 4, 31));
    wait_for_alert(&world, "seal_overdue", true);
    world.net.fault("stacks", None);
    world.daemon.wait_for_status(day(0), "sealed");
    audit_day(&world, 0, 0).has("terms", "pass", "within 5h");
}

#[test]
fn a_day_takes_runs_until_its_closing_time_and_none_after_it_even_in_an_outage() {
    let mut world = deployed(|site| _ = site.set("rules.closes_after", "2h"));
    let record = open(&world, 0);
    assert_eq!(record["closes_at"], json!(at(1, 2, 0)));

    // The schedule has fired and the next day is open, which would otherwise end this one.
    world.set_time(at(1, 1, 50));
    world.open(day(1));
    world.daemon.wait_until(day(0), |record| record["waiting"].to_string().contains("02:01:00"));
    world.site.run(&["seal", &day(0).to_string()]).expect(3).says("closing time");
    let reply = world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(201);

    world.daemon.kill();
    world.site.set("rules.closes_after", "9h");
    world.set_time(at(1, 2, 0) + std::time::Duration::from_secs(1));
    world.restart();
    world.daemon.post("/v1/runs", &whole_run(&record, 2)).expect_problem(409, "too_late");
    assert_eq!(world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(200), reply);

    world.set_time(at(1, 2, 30));
    assert_eq!(world.daemon.wait_for_status(day(0), "sealed")["entries"], 1);
    world.daemon.post("/v1/runs", &whole_run(&record, 2)).expect_problem(409, "too_late");
    world.site.write("reply.json", reply.to_string());
    audit(&world.site, &format!("receipt reply.json --server {}", world.daemon.url), 0)
        .has("terms", "pass", "in time");
}

#[test]
fn a_restore_loses_no_run_to_the_closing_time() {
    let mut world = deployed(|site| _ = site.set("rules.closes_after", "0s"));
    let run = whole_run(&open(&world, 0), 1);
    world.site.run(&["backup", "before.db"]).expect(0);
    let kept = world.keep("/v1/runs", run);
    world.daemon.stop();
    fs::remove_dir_all(world.site.path("data")).unwrap();
    world.set_time(at(1, 12, 0));
    world.site.run(&["restore", "before.db"]).expect(0);
    world.restart();
    let runs = world.post_runs([kept]);
    world.open(day(1));
    world.site.run(&["seal", &day(0).to_string()]).expect(0);
    world.assert_sealed(day(0), &runs);
    audit(&world.site, &format!("day {} --server {}", day(0), world.daemon.url), 0)
        .has("terms", "pass", "");
}
