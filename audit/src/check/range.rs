//! Which days are sealed, how late, and which were skipped or sealed against their terms.

use fairplay_protocol::Day;
use fairplay_protocol::board::SealedDay;

use super::board::check_contract;
use super::terms::{breach_by_seal, fixed, standing};
use super::timely::deadline;
use crate::facts::{Fact, RangeFacts};
use crate::report::{Blame, DayRow, RangeReport, Verdict, grouped};

/// Checks that no day of a range was left unsealed.
pub fn range(facts: &RangeFacts) -> RangeReport {
    let mut report = check_contract(&facts.contract);
    if facts.contract.edition.is_err() {
        return RangeReport { report, days: Vec::new() };
    }
    let last_sealed = facts.seals.iter().rfind(|(_, seal)| matches!(seal, Ok(Some(_))));
    let last_sealed = last_sealed.map(|(day, _)| *day);
    let days: Vec<_> =
        facts.seals.iter().map(|(day, seal)| row(facts, last_sealed, *day, seal)).collect();

    let count = |fits: &dyn Fn(&DayRow) -> bool| days.iter().filter(|row| fits(row)).count() as u64;
    let mut totals = format!(
        "{} sealed, {} skipped, {} in doubt",
        grouped(count(&|row| row.verdict == Verdict::Pass)),
        grouped(count(&|row| row.verdict == Verdict::Fail && row.root.is_none())),
        grouped(count(&|row| row.verdict == Verdict::CannotTell))
    );
    if let broken @ 1.. = count(&|row| row.verdict == Verdict::Fail && row.root.is_some()) {
        totals += &format!(", {} sealed against their terms", grouped(broken));
    }
    match days.iter().map(|row| row.verdict).max() {
        Some(Verdict::Fail) => report.fail("days", Blame::Operator, totals),
        Some(Verdict::Pass) => report.pass("days", totals),
        // A range of days that are not over yet has shown nothing, so it does not pass.
        _ => report.cannot_tell("days", totals),
    }
    let has_terms = |day| facts.terms.get(&day).is_some_and(|it| fixed(it, day).is_some());
    if let free @ 1.. = count(&|row| row.verdict == Verdict::Pass && !has_terms(row.day)) {
        let free = grouped(free);
        report.note(
            "terms",
            format!("{free} of the sealed days have none, so no time was set for their seals"),
        );
    }
    RangeReport { report, days }
}

fn row(
    facts: &RangeFacts,
    last_sealed: Option<Day>,
    day: Day,
    seal: &Fact<Option<SealedDay>>,
) -> DayRow {
    let (verdict, reason) = match seal {
        Ok(seal) if let Some((verdict, reason)) = judge_by_terms(facts, day, *seal) => {
            (verdict, Some(reason))
        }
        Ok(Some(SealedDay { details: None, .. })) if facts.contract.has_details() => {
            (Verdict::Pass, Some("sealed through seal-week, without anchor or manifest".into()))
        }
        Ok(Some(_)) => (Verdict::Pass, None),
        Ok(None) if Some(day) < last_sealed => {
            let reason = "not sealed, though a later day is; without terms it may be held or \
                          skipped, or have had no play";
            (Verdict::CannotTell, Some(reason.into()))
        }
        Ok(None) if day >= facts.today => (Verdict::Note, Some("not over yet".into())),
        Ok(None) => (Verdict::CannotTell, Some("not sealed yet".into())),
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
    match (terms, seal, deadline(terms, day)) {
        (Ok(reading), Some(_), _) if !reading.is_fixed(day) => {
            Some((Verdict::CannotTell, "the node that gave its terms is behind".into()))
        }
        (Ok(reading), Some(seal), _) if let Some(breach) = breach_by_seal(reading, seal, day) => {
            Some((Verdict::Fail, breach))
        }
        (_, None, Some((due, now))) if now > due => {
            Some((Verdict::Fail, format!("skipped: its terms allow until {due}")))
        }
        (_, None, Some((due, _))) if day < facts.today => {
            Some((Verdict::CannotTell, format!("not sealed yet: its terms allow until {due}")))
        }
        (_, None, _) if fixed(terms, day).is_some_and(|terms| terms.ended) => {
            Some((Verdict::Note, "the game has ended, so no seal is owed".into()))
        }
        _ => {
            let (verdict, reason) = standing(&facts.contract, terms, day);
            (verdict == Verdict::CannotTell).then(|| (verdict, format!("terms: {reason}")))
        }
    }
}
