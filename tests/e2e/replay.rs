//! Scores proved by a replay engine.

use std::fs;

use block_puzzle::bot;
use fairplay_protocol::Digest;
use fairplay_tests::{Installation, World, bare_run, binary, parse};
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
    let refusal = world.daemon.post("/v1/runs", &run).expect_problem(503, "engine_unavailable");
    assert!(parse::<String>(&refusal["detail"]).contains("changed"), "{refusal}");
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
