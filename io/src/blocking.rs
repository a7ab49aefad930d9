//! Disk and CPU work from async code.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` here, after moving this thread's other tasks elsewhere if the runtime can.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
