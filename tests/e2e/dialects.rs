//! JSON as game engines write it, in requests and in the files that auditors are given.

use fairplay_protocol::Digest;
use fairplay_tests::{World, whole_run};
use serde_json::{Value, json};

use crate::audit::audit;

/// As Godot writes back what it has parsed: every number is a float.
fn with_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(with_floats).collect(),
        Value::Object(fields) => fields.iter().map(|(k, v)| (k.clone(), with_floats(v))).collect(),
        other => other.clone(),
    }
}

#[test]
fn every_document_means_the_same_with_floats_for_integers() {
    let first = World::first_day();
    let world = World::with(|site, _| site.set_clock(first.start() + NOON));
    let World { daemon, site, .. } = &world;
    let run = whole_run(&world.open(first), 1);
    assert!(with_floats(&run).to_string().contains(r#""score":10.0"#));
    let stored = daemon.post("/v1/runs", &with_floats(&run)).expect(201);
    assert_eq!(daemon.post("/v1/runs", &run).expect(200), stored);

    let secret = [7; 16];
    let digest = Digest::of(&secret);
    let unset = json!({"digest": digest, "height": 0, "group": "", "group_size": 0, "deadline": 0});
    let committed = daemon.post("/v1/commitments", &unset).expect(201);
    assert_eq!(daemon.post("/v1/commitments", &json!({"digest": digest})).expect(200), committed);
    let grouped = json!({"digest": Digest::of(b"b"), "group": "g", "group_size": 2,
        "height": 9999, "deadline": first.end()});
    daemon.post("/v1/commitments", &with_floats(&grouped)).expect(201);
    daemon.post("/v1/commitments", &grouped).expect(200);
    let path = format!("/v1/commitments/{digest}");
    daemon
        .post(&format!("{path}/reveal"), &json!({"secret": const_hex::encode(secret)}))
        .expect(200);

    site.set_clock(first.end() + NOON);
    world.seal(first);
    let fingerprint = stored["fingerprint"].as_str().unwrap();
    let mut proof = daemon.get(&format!("/v1/runs/{fingerprint}/proof")).expect(200);
    // Lua cannot tell an empty list from an empty object.
    proof["path"] = json!({});
    let commitment = daemon.get(&path).expect(200);
    for (name, document) in [("receipt", stored.clone()), ("proof", proof), ("duel", commitment)] {
        site.write(name, with_floats(&document).to_string());
    }
    let bundle = daemon.get(&format!("/v1/days/{first}/bundle")).text;
    let line = |line| format!("{}\n", with_floats(&serde_json::from_str(line).unwrap()));
    site.write("bundle", bundle.lines().map(line).collect::<String>());
    audit(site, "receipt receipt --proof proof", 0);
    audit(site, "commitment duel", 0);
    audit(site, &format!("day {first} --bundle bundle"), 0);
}

const NOON: std::time::Duration = std::time::Duration::from_secs(12 * 3600);
