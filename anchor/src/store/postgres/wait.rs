//! Waiting for the network from blocking code, inside any runtime or none.

use std::future::Future;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

use crate::store::{Error, Result};

/// Only watches the sockets. The caller's own runtime may be the very thread that we block.
static REACTOR: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls `future` on this thread, for at most `patience`.
pub fn wait<T>(patience: Duration, future: impl Future<Output = Result<T>>) -> Result<T> {
    let reactor = REACTOR.as_ref().map_err(|error| Error::unavailable(error.to_string()))?;
    let _entered = reactor.enter();
    // A calling task's budget is refilled only when it yields, which it cannot do from here.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let start = Instant::now();
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let left = patience.checked_sub(start.elapsed()).ok_or_else(|| {
            Error::unavailable(format!("PostgreSQL did not answer in {} s", patience.as_secs()))
        })?;
        thread::park_timeout(left);
    }
}
