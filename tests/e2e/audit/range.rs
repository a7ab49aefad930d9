//! `audit range`.

use fairplay_tests::now;
use serde_json::json;

use super::Findings;
use super::downloads::{Host, ok};
use super::operator::Operator;

fn verdicts(findings: &Findings) -> Vec<&str> {
    findings.0["days"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_skipped_day_fails() {
    let operator = Operator::start("full", 5);
    for (nth, runs) in [(1, 2), (2, 0), (4, 1)] {
        operator.seal(&operator.day(nth, runs));
    }
    let range =
        |from, to| format!("range {} {}", operator.first.offset(from), operator.first.offset(to));
    let whole = operator.audit(&range(0, 5), 1);
    assert_eq!(verdicts(&whole), ["cannot-tell", "pass", "pass", "fail", "pass", "cannot-tell"]);
    whole.has("days", "fail", "3 sealed, 1 skipped, 2 in doubt");
    let late = whole.0["days"][1]["late_seconds"].as_u64().unwrap();
    assert!(late.abs_diff(now().since(operator.first.offset(1).end()).as_secs()) < 3600, "{late}");

    // Choosing the range's ends does not hide it.
    assert_eq!(verdicts(&operator.audit(&range(3, 3), 1)), ["fail"]);
    operator.net.control(
        "/fault",
        json!({"server": "stacks", "fault": "rate_limit", "path": "get-day", "count": 1}),
    );
    operator.audit(&range(1, 2), 0);
    operator
        .net
        .control("/fault", json!({"server": "stacks", "fault": "status", "path": "get-day"}));
    assert_eq!(verdicts(&operator.audit(&range(2, 4), 3)), ["cannot-tell"; 3]);
    operator.auditor.run(&["audit", "range", "2026-01-02", "2026-01-01"]).expect(2);
}

#[test]
fn a_gap_on_a_four_function_board_may_be_an_empty_day() {
    let operator = Operator::start("four-function", 4);
    operator.seal_week(&operator.day(0, 1));
    operator.seal_week(&operator.day(3, 1));
    let line = format!("range {} {}", operator.first, operator.first.offset(3));
    assert_eq!(verdicts(&operator.audit(&line, 3)), ["pass", "cannot-tell", "cannot-tell", "pass"]);

    let bundles = [operator.day(1, 0), operator.day(2, 5)]
        .map(|book| (format!("/days/{}.jsonl", book.day), ok("", book.bundle())));
    let mirror = Host::serving(bundles);
    let findings = operator.audit(&format!("{line} --server {}", mirror.url), 1);
    assert_eq!(verdicts(&findings), ["pass", "cannot-tell", "fail", "pass"]);
}
