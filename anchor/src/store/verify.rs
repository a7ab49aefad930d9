//! Recomputes a day from its stored rows, and compares it with what was acknowledged.

use fairplay_io::{Sorter, blocking};
use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::Tile;
use fairplay_protocol::{Day, Manifest};

use super::{Error, Result, Store, TreeKind};
use crate::day::{DayState, Frozen, Tally};

/// Reads again if the first reading finds damage. SQLite reports one failed read from the disk as
/// corruption, and damage stops a day until a person acts.
pub fn look_twice<T>(mut read: impl FnMut() -> Result<T>) -> Result<T> {
    match read() {
        Err(Error::Damaged(cause)) => {
            read().inspect(|_| tracing::warn!("a read failed once, and then worked: {cause}"))
        }
        first => first,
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
    look_twice(|| recompute_once(store, day, &mut tiles, &mut progress))
}

fn recompute_once(
    store: &Store,
    day: Day,
    mut tiles: impl FnMut(TreeKind, &[Tile]) -> Result<()>,
    mut progress: impl FnMut(),
) -> Result<Frozen> {
    blocking(|| {
        let opening = store.day(day)?.opening().cloned().ok_or(Error::Stale)?;
        let mut found = Tally::default();

        let mut leaves = Sorter::new(store.0.scratch.clone());
        let acknowledged = store.scan_runs(day, |stored| {
            stored.verify(&opening.game)?;
            found.add_run(stored.run.rank(), &stored.tallied_bytes());
            progress();
            Ok(leaves.push(stored.run.fingerprint)?)
        })?;
        let acknowledged = acknowledged.tally();
        if found.runs != acknowledged.runs || found.best() != acknowledged.best() {
            return Err(mismatch(day, "runs", found.runs.count, acknowledged.runs.count));
        }
        let root = leaves.into_root(|batch| tiles(TreeKind::Runs, batch))?;

        let mut leaves = Sorter::new(store.0.scratch.clone());
        let acknowledged = store.scan_commitments(day, |commitment| {
            found.add_commitment(&commitment.tallied_bytes());
            Ok(leaves.push(commitment.receipt.terms.leaf())?)
        })?;
        let acknowledged = acknowledged.tally().commitments;
        if found.commitments != acknowledged {
            return Err(mismatch(day, "commitments", found.commitments.count, acknowledged.count));
        }
        let commitments_root = leaves.into_root(|batch| tiles(TreeKind::Commitments, batch))?;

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
pub fn check_day(store: &Store, state: &DayState, mut progress: impl FnMut()) -> Result<()> {
    look_twice(|| check_day_once(store, state, &mut progress))
}

fn check_day_once(store: &Store, state: &DayState, progress: impl FnMut()) -> Result<()> {
    let day = state.day();
    let Some(opening) = state.opening() else { return Ok(()) };
    if store.evidence(day)?.and_then(|chain| chain.first_of(day)) != Some(opening.anchor) {
        return Err(Error::damaged(format!("the stored headers of {day} do not show its anchor")));
    }
    let compare = |tree, tiles: &[Tile]| {
        for tile in tiles.iter().filter(|_| state.frozen().is_some()) {
            if store.tile(day, tree, tile.id())? != *tile {
                return Err(Error::damaged(format!(
                    "the stored tree of {day} does not match its rows"
                )));
            }
        }
        Ok(())
    };
    let found = recompute_once(store, day, compare, progress)?;
    match state.frozen() {
        Some(frozen) if *frozen != found => Err(Error::damaged(format!(
            "{day} froze with {}, but its rows give {}",
            frozen.summary, found.summary
        ))),
        _ => Ok(()),
    }
}

fn mismatch(day: Day, what: &str, found: u64, acknowledged: u64) -> Error {
    Error::damaged(if found == acknowledged {
        format!("one of the {what} of {day} differs from what was acknowledged")
    } else {
        format!("{day} has {found} stored {what}, but {acknowledged} were acknowledged")
    })
}
