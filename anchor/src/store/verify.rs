//! Recomputes a day from its stored rows, and holds it to what was acknowledged.

use std::{io, thread};

use fairplay_protocol::tree::{Builder, Root, Tile};
use fairplay_protocol::{Day, Manifest};

use crate::blocking::blocking;
use crate::day::{DayState, Frozen, Summary, Tally};
use crate::sorter::Sorter;
use crate::store::{Error, Result, Store, TreeKind};

/// How many tiles are handed over at a time: few enough that storing them stalls no other write.
const TILE_BATCH: usize = 64;

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// The root and manifest that `day` has, or would have if it froze now.
///
/// Fails with [`Error::Damaged`] if a run was changed, added or deleted behind the daemon's back.
/// `tiles` is shown both trees, and `progress` is called for each run.
pub fn recompute(
    store: &Store,
    day: Day,
    mut tiles: impl FnMut(TreeKind, &[Tile]) -> Result<()>,
    mut progress: impl FnMut(),
) -> Result<Frozen> {
    blocking(|| {
        let opening = store.day(day)?.opening.ok_or(Error::Stale)?;
        let mut found = Tally::default();

        let mut leaves = Sorter::new(store.scratch().into());
        let acknowledged = store.scan_runs(day, |stored| {
            stored.verify(&opening.game)?;
            stored.count_into(&mut found);
            progress();
            Ok(leaves.push(stored.run.fingerprint)?)
        })?;
        let acknowledged = acknowledged.tally;
        if (found.runs, found.best) != (acknowledged.runs, acknowledged.best) {
            return Err(mismatch(day, "runs", found.runs.count, acknowledged.runs.count));
        }
        let root = build(leaves, |batch| tiles(TreeKind::Runs, batch))?;

        let mut leaves = Sorter::new(store.scratch().into());
        let acknowledged = store.scan_commitments(day, |commitment| {
            commitment.count_into(&mut found);
            Ok(leaves.push(commitment.receipt.terms.leaf())?)
        })?;
        let acknowledged = acknowledged.tally.commitments;
        if found.commitments != acknowledged {
            return Err(mismatch(day, "commitments", found.commitments.count, acknowledged.count));
        }
        let commitments_root = build(leaves, |batch| tiles(TreeKind::Commitments, batch))?;

        Ok(Frozen {
            summary: Summary {
                root,
                entries: found.runs.count,
                top_score: found.top_score().get(),
            },
            manifest: Manifest::new(day, opening.game, acknowledged.count, commitments_root)
                .to_string(),
        })
    })
}

/// Checks all that is stored for a day: its anchor's evidence, its rows, and its trees and root.
pub fn check_day(store: &Store, state: &DayState, progress: impl FnMut()) -> Result<()> {
    let (Some(opening), day) = (&state.opening, state.day) else { return Ok(()) };
    if store.evidence(day)?.and_then(|chain| chain.first_of(day)) != Some(opening.anchor) {
        return Err(Error::Damaged(format!("the stored headers of {day} do not show its anchor")));
    }
    let compare = |tree, tiles: &[Tile]| {
        for tile in tiles.iter().filter(|_| state.frozen.is_some()) {
            if store.tile(day, tree, tile.id())? != *tile {
                return Err(Error::Damaged(format!(
                    "the stored tree of {day} does not match its rows"
                )));
            }
        }
        Ok(())
    };
    let found = recompute(store, day, compare, progress)?;
    match &state.frozen {
        Some(frozen) if *frozen != found => Err(Error::Damaged(format!(
            "{day} froze with {}, but its rows give {}",
            frozen.summary, found.summary
        ))),
        _ => Ok(()),
    }
}

/// The root of the sorted leaves.
pub fn build<E: From<io::Error>>(
    leaves: Sorter,
    mut tiles: impl FnMut(&[Tile]) -> Result<(), E>,
) -> Result<Root, E> {
    let mut builder =
        thread::available_parallelism().map(Builder::with_threads).unwrap_or_default();
    leaves.drain(|leaf| {
        builder.push(leaf).expect("a sorter gives distinct leaves in order");
        if builder.entries().is_multiple_of((TILE_BATCH * Tile::WIDTH) as u64) {
            tiles(&builder.take_tiles())?;
        }
        Ok::<(), E>(())
    })?;
    let (root, rest) = builder.finish();
    if !rest.is_empty() {
        tiles(&rest)?;
    }
    Ok(root)
}

fn mismatch(day: Day, what: &str, found: u64, acknowledged: u64) -> Error {
    Error::Damaged(if found == acknowledged {
        format!("one of the {what} of {day} differs from what was acknowledged")
    } else {
        format!("{day} has {found} stored {what}, but {acknowledged} were acknowledged")
    })
}
