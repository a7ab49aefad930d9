//! Reports as tables or JSON, and the evidence of a broken promise as a file.

use std::path::PathBuf;

use fairplay_audit::{Check, DayRow, RangeReport, Report, Verdict};
use fairplay_protocol::results::ResultLine;
use indicatif::HumanCount;
use serde::Serialize;
use serde_json::to_string_pretty;

use crate::cli::{Context, Result, output};
use crate::sys::durable::{self, Access};

pub fn report(report: &Report, context: &Context) -> Result {
    let mut text = checks(report);
    if !report.top().is_empty() {
        let titles = ["place", "score", "arrived", "player", ""].map(String::from);
        let rows = [titles].into_iter().chain(report.top().iter().map(result_row));
        text = format!("{text}\n\n{}", output::table(rows));
    }
    conclude(report.verdict(), report, text, context)
}

pub fn range(range: &RangeReport, context: &Context) -> Result {
    let mut text = checks(&range.report);
    if !range.days.is_empty() {
        let titles = ["day", "verdict", "runs", "top score", "Stacks block", "late by", ""];
        let rows = [titles.map(String::from)].into_iter().chain(range.days.iter().map(day_row));
        text = format!("{}\n\n{text}", output::table(rows));
    }
    conclude(range.report.verdict(), range, text, context)
}

/// Saves the evidence of a dropped run or result, if the report has any, and says so in the report.
pub fn save_evidence(report: &mut Report, path: Option<PathBuf>) {
    let (receipt, evidence) = match (report.dropped_run(), report.dropped_result()) {
        (Some(run), _) => (&run.receipt, to_string_pretty(run)),
        (_, Some(result)) => (&result.receipt, to_string_pretty(result)),
        (None, None) => return,
    };
    let path = path.unwrap_or_else(|| {
        let fingerprint = receipt.fingerprint.to_string();
        format!("dropped-{}-{}.json", receipt.day, &fingerprint[..16]).into()
    });
    let written = durable::replace(&path, Access::Everyone, |file| writeln!(file, "{}", evidence?));
    let name = path.display();
    let remark = match written {
        Ok(()) => {
            report.set_field("evidence", name.to_string().into());
            format!("anyone can confirm this with `fairplay audit receipt {name}`")
        }
        Err(error) => format!("cannot write {name}: {error}; choose another place with --evidence"),
    };
    report.note("evidence", remark);
}

fn conclude(
    verdict: Verdict,
    findings: &impl Serialize,
    text: String,
    context: &Context,
) -> Result {
    #[derive(Serialize)]
    struct Conclusion<T> {
        verdict: Verdict,
        #[serde(flatten)]
        findings: T,
    }
    context
        .report(&Conclusion { verdict, findings }, format_args!("{text}\n\nResult: {verdict}"))?;
    Ok(verdict.into())
}

fn checks(report: &Report) -> String {
    let row = |check: &Check| [check.verdict.to_string(), check.name.into(), check.reason.clone()];
    output::table(report.checks().iter().map(row))
}

/// An id is quoted and escaped, so that it can neither steer the terminal nor pass for another.
fn result_row(ResultLine { place, result, notice, .. }: &ResultLine) -> [String; 5] {
    [
        place.map_or("-".into(), |place| HumanCount(place.get()).to_string()),
        HumanCount(result.score.get()).to_string(),
        result.received_at.to_string(),
        result.player.as_ref().map_or("-".into(), |id| format!("{:?}", id.as_str())),
        if notice.is_some() { "flagged" } else { "" }.into(),
    ]
}

fn day_row(row: &DayRow) -> [String; 7] {
    let number = |number: Option<u64>| number.map_or("-".into(), |n| HumanCount(n).to_string());
    let hours = |seconds: u64| format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
    [
        row.day.to_string(),
        row.verdict.to_string(),
        number(row.entries),
        number(row.top_score),
        number(row.sealed_at),
        row.late_seconds.map_or("-".into(), hours),
        row.reason.clone().unwrap_or_default(),
    ]
}
