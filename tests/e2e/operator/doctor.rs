//! `fairplay doctor`: each fault gets its verdict and its fix.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use fairplay_tests::{Installation, Localnet, Outcome, World, now, repository, whole_run};
use serde_json::{Value, json};

use crate::modules::{MODULE, world_with};

struct Report(Vec<Value>);

impl Report {
    /// Runs it, and holds it to the rules that every report keeps.
    #[track_caller]
    fn of(site: &Installation, status: i32) -> Self {
        let report = site.run(&["--json", "doctor"]).expect(status).json();
        let checks = report["checks"].as_array().unwrap().clone();
        assert_eq!(checks.iter().any(|check| check["verdict"] == "fail"), status == 1);
        for check in &checks {
            assert_eq!(check["fix"].is_string(), check["verdict"] != "ok", "{check}");
        }
        Self(checks)
    }

    /// Asserts that a finding has this verdict, and `text` in its detail or fix.
    #[track_caller]
    fn has(self, check: &str, verdict: &str, text: &str) -> Self {
        let fits = |found: &Value| {
            found["check"] == check
                && found["verdict"] == verdict
                && found.to_string().contains(text)
        };
        assert!(
            self.0.iter().any(fits),
            "no {verdict} of {check} with `{text}` in {:#}",
            json!(self.0)
        );
        self
    }
}

/// After `init`, with Bitcoin up to date and nothing on Stacks.
fn fresh() -> (Localnet, Installation) {
    let today = now().day();
    let net = Localnet::before(today, &[]);
    net.control("/bitcoin/mine", json!({"until": now()}));
    let mut site = Installation::new(&net, today);
    site.set("http.max_connections", 100).init();
    (net, site)
}

#[test]
fn following_its_fixes_leads_from_init_to_a_clean_report() {
    let (net, mut site) = fresh();
    Report::of(&site, 1).has("game", "warn", "set game.id");
    site.set("game.id", "sudoku/v1");
    Report::of(&site, 1).has("contract", "fail", "fairplay deploy").has(
        "balance",
        "fail",
        &site.address,
    );
    let fund =
        |amount| net.control("/stacks/fund", json!({"address": site.address, "amount": amount}));
    fund(30_000);
    net.control("/stacks/deploy", json!({"sender": site.address}));
    Report::of(&site, 1)
        .has("receipts", "fail", "fairplay deploy")
        .has("balance", "warn", "10 days");
    fund(1_000_000);
    site.run(&["deploy"]).expect(0);

    let sent = net.transactions("broadcast");
    let report =
        Report::of(&site, 0).has("sealer", "ok", "our key").has("receipts", "ok", "covers");
    let flagged = |check: &&Value| check["verdict"] != "ok" && check["check"] != "disk";
    assert_eq!(report.0.iter().find(flagged), None);
    assert_eq!(net.transactions("broadcast"), sent);

    let call = |function, arg: String| {
        let call = json!({
            "sender": site.address, "contract": site.contract, "function": function, "args": [arg],
        });
        assert_eq!(net.control("/stacks/call", call)["status"], "success");
    };
    call("add-receipt-key", format!("=0x{}", "11".repeat(32)));
    call("set-sealer", "='ST000000000000000000002AMW42H".into());
    Report::of(&site, 1).has("receipts", "fail", "retired").has(
        "sealer",
        "fail",
        "ST000000000000000000002AMW42H",
    );
}

#[test]
fn on_a_four_function_board_only_a_refusal_is_sure() {
    let (net, mut site) = fresh();
    site.install_board(&net, "four-function");
    Report::of(&site, 0).has("sealer", "warn", "cannot be known");
    site.write("sealer.key", "22".repeat(32));
    Report::of(&site, 1).has("sealer", "fail", "(err u100)");

    let other =
        json!({"sender": site.address, "name": "other", "source": "(define-read-only (hi) u1)"});
    net.control("/stacks/deploy", other);
    site.set("stacks.contract", format!("{}.other", site.address)).set("stacks.max_fee", 10);
    Report::of(&site, 1).has("contract", "fail", "seal-week").has(
        "balance",
        "fail",
        "stacks.max_fee",
    );
}

#[test]
fn a_lost_spare_is_a_warning_and_the_last_one_a_failure() {
    let (net, mut site) = fresh();
    site.install_board(&net, "full");
    net.source("esplora0", json!({"lag": 5}));
    net.fault("stacks0", Some("status"));
    Report::of(&site, 0).has("bitcoin", "warn", "5 blocks behind").has("stacks", "warn", "503");
    net.fault("esplora0", Some("rate_limit"));
    Report::of(&site, 0).has("bitcoin", "warn", "429");

    site.set("bitcoin.network", "mainnet");
    net.fault("stacks1", Some("html"));
    Report::of(&site, 1)
        .has("bitcoin", "fail", "bitcoin.network")
        .has("clock", "warn", "no block")
        .has("stacks", "fail", "HTML")
        .has("contract", "warn", "cannot be checked");
}

#[test]
fn it_finds_what_is_wrong_with_this_machine() {
    let (net, mut site) = fresh();
    net.fault("stacks", Some("down"));
    let chmod =
        |file, mode| fs::set_permissions(site.path(file), Permissions::from_mode(mode)).unwrap();
    site.write("api-token", "# none\n");
    chmod("sealer.key", 0o644);
    chmod("api-token", 0o640);
    chmod("fairplay.toml", 0o644);
    fs::remove_file(site.path("receipt.key")).unwrap();
    fs::remove_dir_all(site.path("data")).unwrap();
    let later = now().day().offset(2);
    site.set_clock(later.start() + Duration::from_secs(60));
    site.set("seal.schedule", "30 4 * * *").set("webhook.url", "http://127.0.0.1:9/never-called");
    Report::of(&site, 1)
        .has("file modes", "fail", "chmod 600 sealer.key")
        .has("file modes", "warn", "chmod 600 api-token")
        .has("file modes", "fail", "chmod 600 fairplay.toml")
        .has("tokens", "fail", "no token")
        .has("keys", "fail", "receipts.key_file")
        .has("database", "fail", "volume")
        .has("clock", "warn", "NTP")
        .has("next seal", "ok", &format!("{}, from {later} 04:30:00", later.previous()));
    assert!(!site.path("data").exists());

    if cfg!(target_os = "linux") {
        let limited = ["sh", "-c", r#"ulimit -n 150; exec "$@""#, "sh"];
        Outcome::of(&mut site.command_under(&limited, &["doctor"]))
            .says("fix: raise it for the daemon");
    }
    site.set("stacks.contract", ()).run(&["doctor"]).expect(2).says("fairplay init");
}

#[test]
fn it_refuses_what_the_daemon_would_refuse() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    world.play(world.first, 1);
    world.daemon.stop();
    let site = &mut world.site;
    let engine = repository().join("examples/sudoku/engine.js");
    Report::of(site.set("game.engine_module", engine), 1).has("engine", "ok", "answers");
    site.set("game.engine_module", ());

    site.write("engine.js", "console.log('hello')");
    site.write("receipt.key", "11".repeat(32));
    Report::of(site.set("game.engine", "node engine.js"), 1)
        .has("engine", "fail", "the replay engine")
        .has("database", "fail", "receipts.key_file");
    site.set("stacks.contract", format!("{}.other", site.address));
    Report::of(site, 1).has("database", "fail", "stacks.contract");
}

#[test]
fn it_replays_stored_runs_twice_and_warns_of_an_engine_that_rolls_its_own_dice() {
    let world = world_with(MODULE);
    world.play(world.first, 7);
    Report::of(&world.site, 1).has("replay", "ok", "runs: 5");

    // One process keeps its number, so a run can be made that it accepts.
    let world = world_with(
        r#"const luck = `${Math.random()}`;
export const replay = ({ taps }) => (taps === "tell" ? { refused: luck } : { steps: 101, end: "ko", score: 10, state: luck });"#,
    );
    let mut run = whole_run(&world.open(world.first), 1);
    run["taps"] = "tell".into();
    let refusal = world.daemon.post("/v1/runs", &run).expect(422);
    run["state"] = refusal["detail"].as_str().unwrap().rsplit(' ').next().into();
    run["taps"] = "1R".into();
    let fingerprint = world.post_runs([run])[0];
    let warning = format!("{fingerprint} of {} gets two answers", world.first);
    Report::of(&world.site, 1).has("engine", "ok", "answers").has("replay", "warn", &warning);
}

#[test]
fn it_warns_of_an_engine_whose_answer_has_changed_since_a_run_was_stored() {
    let answer = |score| json!({"steps": 101, "end": "ko", "score": score, "state": "00000001"});
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.write("engine.sh", "while read -r _; do cat answer; echo; done");
        site.set("game.engine", "sh engine.sh").write("answer", answer(10).to_string());
    });
    world.play(world.first, 1);
    world.site.write("answer", answer(11).to_string());
    Report::of(&world.site, 1).has("replay", "warn", "no longer replays as it is stored");
}
