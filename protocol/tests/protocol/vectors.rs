//! Values that independent programs computed.

use std::time::Duration;

use fairplay_protocol::anchor::{Chain, Rules};
use fairplay_protocol::commitment::{CommitmentReceipt, DuelReceipt, PlayerSeed, Secret};
use fairplay_protocol::results::{Absence, Leaderboard, Place, Proven};
use fairplay_protocol::terms::Terms;
use fairplay_protocol::tree::{Builder, Tree};
use fairplay_protocol::{
    Digest, Header, Manifest, Mulberry32, Receipt, ReceiptKey, Run, Salts, Seeds, Submission,
};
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

#[test]
fn receipts() {
    for case in cases("/receipts") {
        let receipt: Receipt = read(&case["receipt"]);
        let Receipt { fingerprint, day, score, .. } = receipt;
        let run = Run { fingerprint, day, score, player: receipt.player.clone(), play: None };
        assert_eq!(Receipt::sign(&key(&case), &receipt.board, &run, receipt.received_at), receipt);
        assert!(receipt.is_signed());
        assert_eq!(receipt.text(), case["text"]);
        assert_eq!(json!(receipt.result().item(&receipt.board, day)), case["item"]);
    }
    for case in cases("/commitments") {
        let receipt: CommitmentReceipt = read(&case["receipt"]);
        assert_eq!(receipt.terms.clone().sign(&key(&case)), receipt);
        assert_eq!(receipt.terms.text(), case["text"]);
        assert_eq!(json!(receipt.terms.leaf()), case["item"]);
    }
}

#[test]
fn duels() {
    for case in cases("/duels").into_iter().chain(cases("/commitments")) {
        let receipt: DuelReceipt = read(&case["receipt"]);
        let (terms, digests) = (receipt.terms.clone(), receipt.player_digests.clone());
        assert_eq!(DuelReceipt::sign(terms, digests, &key(&case)), receipt);
        assert_eq!(
            (json!(receipt.text()), json!(receipt.leaf())),
            (case["text"].clone(), case["item"].clone())
        );
    }
    for case in cases("/duels") {
        let receipt: DuelReceipt = read(&case["receipt"]);
        let secret: Secret = read(&case["duel_secret"]);
        let seeds: Vec<PlayerSeed> = read(&case["player_seeds"]);
        assert_eq!(receipt.player_digests.check(&seeds), Ok(()));
        assert_eq!(secret.dice_seed_with(read(&case["block_hash"]), &seeds), case["dice_seed"]);
    }
}

#[test]
fn signatures() {
    for case in cases("/signatures") {
        let receipt: Receipt = read(&case["receipt"]);
        assert_eq!(receipt.is_signed(), case["valid"], "{}", case["note"]);
        assert_eq!(receipt.key.is_usable(), case["usable_key"], "{}", case["note"]);
    }
}

#[test]
fn limits() {
    use fairplay_protocol::json::object;
    let is_run = |value: &Value| {
        let submission: Submission = object(&value.to_string()).ok()?;
        let (height, hash) = (read(&value["block"]), read(&value["hash"]));
        submission.into_run(&"blockrun/v1".parse().unwrap(), height, hash).ok()
    };
    let is_wrong = |case: &Value| {
        let (value, text) = (&case["value"], case["value"].to_string());
        let is_valid = match case["kind"].as_str().unwrap() {
            "receipt" => object::<Receipt>(&text).is_ok_and(|it| it.is_signed()),
            "commitment" => object::<DuelReceipt>(&text)
                .is_ok_and(|it| it.is_signed() && it.terms.check().is_ok() == case["coherent"]),
            "run" => is_run(value).is_some(),
            "manifest" => value.as_str().unwrap().parse::<Manifest>().is_ok(),
            kind => panic!("no such kind: {kind}"),
        };
        is_valid != case["valid"]
    };
    let wrong: Vec<_> =
        cases("/limits").into_iter().filter(is_wrong).map(|case| case["note"].clone()).collect();
    assert_eq!(wrong, [""; 0]);
}

fn key(case: &Value) -> ReceiptKey {
    ReceiptKey::from_bytes(read::<Digest>(&case["secret"]).as_bytes())
}

#[test]
fn manifests() {
    for case in cases("/manifests") {
        let (count, root) = (read(&case["commitments"]), read(&case["commitments_root"]));
        let mut manifest = Manifest::new(read(&case["day"]), read(&case["game"]), count, root);
        manifest.results =
            case["results"].as_u64().map(|count| (count, read(&case["results_root"])));
        let text: String = read(&case["text"]);
        assert_eq!((manifest.to_string(), text.parse()), (text.clone(), Ok(manifest)));
        assert_eq!(json!(Digest::of(text.as_bytes())), case["hash"]);
    }
}

#[test]
fn terms() {
    for case in cases("/terms") {
        let mut terms = Terms::new(read(&case["game"]));
        terms.first_run_only = read(&case["first_run_only"]);
        terms.closes_after = case["closes_after"].as_u64().map(Duration::from_secs);
        terms.seal_within = Duration::from_secs(read(&case["seal_within"]));
        terms.ended = read(&case["ended"]);
        let text: String = read(&case["text"]);
        assert_eq!((terms.to_string(), text.parse()), (text, Ok(terms)));
    }
}

#[test]
fn results() {
    for case in cases("/results") {
        let manifest = read::<String>(&case["manifest"]).parse().unwrap();
        let leaderboard = Leaderboard::of(&read(&case), &manifest).unwrap();
        let proven = |line: &Value| {
            let index = read::<Place>(&line["place"]).index();
            let proof = json!({"index": index, "entries": leaderboard.count, "path": line["path"]});
            Proven::new(read(line), read(&proof))
        };
        let all: Vec<_> = case["results"].as_array().unwrap().iter().map(proven).collect();
        assert!(all.is_sorted_by(|a, b| a.result < b.result), "{}", case["note"]);
        let mut tree = Builder::default();
        for (index, Proven { result, proof, .. }) in (0..).zip(&all) {
            tree.append(result.item(&leaderboard.board, leaderboard.day));
            assert_eq!(leaderboard.place(result, proof), Some(Place::at(index)));
        }
        assert_eq!(json!(tree.finish().0), case["root"]);

        // Of all pairs of neighbors, only the right one shows an absence, and none excludes a result
        // that is there.
        let at = |place: Option<usize>| place.map(|place| all[place - 1].clone());
        let places = || [None].into_iter().chain((1..=all.len()).map(Some));
        for (ahead, behind) in places().flat_map(|ahead| places().map(move |it| (ahead, it))) {
            let absence = Absence::between(at(ahead), at(behind));
            assert!(all.iter().all(|it| leaderboard.missing_place(&it.result, &absence).is_none()));
            for absent in case["absent"].as_array().unwrap() {
                let is_right = (ahead, behind) == (read(&absent["ahead"]), read(&absent["behind"]));
                let due = is_right.then(|| Place::at(ahead.unwrap_or(0) as u64));
                assert_eq!(leaderboard.missing_place(&read(absent), &absence), due);
            }
        }
    }
}

#[test]
fn headers() {
    for case in cases("/headers") {
        let chain: Chain = read(&case);
        assert_eq!(chain.check(&Rules::new(read(&case["network"]), 0.0)), Ok(()));
        assert_eq!(json!(Vec::from_iter(chain.headers.iter().map(Header::hash))), case["hashes"]);
        assert_eq!(json!(chain.first_of(read(&case["day"]))), case["anchor"], "{}", case["note"]);
    }
}
