//! `audit/verdicts.json`: facts in, verdicts out. `scripts/make-verdicts` explains its form.

use fairplay_audit::{Documents, Report};
use fairplay_tests::parse;
use serde_json::{Value, json};

use super::on_virtual_clock;
use super::stage::Stage;

/// RFC 7386.
fn patch(target: &mut Value, changes: &Value) {
    let Value::Object(changes) = changes else { return *target = changes.clone() };
    for (name, change) in changes {
        match change {
            Value::Null => drop(target.as_object_mut().and_then(|fields| fields.remove(name))),
            _ => patch(&mut target[name], change),
        }
    }
}

async fn audit(facts: &Value, case: &Value) -> Report {
    let mut facts = facts.clone();
    patch(&mut facts, &case["changes"]);
    if let Some(changes) = case.get("second_node") {
        facts["second_node"] = facts["board"].clone();
        patch(&mut facts["second_node"], changes);
    }
    let mut auditor = Stage::new(parse(&facts)).auditor();
    for (flag, value) in case["flags"].as_object().into_iter().flatten() {
        auditor = match flag.as_str() {
            "strict" => auditor.strict(),
            "server" => auditor.with_server(parse(value)),
            "trust_source" => auditor.with_trusted_source(parse(value)),
            _ => panic!("no such flag: {flag}"),
        };
    }
    let none = &Documents::default();
    let (kind, subject) = case["audit"].as_object().unwrap().iter().next().unwrap();
    match kind.as_str() {
        "day" => auditor.day(parse(subject), none).await,
        "receipt" => auditor.receipt(parse(subject), none).await,
        "commitment" => auditor.commitment(parse(subject), none).await,
        _ => panic!("no such audit: {kind}"),
    }
    .unwrap()
}

#[test]
fn each_case_has_its_verdict() {
    let vectors: Value = include_str!("../../../audit/verdicts.json").parse().unwrap();
    let cases = vectors["cases"].as_array().unwrap();
    let is_wrong = |case: &&Value| {
        let report = on_virtual_clock(audit(&vectors["facts"], case));
        let has = |(name, verdict): (&String, &Value)| {
            report
                .checks()
                .iter()
                .any(|check| check.name == name && json!(check.verdict) == *verdict)
        };
        let is_right = json!([report.verdict(), report.blames()])
            == json!([case["verdict"], case["blames"]])
            && case["checks"].as_object().unwrap().iter().all(has)
            && case.get("place").is_none_or(|place| report.field("place") == Some(place));
        if !is_right {
            println!("{}:", case["note"]);
            report.checks().iter().for_each(|it| {
                println!("  {} {:?} {}: {}", it.verdict, it.blames, it.name, it.reason)
            });
        }
        !is_right
    };
    assert!(!cases.is_empty());
    assert_eq!(
        cases.iter().filter(is_wrong).map(|case| &case["note"]).collect::<Vec<_>>(),
        [""; 0]
    );
}
