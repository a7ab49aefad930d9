//! Reports as tables or JSON, and the evidence of a broken promise as a file.

use std::path::PathBuf;

use fairplay_audit::{Blame, Check, DayRow, RangeReport, Report, Verdict};
use fairplay_protocol::Receipt;
use fairplay_protocol::commitment::Terms;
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
    if let (Verdict::Pass, caveats @ [_, ..]) = (report.verdict(), &report.caveats()[..]) {
        text += &format!("\n\nCaveats, which --strict does not pass: {}", caveats.join(", "));
    }
    conclude(report.verdict(), report.blames(), report, text, context)
}

pub fn range(range: &RangeReport, context: &Context) -> Result {
    let mut text = checks(&range.report);
    if !range.days.is_empty() {
        let titles = ["day", "verdict", "runs", "top score", "Stacks block", "late by", ""];
        let rows = [titles.map(String::from)].into_iter().chain(range.days.iter().map(day_row));
        text = format!("{}\n\n{text}", output::table(rows));
    }
    conclude(range.report.verdict(), range.report.blames(), range, text, context)
}

/// Saves the evidence of a broken promise, if the report has any, and says so in the report.
pub fn save_evidence(report: &mut Report, path: Option<PathBuf>) {
    let of_run = |it: &Receipt| ("receipt", it.day, it.fingerprint.to_string());
    let of_duel = |it: &Terms| ("commitment", it.day, it.digest.to_string());
    let ((command, day, hash), evidence) =
        match (report.dropped_run(), report.dropped_result(), report.dropped_commitment()) {
            (Some(run), ..) => (of_run(&run.receipt), to_string_pretty(run)),
            (_, Some(result), _) => (of_run(&result.receipt), to_string_pretty(result)),
            (.., Some(duel)) => (of_duel(&duel.receipt.terms), to_string_pretty(duel)),
            (None, None, None) => return,
        };
    let path = path.unwrap_or_else(|| format!("dropped-{day}-{}.json", &hash[..16]).into());
    let written = durable::replace(&path, Access::Everyone, |file| writeln!(file, "{}", evidence?));
    let name = path.display();
    let remark = match written {
        Ok(()) => {
            report.set_field("evidence", name.to_string().into());
            format!("anyone can confirm this with `fairplay audit {command} {name}`")
        }
        Err(error) => format!("cannot write {name}: {error}; choose another place with --evidence"),
    };
    report.remark("evidence", remark);
}

pub fn conclude(
    verdict: Verdict,
    blames: Option<Blame>,
    findings: &impl Serialize,
    text: String,
    context: &Context,
) -> Result {
    #[derive(Serialize)]
    struct Conclusion<T> {
        verdict: Verdict,
        #[serde(skip_serializing_if = "Option::is_none")]
        blames: Option<Blame>,
        #[serde(flatten)]
        findings: T,
    }
    let whose = match blames {
        Some(Blame::Operator) => {
            "\nThe operator is to blame: his own signature or his board shows it."
        }
        Some(_) => {
            "\nA file is to blame. Anyone could have edited it, so this does not accuse the operator."
        }
        None => "",
    };
    let conclusion = Conclusion { verdict, blames, findings };
    context.report(&conclusion, format_args!("{text}\n\nResult: {verdict}{whose}"))?;
    Ok(verdict.into())
}

/// Such as `fail (operator)`.
pub fn verdict_cell(verdict: Verdict, blames: Option<Blame>) -> String {
    blames.map_or_else(|| verdict.to_string(), |whom| format!("{verdict} ({whom})"))
}

fn checks(report: &Report) -> String {
    let row = |check: &Check| {
        [verdict_cell(check.verdict, check.blames), check.name.into(), check.reason.clone()]
    };
    output::table(report.checks().iter().map(row))
}

/// An id is quoted and escaped, so that it can neither steer the terminal nor pass for another.
pub fn player_cell(line: &ResultLine) -> String {
    line.result.player.as_ref().map_or("-".into(), |id| format!("{:?}", id.as_str()))
}

fn result_row(line @ ResultLine { place, result, notice, .. }: &ResultLine) -> [String; 5] {
    [
        place.map_or("-".into(), |place| HumanCount(place.get()).to_string()),
        HumanCount(result.score.get()).to_string(),
        result.received_at.to_string(),
        player_cell(line),
        if notice.is_some() { "flagged" } else { "" }.into(),
    ]
}

fn day_row(row: &DayRow) -> [String; 7] {
    let number = |number: Option<u64>| number.map_or("-".into(), |n| HumanCount(n).to_string());
    let hours = |seconds: u64| format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
    [
        row.day.to_string(),
        verdict_cell(row.verdict, row.blames),
        number(row.entries),
        number(row.top_score),
        number(row.sealed_at),
        row.late_seconds.map_or("-".into(), hours),
        row.reason.clone().unwrap_or_default(),
    ]
}
