//! Faults of the Bitcoin sources. None may change a seed.

use std::fs;
use std::time::Duration;

use fairplay_protocol::{Day, Timestamp};
use fairplay_tests::{Installation, Localnet, World, now, parse, shared_data, wait_for};
use serde_json::{Value, json};

fn start() -> World {
    World::without_stacks(now().day().offset(-20), |_, _| ())
}

/// Waits for `day` to open, on the block that the rule gives.
#[track_caller]
fn assert_opens(world: &World, day: Day) -> Value {
    let (record, anchor) = (world.daemon.wait_for_status(day, "open"), world.net.anchor(day));
    assert_eq!((&record["height"], &record["hash"]), (&anchor["height"], &anchor["hash"]));
    record
}

/// Waits until `day` says that it waits for this reason, and asserts that it shows no seed.
#[track_caller]
fn assert_waits(world: &World, day: Day, reason: &str) {
    let record = world.daemon.wait_until(day, |record| {
        record["status"] != "pending" || record.to_string().contains(reason)
    });
    assert!(record["status"] == "pending" && record["seed"].is_null(), "{record}");
}

/// How the daemon calls an Esplora source.
fn name(net: &Localnet, source: usize) -> &str {
    net.info["esplora"][source].as_str().and_then(|url| url.split('/').nth(2)).unwrap()
}

fn core(net: &Localnet) -> Value {
    let core = &net.info["core"];
    json!({"kind": "core", "url": core["url"], "user": core["user"], "password": core["password"]})
}

fn esplora(net: &Localnet, source: usize) -> Value {
    json!({"kind": "esplora", "url": net.info["esplora"][source]})
}

/// Mines ordinary blocks until shortly before `day`, and gives the last one's height.
fn mine_to_eve(net: &Localnet, day: Day) -> u64 {
    parse(&net.control("/bitcoin/mine", json!({"until": day.start().get() - 600}))["tip"]["height"])
}

/// Mines blocks stamped so many seconds after `day`'s midnight.
fn mine(net: &Localnet, branch: &str, day: Day, seconds: &[i64]) -> Vec<Value> {
    let times: Vec<_> =
        seconds.iter().map(|s| day.start().get().saturating_add_signed(*s)).collect();
    parse(&net.control("/bitcoin/mine", json!({"branch": branch, "times": times}))["blocks"])
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_seed_finds_all_61_mainnet_anchors() {
    let table = fs::read_to_string(shared_data("headers/anchors.csv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split(',').collect()).collect();
    assert_eq!(rows.len(), 61);
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let file = shared_data("headers").join(rows[0][0]);
        let net = Localnet::start(&["--headers", file.to_str().unwrap()]);
        let mut site = Installation::new(&net, now().day());
        if rows[0][1] < "2015" {
            site.run(&["seed", rows[0][1]]).expect(3).says("min_difficulty");
            site.set("bitcoin.min_difficulty", 1);
        }
        for row in rows {
            let height: u32 = row[2].parse().unwrap();
            net.source("esplora0", json!({"omit": [height]}));
            let found = site.run(&["--json", "seed", row[1]]).expect(0).json();
            let fields = ["day", "height", "hash", "time", "map_number", "seed"];
            assert_eq!(fields.map(|field| found[field].to_string().replace('"', "")), row[1..]);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_the_stale_block_of_2023_05_03_is_not_published() {
    let stale = fs::read_to_string(shared_data("headers/stale.csv")).unwrap();
    let file = shared_data("headers/mainnet-787976-788056.bin");
    let net = Localnet::start(&["--headers", file.to_str().unwrap(), "--reveal-height", "788015"]);
    net.fault("stacks", Some("down"));
    net.control("/bitcoin/fork", json!({"branch": "stale", "height": 788_015}));
    let header = stale.trim().rsplit(',').next();
    net.control("/bitcoin/append", json!({"branch": "stale", "headers": [header]}));
    net.source("all", json!({"branch": "stale"}));
    let day = "2023-05-03".parse().unwrap();
    let world = World::on(net, day, None, |_, _| ());
    assert_waits(&world, day, "1 of 2 confirmations");

    world.net.control("/bitcoin/reveal", json!({"height": 788_016}));
    world.net.source("esplora1", json!({}));
    assert_waits(&world, day, "rival branches");

    world.net.control("/bitcoin/reveal", json!({"height": 788_017}));
    let record = assert_opens(&world, day);
    assert_eq!(record["seed"], 217_494_933);
    assert_eq!(record["sources"], json!([name(&world.net, 1)]));
}

#[test]
fn a_height_that_is_left_out_is_fetched_elsewhere_or_waited_for() {
    let world = start();
    let (net, mut days) = (&world.net, world.first.through(Day::MAX));
    for distance in [0, -1, 1] {
        let mut omit = |setting: &str, source| {
            let day = days.next().unwrap();
            let height = parse::<i64>(&net.reach_unseen(day)["height"]) + distance;
            // A later block shows that the height exists.
            mine(net, "main", day, &[1500]);
            net.source(source, json!({setting: [height]}));
            (day, height)
        };
        let (day, _) = omit("omit_in_lists", "all");
        assert_opens(&world, day);

        let (day, _) = omit("omit", "esplora0");
        net.source("esplora1", json!({}));
        assert_opens(&world, day);

        let (day, height) = omit("omit", "all");
        assert_waits(&world, day, &format!("leaves out block {height}"));
        net.source("all", json!({}));
        assert_opens(&world, day);
    }
}

#[test]
fn times_that_go_backwards_give_the_lowest_block_whoever_looks_and_when() {
    let world = World::start();
    let cases: [(&[i64], usize); 3] = [
        (&[-120, 180, -60, 420], 1),
        (&[-1, 0, 1], 1),
        (&[5, -9, -8, -7, -6, -5, -4, -3, -2, -1, -1, -1, -1, -1, -1, -1, 700], 0),
    ];
    let mut expected = Vec::new();
    for (day, (times, position)) in world.first.through(Day::MAX).zip(cases) {
        mine_to_eve(&world.net, day);
        let blocks: Vec<_> =
            times.iter().flat_map(|&t| mine(&world.net, "main", day, &[t])).collect();
        assert_eq!(assert_opens(&world, day)["hash"], blocks[position]["hash"]);
        world.play(day, 1);
        expected.push((day, blocks[position]["hash"].clone()));
    }

    world.net.reach(now().day());
    let mut late = Installation::new(&world.net, world.first);
    let daemon = late.init().start();
    for (day, hash) in expected {
        assert_eq!(daemon.wait_until(day, |record| record["status"] != "pending")["hash"], hash);
        assert_eq!(late.run(&["--json", "seed", &day.to_string()]).expect(0).json()["hash"], hash);
        world.daemon.wait_for_status(day, "sealed");
        let bundle = format!("{}/v1/days/{day}/bundle", world.daemon.url);
        world.site.run(&["audit", "day", &day.to_string(), "--bundle", &bundle]).expect(0);
    }
}

#[test]
fn a_block_that_comes_early_is_published_at_midnight() {
    let (first, day) = (World::first_day(), World::first_day().next());
    let world = World::without_stacks(first, |site, net| {
        site.set_clock(day.start() - Duration::from_secs(3600));
        net.control("/bitcoin/mine", json!({"until": day.start().get() - 3600}));
        mine(net, "main", day, &[1800, -3000, -2400]);
    });
    // The daemon has seen the whole chain by the time that it opens the day before.
    assert_opens(&world, first);
    assert_eq!(world.daemon.get("/v1/days/today").json["day"], json!(first));
    assert!(world.daemon.get(&format!("/v1/days/{day}")).json["seed"].is_null());
    world.site.run(&["seed", &day.to_string()]).expect(3);

    world.site.set_clock(day.start() - Duration::from_secs(1));
    let record = assert_opens(&world, day);
    assert_eq!(record["time"], day.start().get() + 1800);
    assert!(parse::<Timestamp>(&record["published_at"]) >= day.start());
}

#[test]
fn the_branch_with_the_most_work_wins_and_a_later_reorganisation_is_disclosed() {
    let world = start();
    let (net, day) = (&world.net, world.first);
    let eve = mine_to_eve(net, day);
    net.source("all", json!({"frozen": true}));
    for branch in ["stale", "usurper"] {
        net.control("/bitcoin/fork", json!({"branch": branch, "height": eve}));
    }
    mine(net, "stale", day, &[100]);
    net.source("esplora0", json!({"branch": "stale"}));
    mine(net, "main", day, &[110]);
    net.source("esplora1", json!({}));
    assert_waits(&world, day, "rival branches");
    mine(net, "main", day, &[700]);
    let published = assert_opens(&world, day);
    assert_eq!(published["sources"], json!([name(net, 1)]));
    let header = &net.anchor(day)["header"];

    let usurpers = mine(net, "usurper", day, &[120, 720, 1320, 1920]);
    net.source("all", json!({"branch": "usurper"}));
    let record = world.daemon.wait_until(day, |record| record["orphaned"].is_object());
    assert_eq!((&record["hash"], &record["seed"]), (&published["hash"], &published["seed"]));
    let (hash, replacement) = (&usurpers[0]["hash"], &usurpers[0]["header"]);
    let both =
        json!({"header": header, "replacement_hash": hash, "replacement_header": replacement});
    assert_eq!(record["orphaned"], both);
    wait_for("the metric of orphaned anchors", || {
        let metrics = world.daemon.get("/metrics").text;
        metrics.lines().any(|line| line == "fairplay_orphaned_anchors 1").then_some(())
    });
}

#[test]
fn a_source_that_lies_is_named_and_passed_over() {
    let world = start();
    let net = &world.net;
    let lies: [fn(u64, Day) -> Value; 3] = [
        |height, day| json!({"alter_time": {(height - 1).to_string(): day.start().get() + 1}}),
        |height, _| json!({"wrong_id": [height]}),
        |height, _| json!({"easy_bits_from": height - 2}),
    ];
    for (day, lie) in world.first.through(Day::MAX).zip(lies) {
        net.source("all", json!({}));
        let height = parse(&net.reach_unseen(day)["height"]);
        net.source("esplora0", lie(height, day));
        assert_waits(&world, day, name(net, 0));
        net.source("esplora1", json!({}));
        assert_eq!(assert_opens(&world, day)["sources"], json!([name(net, 1)]));
    }
    world.daemon.wait_for_log(&format!("failing: {}", name(net, 0)));

    let mut mainnet = Installation::new(net, world.first);
    mainnet.set("bitcoin.network", "mainnet");
    mainnet.run(&["seed", &world.first.to_string()]).expect(3).says(name(net, 1)).says("bits");
}

#[test]
fn heights_go_by_the_majority() {
    let day = World::first_day();
    let net = Localnet::before(day, &[]);
    net.reach(day);
    net.source("esplora0", json!({"height_offset": 1}));
    let (mut site, seed) = (Installation::new(&net, day), ["--json", "seed", &day.to_string()]);
    site.run(&seed).expect(3).says("different heights");
    site.set("bitcoin.sources", [esplora(&net, 0), esplora(&net, 1), core(&net)]);
    assert_eq!(site.run(&seed).expect(0).json()["height"], net.anchor(day)["height"]);
}

#[test]
fn a_source_heard_alone_cannot_pass_a_later_block_off_as_genesis() {
    let day = World::first_day();
    let net = Localnet::before(day, &[]);
    net.reach(day);
    net.reach(day.next());
    let chosen = net.anchor(day)["height"].as_i64().unwrap() + 1;
    net.source("esplora0", json!({"height_offset": -chosen}));
    let mut site = Installation::new(&net, day);
    site.set("bitcoin.sources", [esplora(&net, 0)]);
    site.run(&["seed", &day.to_string()]).expect(3).says("genesis");
}

#[test]
fn one_good_source_is_enough() {
    let world = World::without_stacks(now().day().offset(-20), |site, net| {
        site.set("bitcoin.sources", [core(net), esplora(net, 0), esplora(net, 1)]);
        // Longer than a test waits, so a daemon that waited for a hung source would fail.
        site.set("bitcoin.request_timeout", "10m");
    });
    let (net, mut days) = (&world.net, world.first.through(Day::MAX));
    for (source, settings) in [
        ("esplora0", json!({"frozen": true})),
        ("esplora0", json!({"lag": 200})),
        ("esplora0", json!({"tip_ahead": 5})),
        ("esplora1", json!({"v1": true})),
        ("core", json!({"syncing": true, "lag": 50})),
        ("core", json!({"warming_up": true})),
    ] {
        net.source("all", json!({"frozen": true}));
        net.source("esplora1", json!({}));
        net.source(source, settings);
        let day = days.next().unwrap();
        net.reach(day);
        assert_opens(&world, day);
    }
    net.source("all", json!({}));
    net.fault("core", Some("down"));
    for (fault, day) in ["rate_limit", "html", "cut", "endless", "hang"].into_iter().zip(days) {
        net.fault("esplora0", Some(fault));
        net.reach(day);
        assert_eq!(assert_opens(&world, day)["sources"], json!([name(net, 1)]), "{fault}");
    }
}

#[test]
fn the_cause_of_a_failure_is_told() {
    let day = World::first_day();
    let net = Localnet::before(day, &[]);
    let (mut site, seed) = (Installation::new(&net, day), ["seed", &day.to_string()]);
    site.run(&seed).expect(3).says("no source shows a block");
    net.reach(day);
    for (fault, cause) in [
        ("down", "reset"),
        ("rate_limit", "429"),
        ("status", "503"),
        ("html", "an HTML page"),
        ("cut", "cut short"),
        ("endless", "MiB"),
        ("hang", "timed out"),
    ] {
        site.set("bitcoin.request_timeout", if fault == "hang" { "200ms" } else { "20s" });
        net.fault("bitcoin", Some(fault));
        site.run(&seed).expect(3).says(name(&net, 0)).says(cause);
    }
}

#[test]
fn a_source_that_asks_for_a_rest_gets_it() {
    let world = World::without_stacks(World::first_day(), |_, net| {
        net.control(
            "/fault",
            json!({"server": "esplora0", "fault": "rate_limit", "retry_after": 600}),
        );
    });
    world.open(world.first);
    let asked = world.net.requests("esplora0");
    world.open(world.first.offset(3));
    assert_eq!(world.net.requests("esplora0"), asked);
}

#[test]
fn an_outage_or_a_long_gap_only_delays_the_seed() {
    let world = start();
    let (net, day) = (&world.net, world.first);
    net.fault("bitcoin", Some("down"));
    net.reach(day);
    assert_waits(&world, day, "no Bitcoin source");
    world.daemon.wait_for_log("no Bitcoin source");
    world.site.run(&["status"]).says("no Bitcoin source");
    net.fault("bitcoin", None);
    assert!(assert_opens(&world, day)["problem"].is_null());

    let day = day.next();
    mine_to_eve(net, day);
    assert_waits(&world, day, "no source shows a block");
    mine(net, "main", day, &[3 * 3600]);
    assert_waits(&world, day, "1 of 2 confirmations");
    mine(net, "main", day, &[3 * 3600 + 60]);
    assert_opens(&world, day);
}

#[test]
fn bitcoin_core_alone_serves_by_password_or_by_a_cookie_that_changes() {
    let (day, folder) = (World::first_day(), tempfile::tempdir().unwrap());
    let cookie = folder.path().join(".cookie");
    let net = Localnet::before(day, &["--core-cookie", cookie.to_str().unwrap()]);
    net.fault("stacks", Some("down"));
    let mut world = World::on(net, day, None, |site, net| {
        let source = json!({"kind": "core", "url": net.info["core"]["url"], "cookie_file": cookie});
        site.set("bitcoin.sources", [source]);
    });
    for day in [day, day.next()] {
        world.net.reach(day);
        assert_opens(&world, day);
        world.net.control("/bitcoin/rotate-cookie", json!({}));
    }

    let (mut source, seed) = (core(&world.net), ["seed", &day.to_string()]);
    world.site.set("bitcoin.sources", [&source]).run(&seed).expect(0);
    source["password"] = "hunter2".into();
    let refused = world.site.set("bitcoin.sources", [source]).run(&seed).expect(3).says("401");
    assert!(!format!("{refused:?}").contains("hunter2"));
}
