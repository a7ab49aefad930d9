//! The replay engine, or with `bot N` a player.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use block_puzzle::{bot, engine};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("block-puzzle: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "takes no arguments, or `bot NUMBER`";
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    match &args[..] {
        [] => engine::serve(io::stdin().lock(), io::stdout().lock())?,
        [word, number] if word == "bot" => {
            let number = number.to_str().and_then(|text| text.parse().ok()).ok_or(USAGE)?;
            let day = serde_json::from_reader(io::stdin().lock())
                .map_err(|error| format!("expected the record of an open day: {error}"))?;
            writeln!(io::stdout(), "{}", bot::run(day, number))?;
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
