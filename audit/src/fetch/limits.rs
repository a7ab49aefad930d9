//! How much time and space a hostile server can take up with one file.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use super::origin::Stream;
use crate::report::grouped;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    /// A read that is under way then is still waited for, until the server has been silent too long.
    pub time: Duration,
}

/// The same stream, which fails once it passes the limits.
pub fn apply(limits: Option<Limits>, stream: Stream) -> Stream {
    match limits {
        Some(limits) => Box::new(Limited { stream, limits, started: Instant::now(), bytes: 0 }),
        None => stream,
    }
}

struct Limited {
    stream: Stream,
    limits: Limits,
    started: Instant,
    bytes: u64,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Limits { bytes, time } = self.limits;
        if self.started.elapsed() > time {
            let seconds = grouped(time.as_secs());
            return Err(io::Error::other(format!("it takes longer than the limit of {seconds} s")));
        }
        let count = self.stream.read(buffer)?;
        self.bytes += count as u64;
        if self.bytes > bytes {
            let bytes = grouped(bytes);
            return Err(io::Error::other(format!("it is larger than the limit of {bytes} bytes")));
        }
        Ok(count)
    }
}
