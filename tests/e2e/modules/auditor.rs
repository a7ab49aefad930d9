//! An auditor saves a day's engine, and runs it only when she says so.

use std::fs;

use super::*;
use crate::audit::audit;
use crate::audit::downloads::{Host, ok};

#[test]
fn the_engine_is_saved_by_its_sealed_hash_and_replays_only_on_request() {
    let text = format!("console.log('the module has run');\n{MODULE}");
    let hash = Digest::of(text.as_bytes());
    let world = World::with(|site, _| _ = install(site, &text));
    let World { site, daemon, first: day, .. } = &world;
    let saved = |name: &str| fs::read_to_string(site.path(name)).ok();
    let from = |url: &str, flags: &str| format!("day {day} --server {url} {flags}");
    let run =
        |line: &str| site.run(&["audit"].into_iter().chain(line.split(' ')).collect::<Vec<_>>());
    world.play(*day, 3);

    // This board has no terms, so until the seal only the operator's word names the engine.
    let save = from(&daemon.url, "--save-engine saved.js");
    audit(site, &save, 3).has("engine-file", "cannot-tell", "nothing is saved");
    assert_eq!(saved("saved.js"), None);

    world.seal(*day);
    let outcome = run(&save).expect(0).says("--save-engine FILE").says("--engine-module FILE");
    assert!(!outcome.stderr.contains("the module has run"));
    assert_eq!(saved("saved.js").as_ref(), Some(&text));
    let replay = from(&daemon.url, "--engine-module saved.js");
    audit(site, &replay, 0).has("replay", "pass", "3 of them").has("engine", "pass", "");
    run(&replay).says("the module has run");
    run(&format!("{replay} --engine cat")).expect(2);
    site.write("saved.js", MODULE);
    audit(site, &replay, 1).has("engine", "fail", "the manifest names").blames("file");
    site.write("saved.js", "import 'node:fs';");
    run(&replay).expect(2).says("imports something");

    let watch = format!("watch --once --from {day} --server {} --save copy", daemon.url);
    assert!(!run(&watch).says("caveats: ").stderr.contains("the module has run"));
    assert_eq!(saved(&format!("copy/engines/{hash}")).as_ref(), Some(&text));
    let caveats = |line: &str| {
        let days = run(&format!("{line} --json")).json()["days"].clone();
        let row =
            days.as_array().unwrap().iter().find(|row| row["day"] == day.to_string()).unwrap();
        assert_eq!(row["verdict"], "pass");
        row["caveats"].to_string()
    };
    assert!(caveats(&watch).contains("replay"));
    assert!(!caveats(&format!("{watch} --engine-module copy/engines/{hash}")).contains("replay"));

    site.run(&["export", "public"]).expect(0);
    let mirror = Host::mirroring(site.path("public"));
    audit(site, &from(&mirror.url, "--save-engine mirrored.js"), 0);
    assert_eq!(saved("mirrored.js").as_ref(), Some(&text));
    let false_site = Host::serving([(format!("/engines/{hash}"), ok("", MODULE))]);
    let flags = format!(
        "--bundle public/days/{day}.jsonl --results public/days/{day}.results.jsonl --save-engine false.js"
    );
    audit(site, &from(&false_site.url, &flags), 3).has(
        "engine-file",
        "cannot-tell",
        "another hash",
    );
    assert_eq!(saved("false.js"), None);
}
