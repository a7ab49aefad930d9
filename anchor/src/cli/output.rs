//! Results on standard output, and progress on a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::Context;

impl Context {
    /// Prints a command's result: `value` with `--json`, and otherwise `text`.
    pub fn report(&self, value: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
        if self.json { print(serde_json::to_string(value)?) } else { print(text) }
    }
}

/// As `println!`, but a reader that has gone, such as `head`, is no failure.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A bar on standard error if that is a terminal, and otherwise nothing.
pub fn progress(what: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
    ProgressBar::new(total)
        .with_style(style.expect("the template is valid"))
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}

/// A bar for work that tells how much is done, and of how much, as it goes.
pub fn follow(what: &'static str) -> impl FnMut(u64, u64) {
    let mut bar = None;
    move |done, total| bar.get_or_insert_with(|| progress(what, total)).set_position(done)
}

/// Lines up rows in columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
