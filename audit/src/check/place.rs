//! Which place a receipt has on its day's leaderboard, or that it was dropped or changed.

use fairplay_protocol::results::{
    Absence, DroppedResult, Leaderboard, Place, PlayerResult, Proven,
};
use fairplay_protocol::{Digest, Manifest};
use serde_json::json;

use super::results::{note_no_manifest, note_no_results, require_sealed_list};
use crate::facts::{Placing, ReceiptFacts, Shown, Unknown};
use crate::report::{Blame, Report, Verdict, grouped};
use crate::results::Standing;

pub const CHECK: &str = "place";

/// What the operator's leaderboard shows about a receipt. It may not be a sealed leaderboard.
pub enum Finding {
    /// The result is there, or with another arrival time that cost it no place.
    Listed,
    /// It is dropped or changed, as this says.
    Broken(String),
    /// Nothing, on a day on which a run may have more than one player.
    MayShare,
    /// Nothing, and each run has one player.
    Unshared,
}

/// Adds the check `place`, for a receipt that binds the operator.
pub fn check_place(facts: &ReceiptFacts, report: &mut Report) -> Finding {
    let ReceiptFacts { on_chain, receipt, placing, .. } = facts;
    let Some(seal) = on_chain.sealed() else { return Finding::MayShare };
    let Some(details) = seal.details else {
        note_no_manifest(on_chain.contract.has_details(), CHECK, report);
        // The leaderboard is then only the operator's word, which can still contradict a receipt.
        let unsealed = placing.as_ref().and_then(|placing| placing.as_ref().ok());
        return unsealed.map_or(Finding::MayShare, |it| judge(facts, it, &mut Report::new()));
    };
    match placing {
        None => report.add(CHECK, Verdict::NotChecked, "give --server, or --bundle and --results"),
        Some(Err(why)) => report.lacks(CHECK, why),
        Some(Ok(placing)) if Digest::of(placing.manifest.as_bytes()) == details.manifest => {
            return judge(facts, placing, report);
        }
        Some(Ok(_)) => {
            let day = receipt.day;
            let why = format_args!("it came with another manifest than {day}'s sealed one");
            report.lacks(CHECK, &Unknown::refused(why));
        }
    }
    Finding::MayShare
}

fn judge(facts: &ReceiptFacts, placing: &Placing, report: &mut Report) -> Finding {
    let ReceiptFacts { on_chain, receipt, .. } = facts;
    let manifest = placing.manifest.parse::<Manifest>().ok().filter(|it| it.day == receipt.day);
    let Some(manifest) = manifest else {
        report.fail(
            CHECK,
            Blame::Operator,
            format!("what the operator sealed is no manifest of {}", receipt.day),
        );
        return Finding::MayShare;
    };
    let Some(leaderboard) = Leaderboard::of(&receipt.board, &manifest) else {
        note_no_results(CHECK, report);
        return Finding::Unshared;
    };
    let is_unshared = on_chain.sealed().is_some_and(|it| it.summary.entries == leaderboard.count);
    let unknown = if is_unshared { Finding::Unshared } else { Finding::MayShare };
    let standing = match &placing.shown {
        Shown::Proof(standing) => Some(standing),
        Shown::List(list) => {
            require_sealed_list(list, &leaderboard, report).and_then(|it| it.standing.as_ref())
        }
        Shown::Nothing => {
            report.add(CHECK, Verdict::NotChecked, "give --results or --server");
            None
        }
        Shown::EmptyReply => {
            report.lacks(
                CHECK,
                &Unknown::refused("it came with no proof, of a place or of an absence"),
            );
            None
        }
    };
    let result = receipt.result();
    match standing {
        None => unknown,
        Some(Standing::Present(proof)) => {
            let Some(place) = leaderboard.place(&result, proof) else {
                let root = leaderboard.root;
                report.fail(
                    CHECK,
                    Blame::File,
                    format!("the proof does not lead from the receipt to the sealed root {root}"),
                );
                return unknown;
            };
            check_winner(facts, place, report);
            pass(place, &leaderboard, "", report)
        }
        Some(Standing::Absent(absence)) => {
            let Some(due) = leaderboard.missing_place(&result, absence) else {
                let reason = "this proves nothing: its results are not the receipt's two \
                              neighbours on the sealed leaderboard";
                report.lacks(CHECK, &Unknown::refused(reason));
                return unknown;
            };
            let finding = judge_absence(&result, due, absence, &leaderboard, report);
            if let Finding::Broken(how) = &finding {
                report.fail(CHECK, Blame::Operator, format!("the operator {how}"));
                let (manifest, absence) = (placing.manifest.clone(), (**absence).clone());
                report.set_dropped_result(DroppedResult::new(receipt.clone(), manifest, absence));
            }
            finding
        }
    }
}

/// One proof cannot show that a leaderboard is in order, but the seal does say what must lead it.
fn check_winner(
    ReceiptFacts { on_chain, receipt, .. }: &ReceiptFacts,
    place: Place,
    report: &mut Report,
) {
    let Some(top) = on_chain.sealed().map(|seal| seal.summary.top_score) else { return };
    if place.get() == 1 && receipt.score.get() < top {
        let score = grouped(receipt.score.get());
        let top = grouped(top);
        let reason = format!("it is sealed in place 1 with {score}, but the top score is {top}");
        report.fail("top-score", Blame::Operator, reason);
    }
}

/// For a result that is missing from the place `due`.
///
/// A restore without receipts gives a result a new arrival time. That harms nobody who still has
/// the place that her receipt would give her. A better place may be that of an earlier receipt which
/// came back, or a favour at another's cost, and nothing shows which.
fn judge_absence(
    result: &PlayerResult,
    due: Place,
    Absence { ahead, behind, instead, .. }: &Absence,
    leaderboard: &Leaderboard,
    report: &mut Report,
) -> Finding {
    let is_hers = |it: &&Proven| it.result.is_same_play(result);
    let hers = [ahead, behind, instead].into_iter().flatten().filter(is_hers);
    let proven =
        hers.filter_map(|it| Some((leaderboard.place(&it.result, &it.proof)?, &it.result)));
    let show = |place: Place| grouped(place.get());
    Finding::Broken(match proven.min() {
        None => format!("dropped or changed this result: it is missing from place {}", show(due)),
        Some((_, sealed)) if sealed.score != result.score => format!(
            "changed this result's score from {} to {}",
            grouped(result.score.get()),
            grouped(sealed.score.get())
        ),
        Some((place, sealed)) if place > due => format!(
            "changed this result's arrival from {} to {}, which moved it from place {} to {}",
            result.received_at,
            sealed.received_at,
            show(due),
            show(place)
        ),
        // `due` counts her sealed result among those ahead, where it has the earlier arrival.
        Some((place, sealed)) if place.get() + 1 < due.get() => {
            let reason = format!(
                "it is sealed with the arrival {}, and not {}, which moved it up from place {} to {}. \
                 If you hold a receipt with that arrival too, audit that one",
                sealed.received_at,
                result.received_at,
                grouped(due.index()),
                show(place)
            );
            report.cannot_tell(CHECK, reason);
            return Finding::Listed;
        }
        Some((place, sealed)) => {
            let remark =
                format!(", with the arrival {}, which cost it no place", sealed.received_at);
            return pass(place, leaderboard, &remark, report);
        }
    })
}

fn pass(place: Place, leaderboard: &Leaderboard, remark: &str, report: &mut Report) -> Finding {
    report.set_field("place", json!(place));
    report.set_field("results", leaderboard.count.into());
    let (place, count) = (grouped(place.get()), grouped(leaderboard.count));
    report
        .pass(CHECK, format!("it has place {place} of {count} on the sealed leaderboard{remark}"));
    Finding::Listed
}
