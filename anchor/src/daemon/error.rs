//! Why the daemon does not start, or stops.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use fairplay_io::{engine, joined};
use fairplay_protocol::{Day, Digest};
use tokio::task::JoinError;

use crate::config::{self, secrets};
use crate::store::{self, Difference};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] config::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(
        "another fairplay is already using {}; one daemon may run on a data folder",
        .0.display()
    )]
    FolderInUse(PathBuf),
    #[error(
        "replicas must agree, but {}. Copy the others' settings, or change them for all with \
         `fairplay run --adopt-settings`",
        joined(.0)
    )]
    ReplicasDisagree(Vec<Difference>),
    #[error("another replica has adopted new settings, so this one stops: {}", joined(.0))]
    Outdated(Vec<Difference>),
    #[error(
        "game.engine: {day} is open with the engine file {hash}. Keep that engine, in \
         game.retired_engines if you are replacing it, until the day is frozen. If it is a \
         module, start once with it as game.engine_module"
    )]
    EngineMissing { day: Day, hash: Digest },
    #[error("{setting}: {cause}")]
    Engine { setting: &'static str, cause: engine::Error },
    #[error("http.listen: cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot handle signals: {0}")]
    Signals(io::Error),
    #[error("cannot start threads: {0}")]
    Threads(io::Error),
    #[error("cannot say that the daemon is listening: {0}")]
    Greeting(io::Error),
    #[error("a background task died, so the daemon stops: {0}")]
    TaskDied(JoinError),
    #[error("the server died, so the daemon stops: {0}")]
    ServerDied(JoinError),
}

impl From<secrets::Error> for Error {
    fn from(error: secrets::Error) -> Self {
        Self::Settings(error.into())
    }
}
