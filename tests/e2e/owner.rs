//! `fairplay deploy` and `fairplay keys`.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Network, PrivateKey};
use fairplay_tests::{Installation, Localnet, Outcome, World, wait_for, whole_run};
use serde_json::{Value, json};

/// An installation after `init`, with a funded sealer and no contract.
fn fresh(flags: &[&str]) -> (Localnet, Installation) {
    let net = Localnet::before(World::first_day(), flags);
    let mut site = Installation::new(&net, World::first_day());
    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    (net, site)
}

/// Writes `owner.key`, and gives its address.
fn owner_key(site: &Installation) -> String {
    let hex = format!("{}01", "42".repeat(32));
    site.write("owner.key", &hex);
    hex.parse::<PrivateKey>().unwrap().address(Network::Testnet).to_string()
}

#[track_caller]
fn succeed(site: &Installation, line: &str) -> Value {
    site.run(&line.split(' ').chain(["--json"]).collect::<Vec<_>>()).expect(0).json()
}

/// Asserts, without the code under test, whom the contract names.
#[track_caller]
fn assert_roles(net: &Localnet, site: &Installation, owner: &str, sealer: &str) {
    let role = |getter| net.read(&site.contract, getter, &[]).trim_start_matches('\'').to_owned();
    assert_eq!([role("get-owner"), role("get-sealer")], [owner, sealer]);
}

/// Kills the command once its next transaction is pending, which is then mined.
fn crash(net: &Localnet, site: &Installation, args: &[&str]) {
    net.control("/stacks/mining", json!({"mode": "manual"}));
    let mut child = site.command(args).stderr(Stdio::null()).spawn().unwrap();
    wait_for("a broadcast", || net.transactions("pending").pop());
    site.run(args).expect(3).says("another command");
    child.kill().and_then(|()| child.wait()).unwrap();
    net.control("/stacks/mine", json!({}));
    net.control("/stacks/mining", json!({"mode": "instant"}));
}

#[test]
fn a_second_deploy_sends_nothing() {
    let (net, site) = fresh(&[]);
    site.run(&["keys"]).expect(0).says(&site.address).says("is not deployed");
    assert_eq!(succeed(&site, "deploy")["sent"], json!(["deploy", "add-receipt-key", "announce"]));
    assert_roles(&net, &site, &site.address, &site.address);
    assert!(net.read(&site.contract, "get-receipt-key", &["=u0"]).contains(&site.receipt_key));

    // Even with a node that has seen none of it.
    net.control("/stacks/node", json!({"node": "stacks0", "lag": 3}));
    let broadcasts = net.transactions("broadcast").len();
    assert_eq!(succeed(&site, "deploy")["sent"], json!([]));
    assert_eq!(net.transactions("broadcast").len(), broadcasts);
    assert_eq!(succeed(&site, "keys")["on_chain"]["receipt_keys"][0]["key"], site.receipt_key);
}

#[test]
fn either_key_may_deploy_and_the_owner_key_ends_up_owning() {
    let (net, mut site) = fresh(&[]);
    let owner = owner_key(&site);
    crash(&net, &site, &["deploy", "--owner-key", "owner.key"]);
    assert_eq!(
        succeed(&site, "deploy --owner-key owner.key")["sent"],
        json!(["add-receipt-key", "announce", "set-owner"])
    );
    assert_roles(&net, &site, &owner, &site.address);
    assert_eq!(succeed(&site, "deploy")["sent"], json!([]));
    site.run(&["keys", "rotate-receipt"]).expect(2).says(&owner).says("--owner-key");

    site.contract = format!("{owner}.fairplay-board");
    site.set("stacks.contract", site.contract.clone());
    site.run(&["deploy"]).expect(2).says("--owner-key");
    site.run(&["deploy", "--owner-key", "owner.key"])
        .expect(1)
        .says(&format!("{owner} has 0.000000 STX"));
    net.control("/stacks/fund", json!({"address": owner}));
    assert_eq!(
        succeed(&site, "deploy --owner-key owner.key")["sent"],
        json!(["deploy", "add-receipt-key", "announce", "set-sealer"])
    );
    assert_roles(&net, &site, &owner, &site.address);
    assert_eq!(succeed(&site, "deploy --owner-key owner.key")["sent"], json!([]));

    fs::remove_file(site.path("sealer.key")).unwrap();
    succeed(&site, "keys rotate-sealer --owner-key owner.key");
    assert_roles(&net, &site, &owner, succeed(&site, "keys")["sealer"].as_str().unwrap());
}

#[test]
fn mainnet_shows_the_cost_and_asks() {
    let (net, site) = fresh(&["--stacks-network", "mainnet"]);
    net.control("/stacks/fee", json!({"estimate": 30_000}));
    let answering = |answer, args: &[&str]| {
        site.write("answer", answer);
        Outcome::of(site.command(args).stdin(File::open(site.path("answer")).unwrap()))
    };
    for answer in ["", "no\n"] {
        answering(answer, &["deploy"]).expect(2).says("STX  to deploy the contract").says("--yes");
    }
    assert!(net.transactions("broadcast").is_empty());
    answering("yes\n", &["deploy"]).expect(0);

    let keys = fs::read(site.path("receipt.key")).unwrap();
    answering("n\n", &["keys", "rotate-receipt"]).expect(2);
    assert_eq!(fs::read(site.path("receipt.key")).unwrap(), keys);
    site.run(&["keys", "rotate-receipt", "--yes"]).expect(0).says("0.030000 STX in all");
}

#[test]
fn a_stuck_transaction_is_resent_and_bumped_within_the_cap() {
    let (net, mut site) = fresh(&[]);
    site.set("stacks.max_fee", 1000).run(&["deploy"]).expect(2).says("stacks.max_fee");
    site.set("stacks.max_fee", 30_000).set("stacks.bump_after", "100ms");
    net.control("/stacks/mining", json!({"mode": "min_fee", "min_fee": 30_001}));
    site.run(&["deploy", "--timeout", "2s"]).expect(3).says("Run this command again");
    net.control("/stacks/drop-mempool", json!({}));
    net.control("/stacks/mining", json!({"mode": "min_fee", "min_fee": 30_000}));
    succeed(&site, "deploy");
    assert!(
        net.transactions("broadcast").iter().all(|sent| sent["fee"].as_u64().unwrap() <= 30_000)
    );

    net.control("/stacks/mining", json!({"mode": "instant"}));
    site.set("stacks.bump_after", "10m");
    for (mode, reason) in
        [("discard", None), ("accept_then_error", None), ("reject", Some("TemporarilyBlacklisted"))]
    {
        net.control("/stacks/broadcast-fault", json!({"mode": mode, "reason": reason}));
        succeed(&site, "keys rotate-receipt");
    }
    assert_eq!(net.transactions("mined").len(), 6);

    net.control("/stacks/abort", json!({}));
    site.run(&["keys", "rotate-receipt"]).expect(1).says("had no effect");
    assert_eq!(net.transactions("mined").len(), 7);
    site.run(&["keys"]).expect(0).says("run `fairplay keys rotate-receipt` again");
}

#[test]
fn another_contract_under_the_id_is_reported() {
    let (net, site) = fresh(&[]);
    site.install_board(&net, "four-function");
    site.run(&["deploy"]).expect(1).says("other source");
    net.control("/fault", json!({"server": "stacks", "fault": "down"}));
    site.run(&["deploy"]).expect(3).says("no Stacks node could be used");
    assert!(net.transactions("broadcast").is_empty());
}

#[test]
fn a_rotation_that_is_killed_loses_no_key() {
    let (net, site) = fresh(&[]);
    site.install_board(&net, "full");
    let old = fs::read_to_string(site.path("sealer.key")).unwrap();
    crash(&net, &site, &["keys", "rotate-sealer"]);
    site.run(&["deploy"]).expect(1).says("unfinished");
    let done = succeed(&site, "keys rotate-sealer");
    let new = succeed(&site, "keys")["sealer"].as_str().unwrap().to_owned();
    assert_eq!(done["sent"], json!(["set-owner"]));
    assert_roles(&net, &site, &new, &new);
    assert_eq!(
        fs::read_to_string(site.path(&format!("sealer.key.{}.key", site.address))).unwrap().trim(),
        old.trim()
    );

    net.control("/stacks/fund", json!({"address": new}));
    let backup = fs::read(site.path("receipt.key")).unwrap();
    crash(&net, &site, &["keys", "rotate-receipt"]);
    assert_eq!(succeed(&site, "keys")["receipt_key"], site.receipt_key);
    assert_eq!(succeed(&site, "keys rotate-receipt")["sent"], json!([]));
    let keys = succeed(&site, "keys");
    assert_eq!(keys["receipt_key"], keys["on_chain"]["receipt_keys"][1]["key"]);

    site.write("receipt.key", backup);
    site.run(&["deploy"]).expect(1).says("is retired");
    fs::remove_file(site.path("receipt.key")).unwrap();
    let replaced = succeed(&site, "keys rotate-receipt");
    assert_eq!(succeed(&site, "keys")["receipt_key"], replaced["receipt_key"]);
    assert_eq!(net.read(&site.contract, "get-receipt-key-count", &[]), "u3");
}

#[test]
fn receipts_from_before_and_after_the_rotations_pass_the_audit() {
    let today = World::first_day().next();
    let net = Localnet::before(
        today.previous(),
        &["--stacks-time", &(today.start().get() + 3600).to_string()],
    );
    let mut world = World::on(net, today.previous(), Some("full"), |site, _| {
        site.set_clock(today.start() + Duration::from_secs(3600));
        site.set("seal.schedule", "0 12 * * *");
    });
    let records = [world.open(today.previous()), world.open(today)];
    let post = |day: usize, n| {
        world.daemon.post("/v1/runs", &whole_run(&records[day], n)).expect(201)["receipt"].clone()
    };
    let before = post(1, 1);
    let key = succeed(&world.site, "keys rotate-receipt")["receipt_key"].clone();
    let mut numbers = 2..;
    let after = wait_for("the new key", || {
        Some(post(1, numbers.next()?)).filter(|receipt| receipt["key"] == key)
    });
    // Yesterday still takes runs, and only the old key covers it.
    let late = post(0, 1);
    assert_eq!([&before["key"], &late["key"]], [&world.site.receipt_key; 2]);

    let sealer = succeed(&world.site, "keys rotate-sealer")["sealer"].clone();
    world.net.control("/stacks/fund", json!({"address": sealer}));
    let evening = today.end() + Duration::from_secs(20 * 3600);
    world.net.control("/stacks/time", json!({"time": evening}));
    world.site.set_clock(evening);
    world.restart();
    world.seal(today);
    assert_eq!(world.net.transactions("mined").last().unwrap()["sender"], sealer);
    for receipt in [before, after, late] {
        world.site.write("receipt.json", receipt.to_string());
        succeed(&world.site, &format!("audit receipt receipt.json --server {}", world.daemon.url));
    }
}

#[test]
fn any_account_of_a_mnemonic_can_be_chosen() {
    let words = format!("{}about", "abandon ".repeat(11));
    let address =
        |index| PrivateKey::parse_account(&words, index).unwrap().0.address(Network::Testnet);
    let net = Localnet::before(World::first_day(), &[]);
    let mut site = Installation::new(&net, World::first_day());
    site.write("wallet", &words);
    owner_key(&site);
    site.run(&["init", "--key", "owner.key", "--account", "2"]).expect(2).says("only a mnemonic");
    site.run(&["init", "--key", "wallet", "--account", "0"]).expect(2);
    let made = site.run(&["init", "--key", "wallet", "--account", "2"]).expect(0);
    made.says(&format!("{} (account 2 of the mnemonic)", address(1)));

    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    succeed(&site, "deploy --owner-key wallet --owner-account 3");
    assert_roles(&net, &site, &address(2).to_string(), &address(1).to_string());
}
