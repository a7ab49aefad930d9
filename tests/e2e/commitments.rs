//! The three kinds of duel.

use std::time::Duration;

use fairplay_protocol::commitment::{CommitmentReceipt, DuelReceipt};
use fairplay_protocol::tree::{Proof, Tree};
use fairplay_protocol::{Day, Digest};
use fairplay_tests::{Api, Installation, Localnet, Reply, World, parse, wait_for};
use serde_json::{Value, json};

/// A secret is 16 times this byte.
#[derive(Clone, Copy)]
struct Duel(u8);

impl Duel {
    fn digest(self) -> Digest {
        Digest::of(&[self.0; 16])
    }

    fn commit(self, api: &Api, mut terms: Value) -> Reply {
        terms["digest"] = json!(self.digest());
        api.post("/v1/commitments", &terms)
    }

    fn reveal_as(self, api: &Api, secret: &[u8]) -> Reply {
        let path = format!("/v1/commitments/{}/reveal", self.digest());
        api.post(&path, &json!({"secret": const_hex::encode(secret)}))
    }

    fn reveal(self, api: &Api) -> Reply {
        self.reveal_as(api, &[self.0; 16])
    }

    fn record(self, api: &Api) -> Value {
        api.get(&format!("/v1/commitments/{}", self.digest())).expect(200)
    }

    fn dice_seed(self, block: &[u8]) -> u32 {
        let hash = Digest::of(&[block, &[self.0; 16]].concat());
        u32::from_be_bytes(*hash.as_bytes().first_chunk().unwrap())
    }
}

/// Commitments belong to the day on the clock, so these tests set it to the first day.
fn at_dawn(site: &mut Installation, _: &Localnet) {
    site.set_clock(World::first_day().start() + Duration::from_secs(3600));
}

#[test]
fn a_reveal_needs_every_player_seed_in_its_order() {
    let world = World::without_stacks(World::first_day(), at_dawn);
    let (api, duel) = (&world.daemon.api, Duel(1));
    world.open(world.first);
    let seeds = [[2; 32], [3; 32]];
    let [ann, bo] = seeds.map(const_hex::encode);
    let digests = seeds.map(|seed| Digest::of(&seed));
    for bad in [json!(vec![digests[0]; 17]), json!(["00"]), json!(digests[0])] {
        let problem = duel.commit(api, json!({"player_digests": bad})).expect(422);
        assert!(problem["field"].as_str().unwrap().starts_with("player_digests"), "{problem}");
    }
    let receipt: DuelReceipt =
        parse(&duel.commit(api, json!({"player_digests": digests})).expect(201)["receipt"]);
    assert!(receipt.is_signed() && receipt.text().starts_with("fairplay-commitment/v2|"));
    duel.commit(api, json!({"player_digests": digests})).expect(200);
    for other in [json!({}), json!({"player_digests": [digests[1], digests[0]]})] {
        duel.commit(api, other).expect_problem(409, "conflict");
    }

    let reveal = |duel: Duel, seeds: Value| {
        let body = json!({"secret": const_hex::encode([duel.0; 16]), "player_seeds": seeds});
        api.post(&format!("/v1/commitments/{}/reveal", duel.digest()), &body)
    };
    for wrong in [json!(null), json!([ann]), json!([bo, ann]), json!([ann, bo, bo])] {
        let reply = reveal(duel, wrong);
        assert_eq!(reply.json["field"], "player_seeds");
        assert!(!reply.text.contains(&ann) && !reply.text.contains(&bo));
        reply.expect_problem(422, "wrong_secret");
    }
    assert_eq!(duel.record(api)["status"], "committed");
    let revealed = reveal(duel, json!([ann, bo])).expect(200);
    let hash = Digest::of(&[&[0; 32][..], &[1; 16], &seeds[0], &seeds[1]].concat());
    assert_eq!(revealed["dice_seed"], u32::from_be_bytes(*hash.as_bytes().first_chunk().unwrap()));
    assert_eq!(duel.record(api)["player_seeds"], json!([ann, bo]));

    // Unity writes an empty list for one that is not set, and Lua an empty table.
    for (duel, none) in [(Duel(4), json!([])), (Duel(5), json!({}))] {
        let record = duel.commit(api, json!({"player_digests": none})).expect(201);
        assert!(parse::<CommitmentReceipt>(&record["receipt"]).is_signed());
        reveal(duel, json!([ann])).expect_problem(422, "wrong_secret");
        reveal(duel, none).expect(200);
    }
}

#[test]
fn a_secret_seed_is_committed_revealed_and_sealed_with_its_day() {
    let mut world = World::with(at_dawn);
    let (day, api): (Day, _) = (world.first, world.daemon.api.clone());
    world.play(day, 1);
    let (duel, forgotten) = (Duel(1), Duel(2));
    let committed = duel.commit(&api, json!({})).expect(201);
    let receipt: CommitmentReceipt = parse(&committed["receipt"]);
    assert!(receipt.is_signed() && receipt.key.to_string() == world.site.receipt_key);
    assert_eq!(json!(receipt.terms.tip_hash), world.net.control("/bitcoin/tip", json!({}))["hash"]);
    assert_eq!(receipt.terms.deadline.since(receipt.terms.received_at).as_secs(), 86_400);
    assert!(committed["status"] == "committed" && committed["secret"].is_null());
    assert_eq!(duel.commit(&api, json!({})).expect(200), committed);
    duel.commit(&api, json!({"group": "g", "group_size": 2})).expect_problem(409, "conflict");

    duel.reveal_as(&api, &[2; 16]).expect_problem(422, "wrong_secret");
    for length in [15, 1025] {
        let problem = duel.reveal_as(&api, &vec![1; length]).expect_problem(422, "invalid");
        assert_eq!(problem["field"], "secret");
    }
    forgotten.reveal(&api).expect_problem(404, "not_found");
    let revealed = duel.reveal(&api).expect(200);
    assert_eq!(
        (&revealed["status"], &revealed["dice_seed"]),
        (&json!("revealed"), &json!(duel.dice_seed(&[0; 32])))
    );
    assert_eq!(duel.reveal(&api).expect(200), revealed);

    let deadline = |at: u64| forgotten.commit(&api, json!({"deadline": at}));
    assert_eq!(deadline(day.start().get()).expect_problem(422, "invalid")["field"], "deadline");
    let other: CommitmentReceipt = parse(&deadline(day.end().get()).expect(201)["receipt"]);

    world.site.set_clock(day.end() + Duration::from_secs(1800));
    world.restart();
    let api = &world.daemon;
    assert_eq!(duel.record(api)["secret"], "01".repeat(16));
    assert_eq!(forgotten.record(api)["status"], "unopened");
    let manifest: String = parse(&world.seal(day)["manifest"]);
    let root = Tree::from_iter([receipt.terms.leaf(), other.terms.leaf()]).root();
    assert!(
        manifest.contains(&format!("\ncommitments=2\ncommitments_root={root}\n")),
        "{manifest}"
    );
    assert!(parse::<Proof>(&duel.record(api)["proof"]).verify(receipt.terms.leaf(), root, 2));
    assert_eq!(world.net.transactions("mined").len(), 1);
    assert_eq!(forgotten.reveal(api).expect(200)["late"], true);
}

#[test]
fn a_round_tied_to_a_future_block_opens_once_that_is_confirmed() {
    let world = World::without_stacks(World::first_day(), at_dawn);
    let (api, net, duel) = (&world.daemon, &world.net, Duel(1));
    world.open(world.first);
    let mut time = world.first.start().get() + 1200;
    let mut mine = || {
        time += 600;
        net.control("/bitcoin/mine", json!({"time": time}))["tip"].clone()
    };
    // Nothing is awaited, so the daemon has to ask for this tip.
    let tip: u64 = parse(&mine()["height"]);
    let refusal = wait_for("a fresh tip", || {
        let problem = duel.commit(api, json!({"height": tip})).expect_problem(422, "invalid");
        parse::<String>(&problem["detail"]).contains(&(tip + 2).to_string()).then_some(problem)
    });
    assert_eq!(refusal["field"], "height");
    duel.commit(api, json!({"height": tip + 1})).expect_problem(422, "invalid");
    assert_eq!(
        duel.commit(api, json!({"height": tip + 2})).expect(201)["receipt"]["tip_height"],
        tip
    );

    let (_, block) = (mine(), mine());
    let asked = net.requests("esplora0");
    wait_for("two polls", || (net.requests("esplora0") > asked + 2).then_some(()));
    duel.reveal(api).expect_problem(409, "too_early");
    mine();
    wait_for("the block", || (duel.record(api)["block_hash"] == block["hash"]).then_some(()));
    let hash = const_hex::decode(parse::<String>(&block["hash"])).unwrap();
    assert_eq!(duel.reveal(api).expect(200)["dice_seed"], duel.dice_seed(&hash));

    net.fault("bitcoin", Some("down"));
    let stale = wait_for("the tip to age", || {
        Some(Duel(2).commit(api, json!({"height": tip}))).filter(|reply| reply.status != 422)
    });
    assert_ne!(stale.header("retry-after"), "");
    stale.expect_problem(503, "tip_unavailable");
    Duel(2).commit(api, json!({})).expect(201);
}

#[test]
fn sealed_scores_open_only_when_the_whole_group_is_in() {
    let world = World::without_stacks(World::first_day(), at_dawn);
    let api = &world.daemon.api;
    world.open(world.first);
    let terms = |size| json!({"group": "match-1", "group_size": size});
    for (bad, field) in [
        (terms(1), "group_size"),
        (json!({"group": "g"}), "group_size"),
        (json!({"size": 2}), "size"),
    ] {
        assert_eq!(Duel(0).commit(api, bad).expect_problem(422, "invalid")["field"], field);
    }
    assert_eq!(Duel(0).commit(api, terms(3)).expect(201)["members"], json!([Duel(0).digest()]));
    Duel(0).reveal(api).expect_problem(409, "too_early");
    assert_eq!(Duel(1).commit(api, terms(2)).expect_problem(422, "invalid")["field"], "group_size");

    let replies = std::thread::scope(|scope| {
        let posts = [1, 2, 3, 4, 5, 6].map(|n| scope.spawn(move || Duel(n).commit(api, terms(3))));
        posts.map(|post| post.join().unwrap())
    });
    let count = |test: fn(&Reply) -> bool| replies.iter().filter(|reply| test(reply)).count();
    assert_eq!((count(|r| r.status == 201), count(|r| r.json["code"] == "group_full")), (2, 4));
    assert_eq!(parse::<Vec<Digest>>(&Duel(0).reveal(api).expect(200)["members"]).len(), 3);
}

#[test]
fn a_large_group_is_listed_once_and_a_late_reveal_reaches_the_mirror() {
    let world = World::with(|site, net| at_dawn(site.set("export_dir", "public"), net));
    let (api, day) = (&world.daemon.api, world.first);
    world.play(day, 1);
    for n in 0..40 {
        Duel(n).commit(api, json!({"group": "league", "group_size": 40})).expect(201);
    }
    world.set_time(day.next().start() + Duration::from_secs(1800));
    world.seal(day);
    let path = world.site.path(&format!("public/days/{day}.commitments.jsonl"));
    let list = || std::fs::read_to_string(&path).unwrap();
    assert_eq!((list().lines().count(), list().matches("\"members\"").count()), (40, 1));

    // The mirror is written at each step of a day, and this file only when it has changed.
    let written = || std::fs::metadata(&path).unwrap().modified().unwrap();
    let first_written = written();
    wait_for("the index to show the seal", || {
        let index = std::fs::read_to_string(world.site.path("public/days/index.json")).ok()?;
        index.contains("\"sealed\"").then_some(())
    });
    assert_eq!(written(), first_written);
    world.set_time(day.offset(9).start());
    wait_for("the deadlines", || (list().matches("\"unopened\"").count() == 40).then_some(()));
    let last = (0..40).map(Duel).max_by_key(|duel| duel.digest()).unwrap();
    last.reveal(api).expect(200);
    world.set_time(day.offset(10).start());
    wait_for("the secret", || list().contains("\"revealed\"").then_some(()));

    let (digest, day) = (last.digest().to_string(), day.to_string());
    let list = path.to_str().unwrap();
    let audit = ["audit", "commitment", &digest, "--day", &day, "--commitments", list];
    world.site.run(&audit).says("league has 40 of its 40 members, this one among them");
}

#[test]
fn a_height_that_is_far_away_is_not_polled_for() {
    let world = World::without_stacks(World::first_day(), at_dawn);
    let (api, net) = (&world.daemon.api, &world.net);
    world.open(world.first);
    Duel(1).commit(api, json!({"height": 4_000_000_000u32})).expect(201);
    // The sealer's tries at the Stacks nodes, which are down, serve as a clock.
    let (bitcoin, stacks) = (net.requests("esplora0"), net.requests("stacks"));
    wait_for("many poll intervals", || (net.requests("stacks") > stacks + 20).then_some(()));
    let asked = net.requests("esplora0") - bitcoin;
    assert!(asked < 6, "{asked}");
}

#[test]
fn a_repeat_does_not_wait_for_bitcoin() {
    let mut world = World::without_stacks(World::first_day(), |site, net| {
        at_dawn(site.set("bitcoin.request_timeout", "1h"), net);
    });
    world.open(world.first);
    let first = Duel(1).commit(&world.daemon.api, json!({})).expect(201);
    world.daemon.stop();
    ["esplora0", "esplora1"].iter().for_each(|source| world.net.fault(source, Some("hang")));
    world.restart();
    assert_eq!(Duel(1).commit(&world.daemon.api, json!({})).expect(200), first);
}
