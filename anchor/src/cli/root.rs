//! `fairplay root`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Context, output};
use crate::exit::{Exit, Usage};
use crate::input::Lines;
use crate::sorter::Sorter;
use crate::verify;

#[derive(clap::Args)]
pub struct Args {
    /// Fingerprints, one a line, in any order; `-` for standard input
    file: PathBuf,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let bad = |why: &dyn std::fmt::Display| Usage(format!("{}: {why}", args.file.display()));
    let reader: Box<dyn Read> = if args.file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(&args.file).map_err(|error| bad(&error))?;
        Box::new(output::progress("reading", file.metadata()?.len()).wrap_read(file))
    };
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, reader), 4096);
    let mut leaves = Sorter::new(std::env::temp_dir());
    while let Some((number, line)) = lines.next_line().map_err(|error| bad(&error))? {
        leaves.push(line.parse().map_err(|rule| bad(&format_args!("line {number}: {rule}")))?)?;
    }
    drop(lines);

    let mut entries = 0;
    let root = verify::build(leaves, |tiles| {
        entries += tiles.iter().map(|tile| tile.leaves().count()).sum::<usize>();
        io::Result::Ok(())
    })?;
    context.report(
        &json!({"root": root, "entries": entries}),
        format_args!("root     {root}\nentries  {entries}"),
    )?;
    Ok(Exit::Done)
}
