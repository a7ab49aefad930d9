//! What the real daemon produces passes, even once it is gone.

use std::fs;

use fairplay_tests::{World, bare_run, whole_run};
use serde_json::json;

use super::audit;

#[test]
fn an_honest_day_outlives_its_operator() {
    let mut world = World::start();
    let day = world.first;
    let runs = world.play(day, 300);
    world.post_runs([bare_run(day, 5)]);
    let mut run = whole_run(&world.daemon.day(day), 301);
    (run["player"], run["path"]) = (json!("p-17"), json!("é \"🎲\" \\"));
    world.site.write("reply.json", world.daemon.post("/v1/runs", &run).expect(201).to_string());
    let server = format!("--server {}", world.daemon.url);
    audit(&world.site, &format!("day {day} {server}"), 3).has(
        "bundle",
        "cannot-tell",
        "not frozen",
    );
    audit(&world.site, &format!("receipt reply.json {server}"), 3).has("key", "pass", "");

    world.seal(day);
    audit(&world.site, &format!("day {day} {server}"), 0).has(
        "best-run",
        "pass",
        "the bundle's best",
    );
    audit(&world.site, &format!("run {} {server}", runs[0]), 0);
    audit(&world.site, &format!("receipt reply.json {server}"), 0).has(
        "score",
        "pass",
        "3,010 by p-17",
    );
    audit(&world.site, &format!("range {day} {day}"), 0);

    let bundle = world.daemon.get(&format!("/v1/days/{day}/bundle")).text;
    world.daemon.stop();
    fs::remove_dir_all(world.site.path("data")).unwrap();
    for key in ["sealer.key", "receipt.key", "api-token"] {
        fs::remove_file(world.site.path(key)).unwrap();
    }
    audit(&world.site, &format!("day {day} {server}"), 3).has("bundle", "cannot-tell", "");
    for saved in [
        bundle.replace('\n', "\r\n"),
        format!("\u{feff}{bundle}"),
        bundle.replace('\n', " \n\n"),
        bundle.trim_end().into(),
    ] {
        world.site.write("bundle.jsonl", saved);
        audit(&world.site, &format!("day {day} --bundle bundle.jsonl"), 0)
            .has("entries", "pass", "302");
    }
    audit(&world.site, "receipt reply.json --bundle bundle.jsonl", 0);
}
