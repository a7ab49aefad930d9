//! The board's own site, which an auditor finds by herself and the operator answers for.

use std::time::Duration;

use serde_json::json;

use super::downloads::{Host, ok, reply};
use super::operator::Operator;
use crate::terms::DEFAULT_TERMS;

#[test]
fn a_site_that_answers_without_the_data_fails_once_the_time_is_up() {
    let operator = Operator::announcing(1, &[(0, DEFAULT_TERMS)]);
    let book = operator.day(0, 3);
    operator.seal_in_time(&book);
    let site = Host::serving(book.files());
    operator.set_site(&site.url);
    operator.publish("receipt.json", &operator.receipt(&book.run(1)));
    let day = format!("day {}", book.day);
    let lines = [
        day.clone(),
        "receipt receipt.json".into(),
        format!("run {} --{day}", book.runs[0].fingerprint),
    ];
    let check = |status, verdict| {
        lines.iter().for_each(|line| _ = operator.audit(line, status).has("answers", verdict, ""));
    };
    check(0, "pass");
    operator.audit(&format!("{day} --strict"), 0).has("root", "pass", "");
    site.serve([]);
    check(3, "cannot-tell");

    operator.pass_time(book.day.end() + Duration::from_secs(72 * 3600 + 1));
    check(1, "fail");
    let bundle_path = format!("/days/{}.jsonl", book.day);
    for (answer, status) in [
        (reply("403 Forbidden", "", ""), 1),
        (ok("content-type: text/html\r\n", "<html>"), 1),
        (ok("", "no"), 1),
        (ok("", operator.day(0, 2).bundle()), 1),
        (reply("503 Service Unavailable", "", ""), 3),
        (reply("429 Too Many Requests", "", ""), 3),
        (reply("202 Accepted", "", ""), 3),
        (ok("", &book.bundle()[..200]), 3),
        (Vec::new(), 3),
    ] {
        site.serve([book.files()[1].clone(), (bundle_path.clone(), answer)]);
        let findings = operator.audit(&day, status);
        assert_eq!(findings.0["blames"], json!((status == 1).then_some("operator")));
    }

    // A good proof of some other day, from a daemon that is busy, is no fault of his.
    let elsewhere = operator.day(0, 5);
    let run = elsewhere.run(5).fingerprint;
    site.serve([
        (format!("/v1/runs/{run}/proof"), ok("", json!(elsewhere.tree().proof(run)).to_string())),
        (bundle_path, reply("503 Service Unavailable", "", "")),
    ]);
    operator.audit(&format!("run {run} --{day}"), 3);

    // He answers for his own site, however it is named, and for nobody's copy.
    site.serve([]);
    operator.audit(&format!("{day} --server {}/", site.url), 1).has("answers", "fail", "");
    operator.audit(&format!("{day} --server {}/copy", site.url), 3);
    site.serve([]);
    operator.audit_results(&book, 0);
    // Off regtest, no board can send its auditors to their own machine.
    operator.audit(&format!("{day} --bitcoin-network mainnet"), 3).has("bundle", "not-checked", "");
    assert!(!site.has_heard("GET"));
}

#[test]
fn a_dropped_winner_needs_no_data_and_a_bad_proof_hides_no_one_else() {
    let operator = Operator::announcing(1, &[(0, DEFAULT_TERMS)]);
    let book = operator.day(0, 3);
    operator.seal_in_time(&book);
    let site = Host::serving(book.files());
    operator.set_site(&site.url);
    operator.publish("receipt.json", &operator.receipt(&book.run(900)));
    let findings = operator.audit("receipt receipt.json", 1);
    findings
        .has("score", "fail", "a score of 9,000, but the sealed top score is 30")
        .blames("operator");
    assert!(findings.0["dropped"] == true && !site.has_heard("GET"));

    let dropped = book.run(0);
    operator.publish("receipt.json", &operator.receipt(&dropped));
    let route = format!("/v1/runs/{}/proof", dropped.fingerprint);
    let false_proof = json!(book.tree().proof(book.runs[0].fingerprint)).to_string();
    for answer in [ok("", false_proof), reply("503 Service Unavailable", "", "")] {
        site.serve(book.files().into_iter().chain([(route.clone(), answer)]));
        operator
            .audit("receipt receipt.json", 1)
            .has("inclusion", "fail", "dropped this run")
            .blames("operator");
    }
}
