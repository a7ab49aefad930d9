//! What the program needs from the operating system.

mod clock;
pub mod drafts;
pub mod durable;
pub mod limits;
pub mod logging;

use std::error::Error;

pub use clock::{Clock, ClockFileError};

/// The innermost cause of `error`. An HTTP library's outer messages say little, and may hold a URL.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
}
