//! What the system lets this process use: files and processor time.

use std::num::NonZeroUsize;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Raises this process's limit on open files as far as the system allows, and gives the result.
pub fn raise_open_files() -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // macOS reports no maximum, and then refuses more than 10,240.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
    let limit = getrlimit(Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

/// Has the calling thread run behind the process's main thread and its like. When both want a
/// core, it gets about a tenth of it. Only Linux has a priority for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, getpriority_process, setpriority_process};

        // A sandbox may forbid this. The number of such threads is bounded all the same.
        let main = getpriority_process(Some(getpid()));
        let _ = main.and_then(|nice| setpriority_process(None, nice + 10));
    }
}
