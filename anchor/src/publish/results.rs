//! A frozen day's leaderboard as JSON Lines: each result, in the order of their places.

use std::io::Write;

use fairplay_protocol::results::{Place, ResultLine};
use fairplay_protocol::tree::Builder;

use super::bundle::{Error, write_line};
use crate::day::DayState;
use crate::store::{self, Notices, Placed, Store, Window};

/// How many results are read at a time.
const BATCH: usize = 4096;

/// A result as the public sees it.
pub fn line((place, result): Placed, notices: &Notices) -> ResultLine {
    let mut line = ResultLine::new(place, result);
    line.notice = notices.get(&line.result.fingerprint).cloned();
    line
}

/// Streams the results, and hashes them on the way. Damage ends it with an error, so a list that
/// is complete is also the sealed one.
pub fn write(
    store: &Store,
    state: &DayState,
    notices: &Notices,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let day = state.day();
    let board = store.installation()?.board;
    let (count, root) = state.sealed_results().ok_or(store::Error::Stale)?;
    let mut tree = Builder::default();
    for index in (0..count).step_by(BATCH) {
        for placed in store.results(day, &Window::From(Place::at(index)), BATCH)? {
            tree.append(placed.1.item(&board, day));
            write_line(out, &line(placed, notices))?;
        }
        tree.take_tiles();
    }
    if tree.finish().0 != root {
        let why = format!("the stored leaderboard of {day} differs from what it froze with");
        return Err(store::Error::damaged(why).into());
    }
    Ok(())
}
