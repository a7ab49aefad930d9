//! Checks and their verdicts.

mod range;

use std::fmt::{self, Display};

use fairplay_protocol::record::{DroppedCommitment, DroppedRun};
use fairplay_protocol::results::{DroppedResult, ResultLine};
use serde::{Deserialize, Serialize};

use crate::facts::Unknown;
pub use range::{DayRow, RangeReport};

const LONGEST_REASON: usize = 800;

/// What a check found. A report takes the greatest of its checks' verdicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Whom a failure blames.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Blame {
    /// A document is wrong, and anyone could have edited it.
    File,
    /// His signature or his board backs the claim, so no one else can be at fault.
    Operator,
}

impl Blame {
    pub(crate) fn operator_if(is_backed: bool) -> Self {
        if is_backed { Self::Operator } else { Self::File }
    }
}

impl Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::File => "file",
            Self::Operator => "operator",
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
    /// Every failure has this, and nothing else has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blames: Option<Blame>,
    /// Why, for a person. It is one line without control characters, whatever it quotes.
    pub reason: String,
    #[serde(skip)]
    pub(crate) nature: Nature,
}

impl Check {
    /// Whether it leaves a pass standing, and yet was not made or weakens a promise.
    pub fn is_caveat(&self) -> bool {
        self.verdict < Verdict::Pass && self.nature != Nature::Remark
    }
}

/// What later steps need to know about a check, beyond its verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    Plain,
    /// A note that weakens no promise.
    Remark,
    /// The Stacks nodes did not answer, or not alike.
    Unread,
    /// A document did not arrive, or not whole.
    Lacking,
    /// A server answered, and not with the document.
    Refused,
}

/// The outcome of an audit. It serializes as `fairplay audit --json` prints it, less the `verdict`
/// and `blames`.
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
    #[serde(skip)]
    dropped_commitment: Option<Box<DroppedCommitment>>,
}

impl Report {
    /// The greatest of the checks' verdicts. Only [`Verdict::Pass`] means that the claim holds, and
    /// then only as far as it was checked: look for [`Verdict::NotChecked`] among the checks.
    pub fn verdict(&self) -> Verdict {
        self.checks.iter().map(|check| check.verdict).fold(Verdict::Note, Verdict::max)
    }

    /// Whom it blames, if it fails. One failure that blames the operator outweighs the others.
    pub fn blames(&self) -> Option<Blame> {
        self.checks.iter().filter_map(|check| check.blames).max()
    }

    /// The names of the checks that are [caveats](Check::is_caveat).
    pub fn caveats(&self) -> Vec<&'static str> {
        let mut names: Vec<_> =
            self.checks.iter().filter(|it| it.is_caveat()).map(|it| it.name).collect();
        names.dedup();
        names
    }

    /// Whether some document of the operator's did not arrive, or not whole.
    pub fn lacks_data(&self) -> bool {
        self.checks.iter().any(|check| matches!(check.nature, Nature::Lacking | Nature::Refused))
    }

    /// Why the board could not be read, if it could not. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn unread_board(&self) -> Option<&str> {
        let unread = self.checks.iter().find(|check| check.nature == Nature::Unread);
        unread.map(|check| check.reason.as_str())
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

    /// Likewise if the audit of a commitment showed that it was dropped.
    pub fn dropped_commitment(&self) -> Option<&DroppedCommitment> {
        self.dropped_commitment.as_deref()
    }

    /// The best result of each of a day's first ten players. It is empty unless the results were
    /// shown to be the sealed ones, and to agree with the runs. Ids and notices are the operator's
    /// text, and may hold any character.
    pub fn top(&self) -> &[ResultLine] {
        &self.top
    }

    /// The same for a contest with prizes: whatever weakens a promise, or was not checked, is
    /// cannot-tell.
    pub fn strictly(mut self) -> Self {
        for check in self.checks.iter_mut().filter(|check| check.is_caveat()) {
            check.verdict = Verdict::CannotTell;
        }
        self
    }

    /// Adds a note that weakens no promise. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn remark(&mut self, check: &'static str, reason: impl Display) {
        self.push(check, Verdict::Note, None, Nature::Remark, reason);
    }

    /// A field of the report's JSON. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn field(&self, name: &str) -> Option<&serde_json::Value> {
        self.fields.get(name)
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
            dropped_commitment: None,
        }
    }

    /// A failure that is added this way blames the file.
    pub(crate) fn add(&mut self, check: &'static str, verdict: Verdict, reason: impl Display) {
        let blames = (verdict == Verdict::Fail).then_some(Blame::File);
        self.push(check, verdict, blames, Nature::Plain, reason);
    }

    /// Adds a note that weakens a promise.
    pub(crate) fn note(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Note, reason);
    }

    pub(crate) fn pass(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Pass, reason);
    }

    pub(crate) fn fail(&mut self, check: &'static str, blame: Blame, reason: impl Display) {
        self.push(check, Verdict::Fail, Some(blame), Nature::Plain, reason);
    }

    /// Adds a check that does not decide. It is public only for the `fairplay` command.
    #[doc(hidden)]
    pub fn cannot_tell(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::CannotTell, reason);
    }

    /// Cannot-tell, for want of one of the operator's documents.
    pub(crate) fn lacks(&mut self, check: &'static str, why: &Unknown) {
        let nature = if why.is_refusal() { Nature::Refused } else { Nature::Lacking };
        self.push(check, Verdict::CannotTell, None, nature, why);
    }

    /// Cannot-tell, for want of what every other check rests on.
    pub(crate) fn unread(&mut self, check: &'static str, why: &Unknown) {
        self.push(check, Verdict::CannotTell, None, Nature::Unread, why);
    }

    fn push(
        &mut self,
        name: &'static str,
        verdict: Verdict,
        blames: Option<Blame>,
        nature: Nature,
        reason: impl Display,
    ) {
        self.checks.push(Check { name, verdict, blames, reason: printable(reason), nature });
    }

    pub(crate) fn set_dropped_commitment(&mut self, evidence: DroppedCommitment) {
        self.set_field("dropped", true.into());
        self.dropped_commitment = Some(evidence.into());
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
