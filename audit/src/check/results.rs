//! Whether a day's list of results is the sealed one, and agrees with its runs.

use fairplay_protocol::Fingerprint;
use fairplay_protocol::results::Leaderboard;

use crate::facts::{Bundle, DayFacts, ResultFacts, Unknown};
use crate::report::{Blame, Report, Verdict, grouped};
use crate::results::{Disagreement, ListFlaw, ResultTotals};

const CHECK: &str = "results";

/// Adds the checks `results`, `places` and `agreement`. Only if they pass does the report name the
/// top players.
pub fn check_results(facts: &DayFacts, bundle: &Bundle, report: &mut Report) {
    let Some(seal) = facts.on_chain.sealed() else { return };
    if seal.details.is_none() {
        return note_no_manifest(facts.on_chain.contract.has_details(), CHECK, report);
    }
    let Some(manifest) = facts.sealed_manifest() else { return };
    let Some(leaderboard) = Leaderboard::of(&facts.on_chain.contract.board, &manifest) else {
        return note_no_results(CHECK, report);
    };
    let Some(ResultFacts { list, disagreement, .. }) = &facts.results else {
        let reason = "who played, and in which place, needs --results or --server";
        return report.add(CHECK, Verdict::NotChecked, reason);
    };
    if list.as_ref().is_ok_and(|totals| totals.is_of(&leaderboard)) {
        let (count, root) = (grouped(leaderboard.count), leaderboard.root);
        report.pass(
            CHECK,
            format!("the list gives a count of {count} and the root {root}, as sealed"),
        );
    }
    let Some(totals) = require_sealed_list(list, &leaderboard, report) else { return };
    let best = totals.top.first().map_or(0, |line| line.result.score.get());
    if best != seal.summary.top_score {
        let (best, sealed) = (grouped(best), grouped(seal.summary.top_score));
        let reason =
            format!("the sealed results give a top score of {best}, but the contract has {sealed}");
        report.fail("top-score", Blame::Operator, reason);
    }
    report.pass("places", "they are in order of score, and then of arrival");
    if let Some([(first, place), _]) = totals.arrivals.filter(|[it, _]| it.0 < manifest.day.start())
    {
        let place = grouped(place.get());
        report.note("arrivals", format!("place {place} is dated {first}, before the day began"));
    }

    // Runs that are not the sealed ones have failed already, and say nothing about the results.
    if facts.sealed_runs().is_none() {
        return report.cannot_tell("agreement", "it needs the sealed runs");
    }
    match disagreement {
        Ok(None) => {
            let reason = "each run has a result, and each result a run, with the same score";
            report.pass("agreement", reason);
            let mut top = totals.top.clone();
            for line in &mut top {
                line.notice = bundle.head.notices.get(&line.result.fingerprint).cloned();
            }
            report.set_top(top);
        }
        Ok(Some(disagreement)) => {
            let is_sealed = match disagreement {
                Disagreement::NoRun(_) | Disagreement::NoResult(_) | Disagreement::Repeated(_) => {
                    true
                }
                Disagreement::OtherScore(..) => facts.has_sealed_scores(),
                Disagreement::OtherPlayer(_) => false,
            };
            report.fail("agreement", Blame::operator_if(is_sealed), disagreement);
        }
        Err(why) => report.cannot_tell("agreement", why),
    }
}

/// The lowest run that the results have and the bundle lacks, if they differ in nothing before it.
pub fn first_missing_run(facts: &DayFacts) -> Option<Fingerprint> {
    match facts.results.as_ref()?.disagreement {
        Ok(Some(Disagreement::NoRun(run))) => Some(run),
        _ => None,
    }
}

/// The totals of `list`, if it is `leaderboard` and in order. If not, a check is added to say why.
pub fn require_sealed_list<'a>(
    list: &'a Result<ResultTotals, ListFlaw>,
    leaderboard: &Leaderboard,
    report: &mut Report,
) -> Option<&'a ResultTotals> {
    let totals = list.as_ref().map_err(|flaw| add_list_flaw(CHECK, flaw, report)).ok()?;
    let is_sealed = totals.is_of(leaderboard);
    if totals.root == leaderboard.root && !is_sealed {
        let (count, sealed) = (grouped(totals.count), grouped(leaderboard.count));
        let reason =
            format!("the sealed root is that of {count}, but the manifest has a count of {sealed}");
        report.fail(CHECK, Blame::Operator, reason);
    } else if totals.count < leaderboard.count {
        // A copy may stop at the end of a line through nobody's fault.
        let (count, sealed) = (grouped(totals.count), grouped(leaderboard.count));
        report.lacks(
            CHECK,
            &Unknown::new(format_args!("the list stops after {count} of {sealed} results")),
        );
    } else if !is_sealed {
        let (root, sealed) = (totals.root, leaderboard.root);
        report.fail(
            CHECK,
            Blame::File,
            format!("the list gives the root {root}, but the manifest has {sealed}"),
        );
    }
    if let Some(place) = totals.disorder {
        let whose = if is_sealed { "the operator sealed a leaderboard that" } else { "the list" };
        let (place, before) = (grouped(place.get()), grouped(place.index()));
        report.fail(
            "places",
            Blame::operator_if(is_sealed),
            format!("{whose} is out of order: place {place} does not belong behind place {before}"),
        );
    }
    (is_sealed && totals.disorder.is_none()).then_some(totals)
}

pub fn add_list_flaw(check: &'static str, flaw: &ListFlaw, report: &mut Report) {
    match flaw {
        ListFlaw::Unavailable(why) => report.lacks(check, why),
        ListFlaw::Misplaced { .. } => report.fail("places", Blame::File, flaw),
        ListFlaw::BadLine(..) | ListFlaw::TooMany(..) => report.fail(check, Blame::File, flaw),
    }
}

/// For a seal that holds no manifest, on a board that could hold one or not.
pub fn note_no_manifest(could_hold_one: bool, check: &'static str, report: &mut Report) {
    if could_hold_one {
        report.note(check, "the day was sealed through seal-week, so no player or place is sealed");
    } else {
        report.add(check, Verdict::NotOnThisBoard, "it stores no manifest, so no player or place");
    }
}

pub fn note_no_results(check: &'static str, report: &mut Report) {
    report.note(check, "the day's manifest has no results, so no player or place is sealed");
}

/// An operator's remarks are not sealed, and prove nothing. A reader should still see each.
pub fn note_notices(bundle: &Bundle, report: &mut Report) {
    for (run, notice) in &bundle.head.notices {
        let reason = &notice.reason;
        if notice.withheld {
            report.note("notice", format!("the operator withholds the text of {run}: {reason}"));
        } else {
            report.remark("notice", format!("the operator has flagged {run}: {reason}"));
        }
    }
}
