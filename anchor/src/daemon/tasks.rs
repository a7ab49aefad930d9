//! Background tasks. If one of them ends, the process must not go on without it.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::Error;

/// How soon a task notices what cannot wake it: a jump of the clock, or an edited file.
pub const TICK: Duration = Duration::from_secs(1);

/// Dropping it stops them all.
#[derive(Default)]
pub struct Tasks(JoinSet<Error>);

impl Tasks {
    pub fn spawn(&mut self, task: impl Future<Output = Infallible> + Send + 'static) {
        self.0.spawn(task.map(|never| match never {}));
    }

    /// For a task that may find a reason to stop everything.
    pub fn spawn_fallible(&mut self, task: impl Future<Output = Error> + Send + 'static) {
        self.0.spawn(task);
    }

    /// Waits until one fails or panics.
    pub async fn first_failure(&mut self) -> Error {
        match self.0.join_next().await {
            Some(ended) => ended.unwrap_or_else(Error::TaskDied),
            None => std::future::pending().await,
        }
    }
}
