//! Which days are sealed, how late, and which were skipped or sealed against their terms.

use fairplay_protocol::Day;
use fairplay_protocol::board::SealedDay;

use super::board::check_contract;
use super::terms::{breach_by_seal, fixed, standing};
use crate::facts::{Fact, RangeFacts};
use crate::report::{DayRow, RangeReport, Verdict, grouped};

/// Checks that no day of a range was left unsealed.
pub fn range(facts: &RangeFacts) -> RangeReport {
    let mut report = check_contract(&facts.contract);
    if facts.contract.edition.is_err() {
        return RangeReport { report, days: Vec::new() };
    }
    let gaps = Gaps { sealed_span: facts.sealed_span(), doubtful: facts.doubtful_gaps() };
    let days: Vec<_> =
        facts.seals.iter().map(|(day, seal)| row(facts, &gaps, *day, seal)).collect();

    let count = |verdict, is_sealed: Option<bool>| {
        let fits = |row: &&DayRow| {
            row.verdict == verdict && is_sealed.is_none_or(|is| is == row.root.is_some())
        };
        days.iter().filter(fits).count() as u64
    };
    let mut totals = format!(
        "{} sealed, {} skipped, {} in doubt",
        grouped(count(Verdict::Pass, None)),
        grouped(count(Verdict::Fail, Some(false))),
        grouped(count(Verdict::CannotTell, None))
    );
    if let broken @ 1.. = count(Verdict::Fail, Some(true)) {
        totals += &format!(", {} sealed against their terms", grouped(broken));
    }
    // A range of days that are not over yet has shown nothing, so it does not pass.
    let worst = days.iter().map(|row| row.verdict).max().filter(|worst| *worst >= Verdict::Pass);
    report.add("days", worst.unwrap_or(Verdict::CannotTell), totals);
    RangeReport { report, days }
}

/// What the whole range shows about its unsealed days.
struct Gaps {
    sealed_span: Option<(Day, Day)>,
    doubtful: Vec<Day>,
}

fn row(facts: &RangeFacts, gaps: &Gaps, day: Day, seal: &Fact<Option<SealedDay>>) -> DayRow {
    let (verdict, reason) = match seal {
        Ok(seal) if let Some((verdict, reason)) = judge_by_terms(facts, day, *seal) => {
            (verdict, Some(reason))
        }
        Ok(Some(SealedDay { details: None, .. })) if facts.contract.has_details() => {
            (Verdict::Pass, Some("sealed through seal-week, without anchor or manifest".into()))
        }
        Ok(Some(_)) => (Verdict::Pass, None),
        Ok(None) => {
            let (verdict, reason) = judge_unsealed(facts, gaps, day);
            (verdict, Some(reason.into()))
        }
        Err(why) => (Verdict::CannotTell, Some(why.to_string())),
    };
    DayRow::new(day, verdict, reason, seal.clone().ok().flatten())
}

/// The verdict, where the day's terms change it.
fn judge_by_terms(
    facts: &RangeFacts,
    day: Day,
    seal: Option<SealedDay>,
) -> Option<(Verdict, String)> {
    let terms = facts.terms.get(&day)?;
    if let (Ok(reading), Some(seal)) = (terms, seal) {
        if !reading.is_fixed(day) {
            return Some((Verdict::CannotTell, "the node that gave its terms is behind".into()));
        }
        if let Some(breach) = breach_by_seal(reading, seal, day) {
            return Some((Verdict::Fail, breach));
        }
    }
    if seal.is_none() && fixed(terms, day).is_some_and(|terms| terms.ended) {
        return Some((Verdict::Note, "the game has ended, so no seal is owed".into()));
    }
    let (verdict, reason) = standing(&facts.contract, terms, day);
    (verdict == Verdict::CannotTell).then(|| (verdict, format!("terms: {reason}")))
}

fn judge_unsealed(facts: &RangeFacts, gaps: &Gaps, day: Day) -> (Verdict, &'static str) {
    let Some((earliest, _)) = gaps.sealed_span.filter(|(_, latest)| day < *latest) else {
        return if day >= facts.today {
            (Verdict::Note, "not over yet")
        } else {
            (Verdict::CannotTell, "not sealed yet")
        };
    };
    if !gaps.doubtful.contains(&day) && earliest < day {
        (Verdict::Fail, "skipped: days before and after it are sealed")
    } else if !gaps.doubtful.contains(&day) {
        (Verdict::Fail, "skipped: it has terms, and a later day is sealed")
    } else if facts.days_with_runs.contains(&day) {
        (Verdict::Fail, "skipped: the operator lists runs for it, and a later day is sealed")
    } else if earliest < day {
        let reason = "not sealed: it was skipped, or had no runs, which this board cannot record";
        (Verdict::CannotTell, reason)
    } else {
        (Verdict::CannotTell, "not sealed: it was skipped, or the game began later")
    }
}
