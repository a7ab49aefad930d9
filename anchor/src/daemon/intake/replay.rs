//! Putting a request's runs to their engines, a turn at a time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};

use fairplay_io::engine::{self, Engine, Job, Replayed};
use fairplay_protocol::{Day, Digest, Run, Seeds};
use futures_util::{Stream, StreamExt, stream};

use super::refusal::EngineFault;
use super::suspects::Standing;
use super::{Intake, Refusal, Step};

/// After this many failures in a row, the rest of a request is not put to the engine.
const MOST_FAILURES: u32 = 3;

/// A run that waits for its engine.
pub(super) struct Due {
    pub run: Run,
    pub engine: Digest,
    pub seeds: Seeds,
}

impl Due {
    fn job(&self) -> Job<'_> {
        let play = self.run.play.as_ref().expect("only whole runs become due");
        Job { run: &self.run, play, seeds: self.seeds }
    }
}

type Verdict = Result<(), Refusal>;

impl Intake {
    /// Gives `steps` back in parts and in their order, as soon as none of a part is due any more.
    pub(super) fn replay<'a>(
        &'a self,
        steps: Vec<Step>,
        failures: &'a AtomicU32,
    ) -> impl Stream<Item = Vec<Step>> + 'a {
        let engines = &self.watch.engines;
        let workers = engines.all().map(|engine| engine.workers().get()).max().unwrap_or(1);
        let mut steps = VecDeque::from(steps);
        let parts = std::iter::from_fn(move || {
            let length = self.next_part(&steps);
            (length > 0).then(|| steps.drain(..length).collect())
        });
        // With twice as many parts under way, each worker finds its next turn waiting.
        stream::iter(parts).map(|part| self.replay_part(part, failures)).buffered(2 * workers)
    }

    /// How many of `steps` make one turn: runs of one day, or a single one that has failed before.
    fn next_part(&self, steps: &VecDeque<Step>) -> usize {
        let mut due = steps.iter().enumerate().filter_map(|(i, step)| Some((i, step.due()?)));
        let Some((_, first)) = due.next() else { return steps.len() };
        let is_clear =
            |due: &Due| self.watch.suspects.standing(due.run.fingerprint) == Standing::Clear;
        let engine = self.watch.engines.find(first.engine).filter(|_| is_clear(first));
        let length = engine.map_or(1, Engine::turn_length);
        let beyond = (1..).zip(due).find(|(count, (_, it))| {
            *count == length || it.run.day != first.run.day || !is_clear(it)
        });
        beyond.map_or(steps.len(), |(_, (index, _))| index)
    }

    async fn replay_part(&self, part: Vec<Step>, failures: &AtomicU32) -> Vec<Step> {
        let due: Vec<_> = part.iter().filter_map(Step::due).collect();
        let mut verdicts = self.verdicts(&due, failures).await.into_iter();
        let advance = |step| match step {
            Step::Due(Due { run, .. }) => match verdicts.next().expect("each has a verdict") {
                Ok(()) => Step::Ready { run, receipt: None },
                Err(refusal) => {
                    if let Refusal::Engine(_) = refusal {
                        self.refund(&run);
                    }
                    Step::Decided(Err(refusal))
                }
            },
            other => other,
        };
        part.into_iter().map(advance).collect()
    }

    async fn verdicts(&self, due: &[&Due], failures: &AtomicU32) -> Vec<Verdict> {
        let Some(first) = due.first() else { return Vec::new() };
        let day = first.run.day;
        let Some(engine) = self.watch.engines.find(first.engine) else {
            return vec![Err(EngineFault::Missing(day).into()); due.len()];
        };
        let jobs: Vec<_> = due.iter().map(|due| due.job()).collect();
        match (self.watch.suspects.standing(first.run.fingerprint), &jobs[..]) {
            (Standing::Refused, [_]) => vec![Err(Refusal::ReplayFails)],
            (Standing::Suspect, [job]) => vec![self.try_apart(engine, *job, failures).await],
            _ => self.try_together(engine, day, &jobs, failures).await,
        }
    }

    async fn try_together(
        &self,
        engine: &Engine,
        day: Day,
        jobs: &[Job<'_>],
        failures: &AtomicU32,
    ) -> Vec<Verdict> {
        let mut verdicts = Vec::with_capacity(jobs.len());
        while verdicts.len() < jobs.len() && failures.load(Ordering::Relaxed) < MOST_FAILURES {
            let (replayed, error) = engine.replay_together(&jobs[verdicts.len()..]).await;
            if !replayed.is_empty() {
                failures.store(0, Ordering::Relaxed);
                self.watch.answered(engine, day);
            }
            verdicts.extend(replayed.into_iter().map(verdict));
            if let Some(error) = error {
                let run = jobs[verdicts.len()].run;
                if failures.fetch_add(1, Ordering::Relaxed) == 0 {
                    tracing::warn!(fingerprint = %run.fingerprint, "{error}; it will be restarted");
                }
                verdicts.push(Err(self.turn_away(run, error)));
            }
        }
        verdicts.resize(jobs.len(), Err(EngineFault::KeepsFailing.into()));
        verdicts
    }

    async fn try_apart(&self, engine: &Engine, job: Job<'_>, failures: &AtomicU32) -> Verdict {
        let (suspects, Run { fingerprint, day, .. }) = (&self.watch.suspects, job.run);
        if failures.load(Ordering::Relaxed) >= MOST_FAILURES {
            return Err(EngineFault::KeepsFailing.into());
        }
        let Some(_trial) = suspects.begin_trial().await else {
            failures.fetch_add(1, Ordering::Relaxed);
            return Err(EngineFault::AnotherIsTried.into());
        };
        let error = match engine.replay_apart(job).await {
            Ok(replayed) => {
                suspects.clear(*fingerprint);
                self.watch.answered(engine, *day);
                return verdict(replayed);
            }
            Err(error) => error,
        };
        if !error.is_during_replay() || !self.watch.is_well_apart(engine, *day).await {
            return Err(self.turn_away(job.run, error));
        }
        if suspects.strike(*fingerprint) != Standing::Refused {
            return Err(EngineFault::from(error).into());
        }
        tracing::warn!(%fingerprint, "a run is refused, because each time {error}");
        Err(Refusal::ReplayFails)
    }

    /// Its sender is told to try again, so its day must wait for that.
    fn turn_away(&self, run: &Run, error: engine::Error) -> Refusal {
        self.watch.failed(run, &error);
        EngineFault::from(error).into()
    }
}

fn verdict(replayed: Replayed) -> Verdict {
    match replayed {
        Replayed::Same => Ok(()),
        Replayed::Differs { field, replayed } => Err(Refusal::Mismatch { field, replayed }),
        Replayed::Refused(why) => Err(Refusal::Replay(why)),
    }
}
