//! What an operator does by hand. Each module does one command's work, and prints nothing.

pub mod backup;
pub mod check;
pub mod doctor;
pub mod export;
pub mod flag;
pub mod health;
pub mod init;
pub mod keys;
pub mod owner;
pub mod restore;
pub mod seal;
pub mod status;
pub mod watch;

use crate::store::Progress;

/// A callback that reports one more of `total` items as done each time that it is called.
fn counter<'a>(progress: Progress<'a>, task: &'static str, total: u64) -> impl FnMut() + 'a {
    let mut done = 0;
    move || {
        done += 1;
        progress(task, done, total);
    }
}
