//! Faults on the way to the chain. Each day is written once, for no more than the cap.

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Installation, Localnet, World, now, parse, wait_for};
use serde_json::{Value, json};

const MAX_FEE: u64 = 40_000;

/// Plays one day after another on a world that bumps quickly.
struct Days {
    world: World,
    next: Day,
}

impl Days {
    fn start(flags: &[&str], adjust: impl FnOnce(&mut Installation)) -> Self {
        let first = now().day().offset(-30);
        let world = World::on(Localnet::before(first, flags), first, Some("full"), |site, _| {
            adjust(
                site.set("stacks.bump_after", "1s")
                    .set("stacks.max_fee", MAX_FEE)
                    .set("seal.grace", "0s"),
            );
        });
        Self { world, next: first }
    }

    /// Plays a day, and lets it close.
    fn play(&mut self) -> (Day, Vec<Fingerprint>) {
        let day = self.next;
        self.next = day.next();
        let runs = self.world.play(day, 3);
        self.world.net.reach(self.next);
        (day, runs)
    }

    /// Plays a day that must get sealed with nobody's help. Gives its transaction.
    #[track_caller]
    fn seal_one(&mut self) -> Value {
        let (day, runs) = self.play();
        self.assert_sealed_once(day, &runs)
    }

    /// Gives the day's one mined transaction.
    #[track_caller]
    fn assert_sealed_once(&self, day: Day, runs: &[Fingerprint]) -> Value {
        let record = self.world.assert_sealed(day, runs);
        let [mined] = &self.of(day, "mined")[..] else { panic!("{day} was paid for twice") };
        assert!(record["txid"].is_null() || record["txid"] == mined["txid"], "{record}");
        for sent in self.of(day, "broadcast") {
            assert!(parse::<u64>(&sent["fee"]) <= MAX_FEE, "{sent}");
        }
        mined.clone()
    }

    /// The transactions for `day` in one of the network's lists.
    fn of(&self, day: Day, list: &str) -> Vec<Value> {
        let mut all = self.world.net.transactions(list);
        all.retain(|transaction| transaction["args"][0]["repr"] == format!("u{}", day.key()));
        all
    }

    #[track_caller]
    fn wait_for_broadcasts(&self, day: Day, count: usize) -> Vec<Value> {
        wait_for("broadcasts", || {
            Some(self.of(day, "broadcast")).filter(|sent| sent.len() >= count)
        })
    }

    #[track_caller]
    fn control(&self, path: &str, fields: Value) -> Value {
        self.world.net.control(path, fields)
    }

    /// Waits for `day`'s problem to show in its record, in the log and in `status`.
    #[track_caller]
    fn assert_reported(&self, day: Day, text: &str) -> Value {
        let record = self.world.daemon.wait_for_problem(day, text);
        self.world.daemon.wait_for_log(text);
        self.world.site.run(&["status"]).says(text);
        record
    }
}

fn one_nonce(transactions: &[Value]) -> bool {
    transactions.iter().all(|transaction| transaction["nonce"] == transactions[0]["nonce"])
}

#[test]
fn a_broadcast_that_misleads_costs_one_nonce() {
    let mut days = Days::start(&[], |site| {
        site.set("stacks.request_timeout", "2s");
    });
    for mode in ["accept_then_error", "accept_then_hang", "discard"] {
        days.control("/stacks/broadcast-fault", json!({"mode": mode}));
        let (day, runs) = days.play();
        days.assert_sealed_once(day, &runs);
        assert_eq!(days.of(day, "broadcast")[0]["outcome"], mode);
    }

    // The daemon dies while the node has its transaction and has not answered.
    days.control("/stacks/mining", json!({"mode": "manual"}));
    days.control("/stacks/broadcast-fault", json!({"mode": "accept_then_hang"}));
    let (day, runs) = days.play();
    days.wait_for_broadcasts(day, 1);
    days.world.restart();
    days.wait_for_broadcasts(day, 2);

    // Then the mempool forgets it.
    days.control("/stacks/drop-mempool", json!({}));
    days.control("/stacks/mining", json!({"mode": "instant"}));
    days.assert_sealed_once(day, &runs);
    assert!(one_nonce(&days.of(day, "broadcast")));
}

#[test]
fn a_pending_transaction_is_bumped_to_the_cap_and_any_version_may_win() {
    for flags in [&[][..], &["--hiro"]] {
        let mut days = Days::start(flags, |_| ());
        days.control("/stacks/fee", json!({"estimate": MAX_FEE / 3}));
        days.control("/stacks/mining", json!({"mode": "manual"}));
        let (day, runs) = days.play();
        let sent = wait_for("a resend at the cap", || {
            let sent = days.of(day, "broadcast");
            (sent.iter().filter(|sent| sent["fee"] == MAX_FEE).count() >= 3).then_some(sent)
        });
        let fees: Vec<u64> = sent.iter().map(|sent| parse(&sent["fee"])).collect();
        assert!(one_nonce(&sent) && fees.is_sorted() && fees[0] < MAX_FEE, "{fees:?}");

        days.control("/stacks/mine", json!({"txid": sent[0]["txid"]}));
        assert_eq!(days.assert_sealed_once(day, &runs)["txid"], sent[0]["txid"]);
        if flags.is_empty() {
            let record = days.world.daemon.day(day);
            let page = record["txid"].as_str().unwrap_or(&days.world.site.contract);
            assert!(record["url"].as_str().unwrap().contains(page), "{record}");
        } else {
            days.world.daemon.wait_until(day, |record| record["txid"] == sent[0]["txid"]);
        }
    }
}

#[test]
fn any_estimate_gives_a_fee_between_the_floor_and_the_cap() {
    let mut days = Days::start(&[], |_| ());
    for estimate in [
        json!({"estimate": 100_000_000}),
        json!({"estimate": 0}),
        json!({"unavailable": "NoEstimateAvailable"}),
        json!({"unavailable": "DatabaseError"}),
        json!({"unavailable": "disabled"}),
    ] {
        days.control("/stacks/fee", estimate);
        days.seal_one();
    }
    // The node refuses a fee below the floor.
    let sent = days.world.net.transactions("broadcast");
    assert!(sent.iter().all(|sent| sent["outcome"] != "FeeTooLow"));
}

#[test]
fn no_rejection_stops_a_seal_for_good() {
    let mut days = Days::start(&[], |_| ());
    let nonces = json!({"expected": 0, "actual": 1, "is_origin": true, "principal": "ST0"});
    let message = json!({"message": "it broke"});
    for (reason, data) in [
        ("BadNonce", &nonces),
        ("TooMuchChaining", &nonces),
        ("ConflictingNonceInMempool", &Value::Null),
        ("FeeTooLow", &json!({"expected": 9000, "actual": 3000})),
        ("NotEnoughFunds", &json!({"expected": "0x0bb8", "actual": "0x00"})),
        ("NoSuchContract", &Value::Null),
        ("NoSuchPublicFunction", &Value::Null),
        ("ContractAlreadyExists", &json!({"contract_identifier": "ST0.x"})),
        ("BadFunctionArgument", &message),
        ("BadTransactionVersion", &Value::Null),
        ("BadAddressVersionByte", &Value::Null),
        ("SignatureValidation", &message),
        ("Serialization", &message),
        ("Deserialization", &message),
        ("TemporarilyBlacklisted", &Value::Null),
        ("EstimatorError", &message),
        ("ServerFailureNoSuchChainTip", &Value::Null),
        ("ServerFailureDatabase", &message),
        ("ServerFailureOther", &message),
        ("NotInventedYet", &Value::Null),
    ] {
        let fault = json!({"mode": "reject", "reason": reason, "reason_data": data});
        days.control("/stacks/broadcast-fault", fault);
        let (day, runs) = days.play();
        let mined = days.assert_sealed_once(day, &runs);
        let sent = days.of(day, "broadcast");
        assert!(sent[0]["outcome"] == reason && one_nonce(&sent), "{sent:?}");
        match reason {
            "FeeTooLow" => assert!(parse::<u64>(&mined["fee"]) >= 9000),
            "TemporarilyBlacklisted" => assert_ne!(mined["txid"], sent[0]["txid"]),
            _ => {}
        }
    }
}

#[test]
fn a_nonce_that_someone_else_holds_is_waited_for_and_leaves_no_gap() {
    let mut days = Days::start(&[], |_| ());
    let address = days.world.site.address.clone();
    days.control("/stacks/fund", json!({"address": address}));
    let foreign = days.control("/stacks/foreign", json!({"address": address}));
    let (day, runs) = days.play();
    days.assert_reported(day, "nonce");
    let sent = days.wait_for_broadcasts(day, 3);
    assert!(one_nonce(&sent) && sent[0]["nonce"] == foreign["nonce"]);

    days.control("/stacks/mine", json!({"txid": foreign["txid"]}));
    let nonce = parse::<u64>(&foreign["nonce"]);
    assert_eq!(days.assert_sealed_once(day, &runs)["nonce"], nonce + 1);

    days.control("/stacks/foreign", json!({"address": address, "mined": true, "fee": 1000}));
    assert_eq!(days.seal_one()["nonce"], nonce + 3);
}

#[test]
fn an_abort_or_another_record_holds_its_day_and_no_other() {
    let mut days = Days::start(&["--hiro"], |_| ());
    days.control("/stacks/abort", json!({}));
    let (aborted, aborted_runs) = days.play();
    days.world.daemon.wait_until(aborted, |record| record["hold"] == "aborted");

    let taken = days.next;
    days.world.play(taken, 3);
    let site = &days.world.site;
    let args = [
        format!("=u{}", taken.key()),
        format!("=0x{}", "ab".repeat(32)),
        "=u3".into(),
        "=u30".into(),
    ];
    let call = json!({"sender": site.address, "contract": site.contract, "function": "seal-week", "args": args});
    assert_eq!(days.control("/stacks/call", call)["status"], "success");
    days.next = taken.next();
    days.seal_one();

    let record = days.assert_reported(taken, &"ab".repeat(32));
    assert!(record["hold"] == "conflict" && record["sealed_at"].is_null(), "{record}");
    assert!(days.of(taken, "broadcast").is_empty());
    assert_eq!(days.of(aborted, "mined").len(), 1);

    days.world.site.run(&["seal", &aborted.to_string()]).expect(0);
    days.world.assert_sealed(aborted, &aborted_runs);
}

#[test]
fn the_same_record_already_on_chain_is_done() {
    let first = World::first_day();
    let world = World::on(Localnet::before(first, &[]), first, Some("four-function"), |_, _| ());
    let runs = world.play(first, 3);
    world.net.fault("stacks", Some("down"));
    let root = parse::<String>(&world.freeze(first)["root"]);
    let args = [format!("=u{}", first.key()), format!("=0x{root}"), "=u3".into(), "=u30".into()];
    let (sender, contract) = (&world.site.address, &world.site.contract);
    let call =
        json!({"sender": sender, "contract": contract, "function": "seal-week", "args": args});
    world.net.control("/stacks/call", call);
    world.net.fault("stacks", None);
    assert!(world.assert_sealed(first, &runs)["txid"].is_null());
    assert!(world.net.transactions("broadcast").is_empty());
}

#[test]
fn a_seal_that_a_fork_removes_is_made_again() {
    let mut days = Days::start(&[], |_| ());
    let (day, runs) = days.play();
    days.assert_sealed_once(day, &runs);
    days.control("/stacks/fork", json!({}));
    // The winning branch is the longer one.
    days.control("/stacks/time", json!({"forward": 60}));
    days.control("/stacks/advance", json!({}));
    wait_for("the seal to return", || (days.world.get_week(day) != "none").then_some(()));
    days.assert_sealed_once(day, &runs);
    days.seal_one();
}

#[test]
fn without_funds_runs_are_taken_and_seals_wait() {
    let mut days = Days::start(&[], |_| ());
    let address = days.world.site.address.clone();
    days.control("/stacks/fund", json!({"address": address, "amount": 100 - 1_000_000_000}));
    let played = [days.play(), days.play(), days.play()];
    let record = days.assert_reported(played[0].0, &address);
    assert!(record["problem"].as_str().unwrap().contains("2900"), "{record}");

    days.control("/stacks/fund", json!({"address": address}));
    let nonces =
        played.map(|(day, runs)| parse::<u64>(&days.assert_sealed_once(day, &runs)["nonce"]));
    assert!(nonces.is_sorted(), "the oldest day goes first");
}

#[test]
fn a_read_that_fails_or_lags_never_means_unsealed() {
    let mut days = Days::start(&["--api-key", "hunter2"], |site| {
        site.write("api-key", "hunter2\n");
        site.set("stacks.api_key_file", "api-key");
    });
    let (day, runs) = days.play();
    days.assert_sealed_once(day, &runs);
    let sent = days.of(day, "broadcast").len();
    let net = &days.world.net;
    let let_it_poll = || {
        let before = net.requests("stacks0");
        wait_for("more polls", || (net.requests("stacks0") >= before + 6).then_some(()));
        assert_eq!(days.world.daemon.day(day)["status"], "sealed");
    };
    for settings in [json!({"node": "all", "fail_reads": 1000}), json!({"node": "all", "lag": 1})] {
        net.control("/stacks/node", settings);
        let_it_poll();
    }
    net.control("/stacks/node", json!({"node": "all"}));
    net.fault("stacks", Some("rate_limit"));
    let_it_poll();

    let (next, runs) = days.play();
    days.assert_reported(next, "429");
    days.world.net.fault("stacks", None);
    days.assert_sealed_once(next, &runs);
    assert_eq!(days.of(day, "broadcast").len(), sent);
    assert!(!days.world.daemon.log().contains("hunter2"));
}

#[test]
fn the_second_node_takes_over() {
    let mut days = Days::start(&[], |_| ());
    days.control("/stacks/node", json!({"node": "stacks0", "lag": 2}));
    days.seal_one();
    assert!(days.world.net.transactions("broadcast").iter().all(|sent| sent["node"] == "stacks1"));
    days.control("/stacks/node", json!({"node": "stacks0"}));
    days.world.net.fault("stacks1", Some("html"));
    days.seal_one();
    days.world.net.fault("stacks1", None);
    days.control("/stacks/node", json!({"node": "stacks0", "lag": 0}));
    days.seal_one();
}

#[test]
fn thirty_days_are_caught_up_oldest_first() {
    let (today, first) = (now().day(), now().day().offset(-30));
    let world = World::on(Localnet::before(first, &[]), first, Some("full"), |site, _| {
        site.set_clock(first.previous().start());
    });
    world.net.reach(today);
    world.site.set_clock(now());
    world.daemon.wait_for_status(today.previous(), "sealed");
    let mined = world.net.transactions("mined");
    let keys: Vec<String> = mined.iter().map(|mined| parse(&mined["args"][0]["repr"])).collect();
    let due: Vec<_> =
        first.through(today.previous()).map(|day| format!("u{}", day.key())).collect();
    assert_eq!(keys, due);
}

#[test]
fn nothing_is_sent_to_the_wrong_network_or_contract_or_by_the_wrong_key() {
    let first = World::first_day();
    let world = World::on(Localnet::before(first, &[]), first, None, |_, _| ());
    let mut days = Days { world, next: first };
    let (day, runs) = days.play();
    days.assert_reported(day, "not deployed");

    let (address, contract) = (days.world.site.address.clone(), days.world.site.contract.clone());
    days.control(
        "/stacks/deploy",
        json!({"sender": address, "source": "(define-read-only (f) u1)"}),
    );
    days.assert_reported(day, "seal-week");

    days.world.daemon.kill();
    days.control("/stacks/reset", json!({}));
    days.world.site.install_board(&days.world.net, "full");
    let name_sealer = |days: &Days, sealer: &str| {
        let args = [format!("='{sealer}")];
        let call = json!({"sender": address, "contract": contract, "function": "set-sealer", "args": args});
        assert_eq!(days.control("/stacks/call", call)["status"], "success");
    };
    name_sealer(&days, "ST000000000000000000002AMW42H");
    days.world.restart();
    days.assert_reported(day, "may not seal");

    let mainnet = Localnet::start(&["--stacks-network", "mainnet"]);
    days.world.site.set("stacks.nodes", &mainnet.info["stacks"]);
    days.world.restart();
    days.assert_reported(day, "stacks.network");
    assert!(mainnet.transactions("broadcast").is_empty());
    assert!(days.world.net.transactions("broadcast").is_empty());

    name_sealer(&days, &address);
    days.world.site.set("stacks.nodes", &days.world.net.info["stacks"]);
    days.world.restart();
    days.world.assert_sealed(day, &runs);
}

#[test]
fn after_a_testnet_reset_only_a_person_seals_again() {
    let mut days = Days::start(&[], |_| ());
    let (day, runs) = days.play();
    days.assert_sealed_once(day, &runs);
    days.control("/stacks/advance", json!({"tenures": 3, "burn_blocks": 6}));
    days.world.daemon.wait_for_status(day, "final");
    let sent = days.of(day, "broadcast").len();

    // While the new chain is shorter than the old one was, it looks like a node that lags.
    days.control("/stacks/reset", json!({}));
    days.world.daemon.wait_for_log("or else the testnet was reset");
    for _ in 0..3 {
        let stranger = "ST000000000000000000002AMW42H";
        days.control("/stacks/foreign", json!({"address": stranger, "mined": true}));
    }
    let record = days.world.daemon.wait_until(day, |record| record["hold"] == "vanished");
    assert!(record["sealed_at"].is_null() && record["url"].is_null(), "{record}");
    days.world.daemon.get("/api/seal").expect(404);

    days.world.site.install_board(&days.world.net, "full");
    days.seal_one();
    assert_eq!(days.of(day, "broadcast").len(), sent);
    days.world.site.run(&["seal", &day.to_string()]).expect(0);
    days.assert_sealed_once(day, &runs);
}
