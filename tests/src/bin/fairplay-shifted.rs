//! `fairplay` with a clock that a test can move, by writing an offset in seconds to a file.

use std::process::ExitCode;
use std::{env, fs};

use fairplay_anchor::internals::{Clock, main_with_clock};
use fairplay_protocol::Timestamp;
use fairplay_tests::{CLOCK_FILE_VARIABLE, now};

fn main() -> ExitCode {
    let file = env::var_os(CLOCK_FILE_VARIABLE).expect("the harness names the clock file");
    main_with_clock(Clock::new(move || {
        let offset = fs::read_to_string(&file).ok().and_then(|text| text.parse().ok());
        Timestamp::new(now().get().saturating_add_signed(offset.expect("the file holds an offset")))
    }))
}
