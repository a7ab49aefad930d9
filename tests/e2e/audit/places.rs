//! `audit receipt`, on days with sealed results.

use std::time::Duration;

use fairplay_protocol::Score;
use fairplay_protocol::results::PlayerResult;
use serde_json::json;

use super::Findings;
use super::downloads::{Host, ok};
use super::operator::{Book, Operator};
use super::results::{id, ranked_day};

const FROM_FILES: &str = "receipt receipt.json --bundle bundle.jsonl --results results.jsonl";

/// Audits the receipt for `result` against the book's files.
#[track_caller]
fn audit_result(operator: &Operator, book: &Book, result: &PlayerResult, status: i32) -> Findings {
    operator.auditor.write("bundle.jsonl", book.bundle());
    operator.auditor.write("results.jsonl", book.list());
    operator.publish("receipt.json", &operator.promise(book.day, result));
    operator.audit(&format!("{FROM_FILES} --evidence evidence.json"), status)
}

fn by(player: &str, second: u64, like: &PlayerResult) -> PlayerResult {
    let arrival = like.received_at + Duration::from_secs(second);
    PlayerResult::new(like.fingerprint, like.score, arrival, id(player))
}

#[test]
fn a_receipt_has_its_place_or_leaves_evidence_that_anyone_can_check() {
    let operator = Operator::start("full", 1);
    let book = ranked_day(&operator, 0, 1200);
    operator.seal(&book);
    let results = book.results.as_ref().unwrap();
    let findings = audit_result(&operator, &book, &results[7], 0);
    assert_eq!(findings.has("place", "pass", "place 8 of 1,200").0["place"], 8);
    operator.audit("receipt receipt.json --bundle bundle.jsonl", 0).has("place", "not-checked", "");

    // Others made the same moves as the first, the last, and one at the edge of a tile.
    for (left_out, words) in [
        (by("a", 0, &results[0]), "missing from place 1"),
        (by("z", 0, &results[255]), "missing from place 257"),
        (by("z", 9, &results[1199]), "missing from place 1,201"),
    ] {
        audit_result(&operator, &book, &left_out, 1).has("inclusion", "pass", "");
        assert_eq!(operator.read("evidence.json")["format"], "fairplay-dropped/v2");
        let confirmed = operator.audit("receipt evidence.json", 1);
        assert_eq!(confirmed.has("place", "fail", words).0["dropped"], true);
    }
    assert!(operator.auditor.path("evidence.json").metadata().unwrap().len() < 8000);

    // A server cannot talk the file away.
    let receipt = &operator.read("evidence.json")["receipt"];
    let route = format!(
        "/v1/days/{}/results/proof?fingerprint={}&score=10&received_at={}&player=z",
        book.day, results[1199].fingerprint, receipt["received_at"]
    );
    let server = Host::serving([(&route, ok("", json!({"manifest": "lost"}).to_string()))]);
    operator.audit(&format!("receipt evidence.json --server {}", server.url), 1);
    assert!(server.has_heard(&route));

    // A proof against a manifest that was never sealed does not hide the sealed one.
    let left_out = by("z", 9, &results[1199]);
    let promised = book.but(|book| book.edit_results(|results| *results = vec![left_out.clone()]));
    let proof = json!({"index": 0, "entries": 1, "path": []});
    operator.publish(
        "receipt.json",
        &json!({"receipt": receipt, "manifest": promised.head["manifest"], "proof": proof}),
    );
    operator.audit("receipt receipt.json", 3).has("place", "cannot-tell", "another manifest");
    assert_eq!(operator.audit(FROM_FILES, 1).0["dropped"], true);

    // Nobody can frame the operator with it, for a result that is there or by another manifest.
    let evidence = operator.read("evidence.json");
    let other_manifest = book.but(|book| book.edit_results(Vec::clear)).head["manifest"].clone();
    for changes in [
        json!({"receipt": operator.promise(book.day, &results[1199])}),
        json!({"receipt": operator.promise(book.day, &results[7])}),
        json!({"absence": {}}),
        json!({"absence": {}, "manifest": other_manifest}),
    ] {
        let mut framed = evidence.clone();
        framed.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        operator.publish("framed.json", &framed);
        let findings = operator.audit("receipt framed.json", 3);
        assert_eq!(findings.has("place", "cannot-tell", "").0["dropped"], false);
    }
}

#[test]
fn a_changed_score_fails_and_a_changed_arrival_only_if_it_cost_a_place() {
    let operator = Operator::start("full", 1);
    let book = ranked_day(&operator, 0, 2).but(|book| {
        book.edit_results(|results| {
            let best = results[0].clone();
            results.extend([by("ann", 10, &best), by("bo", 20, &best), by("cy", 30, &best)]);
            results.sort();
        });
    });
    operator.seal(&book);
    let best = &book.results.as_ref().unwrap()[0];
    for second in [11, 19, 21, 29] {
        let findings = audit_result(&operator, &book, &by("bo", second, best), 0);
        findings.has("place", "pass", "place 3 of 5").has("place", "pass", "cost it no place");
    }
    // Sealed earlier than its receipt says, it has passed another player.
    audit_result(&operator, &book, &by("bo", 99, best), 3).has(
        "place",
        "cannot-tell",
        "up from place 4 to 3",
    );
    audit_result(&operator, &book, &by("bo", 5, best), 1).blames("operator");
    operator.audit("receipt evidence.json", 1).has("place", "fail", "from place 2 to 3");

    let mut rescored = by("bo", 20, best);
    rescored.score = Score::new(15).unwrap();
    audit_result(&operator, &book, &rescored, 1);
    operator.audit("receipt evidence.json", 1).has("place", "fail", "score from 15 to 20");

    // The bundle names only the first of the players who made these moves.
    audit_result(&operator, &book, &by("bo", 20, best), 0).has("score", "pass", "same moves");
    operator.audit("receipt receipt.json --bundle bundle.jsonl", 3).has("score", "cannot-tell", "");
}

#[test]
fn a_board_without_manifests_seals_no_place_but_its_operator_is_held_to_his_word() {
    let operator = Operator::start("four-function", 1);
    let book = ranked_day(&operator, 0, 2).but(|book| {
        book.edit_results(|results| results.insert(1, by("ann", 10, &results[0])));
    });
    operator.seal_week(&book);
    let findings = operator.audit_results(&book, 0);
    assert_eq!(findings.has("results", "not-on-this-board", "").0.get("top"), None);
    let line = format!("{FROM_FILES} --receipt-key {}", operator.key.public());
    for (player, status, verdict) in [("ann", 0, "pass"), ("bo", 1, "fail")] {
        let result = by(player, 10, &book.results.as_ref().unwrap()[0]);
        operator.publish("receipt.json", &operator.promise(book.day, &result));
        let findings = operator.audit(&line, status);
        findings.has("place", "not-on-this-board", "").has("score", verdict, "");
        assert_eq!((findings.0.get("place"), findings.0.get("evidence")), (None, None));
    }

    // Here nothing ties a file's manifest to the operator, so the file neither clears nor accuses him.
    let invented = json!({
        "format": "fairplay-dropped/v2",
        "receipt": operator.promise(book.day, &book.results.as_ref().unwrap()[0]),
        "manifest": book.but(|book| book.edit_results(Vec::clear)).head["manifest"],
        "absence": {},
    });
    operator.publish("receipt.json", &invented);
    operator.audit(&line, 0);
    operator.audit(&format!("receipt receipt.json --receipt-key {}", operator.key.public()), 3);
}
