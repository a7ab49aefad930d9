//! Days that go well.

use std::time::Duration;

use fairplay_protocol::tree::Root;
use fairplay_protocol::{Digest, Receipt};
use fairplay_tests::{Installation, Localnet, Outcome, World, bare_run, now, parse, whole_run};
use serde_json::json;

#[test]
fn a_day_goes_from_pending_to_final() {
    let world = World::start();
    let World { daemon, net, site, first: day } = &world;
    let day = *day;
    assert_eq!(daemon.day(day)["status"], "pending");
    assert_eq!(daemon.get("/api/seal").expect(404), json!({"error": "not sealed yet"}));

    let open = world.open(day);
    let seed = site.run(&["--json", "seed", &day.to_string()]).expect(0).json();
    assert_eq!(seed["hash"], net.anchor(day)["hash"]);
    for field in ["day", "height", "hash", "time", "map_number", "seed", "dice_seed"] {
        assert!(!seed[field].is_null() && open[field] == seed[field], "{field}");
    }

    let accepted = daemon.post("/v1/runs", &whole_run(&open, 9)).expect(201);
    let receipt: Receipt = parse(&accepted["receipt"]);
    assert!(receipt.is_signed());
    assert_eq!(receipt.key.to_string(), site.receipt_key);
    assert_eq!(receipt.board.contract.as_str(), site.contract);
    let (height, hash) = (&open["height"], open["hash"].as_str().unwrap());
    let text = format!("blockrun/v1|{day}|{height}|{hash}|builder|109|ko|90|00000009|12L,40J,9R");
    assert_eq!(accepted["fingerprint"], json!(Digest::of(text.as_bytes())));
    let mut runs = world.post_runs((1..=300).map(|n| bare_run(day, n % 90)));
    runs.push(receipt.fingerprint);

    net.reach(day.next());
    let sealed = world.assert_sealed(day, &runs);
    assert_eq!((&sealed["entries"], &sealed["top_score"]), (&json!(91), &json!(90)));
    let key = format!("=u{}", day.key());
    let on_chain = net.read(&site.contract, "get-day", &[&key]);
    let manifest = Digest::of(sealed["manifest"].as_str().unwrap().as_bytes());
    assert!(on_chain.contains(hash) && on_chain.contains(&manifest.to_string()), "{on_chain}");
    assert!(net.read(&site.contract, "get-best-run", &[&key]).contains(&const_hex::encode(text)));

    // The contract itself accepts a served proof.
    let proof = daemon.get(&format!("/v1/runs/{}/proof", runs[0])).expect(200);
    let path = parse::<Vec<String>>(&proof["path"]).join(" 0x");
    let [leaf, index] = [format!("=0x{}", runs[0]), format!("=u{}", proof["index"])];
    let path = format!("=(list 0x{path})");
    assert_eq!(net.read(&site.contract, "verify-run", &[&key, &leaf, &index, &path]), "true");

    let txid = daemon.wait_until(day, |record| record["txid"].is_string())["txid"].clone();
    let [mined] = &net.transactions("mined")[..] else { panic!("expected one transaction") };
    assert_eq!((&mined["txid"], &mined["function"]), (&txid, &json!("seal-day")));
    let url = format!("https://explorer.hiro.so/txid/0x{}?chain=testnet", txid.as_str().unwrap());
    let legacy =
        json!({"week": day.key(), "root": sealed["root"], "entries": 91, "top": 90, "url": url});
    assert_eq!(daemon.get("/api/seal").expect(200), legacy);

    daemon.post("/v1/runs", &whole_run(&open, 10)).expect_problem(409, "day_frozen");
    assert_eq!(daemon.post("/v1/runs", &whole_run(&open, 9)).expect(200), accepted);

    assert_eq!(daemon.day(day)["status"], "sealed");
    net.control("/stacks/advance", json!({"tenures": 3, "burn_blocks": 6}));
    daemon.wait_for_status(day, "final");
    site.run(&["check"]).expect(0);
}

#[test]
fn a_four_function_board_on_mainnet_gets_seal_week_and_no_empty_day() {
    let first = World::first_day();
    let net = Localnet::before(first, &["--stacks-network", "mainnet"]);
    let world = World::on(net, first, Some("four-function"), |site, _| {
        // Made before its first day, the installation cannot have lost that day's runs.
        site.set_clock(first.previous().start());
    });
    world.site.set_clock(now());
    world.open(first);
    let runs = world.play(first.next(), 5);
    world.seal(first.next());
    world.assert_sealed(first.next(), &runs);

    world.daemon.wait_for_status(first, "empty");
    assert_eq!(world.get_week(first), "none");
    let [mined] = &world.net.transactions("mined")[..] else { panic!("expected one transaction") };
    assert_eq!(mined["function"], "seal-week");
    assert!(world.site.address.starts_with("SP"));
}

#[test]
fn an_empty_day_is_sealed_unless_it_began_before_init() {
    let first = World::first_day();
    let world = World::with(|site, _| site.set_clock(first.start() + Duration::from_secs(3600)));
    world.site.set_clock(now());
    world.net.reach(first.offset(2));
    let quiet = world.assert_sealed(first.next(), &[]);
    assert_eq!(parse::<Root>(&quiet["root"]), Root::empty());
    world.daemon.wait_for_status(first, "empty");
    assert_eq!(world.get_week(first), "none");

    world.site.run(&["seal", &first.to_string(), "--dry-run"]).expect(0);
    assert_eq!(world.net.transactions("broadcast").len(), 1);
    world.site.run(&["seal", &first.to_string()]).expect(0);
    world.assert_sealed(first, &[]);

    world.site.run(&["seal", &first.offset(2).to_string()]).expect(3).says("not over");
}

#[test]
fn a_dry_run_writes_nothing_whatever_the_settings() {
    let mut world = World::with(|site, _| _ = site.set("seal.grace", "1h"));
    let day = world.first;
    world.play(day, 3);
    world.open(day.next());
    world.daemon.stop();
    let database = || std::fs::read(world.site.path("data/fairplay.db")).unwrap();
    let before = database();

    let mut command = world.site.command(&["seal", &day.to_string(), "--dry-run"]);
    Outcome::of(command.env("FAIRPLAY_FIRST_DAY", "2020-01-01")).expect(0).says("3 entries");
    assert!(database() == before && !world.site.path("data/fairplay.db-wal").exists());
}

#[test]
fn only_regtest_allows_a_shifted_clock() {
    let day = World::first_day();
    let net = Localnet::before(day, &[]);
    net.reach(day);
    let mut site = Installation::new(&net, day);
    site.init().set("dev.clock_file", "offset");
    site.run(&["seed"]).expect(2).says("dev.clock_file: cannot read offset");
    site.write("offset", "yesterday");
    site.run(&["run"]).expect(2).says("offset must hold a whole number of seconds");
    site.write("offset", format!("-{}\r\n", now().since(day.start()).as_secs() - 3600));
    assert_eq!(site.run(&["--json", "seed"]).expect(0).json()["day"], day.to_string());

    let refusal = "dev.clock_file: is allowed only when bitcoin.network is \"regtest\"";
    let range = ["audit", "range", &day.to_string(), "--bitcoin-network", "mainnet"];
    site.run(&range).expect(2).says(refusal);
    site.set("bitcoin.network", "mainnet");
    for command in ["init", "run", "seed", "status", "doctor"] {
        site.run(&[command]).expect(2).says(refusal);
    }
}

#[test]
fn a_day_that_waits_for_a_block_or_for_the_launch_says_which() {
    let today = now().day();
    let world = World::without_stacks(today, |_, _| ());
    let waiting =
        world.daemon.wait_until(today, |day| day["waiting"].to_string().contains("newest"));
    let tip = world.net.control("/bitcoin/tip", json!({}));
    let words = format!("no source shows a block of this day yet; the newest is {}", tip["height"]);
    assert!(waiting["waiting"].as_str().unwrap().starts_with(&words), "{waiting}");

    let launch = today.offset(9);
    let early = World::without_stacks(launch, |_, _| ());
    let record = early.daemon.get("/v1/days/today").expect(200);
    assert_eq!(record["waiting"], format!("the game has not begun: its first day is {launch}"));
    early.daemon.get(&format!("/v1/days/{today}")).expect(404);
}
