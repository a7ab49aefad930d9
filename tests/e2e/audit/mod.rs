//! `fairplay audit`, against the real daemon and against an operator who seals whatever it likes.

mod days;
pub mod downloads;
mod duel_days;
mod duels;
mod honest;
mod library;
mod operator;
mod places;
mod range;
mod receipts;
mod results;
mod site;
mod terms;
mod verify_run;
mod watch;

use fairplay_tests::Installation;
use serde_json::Value;

/// The flag, after a space, of an auditor who has read the local network's four-function board.
pub fn trusting_four_functions() -> String {
    let source = include_bytes!("../../localnet/four-function-board.clar");
    format!(" --trust-source {}", fairplay_protocol::Digest::of(source))
}

/// The report of one audit.
pub struct Findings(pub Value);

/// Runs `fairplay audit` with `line`, split at spaces, and asserts its exit status.
#[track_caller]
pub fn audit(site: &Installation, line: &str, status: i32) -> Findings {
    let words: Vec<_> = ["--json", "audit"].into_iter().chain(line.split(' ')).collect();
    let report = site.run(&words).expect(status).json();
    assert_eq!(report["verdict"], ["pass", "fail", "", "cannot-tell"][status as usize]);
    for part in report["checks"].as_array().into_iter().flatten().chain([&report]) {
        assert_eq!(part["blames"].is_string(), part["verdict"] == "fail", "{report:#}");
    }
    Findings(report)
}

impl Findings {
    /// Asserts that it fails, and blames the `operator` or the `file`.
    #[track_caller]
    pub fn blames(&self, whom: &str) -> &Self {
        assert_eq!(self.0["blames"], whom, "{:#}", self.0);
        self
    }

    /// Asserts that `check` has this verdict, for a reason that holds `words`.
    #[track_caller]
    pub fn has(&self, check: &str, verdict: &str, words: &str) -> &Self {
        let fits = |found: &Value| {
            (found["check"] == check && found["verdict"] == verdict)
                && found["reason"].as_str().unwrap().contains(words)
        };
        assert!(
            self.0["checks"].as_array().unwrap().iter().any(fits),
            "no {verdict} of {check} with `{words}` in {:#}",
            self.0
        );
        self
    }
}
