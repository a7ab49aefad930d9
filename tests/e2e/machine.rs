//! Faults of the daemon's own machine. No run with a receipt may be lost.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Api, Daemon, World, bare_run, now, parse, wait_for, whole_run};
use serde_json::{Value, json};

const DATABASE: &str = "data/fairplay.db";

/// Changes the database behind the daemon's back.
fn tamper(world: &World, change: &str, run: Fingerprint) {
    let database = rusqlite::Connection::open(world.site.path(DATABASE)).unwrap();
    let changed = database.execute(&format!("{change} WHERE fingerprint = ?1"), [run.as_bytes()]);
    assert_eq!(changed, Ok(1));
}

/// Writers that post new runs, and remember each receipt.
struct Load {
    record: Value,
    offered: AtomicU64,
    receipts: Mutex<HashMap<u64, Value>>,
}

impl Load {
    fn new(record: Value) -> Self {
        Self { record, offered: 0.into(), receipts: Mutex::default() }
    }

    fn acknowledged(&self) -> usize {
        self.receipts.lock().unwrap().len()
    }

    /// Posts from four threads until the daemon dies or refuses, which `end` must bring about.
    fn run(&self, api: &Api, end: impl FnOnce()) {
        let post = |size| {
            let first = self.offered.fetch_add(size, Ordering::Relaxed);
            let batch: Value = (first..first + size).map(|n| whole_run(&self.record, n)).collect();
            let results: Vec<Value> = parse(&api.try_post("/v1/runs", &batch).ok()?.expect(200));
            let mut receipts = self.receipts.lock().unwrap();
            let mut all_taken = true;
            for (n, result) in (first..).zip(results) {
                if result["status"] == 201 {
                    receipts.insert(n, result["receipt"].clone());
                } else {
                    assert_eq!(result["code"], "day_frozen");
                    all_taken = false;
                }
            }
            all_taken.then_some(())
        };
        thread::scope(|scope| {
            for size in [1, 1, 3, 10] {
                scope.spawn(move || while post(size).is_some() {});
            }
            end();
        });
    }
}

#[test]
fn fifty_kills_under_load_lose_nothing() {
    let mut world = World::start();
    let (day, mut random) = (world.first, fastrand::Rng::with_seed(50));
    let load = Load::new(world.open(day));
    for _ in 0..50 {
        let goal = load.acknowledged() + random.usize(1..40);
        load.run(&world.daemon.api.clone(), || {
            wait_for("receipts", || (load.acknowledged() >= goal).then_some(()));
            thread::sleep(Duration::from_micros(random.u64(..5000)));
            world.daemon.kill();
        });
        world.restart();
    }

    // Sending everything again is harmless, and shows that every receipt was kept.
    let (receipts, mut runs) = (load.receipts.into_inner().unwrap(), Vec::new());
    for numbers in (0..load.offered.into_inner()).collect::<Vec<_>>().chunks(1000) {
        let batch = numbers.iter().map(|&n| whole_run(&load.record, n)).collect();
        let results: Vec<Value> = parse(&world.daemon.post("/v1/runs", &batch).expect(200));
        for (n, result) in numbers.iter().zip(results) {
            if let Some(first) = receipts.get(n) {
                assert_eq!((&result["status"], &result["receipt"]), (&json!(200), first));
            }
            runs.push(parse(&result["fingerprint"]));
        }
    }

    // Ever longer lives spread the next kills over the freeze and the seal.
    world.net.reach(day.next());
    let mut life = 0;
    wait_for("the seal", || {
        life += life / 3 + random.u64(1..60);
        thread::sleep(Duration::from_millis(life));
        world.restart();
        (world.daemon.day(day)["status"] == "sealed").then_some(())
    });
    world.assert_sealed(day, &runs);
    assert_eq!(world.net.transactions("mined").len(), 1);
    world.site.run(&["check"]).expect(0);
}

#[test]
fn a_run_that_races_the_freeze_is_in_the_root_or_refused() {
    let world = World::with(|site, _| _ = site.set("seal.grace", "0s"));
    for day in world.first.through(world.first.offset(2)) {
        let load = Load::new(world.open(day));
        load.run(&world.daemon, || {
            wait_for("receipts", || (load.acknowledged() > 0).then_some(()));
            world.freeze(day);
        });
        let receipts = load.receipts.into_inner().unwrap();
        let runs: Vec<_> =
            receipts.values().map(|receipt| parse(&receipt["fingerprint"])).collect();
        world.assert_sealed(day, &runs);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_is_full_or_takes_no_write_refuses_runs_and_recovers() {
    let mut world = World::start();
    let (day, mut runs) = (world.first, world.play(world.first, 3));
    let record = world.daemon.day(day);
    // With that signal ignored, a write beyond the file size limit fails as on a full disk.
    let wrapper = ["sh", "-c", r#"trap "" XFSZ; exec "$0" "$@""#];
    world.daemon.kill();
    world.daemon = Daemon::spawn(world.site.command_under(&wrapper, &["run"]), &world.site.token());
    let daemon = &world.daemon;
    let limit = |bytes: &str| {
        let args = [format!("--pid={}", daemon.pid()), format!("--fsize={bytes}:")];
        assert!(std::process::Command::new("prlimit").args(args).status().unwrap().success());
    };

    let mut large_runs = (100..).map(|n| {
        let mut run = whole_run(&record, n);
        run["taps"] = "L".repeat(50_000).into();
        run
    });
    let written = fs::metadata(world.site.path(&format!("{DATABASE}-wal"))).unwrap().len();
    for bytes in [written + 300_000, 0] {
        limit(&bytes.to_string());
        let (run, refusal) = loop {
            let run = large_runs.next().unwrap();
            match daemon.post("/v1/runs", &run) {
                reply if reply.status == 201 => runs.push(parse(&reply.json["fingerprint"])),
                reply => break (run, reply),
            }
        };
        assert_ne!(refusal.header("retry-after"), "");
        assert!(refusal.expect_problem(503, "store_unavailable")["receipt"].is_null());
        wait_for("/readyz to fail", || (daemon.get("/readyz").status == 503).then_some(()));
        daemon.get("/healthz").expect(200);
        daemon.get(&format!("/v1/runs/{}", runs[0])).expect(200);
        assert_eq!(daemon.day(day)["entries"], runs.len());

        limit("unlimited");
        wait_for("/readyz to pass", || (daemon.get("/readyz").status == 200).then_some(()));
        runs.extend(world.post_runs([run]));
    }
    world.seal(day);
    world.assert_sealed(day, &runs);
}

#[test]
fn a_freeze_that_the_disk_stops_says_so_and_goes_on() {
    let world = World::without_stacks(World::first_day(), |_, _| ());
    let (day, runs) = (world.first, world.play(world.first, 3));
    let database = rusqlite::Connection::open(world.site.path(DATABASE)).unwrap();
    // From the commit that closes the day, no write succeeds, not even that of a note.
    let full = "SELECT RAISE(FAIL, 'database or disk is full')";
    let triggers = format!(
        r#"CREATE TRIGGER tiles_full BEFORE INSERT ON tiles BEGIN {full}; END;
           CREATE TRIGGER days_full BEFORE UPDATE ON days WHEN old.state LIKE '%"closed":true%'
           BEGIN {full}; END;"#
    );
    database.execute_batch(&triggers).unwrap();
    world.net.reach(day.next());
    let record = world.daemon.wait_for_problem(day, "it cannot be frozen");
    assert_eq!(record["status"], "open");
    world.daemon.post("/v1/runs", &bare_run(day, 1)).expect_problem(409, "day_frozen");
    world.site.run(&["status"]).says("it takes no more runs");

    database.execute_batch("DROP TRIGGER tiles_full; DROP TRIGGER days_full").unwrap();
    let frozen = world.daemon.wait_for_status(day, "frozen");
    assert!(frozen["entries"] == runs.len() && !frozen.to_string().contains("cannot be frozen"));
}

#[test]
fn a_stored_run_that_is_changed_or_deleted_is_never_sealed_or_proved() {
    const CHANGES: [&str; 3] = [
        "UPDATE results SET score = 15",
        "UPDATE results SET player = 'someone'",
        "DELETE FROM results",
    ];
    let world = World::with(|site, _| _ = site.set("seal.grace", "0s"));
    let mut days = world.first.through(Day::MAX);

    let sealed = days.next().unwrap();
    let runs = world.play(sealed, 3);
    world.seal(sealed);
    world.site.run(&["check"]).expect(0);

    let mut held = Vec::new();
    for (change, day) in CHANGES.into_iter().zip(days.by_ref()) {
        tamper(&world, change, world.play(day, 3)[0]);
        world.site.run(&["check"]).expect(1).says(&day.to_string());
        held.push(day);
    }
    // One more is changed between its freeze and its signing.
    let day = days.next().unwrap();
    let run = world.play(day, 3)[0];
    world.net.fault("stacks", Some("down"));
    world.freeze(day);
    tamper(&world, CHANGES[0], run);
    world.net.fault("stacks", None);
    held.push(day);

    let sound = days.next().unwrap();
    world.play(sound, 1);
    world.seal(sound);
    for day in held {
        assert_eq!(world.daemon.day(day)["hold"], "damaged");
        assert_eq!(world.get_week(day), "none");
    }

    tamper(&world, CHANGES[0], runs[0]);
    tamper(&world, CHANGES[2], runs[1]);
    world.site.run(&["check"]).expect(1).says(&sealed.to_string());
    world.daemon.get(&format!("/v1/runs/{}", runs[0])).expect_problem(500, "damaged");
    // A run whose row is gone is still in the sealed tree, and is not called unknown.
    world.daemon.get(&format!("/v1/runs/{}", runs[1])).expect_problem(500, "damaged");
    world.daemon.get(&format!("/v1/runs/{}/proof", runs[1])).expect(200);
    world.daemon.get(&format!("/v1/runs/{}/proof", "ab".repeat(32))).expect(404);
    world.site.run(&["backup", "copy.db"]).expect(1).says(&format!("{sealed} is damaged"));
    world.site.run(&["restore", "copy.db"]).expect(1);
    let database = rusqlite::Connection::open(world.site.path(DATABASE)).unwrap();
    database.execute("UPDATE tiles SET hashes = randomblob(length(hashes))", []).unwrap();
    world.daemon.get(&format!("/v1/runs/{}/proof", runs[2])).expect_problem(500, "damaged");
}

#[test]
fn an_old_or_empty_database_seals_nothing_in_place_of_lost_runs() {
    let mut world = World::start();
    let (first, second) = (world.first, world.first.next());
    world.play(first, 2);
    world.daemon.stop();
    let old = fs::read(world.site.path(DATABASE)).unwrap();
    world.restart();
    let runs = world.play(first, 5);
    let record = world.daemon.day(first);
    let kept: Vec<_> = (1..=5).map(|n| world.keep("/v1/runs", whole_run(&record, n))).collect();
    let lost = world.play(second, 4);
    world.assert_sealed(first, &runs);
    world.daemon.stop();
    world.net.reach(second.next());

    let data = world.site.path("data");
    fs::remove_dir_all(&data).unwrap();
    assert_ne!(world.site.run(&["run"]).says("fairplay.db").status, Some(0));
    assert!(!world.site.path(DATABASE).exists());

    world.site.init();
    world.restart();
    world.daemon.wait_until(second, |day| day["hold"] == "restored" || day["status"] == "empty");
    world.daemon.stop();

    fs::remove_dir_all(&data).and_then(|()| fs::create_dir(&data)).unwrap();
    world.site.write(DATABASE, old);
    // Time for the daemon to read the chain before the short day would freeze.
    world.site.set("seal.grace", "10m");
    world.restart();
    for day in [first, second] {
        world.daemon.wait_until(day, |day| day["hold"] == "restored" && day["status"] == "open");
    }
    assert_eq!(world.net.transactions("broadcast").len(), 1);

    // The game sends its runs again. That settles the day which the chain has; a person, the other.
    assert_eq!(world.post_runs(kept), runs);
    world.assert_sealed(first, &runs);
    assert_eq!(world.play(second, 4), lost);
    assert_eq!(world.get_week(second), "none");
    world.site.run(&["seal", &second.to_string()]).expect(0);
    world.assert_sealed(second, &lost);
}

#[test]
fn a_second_daemon_refuses_to_start() {
    let world = World::without_stacks(World::first_day(), |_, _| ());
    world.site.run(&["run"]).expect(1).says("another");
    world.play(world.first, 1);
}

#[test]
fn a_wrong_clock_closes_no_running_day_and_repeats_none() {
    let first = World::first_day();
    let noon = |day: Day| day.start() + Duration::from_secs(12 * 3600);
    let world = World::with(|site, _| {
        site.set_clock(noon(first));
        site.env.push(("TZ".into(), "LINT-14".into()));
    });
    let World { daemon, site, net, .. } = &world;
    let jump = |day| {
        site.set_clock(noon(day));
        wait_for("the new date", || {
            (daemon.get("/v1/days/today").json["day"] == json!(day)).then_some(())
        });
    };
    let mut runs = world.play(first, 2);
    let opened = daemon.get("/v1/days/today").expect(200);
    assert_eq!(opened["day"], json!(first));

    jump(first.offset(4));
    daemon.wait_until(first, |day| {
        day["waiting"].as_str().is_some_and(|why| why.contains("next day"))
    });
    assert!(daemon.get("/v1/days/today").json["seed"].is_null());
    runs.extend(world.post_runs([bare_run(first, 1)]));
    site.set_clock(noon(first.offset(-3)));
    runs.extend(world.post_runs([bare_run(first, 2)]));
    jump(first);
    assert_eq!(daemon.day(first)["published_at"], opened["published_at"]);

    // The machine sleeps for two days.
    daemon.signal("STOP");
    net.reach(first.offset(2));
    site.set_clock(noon(first.offset(2)));
    daemon.signal("CONT");
    world.assert_sealed(first, &runs);
    world.assert_sealed(first.next(), &[]);

    jump(first);
    daemon.post("/v1/runs", &bare_run(first, 3)).expect_problem(409, "day_frozen");
    jump(first.offset(2));
    world.play(first.offset(2), 1);
    assert_eq!(net.transactions("mined").len(), 2);
}

#[test]
fn a_day_waits_for_the_schedule_and_for_grace_after_an_outage() {
    let (first, minutes) = (World::first_day(), |n: u64| Duration::from_secs(60 * n));
    let mut world = World::without_stacks(first, |site, _| {
        site.set_clock(first.end() + minutes(20));
        site.set("seal.schedule", "0 3 * * *").set("seal.grace", "2m");
    });
    let waits_for = |world: &World, text: &str| {
        world
            .daemon
            .wait_until(first, |day| day["waiting"].as_str().is_some_and(|why| why.contains(text)))
    };
    world.play(first, 1);
    world.open(first.next());
    waits_for(&world, "03:00:00");

    // The daemon is down when the schedule fires.
    world.daemon.kill();
    let back = first.end() + minutes(600);
    world.site.set_clock(back);
    world.restart();
    waits_for(&world, "late runs until");
    world.post_runs([bare_run(first, 7)]);

    world.site.set("seal.grace", "1s");
    world.restart();
    assert_eq!(world.daemon.wait_for_status(first, "frozen")["entries"], 2);
}

#[test]
fn edited_settings_leave_past_days_alone_or_are_refused() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    let (first, runs) = (world.first, world.play(world.first, 2));
    let before = world.daemon.day(first);
    world
        .site
        .set("game.id", "blockrun/v2")
        .set("game.seed_salt", 7)
        .set("first_day", now().day().offset(-6));
    world.restart();
    let after = world.daemon.day(first);
    assert_eq!((&after["game"], &after["seed"]), (&before["game"], &before["seed"]));
    assert_eq!(world.play(first, 2), runs);
    assert!(parse::<String>(&world.freeze(first)["manifest"]).contains("game=blockrun/v1\n"));
    let next = world.daemon.day(first.next());
    assert_eq!(next["game"]["id"], "blockrun/v2");
    assert_eq!(next["seed"], parse::<u32>(&next["map_number"]) ^ 7);

    world.daemon.stop();
    let other = format!("{}.other-board", world.site.address);
    for (variable, value, setting) in [
        ("FAIRPLAY_STACKS__CONTRACT", other.as_str(), "stacks.contract"),
        ("FAIRPLAY_STACKS__NETWORK", "mainnet", "stacks.contract"),
        ("FAIRPLAY_BITCOIN__NETWORK", "mainnet", "bitcoin.network"),
    ] {
        world.site.env = vec![(variable.into(), value.into())];
        world.site.run(&["run"]).expect(2).says(setting);
    }
    world.site.env.clear();
    world.restart();
    assert_eq!(world.daemon.day(first)["entries"], 2);
}
