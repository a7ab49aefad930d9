//! The `fairplay` command. To check days and runs from Rust, use the `fairplay-protocol` crate.

mod api;
mod audit;
mod bitcoin;
mod blocking;
mod board;
mod bundle;
mod cli;
mod clock;
mod cycle;
mod daemon;
mod day;
mod doctor;
mod durable;
mod exit;
mod export;
mod input;
mod intake;
mod live;
mod logging;
mod monitor;
mod owner;
mod page;
mod record;
mod replica;
mod secrets;
mod settings;
mod sorter;
mod store;
mod verify;

/// The binary's entry point. Not a stable interface.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main(clock::Clock::system())
}

/// For this repository's simulation and tests. Not a stable interface.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::cli::main as main_with_clock;
    pub use crate::clock::Clock;

    macro_rules! expose {
        ($($module:ident),*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }

    expose!(bitcoin, board, cycle, day, intake, live, record, secrets, settings, store, verify);
}
