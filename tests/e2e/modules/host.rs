//! What a module may do, and what becomes of one that does something else.

use std::fs;

use fairplay_tests::{Localnet, Outcome, wait_for, whole_run};
use serde_json::json;

use super::*;

#[test]
fn a_module_judges_runs_with_only_what_a_browser_has() {
    // Its WebAssembly exports `add`. The word that would load other code appears only harmlessly.
    let text = r#"// It has no import("./x.js"), and no import x from "y".
const bytes = Uint8Array.from(atob("AGFzbQEAAAABBwFgAn9/AX8DAgEABwcBA2FkZAAACgkBBwAgACABags="), (c) => c.charCodeAt(0));
const { add } = (await WebAssembly.instantiate(bytes)).instance.exports;
const important = { import: () => `import(${/import\(/.source})`, url: import.meta.url };
console.log("loaded", important.import());
export async function replay(request) {
  console.log("replaying", request.taps);
  await new Promise((resolve) => setTimeout(resolve));
  const names = ["process", "Buffer", "require", "fetch", "global", "fs", "setImmediate", "WebSocket"];
  if (request.taps === "globals") return { refused: `[${names.filter((name) => name in self)}]` };
  if (request.taps === "fields") return { refused: `[${Object.keys(request)}]` };
  const isOwn = new TextEncoder().encode("") instanceof Uint8Array;
  return { id: 0, steps: add(100, 1), end: "ko", score: isOwn ? 10 : 0, state: "00000001" };
}
"#;
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.write("package.json", r#"{"type": "commonjs"}"#);
        site.set("game.engine_module", "rules.cjs").write("rules.cjs", text);
    });
    let record = world.open(world.first);
    assert_eq!(record["game"]["engine"], json!(Digest::of(text.as_bytes())));
    world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(201);
    world.daemon.wait_for_log("replaying 12L,40J,1R");
    world.daemon.post("/v1/runs", &whole_run(&record, 2)).expect_problem(422, "replay_mismatch");

    let mut run = whole_run(&record, 1);
    run["taps"] = "a\u{2028}é".repeat(50_000).into();
    world.daemon.post("/v1/runs", &run).expect(201);
    for (taps, expected) in
        [("globals", "[]"), ("fields", "[day,block,hash,map_number,seed,dice_seed,path,taps]")]
    {
        run["taps"] = taps.into();
        let refusal = world.daemon.post("/v1/runs", &run).expect_problem(422, "replay_refused");
        assert!(refusal["detail"].as_str().unwrap().ends_with(expected), "{refusal}");
    }
}

#[test]
fn a_throw_is_no_verdict_and_an_edit_changes_nothing() {
    let faults = r#"{
  if (taps === "throw") throw { refused: "thrown" };
  if (taps === "reject") return Promise.reject(new Error("a broken rule table"));
  if (taps === "nothing") return;
  if (taps === "half") return { score: 10 };
  if (taps === "eval") return eval("({ refused: 'made from a string' })");
  if (taps === "spin") for (;;);
"#;
    let world = World::without_stacks(World::first_day(), |site, _| {
        install(site.set("game.engine_timeout", "2s"), &MODULE.replacen("{\n", faults, 1));
    });
    let record = world.open(world.first);
    world.site.write("engine.js", "export const replay = () => ({ refused: 'edited' });");
    // Each fault ends the process, so each good run meets a new one, started after the edit.
    for (n, taps) in (1..).zip(["throw", "reject", "nothing", "half", "eval", "spin"]) {
        world.daemon.post("/v1/runs", &whole_run(&record, n)).expect(201);
        let mut run = whole_run(&record, n);
        run["taps"] = taps.into();
        world.daemon.post("/v1/runs", &run).expect_problem(503, "engine_unavailable");
    }
    world.daemon.wait_for_log("a broken rule table");
    fs::remove_file(world.site.path("engine.js")).unwrap();
    world.daemon.post("/v1/runs", &whole_run(&record, 7)).expect(201);
    assert_eq!(world.daemon.day(world.first)["entries"], 7);
}

#[test]
fn what_cannot_be_a_module_is_refused_at_the_start() {
    let net = Localnet::before(World::first_day(), &[]);
    let mut site = Installation::new(&net, World::first_day());
    install(site.init(), MODULE);
    let with = |line: &str| format!("{line}\n{MODULE}").into_bytes();
    for (content, reason) in [
        (with("import fs from 'node:fs';"), "imports something"),
        (with("export * from './rules.js';"), "imports something"),
        (with("function later() { return () => import /* */ ('node:fs'); }"), "imports something"),
        (with("const later = () => `${import('./rules.js')}`;"), "imports something"),
        (with("let = = 1;"), "has a syntax error"),
        (with("process.exit(0);"), "process is not defined"),
        (b"module.exports = { replay() {} };".into(), "module is not defined"),
        (b"export default function replay() {}".into(), "exports no function called `replay`"),
        (b"export const replay = 1;".into(), "exports no function called `replay`"),
        (b"// caf\xe9".into(), "is not UTF-8"),
        (with(&" ".repeat(16 << 20)), "larger than 16 MiB"),
    ] {
        site.write("engine.js", content);
        site.run(&["run"]).expect(2).says("game.engine_module: ").says(reason);
    }
    site.write("engine.js", MODULE);
    Outcome::of(site.command(&["run"]).env("PATH", site.path("data"))).expect(2).says("Node.js");
    site.set("game.engine", "sh engine.js")
        .run(&["run"])
        .expect(2)
        .says("together with game.engine");
    site.set("game.engine", ()).set("game.engine_module", "absent.js");
    site.run(&["run"]).expect(2).says("cannot read the engine file absent.js");
    site.set("game.engine_module", ()).set("game.publish_engine", true);
    site.run(&["run"]).expect(2).says("game.publish_engine: needs game.engine");
}

#[test]
fn an_open_day_keeps_its_module_with_no_setting_for_it() {
    let old = format!("\u{feff}{}", MODULE.replace('\n', "\r\n"));
    let mut world = world_with(&old);
    let (first, record) = (world.first, world.open(world.first));
    assert_eq!(record["game"]["engine"], json!(Digest::of(old.as_bytes())));

    let new = install(&mut world.site, "export const replay = () => ({ refused: 'new rules' });");
    world.restart();
    world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(201);
    let next = world.open(first.next());
    assert_eq!(next["game"]["engine"], json!(new));
    world.daemon.post("/v1/runs", &whole_run(&next, 1)).expect_problem(422, "replay_refused");
    assert_eq!(world.daemon.wait_for_status(first, "frozen")["entries"], 1);
}

#[test]
fn an_earlier_module_that_cannot_run_is_an_outage_only_while_its_day_is_open() {
    let mut world = world_with(MODULE);
    let (day, record) = (world.first, world.open(world.first));
    world.post_runs([whole_run(&record, 1)]);
    world.daemon.stop();
    world.site.set("game.engine_module", ());
    world.site.env.push(("PATH".into(), world.site.path("data").display().to_string()));
    world.restart();
    let is_ready = || world.daemon.get("/readyz").status == 200;
    wait_for("/readyz to fail", || (!is_ready()).then_some(()));
    world.daemon.wait_for_log("needs Node.js");

    world.open(day.next());
    world.net.fault("stacks", None);
    world.site.install_board(&world.net, "full");
    world.site.run(&["seal", &day.to_string()]).expect(0);
    wait_for("/readyz to pass", || is_ready().then_some(()));
}
