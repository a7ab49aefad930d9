//! After a restore the game sends its runs and commitments again, with their receipts.

use std::fs;
use std::time::Duration;

use fairplay_protocol::{Day, Digest, Receipt, ReceiptKey, Run, Timestamp};
use fairplay_tests::{World, parse, run_by, wait_for};
use serde_json::{Value, json};

use crate::audit::audit;

const RUNS: &str = "/v1/runs";
const COMMITMENTS: &str = "/v1/commitments";

fn hour(day: Day, hour: u64) -> Timestamp {
    day.start() + Duration::from_secs(hour * 3600)
}

/// Three players who tie, and who arrive in the opposite order to that of their ids.
fn play_ties(world: &World, day: Day, from_hour: u64) -> Vec<Value> {
    world.site.set_clock(hour(day, from_hour));
    let record = world.open(day);
    let play = |(nth, player)| {
        world.site.set_clock(hour(day, from_hour + nth));
        world.keep(RUNS, run_by(&format!("{player}{from_hour}"), &record, from_hour))
    };
    (0..).zip(["cy", "bo", "ann"]).map(play).collect()
}

fn lose_the_disk(world: &mut World) {
    world.daemon.kill();
    fs::remove_dir_all(world.site.path("data")).unwrap();
    world.site.run(&["restore", "backup.db"]).expect(0);
    world.restart();
}

fn without_receipt(kept: &Value) -> Value {
    let mut body = kept.clone();
    body.as_object_mut().unwrap().remove("receipt");
    body
}

#[test]
fn a_restore_by_the_manual_leaves_every_receipt_passing() {
    let first = World::first_day();
    let [sealed, unsealed, running] = [0, 1, 2].map(|nth| first.offset(nth));
    let mut world = World::with(|site, _| site.set_clock(hour(first, 1)));
    let mut runs = play_ties(&world, sealed, 1);
    world.site.run(&["backup", "backup.db"]).expect(0);
    runs.extend(play_ties(&world, sealed, 5));
    let commitment = world.keep(COMMITMENTS, json!({"digest": Digest::of(b"a secret")}));
    runs.extend(play_ties(&world, unsealed, 1));
    let before = world.daemon.wait_for_status(sealed, "sealed");
    world.net.fault("stacks", Some("down"));
    runs.extend(play_ties(&world, running, 1));
    world.daemon.kill();
    world.net.fault("stacks", None);

    lose_the_disk(&mut world);
    for day in [unsealed, running] {
        world.daemon.wait_for_status(day, "open");
    }
    // One player's retry comes before the game has sent her receipt.
    let retried = world.keep(RUNS, without_receipt(&runs[7]));
    assert_ne!(retried, runs[7]);
    for kept in runs.iter().rev() {
        assert_eq!(world.keep(RUNS, kept.clone()), *kept);
    }
    assert_eq!(world.keep(COMMITMENTS, commitment.clone()), commitment);
    world.site.run(&["seal", "--restored"]).expect(0).says(&format!("{running} is released"));
    assert_eq!(world.daemon.wait_for_status(sealed, "sealed")["manifest"], before["manifest"]);
    world.site.run(&["seal", "--restored"]).expect(0).says("No day is held");
    world.site.set_clock(hour(running.next(), 1));
    world.seal(running);

    let server = format!("--server {}", world.daemon.url);
    let places = [4, 5, 6, 1, 2, 3, 1, 2, 3, 1, 2, 3];
    for (kept, place) in runs.iter().zip(places) {
        world.site.write("receipt.json", kept["receipt"].to_string());
        let findings = audit(&world.site, &format!("receipt receipt.json {server}"), 0);
        assert_eq!(findings.0["place"], place);
    }
    // By itself, her second receipt looks like one whose arrival was brought forward as a favour.
    world.site.write("receipt.json", retried["receipt"].to_string());
    audit(&world.site, &format!("receipt receipt.json {server}"), 3).has(
        "place",
        "cannot-tell",
        "up from place 3 to 2",
    );
    world.site.write("duel.json", commitment["receipt"].to_string());
    audit(&world.site, &format!("commitment duel.json {server}"), 3).has("inclusion", "pass", "");
    for day in [sealed, unsealed, running] {
        audit(&world.site, &format!("day {day} {server}"), 0).has("agreement", "pass", "");
    }
}

#[test]
fn a_sealed_day_waits_for_its_receipts_unless_they_are_declared_lost() {
    let day = World::first_day();
    let mut world = World::with(|site, _| site.set_clock(hour(day, 1)));
    world.open(day);
    world.site.run(&["backup", "backup.db"]).expect(0);
    let runs = play_ties(&world, day, 1);
    world.site.set_clock(hour(day.next(), 1));
    let before = world.seal(day);

    lose_the_disk(&mut world);
    world.daemon.wait_for_status(day.next(), "open");
    let fingerprint = world.post_runs([without_receipt(&runs[0])])[0];
    // Once the daemon has read the seal, it gives no receipt that the seal cannot hold.
    let latecomer = |n| run_by(&format!("latecomer {n}"), &before, 1);
    let mut tries = 0..;
    wait_for("a refusal", || {
        let reply = world.daemon.post(RUNS, &latecomer(tries.next()?));
        (reply.json["code"] == "day_frozen").then_some(())
    });
    world.site.run(&["seal", &day.to_string()]).expect(1).says("with its receipt");
    assert_eq!(world.daemon.day(day)["status"], "open");

    world.site.run(&["seal", &day.to_string(), "--lost-receipts"]).expect(1).says("is held");
    let after = world.daemon.day(day);
    assert_eq!((&after["root"], &after["hold"]), (&before["root"], &json!("conflict")));
    audit(&world.site, &format!("run {fingerprint} --server {}", world.daemon.url), 0);
}

#[test]
fn only_our_own_receipt_for_this_very_run_sets_its_arrival() {
    let day = World::first_day();
    let mut world = World::without_stacks(day, |site, _| {
        site.set("rules.closes_after", "10m").set("seal.grace", "1h").set_clock(hour(day, 1));
    });
    let record = world.open(day);
    world.site.run(&["backup", "backup.db"]).expect(0);
    let kept = world.keep(RUNS, run_by("ann", &record, 1));
    let commitment = world.keep(COMMITMENTS, json!({"digest": Digest::of(b"a secret")}));
    world.site.set_clock(hour(day, 30));
    lose_the_disk(&mut world);

    let ours: Receipt = parse(&kept["receipt"]);
    let Receipt { fingerprint, score, player, .. } = ours.clone();
    let run = Run { fingerprint, day, score, player, play: None };
    let forged = Receipt::sign(&ReceiptKey::from_bytes(&[9; 32]), &ours.board, &run, day.start());
    let back_dated = Receipt { received_at: day.start(), ..ours.clone() };
    for (mut body, receipt, cause) in [
        (kept.clone(), forged, "no key of this daemon"),
        (kept.clone(), back_dated, "was altered"),
        (run_by("bo", &record, 1), ours.clone(), "another `player`"),
        (run_by("ann", &record, 2), ours, "another `fingerprint`"),
    ] {
        body["receipt"] = json!(receipt);
        let refusal = world.daemon.post(RUNS, &body).expect_problem(422, "invalid");
        assert!(parse::<String>(&refusal["detail"]).contains(cause), "{refusal}");
    }
    let mut other = commitment.clone();
    other["digest"] = json!(Digest::of(b"another"));
    assert_eq!(world.daemon.post(COMMITMENTS, &other).expect(422)["field"], "receipt");

    world.daemon.post(RUNS, &without_receipt(&kept)).expect_problem(409, "too_late");
    assert_eq!(world.daemon.post(RUNS, &kept).expect(201)["receipt"], kept["receipt"]);
    assert_eq!(world.daemon.post(COMMITMENTS, &commitment).expect(201)["day"], json!(day));
}
