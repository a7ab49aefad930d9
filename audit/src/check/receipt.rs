//! Whether the operator kept the promise of a receipt, and the evidence if not.

use fairplay_protocol::Receipt;
use fairplay_protocol::record::DroppedRun;
use serde_json::json;

use super::board::check_seal;
use super::place::{Finding, check_place};
use super::run::{Inclusion, check_inclusion};
use super::signer::{Promise, check_binding};
use super::terms::check_arrival;
use crate::facts::{Listing, ReceiptFacts};
use crate::report::{Report, grouped};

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
        check_arrival(&facts.terms, receipt, &mut report);
    }

    match check_inclusion(on_chain, fingerprint, exhibit, &mut report) {
        Inclusion::Absent(absence) if binds => {
            let reason =
                format!("the operator dropped this run: {fingerprint} is not in the sealed tree");
            report.fail("inclusion", reason);
            report.set_dropped_run(DroppedRun::new(receipt.clone(), absence));
        }
        Inclusion::Absent(_) => report.cannot_tell(
            "inclusion",
            "the run is not in the sealed tree, but this receipt does not show that it should be",
        ),
        _ if !binds => {}
        Inclusion::Present(in_bundle) => {
            let finding = check_place(facts, &mut report);
            check_score(facts, in_bundle, finding, &mut report);
        }
        Inclusion::Unproven => drop(check_place(facts, &mut report)),
    }
    report
}

/// Whether a look at the leaderboard could change the report: the receipt binds the operator, its
/// run is not shown to be dropped, and no proof of its place is at hand.
#[cfg(feature = "fetch")]
pub fn needs_placing(facts: &ReceiptFacts) -> bool {
    let report = receipt(facts);
    let verdict = |name| report.checks().iter().find(|it| it.name == name).map(|it| it.verdict);
    verdict(super::place::CHECK).is_some_and(|verdict| verdict != crate::Verdict::Pass)
}

/// The root of the runs covers neither a run's player nor a bare run's score. So the receipt is also
/// compared with how the operator lists its run. That names only the first player who sent it.
fn check_score(
    facts: &ReceiptFacts,
    in_bundle: Option<&Listing>,
    on_leaderboard: Finding,
    report: &mut Report,
) {
    let Receipt { score, player, .. } = &facts.receipt;
    let top_score = facts.on_chain.sealed().map(|seal| seal.summary.top_score);
    if let Some(top_score) = top_score.filter(|top_score| score.get() > *top_score) {
        return report.fail(
            "score",
            format!(
                "the receipt is for a score of {}, but the sealed top score is {}",
                grouped(score.get()),
                grouped(top_score)
            ),
        );
    }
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
    let differs =
        format!("the receipt is for {}, but the operator lists {}", show(&promised), show(listed));
    let is_same_score = promised.score == listed.score;
    match on_leaderboard {
        Finding::Broken(how) if report.dropped_result().is_none() => {
            report.fail("score", format!("by his own leaderboard, the operator {how}"));
        }
        _ if promised == *listed => {
            let reason =
                format!("the operator lists it with {}, as the receipt says", show(listed));
            report.pass("score", reason);
        }
        Finding::Listed if is_same_score => {
            let score = grouped(score.get());
            report.pass("score", format!("the operator lists it with a score of {score}, under another player who made the same moves"));
        }
        Finding::MayShare if is_same_score => {
            report.cannot_tell(
                "score",
                format!("{differs}; only the results show whether both made these moves"),
            );
        }
        _ => report.fail("score", differs),
    }
}
