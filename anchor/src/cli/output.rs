//! Results on standard output, and progress on a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::{Context, Result};

impl Context {
    /// Prints a command's result: `value` with `--json`, and otherwise `text`.
    pub fn report(&self, value: &impl Serialize, text: impl Display) -> Result<()> {
        Ok(if self.json { print(serde_json::to_string(value)?) } else { print(text) }?)
    }
}

/// As `println!`, but a reader that has gone, such as `head`, is no failure.
pub fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

/// A bar on standard error if that is a terminal, and otherwise nothing.
pub fn progress_bar(what: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
    ProgressBar::new(total)
        .with_style(style.expect("the template is valid"))
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}

/// Shows a bar for each task that it is told of, until that task is complete.
pub fn progress_bars() -> impl FnMut(&'static str, u64, u64) {
    let mut shown: Option<(&str, ProgressBar)> = None;
    move |task, done, total| {
        shown.take_if(|(before, _)| *before != task || done >= total);
        if done < total {
            shown.get_or_insert_with(|| (task, progress_bar(task, total))).1.set_position(done);
        }
    }
}

/// Lines up names and their values.
pub fn fields<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(rows.into_iter().map(|(name, value)| [name.into(), value]))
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
