use fairplay_protocol::commitment::Secret;
use fairplay_protocol::{Day, Fingerprint, Header, Manifest, Run, Score, Submission};
use proptest::prelude::*;
use serde_json::{Value, json};

fn whole_run_with(field: &str, value: Value) -> Result<Run, String> {
    let hash = "ab".repeat(32);
    let mut run = json!({"day": "2026-10-24", "block": 7, "hash": hash, "path": "", "steps": 1,
        "end": "", "score": 1, "state": "", "taps": ""});
    run[field] = value;
    let submission: Submission = serde_json::from_value(run).map_err(|e| e.to_string())?;
    let block = fairplay_protocol::Height::new(7);
    submission
        .into_run(&"g".parse().unwrap(), block, hash.parse().unwrap())
        .map_err(|e| e.to_string())
}

#[test]
fn bad_fields_are_refused_with_the_rule() {
    for (field, value, rule) in [
        ("score", json!(1.5), "an integer from 0 to 2^53-1"),
        ("score", json!(-1), "an integer from 0 to 2^53-1"),
        ("steps", json!(1u64 << 53), "an integer from 0 to 2^53-1"),
        ("taps", json!("a|b"), "may not hold `|`"),
        ("end", json!("a\nb"), "control characters"),
        ("path", json!("a\u{85}"), "control characters"),
        ("player", json!("é".repeat(65)), "at most 128 bytes"),
        ("day", json!("2026-02-30"), "not a real date"),
        ("day", json!("2026-2-3"), "YYYY-MM-DD"),
        ("extra", json!(1), "unknown field `extra`"),
        ("state", json!(null), "state: is required"),
        ("block", json!(8), "block: must be 2026-10-24's anchor, 7"),
        ("hash", json!("00".repeat(32)), "hash: must be"),
        ("fingerprint", json!("00".repeat(32)), "does not follow"),
    ] {
        let error = whole_run_with(field, value).unwrap_err();
        assert!(error.contains(rule), "{field}: {error}");
    }
}

#[test]
fn harmless_spellings_give_the_same_run() {
    let clean = whole_run_with("player", json!(null)).unwrap();
    assert_eq!(whole_run_with("hash", json!(format!(" 0X{} ", "AB".repeat(32)))).unwrap(), clean);
    assert_eq!(whole_run_with("player", json!("")).unwrap(), clean);
    assert!(whole_run_with("path", json!("£ ©")).is_ok());
}

#[test]
fn days_agree_with_the_calendar() {
    let day: Day = "2026-10-24".parse().unwrap();
    assert_eq!((day.key(), day.start().get()), (20_261_024, 1_792_800_000));
    assert_eq!(Day::from_key(20_240_228).unwrap().next().to_string(), "2024-02-29");
    assert_eq!(Day::from_key(21_000_229), None);
    assert_eq!(Day::MAX.next().to_string(), "9999-12-31");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn whatever_parses_prints_back_the_same(text in r"\PC{0,200}|(0x)?[0-9a-fA-F]{60,68}|[0-9a-f]{160}|\d{4}-[01]\d-[0-3]\d") {
        fn check<T: std::str::FromStr + ToString + PartialEq>(text: &str) -> bool {
            text.parse::<T>().ok().is_none_or(|value| value.to_string().parse().ok() == Some(value))
        }
        prop_assert!(check::<Day>(&text) && check::<Fingerprint>(&text) && check::<Header>(&text));
        prop_assert!(check::<Secret>(&text) && check::<Manifest>(&text));
    }
}

#[test]
fn a_submission_that_a_game_builds_is_the_json_of_the_manual() {
    let (day, score) = ("2026-10-24".parse().unwrap(), Score::new(1).unwrap());
    let expected = whole_run_with("player", json!("p-17")).unwrap();
    let play = expected.play.clone().unwrap();
    let whole = Submission::whole(day, score, play.clone()).by("p-17".parse().unwrap());
    assert_eq!(
        json!(whole),
        json!({"day": day, "block": 7, "hash": play.hash, "path": "", "steps": 1, "end": "",
            "score": 1, "state": "", "taps": "", "player": "p-17"})
    );
    assert_eq!(whole.into_run(&"g".parse().unwrap(), play.block, play.hash).unwrap(), expected);

    let bare = Submission::bare(day, score, expected.fingerprint);
    let mut text = json!({"day": day, "score": 1, "fingerprint": expected.fingerprint});
    assert_eq!(json!(bare), text);
    text["receipt"] = json!({"chain_id": 1, "contract": "c", "day": day, "score": 1,
        "fingerprint": expected.fingerprint, "received_at": 5, "key": "11".repeat(32),
        "signature": "22".repeat(64)});
    let receipt = serde_json::from_value(text["receipt"].clone()).unwrap();
    assert_eq!(json!(bare.with_receipt(receipt)), text);
}

#[test]
fn an_array_is_never_read_as_an_object_by_position() {
    for text in ["[null, null]", r#" ["2026-10-24", 1]"#] {
        let error = fairplay_protocol::json::object::<Submission>(text).unwrap_err();
        assert_eq!((error.field, error.rule.as_str()), (None, "expected an object"));
    }
}
