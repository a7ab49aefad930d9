//! Checks, their verdicts, and how they are printed.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::cli::output::table;
use crate::exit::Exit;

const LONGEST_REASON: usize = 800;

/// From the least weighty to the most. Only the last two change the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Worth knowing.
    Note,
    /// The auditor did not give what it needs.
    NotChecked,
    NotOnThisBoard,
    Pass,
    CannotTell,
    Fail,
}

impl Verdict {
    pub fn exit(self) -> Exit {
        match self {
            Self::Pass => Exit::Done,
            Self::Fail => Exit::Failed,
            _ => Exit::NotYet,
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::NotChecked => "not checked",
            Self::NotOnThisBoard => "not on this board",
            Self::Pass => "pass",
            Self::CannotTell => "cannot-tell",
            Self::Fail => "fail",
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Check {
    check: &'static str,
    verdict: Verdict,
    reason: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// What a script may want besides the verdicts.
    #[serde(flatten)]
    facts: serde_json::Map<String, serde_json::Value>,
    checks: Vec<Check>,
}

impl Report {
    pub fn add(&mut self, check: &'static str, verdict: Verdict, reason: impl Display) {
        self.checks.push(Check { check, verdict, reason: printable(reason) });
    }

    pub fn pass(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Pass, reason);
    }

    pub fn fail(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Fail, reason);
    }

    pub fn cannot_tell(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::CannotTell, reason);
    }

    pub fn note(&mut self, check: &'static str, reason: impl Display) {
        self.add(check, Verdict::Note, reason);
    }

    /// A pass or a fail, each with its reason.
    pub fn judge(&mut self, check: &'static str, outcome: Result<String, String>) {
        match outcome {
            Ok(reason) => self.pass(check, reason),
            Err(reason) => self.fail(check, reason),
        }
    }

    pub fn state(&mut self, name: &str, fact: impl Serialize) {
        self.facts.insert(name.into(), serde_json::json!(fact));
    }

    /// The weightiest of its checks'.
    pub fn verdict(&self) -> Verdict {
        self.checks.iter().map(|check| check.verdict).fold(Verdict::Note, Verdict::max)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row =
            |check: &Check| [check.verdict.to_string(), check.check.into(), check.reason.clone()];
        f.write_str(&table(self.checks.iter().map(row)))
    }
}

/// One bounded line that cannot steer a terminal, whatever it quotes.
pub fn printable(text: impl Display) -> String {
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
pub fn grouped(number: impl Into<u64>) -> indicatif::HumanCount {
    indicatif::HumanCount(number.into())
}

#[cfg(test)]
#[test]
fn quoted_text_cannot_steer_a_terminal() {
    assert_eq!(printable("é \"a\"\u{1b}[2J\n\u{9b}\u{202e}"), r#"é "a"\u{1b}[2J\n\u{9b}\u{202e}"#);
    assert_eq!(printable("x".repeat(5000)).len(), LONGEST_REASON + 3);
}
