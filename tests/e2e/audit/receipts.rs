//! `audit receipt` and `audit run`.

use fairplay_protocol::{Board, Receipt, ReceiptKey, Score};
use fairplay_tests::bare_run;
use serde_json::json;

use super::downloads::{Host, ok};
use super::operator::Operator;

#[test]
fn a_dropped_run_leaves_evidence_that_anyone_can_check() {
    let operator = Operator::start("full", 2);
    let mut book = operator.day(0, 600);
    // The last, one whose neighbours end up in different tiles, and the first.
    let dropped = [599, 257, 0].map(|index| book.runs.remove(index));
    book.recount();
    operator.seal(&book);
    operator.audit_day(&book, 0);

    for (run, neighbours) in dropped.iter().zip([(true, false), (true, true), (false, true)]) {
        operator.publish("receipt.json", &operator.receipt(run));
        let findings = operator.audit("receipt receipt.json --bundle bundle.jsonl", 1);
        let file = findings.0["evidence"].as_str().unwrap();
        let evidence = operator.read(file);
        assert_eq!((evidence.get("below").is_some(), evidence.get("above").is_some()), neighbours);
        assert_eq!(
            operator.audit(&format!("receipt {file}"), 1).has("inclusion", "fail", "dropped").0["dropped"],
            true
        );
    }

    // Nobody can frame the operator for a run that is there, by leaves that are not neighbours.
    let tree = book.tree();
    let leaf = |index: usize| {
        let mut leaf = json!(tree.proof(tree.leaves()[index]));
        leaf["fingerprint"] = json!(tree.leaves()[index]);
        leaf
    };
    for (below, above) in [
        (Some(4), Some(6)),
        (Some(4), Some(5)),
        (Some(2), Some(3)),
        (None, Some(6)),
        (Some(4), None),
        (None, None),
    ] {
        let receipt = operator.receipt(&book.runs[5]);
        let framed = json!({
            "format": "fairplay-dropped/v1", "receipt": receipt,
            "below": below.map(leaf), "above": above.map(leaf),
        });
        operator.publish("framed.json", &framed);
        assert_eq!(
            operator
                .audit("receipt framed.json", 3)
                .has("inclusion", "cannot-tell", "proves nothing")
                .0["dropped"],
            false
        );
    }

    let emptied = operator.day(1, 0);
    operator.seal(&emptied);
    operator.publish("receipt.json", &operator.receipt(&emptied.run(1)));
    operator.audit("receipt receipt.json --evidence empty.json", 1);
    operator.audit("receipt empty.json", 1).has("inclusion", "fail", "dropped");
}

#[test]
fn a_forged_receipt_accuses_nobody() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 4);
    let (absent, stranger) = (book.run(0), ReceiptKey::from_bytes(&[2; 32]));
    let unregistered = Receipt::sign(&stranger, &operator.board(), &absent, book.day.start());
    operator.publish("receipt.json", &unregistered);
    operator.audit("receipt receipt.json", 3).has("key", "cannot-tell", "so far");
    operator.seal(&book);
    operator.audit_day(&book, 0);

    // A key that is registered later does not reach back.
    operator.call("add-receipt-key", &[format!("0x{}", stranger.public())]);
    let altered = Receipt { fingerprint: absent.fingerprint, ..operator.receipt(&book.runs[0]) };
    let elsewhere = Receipt::sign(
        &operator.key,
        &Board { chain_id: 1, ..operator.board() },
        &absent,
        book.day.start(),
    );
    for (receipt, check, words) in [
        (unregistered, "key", "not the operator's"),
        (altered, "signature", "forged"),
        (elsewhere, "signature", "another board"),
    ] {
        operator.publish("receipt.json", &receipt);
        let findings = operator.audit("receipt receipt.json --bundle bundle.jsonl", 1);
        findings.has(check, "fail", words).blames("file");
        assert_eq!((&findings.0["dropped"], findings.0.get("evidence")), (&json!(false), None));
    }
    operator.auditor.write("receipt.json", r#"{"receipt": {"day": "2026-02-30"}}"#);
    operator
        .auditor
        .run(&["audit", "receipt", "receipt.json"])
        .expect(2)
        .says("receipt.json: not a receipt: day:");
}

#[test]
fn a_receipt_binds_what_the_root_does_not() {
    let operator = Operator::start("full", 1);
    let mut book = operator.day(0, 4);
    let [low, high] = [15, 99].map(|score| book.accept(&bare_run(book.day, score)));
    book.runs.extend(
        [&low, &high]
            .map(|run| fairplay_protocol::Run { score: Score::new(1).unwrap(), ..run.clone() }),
    );
    book.recount();
    operator.seal(&book);
    operator.audit_day(&book, 0).has("bare-runs", "note", "2 runs");
    for (run, words) in
        [(low, "but the run is listed with a score of 1"), (high, "the sealed top score is 40")]
    {
        operator.publish("receipt.json", &operator.receipt(&run));
        operator.audit("receipt receipt.json --bundle bundle.jsonl", 1).has("score", "fail", words);
    }
}

#[test]
fn a_four_function_board_needs_the_auditors_key() {
    let operator = Operator::start("four-function", 1);
    let book = operator.day(0, 4);
    operator.seal_week(&book);
    operator.audit_day(&book, 0);
    let (line, key) = ("receipt receipt.json --bundle bundle.jsonl", operator.key.public());
    for (run, with_key) in [(book.run(1), 0), (book.run(0), 1)] {
        operator.publish("receipt.json", &operator.receipt(&run));
        operator.audit(line, 3).has("key", "cannot-tell", "--receipt-key");
        operator.audit(&format!("{line} --receipt-key {key}"), with_key).has("key", "pass", "");
    }
    operator.audit(&format!("{line} --receipt-key {}", "00".repeat(32)), 1).has("key", "fail", "");
}

#[test]
fn a_proof_is_held_to_the_chain() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 6);
    operator.seal(&book);
    let fingerprint = book.runs[2].fingerprint;
    let mut proof = json!(book.tree().proof(fingerprint));
    proof["day"] = json!(book.day);
    let line = format!("run {fingerprint} --proof proof.json");
    operator.publish("proof.json", &proof);
    operator.audit(&line, 0).has("inclusion", "pass", "leaf 3 of 6");

    let path = proof["path"].as_array().unwrap();
    for (field, value) in [
        ("index", json!(3)),
        ("index", json!(u64::MAX)),
        ("entries", json!(7)),
        ("path", json!(path[1..])),
        ("path", json!([&path[..], &path[..1]].concat())),
    ] {
        let mut bad = proof.clone();
        bad[field] = value;
        operator.publish("proof.json", &bad);
        operator.audit(&line, 1).has("inclusion", "fail", "does not lead");
    }

    operator.audit(&format!("run {fingerprint} --day {}", book.day), 3).has(
        "inclusion",
        "cannot-tell",
        "not checked",
    );
    let search =
        |n| format!("run {} --day {} --bundle bundle.jsonl", book.run(n).fingerprint, book.day);
    operator.auditor.write("bundle.jsonl", book.bundle());
    operator.audit(&search(1), 0);
    operator.audit(&search(7), 1).has("inclusion", "fail", "not among");
    operator.auditor.write("bundle.jsonl", book.but(|book| book.runs.truncate(5)).bundle());
    operator.audit(&search(1), 3).has("runs", "cannot-tell", "only 5 of the 6");
    operator.auditor.write("bundle.jsonl", operator.day(0, 5).bundle());
    operator.audit(&search(1), 1).has("bundle", "fail", "but the contract has").blames("file");
}

#[test]
fn a_server_is_not_waited_for_once_the_receipt_fails() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 4);
    operator.seal(&book);
    let run = &book.runs[1];
    let mut proof = json!(book.tree().proof(run.fingerprint));
    proof["index"] = json!(0);
    let path = format!("/v1/runs/{}", run.fingerprint);
    let server = Host::serving([(format!("{path}/proof"), ok("", proof.to_string()))]);
    operator.publish("receipt.json", &operator.receipt(run));
    let line = format!("receipt receipt.json --server {}", server.url);
    operator.audit(&line, 1).has("inclusion", "fail", "does not lead");
    assert!(!server.has_heard(&format!("GET {path} ")));
}
