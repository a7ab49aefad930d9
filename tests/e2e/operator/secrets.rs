//! The log says little, and nothing says a secret.

use std::fs;

use fairplay_tests::{Localnet, World, bare_run};
use serde_json::{Value, json};

use super::receiver::Receiver;

/// Every made-up secret holds this.
const MARK: &str = "hunter2";

/// The secret in each place where a URL can have one.
fn with_secrets(url: &str) -> String {
    format!("{}?key={MARK}-query", url.replace("://", &format!("://user:{MARK}-password@")))
}

fn no_secret_shows(format: &str) {
    let (first, receiver) = (World::first_day(), Receiver::start(usize::MAX));
    let (core, api_key) = (format!("{MARK}-core"), format!("{MARK}-api-key"));
    let net = Localnet::before(first, &["--core-password", &core, "--api-key", &api_key]);
    let mut world = World::on(net, first, Some("full"), |site, net| {
        let url = |server: &Value| with_secrets(server.as_str().unwrap());
        let (esplora, node) = (&net.info["esplora"], &net.info["stacks"]);
        let wrong_path = format!("{}/{MARK}-path", esplora[1].as_str().unwrap());
        let sources = json!([
            {"kind": "esplora", "url": url(&esplora[0])},
            {"kind": "esplora", "url": wrong_path},
            {"kind": "core", "url": net.info["core"]["url"], "user": "fairplay", "password": core},
        ]);
        site.write("node.key", &api_key);
        site.set("bitcoin.sources", sources).set("stacks.nodes", [url(&node[0]), url(&node[1])]);
        site.set("stacks.api_key_file", "node.key")
            .set("log.level", "debug")
            .set("log.format", format);
        site.set("webhook.url", with_secrets(&format!("{}/{MARK}-hook", receiver.url)));
    });
    let files = ["sealer.key", "receipt.key", "api-token"];
    let keys =
        files.map(|file| fs::read_to_string(world.site.path(file)).unwrap()[..32].to_owned());
    let check = |text: String| {
        for secret in keys.iter().map(String::as_str).chain([MARK]) {
            assert!(!text.contains(secret), "`{secret}` shows in: {text}");
        }
    };
    let look_everywhere = |world: &World| {
        for path in ["/v1/days", "/metrics", "/site.json", "/readyz", "/api/seal", "/api/anchor"] {
            check(world.daemon.get(path).text);
        }
        for command in ["doctor", "status", "keys", "init", "deploy", "seed"] {
            check(format!("{:?}", world.site.run(&[command])));
        }
    };

    world.play(first, 2);
    world.seal(first);
    world.post_runs([bare_run(first.next(), 1)]);
    look_everywhere(&world);
    world
        .net
        .control("/stacks/fund", json!({"address": world.site.address, "amount": -999_990_000}));
    world.daemon.wait_for_log("the webhook failed");
    world.net.fault("stacks", Some("down"));
    world.freeze(first.next());
    world.net.fault("bitcoin", Some("status"));
    world.daemon.wait_for_problem(first.next(), "no Stacks node could be used");
    world.daemon.wait_for_problem(first.offset(3), "no Bitcoin source could be used");
    look_everywhere(&world);
    let mut stranger = world.daemon.api.clone();
    stranger.token = format!("{MARK}-token");
    check(stranger.post("/v1/runs", &json!({})).expect(401).to_string());
    world.daemon.stop();
    let log = world.daemon.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok() == (format == "json"))
    );
    check(log);
    check(json!(receiver.all()).to_string());

    // Secrets that are damaged, or put in the wrong place.
    let site = &mut world.site;
    for (file, key) in files.iter().zip(&keys).take(2).rev() {
        site.write(file, format!("{key} {MARK}"));
        check(format!("{:?}", site.run(&["run"]).expect(2).says(file)));
        check(format!("{:?}", site.run(&["doctor"]).expect(1).says(file)));
    }
    for (setting, value) in [
        ("database_url", with_secrets(&receiver.url).replace("http", "postgres")),
        ("stacks.contract", keys[0].clone()),
        ("webhook.url", format!("hooks.example/{MARK}")),
    ] {
        check(format!("{:?}", site.set(setting, value).run(&["doctor"])));
    }
}

#[test]
fn no_secret_shows_with_a_text_log() {
    no_secret_shows("text");
}

#[test]
fn no_secret_shows_with_a_json_log() {
    no_secret_shows("json");
}

#[test]
fn a_good_day_logs_only_its_steps() {
    let day = World::first_day();
    let mut world = World::with(|site, _| {
        site.set("log.format", "json").set_clock(day.start());
    });
    world.open(day);
    for n in 1..=30 {
        world.post_runs([bare_run(day, n)]);
        world.daemon.get("/metrics").expect(200);
        world.daemon.get("/nothing").expect(404);
    }
    world.site.set_clock(day.end());
    world.seal(day);
    world.daemon.stop();
    let log = world.daemon.log();
    let is_info = |line: &str| serde_json::from_str::<Value>(line).unwrap()["level"] == "INFO";
    assert!(log.lines().all(is_info) && log.lines().count() <= 20, "{log}");
    assert!(log.contains("the day is sealed"));
}
