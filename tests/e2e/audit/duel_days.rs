//! A whole day's duels, and the evidence that one was dropped.

use std::time::Duration;

use fairplay_protocol::commitment::{DuelReceipt, PlayerDigests, PlayerSeed, Secret, Terms};
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::tree::Tree;
use fairplay_protocol::{Digest, Manifest};
use fairplay_tests::{World, parse, wait_for};
use serde_json::{Value, json};

use super::audit;
use super::downloads::{Host, ok, reply};
use super::operator::{Book, Operator};

fn secret(n: u16) -> Secret {
    Secret::new(n.to_be_bytes().repeat(8)).unwrap()
}

fn seed(n: u16) -> PlayerSeed {
    PlayerSeed::from_bytes(Digest::of(&n.to_be_bytes()).to_bytes())
}

/// The record of the `n`th duel, which is revealed and has one player seed.
pub fn duel(operator: &Operator, book: &Book, n: u16, special: Value) -> CommitmentRecord {
    let mut terms = json!({
        "chain_id": book.head["chain_id"], "contract": book.head["contract"], "day": book.day,
        "digest": secret(n).digest(), "tip_height": book.head["height"], "tip_hash": book.head["hash"],
        "deadline": book.day.end(), "received_at": book.head["time"],
    });
    terms.as_object_mut().unwrap().extend(special.as_object().unwrap().clone());
    let digests = PlayerDigests::new(vec![seed(n).digest()]).unwrap();
    let mut record =
        CommitmentRecord::new(DuelReceipt::sign(parse::<Terms>(&terms), digests, &operator.key));
    record.dice_seed = Some(secret(n).dice_seed_with(None, &[seed(n)]));
    (record.secret, record.player_seeds) = (Some(secret(n)), vec![seed(n)]);
    record
}

pub fn seal_with_duels(operator: &Operator, book: &mut Book, duels: &[CommitmentRecord]) {
    let tree: Tree = duels.iter().map(|duel| duel.receipt.leaf()).collect();
    let mut manifest: Manifest = book.text("manifest").parse().unwrap();
    (manifest.commitments, manifest.commitments_root) = (duels.len() as u64, tree.root());
    book.head["manifest"] = manifest.to_string().into();
    operator.seal(book);
    operator.auditor.write("bundle.jsonl", book.bundle());
}

fn list(duels: &[CommitmentRecord]) -> String {
    duels.iter().map(|duel| format!("{}\n", json!(duel))).collect()
}

#[test]
fn a_days_duels_are_added_up_and_counted() {
    let operator = Operator::start("full", 2);
    let pair = json!({"group": "match", "group_size": 2});
    let mut book = operator.day(0, 1);
    let mut duels: Vec<_> = (0..42)
        .map(|n| duel(&operator, &book, n, if n < 2 { pair.clone() } else { json!({}) }))
        .collect();
    seal_with_duels(&operator, &mut book, &duels);
    let check = |book: &Book, list: String, status| {
        operator.auditor.write("duels.jsonl", list);
        operator.audit(
            &format!("day {} --bundle bundle.jsonl --commitments duels.jsonl", book.day),
            status,
        )
    };
    check(&book, list(&duels), 0)
        .has("commitments", "pass", "a count of 42")
        .has("groups", "pass", "")
        .has("dice", "pass", "42 of them");
    operator.audit_day(&book, 0).has("commitments", "not-checked", "42 duels");
    check(&book, list(&duels[..41]), 3).has("commitments", "cannot-tell", "stops after 41 of 42");
    check(&book, list(&[&duels[..41], &duels[..1]].concat()), 1)
        .has("commitments", "fail", "")
        .blames("file");

    type Edit = fn(&mut CommitmentRecord);
    let edits: [(Edit, _); 4] = [
        (|duel| duel.dice_seed = Some(6), "dice"),
        (|duel| duel.player_seeds = vec![seed(99)], "dice"),
        (|duel| duel.secret = None, "dice"),
        (
            |duel| duel.receipt.signature = fairplay_protocol::Signature::from_bytes([0; 64]),
            "duel-receipts",
        ),
    ];
    for (edit, name) in edits {
        let mut edited = duels.clone();
        edit(&mut edited[7]);
        check(&book, list(&edited), 1).has(name, "fail", "line 8").blames("file");
    }

    duels[2..].iter_mut().for_each(|duel| *duel = CommitmentRecord::new(duel.receipt.clone()));
    let findings = check(&book, list(&duels), 0);
    assert_eq!(findings.has("unopened", "note", "40 of the 42").0["commitments"]["unopened"], 40);

    let mut crowded = operator.day(1, 1);
    let three: Vec<_> = (0..3).map(|n| duel(&operator, &crowded, n, pair.clone())).collect();
    seal_with_duels(&operator, &mut crowded, &three);
    check(&crowded, list(&three), 1)
        .has("groups", "fail", "3 members, and a size of 2")
        .blames("operator");
}

#[test]
fn a_dropped_commitment_leaves_evidence_that_anyone_can_check() {
    let operator = Operator::start("full", 1);
    let mut book = operator.day(0, 1);
    let mut duels: Vec<_> = (0..300).map(|n| duel(&operator, &book, n, json!({}))).collect();
    let dropped = duels.remove(0);
    seal_with_duels(&operator, &mut book, &duels);
    operator.auditor.write("duels.jsonl", list(&duels));
    operator.publish("receipt.json", &dropped.receipt);
    let from_files = "commitment receipt.json --bundle bundle.jsonl --commitments duels.jsonl";
    let findings = operator.audit(from_files, 1);
    let file = findings.0["evidence"].as_str().unwrap();
    assert_eq!(operator.read(file)["format"], "fairplay-dropped/v3");
    operator
        .audit(&format!("commitment {file}"), 1)
        .has("inclusion", "fail", "dropped it")
        .blames("operator");
    operator.auditor.run(&["audit", "receipt", file]).expect(2).says("audit commitment");

    // Nobody can frame the operator with it, for a commitment that is there.
    let mut framed = operator.read(file);
    framed["receipt"] = json!(duels[5].receipt);
    operator.publish("framed.json", &framed);
    assert_eq!(operator.audit("commitment framed.json", 3).0["dropped"], false);
    // The list needs no proofs of its own.
    operator.publish("receipt.json", &duels[5].receipt);
    operator.audit(from_files, 0).has("inclusion", "pass", "of the 299");

    // A daemon that shows its record, but no proof, is caught by its own list.
    let daemon = Host::serving([
        (format!("/v1/commitments/{}", dropped.digest), ok("", json!(dropped).to_string())),
        (format!("/v1/days/{}/bundle", book.day), ok("", book.bundle())),
        (format!("/v1/days/{}/commitments.jsonl", book.day), ok("", list(&duels))),
    ]);
    operator
        .audit(&format!("commitment {} --server {}", dropped.digest, daemon.url), 1)
        .blames("operator");

    // Nor is one that was signed again after a restore called dropped, because a request failed.
    let again = duel(&operator, &book, 9, json!({"deadline": book.day.next().end()}));
    operator.publish("receipt.json", &again.receipt);
    let tree: Tree = duels.iter().map(|duel| duel.receipt.leaf()).collect();
    (duels[8].manifest, duels[8].proof) =
        (Some(book.text("manifest").into()), tree.proof(duels[8].receipt.leaf()));
    daemon.serve([
        (format!("/v1/commitments/{}", again.digest), reply("503 Service Unavailable", "", "")),
        (format!("/v1/days/{}/commitments.jsonl", book.day), ok("", list(&duels))),
    ]);
    operator.audit(&format!("commitment receipt.json --server {}", daemon.url), 0).has(
        "inclusion",
        "pass",
        "a second receipt",
    );

    duels.push(dropped);
    operator.auditor.write("duels.jsonl", list(&duels));
    let line = format!("day {} --bundle bundle.jsonl --commitments duels.jsonl", book.day);
    operator
        .audit(&line, 1)
        .has("commitments", "fail", "signed 300 for the day, and sealed 299")
        .blames("operator");
}

#[test]
fn a_duels_block_that_goes_stale_is_disclosed_and_accuses_nobody() {
    let day = World::first_day();
    let world = World::with(|site, _| {
        site.set("bitcoin.poll_interval", "20ms")
            .set_clock(day.start() + Duration::from_secs(1500));
    });
    world.play(day, 1);
    let tip: u64 = parse(&world.net.control("/bitcoin/tip", json!({}))["height"]);
    let path = format!("/v1/commitments/{}", secret(1).digest());
    let terms = json!({"digest": secret(1).digest(), "height": tip + 2, "player_digests": [seed(1).digest()]});
    world.daemon.post("/v1/commitments", &terms).expect(201);
    let list_route = format!("/v1/days/{day}/commitments.jsonl");
    world.daemon.get(&list_route).expect_problem(202, "not_ready");

    // The sources follow a short branch for a while, and then the main one overtakes it.
    let at = |seconds: u64| day.start().get() + seconds;
    world.net.control("/bitcoin/fork", json!({"branch": "stale", "height": tip}));
    world.net.control(
        "/bitcoin/mine",
        json!({"branch": "stale", "times": ([2001, 2601, 3201].map(at))}),
    );
    world.net.control("/bitcoin/source", json!({"source": "all", "branch": "stale"}));
    let used =
        wait_for("the duel's block", || world.daemon.get(&path).json.get("block_hash").cloned());
    let reveal = json!({"secret": secret(1), "player_seeds": [seed(1)]});
    let played = world.daemon.post(&format!("{path}/reveal"), &reveal).expect(200);
    world.net.control("/bitcoin/mine", json!({"until": at(6000)}));
    world.net.control("/bitcoin/source", json!({"source": "all"}));
    wait_for("the disclosure", || world.daemon.get(&path).json.get("orphaned").cloned());

    world.site.set_clock(day.end() + Duration::from_secs(1500));
    world.seal(day);
    let record = world.daemon.get(&path).expect(200);
    assert_eq!((&record["block_hash"], &record["dice_seed"]), (&used, &played["dice_seed"]));
    assert_eq!(world.daemon.get(&list_route).text.parse::<Value>().unwrap(), record);
    let server = format!("--server {}", world.daemon.url);
    let findings = audit(&world.site, &format!("commitment {} {server}", secret(1).digest()), 3);
    findings.has("block", "cannot-tell", "is orphaned").has("dice", "pass", "").has(
        "inclusion",
        "pass",
        "",
    );
    assert_eq!(
        (&findings.0["orphaned"], &findings.0["dice_seed"]),
        (&json!(true), &played["dice_seed"])
    );
    audit(&world.site, &format!("day {day} {server}"), 3).has(
        "duel-blocks",
        "cannot-tell",
        "is orphaned",
    );
}
