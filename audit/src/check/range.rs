//! Which days are sealed, how late, and which were skipped.

use fairplay_protocol::Day;
use fairplay_protocol::board::{Edition, SealedDay};

use super::board::check_contract;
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

    let count = |verdict| grouped(days.iter().filter(|row| row.verdict == verdict).count() as u64);
    let totals = format!(
        "{} sealed, {} skipped, {} in doubt",
        count(Verdict::Pass),
        count(Verdict::Fail),
        count(Verdict::CannotTell)
    );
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
        Ok(Some(SealedDay { details: None, .. }))
            if facts.contract.edition == Ok(Edition::Full) =>
        {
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

fn judge_unsealed(facts: &RangeFacts, gaps: &Gaps, day: Day) -> (Verdict, &'static str) {
    let Some((earliest, _)) = gaps.sealed_span.filter(|(_, latest)| day < *latest) else {
        return if day >= facts.today {
            (Verdict::Note, "not over yet")
        } else {
            (Verdict::CannotTell, "not sealed yet")
        };
    };
    if !gaps.doubtful.contains(&day) {
        (Verdict::Fail, "skipped: days before and after it are sealed")
    } else if facts.days_with_runs.contains(&day) {
        (Verdict::Fail, "skipped: the operator lists runs for it, and a later day is sealed")
    } else if earliest < day {
        let reason = "not sealed: it was skipped, or had no runs, which this board cannot record";
        (Verdict::CannotTell, reason)
    } else {
        (Verdict::CannotTell, "not sealed: it was skipped, or the game began later")
    }
}
