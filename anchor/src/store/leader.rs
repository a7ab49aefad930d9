//! Which process drives the daily cycle.
//!
//! This only saves duplicate work. Two that both believe they lead, as after a pause, are still
//! safe, because the store refuses a step that was decided on an older state.

use std::fs::{File, TryLockError};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use fairplay_io::{blocking, file};
use tokio::sync::oneshot;

use super::postgres::LeaderLock;
use super::{Error, Location, Result};

/// How often the lead is sought, and how often it is renewed.
const INTERVAL: Duration = Duration::from_secs(1);

/// This process's part in choosing the leader.
pub struct Election {
    location: Location,
    /// Its connection is kept between tries, to spare the server a login every second.
    lock: Option<LeaderLock>,
}

/// The lead. It is given up when this is dropped, or when the process dies in any way.
pub struct Lead(Claim);

enum Claim {
    Folder { _locked: File },
    Server { _keep: mpsc::Sender<()>, lost: oneshot::Receiver<Error> },
}

impl Election {
    pub fn new(location: Location) -> Self {
        Self { location, lock: None }
    }

    /// `None` if another process leads.
    pub fn try_lead(&mut self) -> Result<Option<Lead>> {
        let Some(server) = &self.location.server else { return self.lock_folder() };
        blocking(|| {
            let mut lock = self.lock.take().map_or_else(|| LeaderLock::connect(server), Ok)?;
            if lock.try_take()? {
                return Ok(Some(Lead::keep(lock)?));
            }
            self.lock = Some(lock);
            Ok(None)
        })
    }

    /// Waits for the lead, through any outage.
    pub async fn lead(&mut self) -> Lead {
        loop {
            match self.try_lead() {
                Ok(Some(lead)) => return lead,
                Ok(None) => {}
                Err(error) => tracing::debug!(%error, "cannot ask for the lead"),
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }

    fn lock_folder(&self) -> Result<Option<Lead>> {
        // The folder itself is locked, since a lock file could be deleted from under its holder.
        let path = &self.location.data_dir;
        let failed = file::Error::on("lock", path);
        let folder = File::open(path).map_err(failed)?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(Lead(Claim::Folder { _locked: folder }))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error).into()),
        }
    }
}

impl Lead {
    /// Renews the lock from a thread of its own, so that no amount of other work can delay that.
    fn keep(mut lock: LeaderLock) -> Result<Self> {
        let (keep, dropped) = mpsc::channel();
        let (report, lost) = oneshot::channel();
        let renew = move || {
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = lock.renew() {
                    let _ = report.send(error);
                    return;
                }
            }
        };
        thread::Builder::new().name("lead".into()).spawn(renew).map_err(Error::unavailable)?;
        Ok(Self(Claim::Server { _keep: keep, lost }))
    }

    /// Holds the lead until another process may have it, and says why.
    pub async fn lost(self) -> Error {
        match self.0 {
            Claim::Folder { _locked } => std::future::pending().await,
            Claim::Server { _keep, lost } => {
                lost.await.unwrap_or_else(|_| Error::unavailable("the lead was not renewed"))
            }
        }
    }
}
