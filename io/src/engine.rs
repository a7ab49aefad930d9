//! A replay engine: a child process that says what a run's taps lead to.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fairplay_protocol::{BlockHash, Day, Digest, Height, Play, Run, Seeds, Text};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::{blocking, file};

const LONGEST_ANSWER: u64 = 2 << 20;

/// A program and its arguments. A string is split as a shell would, but no shell runs.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a command, as a string or a list of strings")]
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

/// One engine, whose process is started when it is needed and then kept. It replays one run at a time.
pub struct Engine {
    words: Vec<String>,
    folder: PathBuf,
    file: PathBuf,
    /// The hash of `file` when this was made. A changed file is never run.
    pub hash: Digest,
    timeout: Duration,
    idle: tokio::sync::Mutex<Option<Process>>,
    can_start: AtomicBool,
}

/// What the engine made of a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Replayed {
    /// The taps lead to all that the run claims.
    Same,
    /// The first field that came out differently, and the engine's value for it.
    Differs { field: &'static str, replayed: String },
    /// The run breaks the game's rules, in the engine's words.
    Refused(String),
}

/// Why a command cannot be an engine.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the engine command is empty, or has an unclosed quote")]
    NoCommand,
    #[error(
        "no word of the engine command names a file to hash; give its path, or name the engine file"
    )]
    NoFile,
    #[error(transparent)]
    Unreadable(file::Error),
}

/// The engine crashed, hung or made no sense. That says nothing about the run.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("the replay engine cannot be started: {0}")]
    Start(Arc<io::Error>),
    #[error("the replay engine file has changed since its hash was taken")]
    FileChanged,
    #[error("the replay engine did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the replay engine answered out of turn")]
    OutOfTurn,
    #[error("the replay engine stopped: {0}")]
    Pipe(Arc<io::Error>),
    #[error("the replay engine stopped, or sent an endless line")]
    NoLine,
    #[error("the replay engine gave no valid answer: {0}")]
    Garbled(Arc<serde_json::Error>),
}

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
struct Response {
    id: Option<u64>,
    #[serde(flatten)]
    result: Ending,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected steps, end, score and state, or refused")]
enum Ending {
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
    ) -> Result<Self, LoadError> {
        let words = match command {
            Command::Line(line) => shlex::split(line).unwrap_or_default(),
            Command::Words(words) => words.clone(),
        };
        if words.is_empty() {
            return Err(LoadError::NoCommand);
        }
        let named = || words.iter().map(|word| folder.join(word)).rfind(|path| path.is_file());
        let file = file.map(Path::to_owned).or_else(named).ok_or(LoadError::NoFile)?;
        let unreadable = file::Error::on("read the engine file", &file);
        let hash = hash(&file).map_err(|error| LoadError::Unreadable(unreadable(error)))?;
        Ok(Self {
            words,
            folder: folder.into(),
            file,
            hash,
            timeout,
            idle: Default::default(),
            can_start: true.into(),
        })
    }

    /// Whether the last try to start it worked.
    pub fn can_start(&self) -> bool {
        self.can_start.load(Ordering::Relaxed)
    }

    /// Starts it if it is not running.
    pub async fn ensure_started(&self) -> Result<(), Error> {
        let mut idle = self.idle.lock().await;
        if idle.is_none() {
            *idle = Some(self.start()?);
        }
        Ok(())
    }

    /// Plays the taps of `run` again, and compares the outcome with what it claims.
    pub async fn replay(&self, run: &Run, play: &Play, seeds: Seeds) -> Result<Replayed, Error> {
        let mut idle = self.idle.lock().await;
        // The process is put back only after a whole exchange. A failure, or a caller that gives
        // up, drops it and so kills it. A late answer can then never pass for the next run's.
        let mut process = idle.take().map_or_else(|| self.start(), Ok)?;
        process.requests += 1;
        let id = process.requests;
        let Play { block, hash, path, taps, .. } = play;
        let request = Request { id, day: run.day, block: *block, hash: *hash, seeds, path, taps };
        let response = tokio::time::timeout(self.timeout, process.exchange(&request))
            .await
            .map_err(|_| Error::Timeout(self.timeout))??;
        if response.id.is_some_and(|echoed| echoed != id) || !process.output.buffer().is_empty() {
            return Err(Error::OutOfTurn);
        }
        *idle = Some(process);

        let (steps, end, score, state) = match response.result {
            Ending::Refused { refused } => return Ok(Replayed::Refused(refused)),
            Ending::Played { steps, end, score, state } => (steps, end, score, state),
        };
        let fields = [
            ("score", score.to_string(), run.score.to_string()),
            ("steps", steps.to_string(), play.steps.to_string()),
            ("end", end, play.end.to_string()),
            ("state", state, play.state.to_string()),
        ];
        let difference = fields.into_iter().find(|(_, replayed, claimed)| replayed != claimed);
        Ok(difference
            .map_or(Replayed::Same, |(field, replayed, _)| Replayed::Differs { field, replayed }))
    }

    fn start(&self) -> Result<Process, Error> {
        let started = self.spawn();
        self.can_start.store(started.is_ok(), Ordering::Relaxed);
        started
    }

    fn spawn(&self) -> Result<Process, Error> {
        let cannot = |error: io::Error| Error::Start(error.into());
        if blocking(|| hash(&self.file)).map_err(cannot)? != self.hash {
            return Err(Error::FileChanged);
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
    async fn exchange(&mut self, request: &Request<'_>) -> Result<Response, Error> {
        let stopped = |error: io::Error| Error::Pipe(error.into());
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
            return Err(Error::NoLine);
        }
        serde_json::from_slice(&line).map_err(|error| Error::Garbled(error.into()))
    }
}

fn hash(file: &Path) -> io::Result<Digest> {
    std::fs::read(file).map(|bytes| Digest::of(&bytes))
}
