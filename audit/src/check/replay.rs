//! Replays a bundle's runs with an engine that the auditor names. Nothing comes from the bundle to run.

use fairplay_protocol::{Run, Seeds};

use super::bundle::Head;
use super::report::{Report, grouped};
use crate::intake::engine::{Engine, Verdict};

/// An engine that fails on this many runs is not started again.
const MOST_CRASHES: u64 = 3;

pub struct Replay<'a> {
    engine: &'a Engine,
    seeds: Seeds,
    same: u64,
    different: Findings,
    crashes: Findings,
}

#[derive(Default)]
struct Findings {
    count: u64,
    first: Option<String>,
}

impl Findings {
    fn add(&mut self, line: u64, what: impl std::fmt::Display) {
        self.count += 1;
        self.first.get_or_insert_with(|| format!("line {line}: {what}"));
    }
}

impl<'a> Replay<'a> {
    /// Adds the check `engine`. Another engine than the day's has no say about its runs.
    pub fn start(engine: &'a Engine, head: &Head, report: &mut Report) -> Option<Self> {
        let (game, ours) = (&head.open.game, engine.hash);
        match game.engine {
            Some(named) if named == ours => {
                report.pass("engine", format!("its file hashes to {ours}, as the manifest says"))
            }
            Some(named) => {
                report.fail(
                    "engine",
                    format!(
                        "the manifest names the engine {named}, but this one's file hashes to \
                         {ours}"
                    ),
                );
                return None;
            }
            None => report.note(
                "engine",
                "the manifest names none, so the operator did not promise that runs replay",
            ),
        }
        let (seeds, (different, crashes)) =
            (Seeds::new(head.open.anchor.hash, game.salts), Default::default());
        Some(Self { engine, seeds, same: 0, different, crashes })
    }

    pub async fn run(&mut self, line: u64, run: &Run) {
        let Some(play) = run.play.as_ref().filter(|_| self.crashes.count < MOST_CRASHES) else {
            return;
        };
        match self.engine.replay(run, play, self.seeds).await {
            Ok(Verdict::Same) => self.same += 1,
            Ok(Verdict::Differs { field, replayed }) => self
                .different
                .add(line, format_args!("its taps give another {field}: {replayed:.100}")),
            Ok(Verdict::Refused(why)) => {
                self.different.add(line, format_args!("the engine refuses it: {why:.200}"))
            }
            Err(why) => self.crashes.add(line, why),
        }
    }

    /// Adds the check `replay`. `complete` says whether it was shown every run.
    pub fn finish(self, complete: bool, report: &mut Report) {
        let (same, different) = (grouped(self.same), grouped(self.different.count));
        match (self.different.first, self.crashes.first) {
            (Some(first), _) => report.fail(
                "replay",
                format!("{different} of the runs did not replay as claimed; {first}"),
            ),
            (None, Some(first)) => report.cannot_tell("replay", first),
            _ if complete => report.pass(
                "replay",
                format!(
                    "each whole run's steps, end, score and state follow from its taps ({same} of \
                     them)"
                ),
            ),
            _ => report.cannot_tell("replay", format!("it stopped after {same} runs")),
        }
    }
}
