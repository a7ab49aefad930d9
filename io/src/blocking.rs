//! Disk and CPU work from async code.

use std::panic;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::{self, JoinError};
use tokio_util::sync::CancellationToken;

/// Runs `work` on this thread. On a multi-threaded runtime the thread's other tasks are first
/// handed to another, so that they do not wait for it.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    if has_threads() { task::block_in_place(work) } else { work() }
}

/// Runs `work` on a thread that may block. The caller's task stays free meanwhile, and so do the
/// runtime's own threads, whichever kind of runtime it is.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(output) => output,
        Err(Ok(cause)) => panic::resume_unwind(cause),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Keeps `future` on one thread, which does nothing else. Dropping this ends it at its next await.
///
/// A task that often calls [`blocking`] wanders from thread to thread. The C allocator keeps freed
/// memory apart for each thread, so the process would grow by that task's peak once for each.
pub async fn on_own_thread<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> T {
    if !has_threads() {
        return future.await;
    }
    let dropped = CancellationToken::new();
    let _guard = dropped.clone().drop_guard();
    let run = || Handle::current().block_on(dropped.run_until_cancelled_owned(future));
    unblock(run).await.expect("the guard cancels it only once nobody waits")
}

fn has_threads() -> bool {
    Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::thread;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn a_task_that_blocks_stays_on_its_own_thread() {
        let threads = tokio::spawn(on_own_thread(async {
            let mut threads = HashSet::new();
            for _ in 0..200 {
                // This returns only once another thread has taken over the runtime's work.
                blocking(|| Handle::current().block_on(tokio::spawn(async {}))).unwrap();
                threads.insert(thread::current().id());
                task::yield_now().await;
            }
            threads
        }));
        assert_eq!(threads.await.unwrap().len(), 1);
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn it_ends_with_its_caller_and_passes_a_panic_on() {
        let (start, started) = oneshot::channel();
        let (mut kept, held) = oneshot::channel::<()>();
        let caller = tokio::spawn(on_own_thread(async {
            start.send(()).unwrap();
            held.await
        }));
        started.await.unwrap();
        caller.abort();
        kept.closed().await;

        let failed = tokio::spawn(on_own_thread(async { panic!("on purpose") })).await;
        assert!(failed.is_err_and(|error: JoinError| error.is_panic()));
    }
}
