//! What was stored with the release opens whole, passes its audits, and is carried on.

use std::fs;

use fairplay_tests::{Postgres, World, bare_run, parse};
use serde_json::{Value, json};

use super::exchange::find_loss;
use super::*;
use crate::audit::audit;
use crate::audit::downloads::Host;

fn list(served: &Value, name: &str) -> Vec<Value> {
    parse(&served[name])
}

#[track_caller]
fn assert_kept(then: &Value, now: &Value) {
    assert_eq!(find_loss(then, now, &[]), None, "{now:#}");
}

/// Every run gets its first receipt again, and every commitment is as it was.
fn assert_promises_kept(world: &World, served: &Value) {
    let report = world.site.run(&["--json", "check"]).expect(0).json();
    assert_eq!((&report["days"], &report["runs"]), (&json!(5), &json!(15)));
    for sent in list(served, "runs") {
        assert_kept(&sent["reply"], &world.daemon.post("/v1/runs", &sent["run"]).expect(200));
    }
    for then in list(served, "commitments") {
        let path = format!("/v1/commitments/{}", parse::<String>(&then["digest"]));
        assert_kept(&then, &world.daemon.get(&path).expect(200));
    }
}

/// Audits every day, receipt and revealed commitment, once all are sealed.
fn assert_audits_pass(world: &World, served: &Value) {
    let passes = |subject: &str| {
        audit(&world.site, &format!("{subject} --server {}", world.daemon.url), 0);
    };
    for nth in FINAL..=OPEN {
        passes(&format!("day {}", day(nth)));
    }
    for sent in list(served, "runs") {
        world.site.write("receipt.json", sent["reply"].to_string());
        passes("receipt receipt.json");
    }
    for record in list(served, "commitments").iter().filter(|record| record["secret"].is_string()) {
        world.site.write("commitment.json", record.to_string());
        passes("commitment commitment.json");
    }
}

pub fn assert_carried_on(world: &World, served: &Value) {
    for (nth, then) in (FINAL..).zip(list(served, "days")) {
        assert_kept(&then, &world.daemon.day(day(nth)));
    }
    assert_promises_kept(world, served);

    // This chain never heard of the transaction that the release sent, so it is bumped.
    world.net.control("/stacks/mining", json!({"mode": "instant"}));
    world.site.set_clock(noon(OPEN) + Duration::from_secs(3600));
    world.daemon.wait_for_status(day(FROZEN), "sealed");

    world.site.run(&["seal", &day(HELD).to_string()]).expect(0);
    world.daemon.post("/v1/runs", &bare_run(day(OPEN), 6)).expect(201);
    end_the_open_day(world);
    assert_eq!(world.daemon.wait_for_status(day(OPEN), "sealed")["entries"], 4);
    assert_audits_pass(world, served);

    // Only the day that was open at the upgrade has sealed results.
    for nth in FINAL..=OPEN {
        let findings =
            audit(&world.site, &format!("day {} --server {}", day(nth), world.daemon.url), 0);
        match nth {
            OPEN => findings.has("results", "pass", "a count of 4 "),
            _ => findings.has("results", "note", "has no results"),
        };
        let listed = world.daemon.get(&format!("/v1/days/{}/results", day(nth))).expect(200);
        assert_eq!(listed["results"][2]["place"], 3);
    }
}

fn end_the_open_day(world: &World) {
    world.net.control("/stacks/time", json!({"time": noon(OPEN + 1)}));
    world.site.set_clock(noon(OPEN + 1));
    world.open(day(OPEN + 1));
}

#[test]
fn the_sqlite_database_is_carried_on() {
    let release = Release::first();
    assert_carried_on(&release.on_sqlite(), &release.json("sqlite/served.json"));
}

#[test]
fn the_postgres_database_is_carried_on() {
    let Some(server) = Postgres::start() else { return };
    let release = Release::first();
    let (net, mut site) = release.chains("postgres");
    site.set("database_url", server.create_database("game"));
    server.load("game", &release.text("postgres/dump.sql"));
    assert_carried_on(&start(net, site), &release.json("postgres/served.json"));
}

#[test]
fn the_backup_is_restored_to_either_store() {
    let release = Release::first();
    let served = release.json("sqlite/served.json");
    let server = Postgres::start();
    let postgres = server.as_ref().map(|server| Some(server.create_database("game")));
    for database_url in [None].into_iter().chain(postgres) {
        let (net, mut site) = release.chains("sqlite");
        site.set("database_url", database_url);
        site.run(&["restore", &release.path("backup.db")]).expect(0);
        let world = start(net, site);
        assert_promises_kept(&world, &served);

        world.net.control("/stacks/mining", json!({"mode": "instant"}));
        end_the_open_day(&world);
        for nth in [FROZEN, HELD, OPEN] {
            world.site.run(&["seal", &day(nth).to_string()]).expect(0);
        }
        assert_audits_pass(&world, &served);
    }
}

#[test]
fn the_mirror_and_the_players_files_are_audited_with_the_operator_gone() {
    let release = Release::first();
    let (_net, site) = release.chains("sqlite");
    let host = Host::mirroring(release.path("mirror"));
    let from_mirror =
        |subject: String, status| audit(&site, &format!("{subject} --server {}", host.url), status);

    for nth in [FINAL, SEALED] {
        from_mirror(format!("day {}", day(nth)), 0).has("contract", "pass", "").has(
            "root",
            "pass",
            "as sealed",
        );
    }
    from_mirror(format!("day {}", day(FROZEN)), 3).has("seed", "pass", "");
    for name in ["receipt.json", "commitment.json", "dropped.json"] {
        site.write(name, release.text(name));
    }
    from_mirror("receipt receipt.json".into(), 0).has("score", "pass", "p-17 é");
    from_mirror("commitment commitment.json".into(), 0).has("inclusion", "pass", "of the 5");
    audit(&site, "receipt dropped.json", 1).has("inclusion", "fail", "dropped this run");
}

#[test]
fn the_settings_are_read_as_they_are() {
    let release = Release::first();
    let net = Localnet::before(day(0), &[]);
    net.reach(day(0));
    let mut site = Installation::new(&net, day(0));
    let sources = format!("[{{kind = 'esplora', url = {}}}]", net.info["esplora"][0]);
    site.env.extend([
        ("FAIRPLAY_BITCOIN__SOURCES".into(), sources),
        ("FAIRPLAY_BITCOIN__NETWORK".into(), "regtest".into()),
        ("FAIRPLAY_STACKS__NODES".into(), net.info["stacks"].to_string()),
    ]);
    let seed_with = |name: &str| {
        site.write("fairplay.toml", release.text(name));
        site.run(&["--json", "seed", &day(0).to_string()]).expect(0).json()
    };
    let salted = seed_with("every-setting.toml");
    assert_eq!(parse::<u32>(&salted["seed"]), parse::<u32>(&salted["map_number"]) ^ 7);
    let record = &release.json("sqlite/served.json")["days"][0];
    assert_eq!(seed_with("fairplay.toml")["seed"], record["seed"]);

    site.write("sealer.key", SEALER_KEY);
    let contract = site.run(&["--json", "init"]).expect(0).json()["contract"].clone();
    assert_eq!(contract, release.json("receipt.json")["contract"]);
    let kept = fs::read_to_string(site.path("fairplay.toml")).unwrap();
    assert_eq!(kept, release.text("fairplay.toml"));
}
