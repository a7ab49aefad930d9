//! `fairplay announce`, and the terms that `deploy` announces.

use std::fs::File;

use fairplay_chain_clients::stacks::{Network, PrivateKey};
use fairplay_tests::Outcome;

use super::*;

#[track_caller]
fn sent(site: &Installation, args: &[&str]) -> Value {
    site.run(&[&["--json"], args].concat()).expect(0).json()["sent"].clone()
}

fn set_time(net: &Localnet, site: &Installation, time: Timestamp) {
    net.control("/stacks/time", json!({"time": time}));
    site.set_clock(time);
}

#[test]
fn it_shows_the_difference_and_is_safe_to_run_twice() {
    let (net, mut site) = funded(&[], |_| ());
    site.run(&["announce"]).expect(1).says("run `fairplay deploy`");
    site.run(&["deploy"]).expect(0).says(&format!("announced from {}", day(0)));
    assert_eq!(sent(&site, &["announce"]), json!([]));

    site.set("game.seed_salt", 7).set("http.public_url", "https://a.example");
    assert_eq!(sent(&site, &["deploy"]), json!(["set-site"]));
    site.run(&["deploy"]).expect(0).says("`fairplay announce` changes them");
    let from = day(5).to_string();
    site.run(&["announce", "--from", &from])
        .expect(0)
        .says(&format!("From {from}:\n  seed_salt: 185648621 -> 7\n"));

    assert_eq!(sent(&site, &["announce"]), json!([]), "it is not brought forward");
    site.run(&["announce", "--from", &day(6).to_string()]).expect(2).says("To put them off");

    // A change from an earlier day takes the place of the one that was still to come.
    site.set("game.seed_salt", 8).set("http.public_url", "https://b.example");
    let args = ["announce", "--from", &day(2).to_string()];
    site.run(&args).expect(0).says("announce, set-site").says("185648621 -> 8").says("7 -> 8");
    set_time(&net, &site, at(3, 12, 0));
    assert_eq!([sent(&site, &args), sent(&site, &["announce"])], [json!([]), json!([])]);
    assert_eq!(net.read(&site.contract, "get-announcement-count", &[]), "u3");
}

#[test]
fn what_comes_too_late_is_refused_before_any_fee() {
    let (net, mut site) = funded(&[], |_| ());
    site.run(&["deploy"]).expect(0);
    site.set("game.dice_salt", 1);
    let broadcasts = net.transactions("broadcast").len();
    let refused = |nth, earliest| {
        let words = format!("The earliest day that is possible is {}", day(earliest));
        site.run(&["announce", "--from", &day(nth).to_string()]).expect(2).says(&words);
    };
    refused(-1, 0);
    // The last minutes before the cut-off are left for mining.
    set_time(&net, &site, at(-1, 19, 55));
    refused(0, 1);
    // Whichever clock is further on counts: ours beside a stalled chain, or the chain's.
    site.set_clock(at(0, 21, 0));
    refused(1, 2);
    net.control("/stacks/time", json!({"time": at(1, 21, 0)}));
    refused(2, 3);
    assert_eq!(net.transactions("broadcast").len(), broadcasts);
    site.run(&["announce"]).expect(0).says(&format!("announced from {}", day(3)));
}

#[test]
fn deploy_takes_the_earliest_day_that_is_left_once_the_contract_is_there() {
    let (net, site) = funded(&[], |_| ());
    net.control("/stacks/time", json!({"time": at(-1, 21, 0)}));
    site.run(&["deploy"]).expect(0).says(&format!("announced from {}", day(1)));
}

#[test]
fn terms_do_not_begin_before_the_daemons_first_day() {
    let (_net, site) = funded(&[], |site| _ = site.set("first_day", day(7)));
    site.run(&["deploy"]).expect(0).says(&format!("announced from {}", day(7)));
}

#[test]
fn a_pending_announcement_or_a_lagging_node_is_not_taken_for_no_change() {
    let (net, mut site) = funded(&[], |_| ());
    site.run(&["deploy"]).expect(0);
    announce_and_die(&net, site.set("game.seed_salt", 7));
    site.set("game.seed_salt", Value::Null).run(&["announce"]).expect(3).says("may be mined until");

    net.control("/stacks/mine", json!({}));
    net.control("/stacks/mining", json!({"mode": "instant"}));
    assert_eq!(sent(site.set("game.seed_salt", 7), &["announce"]), json!([]));
    net.control("/stacks/node", json!({"node": "all", "lag": 1}));
    site.set("game.seed_salt", Value::Null).run(&["announce"]).expect(3).says("does not show");
    net.control("/stacks/node", json!({"node": "all"}));
    assert_eq!(sent(&site, &["announce"]), json!(["announce"]));
}

#[test]
fn an_announcement_that_waits_gives_up_in_time_and_says_whether_it_was_sent() {
    let sent = (json!({"mode": "discard", "count": 1000}), at(-1, 20, 1), 1, "was sent");
    let refusal = json!({"mode": "reject", "reason": "ConflictingNonceInMempool", "count": 1000});
    for (fault, time, status, words) in [sent, (refusal, at(-1, 19, 55), 2, "too late")] {
        let (net, mut site) = funded(&[], |_| ());
        site.run(&["deploy"]).expect(0);
        net.control("/stacks/broadcast-fault", fault);
        let before = net.transactions("broadcast").len();
        let mut command = site.set("game.seed_salt", 7).command(&["announce", "--timeout", "30s"]);
        std::thread::scope(|scope| {
            let outcome = scope.spawn(|| Outcome::of(&mut command));
            wait_for("a broadcast", || {
                (net.transactions("broadcast").len() > before).then_some(())
            });
            site.set_clock(time);
            outcome.join().unwrap().expect(status).says(words);
        });
    }
}

#[test]
fn mainnet_shows_the_cost_and_asks() {
    let (net, mut site) = funded(&["--stacks-network", "mainnet"], |_| ());
    site.run(&["deploy", "--yes"]).expect(0).says("STX  to announce the terms");
    net.control("/stacks/fee", json!({"estimate": 30_000}));
    site.set("rules.first_run_only", true);
    let answering = |answer| {
        site.write("answer", answer);
        Outcome::of(site.command(&["announce"]).stdin(File::open(site.path("answer")).unwrap()))
    };
    let broadcasts = net.transactions("broadcast").len();
    answering("no\n").expect(2).says("first_run_only: false -> true").says("0.030000 STX in all");
    assert_eq!(net.transactions("broadcast").len(), broadcasts);
    answering("yes\n").expect(0);
    assert_eq!(net.read(&site.contract, "get-announcement-count", &[]), "u2");
}

#[test]
fn the_owners_key_announces_from_a_machine_with_nothing_else() {
    let (net, site) = funded(&[], |_| ());
    let key = "42".repeat(32) + "01";
    site.write("owner.key", &key);
    site.run(&["deploy", "--owner-key", "owner.key"]).expect(0);
    site.run(&["announce", "--end"]).expect(2).says("--owner-key");

    let owner = key.parse::<PrivateKey>().unwrap().address(Network::Testnet);
    net.control("/stacks/fund", json!({"address": owner}));
    let mut laptop = Installation::new(&net, day(0));
    laptop.set("stacks.contract", &site.contract).set("game.id", "v2").write("owner.key", &key);
    laptop.set_clock(at(-1, 12, 0));
    assert_eq!(sent(&laptop, &["announce", "--owner-key", "owner.key"]), json!(["announce"]));

    // With receipt keys of its own, it is another game that was set up with the same key.
    laptop.set("game.id", "another").init();
    laptop.run(&["announce", "--owner-key", "owner.key"]).expect(1).says("another installation's");
}

#[test]
fn settings_that_could_not_be_kept_are_not_announced() {
    let (net, mut site) = funded(&[], |site| _ = site.set("seal.schedule", "0 0 * * 1"));
    site.run(&["deploy"])
        .expect(0)
        .says("No terms were announced: seal.within must be at least 6days");
    site.run(&["announce"]).expect(2).says("seal.within");
    site.run(&["doctor"]).expect(0).says("no terms are announced");
    site.set("seal.schedule", "0 0 * * *").set("rules.closes_after", "72h");
    site.run(&["announce"]).expect(2).says("seal.within");
    site.set("rules.closes_after", Value::Null).set("game.id", "x".repeat(1000));
    site.run(&["announce"]).expect(2).says("game.id is too long");
    assert_eq!(net.read(&site.contract, "get-announcement-count", &[]), "u0");

    site.set("game.id", "short").run(&["announce"]).expect(0).says("has no terms so far");
    site.set("seal.schedule", "0 0 * * 1")
        .run(&["doctor"])
        .expect(0)
        .says("days freeze before the schedule fires");
    for (name, value) in [
        ("rules.closes_after", "1500ms"),
        ("seal.within", "3years"),
        ("http.public_url", "https://u:hunter2@a.example"),
    ] {
        let refusal = site.set(name, value).run(&["announce"]).expect(2).says(name);
        assert!(!refusal.stderr.contains("hunter2"));
        site.set(name, Value::Null);
    }
}
