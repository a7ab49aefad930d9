//! `make bench`: the daemon beside its baselines, on loopback, as one table.
//!
//! The arguments name the parts to run. `docs/performance.md` explains the method.

mod baselines;
mod crowd;
mod days;
mod engines;
mod history;
mod leaderboard;
mod load;
mod measure;
mod offline;
mod outbox;
mod serving;
mod table;

use std::env;
use std::process::ExitCode;

use table::Table;

type Part = (&'static str, fn(&mut Table));

const PARTS: [Part; 12] = [
    ("reads", serving::reads),
    ("writes", serving::writes),
    ("crowd", crowd::both_stores),
    ("engines", engines::all),
    ("outbox", outbox::backlog),
    ("release", serving::against_release),
    ("leaderboard", leaderboard::reads),
    ("root", offline::root),
    ("whole-day", days::whole),
    ("scale", days::scale),
    ("history", history::three_years),
    ("postgres", serving::postgres),
];

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    // The reference tree is built in a process of its own, so that its memory can be measured.
    if let [mode, file] = &args[..]
        && mode == baselines::RS_MERKLE
    {
        baselines::print_rs_merkle_root(file);
        return ExitCode::SUCCESS;
    }
    if let Some(unknown) = args.iter().find(|arg| PARTS.iter().all(|(name, _)| name != arg)) {
        eprintln!("`{unknown}` is not one of {}", PARTS.map(|(name, _)| name).join(", "));
        return ExitCode::from(2);
    }
    if let Some(missing) = measure::missing_tool() {
        eprintln!("{missing} is needed (on Debian: apt-get install wrk nginx-light time)");
        return ExitCode::from(2);
    }

    let mut table = Table::default();
    for (name, part) in PARTS {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            eprintln!("measuring: {name}");
            part(&mut table);
        }
    }
    println!("{table}\n{}", measure::hardware());
    ExitCode::SUCCESS
}
