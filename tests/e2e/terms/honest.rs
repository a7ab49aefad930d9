//! An operator who changes everything, each time through `announce`.

use fairplay_protocol::Digest;
use serde_json::{Value, json};

use super::*;
use crate::modules::{self, MODULE};

/// It agrees with the first of [`whole_run`], and so with every run of this test.
const ENGINE: &str =
    r#"while read -r _; do echo '{"steps":101,"end":"ko","score":10,"state":"00000001"}'; done"#;

#[test]
fn every_day_around_each_announced_change_passes_the_audit() {
    let mut world = deployed(|site| _ = site.set("http.public_url", "https://fair.example.com/"));
    world.site.write("engine.sh", ENGINE);
    let engine = format!("engine={}", Digest::of(ENGINE.as_bytes()));
    let changes: [(&[(&str, Value)], &str); 6] = [
        (&[("game.seed_salt", json!(7))], "seed_salt=7"),
        (&[("game.id", json!("jeu/é"))], "game=jeu/é"),
        (&[("game.engine", json!("sh engine.sh"))], &engine),
        (&[("rules.first_run_only", json!(true))], "first_run_only=true"),
        (
            &[("rules.closes_after", json!("1h")), ("seal.within", json!("24h"))],
            "closes_after=3600",
        ),
        (
            &[("game.engine", Value::Null), ("game.retired_engines", json!(["sh engine.sh"]))],
            "engine=none",
        ),
    ];
    let has_line =
        |record: &Value, line| record["terms"].as_str().unwrap().lines().any(|it| it == line);

    let mut record = open(&world, 0);
    assert_eq!((&record["terms"], &record["announced"]), (&json!(DEFAULT_TERMS), &json!(true)));
    for (nth, (settings, line)) in (0..).zip(changes) {
        world.daemon.wait_for_status(day(nth - 1), if nth == 0 { "empty" } else { "sealed" });
        settings.iter().for_each(|(name, value)| _ = world.site.set(name, value));
        world.site.run(&["announce"]).expect(0).says(&format!("announced from {}", day(nth + 1)));
        // The day that is running keeps its terms, though the daemon now has the new settings.
        world.restart();
        assert!(!has_line(&world.daemon.day(day(nth)), line));
        world.post_runs([run_by("ada", &record, 1)]);
        record = open(&world, nth + 1);
        assert!(has_line(&record, line), "{record:#}");
    }
    world.daemon.wait_for_status(day(5), "sealed");
    open(&world, 7);
    world.daemon.wait_for_status(day(6), "sealed");
    for nth in 0..=6 {
        audit_day(&world, nth, 0).has("terms", "pass", "and results keep to them").has(
            "seed",
            "pass",
            "the block and the terms",
        );
    }
    audit(&world.site, &format!("range {} {}", day(0), day(6)), 0).has("days", "pass", "7 sealed");
    world.site.run(&["doctor"]).expect(0).says("the contract names https://fair.example.com");
}

#[test]
fn a_stranger_sees_the_game_and_its_fixed_terms_before_playing() {
    let world = deployed(|site| {
        _ = site.set("http.public_url", "http://fair.example.com").set("game.seed_salt", 7)
    });
    let mut stranger = Installation::new(&world.net, day(0));
    stranger.set("stacks.contract", &world.site.contract);
    let overview = |time| {
        world.set_time(time);
        stranger.set_clock(time);
        stranger.run(&["audit"]).expect(0)
    };
    overview(at(-1, 13, 0))
        .says(&format!(
            "blockrun/v1, with terms from {} and the site http://fair.example.com",
            day(0)
        ))
        .says(&format!("none are announced for {}", day(-1)))
        .says(&format!("can change until {} 20:00:00", day(-1)));
    assert!(!overview(at(-1, 20, 1)).says("and fixed").stdout.contains("can change"));
    let named = stranger.run(&["--json", "audit"]).json();
    assert_eq!((&named["game"], &named["first_day"]), (&json!("blockrun/v1"), &json!(day(0))));

    let seed = open(&world, 0)["seed"].clone();
    audit(&stranger, &format!("day {}", day(0)), 3)
        .has("game", "note", "http://fair.example.com")
        .has("terms", "pass", "seed salt 0x00000007")
        .has("seed", "note", &format!("seed {seed} "));
    audit(&stranger, &format!("day {}", day(1)), 3).has("terms", "note", "can change until");
}

#[test]
fn the_announced_module_serves_its_days_until_a_new_one_is_announced() {
    let mut world = deployed(|site| _ = modules::install(site, MODULE));
    let old = Digest::of(MODULE.as_bytes());
    let new = modules::install(&mut world.site, &format!("{MODULE}// A second version."));
    world.restart();
    let status = world.site.run(&["status"]).expect(0).says("wait for `fairplay announce`");
    assert!(!status.stdout.contains("take no runs"), "{}", status.stdout);

    // This day opens after the restart, with a module that only the store still has.
    let record = open(&world, 0);
    assert_eq!(record["game"]["engine"], json!(old));
    world.post_runs([run_by("ada", &record, 1)]);
    let save = format!("day {} --server {} --save-engine saved.js", day(0), world.daemon.url);
    audit(&world.site, &save, 3).has("engine-file", "note", &old.to_string());
    assert_eq!(std::fs::read_to_string(world.site.path("saved.js")).unwrap(), MODULE);

    world.daemon.wait_for_status(day(-1), "empty");
    world.site.run(&["announce"]).expect(0);
    assert_eq!(open(&world, 1)["game"]["engine"], json!(new));
    world.daemon.wait_for_status(day(0), "sealed");
    let replay = save.replace("--save-engine", "--engine-module");
    audit(&world.site, &replay, 0).has("replay", "pass", "1 of them");
}
