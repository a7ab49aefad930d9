//! Checks and their verdicts.

use std::fmt::{self, Display};

use fairplay_protocol::Day;
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::record::DroppedRun;
use fairplay_protocol::results::{DroppedResult, ResultLine};
use fairplay_protocol::tree::Root;
use serde::Serialize;

const LONGEST_REASON: usize = 800;

/// What a check found. A report takes the greatest of its checks' verdicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Something that is worth knowing.
    Note,
    /// The auditor did not give what the check needs.
    NotChecked,
    /// The board does not store what the check needs.
    NotOnThisBoard,
    /// It was checked, and holds.
    Pass,
    /// A server did not answer, the day is not sealed yet, or the evidence does not decide.
    CannotTell,
    /// It is false.
    Fail,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::NotChecked => "not checked",
            Self::NotOnThisBoard => "not on this board",
            Self::Pass => "pass",
            Self::CannotTell => "cannot-tell",
            Self::Fail => "fail",
        })
    }
}

/// One line of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was checked, such as `seed` or `root`. Programs may rely on it.
    #[serde(rename = "check")]
    pub name: &'static str,
    /// What came of it.
    pub verdict: Verdict,
    /// Why, for a person. It is one line without control characters, whatever it quotes.
    pub reason: String,
}

/// The outcome of an audit. It serializes as `fairplay audit --json` prints it, less the `verdict`.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// What a script may want besides the verdicts, such as the day or the dice seed.
    #[serde(flatten)]
    fields: serde_json::Map<String, serde_json::Value>,
    checks: Vec<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top: Vec<ResultLine>,
    #[serde(skip)]
    dropped_run: Option<DroppedRun>,
    #[serde(skip)]
    dropped_result: Option<Box<DroppedResult>>,
}

impl Report {
    /// The greatest of the checks' verdicts. Only [`Verdict::Pass`] means that the claim holds, and
    /// then only as far as it was checked: look for [`Verdict::NotChecked`] among the checks.
    pub fn verdict(&self) -> Verdict {
        self.checks.iter().map(|check| check.verdict).fold(Verdict::Note, Verdict::max)
    }

    /// The checks, in the order that they were made.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// If the audit of a receipt showed that its run was dropped, the file with which anyone can
    /// confirm that.
    pub fn dropped_run(&self) -> Option<&DroppedRun> {
        self.dropped_run.as_ref()
    }

    /// Likewise if its run is sealed, but its result was dropped or changed.
    pub fn dropped_result(&self) -> Option<&DroppedResult> {
        self.dropped_result.as_deref()
    }

    /// The best result of each of a day's first ten players. It is empty unless the results were
    /// shown to be the sealed ones, and to agree with the runs. Ids and notices are the operator's
    /// text, and may hold any character.
    pub fn top(&self) -> &[ResultLine] {
        &self.top
    }

    /// Adds a remark, which cannot change the verdict. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn note(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Note, reason);
    }

    /// Adds a field to the report's JSON. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn set_field(&mut self, name: &str, value: serde_json::Value) {
        self.fields.insert(name.into(), value);
    }

    pub(crate) fn new() -> Self {
        Self {
            fields: Default::default(),
            checks: Vec::new(),
            top: Vec::new(),
            dropped_run: None,
            dropped_result: None,
        }
    }

    pub(crate) fn add(&mut self, name: &'static str, verdict: Verdict, reason: impl Display) {
        self.checks.push(Check { name, verdict, reason: printable(reason) });
    }

    pub(crate) fn pass(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Pass, reason);
    }

    pub(crate) fn fail(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Fail, reason);
    }

    pub(crate) fn cannot_tell(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::CannotTell, reason);
    }

    pub(crate) fn set_dropped_run(&mut self, evidence: DroppedRun) {
        self.set_field("dropped", true.into());
        self.dropped_run = Some(evidence);
    }

    pub(crate) fn set_dropped_result(&mut self, evidence: DroppedResult) {
        self.set_field("dropped", true.into());
        self.dropped_result = Some(evidence.into());
    }

    pub(crate) fn set_top(&mut self, top: Vec<ResultLine>) {
        self.top = top;
    }
}

/// The outcome of an audit of several days.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RangeReport {
    /// The check of the contract, and one that sums up the days.
    #[serde(flatten)]
    pub report: Report,
    /// Oldest first. It is empty if the contract could not be read.
    pub days: Vec<DayRow>,
}

/// One day of a range. The fields from `root` on are those of its seal, if it has one.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DayRow {
    /// The day.
    pub day: Day,
    /// A pass means only that the day is sealed, in the time that any terms allow. It says nothing
    /// of what with.
    pub verdict: Verdict,
    /// Why, unless it is an ordinary seal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The root of its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<Root>,
    /// The number of its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<u64>,
    /// Their highest score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_score: Option<u64>,
    /// The height of the Stacks block that sealed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed_at: Option<u64>,
    /// The time from the day's end to its seal. A four-function board does not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_seconds: Option<u64>,
}

impl DayRow {
    pub(crate) fn new(
        day: Day,
        verdict: Verdict,
        reason: Option<String>,
        seal: Option<SealedDay>,
    ) -> Self {
        let sealed_time = seal.and_then(|seal| seal.sealed_time);
        Self {
            day,
            verdict,
            reason: reason.map(printable),
            root: seal.map(|seal| seal.summary.root),
            entries: seal.map(|seal| seal.summary.entries),
            top_score: seal.map(|seal| seal.summary.top_score),
            sealed_at: seal.map(|seal| seal.sealed_at),
            late_seconds: sealed_time.map(|time| time.since(day.end()).as_secs()),
        }
    }
}

/// One line of bounded length. Control characters are escaped, so that text which the operator
/// chose cannot steer the auditor's terminal.
pub(crate) fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if line.len() >= LONGEST_REASON {
            return line + "...";
        }
        match character {
            ' '..='~' => line.push(character),
            _ => line.extend(character.escape_debug()),
        }
    }
    line
}

/// `973314` as `973,314`.
pub(crate) fn grouped(number: impl Into<u64>) -> String {
    match number.into() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1000), large % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_steer_a_terminal() {
        let escaped = r#"é "a"\u{1b}[2J\n\u{9b}\u{202e}"#;
        assert_eq!(printable("é \"a\"\u{1b}[2J\n\u{9b}\u{202e}"), escaped);
        assert_eq!(printable("x".repeat(5000)).len(), LONGEST_REASON + 3);
    }

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!([0_u64, 999, 1000, 1_002_030].map(grouped), ["0", "999", "1,000", "1,002,030"]);
    }
}
