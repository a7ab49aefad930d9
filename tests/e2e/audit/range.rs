//! `audit range`.

use std::time::Duration;

use serde_json::json;

use super::Findings;
use super::operator::Operator;
use crate::terms::DEFAULT_TERMS;

fn verdicts(findings: &Findings) -> Vec<&str> {
    findings.0["days"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_held_day_is_in_doubt_until_its_time_is_up() {
    let operator = Operator::announcing(5, &[(0, DEFAULT_TERMS)]);
    for (nth, runs) in [(0, 1), (1, 2), (2, 0), (4, 1)] {
        operator.seal_in_time(&operator.day(nth, runs));
    }
    let range =
        |from, to| format!("range {} {}", operator.first.offset(from), operator.first.offset(to));
    let whole = operator.audit(&range(0, 5), 3);
    assert_eq!(verdicts(&whole), ["pass", "pass", "pass", "cannot-tell", "pass", "cannot-tell"]);
    assert!(whole.0["days"][1]["late_seconds"].as_u64().unwrap() < 3600);
    let held = format!("day {}", operator.first.offset(3));
    operator.audit(&held, 3).has("timely", "cannot-tell", "its terms allow until");

    operator.pass_time(operator.first.offset(6).end() + Duration::from_secs(1));
    operator.audit(&range(0, 5), 1).has("days", "fail", "4 sealed, 1 skipped, 1 in doubt");
    assert_eq!(operator.audit(&range(3, 3), 1).0["days"][0]["blames"], "operator");
    operator.audit(&held, 1).has("timely", "fail", "not sealed by").blames("operator");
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
fn without_terms_no_time_is_set_so_a_gap_stays_in_doubt() {
    for board in ["four-function", "full"] {
        let operator = Operator::start(board, 4);
        operator.seal_week(&operator.day(0, 1));
        operator.seal_week(&operator.day(3, 1));
        let range = |last| format!("range {} {}", operator.first, operator.first.offset(last));
        let findings = operator.audit(&range(3), 3);
        assert_eq!(verdicts(&findings), ["pass", "cannot-tell", "cannot-tell", "pass"]);
        operator.audit(&range(0), 0).has("terms", "note", "no time was set");
        operator.audit(&format!("{} --strict", range(0)), 3);
    }
}
