//! Disk and CPU work from async code.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` on this thread. On a multi-threaded runtime the thread's other tasks are first
/// handed to another, so that they do not wait for it.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
