//! The command line. Each command has a file that parses its `Args`, has another module do the
//! work, and prints the result.

mod announce;
mod audit;
mod backup;
mod check;
mod deploy;
mod doctor;
mod exit;
mod export;
mod flag;
mod health;
mod init;
mod key_file;
mod keys;
mod output;
mod restore;
mod root;
mod run;
mod seal;
mod seed;
mod status;

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use fairplay_protocol::Network;

use crate::config::Settings;
use crate::sys::logging;
use exit::{Exit, Failure};

type Result<T = Exit> = std::result::Result<T, Failure>;

/// Makes a game provably fair: a daily seed from Bitcoin, and a daily seal of its runs on Stacks.
#[derive(Parser)]
#[command(
    name = "fairplay",
    version,
    after_help = "Exit status: 0 done or passed, 1 failed, 2 bad usage or settings, 3 not yet or cannot be told."
)]
struct Cli {
    /// The settings file [default: fairplay.toml]
    #[arg(long, global = true, env = "FAIRPLAY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create whichever of the settings, keys, token and database is missing
    Init(init::Args),
    /// Run the daemon
    Run(run::Args),
    /// Show a day's block and numbers, straight from the Bitcoin sources
    Seed(seed::Args),
    /// Compute the Merkle root of a list of fingerprints
    Root(root::Args),
    /// Deploy the contract, register the sealer and the receipt key, and announce the first terms
    Deploy(deploy::Args),
    /// Put the settings on chain, as the terms of the days to come
    Announce(announce::Args),
    /// Seal a day by hand, or release the days that are held
    Seal(seal::Args),
    /// Put a public notice on a run, such as a bot's, and if asked erase its text
    Flag(flag::Args),
    /// Show recent days, and why any of them waits
    Status(status::Args),
    /// Check the settings, this machine and both chains, and say how to fix what is wrong
    Doctor(doctor::Args),
    /// Ask the running daemon whether it can take runs
    Health,
    /// Verify the stored runs against their fingerprints and what was acknowledged
    Check(check::Args),
    /// Write a consistent copy of the database, also while the daemon runs
    Backup(backup::Args),
    /// Create the database from a backup
    Restore(restore::Args),
    /// Write the bundles and the checking page as a static site
    Export(export::Args),
    /// Show the public keys, or rotate one
    Keys(keys::Args),
    /// Check an operator's claims against the chains, with no database and no key
    ///
    /// Without a command, it names the game and shows the terms of today and tomorrow.
    Audit(Box<audit::Args>),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

/// The flags that every command has.
struct Context {
    config: Option<PathBuf>,
    json: bool,
}

impl Context {
    /// Loads the settings, and starts logging as they say.
    fn settings(&self) -> Result<Settings> {
        self.settings_for(None)
    }

    /// As [`Context::settings`], for a command with a flag that overrides `bitcoin.network`.
    fn settings_for(&self, network: Option<Network>) -> Result<Settings> {
        let settings = Settings::load(self.config.as_deref(), network)?;
        logging::start(&settings.log);
        Ok(settings)
    }

    fn settings_file(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(Settings::DEFAULT_FILE))
    }
}

pub fn main() -> ExitCode {
    let matches = without_empty_variables(Cli::command()).get_matches();
    let Cli { config, json, command } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let context = Context { config, json };
    let outcome = tokio::runtime::Runtime::new().map_err(Failure::from).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(command, &context));
        // A freeze may be under way. Cutting it short is safe, just as a crash in it is.
        runtime.shutdown_timeout(Duration::from_millis(500));
        outcome
    });
    let exit = outcome.unwrap_or_else(|Failure { exit, message }| {
        if logging::is_json() {
            tracing::error!("{message}");
        } else {
            let _ = writeln!(std::io::stderr(), "fairplay: {message}");
        }
        exit
    });
    exit.into()
}

/// An empty variable is not set, for flags as for settings. clap would take it for a missing value.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name| env::var_os(name).is_some_and(|value| value.is_empty());
    command
        .mut_args(|arg| match arg.get_env() {
            Some(name) if is_empty(name.to_owned()) => arg.env(None),
            _ => arg,
        })
        .mut_subcommands(without_empty_variables)
}

async fn dispatch(command: Command, context: &Context) -> Result {
    match command {
        Command::Init(args) => init::run(args, context),
        Command::Run(args) => run::run(args, context).await,
        Command::Seed(args) => seed::run(args, context).await,
        Command::Root(args) => root::run(args, context),
        Command::Deploy(args) => deploy::run(args, context).await,
        Command::Announce(args) => announce::run(args, context).await,
        Command::Seal(args) => seal::run(args, context).await,
        Command::Flag(args) => flag::run(args, context),
        Command::Status(args) => status::run(args, context),
        Command::Doctor(args) => doctor::run(args, context).await,
        Command::Health => health::run(context).await,
        Command::Check(args) => check::run(args, context),
        Command::Backup(args) => backup::run(args, context),
        Command::Restore(args) => restore::run(args, context),
        Command::Export(args) => export::run(args, context),
        Command::Keys(args) => keys::run(args, context).await,
        Command::Audit(args) => audit::run(*args, context).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fairplay", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Exit::Done)
        }
    }
}
