//! A replay engine: child processes that say what a run's taps lead to.

mod file;
mod module;
mod pool;
mod process;
mod program;
mod wire;

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::{Digest, Play, Run, Seeds, json};

pub use file::{LARGEST_FILE, LoadError, read_file};
use module::{Host, Source};
pub use pool::MOST_ASIDE;
use pool::{Pool, Turn};
pub use process::Pipes;
use process::Process;
use program::Program;
pub use program::{Command, Running};

/// One engine, whose processes are started when they are needed and then kept.
pub struct Engine {
    /// The hash of its file.
    pub hash: Digest,
    /// Where that file was read from, if it was on disk.
    pub file: Option<PathBuf>,
    launcher: Box<dyn Launcher>,
    /// What each new process must be given to load, if this is a module.
    module: Option<Source>,
    timeout: Duration,
    pool: Pool,
}

/// Starts an engine's process. The simulation has one of its own.
pub trait Launcher: Send + Sync {
    fn launch(&self) -> Result<Pipes, Error>;

    /// Fails if what it would start is no longer the engine that it was made for.
    fn require_unchanged(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// A run to replay.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub run: &'a Run,
    pub play: &'a Play,
    pub seeds: Seeds,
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

impl Error {
    /// Whether it came while the engine had a run, which may thus have caused it.
    pub fn is_during_replay(&self) -> bool {
        use Error::*;
        matches!(self, Timeout(_) | OutOfTurn | Pipe(_) | NoLine | Garbled(_))
    }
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
        let pool = Pool::new(NonZeroUsize::MIN);
        Self { hash, file: None, launcher, module: None, timeout, pool }
    }

    /// Lets it replay in so many processes at once, instead of one.
    pub fn with_workers(self, workers: NonZeroUsize) -> Self {
        Self { pool: Pool::new(workers), ..self }
    }

    pub fn workers(&self) -> NonZeroUsize {
        self.pool.size
    }

    /// How many runs to give [`Engine::replay_together`] at a time, at the engine's present pace.
    pub fn turn_length(&self) -> usize {
        self.pool.turn_length()
    }

    pub fn is_module(&self) -> bool {
        self.module.is_some()
    }

    /// Starts it if it is not running, and says how long it has been. If it has ended by itself
    /// since the last call, that is an error, and the next call starts it again.
    pub async fn keep_running(&self) -> Result<Duration, Error> {
        let _turn = self.pool.turn().await;
        let mut process = self.or_start(self.pool.take()).await?;
        process.uptime().inspect(|_| self.pool.keep(process))
    }

    /// Fails if its program cannot be started at all, or its module cannot be loaded.
    pub async fn ensure_started(&self) -> Result<(), Error> {
        let _turn = self.pool.turn().await;
        self.or_start(self.pool.take()).await.map(|process| self.pool.keep(process))
    }

    /// Ends the processes that are not at work, so that the next replay gets a new one.
    pub fn stop(&self) {
        self.pool.stop_idle();
    }

    /// Plays the taps of `run` again, and compares the outcome with what it claims.
    pub async fn replay(&self, run: &Run, play: &Play, seeds: Seeds) -> Result<Replayed, Error> {
        only(self.replay_together(&[Job { run, play, seeds }]).await)
    }

    /// As [`Engine::replay`], in a new process that is no worker and is not kept. So the run can
    /// neither delay others nor suffer from what they have done to a process.
    pub async fn replay_apart(&self, job: Job<'_>) -> Result<Replayed, Error> {
        self.apart(job, self.time_to_start()).await
    }

    /// As [`Engine::replay_apart`], with no extra time for the start. So an answer also shows that
    /// the start does not eat into the time of a run that is replayed apart.
    pub async fn replay_apart_promptly(&self, job: Job<'_>) -> Result<Replayed, Error> {
        self.apart(job, Duration::ZERO).await
    }

    async fn apart(&self, job: Job<'_>, to_start: Duration) -> Result<Replayed, Error> {
        let (mut turn, mut replayed) = (self.pool.turn_apart(), Vec::new());
        let result = self.take_turn(&mut turn, None, &[job], to_start, &mut replayed).await;
        only((replayed, result.err()))
    }

    /// A module says when it has loaded. A command does not, so its first answer may be this late.
    fn time_to_start(&self) -> Duration {
        if self.is_module() { Duration::ZERO } else { self.timeout }
    }

    /// Replays `jobs` in their order, without waiting for one answer before the next request. It
    /// ends at the first that the engine fails on, and gives the error beside the outcomes so far.
    pub async fn replay_together(&self, jobs: &[Job<'_>]) -> (Vec<Replayed>, Option<Error>) {
        let mut replayed = Vec::with_capacity(jobs.len());
        let mut at_once = jobs.len();
        while replayed.len() < jobs.len() {
            let next = &jobs[replayed.len()..][..at_once];
            let mut turn = self.pool.turn().await;
            // A process that has died while it was idle is no fault of these runs.
            let idle = std::iter::from_fn(|| self.pool.take())
                .find_map(|mut process| process.uptime().is_ok().then_some(process));
            match self.take_turn(&mut turn, idle, next, self.time_to_start(), &mut replayed).await {
                Ok(process) => self.pool.keep(process),
                // A crash can take answers with it that were not written out yet. Only one run at
                // a time shows which of them it came with.
                Err(error) if at_once > 1 && !matches!(error, Error::Timeout(_)) => at_once = 1,
                Err(error) => return (replayed, Some(error)),
            }
        }
        (replayed, None)
    }

    async fn take_turn(
        &self,
        turn: &mut Turn<'_>,
        idle: Option<Process>,
        jobs: &[Job<'_>],
        to_start: Duration,
        replayed: &mut Vec<Replayed>,
    ) -> Result<Process, Error> {
        let mut process = self.or_start(idle).await?;
        let (was_new, mut answers) = (process.is_new(), Vec::with_capacity(jobs.len()));
        let result = process.replay(jobs, (self.timeout, to_start), turn, &mut answers).await;
        if was_new && !answers.is_empty() {
            // An interpreter reads the file a moment after its start, and an edit may come between.
            self.launcher.require_unchanged()?;
        }
        replayed.append(&mut answers);
        result.map(|()| process)
    }

    async fn or_start(&self, running: Option<Process>) -> Result<Process, Error> {
        if let Some(process) = running {
            return Ok(process);
        }
        self.launcher.require_unchanged()?;
        let mut process = Process::new(self.launcher.launch()?);
        if let Some(source) = &self.module {
            let text = source().map_err(|error| Error::Start(error.into()))?;
            module::load(&mut process, &text, self.timeout).await?;
        }
        Ok(process)
    }
}

/// What became of a single job.
fn only((mut replayed, error): (Vec<Replayed>, Option<Error>)) -> Result<Replayed, Error> {
    error.map_or_else(|| Ok(replayed.pop().expect("a job without an error has an outcome")), Err)
}
