//! Untidy input gives the clean result. Bad input is refused by name, and changes nothing.

use std::fs;

use fairplay_protocol::Fingerprint;
use fairplay_protocol::tree::Tree;
use fairplay_tests::{Installation, Localnet, Outcome, World, bare_run, parse, whole_run};
use serde_json::{Value, json};

fn installation() -> Installation {
    let day = World::first_day();
    Installation::new(&Localnet::before(day, &[]), day)
}

#[test]
fn root_reads_any_tidy_or_untidy_list() {
    let site = installation();
    let leaves = [1, 2, 3].map(|n| Fingerprint::of(&[n]));
    let expected = json!({"root": Tree::from_iter(leaves).root(), "entries": 3});
    let [a, b, c] = leaves.map(|leaf| leaf.to_string());
    for text in [
        format!("{a}\n{b}\n{c}\n"),
        format!("\u{feff}{c}\r\n\r\n  0x{a}\t\r\n{}\r\n{c}", b.to_uppercase()),
    ] {
        site.write("list", text);
        assert_eq!(site.run(&["--json", "root", "list"]).expect(0).json(), expected);
        let file = fs::File::open(site.path("list")).unwrap();
        assert_eq!(
            Outcome::of(site.command(&["--json", "root", "-"]).stdin(file)).json(),
            expected
        );
    }
    site.write("list", format!("{a}\n\n{}\n", &b[1..]));
    assert!(site.run(&["root", "list"]).expect(2).says("line 3").says("64").stdout.is_empty());
    site.run(&["root", "no-such-list"]).expect(2).says("no-such-list");
}

#[test]
fn bad_usage_and_settings_exit_with_2_and_name_the_cause() {
    let mut site = installation();
    site.run(&["seed", "2026-02-30"]).expect(2).says("not a real date");
    site.run(&["--config", "absent.toml", "seed"]).expect(2).says("absent.toml");
    for (name, value, named) in [
        ("seal.graze", json!("1m"), "graze"),
        ("seal.schedule", json!("61 * * * *"), "seal.schedule"),
        ("bitcoin.confirmations", json!(0), "bitcoin.confirmations"),
    ] {
        site.set(name, value).run(&["init"]).expect(2).says(named);
        assert!(!site.path("sealer.key").exists() && !site.path("data").exists());
        site.set(name, Value::Null);
    }
}

#[test]
fn init_again_changes_nothing_and_files_may_be_saved_on_windows() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    let (site, token) = (&world.site, world.site.token());
    for name in ["fairplay.toml", "sealer.key", "receipt.key", "api-token"] {
        let text = fs::read_to_string(site.path(name)).unwrap();
        site.write(name, format!("\u{feff}\r\n{} ", text.trim_end().replace('\n', " \r\n")));
    }
    let again = site.run(&["--json", "init"]).expect(0).json();
    assert_eq!((&again["created"], &again["address"]), (&json!([]), &json!(site.address)));
    assert_eq!(again["receipt_key"], site.receipt_key);
    world.restart();
    world.daemon.api.token = token;
    world.play(world.first, 1);
}

#[test]
fn a_bad_run_is_refused_by_its_field() {
    let world = World::without_stacks(World::first_day(), |_, _| ());
    let (daemon, day) = (&world.daemon, world.first);
    let good = whole_run(&world.open(day), 1);
    let other_hash = json!("ab".repeat(32));
    for (field, value, rule) in [
        ("score", json!(1.5), "integer"),
        ("score", json!(-1), "integer"),
        ("score", json!(1u64 << 53), "2^53-1"),
        ("score", json!("10"), "integer"),
        ("steps", json!(1u64 << 53), "2^53-1"),
        ("taps", json!("12L|40J"), "`|`"),
        ("path", json!("line\nbreak"), "control"),
        ("end", json!("\u{85}"), "control"),
        ("state", Value::Null, "required"),
        ("player", json!("p".repeat(129)), "128 bytes"),
        ("day", json!("2026-02-30"), "not a real date"),
        ("day", json!(day.previous()), "must be from"),
        ("block", json!(1), "anchor"),
        ("hash", other_hash.clone(), "anchor"),
        ("hash", json!("abc"), "64"),
        ("fingerprint", other_hash, "does not follow"),
        ("colour", json!("red"), "unknown field"),
    ] {
        let mut run = good.clone();
        run[field] = value;
        let alone = daemon.post("/v1/runs", &run).expect_problem(422, "invalid");
        assert!(
            alone["field"] == field && parse::<String>(&alone["detail"]).contains(rule),
            "{alone}"
        );
        assert_eq!(daemon.post("/v1/runs", &json!([run])).expect(200), json!([alone]));
    }
    for text in ["", "{", r#"{"day" 1}"#, "[{},"] {
        daemon.post_text("/v1/runs", text).expect_problem(400, "malformed");
    }
    for text in ["[".repeat(200_000), r#"{"taps":"#.repeat(100_000), "7".into(), "null".into()] {
        assert!([400, 422].contains(&daemon.post_text("/v1/runs", text).status));
    }
    assert_eq!(daemon.day(day)["entries"], 0);

    let clean = daemon.post("/v1/runs", &good).expect(201);
    let shout = |hash: &Value| format!("0x{}", parse::<String>(hash).to_uppercase());
    let mut untidy = good.clone();
    untidy["hash"] = shout(&good["hash"]).into();
    untidy["fingerprint"] = shout(&clean["fingerprint"]).into();
    assert_eq!(daemon.post_text("/v1/runs", format!("\u{feff}{untidy:#}\r\n")).expect(200), clean);
    let stored = daemon.get(&format!("/v1/runs/{}", shout(&clean["fingerprint"]))).expect(200);
    assert_eq!(stored["fingerprint"], clean["fingerprint"]);

    let mut edge = bare_run(day, (1 << 53) - 1);
    edge["player"] = "'; DROP TABLE runs; <b>é\"\\".into();
    let fingerprint = world.post_runs([edge.clone()])[0];
    assert_eq!(daemon.get(&format!("/v1/runs/{fingerprint}")).expect(200), edge);
}

#[test]
fn init_names_the_game_and_never_renames_it() {
    let mut site = installation();
    let settings = |site: &Installation| fs::read_to_string(site.path("fairplay.toml")).unwrap();
    for (id, why) in [(" ", "may not be empty"), ("a|b", "may not hold `|`")] {
        site.run(&["init", "--game-id", id]).expect(2).says(why);
    }
    assert!(!site.path("sealer.key").exists());
    site.run(&["init"]).expect(0).says("blockrun/v1 (the default");

    let id = r#"2048 "plus"/v1"#;
    for _ in 0..2 {
        assert_eq!(site.run(&["--json", "init", "--game-id", id]).expect(0).json()["game"], id);
    }
    let named = settings(&site);
    site.run(&["init", "--game-id", "other/v1"]).expect(2).says("never replaced");
    assert_eq!(settings(&site), named);

    // The template has the section already, and the environment wins over it.
    fs::remove_file(site.path("fairplay.toml")).unwrap();
    site.env.push(("FAIRPLAY_BITCOIN__NETWORK".into(), "regtest".into()));
    site.env.push(("FAIRPLAY_GAME__ID".into(), "other/v1".into()));
    site.run(&["init", "--game-id", "2048"]).expect(2).says("other/v1");
    site.env.pop();
    site.run(&["init", "--game-id", "2048"]).expect(0);
    assert!(settings(&site).contains("[game]\nid = \"2048\"\n"), "{}", settings(&site));
}
