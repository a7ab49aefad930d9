//! Goes through a bundle's runs: adds them up, and if need be replays and cross-checks them.

use fairplay_io::engine::{Engine, Replayed};
use fairplay_io::unblock;
use fairplay_protocol::{Run, Seeds};

use super::Auditor;
use super::bundle::{self, Runs};
use super::cross_check::CrossCheck;
use super::error::{Error, Unreadable};
use super::origin::{Origin, Stream};
use crate::bundle::{Flaw, Head, OtherFormat};
use crate::facts::{Bundle, OnChain, Replays, RunningTotals, Totals, not_looked_up};

/// How many runs beyond the expected number are read. A hostile bundle may be endless.
const SURPLUS: u64 = 100_000;
/// An engine that has failed on this many runs is not started again.
const MOST_CRASHES: u64 = 3;

/// Replays runs with the auditor's own engine. Nothing from a bundle is ever executed.
pub struct Replayer<'a> {
    engine: &'a Engine,
    pub replays: Replays,
}

impl<'a> Replayer<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        let (different, crashes) = Default::default();
        Self { engine, replays: Replays { engine: engine.hash, same: 0, different, crashes } }
    }

    async fn replay(&mut self, head: &Head, line: u64, run: &Run) {
        let Replays { engine, same, different, crashes } = &mut self.replays;
        let Some(play) = &run.play else { return };
        if !head.admits_engine(*engine) || crashes.count == MOST_CRASHES {
            return;
        }
        // The seeds are worked out here, because those that the bundle states may be false.
        let seeds = Seeds::new(head.open.anchor.hash, head.open.game.salts);
        match self.engine.replay(run, play, seeds).await {
            Ok(Replayed::Same) => *same += 1,
            Ok(Replayed::Differs { field, replayed }) => {
                different.add(line, format_args!("its taps give another {field}: {replayed:.100}"));
            }
            Ok(Replayed::Refused(why)) => {
                different.add(line, format_args!("the engine refuses it: {why:.200}"));
            }
            Err(why) => crashes.add(line, why),
        }
    }
}

impl Origin {
    /// The first line of the bundle that is here.
    pub(super) async fn head(&self) -> Result<Head, Unreadable> {
        let stream = self.open().await?;
        let head = unblock(|| bundle::open(stream).map(|(head, _)| head)).await;
        head.map_err(|flaw| match flaw {
            Flaw::OtherFormat(OtherFormat::Unlabelled(_)) => self.unreadable(flaw).into_refusal(),
            _ => self.unreadable(flaw),
        })
    }
}

impl Auditor {
    /// Reads the bundle at `origin` as far as it can be read. Only a local file that cannot be
    /// opened is an error.
    pub(super) async fn read_bundle(
        &self,
        origin: &Origin,
        on_chain: &OnChain,
        totals: RunningTotals,
        replayer: Option<&mut Replayer<'_>>,
        cross_check: Option<&mut CrossCheck>,
    ) -> Result<Result<Bundle, Flaw>, Error> {
        let opened = match origin.open().await {
            Ok(stream) => unblock(|| bundle::open(stream)).await,
            Err(why) => Err(Flaw::Unavailable(why.into_unknown()?)),
        };
        let (head, runs) = match opened {
            Ok(opened) => opened,
            Err(flaw) => return Ok(Err(flaw)),
        };
        let totals = if head.day == on_chain.day {
            let expected = on_chain.sealed().map_or(head.open.entries, |seal| seal.summary.entries);
            let totals = totals.withholding(head.withheld());
            let has_results =
                on_chain.manifest(&head.manifest).is_some_and(|it| it.results.is_some());
            let cross_check = cross_check.filter(|_| has_results);
            self.add_up(&head, runs, expected, totals, replayer, cross_check).await
        } else {
            not_looked_up().map_err(Flaw::Unavailable)
        };
        Ok(Ok(Bundle { head, totals }))
    }

    async fn add_up(
        &self,
        head: &Head,
        mut runs: Runs<Stream>,
        expected: u64,
        mut totals: RunningTotals,
        mut replayer: Option<&mut Replayer<'_>>,
        mut cross_check: Option<&mut CrossCheck>,
    ) -> Result<Totals, Flaw> {
        loop {
            self.show_progress("Checking runs", totals.entries(), expected);
            let batch;
            (batch, runs) = unblock(move || (runs.next_batch(), runs)).await;
            let Some(batch) = batch? else { return Ok(totals.finish()) };
            for (line, run) in &batch {
                totals.push(run).map_err(|why| Flaw::Unsorted(*line, why))?;
                if let Some(cross_check) = &mut cross_check {
                    cross_check.add_run(run);
                }
                if let Some(replayer) = &mut replayer {
                    replayer.replay(head, *line, run).await;
                }
            }
            if totals.entries() > expected.saturating_add(SURPLUS) {
                return Err(Flaw::TooManyRuns(expected));
            }
        }
    }
}
