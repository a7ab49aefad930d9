//! The wall clock, handed in so that whole years can be simulated.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use fairplay_protocol::Timestamp;

/// Tells the time. It may jump either way, so pacing uses `tokio::time::Instant` instead.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    pub fn system() -> Self {
        Self::new(|| {
            Timestamp::new(
                SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            )
        })
    }

    pub fn now(&self) -> Timestamp {
        (self.0)()
    }
}
