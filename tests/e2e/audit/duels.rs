//! `audit commitment`.

use std::time::Duration;

use fairplay_protocol::commitment::{CommitmentReceipt, Secret, Terms};
use fairplay_protocol::tree::Tree;
use fairplay_protocol::{Digest, Manifest};
use fairplay_tests::{World, parse, wait_for};
use serde_json::{Value, json};

use super::audit;
use super::downloads::{Host, ok};
use super::operator::Operator;

fn secret(n: u8) -> Secret {
    Secret::new(vec![n; 16]).unwrap()
}

#[test]
fn each_kind_of_duel_is_played_and_audited() {
    let day = World::first_day();
    let world = World::with(|site, _| site.set_clock(day.start() + Duration::from_secs(1500)));
    world.play(day, 1);
    let tip: u64 = parse(&world.net.control("/bitcoin/tip", json!({}))["height"]);
    let group = json!({"group": "match-1", "group_size": 2});
    let kinds = [json!({}), json!({"height": tip + 2}), group.clone(), group];
    let path = |n| format!("/v1/commitments/{}", secret(n).digest());
    for (n, mut terms) in (0..).zip(kinds) {
        terms["digest"] = json!(secret(n).digest());
        let record = world.daemon.post("/v1/commitments", &terms).expect(201);
        world.site.write(&format!("receipt{n}.json"), record["receipt"].to_string());
    }
    let by_digest = |n| format!("commitment {} --server {}", secret(n).digest(), world.daemon.url);
    audit(&world.site, &by_digest(1), 3).has("block", "cannot-tell", "").has(
        "secret",
        "cannot-tell",
        "not revealed",
    );

    let mined = world.net.control("/bitcoin/mine", json!({"until": day.start().get() + 3400}));
    let block = parse(&mined["blocks"][1]["hash"]);
    wait_for("the duel's block", || world.daemon.get(&path(1)).json.get("block_hash").cloned());
    for n in 0..4 {
        world
            .daemon
            .post(&format!("{}/reveal", path(n)), &json!({"secret": secret(n)}))
            .expect(200);
    }
    audit(&world.site, &by_digest(0), 3).has("dice", "pass", "").has("seal", "cannot-tell", "");

    world.site.set_clock(day.end() + Duration::from_secs(1500));
    world.seal(day);
    for n in 0..4 {
        let findings = audit(&world.site, &by_digest(n), 0);
        findings.has("inclusion", "pass", "of the 4 commitments");
        assert_eq!(findings.0["dice_seed"], secret(n).dice_seed((n == 1).then_some(block)));
        audit(&world.site, &format!("commitment receipt{n}.json --server {}", world.daemon.url), 0);
        audit(&world.site, &format!("commitment receipt{n}.json"), 3);
        world.site.write("record.json", world.daemon.get(&path(n)).text);
        audit(&world.site, "commitment record.json", 0);
    }
}

#[test]
fn a_rigged_duel_fails() {
    let operator = Operator::start("full", 1);
    let mut book = operator.day(0, 1);
    let (day, tip): (_, u32) = (book.day, parse(&book.head["height"]));
    let blocks = operator.net.control("/bitcoin/blocks", json!({"from": tip + 2, "to": tip + 2}));
    let [block, header] = ["hash", "header"].map(|field| &blocks["blocks"][0][field]);
    let promise = |n, ahead: u32| -> CommitmentReceipt {
        let Value::Object(mut terms) = json!(operator.board()) else { unreachable!() };
        let Value::Object(rest) = json!({
            "day": day, "digest": secret(n).digest(), "tip_height": tip, "tip_hash": book.head["hash"], "height": tip + ahead,
            "group": "match-1", "group_size": 2, "deadline": day.end(), "received_at": book.head["time"],
        }) else {
            unreachable!()
        };
        terms.extend(rest);
        parse::<Terms>(&terms.into()).sign(&operator.key)
    };
    let (receipt, dropped, hasty, reworded) =
        (promise(0, 2), promise(1, 2), promise(2, 1), promise(0, 3));
    let tree: Tree = [receipt.terms.leaf()].into_iter().collect();
    book.head["manifest"] = json!(Manifest::new(day, book.game(), 1, tree.root()).to_string());
    operator.seal(&book);
    let record = json!({
        "digest": secret(0).digest(), "day": day, "status": "revealed", "receipt": receipt, "block_hash": block,
        "members": [secret(0).digest(), secret(1).digest()], "secret": secret(0), "dice_seed": secret(0).dice_seed(Some(parse(block))),
        "evidence": {"first_height": tip + 2, "headers": [header]},
        "manifest": book.head["manifest"], "proof": tree.proof(receipt.terms.leaf()),
    });
    for (field, value, check) in [
        ("/dice_seed", json!(6), "dice"),
        ("/secret", json!(secret(9)), "secret"),
        ("/block_hash", json!(Digest::of(b"lucky")), "block"),
        ("/members", json!([secret(0).digest(), secret(0).digest()]), "group"),
        ("/receipt/height", json!(tip + 3), "signature"),
        ("/proof/index", json!(1), "inclusion"),
        ("/manifest", json!(book.text("manifest").to_owned() + "x=1\n"), "inclusion"),
    ] {
        let mut rigged = record.clone();
        *rigged.pointer_mut(field).unwrap() = value;
        operator.publish("record.json", &rigged);
        operator.audit("commitment record.json", 1).has(check, "fail", "").blames("file");
    }

    let mirror = Host::serving([
        (format!("/days/{day}.jsonl"), ok("", book.bundle())),
        (format!("/days/{day}.commitments.jsonl"), ok("", record.to_string())),
    ]);
    operator.audit(
        &format!("commitment {} --day {day} --server {}", secret(0).digest(), mirror.url),
        0,
    );
    for (receipt, check, words) in [
        (dropped, "inclusion", "dropped"),
        (hasty, "terms", "two above the tip"),
        (reworded, "server", "other terms"),
    ] {
        operator.publish("receipt.json", &receipt);
        operator
            .audit(&format!("commitment receipt.json --server {}", mirror.url), 1)
            .has(check, "fail", words)
            .blames("operator");
    }
}
