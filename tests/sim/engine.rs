//! A replay engine's process. The daemon talks to it in real lines, through a pipe in memory.

use std::time::Duration;

use fairplay_io::engine::{Engine, Error, Launcher, Pipes};
use fairplay_protocol::Digest;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::faults::Fault;
use crate::world::{Env, Shared};

/// How often the daemon looks at it. Its own one second would only repeat idle looks.
pub const WATCH_INTERVAL: Duration = Duration::from_secs(5 * 60);

/// The game's one rule: a run's taps are a number, which decides its score.
pub fn score(taps: u64) -> u64 {
    taps % 20
}

/// The taps of the run that kills the engine now, if one does.
pub fn deadly_taps(env: &Env) -> Option<u64> {
    env.active(Fault::RunKillsEngine).map(|episode| episode.roll)
}

pub fn hash() -> Digest {
    Digest::of(b"an engine")
}

pub fn engine(world: &Shared) -> Engine {
    Engine::over(hash(), Model(world.clone()), Duration::from_secs(5))
        .with_workers(2.try_into().unwrap())
}

struct Model(Shared);

impl Launcher for Model {
    fn launch(&self) -> Result<Pipes, Error> {
        let (ours, theirs) = tokio::io::duplex(4096);
        tokio::spawn(serve(self.0.clone(), theirs));
        let (output, input) = tokio::io::split(ours);
        Ok(Pipes { input: Box::new(input), output: Box::new(output), child: None })
    }
}

/// Returning is the process's exit.
async fn serve(world: Shared, pipe: DuplexStream) {
    const AT_START: u64 = 0;
    const HANGS: u64 = 1;
    let death = || world.get().env.strikes(Fault::EngineDies, None).map(|episode| episode.roll % 3);
    if death() == Some(AT_START) {
        return;
    }
    let mut lines = BufReader::new(pipe).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let request: Value = serde_json::from_str(&line).unwrap();
        let taps = request["taps"].as_str().unwrap().parse().ok();
        match death() {
            Some(HANGS) => continue,
            Some(_) => return,
            None if taps.is_some() && deadly_taps(&world.get().env) == taps => {
                return world.get().env.weather.count(Fault::RunKillsEngine, None);
            }
            None => {}
        }
        let answer = match taps.map(score) {
            Some(score) => {
                json!({"id": request["id"], "steps": 1, "end": "", "score": score, "state": ""})
            }
            None => json!({"id": request["id"], "refused": "its taps are no number"}),
        };
        let _ = lines.get_mut().write_all(format!("{answer}\n").as_bytes()).await;
    }
}
