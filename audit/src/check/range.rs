//! `audit range`: which days are sealed, how late, and which were skipped.

use std::fmt;
use std::time::Duration;

use fairplay_protocol::Day;
use serde::Serialize;
use tokio::time::sleep;

use super::report::{Report, Verdict, grouped, printable};
use super::{Auditor, Ledger};
use crate::board::{Edition, Record, Unknown};
use crate::cli::output::{progress, table};
use crate::day::Summary;

/// How many days beyond an unsealed end of the range are searched for a seal.
const LOOK_AROUND: i32 = 14;
/// How often in a row a failed read is tried again, before the rest are given one try each.
const RETRIES: u32 = 2;

#[derive(Serialize)]
pub struct Range {
    #[serde(flatten)]
    report: Report,
    days: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    day: Day,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sealed_at: Option<u64>,
    /// From the day's end to its seal.
    #[serde(skip_serializing_if = "Option::is_none")]
    late_seconds: Option<u64>,
}

type Answer = Result<Option<Record>, Unknown>;

/// Reads day after day, within the nodes' limits.
struct Survey<'a> {
    ledger: &'a Ledger,
    pause: Duration,
    retry_after: Duration,
    failures: u32,
}

impl Survey<'_> {
    async fn read(&mut self, day: Day) -> Answer {
        loop {
            let (answer, ()) = tokio::join!(self.ledger.record(day), sleep(self.pause));
            self.failures = if answer.is_ok() { 0 } else { self.failures + 1 };
            if !(1..=RETRIES).contains(&self.failures) {
                return answer;
            }
            sleep(self.retry_after * self.failures).await;
        }
    }

    async fn first_sealed(&mut self, days: impl Iterator<Item = Day>) -> Option<Day> {
        for day in days {
            if let Ok(Some(_)) = self.read(day).await {
                return Some(day);
            }
        }
        None
    }
}

impl Auditor {
    pub async fn range(&self, first: Day, last: Day, today: Day) -> Range {
        let (mut report, mut days) = (Report::default(), Vec::new());
        let Some(ledger) = Ledger::open(&self.nodes, &mut report).await else {
            return Range { report, days };
        };
        let (stacks, count) = (&self.settings.stacks, first.through(last).count() as u64);
        // A node's budget refuses a burst that would have to wait long, so a long range keeps a pace.
        let budget =
            stacks.nodes().iter().filter_map(|node| stacks.budget(node.is_loopback())).min();
        let pace = budget
            .filter(|budget| count + 2 * LOOK_AROUND as u64 > u64::from(*budget))
            .map(|budget| Duration::from_secs(60) / budget);
        let mut survey = Survey {
            ledger: &ledger,
            pause: pace.unwrap_or_default(),
            retry_after: stacks.poll_interval,
            failures: 0,
        };

        // Newest first: a seal that lands meanwhile then cannot make the day before it look skipped.
        let (bar, mut answers) = (progress("Reading seals", count), Vec::new());
        let mut latest = None;
        if let Ok(None) = survey.read(last).await {
            latest =
                survey.first_sealed(last.next().through(last.offset(LOOK_AROUND).min(today))).await;
        }
        for day in first.through(last).rev() {
            answers.push((day, survey.read(day).await));
            bar.inc(1);
        }
        let mut earliest = None;
        if let Some((_, Ok(None))) = answers.last() {
            earliest = survey
                .first_sealed(first.offset(-LOOK_AROUND).through(first.previous()).rev())
                .await;
        }
        let sealed = || {
            answers
                .iter()
                .filter(|(_, answer)| matches!(answer, Ok(Some(_))))
                .map(|(day, _)| *day)
                .chain(earliest)
                .chain(latest)
        };
        let (earliest, latest) = (sealed().min(), sealed().max());

        for (day, answer) in answers.into_iter().rev() {
            let (verdict, reason) = match &answer {
                Ok(Some(Record { details: None, .. })) if ledger.edition == Edition::Full => (
                    Verdict::Pass,
                    Some("sealed through seal-week, without anchor or manifest".into()),
                ),
                Ok(Some(_)) => (Verdict::Pass, None),
                Ok(None) if latest.is_some_and(|latest| latest > day) => {
                    let (verdict, reason) = self
                        .judge_gap(
                            day,
                            ledger.edition,
                            earliest.is_some_and(|earliest| earliest < day),
                        )
                        .await;
                    (verdict, Some(reason))
                }
                Ok(None) if day >= today => (Verdict::Note, Some("not over yet".into())),
                Ok(None) => (Verdict::CannotTell, Some("not sealed yet".into())),
                Err(why) => (Verdict::CannotTell, Some(printable(why))),
            };
            let record = answer.ok().flatten();
            let late = record
                .as_ref()
                .and_then(|record| record.sealed_time)
                .map(|time| time.since(day.end()).as_secs());
            days.push(Row {
                day,
                verdict,
                reason,
                summary: record.as_ref().map(|record| record.summary),
                sealed_at: record.map(|record| record.sealed_at),
                late_seconds: late,
            });
        }
        let with =
            |verdict| grouped(days.iter().filter(|row| row.verdict == verdict).count() as u64);
        let verdict =
            days.iter().map(|row| row.verdict).max().filter(|verdict| *verdict >= Verdict::Pass);
        let totals = format!(
            "{} sealed, {} skipped, {} in doubt",
            with(Verdict::Pass),
            with(Verdict::Fail),
            with(Verdict::CannotTell)
        );
        report.add("days", verdict.unwrap_or(Verdict::CannotTell), totals);
        Range { report, days }
    }

    /// An unsealed day that has a sealed one after it.
    async fn judge_gap(
        &self,
        day: Day,
        edition: Edition,
        follows_a_seal: bool,
    ) -> (Verdict, String) {
        if edition == Edition::Full && follows_a_seal {
            return (Verdict::Fail, "skipped: days before and after it are sealed".into());
        }
        if let Some(server) = &self.server
            && server.head(day).await.is_ok_and(|head| head.day == day && head.open.entries > 0)
        {
            return (
                Verdict::Fail,
                "skipped: the operator lists runs for it, and a later day is sealed".into(),
            );
        }
        (
            Verdict::CannotTell,
            match follows_a_seal {
                true => "not sealed: it was skipped, or had no runs, which this board cannot \
                         record"
                    .into(),
                false => "not sealed: it was skipped, or the game began later".into(),
            },
        )
    }
}

impl Range {
    pub fn verdict(&self) -> Verdict {
        self.report.verdict()
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |number: Option<u64>| {
            number.map_or_else(|| "-".into(), |number| grouped(number).to_string())
        };
        let row = |row: &Row| {
            [
                row.day.to_string(),
                row.verdict.to_string(),
                number(row.summary.map(|summary| summary.entries)),
                number(row.summary.map(|summary| summary.top_score)),
                number(row.sealed_at),
                row.late_seconds.map_or_else(
                    || "-".into(),
                    |late| format!("{}h {:02}m", late / 3600, late / 60 % 60),
                ),
                row.reason.clone().unwrap_or_default(),
            ]
        };
        if !self.days.is_empty() {
            let titles = ["day", "verdict", "runs", "top score", "Stacks block", "late by", ""]
                .map(String::from);
            writeln!(f, "{}\n", table([titles].into_iter().chain(self.days.iter().map(row))))?;
        }
        self.report.fmt(f)
    }
}
