//! What a watcher makes of one day's audits: the verdict that stands, the alerts that hold, and
//! when to look again.

use std::collections::BTreeMap;
use std::time::Duration;

use fairplay_audit::{Blame, Check, Report, Verdict};
use fairplay_protocol::results::ResultLine;
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Timestamp};
use serde::{Deserialize, Serialize};

use super::alerts::Alert;

/// A day that is in doubt is audited again in each of this many rounds. After that the pause
/// doubles, so that a day which never settles is not downloaded for ever at full pace.
const QUICK_TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// A day after the game's end is looked at ever more rarely, since it could still be sealed.
const PAUSE_AFTER_END: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long after a day's end its secrets are still looked for. A mirror adds them for a week.
const REVEAL_TIME: Duration = Duration::from_secs(8 * 24 * 3600);

/// What is shown of a day.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blames: Option<Blame>,
    /// Why it is no pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The checks that were not made, or that weaken a promise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub winner: Option<ResultLine>,
    /// The text that was announced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<String>,
}

/// All that is remembered of a day.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Watched {
    pub finding: Option<Finding>,
    /// The alerts that hold, with what was said when each began.
    pub alerts: BTreeMap<Alert, String>,
    /// How many audits in a row have left it in doubt since it was sealed or due.
    tries: u32,
    next_look: Option<Timestamp>,
    is_settled: bool,
    /// Whether an audit has [proved](Seen::proof) a broken promise.
    is_proven: bool,
}

impl Watched {
    pub fn is_due(&self, now: Timestamp) -> bool {
        // A time further ahead than any pause was set by a wrong clock.
        let is_waiting = |at: Timestamp| now < at && at.since(now) <= PAUSE_AFTER_END;
        !self.is_settled && !self.next_look.is_some_and(is_waiting)
    }

    /// Has the day audited afresh. No alert is raised twice, and a proven failure stays.
    pub fn reopen(&mut self) {
        self.finding.take_if(|_| !self.is_proven);
        (self.tries, self.next_look, self.is_settled) = (0, None, false);
    }

    /// Takes in an audit of `day` that was made at `now`.
    pub fn update(&mut self, day: Day, report: &Report, now: Timestamp) {
        let seen = Seen::new(day, report, now);
        let finding = seen.finding();
        let verdict = finding.verdict;
        self.update_alerts(&seen, verdict);
        // An operator must not clear himself by taking his site down, or by serving a file that
        // shows less. Nor does a day that has passed fall into doubt only because the site is down.
        let stands = match self.finding.as_ref().map(|it| it.verdict) {
            Some(Verdict::Fail) => self.is_proven || verdict == Verdict::CannotTell,
            Some(Verdict::Pass) => verdict == Verdict::CannotTell && report.lacks_data(),
            _ => false,
        };
        if !stands {
            self.finding = Some(finding);
        }
        self.is_proven |= seen.proof().is_some();

        let awaits_secrets = seen.has("waiting") && now < day.end() + REVEAL_TIME;
        let is_decided = verdict == Verdict::Pass
            || verdict == Verdict::Fail && seen.is_sealed && seen.is_complete();
        self.is_settled = is_decided && !awaits_secrets;
        self.tries += u32::from(seen.is_sealed || seen.is_overdue);
        self.next_look = match (verdict, self.tries.checked_sub(QUICK_TRIES)) {
            (Verdict::Pass, _) => Some(now + LONGEST_PAUSE),
            (Verdict::Note, _) => Some(now + now.since(day.end()).min(PAUSE_AFTER_END)),
            (_, Some(extra)) => Some(now + LONGEST_PAUSE.min(FIRST_PAUSE * (1 << extra.min(16)))),
            (_, None) => None,
        };
    }

    fn update_alerts(&mut self, seen: &Seen, verdict: Verdict) {
        let mut holding = seen.alerts();
        let has_ended = |alert: &Alert| match alert {
            _ if holding.contains_key(alert) || verdict == Verdict::CannotTell => false,
            Alert::AuditFailed => !self.is_proven && !seen.report.lacks_data(),
            _ => true,
        };
        self.alerts.retain(|alert, _| !has_ended(alert));
        // One that blamed a file is raised again once it blames the operator.
        if !self.is_proven && seen.proof().is_some() {
            self.alerts.extend(holding.remove_entry(&Alert::AuditFailed));
        }
        for (alert, detail) in holding {
            self.alerts.entry(alert).or_insert(detail);
        }
    }
}

/// One audit, as a watcher reads it.
struct Seen<'a> {
    day: Day,
    report: &'a Report,
    is_sealed: bool,
    has_ended: bool,
    /// Whether its seal is due by the watcher's clock. A day without terms gets the default time.
    is_overdue: bool,
}

impl<'a> Seen<'a> {
    fn new(day: Day, report: &'a Report, now: Timestamp) -> Self {
        let terms = report.field("terms").and_then(|text| text.as_str()?.parse::<Terms>().ok());
        let seal_within = terms.as_ref().map_or(Terms::SEAL_WITHIN, |terms| terms.seal_within);
        Self {
            day,
            report,
            is_sealed: report.field("sealed").is_some(),
            has_ended: terms.is_some_and(|terms| terms.ended),
            is_overdue: now > day.end() + seal_within,
        }
    }

    fn find(&self, fits: impl Fn(&Check) -> bool) -> Option<&'a Check> {
        self.report.checks().iter().find(|check| fits(check))
    }

    fn has(&self, name: &str) -> bool {
        self.find(|check| check.name == name).is_some()
    }

    /// A failure of the operator's that no later file or seal can undo.
    fn proof(&self) -> Option<&'a Check> {
        self.find(|it| it.blames == Some(Blame::Operator) && !SILENCES.contains(&it.name))
    }

    /// A watcher is there to check the files, so a sealed day without them does not pass.
    fn has_no_server(&self) -> bool {
        self.is_sealed
            && !self.has("root")
            && !self.report.lacks_data()
            && self.report.blames() != Some(Blame::File)
    }

    /// Whether the true files were all there, so that another look would show nothing new.
    fn is_complete(&self) -> bool {
        !self.report.lacks_data()
            && !self.has_no_server()
            && self.find(|it| it.blames == Some(Blame::File)).is_none()
    }

    fn finding(&self) -> Finding {
        let report = self.report;
        let (worst, blames) = (report.verdict(), report.blames());
        let cause =
            self.proof().or(self.find(|check| (check.verdict, check.blames) == (worst, blames)));
        let (verdict, reason) = match worst {
            Verdict::Fail => (worst, cause.map(tell)),
            _ if self.has_ended && !self.is_sealed => {
                (Verdict::Note, Some("the game has ended, so no seal is owed".into()))
            }
            _ if self.has_no_server() => (Verdict::CannotTell, Some(NO_SERVER.into())),
            _ => (worst, cause.filter(|_| worst != Verdict::Pass).map(tell)),
        };
        let caveats = report.caveats().into_iter().map(Into::into).collect();
        let terms = report.field("terms").and_then(|text| text.as_str()).map(Into::into);
        Finding { verdict, blames, reason, caveats, winner: report.top().first().cloned(), terms }
    }

    fn alerts(&self) -> BTreeMap<Alert, String> {
        let failed =
            |name: &str| self.find(|it| it.name == name && it.verdict == Verdict::Fail).map(tell);
        let is_other_failure =
            |it: &&Check| it.verdict == Verdict::Fail && !SILENCES.contains(&it.name);
        let gravest =
            self.report.checks().iter().rev().filter(is_other_failure).max_by_key(|it| it.blames);
        let failure =
            gravest.and_then(|it| Some(format!("the {} is to blame; {}", it.blames?, tell(it))));

        let is_unsealed = !self.is_sealed && !self.has_ended && self.is_overdue;
        let without_terms = (is_unsealed && !self.has("timely"))
            .then(|| "it is not sealed after three days, though no terms set a time".into());
        let lacking = match self.find(|it| it.verdict == Verdict::CannotTell) {
            _ if !self.is_sealed || !self.is_overdue => None,
            _ if self.has_no_server() => Some(NO_SERVER.into()),
            check => check.filter(|_| self.report.lacks_data()).map(tell),
        };
        let alerts = [
            (Alert::AuditFailed, failure),
            (Alert::SealLate, failed("timely").or(without_terms)),
            (Alert::DataWithheld, failed("answers").or(lacking)),
        ];
        alerts
            .into_iter()
            .filter_map(|(alert, detail)| Some((alert, format!("{}: {}", self.day, detail?))))
            .collect()
    }
}

/// The checks that fail for what has not happened. Each has an alert of its own.
const SILENCES: [&str; 2] = ["timely", "answers"];
const NO_SERVER: &str = "the board names no HTTPS site to get its files from";

fn tell(check: &Check) -> String {
    format!("{}: {}", check.name, check.reason)
}
