//! The report on a range of days.

use fairplay_protocol::Day;
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::tree::Root;
use serde::Serialize;

use super::{Blame, Report, Verdict, printable};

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
    /// A day that fails blames the operator, since his board alone shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blames: Option<Blame>,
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
            blames: (verdict == Verdict::Fail).then_some(Blame::Operator),
            reason: reason.map(printable),
            root: seal.map(|seal| seal.summary.root),
            entries: seal.map(|seal| seal.summary.entries),
            top_score: seal.map(|seal| seal.summary.top_score),
            sealed_at: seal.map(|seal| seal.sealed_at),
            late_seconds: sealed_time.map(|time| time.since(day.end()).as_secs()),
        }
    }
}
