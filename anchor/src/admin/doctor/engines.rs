//! Whether the replay engines answer, and whether they always answer alike.

use fairplay_io::engine::{self, Engine, Replayed};
use fairplay_protocol::{BlockHash, Height, Play, Run, Seeds, Timestamp};

use super::{Check, Finding};
use crate::config::{Game, Settings};
use crate::daemon::intake::Engines;
use crate::daemon::{self, startup};
use crate::day::DayState;
use crate::store::{self, Store};

const ENGINE: Check = Check("engine");
const REPLAY: Check = Check("replay");

/// How many stored runs each engine is tried on.
const SAMPLES: usize = 5;

/// A run that an engine has accepted.
struct Sample {
    run: Run,
    play: Play,
    seeds: Seeds,
}

pub async fn check(settings: &Settings, now: Timestamp) -> Vec<Finding> {
    let fix = match settings.game.engine_module {
        Some(_) => "correct game.engine_module, and have Node.js 20 or later on the PATH",
        None => "correct game.engine, and try its command by hand in the settings' folder",
    };
    // A database that cannot be read has a finding of its own.
    let store = Store::open(settings).ok();
    let engines = match start(settings, store.as_ref()).await {
        Ok(engines) => engines,
        Err(error) => return vec![ENGINE.fail(error, fix)],
    };
    let days = store.as_ref().and_then(|store| store.published_days().ok()).unwrap_or_default();
    let is_needed = |engine: &&Engine| days.iter().any(|day| day.needs_engine(engine.hash));

    let mut findings = Vec::new();
    for engine in engines.configured().chain(engines.earlier_modules().iter().filter(is_needed)) {
        if let Err(error) = ask_without_taps(engine, &settings.game, now).await {
            return vec![ENGINE.fail(error, fix)];
        }
        findings
            .push(ENGINE.ok(format_args!("it answers, and its file's hash is {}", engine.hash)));
        match store.as_ref().map(|store| samples(store, &days, engine)) {
            Some(Ok(samples)) if !samples.is_empty() => {
                findings.push(replay_twice(engine, &samples).await);
            }
            Some(Err(error)) => findings.push(REPLAY.warn(error, "run `fairplay check`")),
            _ => {}
        }
    }
    findings
}

async fn start(settings: &Settings, store: Option<&Store>) -> Result<Engines, daemon::Error> {
    let mut engines = Engines::new(&settings.game, &settings.folder)?;
    if let Some(store) = store {
        engines.add_earlier_modules(store, &settings.game)?;
        startup::check_engines(store, &engines).await?;
    }
    startup::public_engine(&engines, &settings.game)?;
    Ok(engines)
}

/// A refusal is as good an answer as any.
async fn ask_without_taps(
    engine: &Engine,
    game: &Game,
    now: Timestamp,
) -> Result<(), engine::Error> {
    let hash = BlockHash::from_bytes([0; 32]);
    let [path, end, state, taps] = [""; 4].map(|text| text.parse().expect("it has no `|`"));
    let play =
        Play { block: Height::new(0), hash, path, steps: Default::default(), end, state, taps };
    let day = now.day();
    let score = Default::default();
    let fingerprint = play.fingerprint(&game.id, day, score);
    let run = Run { fingerprint, day, score, player: None, play: None };
    engine.replay(&run, &play, Seeds::new(hash, game.salts())).await.map(drop)
}

/// The best runs of the newest days that name `engine`. Those are the ones that players will check.
fn samples(store: &Store, days: &[DayState], engine: &Engine) -> store::Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for state in days.iter().rev().filter(|state| state.engine() == Some(engine.hash)) {
        let Some(opening) = state.opening().filter(|_| samples.len() < SAMPLES) else { break };
        let ranks = store.ranking(state.day(), None, SAMPLES - samples.len())?;
        let best: Vec<_> = ranks.iter().map(|rank| rank.fingerprint).collect();
        for mut run in store.runs(state, &best)?.into_iter().map(|stored| stored.run) {
            samples.extend(run.play.take().map(|play| Sample {
                run,
                play,
                seeds: opening.seeds(),
            }));
        }
    }
    Ok(samples)
}

async fn replay_twice(engine: &Engine, samples: &[Sample]) -> Finding {
    let fix = "make the answer depend on the request alone: no random numbers, clock, files or \
               state from earlier runs. Until then, audits of these days can fail";
    let both = async {
        let first = replay_anew(engine, samples.iter()).await?;
        // The other order also shows an answer that depends on the runs before it.
        let second = replay_anew(engine, samples.iter().rev()).await?;
        Ok::<_, engine::Error>(first.into_iter().zip(second.into_iter().rev()))
    };
    let answers = match both.await {
        Ok(answers) => answers,
        Err(error) => {
            return REPLAY.warn(format_args!("on a run that it once accepted, {error}"), fix);
        }
    };
    for (Sample { run, .. }, (first, second)) in samples.iter().zip(answers) {
        let what = match (&first, first == second) {
            (Replayed::Same, true) => continue,
            (_, true) => format!("no longer replays as it is stored: it gets {}", describe(&first)),
            (_, false) => {
                format!("gets two answers: {}, and then {}", describe(&first), describe(&second))
            }
        };
        return REPLAY.warn(format_args!("the run {} of {} {what}", run.fingerprint, run.day), fix);
    }
    REPLAY.ok(format_args!("two processes each gave the stored outcome; runs: {}", samples.len()))
}

/// Replays `samples` in a new process.
async fn replay_anew(
    engine: &Engine,
    samples: impl Iterator<Item = &Sample>,
) -> Result<Vec<Replayed>, engine::Error> {
    engine.stop();
    let mut answers = Vec::new();
    for Sample { run, play, seeds } in samples {
        answers.push(engine.replay(run, play, *seeds).await?);
    }
    Ok(answers)
}

fn describe(answer: &Replayed) -> String {
    let quoted = |text: &str| format!("{:?}", format!("{text:.100}"));
    match answer {
        Replayed::Same => "the stored outcome".into(),
        Replayed::Differs { field, replayed } => format!("the {field} {}", quoted(replayed)),
        Replayed::Refused(why) => format!("the refusal {}", quoted(why)),
    }
}
