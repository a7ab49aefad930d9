//! Starting an engine's program.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use fairplay_protocol::Digest;
use serde::Deserialize;
use tokio::process::Child;

use super::{Error, Launcher, LoadError, Pipes};
use crate::{blocking, file};

/// A program and its arguments. A string is split as a shell would, but no shell runs.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a command, as a string or a list of strings")]
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

pub(super) struct Program {
    words: Vec<String>,
    folder: PathBuf,
    pub file: PathBuf,
    /// The hash of `file` when this was made. A changed file is never run.
    pub hash: Digest,
}

impl Program {
    pub fn new(command: &Command, file: Option<&Path>, folder: &Path) -> Result<Self, LoadError> {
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
        Ok(Self { words, folder: folder.into(), file, hash })
    }
}

impl Launcher for Program {
    fn launch(&self) -> Result<Pipes, Error> {
        let cannot = |error: io::Error| Error::Start(error.into());
        let local = self.folder.join(&self.words[0]);
        let program = if local.is_file() {
            std::path::absolute(local).map_err(cannot)?
        } else {
            self.words[0].clone().into()
        };
        let mut command = tokio::process::Command::new(program);
        spawn(command.args(&self.words[1..]).current_dir(&self.folder)).map_err(cannot)
    }

    fn require_unchanged(&self) -> Result<(), Error> {
        let found = blocking(|| hash(&self.file)).map_err(|error| Error::Start(error.into()))?;
        if found == self.hash { Ok(()) } else { Err(Error::FileChanged) }
    }
}

/// An engine's process. Dropping this ends it, with all the processes that it has started.
pub struct Running {
    _program: Child,
    _keeper: Option<Child>,
}

/// Starts the leader of a new process group, which kills that group once its input is closed.
///
/// The system closes that input however we end. So no engine outlives us, not even after SIGKILL,
/// or after a Ctrl-C, which does not reach another group.
fn spawn_keeper() -> io::Result<Child> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", "read _; kill -s KILL 0"]).env_clear().process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

pub(super) fn spawn(command: &mut tokio::process::Command) -> io::Result<Pipes> {
    // Our settings may be in the environment, passwords included.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("FAIRPLAY_"))
    {
        command.env_remove(name);
    }
    // A system without a shell has no `sh engine.sh` or `npm start` that could leave children.
    let keeper = spawn_keeper().ok();
    if let Some(leader) = keeper.as_ref().and_then(Child::id) {
        command.process_group(leader.cast_signed());
    }
    let mut child =
        command.kill_on_drop(true).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let child = Some(Running { _program: child, _keeper: keeper });
    Ok(Pipes { input: Box::new(input), output: Box::new(output), child })
}

fn hash(file: &Path) -> io::Result<Digest> {
    std::fs::read(file).map(|bytes| Digest::of(&bytes))
}
