//! The `fairplay` command. To check days and runs from Rust, use the `fairplay-protocol` crate.

#[path = "daemon/api/mod.rs"]
mod api;
#[path = "../../audit/src/lib.rs"]
mod audit;
#[path = "../../io/src/bitcoin/mod.rs"]
mod bitcoin;
#[path = "../../io/src/blocking.rs"]
mod blocking;
#[path = "../../io/src/board/mod.rs"]
mod board;
#[path = "publish/bundle.rs"]
mod bundle;
mod cli;
#[path = "sys/clock.rs"]
mod clock;
mod cycle;
mod daemon;
mod day;
#[path = "admin/doctor/mod.rs"]
mod doctor;
#[path = "sys/durable.rs"]
mod durable;
#[path = "cli/exit.rs"]
mod exit;
#[path = "publish/mirror.rs"]
mod export;
#[path = "../../io/src/text.rs"]
mod input;
#[path = "daemon/intake/mod.rs"]
mod intake;
#[path = "daemon/live.rs"]
mod live;
#[path = "sys/logging.rs"]
mod logging;
#[path = "daemon/monitor/mod.rs"]
mod monitor;
#[path = "admin/owner/mod.rs"]
mod owner;
#[path = "publish/page.rs"]
mod page;
#[path = "../../protocol/src/record.rs"]
mod record;
#[path = "daemon/replica.rs"]
mod replica;
#[path = "config/secrets/mod.rs"]
mod secrets;
#[path = "config/mod.rs"]
mod settings;
#[path = "../../io/src/sorter.rs"]
mod sorter;
mod store;
#[path = "store/verify.rs"]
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
