//! The daemon's log and the world's doings, stamped with the simulated time, for a replay.

use std::cell::Cell;
use std::fmt;

use fairplay_protocol::Timestamp;
use tokio::time::Instant;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::FormatTime;

use crate::world::Shared;

thread_local! {
    static ORIGIN: Cell<Option<(Instant, u64)>> = const { Cell::new(None) };
}

pub fn set_clock(world: &Shared) {
    ORIGIN.set(Some((Instant::now(), world.now())));
}

pub fn print() {
    tracing_subscriber::fmt().with_timer(Simulated).with_writer(std::io::stdout).init();
}

struct Simulated;

impl FormatTime for Simulated {
    fn format_time(&self, writer: &mut Writer<'_>) -> fmt::Result {
        let Some((instant, time)) = ORIGIN.get() else { return Ok(()) };
        write!(writer, "{}", Timestamp::new(time) + instant.elapsed())
    }
}
