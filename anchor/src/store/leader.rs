//! Which process drives the daily cycle.
//!
//! This only saves duplicate work. Two that both believe they lead, as after a pause, are still
//! safe, because the store refuses a step that was decided on an older state.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

use super::postgres::Seat;
use super::{Error, Location, Result};
use crate::blocking::blocking;

/// How often the lead is sought, and how often it is renewed.
const BEAT: Duration = Duration::from_secs(1);

/// A process that would like to lead.
pub struct Candidate {
    location: Location,
    /// Kept between tries, to spare the server a login every second.
    seat: Option<Seat>,
}

/// The lead. It is given up when this is dropped, or when the process dies in any way.
pub struct Lead(Claim);

enum Claim {
    Folder { _locked: File },
    Seat { _keep: mpsc::Sender<()>, lost: oneshot::Receiver<Error> },
}

impl Candidate {
    pub fn new(location: Location) -> Self {
        Self { location, seat: None }
    }

    /// `None` if another process leads.
    pub fn try_lead(&mut self) -> Result<Option<Lead>> {
        let Some(server) = &self.location.server else { return self.lock_folder() };
        blocking(|| {
            let mut seat = self.seat.take().map_or_else(|| Seat::connect(server), Ok)?;
            if seat.try_take()? {
                return Ok(Some(Lead::keep(seat)?));
            }
            self.seat = Some(seat);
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
            tokio::time::sleep(BEAT).await;
        }
    }

    fn lock_folder(&self) -> Result<Option<Lead>> {
        // The folder itself is locked, since a lock file could be deleted from under its holder.
        let path = &self.location.data_dir;
        let failed = |error| Error::Unavailable(format!("cannot lock {}: {error}", path.display()));
        let folder = File::open(path).map_err(failed)?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(Lead(Claim::Folder { _locked: folder }))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}

impl Lead {
    /// Renews the seat from a thread of its own, so that no amount of other work can delay that.
    fn keep(mut seat: Seat) -> io::Result<Self> {
        let (keep, dropped) = mpsc::channel();
        let (report, lost) = oneshot::channel();
        thread::Builder::new().name("lead".into()).spawn(move || {
            while dropped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = seat.renew() {
                    let _ = report.send(error);
                    return;
                }
            }
        })?;
        Ok(Self(Claim::Seat { _keep: keep, lost }))
    }

    /// Holds the lead until another process may have it, and says why.
    pub async fn lost(self) -> Error {
        match self.0 {
            Claim::Folder { _locked } => std::future::pending().await,
            Claim::Seat { _keep, lost } => {
                lost.await.unwrap_or_else(|_| Error::Unavailable("the lead was not renewed".into()))
            }
        }
    }
}
