//! The wall clock. It is handed to whatever needs it, so that whole years can be simulated.

use std::num::ParseIntError;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use fairplay_io::{file, text};
use fairplay_protocol::{Day, Timestamp};

/// Tells the time. It may jump either way, so pacing uses `tokio::time::Instant` instead.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

#[derive(Debug, thiserror::Error)]
pub enum ClockFileError {
    #[error(transparent)]
    Unreadable(#[from] file::Error),
    #[error("{} must hold a whole number of seconds, such as -86400: {cause}", .path.display())]
    NotSeconds { path: PathBuf, cause: ParseIntError },
}

impl Clock {
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    pub fn system() -> Self {
        Self::new(|| {
            let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            Timestamp::new(since_1970.as_secs())
        })
    }

    /// This clock, plus the number of seconds that the file at `path` holds at each reading.
    ///
    /// The file must be good now. Later on, a bad one leaves the last good offset in force, because
    /// a file that is being rewritten is empty for a moment.
    pub fn shifted_by_file(self, path: PathBuf) -> Result<Self, ClockFileError> {
        let last_good = AtomicI64::new(read_offset(&path)?);
        Ok(Self::new(move || {
            if let Ok(offset) = read_offset(&path) {
                last_good.store(offset, Ordering::Relaxed);
            }
            let shifted = self.now().get().saturating_add_signed(last_good.load(Ordering::Relaxed));
            Timestamp::new(shifted).min(Day::MAX.start())
        }))
    }

    pub fn now(&self) -> Timestamp {
        (self.0)()
    }
}

fn read_offset(path: &Path) -> Result<i64, ClockFileError> {
    let content = text::read_file(path).map_err(file::Error::on("read", path))?;
    let not_seconds = |cause| ClockFileError::NotSeconds { path: path.into(), cause };
    text::trim(&content).parse().map_err(not_seconds)
}

#[cfg(test)]
#[test]
fn a_shifted_clock_follows_its_file_and_outlasts_a_bad_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("offset");
    let start = || Clock::new(|| Timestamp::new(1000)).shifted_by_file(path.clone());
    assert!(matches!(start(), Err(ClockFileError::Unreadable(_))));
    std::fs::write(&path, "1h").unwrap();
    assert!(matches!(start(), Err(ClockFileError::NotSeconds { .. })));

    std::fs::write(&path, "0").unwrap();
    let clock = start().unwrap();
    for (content, expected) in [
        ("60", 1060),
        ("\u{feff}-60\r\n", 940),
        ("", 940),
        ("-9999", 0),
        ("9223372036854775807", Day::MAX.start().get()),
    ] {
        std::fs::write(&path, content).unwrap();
        assert_eq!(clock.now().get(), expected, "{content}");
    }
}
