//! A frozen day as JSON Lines: its record, and then each run in the order of the tree's leaves.

use std::io::{self, Write};

use fairplay_protocol::record::BundleHead;
use fairplay_protocol::tree::{Tile, TileId};
use serde::Serialize;

use crate::day::{DayState, Tally};
use crate::store::{self, Notices, Store, TreeKind};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    /// The file or the connection that was being written to failed.
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Streams the bundle, and checks each run on the way. Damage ends it early with an error, so a
/// bundle that is complete is also correct. `progress` is called for each run.
pub fn write(
    store: &Store,
    state: &DayState,
    notices: &Notices,
    out: &mut dyn Write,
    mut progress: impl FnMut(),
) -> Result<(), Error> {
    let day = state.day();
    let (opening, frozen) = state.opening().zip(state.frozen()).ok_or(store::Error::Stale)?;
    let board = store.installation()?.board;
    let missing = || store::Error::damaged(format!("the headers of {day} are missing"));
    let evidence = store.evidence(day)?.ok_or_else(missing)?;
    let record = state.record(&board);
    let mut head = BundleHead::new(board, record, evidence);
    head.notices = notices.values().cloned().collect();
    write_line(out, &head)?;

    let mut written = Tally::default();
    for index in 0..frozen.summary.entries.div_ceil(Tile::WIDTH as u64) {
        let leaves: Vec<_> =
            store.tile(day, TreeKind::Runs, TileId { level: 0, index })?.leaves().collect();
        for stored in store.each_run(state, &leaves) {
            let stored = stored?;
            stored.verify(&opening.game)?;
            written.add(&stored.tallied());
            write_line(out, &stored.run)?;
            progress();
        }
    }
    if written.runs != state.tally().runs {
        let why = format!("the runs of {day} differ from what was acknowledged");
        return Err(store::Error::damaged(why).into());
    }
    Ok(())
}

/// Writes one line of JSON.
pub(super) fn write_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    out.write_all(&bytes)
}
