//! `fairplay root`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fairplay_io::text::Lines;
use fairplay_io::{Sorter, file};
use serde_json::json;

use super::{Context, Exit, Result, output};

const LONGEST_LINE: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// Fingerprints, one a line, in any order; `-` for standard input
    file: PathBuf,
}

pub fn run(args: Args, context: &Context) -> Result {
    let bad = |why: &dyn Display| Exit::Usage.because(format!("{}: {why}", args.file.display()));
    let reader: Box<dyn Read> = if args.file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(&args.file).map_err(|error| bad(&error))?;
        Box::new(output::progress_bar("reading", file.metadata()?.len()).wrap_read(file))
    };
    let mut lines = Lines::new(reader, LONGEST_LINE);
    let mut leaves = Sorter::new(std::env::temp_dir());
    while let Some((number, line)) = lines.next_line().map_err(|error| bad(&error))? {
        leaves.push(line.parse().map_err(|rule| bad(&format_args!("line {number}: {rule}")))?)?;
    }
    drop(lines);

    let mut entries = 0;
    let root = leaves.into_root(|tiles| {
        entries += tiles.iter().map(|tile| tile.leaves().count()).sum::<usize>();
        Ok::<_, file::Error>(())
    })?;
    context.report(
        &json!({"root": root, "entries": entries}),
        format_args!("root     {root}\nentries  {entries}"),
    )?;
    Ok(Exit::Done)
}
