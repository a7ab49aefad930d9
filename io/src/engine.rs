//! A replay engine: a child process that says what a run's taps lead to.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fairplay_protocol::{BlockHash, Day, Digest, Height, Play, Run, Seeds, Text};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::exit::Usage;
use crate::settings::Command;

const LONGEST_ANSWER: u64 = 2 << 20;

pub struct Engine {
    words: Vec<String>,
    folder: PathBuf,
    file: PathBuf,
    /// The hash of `file` when this was made. A changed file is never run.
    pub hash: Digest,
    timeout: Duration,
    idle: tokio::sync::Mutex<Option<Process>>,
    starts: AtomicBool,
}

/// What the engine made of a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Same,
    Differs { field: &'static str, replayed: String },
    Refused(String),
}

/// The engine crashed, hung or made no sense. That says nothing about the run.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the replay engine {0}")]
pub struct EngineError(pub String);

#[derive(Serialize)]
struct Request<'a> {
    id: u64,
    day: Day,
    block: Height,
    hash: BlockHash,
    #[serde(flatten)]
    seeds: Seeds,
    path: &'a Text,
    taps: &'a Text,
}

#[derive(Deserialize)]
struct Answer {
    id: Option<u64>,
    #[serde(flatten)]
    result: Replayed,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected steps, end, score and state, or refused")]
enum Replayed {
    Refused { refused: String },
    Played { steps: u64, end: String, score: u64, state: String },
}

struct Process {
    /// Dropping it kills the engine.
    _child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Engine {
    /// `command` runs in `folder`. Its file is `file`, or else the last word that names one.
    pub fn new(
        command: &Command,
        file: Option<&Path>,
        folder: &Path,
        timeout: Duration,
    ) -> Result<Self, Usage> {
        let words = match command {
            Command::Line(line) => shlex::split(line).unwrap_or_default(),
            Command::Words(words) => words.clone(),
        };
        if words.is_empty() {
            return Err(Usage("the engine command is empty, or has an unclosed quote".into()));
        }
        let named = || words.iter().map(|word| folder.join(word)).rfind(|path| path.is_file());
        let file = file.map(Path::to_owned).or_else(named).ok_or_else(|| {
            Usage("no word of the engine command names a file to hash; give its path, or name the engine file".into())
        })?;
        let hash = hash(&file).map_err(|error| {
            Usage(format!("cannot read the engine file {}: {error}", file.display()))
        })?;
        Ok(Self {
            words,
            folder: folder.into(),
            file,
            hash,
            timeout,
            idle: Default::default(),
            starts: true.into(),
        })
    }

    /// Whether the last try to start it worked.
    pub fn starts(&self) -> bool {
        self.starts.load(Ordering::Relaxed)
    }

    /// Starts it if it is not running.
    pub async fn ensure_started(&self) -> Result<(), EngineError> {
        let mut idle = self.idle.lock().await;
        if idle.is_none() {
            *idle = Some(self.start()?);
        }
        Ok(())
    }

    pub async fn replay(
        &self,
        run: &Run,
        play: &Play,
        seeds: Seeds,
    ) -> Result<Verdict, EngineError> {
        let mut idle = self.idle.lock().await;
        // The process goes back only after a whole exchange. So a failure, or a caller that gives
        // up, kills it, and no answer can be taken for the next run's.
        let mut process = idle.take().map_or_else(|| self.start(), Ok)?;
        process.requests += 1;
        let (id, Play { block, hash, path, taps, .. }) = (process.requests, play);
        let request = Request { id, day: run.day, block: *block, hash: *hash, seeds, path, taps };
        let answer = tokio::time::timeout(self.timeout, process.exchange(&request))
            .await
            .map_err(|_| EngineError(format!("did not answer within {:?}", self.timeout)))??;
        if answer.id.is_some_and(|echoed| echoed != id) || !process.output.buffer().is_empty() {
            return Err(EngineError("answered out of turn".into()));
        }
        *idle = Some(process);

        let (steps, end, score, state) = match answer.result {
            Replayed::Refused { refused } => return Ok(Verdict::Refused(refused)),
            Replayed::Played { steps, end, score, state } => (steps, end, score, state),
        };
        let fields = [
            ("score", score.to_string(), run.score.to_string()),
            ("steps", steps.to_string(), play.steps.to_string()),
            ("end", end, play.end.to_string()),
            ("state", state, play.state.to_string()),
        ];
        let difference = fields.into_iter().find(|(_, replayed, claimed)| replayed != claimed);
        Ok(difference
            .map_or(Verdict::Same, |(field, replayed, _)| Verdict::Differs { field, replayed }))
    }

    fn start(&self) -> Result<Process, EngineError> {
        let started = self.spawn();
        self.starts.store(started.is_ok(), Ordering::Relaxed);
        started
    }

    fn spawn(&self) -> Result<Process, EngineError> {
        let cannot = |error: std::io::Error| EngineError(format!("cannot be started: {error}"));
        if crate::blocking::blocking(|| hash(&self.file)).map_err(cannot)? != self.hash {
            return Err(EngineError("file has changed since its hash was taken".into()));
        }
        let local = self.folder.join(&self.words[0]);
        let program = if local.is_file() {
            std::path::absolute(local).map_err(cannot)?
        } else {
            self.words[0].clone().into()
        };
        let mut command = tokio::process::Command::new(program);
        // Our settings may be in the environment, passwords included.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("FAIRPLAY_"))
        {
            command.env_remove(name);
        }
        command.args(&self.words[1..]).current_dir(&self.folder).kill_on_drop(true);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Process { _child: child, input, output: BufReader::new(output), requests: 0 })
    }
}

impl Process {
    async fn exchange(&mut self, request: &Request<'_>) -> Result<Answer, EngineError> {
        let stopped = |error: std::io::Error| EngineError(format!("stopped: {error}"));
        let mut line = serde_json::to_vec(request).expect("a request has only string keys");
        line.push(b'\n');
        self.input.write_all(&line).await.map_err(stopped)?;
        line.clear();
        (&mut self.output)
            .take(LONGEST_ANSWER)
            .read_until(b'\n', &mut line)
            .await
            .map_err(stopped)?;
        if line.last() != Some(&b'\n') {
            return Err(EngineError("stopped, or sent an endless line".into()));
        }
        serde_json::from_slice(&line)
            .map_err(|error| EngineError(format!("gave no valid answer: {error}")))
    }
}

fn hash(file: &Path) -> std::io::Result<Digest> {
    std::fs::read(file).map(|bytes| Digest::of(&bytes))
}
