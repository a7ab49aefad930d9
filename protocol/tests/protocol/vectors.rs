//! Values that independent programs computed.

use fairplay_protocol::tree::Tree;
use fairplay_protocol::{Mulberry32, Salts, Seeds, Submission};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn cases(pointer: &str) -> Vec<Value> {
    let vectors: Value = serde_json::from_str(include_str!("../../vectors.json")).unwrap();
    let cases = vectors.pointer(pointer).unwrap().as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[test]
fn seeds() {
    for case in cases("/seeds") {
        assert_eq!(Seeds::new(read(&case["hash"]), Salts::default()), read(&case));
    }
}

#[test]
fn generators() {
    for case in cases("/generators") {
        let seed: u32 = read(&case["seed"]);
        for (name, seed) in [("map", seed), ("dice", seed ^ Salts::default().dice_salt)] {
            let mut generator = Mulberry32::new(seed);
            assert_eq!(json!([(); 4].map(|()| generator.next_u32())), case[name]);
        }
    }
    let first_die = Mulberry32::new(1_615_419_572 ^ Salts::default().dice_salt).next_f64();
    assert_eq!(format!("{first_die:.3}"), "0.502");
}

#[test]
fn fingerprints() {
    let game = "blockrun/v1".parse().unwrap();
    for case in cases("/fingerprints") {
        let (block, hash) = (read(&case["run"]["block"]), read(&case["run"]["hash"]));
        let run = read::<Submission>(&case["run"]).into_run(&game, block, hash).unwrap();
        assert_eq!(json!(run.text(&game)), case["text"]);
        assert_eq!(json!(run.fingerprint), case["fingerprint"]);
    }
}

#[test]
fn trees() {
    for case in cases("/trees/cases") {
        let entries = read(&case["entries"]);
        let tree: Tree = (0..entries).map(crate::fingerprint).collect();
        assert_eq!(json!(tree.root()), case["root"]);
        for expected in case["proofs"].as_array().unwrap() {
            let leaf = read(&expected["fingerprint"]);
            let proof = tree.proof(leaf).unwrap();
            assert_eq!(
                json!([proof.index, proof.path]),
                json!([expected["index"], expected["path"]])
            );
            assert!(proof.verify(leaf, tree.root(), entries));
        }
    }
}
