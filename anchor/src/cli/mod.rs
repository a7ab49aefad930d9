//! The commands. Each has a file with its `Args` and its `run`.

mod audit;
mod backup;
#[path = "../admin/check.rs"]
mod check;
mod deploy;
mod doctor;
mod export;
#[path = "../admin/health.rs"]
mod health;
#[path = "../admin/init.rs"]
mod init;
mod keys;
pub mod output;
#[path = "../admin/restore.rs"]
mod restore;
mod root;
mod run;
#[path = "../admin/seal.rs"]
mod seal;
mod seed;
mod status;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};

use crate::clock::Clock;
use crate::exit::{Exit, Usage};
use crate::logging;
use crate::settings::Settings;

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
    /// Deploy the contract, and register the sealer and the receipt key
    Deploy(deploy::Args),
    /// Seal a day by hand, or release one that is held
    Seal(seal::Args),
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
    Audit(Box<audit::Args>),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

/// What every command is given.
pub struct Context {
    pub config: Option<PathBuf>,
    pub json: bool,
    pub clock: Clock,
}

impl Context {
    /// Loads the settings, and starts logging as they say.
    pub fn settings(&self) -> Result<Settings, Usage> {
        let settings = Settings::load(self.config.as_deref())?;
        logging::start(&settings.log);
        Ok(settings)
    }
}

pub fn main(clock: Clock) -> ExitCode {
    let Cli { config, json, command } = Cli::parse();
    let context = Context { config, json, clock };
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(command, &context));
        // A freeze may be under way. It is as safe to cut short as to crash in.
        runtime.shutdown_timeout(Duration::from_millis(500));
        outcome
    });
    let exit = outcome.unwrap_or_else(|error| {
        if logging::is_json() {
            tracing::error!("{error:#}");
        } else {
            let _ = writeln!(std::io::stderr(), "fairplay: {error:#}");
        }
        Exit::of(&error)
    });
    exit.into()
}

async fn dispatch(command: Command, context: &Context) -> anyhow::Result<Exit> {
    match command {
        Command::Init(args) => init::run(args, context).await,
        Command::Run(args) => run::run(args, context).await,
        Command::Seed(args) => seed::run(args, context).await,
        Command::Root(args) => root::run(args, context).await,
        Command::Deploy(args) => deploy::run(args, context).await,
        Command::Seal(args) => seal::run(args, context).await,
        Command::Status(args) => status::run(args, context).await,
        Command::Doctor(args) => doctor::run(args, context).await,
        Command::Health => health::run(context).await,
        Command::Check(args) => check::run(args, context).await,
        Command::Backup(args) => backup::run(args, context).await,
        Command::Restore(args) => restore::run(args, context).await,
        Command::Export(args) => export::run(args, context).await,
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
