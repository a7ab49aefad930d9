//! Scores proved by a replay engine.

use std::collections::BTreeSet;
use std::fs;

use block_puzzle::bot;
use fairplay_protocol::Digest;
use fairplay_tests::{Installation, Postgres, World, bare_run, binary, parse, wait_for};
use serde_json::{Value, json};

/// The block puzzle behind a script, which first does whatever the file `fault` says.
fn install_engine(site: &mut Installation, name: &str) -> Digest {
    let script = format!(
        "# {name}\nwhile read -r line; do . ./fault; printf '%s\\n' \"$line\" | '{}'; done\n",
        binary("block-puzzle").display()
    );
    site.write(name, &script);
    site.write("fault", "");
    site.set("game.engine", ["sh", name]);
    Digest::of(script.as_bytes())
}

#[test]
fn only_a_run_that_replays_is_accepted() {
    let engine = binary("block-puzzle");
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("game.engine", [&engine]);
    });
    let (daemon, day) = (&world.daemon, world.first);
    let record = world.open(day);
    let run = bot::run(parse(&record), 1);
    let post = |field: &str, value: Value| {
        let mut forged = run.clone();
        forged[field] = value;
        daemon.post("/v1/runs", &forged)
    };
    for (field, value) in [
        ("score", json!(999_999)),
        ("steps", json!(1)),
        ("end", json!("won")),
        ("state", json!("0")),
    ] {
        assert_eq!(post(field, value).expect_problem(422, "replay_mismatch")["field"], field);
    }
    let undone = format!("{},U", &parse::<String>(&run["taps"])[..3]);
    let refusal = post("taps", undone.into()).expect_problem(422, "replay_refused");
    assert!(parse::<String>(&refusal["detail"]).contains("an undo was used"));
    daemon.post("/v1/runs", &bare_run(day, 1)).expect_problem(422, "invalid");
    assert_eq!(daemon.day(day)["entries"], 0);

    world.post_runs((1..=3).map(|n| bot::run(parse(&record), n)));
    let (frozen, hash) = (world.freeze(day), Digest::of(&fs::read(engine).unwrap()));
    assert_eq!((&frozen["entries"], &frozen["game"]["engine"]), (&json!(3), &json!(hash)));
    assert!(parse::<String>(&frozen["manifest"]).contains(&format!("engine={hash}\n")));
}

#[test]
fn an_engine_that_fails_gives_no_verdict_and_is_restarted() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        install_engine(site, "engine.sh");
        site.set("game.engine_timeout", "3s");
    });
    let record = world.open(world.first);
    let faults = [
        "exit 1",
        "exec sleep 60",
        "echo nonsense; continue",
        r#"echo '{"id": 0, "refused": "not this run"}'; continue"#,
        "exec cat /dev/zero",
    ];
    for (n, fault) in (1..).zip(faults) {
        let run = bot::run(parse(&record), n);
        world.site.write("fault", fault);
        let reply = world.daemon.post("/v1/runs", &run);
        assert_ne!(reply.header("retry-after"), "", "{fault}");
        reply.expect_problem(503, "engine_unavailable");
        world.site.write("fault", "");
        world.daemon.post("/v1/runs", &run).expect(201);
    }
}

#[test]
fn a_day_keeps_the_engine_that_it_opened_with() {
    let mut old = None;
    let mut world = World::without_stacks(World::first_day(), |site, _| {
        old = Some(install_engine(site, "old.sh"));
        site.set("seal.grace", "10m");
    });
    let (first, record) = (world.first, world.open(world.first));
    let run = bot::run(parse(&record), 1);

    // An edited file is never started under the old hash.
    world.site.write("fault", "exit 1");
    world.daemon.post("/v1/runs", &run).expect(503);
    world.site.write("old.sh", r#"while read -r _; do echo '{"refused": "edited"}'; done"#);
    wait_for("the edit to be named", || {
        let refusal = world.daemon.post("/v1/runs", &run).expect_problem(503, "engine_unavailable");
        parse::<String>(&refusal["detail"]).contains("changed").then_some(())
    });
    world.daemon.kill();
    world.site.run(&["run"]).expect(2).says("game.retired_engines");

    install_engine(&mut world.site, "old.sh");
    let new = install_engine(&mut world.site, "new.sh");
    world.site.set("game.retired_engines", ["sh old.sh"]);
    world.restart();
    world.daemon.post("/v1/runs", &run).expect(201);
    assert_eq!(world.open(first.next())["game"]["engine"], json!(new));
    assert_eq!(world.daemon.day(first)["game"]["engine"], json!(old));
}

#[test]
fn an_engine_that_dies_is_an_outage_and_the_day_waits_for_its_runs() {
    // Each way to die is tried with and without a stored run to test the engine on.
    for (at_start, stored) in [(true, 0), (false, 0), (true, 1), (false, 1)] {
        let world = World::without_stacks(World::first_day(), |site, _| {
            install_engine(site, "inner.sh");
            site.write("engine.sh", ". ./at-start; exec sh inner.sh");
            site.write("at-start", "");
            site.set("game.engine", ["sh", "engine.sh"]).set("seal.grace", "3s");
        });
        let World { daemon, site, .. } = &world;
        let (day, record) = (world.first, world.open(world.first));
        world.post_runs((1..=stored).map(|n| bot::run(parse(&record), n)));
        let alert = |value| format!("fairplay_alert{{alert=\"engine_down\"}} {value}");

        site.write("at-start", if at_start { "exit 1" } else { "" });
        site.write("fault", "exit 1");
        let run = bot::run(parse(&record), 2);
        daemon.post("/v1/runs", &run).expect_problem(503, "engine_unavailable");
        wait_for("/readyz to fail", || (daemon.get("/readyz").status == 503).then_some(()));
        assert!(daemon.get("/metrics").text.contains(&alert(1)));
        world.open(day.next());
        let waiting = daemon.wait_for_problem(day, "runs cannot be taken: the replay engine");
        assert_eq!(waiting["status"], "open");

        // It recovers with no request to prompt it, as behind a load balancer that has dropped it.
        site.write("at-start", "");
        site.write("fault", "");
        wait_for("/readyz to pass", || (daemon.get("/readyz").status == 200).then_some(()));
        daemon.post("/v1/runs", &run).expect(201);
        assert_eq!(daemon.wait_for_status(day, "frozen")["entries"], stored + 1);
        assert!(daemon.get("/metrics").text.contains(&alert(0)));
    }
}

#[test]
fn an_engine_that_exits_at_once_is_noticed_before_any_run() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.write("engine.sh", "exit 1");
        site.set("game.engine", ["sh", "engine.sh"]);
    });
    wait_for("/readyz to fail", || (world.daemon.get("/readyz").status == 503).then_some(()));
    world.daemon.wait_for_log("exits without being asked anything");
}

#[test]
fn one_run_that_kills_the_engine_is_no_outage() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        install_engine(site, "engine.sh");
    });
    let (day, record) = (world.first, world.open(world.first));
    world.site.write("fault", "case $line in *deadly*) exit 1;; esac");
    let mut run = bot::run(parse(&record), 2);
    run["taps"] = "deadly".into();
    world.daemon.post("/v1/runs", &run).expect(503);

    // As the day's only run it leaves room for doubt, but good runs must still be sent here.
    world.net.reach(day.next());
    world.daemon.wait_for_problem(day, "runs cannot be taken");
    world.daemon.get("/readyz").expect(200);
    world.post_runs([bot::run(parse(&record), 1)]);
    wait_for("the freeze", || {
        world.daemon.get("/readyz").expect(200);
        (world.daemon.post("/v1/runs", &run).status == 409).then_some(())
    });
}

#[test]
fn a_replica_whose_engine_dies_keeps_the_day_open_while_it_turns_runs_away() {
    let Some(server) = Postgres::start() else { return };
    let mut world = World::without_stacks(World::first_day(), |site, _| {
        install_engine(site, "engine.sh");
        site.set("database_url", server.create_database("game")).set("seal.grace", "5s");
    });
    world.daemon.wait_for_log("now drives the daily cycle");
    world.site.write("fault", r#"[ -z "$BROKEN" ] || exit 1"#);
    world.site.env.push(("BROKEN".into(), "yes".into()));
    let replica = world.site.start();
    let (day, record) = (world.first, world.open(world.first));
    let run = bot::run(parse(&record), 1);
    replica.wait_for_status(day, "open");
    replica.post("/v1/runs", &run).expect(503);
    world.net.reach(day.next());

    // The leader's own engine is well, and yet the end of the grace moves on and on.
    let mut deadlines = BTreeSet::new();
    wait_for("the grace to start again", || {
        replica.post("/v1/runs", &run).expect(503);
        deadlines.extend(world.daemon.day(day)["waiting"].as_str().map(String::from));
        (deadlines.iter().filter(|why| why.contains("late runs")).count() > 6).then_some(())
    });
    world.daemon.post("/v1/runs", &run).expect(201);
}
