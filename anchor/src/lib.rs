//! The `fairplay` program. To check a game from Rust, use the `fairplay-audit` crate.
//!
//! Each module below uses only those that come after it. `docs/architecture.md` shows how they
//! work together.
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | Parses arguments, prints results, and chooses the exit status |
//! | `admin` | What an operator does by hand: set up, deploy, seal, check, back up |
//! | `daemon` | The running server: start-up, leadership, the HTTP API, intake and monitoring |
//! | `cycle` | The workers that open, freeze, seal and export each day |
//! | `publish` | Bundles, the static mirror and the checking page |
//! | `store` | The database |
//! | `day` | A day's state, and the transitions that change it |
//! | `config` | Settings, keys and tokens |
//! | `sys` | The clock, crash-safe files and the log |

mod admin;
mod cli;
mod config;
mod cycle;
mod daemon;
mod day;
mod publish;
mod store;
mod sys;

/// The binary's entry point. Not a stable interface.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// For this repository's simulation and tests. Not a stable interface.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($module:ident),*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }

    expose!(admin, config, cycle, daemon, day, publish, store, sys);
}
