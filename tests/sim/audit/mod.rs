//! The production audit, on what a life has left behind and on what a liar makes of that.

mod book;
mod honest;
mod liar;
mod lies;
mod scene;
mod stage;
mod vectors;
mod watcher;

pub use honest::{History, Verdicts, judge_honest};

/// Runs `work` on a virtual clock, so that pacing a request costs no time.
fn on_virtual_clock<T>(work: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(work)
}
