//! Receipts, commitments and manifests: the exact bytes.

use fairplay_protocol::commitment::{Secret, Terms};
use fairplay_protocol::tree::Root;
use fairplay_protocol::*;
use serde_json::json;

fn key() -> ReceiptKey {
    ReceiptKey::from_bytes(&[7; 32])
}

#[test]
fn a_receipt_binds_every_field() {
    let board = Board { chain_id: 1, contract: "SP0.board".parse().unwrap() };
    let run = Run {
        fingerprint: Fingerprint::from_bytes([0xab; 32]),
        day: "2026-10-24".parse().unwrap(),
        score: Score::new(5).unwrap(),
        player: None,
        play: None,
    };
    let receipt = Receipt::sign(&key(), &board, &run, Timestamp::new(99));
    let hex = "ab".repeat(32);
    assert_eq!(receipt.text(), format!("fairplay-receipt/v1|1|SP0.board|2026-10-24|{hex}|5||99"));
    assert!(receipt.is_signed());

    let changes = json!({"chain_id": 2, "contract": "SP0.other", "day": "2026-10-25", "score": 6,
        "fingerprint": "cd".repeat(32), "player": "p", "received_at": 98,
        "key": ReceiptKey::from_bytes(&[8; 32]).public()});
    for (field, value) in changes.as_object().unwrap() {
        let mut forged = json!(receipt);
        forged[field] = value.clone();
        assert!(!serde_json::from_value::<Receipt>(forged).unwrap().is_signed(), "{field}");
    }
    assert!(!format!("{:?}", key()).contains("7, 7, 7"));
}

fn terms(changes: serde_json::Value) -> Terms {
    let mut terms = json!({"chain_id": 1, "contract": "c", "day": "1970-01-01", "tip_height": 10,
        "digest": "11".repeat(32), "tip_hash": "22".repeat(32), "deadline": 200, "received_at": 100});
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(terms).unwrap()
}

#[test]
fn commitment_terms() {
    let full = terms(json!({"height": 12, "group": "g", "group_size": 2}));
    let (digest, tip) = ("11".repeat(32), "22".repeat(32));
    assert_eq!(
        full.text(),
        format!("fairplay-commitment/v1|1|c|1970-01-01|{digest}|10|{tip}|12|g|2|200|100")
    );
    assert_eq!(full.check(), Ok(()));
    assert!(full.sign(&key()).is_signed());
    for (changes, field) in [
        (json!({"height": 11}), "height"),
        (json!({"group": "g"}), "group_size"),
        (json!({"group_size": 2}), "group"),
        (json!({"group": "g", "group_size": 1}), "group_size"),
        (json!({"deadline": 100}), "deadline"),
        (json!({"day": "1970-01-02"}), "day"),
    ] {
        assert_eq!(terms(changes).check().unwrap_err().field, field);
    }
}

#[test]
fn duel_dice_follow_from_block_and_secret() {
    let secret = Secret::new(vec![1; 16]).unwrap();
    assert_eq!(secret.dice_seed(Some(BlockHash::from_bytes([2; 32]))), 0x383e95e1);
    assert_eq!(secret.dice_seed(None), 0x95451d2e);
    assert!(Secret::new(vec![1; 15]).is_err() && Secret::new(vec![1; 1025]).is_err());
}

#[test]
fn a_manifest_is_canonical_and_open_to_new_lines() {
    let game = Game { id: "blockrun/v1".parse().unwrap(), salts: Salts::default(), engine: None };
    let manifest = Manifest::new("2026-10-24".parse().unwrap(), game, 0, Root::empty());
    let text = format!(
        "fairplay-manifest/v1\nday=2026-10-24\ngame=blockrun/v1\nseed_salt=185648621\n\
         dice_salt=1782386465\nengine=none\ncommitments=0\ncommitments_root={}\n",
        Root::empty()
    );
    assert_eq!(manifest.to_string(), text);
    assert_eq!(format!("{text}later=1\n").parse(), Ok(manifest));
    assert!(format!("{text}seed_salt=1\n").parse::<Manifest>().is_err());
}
