//! The readers of hostile input, on arbitrary and mutated bytes.

use fairplay_protocol::record::DroppedRun;
use fairplay_protocol::tree::Tree;
use fairplay_protocol::{Board, Fingerprint, Receipt, ReceiptKey, Run, Submission};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::bundle;
use super::origin::DocumentError;
use super::run::ServedProof;
use crate::HeldReceipt;
use crate::bundle::Flaw;
use crate::facts::{Listing, Position, RunningTotals};

const DAY: &str = "2026-10-24";

fn runs(count: u64) -> Vec<Run> {
    let game = "game".parse().unwrap();
    let hash = "ab".repeat(32).parse().unwrap();
    let run = |n: u64| {
        let run = json!({
            "day": DAY, "block": 7, "hash": hash, "path": "é", "steps": n, "end": "", "score": n, "state": "", "taps": "1L",
        });
        let submission: Submission = serde_json::from_value(run).unwrap();
        submission.into_run(&game, fairplay_protocol::Height::new(7), hash).unwrap()
    };
    let mut runs: Vec<_> = (0..count).map(run).collect();
    runs.sort_by_key(|run| run.fingerprint);
    runs
}

fn tree(runs: &[Run]) -> Tree {
    runs.iter().map(|run| run.fingerprint).collect()
}

fn bundle_of(runs: &[Run]) -> String {
    let head = json!({
        "format": "fairplay-bundle/v1", "chain_id": 1, "contract": "board", "day": DAY, "status": "frozen",
        "height": 7, "hash": "ab".repeat(32), "time": 0, "map_number": 0, "seed": 0, "dice_seed": 0,
        "game": {"id": "game", "seed_salt": 0, "dice_salt": 0}, "published_at": 0, "sources": [], "entries": 0,
        "top_score": 0, "root": tree(runs).root(), "manifest": "", "evidence": {"first_height": 0, "headers": []},
    });
    [head]
        .into_iter()
        .chain(runs.iter().map(|run| json!(run)))
        .map(|line| format!("{line}\n"))
        .collect()
}

fn read_bundle(bytes: &[u8]) -> Result<Vec<Run>, Flaw> {
    let (_, mut reader) = bundle::open(bytes)?;
    let mut runs = Vec::new();
    while let Some(batch) = reader.next_batch()? {
        runs.extend(batch.into_iter().map(|(_, run)| run));
    }
    Ok(runs)
}

fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, DocumentError> {
    super::origin::parse(bytes, "a document")
}

/// Whether the flaw leaves open that the bundle was honest.
fn is_unreadable(flaw: &Flaw) -> bool {
    matches!(flaw, Flaw::Unavailable(_) | Flaw::Empty | Flaw::OtherFormat(_) | Flaw::CutShort(_))
}

fn seek(runs: &[Run], target: Fingerprint) -> Position {
    let mut totals = RunningTotals::seeking(target);
    runs.iter().for_each(|run| totals.push(run).unwrap());
    totals.finish().position.unwrap()
}

fn receipt(run: &Run) -> Receipt {
    let board = Board { chain_id: 1, contract: "board".parse().unwrap() };
    Receipt::sign(&ReceiptKey::from_bytes(&[1; 32]), &board, run, run.day.start())
}

/// A few stretches of `text` replaced by other bytes, most of which mean something in JSON.
fn mutated(text: String) -> impl Strategy<Value = Vec<u8>> {
    let meaningful = proptest::sample::select(&b"0123456789afAF\"\\{}[],:-. \n"[..]);
    let byte = prop_oneof![1 => any::<u8>(), 4 => meaningful];
    vec((any::<Index>(), 0..3usize, vec(byte, 0..3)), 0..3).prop_map(move |edits| {
        let mut bytes = text.clone().into_bytes();
        for (at, length, replacement) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), replacement);
        }
        bytes
    })
}

fn proof() -> String {
    let runs = runs(6);
    json!(tree(&runs).proof(runs[2].fingerprint)).to_string()
}

fn evidence() -> String {
    let mut runs = runs(6);
    let dropped = runs.remove(2);
    let absence = tree(&runs).absence(dropped.fingerprint).unwrap();
    json!(DroppedRun::new(receipt(&dropped), absence)).to_string()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn noise_is_refused(bytes in vec(any::<u8>(), 0..300)) {
        prop_assert!(read_bundle(&bytes).is_err_and(|flaw| is_unreadable(&flaw)));
        prop_assert!(parse::<HeldReceipt>(&bytes).is_err() && parse::<ServedProof>(&bytes).is_err());
    }

    #[test]
    fn a_mutated_bundle_gives_no_other_run(bytes in mutated(bundle_of(&runs(4)))) {
        let honest = runs(4);
        prop_assert!(read_bundle(&bytes).unwrap_or_default().iter().all(|run| honest.contains(run)));
    }

    #[test]
    fn a_mutated_proof_shows_nothing_else(bytes in mutated(proof())) {
        let tree = tree(&runs(6));
        if let Ok(ServedProof { proof, .. }) = parse(&bytes) {
            for &leaf in tree.leaves() {
                let is_its_own = tree.proof(leaf).as_ref() == Some(&proof);
                prop_assert_eq!(proof.verify(leaf, tree.root(), 6), is_its_own);
            }
        }
    }

    #[test]
    fn a_mutated_receipt_promises_nothing_else(bytes in mutated(json!(receipt(&runs(1)[0])).to_string())) {
        if let Ok(held) = parse::<HeldReceipt>(&bytes) {
            prop_assert_eq!(held.receipt.is_signed(), held.receipt == receipt(&runs(1)[0]));
        }
    }

    #[test]
    fn mutated_evidence_excludes_no_sealed_run(bytes in mutated(evidence())) {
        let mut runs = runs(6);
        let dropped = runs.remove(2).fingerprint;
        let tree = tree(&runs);
        if let Ok(HeldReceipt { absence: Some(absence), .. }) = parse(&bytes) {
            let is_intact = Some(&absence) == parse::<HeldReceipt>(evidence().as_bytes()).unwrap().absence.as_ref();
            prop_assert_eq!(absence.verify(dropped, tree.root(), 5), is_intact);
            prop_assert!(!tree.leaves().iter().any(|&leaf| absence.verify(leaf, tree.root(), 5)));
        }
    }
}

#[test]
fn a_bundle_cut_within_a_line_is_never_called_false() {
    let bundle = bundle_of(&runs(2));
    for end in 0..bundle.len() {
        let at_a_line_end = bundle.as_bytes()[end.saturating_sub(1)..=end].contains(&b'\n');
        match read_bundle(&bundle.as_bytes()[..end]) {
            Ok(_) => assert!(at_a_line_end, "{end}"),
            Err(flaw) => assert!(is_unreadable(&flaw), "{end}: {flaw}"),
        }
    }
}

#[test]
fn a_stream_gives_the_same_proofs_as_a_whole_tree() {
    let all = runs(514);
    for size in [1, 2, 3, 256, 257, 258, 513, 514] {
        let runs = &all[..size];
        let whole = tree(&all[..size]);
        for index in [0, 1, 255, 256, 257, 512, size - 1].into_iter().filter(|index| *index < size)
        {
            let target = runs[index].fingerprint;
            let listing = Listing { score: runs[index].score, player: None };
            assert_eq!(
                seek(runs, target),
                Position::Present(whole.proof(target).unwrap(), listing)
            );

            let rest = [&runs[..index], &runs[index + 1..]].concat();
            assert_eq!(seek(&rest, target), Position::Absent(tree(&rest).absence(target).unwrap()));
        }
    }
}
