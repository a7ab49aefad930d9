//! What an operator does by hand. Each module does one command's work, and prints nothing.

pub mod backup;
pub mod check;
pub mod doctor;
pub mod export;
pub mod health;
pub mod init;
pub mod keys;
pub mod owner;
pub mod restore;
pub mod seal;
pub mod status;

/// Is told, as long work goes on, what is being done, how much is done and how much there is.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

/// A callback that reports one more of `total` items as done each time that it is called.
fn counter<'a>(progress: Progress<'a>, task: &'static str, total: u64) -> impl FnMut() + 'a {
    let mut done = 0;
    move || {
        done += 1;
        progress(task, done, total);
    }
}
