//! A replay engine: a child process that says what a run's taps lead to.

mod file;
mod module;
mod program;
mod wire;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::{Digest, Play, Run, Seeds, json};
use futures_util::FutureExt;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::time::Instant;

pub use file::{LARGEST_FILE, LoadError, read_file};
use module::{Host, Source};
pub use program::Command;
use program::Program;
use wire::{Answer, Request};

const LONGEST_ANSWER: u64 = 2 << 20;

/// One engine, whose process is started when it is needed and then kept. It replays one run at a time.
pub struct Engine {
    /// The hash of its file.
    pub hash: Digest,
    /// Where that file was read from, if it was on disk.
    pub file: Option<PathBuf>,
    launcher: Box<dyn Launcher>,
    /// What each new process must be given to load, if this is a module.
    module: Option<Source>,
    timeout: Duration,
    idle: tokio::sync::Mutex<Option<Process>>,
}

/// Starts an engine's process. The simulation has one of its own.
pub trait Launcher: Send + Sync {
    fn launch(&self) -> Result<Pipes, Error>;

    /// Fails if what it would start is no longer the engine that it was made for.
    fn require_unchanged(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// The standard input and output of a process that has just started.
pub struct Pipes {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Box<dyn AsyncRead + Send + Unpin>,
    /// Dropping it kills the process.
    pub child: Option<Child>,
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

/// The engine crashed, hung or made no sense. That says nothing about the run.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("the replay engine cannot be started: {0}")]
    Start(Arc<io::Error>),
    #[error("the replay engine is a module, which needs Node.js, but `node` cannot be run: {0}")]
    NoNode(Arc<io::Error>),
    #[error("the replay engine's module cannot be used: {0}")]
    Unfit(String),
    #[error("the replay engine file has changed since its hash was taken")]
    FileChanged,
    #[error("the replay engine exits without being asked anything")]
    Exited,
    #[error("the replay engine did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the replay engine answered out of turn")]
    OutOfTurn,
    #[error("the replay engine stopped: {0}")]
    Pipe(Arc<io::Error>),
    #[error("the replay engine stopped, or sent an endless line")]
    NoLine,
    #[error("the replay engine gave no valid answer: {0}")]
    Garbled(json::Error),
}

struct Process {
    _child: Option<Child>,
    input: Box<dyn AsyncWrite + Send + Unpin>,
    output: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    started: Instant,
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
        let program = Program::new(command, file, folder)?;
        Ok(Self { file: Some(program.file.clone()), ..Self::over(program.hash, program, timeout) })
    }

    /// The module in `file`. That is read once, so the bytes that run are those that were hashed.
    pub fn from_module(file: &Path, timeout: Duration) -> Result<Self, LoadError> {
        let text = module::read(file)?;
        let hash = Digest::of(text.as_bytes());
        let engine = Self::from_kept_module(hash, move || Ok(text.clone()), timeout);
        Ok(Self { file: Some(file.into()), ..engine })
    }

    /// A module that is kept elsewhere until it is needed. `text` must give only what has `hash`.
    pub fn from_kept_module(
        hash: Digest,
        text: impl Fn() -> io::Result<Arc<str>> + Send + Sync + 'static,
        timeout: Duration,
    ) -> Self {
        Self { module: Some(Box::new(text)), ..Self::over(hash, Host, timeout) }
    }

    /// An engine whose processes come from any `launcher`.
    pub fn over(hash: Digest, launcher: impl Launcher + 'static, timeout: Duration) -> Self {
        let launcher = Box::new(launcher);
        Self { hash, file: None, launcher, module: None, timeout, idle: Default::default() }
    }

    pub fn is_module(&self) -> bool {
        self.module.is_some()
    }

    /// Starts it if it is not running, and says how long it has been. If it has ended by itself
    /// since the last call, that is an error, and the next call starts it again.
    pub async fn keep_running(&self) -> Result<Duration, Error> {
        let mut idle = self.idle.lock().await;
        let mut process = self.or_start(idle.take()).await?;
        match process.output.fill_buf().now_or_never() {
            None => Ok(idle.insert(process).started.elapsed()),
            Some(Ok([_, ..])) => Err(Error::OutOfTurn),
            Some(_) => Err(Error::Exited),
        }
    }

    /// Fails if its program cannot be started at all, or its module cannot be loaded.
    pub async fn ensure_started(&self) -> Result<(), Error> {
        let mut idle = self.idle.lock().await;
        *idle = Some(self.or_start(idle.take()).await?);
        Ok(())
    }

    /// Ends its process, so that the next replay gets a new one.
    pub async fn stop(&self) {
        *self.idle.lock().await = None;
    }

    /// Plays the taps of `run` again, and compares the outcome with what it claims.
    pub async fn replay(&self, run: &Run, play: &Play, seeds: Seeds) -> Result<Replayed, Error> {
        let mut idle = self.idle.lock().await;
        // The process is put back only after a whole exchange. A failure, or a caller that gives
        // up, drops it and so kills it. A late answer can then never pass for the next run's.
        let mut process = self.or_start(idle.take()).await?;
        process.requests += 1;
        let id = process.requests;
        let Play { block, hash, path, taps, .. } = play;
        let request = Request { id, day: run.day, block: *block, hash: *hash, seeds, path, taps };
        let line = tokio::time::timeout(self.timeout, process.exchange(&request))
            .await
            .map_err(|_| Error::Timeout(self.timeout))??;
        let answer = Answer::parse(&line)?;
        if answer.id.is_some_and(|echoed| echoed != id) || !process.output.buffer().is_empty() {
            return Err(Error::OutOfTurn);
        }
        if id == 1 {
            // An interpreter reads the file a moment after its start, and an edit may come between.
            self.launcher.require_unchanged()?;
        }
        *idle = Some(process);
        Ok(answer.judge(run, play))
    }

    async fn or_start(&self, running: Option<Process>) -> Result<Process, Error> {
        if let Some(process) = running {
            return Ok(process);
        }
        self.launcher.require_unchanged()?;
        let Pipes { input, output, child } = self.launcher.launch()?;
        let output = BufReader::new(output);
        let mut process =
            Process { _child: child, input, output, started: Instant::now(), requests: 0 };
        if let Some(source) = &self.module {
            let text = source().map_err(|error| Error::Start(error.into()))?;
            module::load(&mut process, &text, self.timeout).await?;
        }
        Ok(process)
    }
}

impl Process {
    /// Sends one line of JSON, and reads one line.
    async fn exchange(&mut self, request: &impl Serialize) -> Result<Vec<u8>, Error> {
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
        Ok(line)
    }
}
