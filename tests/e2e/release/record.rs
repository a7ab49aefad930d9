//! Makes the fixtures of a release, with the programs of this checkout.

use std::time::Duration;
use std::{env, fs};

use fairplay_protocol::{Board, Digest, Receipt, ReceiptKey, Submission};
use fairplay_tests::{Postgres, World, bare_run, parse, repository, whole_run};
use serde_json::{Value, json};

use super::exchange::{Exchange, clear_the_way};
use super::*;

#[test]
#[ignore = "run by `make record-release NAME=…`"]
fn record() {
    let release = Release::named(&env::var("NAME").expect("NAME names the release"));
    for folder in ["sqlite", "postgres"] {
        fs::create_dir_all(&release.0).unwrap();
        fs::create_dir(release.path(folder)).expect("a release is recorded only once");
    }
    let contract = repository().join("contracts/contracts/fairplay-board.clar");
    fs::copy(contract, release.path("fairplay-board.clar")).unwrap();

    let server = Postgres::start().expect("PostgreSQL is installed");
    play_five_days(&release, "postgres", Some(server.create_database("game")));
    fs::write(release.path("postgres/dump.sql"), server.dump("game")).unwrap();

    let world = play_five_days(&release, "sqlite", None);
    fs::copy(world.site.path("data/fairplay.db"), release.path("sqlite/fairplay.db")).unwrap();
    save_files(&release, &world);

    let mut world = release.on_sqlite();
    save_exchanges(&release, "commands.json", commands(&release), &world);
    save_exchanges(&release, "routes.json", routes(&release), &world);
    clear_the_way(&mut world);
    save_exchanges(&release, "owner-commands.json", owner_commands(), &world);
}

fn save(release: &Release, name: &str, value: &Value) {
    fs::write(release.path(name), format!("{value:#}\n")).unwrap();
}

/// The `n`th secret of the `nth` day.
fn secret(nth: i32, n: u8) -> [u8; 16] {
    [16 * nth as u8 + n; 16]
}

fn digest(nth: i32, n: u8) -> Digest {
    Digest::of(&secret(nth, n))
}

/// Leaves a day in each state, saves what was promised about them, and stops the daemon.
fn play_five_days(release: &Release, store: &str, database_url: Option<String>) -> World {
    let (net, site) = empty_world(noon(FINAL), |site| _ = site.set("database_url", database_url));
    // This puts the chain's clock ahead, so that no empty block comes between our transactions.
    (0..30).for_each(|_| mine_transfer(&net, STRANGER));
    site.run(&["deploy"]).expect(0);
    let mut world = start(net, site);

    let mut receipts = Vec::new();
    for nth in FINAL..=OPEN {
        world.site.set_clock(noon(nth));
        match nth - 1 {
            HELD => _ = world.net.control("/stacks/abort", json!({})),
            FROZEN => _ = world.net.control("/stacks/mining", json!({"mode": "manual"})),
            _ => {}
        }
        let record = world.open(day(nth));
        match nth - 1 {
            FINAL => {
                world.daemon.wait_for_status(day(FINAL), "sealed");
                world.net.control("/stacks/advance", json!({"tenures": 6}));
                world.daemon.wait_for_status(day(FINAL), "final");
            }
            SEALED => _ = world.daemon.wait_for_status(day(SEALED), "sealed"),
            HELD => _ = world.daemon.wait_until(day(HELD), |record| record["hold"] == "aborted"),
            FROZEN => {
                let is_sent = |record: &Value| record["waiting"].to_string().contains("be mined");
                world.daemon.wait_until(day(FROZEN), is_sent);
            }
            _ => {}
        }
        let mut named = whole_run(&record, 2);
        named["player"] = "p-17 é".into();
        for run in [whole_run(&record, 1), named, bare_run(day(nth), 5)] {
            let reply = world.daemon.post("/v1/runs", &run).expect(201);
            receipts.push(json!({"run": run, "reply": reply}));
        }
        play_duels(&world, nth);
    }

    let commitments: Vec<_> = (FINAL..=OPEN)
        .flat_map(|nth| (0..if nth == FINAL { 5 } else { 1 }).map(move |n| digest(nth, n)))
        .map(|digest| world.daemon.get(&format!("/v1/commitments/{digest}")).expect(200))
        .collect();
    let days: Vec<_> = (FINAL..=OPEN).map(|nth| world.daemon.day(day(nth))).collect();
    world.daemon.stop();
    let served = json!({"days": days, "runs": receipts, "commitments": commitments});
    save(release, &format!("{store}/served.json"), &served);

    let summarize = |mined: &Value| {
        let args = mined["args"].as_array().into_iter().flatten().map(|arg| &arg["hex"]);
        json!({
            "block_height": mined["block_height"], "status": mined["status"], "kind": mined["kind"],
            "function": mined["function"], "args": args.collect::<Vec<_>>(),
        })
    };
    let mined = world.net.transactions("mined").iter().map(summarize).collect();
    save(release, &format!("{store}/stacks.json"), &mined);
    world
}

/// Every day gets a secret seed. The first also gets a future block, a group of two, and a
/// commitment that is never opened.
fn play_duels(world: &World, nth: i32) {
    let commit = |n, mut terms: Value| {
        terms["digest"] = json!(digest(nth, n));
        world.daemon.post("/v1/commitments", &terms).expect(201)
    };
    let reveal = |n| {
        let path = format!("/v1/commitments/{}/reveal", digest(nth, n));
        world.daemon.post(&path, &json!({"secret": const_hex::encode(secret(nth, n))}))
    };
    if nth == FINAL {
        world.net.control("/bitcoin/mine", json!({"until": noon(nth)}));
    }
    commit(0, json!({}));
    reveal(0).expect(200);
    if nth != FINAL {
        return;
    }
    let tip = world.net.control("/bitcoin/tip", json!({}))["height"].as_u64().unwrap();
    commit(1, json!({"height": tip + 2}));
    for n in [2, 3] {
        commit(n, json!({"group": "match-1", "group_size": 2}));
    }
    commit(4, json!({}));
    world.net.control("/bitcoin/mine", json!({"until": noon(nth) + Duration::from_secs(3600)}));
    for n in 1..4 {
        fairplay_tests::wait_for("a reveal", || (reveal(n).status == 200).then_some(()));
    }
}

/// The files that operators, players and auditors keep.
fn save_files(release: &Release, world: &World) {
    let site = &world.site;
    site.run(&["backup", &release.path("backup.db")]).expect(0);
    site.run(&["export", &release.path("mirror")]).expect(0);
    fs::remove_dir_all(release.path("mirror/assets")).unwrap();
    fs::remove_file(release.path("mirror/index.html")).unwrap();

    let served = release.json("sqlite/served.json");
    save(release, "receipt.json", &served["runs"][1]["reply"]["receipt"]);
    save(release, "commitment.json", &served["commitments"][1]);
    let runs = served["runs"].as_array().unwrap()[..3].iter();
    let leaves = runs.map(|run| parse::<String>(&run["reply"]["fingerprint"]) + "\n");
    fs::write(release.path("fingerprints.txt"), leaves.collect::<String>()).unwrap();

    // The daemon drops no run, so this receipt is signed behind its back.
    let record = &served["days"][0];
    let game = parse(&record["game"]["id"]);
    let run = parse::<Submission>(&whole_run(record, 9));
    let run = run.into_run(&game, parse(&record["height"]), parse(&record["hash"])).unwrap();
    let board: Board = parse(&served["runs"][0]["reply"]["receipt"]);
    let receipt = Receipt::sign(&ReceiptKey::from_bytes(&RECEIPT_KEY), &board, &run, noon(FINAL));
    site.write("lost.json", json!(receipt).to_string());
    let bundle = release.path(&format!("mirror/days/{}.jsonl", day(FINAL)));
    let evidence = release.path("dropped.json");
    site.run(&["audit", "receipt", "lost.json", "--bundle", &bundle, "--evidence", &evidence])
        .expect(1);

    fs::create_dir(site.path("fresh")).unwrap();
    site.run(&["--config", "fresh/fairplay.toml", "init", "--key", "sealer.key"]).expect(0);
    fs::write(release.path("fairplay.toml"), fs::read(site.path("fresh/fairplay.toml")).unwrap())
        .unwrap();
}

fn save_exchanges(release: &Release, name: &str, mut exchanges: Vec<Exchange>, world: &World) {
    for exchange in &mut exchanges {
        (exchange.status, exchange.answer) = exchange.perform(release, world);
    }
    let lines: Vec<_> = exchanges.iter().map(|one| serde_json::to_string(one).unwrap()).collect();
    fs::write(release.path(name), format!("[\n{}\n]\n", lines.join(",\n"))).unwrap();
}

fn ask(request: impl Into<String>) -> Exchange {
    Exchange { request: request.into(), ..Exchange::default() }
}

fn varying(fields: &[&str], exchange: Exchange) -> Exchange {
    Exchange { varies: fields.iter().map(|field| (*field).into()).collect(), ..exchange }
}

fn commands(release: &Release) -> Vec<Exchange> {
    let served = release.json("sqlite/served.json");
    let run: String = parse(&served["runs"][0]["reply"]["fingerprint"]);
    let mut all = vec![
        ask("init"),
        ask("deploy"),
        varying(&["added_at"], ask("keys")),
        ask("seed"),
        ask("root {fixtures}/fingerprints.txt"),
        varying(&["balance"], ask("status")),
        varying(&["detail", "fix", "verdict", "warnings"], ask("doctor")),
        ask("health"),
        ask("check"),
        ask("export public"),
        varying(&["bytes"], ask("backup copy.db")),
        Exchange {
            env: [("FAIRPLAY_DATA_DIR".into(), "new".into())].into(),
            ..ask("restore copy.db")
        },
        ask(format!("seal {}", day(SEALED))),
        ask(format!("seal {} --dry-run", day(HELD))),
    ];
    // The reasons are for people, and may be worded better.
    let audits = [
        format!("day {}", day(FINAL)),
        format!("day {} --server {{server}}", day(FINAL)),
        format!("day {} --server {{server}}", day(FROZEN)),
        format!("run {run} --server {{server}}"),
        "receipt {fixtures}/receipt.json --server {server}".into(),
        "receipt {fixtures}/dropped.json".into(),
        format!("range {} {}", day(FINAL), day(OPEN)),
        "commitment {fixtures}/commitment.json".into(),
        format!("commitment {} --server {{server}}", digest(FINAL, 2)),
        format!("commitment {} --server {{server}}", digest(FINAL, 4)),
    ];
    let audit = |line| varying(&["reason", "late_seconds"], ask(format!("audit {line}")));
    all.extend(audits.map(audit));
    all
}

fn owner_commands() -> Vec<Exchange> {
    let random = ["receipt_key", "owner", "sealer"];
    ["keys rotate-receipt", "keys rotate-sealer"].map(|line| varying(&random, ask(line))).into()
}

fn routes(release: &Release) -> Vec<Exchange> {
    let served = release.json("sqlite/served.json");
    let fingerprint = |n: usize| parse::<String>(&served["runs"][n]["reply"]["fingerprint"]);
    let fixed = "/v1/days/today /v1/days?limit=2 /v1/days/2026-10-29 /v1/days/2001-01-01 \
                 /v1/days/x /api/anchor /api/seal /site.json /healthz /readyz";
    let mut all: Vec<_> = fixed.split(' ').map(ask).collect();
    all.extend((FINAL..OPEN).map(|nth| ask(format!("/v1/days/{}", day(nth)))));
    for nth in [FINAL, OPEN] {
        let below = |end| ask(format!("/v1/days/{}/{end}", day(nth)));
        all.extend(["runs?limit=2", "bundle"].map(below));
    }
    all.push(ask(format!("/v1/days/{}/headers", day(FINAL))));
    for n in [1, 2, 14] {
        all.extend(["", "/proof"].map(|end| ask(format!("/v1/runs/{}{end}", fingerprint(n)))));
    }
    all.extend([1, 2, 4].map(|n| ask(format!("/v1/commitments/{}", digest(FINAL, n)))));
    all.push(varying(&["description", "summary", "version"], ask("/openapi.json")));

    let post = |path: &str, body: Value| {
        varying(
            &["received_at", "revealed_at", "deadline", "signature"],
            Exchange { body: Some(body), ..ask(path) },
        )
    };
    let today = &served["days"][OPEN as usize];
    let too_late = whole_run(&served["days"][0], 7);
    let reveal = format!("/v1/commitments/{}/reveal", digest(OPEN, 1));
    all.extend([
        post("/v1/runs", whole_run(today, 7)),
        post("/v1/runs", json!([whole_run(today, 7), bare_run(day(OPEN), 8), too_late, {}])),
        post("/v1/commitments", json!({"digest": digest(OPEN, 1)})),
        post(&reveal, json!({"secret": const_hex::encode(secret(OPEN, 2))})),
        post(&reveal, json!({"secret": const_hex::encode(secret(OPEN, 1))})),
    ]);
    all
}
