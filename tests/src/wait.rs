//! Waiting on conditions.

use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use fairplay_protocol::Timestamp;

/// How long anything may take. It is generous, because only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The real time.
pub fn now() -> Timestamp {
    Timestamp::new(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs())
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
    }
}
