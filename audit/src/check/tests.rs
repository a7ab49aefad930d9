//! The checks on facts that were made by hand, with no server behind them.

use fairplay_protocol::board::{Edition, SealedDay, Summary};
use fairplay_protocol::tree::Tree;
use fairplay_protocol::{Board, Day, Fingerprint, Receipt, ReceiptKey, Run, Score};

use crate::Verdict;
use crate::facts::{
    Contract, Exhibit, OnChain, ReceiptFacts, Signer, Source, Unknown, not_looked_up,
};

fn leaf(number: u8) -> Fingerprint {
    Fingerprint::from_bytes([number; 32])
}

fn sealed_tree() -> Tree {
    [1, 3, 5].map(leaf).into_iter().collect()
}

/// An honest receipt for `fingerprint`, with every fact known.
fn facts(fingerprint: Fingerprint) -> ReceiptFacts {
    let day: Day = "2026-10-24".parse().unwrap();
    let board = Board { chain_id: 1, contract: "SP1.board".parse().unwrap() };
    let run = Run { fingerprint, day, score: Score::new(7).unwrap(), player: None, play: None };
    let tree = sealed_tree();
    let summary = Summary { root: tree.root(), entries: 3, top_score: 9 };
    let seal = SealedDay { summary, sealed_at: 1, sealed_time: None, details: None };
    let exhibit = match tree.proof(fingerprint) {
        Some(proof) => Exhibit::Proof(proof),
        None => Exhibit::Absence(tree.absence(fingerprint).unwrap()),
    };
    ReceiptFacts {
        receipt: Receipt::sign(&ReceiptKey::from_bytes(&[1; 32]), &board, &run, day.start()),
        on_chain: OnChain {
            contract: Contract {
                board,
                edition: Ok(Edition::First),
                source: Ok(Source::Ours),
                tip_height: 1,
            },
            day,
            terms: not_looked_up(),
            seal: Ok(Some(seal)),
        },
        signer: Signer {
            is_registered: Ok(true),
            has_receipt_key: Ok(true),
            trusted_keys: Vec::new(),
        },
        is_from_site: false,
        exhibit,
        placing: None,
        listing: None,
    }
}

#[test]
fn a_receipt_passes_if_its_run_is_sealed_and_gives_evidence_if_not() {
    assert_eq!(super::receipt(&facts(leaf(3))).verdict(), Verdict::Pass);
    let report = super::receipt(&facts(leaf(4)));
    assert_eq!(report.verdict(), Verdict::Fail);
    assert_eq!(Some(report.dropped_run().unwrap().absence.clone()), sealed_tree().absence(leaf(4)));
}

#[test]
fn an_unknown_fact_neither_clears_nor_accuses_the_operator() {
    let forget: [fn(&mut ReceiptFacts); 4] = [
        |facts| facts.on_chain.contract.edition = not_looked_up(),
        |facts| facts.on_chain.seal = not_looked_up(),
        |facts| facts.signer.is_registered = not_looked_up(),
        |facts| facts.exhibit = Exhibit::Missing(Unknown::new("the server is down")),
    ];
    for (case, forget) in forget.iter().enumerate() {
        for mut facts in [facts(leaf(3)), facts(leaf(4))] {
            forget(&mut facts);
            let report = super::receipt(&facts);
            assert_eq!(report.verdict(), Verdict::CannotTell, "case {case}: {report:?}");
            assert!(report.dropped_run().is_none());
        }
    }
}

#[test]
fn a_forged_receipt_accuses_nobody() {
    let mut forged = facts(leaf(4));
    forged.receipt.score = Score::new(8).unwrap();
    let report = super::receipt(&forged);
    assert!(report.verdict() == Verdict::Fail && report.dropped_run().is_none());
}

#[test]
fn the_proof_that_one_run_is_absent_shows_nothing_about_another() {
    let mut facts = facts(leaf(3));
    facts.exhibit = Exhibit::Absence(sealed_tree().absence(leaf(4)).unwrap());
    let report = super::receipt(&facts);
    assert!(report.verdict() != Verdict::Pass && report.dropped_run().is_none());
}
