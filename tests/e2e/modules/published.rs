//! The engine file in the store, the API, backups and mirrors.

use std::fs;

use fairplay_tests::{Daemon, Postgres, wait_for, whole_run};
use reqwest::Method;

use super::*;

/// It fills several of the store's parts, each with other bytes.
fn large_module() -> String {
    (0..60_000).fold(MODULE.to_owned(), |text, n| text + &format!("// é {n}\n"))
}

#[track_caller]
fn assert_served(world: &World, text: &str) {
    let reply = world.daemon.get(&format!("/v1/engines/{}", Digest::of(text.as_bytes())));
    assert!(reply.status == 200 && reply.text == text, "{} {:.200}", reply.status, reply.text);
    assert_eq!(reply.header("content-type"), "application/octet-stream");
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
    assert!(reply.header("cache-control").contains("immutable"));
}

#[test]
fn a_module_is_served_mirrored_and_restored_into_either_database() {
    let text = large_module();
    let hash = Digest::of(text.as_bytes());
    let mut world = World::without_stacks(World::first_day(), |site, _| {
        install(site.set("export_dir", "public"), &text);
    });
    assert_served(&world, &text);
    let unknown = world.daemon.get(&format!("/v1/engines/{}", Digest::of(b"another")));
    assert!(!unknown.header("cache-control").contains("immutable"));
    unknown.expect_problem(404, "not_found");
    world.daemon.get("/v1/engines/engine.js").expect_problem(400, "malformed");

    wait_for("the index", || world.site.path("public/days/index.json").exists().then_some(()));
    world.site.run(&["export", "once"]).expect(0);
    for mirror in ["public", "once"] {
        let copy = fs::read_to_string(world.site.path(&format!("{mirror}/engines/{hash}")));
        assert!(copy.unwrap() == text, "{mirror} has another file");
    }

    // From here on only the store has the module, which the open day needs.
    let record = world.open(world.first);
    world.site.set("game.engine_module", ());
    let server = Postgres::start();
    let databases = server.iter().map(|server| Some(server.create_database("game")));
    for (n, database_url) in (1..).zip(databases.chain([None])) {
        let backup = format!("{n}.db");
        world.site.run(&["backup", &backup]).expect(0);
        world.daemon.kill();
        fs::remove_dir_all(world.site.path("data")).unwrap();
        world.site.set("database_url", database_url).run(&["restore", &backup]).expect(0);
        world.restart();
        assert_served(&world, &text);
        world.daemon.post("/v1/runs", &whole_run(&record, n)).expect(201);
        world.site.run(&["check"]).expect(0);
        let newer = format!("{MODULE}// {n}");
        install(&mut world.site, &newer);
        world.daemon.stop();
        let adopting = world.site.command(&["run", "--adopt-settings"]);
        world.daemon = Daemon::spawn(adopting, &world.site.token());
        assert_served(&world, &newer);
    }
}

#[test]
fn a_damaged_engine_is_found_never_served_whole_and_mended_by_a_start() {
    let text = large_module();
    let hash = Digest::of(text.as_bytes());
    let mut world = world_with(&text);
    let database = rusqlite::Connection::open(world.site.path("data/fairplay.db")).unwrap();
    database.execute("UPDATE engines SET content = x'20' WHERE part = 1", []).unwrap();

    let report = world.site.run(&["--json", "check"]).expect(1).json();
    assert_eq!(report["damaged"][0]["engine"], hash.to_string());
    world.site.run(&["check"]).expect(1).says("damaged engine files: 1");
    world.site.run(&["backup", "copy.db"]).expect(1).says(&format!("the engine {hash} is damaged"));
    world.site.run(&["export", "once"]).expect(1).says("no longer has its hash");
    assert!(!world.site.path(&format!("once/engines/{hash}")).exists());
    let download = world.daemon.request(Method::GET, &format!("/v1/engines/{hash}")).send();
    assert!(download.and_then(|reply| reply.bytes()).is_err());

    // The open day now depends on the store's copy, which must not run in the real one's place.
    let record = world.open(world.first);
    world.site.set("game.engine_module", ());
    world.restart();
    let refusal = world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(503);
    assert!(refusal["detail"].as_str().unwrap().contains("its module is damaged"), "{refusal}");

    install(&mut world.site, &text);
    world.restart();
    world.site.run(&["check"]).expect(0);
    assert_served(&world, &text);
}

#[test]
fn the_file_of_a_command_is_public_only_if_the_settings_say_so() {
    let script = r#"while read -r _; do echo '{"refused": "no"}'; done"#;
    let hash = Digest::of(script.as_bytes());
    let mut world = World::without_stacks(World::first_day(), |site, _| {
        site.set("game.engine", "sh engine.sh").write("engine.sh", script);
    });
    world.open(world.first);
    world.daemon.get(&format!("/v1/engines/{hash}")).expect_problem(404, "not_found");
    world.site.run(&["export", "once"]).expect(0);
    assert!(!world.site.path("once/engines").exists());

    world.site.set("game.publish_engine", true);
    world.restart();
    assert_served(&world, script);
    world.site.run(&["export", "once"]).expect(0);
    assert_eq!(
        fs::read_to_string(world.site.path(&format!("once/engines/{hash}"))).unwrap(),
        script
    );

    // Only the settings know how to run it, so the store's copy does not stand in for them.
    world.daemon.stop();
    world.site.set("game.engine", ()).set("game.publish_engine", ());
    world.site.run(&["run"]).expect(2).says("game.retired_engines");
}
