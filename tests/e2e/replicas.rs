//! Several daemons on one PostgreSQL.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Api, Daemon, Installation, Postgres, World, bare_run, parse, wait_for};
use reqwest::Method;
use serde_json::{Value, json};

const LEADS: &str = "now drives the daily cycle";
const YIELDS: &str = "no longer drives the daily cycle";

/// A world whose daemon leads, for days that are never sealed.
fn unsealed_world(server: &Postgres, adjust: impl FnOnce(&mut Installation)) -> World {
    let world = World::without_stacks(World::first_day(), |site, _| {
        adjust(site.set("database_url", server.create_database("game")));
    });
    world.daemon.wait_for_log(LEADS);
    world
}

fn sealing_world(server: &Postgres) -> World {
    let world = World::with(|site, _| _ = site.set("database_url", server.create_database("game")));
    world.daemon.wait_for_log(LEADS);
    world
}

/// A game server. It sends each run to one replica after another until it has a firm answer, and
/// moves to the next day when `first` is frozen. Gives what was acknowledged on each of the two.
fn play(replicas: &[Api], id: usize, first: Day, stop: &AtomicBool) -> [Vec<Fingerprint>; 2] {
    let (mut acknowledged, mut today) = ([Vec::new(), Vec::new()], 0);
    for n in ((id as u64) << 32..).take_while(|_| !stop.load(Ordering::Relaxed)) {
        let run = bare_run(first.offset(today as _), n);
        let mut replicas = replicas.iter().cycle().skip(id);
        let reply = wait_for("a firm answer", || {
            replicas.next()?.try_post("/v1/runs", &run).ok().filter(|reply| reply.status != 503)
        });
        if matches!(reply.status, 200 | 201) {
            acknowledged[today].push(parse(&reply.json["receipt"]["fingerprint"]));
        } else {
            reply.expect_problem(409, "day_frozen");
            today += 1;
        }
    }
    acknowledged
}

#[test]
fn three_replicas_seal_every_acknowledged_run_once_through_a_death_a_pause_and_a_restart() {
    let Some(mut server) = Postgres::start() else { return };
    let mut world = sealing_world(&server);
    let (day, mut others) = (world.first, vec![world.site.start(), world.site.start()]);
    let seed = world.open(day)["seed"].clone();
    world.net.control("/stacks/mining", json!({"mode": "manual"}));
    let (stop, replicas) =
        (Arc::new(AtomicBool::new(false)), [&world.daemon, &others[0], &others[1]]);
    let games = [0, 1, 2].map(|id| {
        let (stop, replicas) = (stop.clone(), replicas.map(|replica| replica.api.clone()));
        thread::spawn(move || play(&replicas, id, day, &stop))
    });
    let takes_runs = |replica: &Daemon, day| {
        let before = replica.wait_for_status(day, "open")["entries"].as_u64().unwrap();
        replica.wait_until(day, |record| record["entries"].as_u64() > Some(before + 30));
    };
    takes_runs(&world.daemon, day);

    world.net.reach(day.next());
    wait_for("a signed seal", || world.net.transactions("pending").pop());
    world.daemon.kill();
    let heir = wait_for("a leader", || others.iter().position(|other| other.log().contains(LEADS)));
    let paused = others.remove(heir);
    world.daemon = others.remove(0);
    takes_runs(&paused, day.next());

    paused.signal("STOP");
    world.daemon.wait_for_log(LEADS);
    takes_runs(&world.daemon, day.next());
    paused.signal("CONT");
    paused.wait_for_log(YIELDS);

    server.restart();
    takes_runs(&paused, day.next());
    stop.store(true, Ordering::Relaxed);
    let acknowledged = games.map(|game| game.join().unwrap());
    let runs = |n: usize| acknowledged.iter().flat_map(|days| days[n].clone()).collect::<Vec<_>>();

    world.net.control("/stacks/mining", json!({"mode": "instant"}));
    world.net.control("/stacks/mine", json!({}));
    let record = world.assert_sealed(day, &runs(0));
    assert_eq!(paused.wait_for_status(day, "sealed")["root"], record["root"]);
    assert_eq!(record["seed"], seed);
    let [mined] = &world.net.transactions("mined")[..] else { panic!("not one transaction") };
    assert!(world.net.transactions("broadcast").iter().all(|sent| sent["nonce"] == mined["nonce"]));

    world.seal(day.next());
    world.assert_sealed(day.next(), &runs(1));
    assert_eq!(world.net.transactions("mined").len(), 2);
}

#[test]
fn a_follower_streams_the_leaders_changes_and_outlasts_the_database() {
    let Some(mut server) = Postgres::start() else { return };
    let world = unsealed_world(&server, |_| ());
    let (day, follower) = (world.first, world.site.start());
    let stream = BufReader::new(follower.request(Method::GET, "/v1/events").send().unwrap());
    let mut events = stream.lines().map(Result::unwrap).filter_map(|line| {
        serde_json::from_str::<Value>(line.strip_prefix("data:")?)
            .ok()
            .filter(|e| e["day"] == json!(day))
    });
    let record = world.open(day);
    assert_eq!(events.next().unwrap()["seed"], record["seed"]);
    assert!(!follower.log().contains(LEADS));

    let faults: [fn(&mut Postgres); 2] = [Postgres::pause, Postgres::crash];
    for (n, fault) in (0..).zip(faults) {
        fault(&mut server);
        let refusal = follower.post("/v1/runs", &bare_run(day, n));
        assert!(!refusal.header("retry-after").is_empty());
        refusal.expect_problem(503, "store_unavailable");
        assert_eq!(follower.day(day)["seed"], record["seed"]);
        server.restart();
        let post =
            || Some(follower.post("/v1/runs", &bare_run(day, n))).filter(|r| r.status != 503);
        wait_for("the database", post).expect(201);
    }
    assert_eq!(world.freeze(day)["entries"], 2);
    assert_eq!(events.next().unwrap()["status"], "frozen");
    assert!(!(follower.log() + &world.daemon.log()).contains(Postgres::PASSWORD));
}

#[test]
fn a_replica_that_differs_is_refused_until_its_settings_are_adopted() {
    let Some(server) = Postgres::start() else { return };
    let mut world = unsealed_world(&server, |site| _ = site.set("rules.first_run_only", true));
    world.open(world.first);
    world.site.write("other.key", "07".repeat(32));
    world.site.write("engine.sh", "cat");
    for (name, value, named) in [
        ("FIRST_DAY", "2020-01-01", "first_day is `2020-01-01` here"),
        ("GAME__ID", "other/v1", "game.id is `other/v1` here and `blockrun/v1` in the database"),
        ("GAME__SEED_SALT", "1", "game.seed_salt is `0x00000001` here"),
        ("GAME__DICE_SALT", "1", "game.dice_salt"),
        ("GAME__ENGINE", "sh engine.sh", "game.engine"),
        ("RULES__FIRST_RUN_ONLY", "false", "rules.first_run_only"),
        ("RULES__RUNS_PER_MINUTE", "5", "rules.runs_per_minute"),
        ("RULES__HIDE_TAPS", "true", "rules.hide_taps"),
        ("BITCOIN__CONFIRMATIONS", "3", "bitcoin.confirmations"),
        ("STACKS__CONTRACT", &format!("{}2", world.site.contract), "stacks.contract"),
        ("STACKS__KEY_FILE", "other.key", "stacks.key_file"),
        ("RECEIPTS__KEY_FILE", "other.key", "receipts.key_file"),
        ("SEAL__SCHEDULE", "5 0 * * *", "seal.schedule"),
        ("SEAL__GRACE", "2s", "seal.grace is `2s` here and `1s`"),
    ] {
        let mut command = world.site.command(&["run"]);
        command.env(format!("FAIRPLAY_{name}"), value);
        let log = Daemon::try_spawn(command, "").err().expect(name);
        assert!(log.contains(named), "{log}");
    }
    // None of that has changed the database, and the same value in other words is no difference.
    world.site.set("seal.grace", "1000ms").set("first_day", ());
    let mut old = world.site.start();
    assert_eq!(old.get("/site.json").json["first_day"], json!(world.first));

    world.site.set("rules.first_run_only", false);
    world.site.run(&["seal", &world.first.to_string()]).expect(2).says("--adopt-settings");
    world.site.run(&["doctor"]).expect(1).says("rules.first_run_only is `false` here");
    let new = Daemon::spawn(world.site.command(&["run", "--adopt-settings"]), &world.site.token());
    let mut run = bare_run(world.first, 1);
    run["player"] = json!("ann");
    assert!(old.try_post("/v1/runs", &run).ok().is_none_or(|reply| reply.status == 503));
    assert_eq!(old.wait_for_exit().code(), Some(1));
    assert!(old.log().contains("rules.first_run_only is `true` here"), "{}", old.log());
    world.restart();
    new.post("/v1/runs", &run).expect(201);
    world.open(world.first.next());
}

#[test]
fn seal_drives_the_cycle_itself_when_no_replica_does() {
    let Some(server) = Postgres::start() else { return };
    let mut world = sealing_world(&server);
    let runs = world.play(world.first, 3);
    world.net.fault("stacks", Some("down"));
    world.freeze(world.first);
    world.daemon.stop();
    world.net.fault("stacks", None);
    world.site.run(&["seal", &world.first.to_string(), "--wait", "80s"]).expect(0);
    world.restart();
    world.assert_sealed(world.first, &runs);
}
