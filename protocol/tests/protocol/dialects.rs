//! JSON as Godot, Unity, Lua and PHP write it.

use std::fmt::Debug;

use fairplay_protocol::commitment::{CommitmentReceipt, Terms};
use fairplay_protocol::tree::{Proof, Tree};
use fairplay_protocol::{BlockHash, Board, Day, Digest, Height, ReceiptKey, Run, Submission, json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn run(text: &str) -> Result<Run, String> {
    let submission: Submission = json::object(text).map_err(|error| error.to_string())?;
    let anchor = BlockHash::from_bytes([0xab; 32]);
    submission.into_run(&"g".parse().unwrap(), Height::new(576), anchor).map_err(|e| e.to_string())
}

fn whole_run(block: &str, score: &str) -> Result<Run, String> {
    let hash = "ab".repeat(32);
    run(&format!(
        r#"{{"day":"2026-10-24","block":{block},"hash":"{hash}","path":"a\/b","steps":{block},
            "end":"","score":{score},"state":"","taps":""}}"#
    ))
}

#[test]
fn a_whole_number_may_be_a_float_as_long_as_no_digit_is_in_doubt() {
    for (float, integer) in [
        ("576.0", "576"),
        ("5.76e2", "576"),
        ("1.0E+7", "10000000"),
        ("-0.0", "0"),
        ("99999999999999.0", "99999999999999"),
    ] {
        assert_eq!(whole_run("576.0", float).unwrap(), whole_run("576", integer).unwrap());
    }
    for (score, rule) in [
        ("576.5", "an integer from 0 to 2^53-1"),
        ("-1.0", "an integer from 0 to 2^53-1"),
        ("\"576\"", "an integer from 0 to 2^53-1"),
        ("1.2345678901235e+15", "may be rounded"),
        ("9007199254740991.0", "may be rounded"),
        ("1e400", "out of range"),
    ] {
        let error = whole_run("576", score).unwrap_err();
        assert!(error.contains(rule), "{score}: {error}");
    }
    assert!(whole_run("4294967296.0", "1").unwrap_err().starts_with("block: "));
}

#[test]
fn a_field_that_unity_cannot_leave_out_is_not_set() {
    let fingerprint = "cd".repeat(32);
    let bare = json!({"day": "2026-10-24", "score": 1, "fingerprint": fingerprint});
    let blanks = json!({"day": "2026-10-24", "score": 1, "fingerprint": fingerprint, "player": "",
        "block": 0, "hash": "", "path": "", "steps": 0, "end": "", "state": "", "taps": ""});
    assert_eq!(run(&blanks.to_string()).unwrap(), run(&bare.to_string()).unwrap());

    let mut half = blanks;
    half["taps"] = "12L".into();
    assert!(run(&half.to_string()).unwrap_err().starts_with("hash: is required"));

    let clean = whole_run("576", "1").unwrap();
    let mut whole = json!(clean);
    whole["fingerprint"] = "".into();
    assert_eq!(run(&whole.to_string()).unwrap(), clean);
}

#[track_caller]
fn assert_reads_back<T>(value: &T, edits: Value)
where
    T: serde::Serialize + DeserializeOwned + PartialEq + Debug,
{
    let mut written = json!(value);
    written.as_object_mut().unwrap().extend(edits.as_object().unwrap().clone());
    assert_eq!(json::object::<T>(&written.to_string()).as_ref(), Ok(value));
}

#[test]
fn what_a_game_keeps_and_writes_again_reads_the_same() {
    let day: Day = "2026-10-24".parse().unwrap();
    let terms = Terms {
        board: Board { chain_id: 1, contract: "SP1.board".parse().unwrap() },
        day,
        digest: Digest::of(b""),
        tip_height: Height::new(7),
        tip_hash: BlockHash::from_bytes([1; 32]),
        height: None,
        group: None,
        group_size: None,
        deadline: day.end(),
        received_at: day.start(),
    };
    let receipt: CommitmentReceipt = terms.sign(&ReceiptKey::from_bytes(&[1; 32]));
    assert_reads_back(&receipt, json!({"height": 0, "group": "", "group_size": 0}));

    let leaf = crate::fingerprint(1);
    let proof: Proof = Tree::from_iter([leaf]).proof(leaf).unwrap();
    assert_reads_back(&proof, json!({"path": {}}));
    let error = json::object::<Proof>(r#"{"index": 0, "entries": 2, "path": {"1": "00"}}"#);
    assert_eq!(error.unwrap_err().field.as_deref(), Some("path"));
}
