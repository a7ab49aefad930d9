//! Databases that earlier versions wrote must go on working. A fixture is never made again: a new
//! format gets a new one.

use std::fs;
use std::time::Duration;

use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Digest, Receipt};
use fairplay_tests::{Installation, Localnet, Postgres, bare_run, parse, whole_run};
use serde_json::{Value, json};

/// A backup with a final, a sealed, a frozen and an open day. The frozen one has a transaction
/// under way. Each has three runs, and a commitment to 32 bytes that are all its position.
const DATABASE: &[u8] = include_bytes!("fixtures/format-1.db");
/// The days as the daemon that wrote it served them, newest first.
const RECORDS: &str = include_str!("fixtures/format-1.json");

/// The installation that the fixture belongs to, on its last day, with both chains away.
fn installation(net: &Localnet, first: Day) -> Installation {
    net.fault("all", Some("down"));
    let mut site = Installation::new(net, first);
    site.set_clock(first.offset(3).start() + Duration::from_secs(13 * 3600));
    site.write("sealer.key", "01".repeat(33));
    site.write("receipt.key", "02".repeat(32));
    site.init();
    site
}

fn assert_serves(site: &Installation, first: Day) {
    let (daemon, records) = (site.start(), serde_json::from_str::<Vec<Value>>(RECORDS).unwrap());
    let report = site.run(&["--json", "check"]).expect(0).json();
    assert_eq!((&report["days"], &report["runs"]), (&json!(4), &json!(12)));
    for (n, status) in (0..).zip(["final", "sealed", "frozen", "open"]) {
        let (day, then) = (first.offset(n.into()), &records[3 - usize::from(n)]);
        let now = daemon.day(day);
        assert_eq!(now["status"], status);
        for (field, value) in
            then.as_object().unwrap().iter().filter(|(field, _)| *field != "waiting")
        {
            assert_eq!(now[field], *value, "{field} of {day}");
        }

        let repeat = daemon.post("/v1/runs", &whole_run(then, 1)).expect(200);
        let receipt: Receipt = parse(&repeat["receipt"]);
        assert!(receipt.is_signed());
        if status != "open" {
            let proof = daemon.get(&format!("/v1/runs/{}/proof", receipt.fingerprint)).expect(200);
            assert!(parse::<Proof>(&proof).verify(receipt.fingerprint, parse(&then["root"]), 3));
        }
        let commitment =
            daemon.get(&format!("/v1/commitments/{}", Digest::of(&[n; 32]))).expect(200);
        assert_eq!(commitment["day"], json!(day));
        assert_eq!(commitment["status"] == "revealed", n == 0);
    }
    daemon.post("/v1/runs", &bare_run(first.offset(3), 2)).expect(201);
}

#[test]
fn format_1_is_opened_restored_checked_and_served() {
    let first = "2026-10-24".parse().unwrap();
    let net = Localnet::before(first, &[]);
    let mut site = installation(&net, first);
    fs::create_dir(site.path("old")).unwrap();
    site.write("old/fairplay.db", DATABASE);
    assert_serves(site.set("data_dir", "old"), first);

    let Some(server) = Postgres::start() else { return };
    site.write("old.db", DATABASE);
    site.set("database_url", server.create_database("game")).run(&["restore", "old.db"]).expect(0);
    assert_serves(&site, first);
}
