//! Whether the operator kept the promise of a receipt, and the evidence if not.

use fairplay_protocol::Receipt;
use fairplay_protocol::record::DroppedRun;
use serde_json::json;

use super::answers::check_answers;
use super::board::check_seal;
use super::place::{Finding, check_place};
use super::run::{Inclusion, check_inclusion};
use super::signer::{Promise, check_binding};
use super::terms::check_arrival;
use crate::facts::{Listing, OnChain, ReceiptFacts};
use crate::report::{Blame, Report, grouped};

/// Checks that a receipt is the operator's, and that its run and its result were sealed as it says.
pub fn receipt(facts: &ReceiptFacts) -> Report {
    let ReceiptFacts { on_chain, receipt, signer, exhibit, .. } = facts;
    let Receipt { day, fingerprint, key, .. } = *receipt;
    let mut report = check_seal(on_chain);
    report.set_field("fingerprint", json!(fingerprint));
    report.set_field("dropped", false.into());
    let promise = Promise { board: &receipt.board, day, key, is_signed: receipt.is_signed() };
    let binds = check_binding(promise, on_chain, signer, &mut report);
    if binds && on_chain.contract.has_terms() {
        check_arrival(&on_chain.terms, receipt, &mut report);
    }
    let is_above_top = binds && is_above_top_score(on_chain, receipt);
    if let Some(seal) = on_chain.sealed().filter(|_| is_above_top) {
        let (score, top) = (grouped(receipt.score.get()), grouped(seal.summary.top_score));
        let reason = format!(
            "the operator dropped this run: the receipt is for a score of {score}, but the sealed \
             top score is {top}"
        );
        report.fail("score", Blame::Operator, reason);
        report.set_field("dropped", true.into());
    }

    let mut listed = None;
    match check_inclusion(on_chain, fingerprint, exhibit, &mut report) {
        Inclusion::Absent(absence) if binds => {
            let reason =
                format!("the operator dropped this run: {fingerprint} is not in the sealed tree");
            report.fail("inclusion", Blame::Operator, reason);
            report.set_dropped_run(DroppedRun::new(receipt.clone(), absence));
        }
        Inclusion::Absent(_) => report.cannot_tell(
            "inclusion",
            "the run is not in the sealed tree, but this receipt does not show that it should be",
        ),
        _ if !binds => {}
        Inclusion::Present(in_bundle) => {
            listed = Some((in_bundle, check_place(facts, &mut report)))
        }
        Inclusion::Unproven => drop(check_place(facts, &mut report)),
    }
    if binds && facts.is_from_site {
        check_answers(on_chain, |_| true, &mut report);
    }
    if let Some((in_bundle, finding)) = listed.filter(|_| !is_above_top) {
        check_score(facts, in_bundle, finding, &mut report);
    }
    report
}

/// If such a receipt binds the operator, the chain alone shows that he dropped its run.
pub fn is_above_top_score(on_chain: &OnChain, receipt: &Receipt) -> bool {
    on_chain.sealed().is_some_and(|seal| receipt.score.get() > seal.summary.top_score)
}

/// Whether a look at the leaderboard could change the report: the receipt binds the operator, its
/// run is not shown to be dropped, and no proof of its place is at hand.
#[cfg(feature = "fetch")]
pub fn needs_placing(facts: &ReceiptFacts) -> bool {
    use crate::report::{Check, Nature, Verdict};

    let report = receipt(facts);
    let is_listed = |check: &Check| {
        matches!(
            (check.verdict, check.nature),
            (Verdict::Pass | Verdict::CannotTell, Nature::Plain)
        )
    };
    report.checks().iter().any(|check| check.name == super::place::CHECK && !is_listed(check))
}

/// The root of the runs covers neither a run's player nor a bare run's score. So the receipt is also
/// compared with how its run is listed. That names only the first player who sent it, and nobody
/// signs it, so a difference blames the file.
fn check_score(
    facts: &ReceiptFacts,
    in_bundle: Option<&Listing>,
    on_leaderboard: Finding,
    report: &mut Report,
) {
    let Receipt { score, player, .. } = &facts.receipt;
    let listed = match (in_bundle, &facts.listing) {
        (Some(listed), _) | (None, Some(Ok(listed))) => listed,
        (None, Some(Err(why))) => return report.cannot_tell("score", why),
        (None, None) => return,
    };
    let player = player.clone().filter(|id| !id.as_str().is_empty());
    let promised = Listing { score: *score, player };
    let show = |Listing { score, player }: &Listing| match player {
        Some(player) => format!("a score of {} by {player}", grouped(score.get())),
        None => format!("a score of {}", grouped(score.get())),
    };
    let differs = format!(
        "the receipt is for {}, but the run is listed with {}",
        show(&promised),
        show(listed)
    );
    let is_same_score = promised.score == listed.score;
    match on_leaderboard {
        Finding::Broken(how) if report.dropped_result().is_none() => {
            report.fail(
                "score",
                Blame::File,
                format!("by the list of results, which no seal covers, the operator {how}"),
            );
        }
        _ if promised == *listed => {
            let reason = format!("it is listed with {}, as the receipt says", show(listed));
            report.pass("score", reason);
        }
        Finding::Listed if is_same_score => {
            let score = grouped(score.get());
            report.pass("score", format!("it is listed with a score of {score}, under another player who made the same moves"));
        }
        Finding::MayShare if is_same_score => {
            report.cannot_tell(
                "score",
                format!("{differs}; only the results show whether both made these moves"),
            );
        }
        _ => report.fail("score", Blame::File, differs),
    }
}
