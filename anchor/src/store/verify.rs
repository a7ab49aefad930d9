//! Recomputes a day from its stored rows, and compares it with what was acknowledged.

use std::cell::RefCell;

use fairplay_io::{Sorter, Tiler, blocking};
use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::{Root, Tile};
use fairplay_protocol::{Board, Day, Fingerprint, Manifest};

use super::results::{FrozenKey, Page};
use super::{Derived, Error, Form, Result, Standing, Store, StoredRun, TreeKind, derived};
use crate::day::{DayState, Frozen, Tally};

/// Few enough that storing them stalls no other write.
const PAGES_PER_COMMIT: usize = 64;

/// 8 MiB, since two more sorts go on beside theirs.
const LEAVES_IN_MEMORY: usize = 1 << 18;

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

/// The root and manifest that `day` would have if it froze now.
///
/// Fails with [`Error::Damaged`] if a row was changed, added or deleted behind the daemon's back.
/// `keep` is shown all that a freeze stores, and `progress` is called for each run.
pub fn recompute(
    store: &Store,
    day: Day,
    mut keep: impl FnMut(Derived<'_>) -> Result<()>,
    mut progress: impl FnMut(),
) -> Result<Frozen> {
    look_twice(|| recompute_once(store, day, &mut keep, &mut progress))
}

fn recompute_once(
    store: &Store,
    day: Day,
    mut keep: impl FnMut(Derived<'_>) -> Result<()>,
    mut progress: impl FnMut(),
) -> Result<Frozen> {
    blocking(|| {
        let opening = store.day(day)?.opening().cloned().ok_or(Error::Stale)?;
        let board = store.installation()?.board;
        let scratch = || store.0.scratch.clone();
        let mut found = Tally::default();

        let mut leaves = Sorter::with_capacity(scratch(), LEAVES_IN_MEMORY);
        let mut standings = Sorter::new(scratch());
        let mut keys = Sorter::new(scratch());
        let mut withheld = Vec::new();
        let acknowledged = store.scan_rows(day, |entry, indexed| {
            let StoredRun { run, form, .. } = &entry.stored;
            entry.stored.verify(&opening.game)?;
            found.add(&entry.stored.tallied());
            if *form != Form::Shared {
                leaves.push(run.fingerprint)?;
                progress();
            }
            withheld.extend((*form == Form::Withheld).then_some(run.fingerprint));
            keys.push(FrozenKey(indexed.run_key, entry.id))?;
            Ok(standings.push(indexed.standing)?)
        })?;
        let acknowledged = acknowledged.tally();
        if found.runs != acknowledged.runs || found.best() != acknowledged.best() {
            return Err(mismatch(day, "runs", found.runs.count, acknowledged.runs.count));
        }
        if found.shares != acknowledged.shares {
            return Err(mismatch(day, "results", found.results(), acknowledged.results()));
        }
        require_notices(store, day, &withheld)?;
        let root = leaves.into_root(|tiles| keep(Derived::Tiles(TreeKind::Runs, tiles)))?;
        let results_root = build_leaderboard(standings, &board, day, &mut keep)?;
        derived::in_commits(keys, |keys| keep(Derived::Keys(keys)))?;

        let mut leaves = Sorter::with_capacity(scratch(), LEAVES_IN_MEMORY);
        let acknowledged = store.scan_commitments(day, |commitment| {
            found.add_commitment(&commitment.tallied_bytes());
            Ok(leaves.push(commitment.receipt.leaf())?)
        })?;
        let acknowledged = acknowledged.tally().commitments;
        if found.commitments != acknowledged {
            return Err(mismatch(day, "commitments", found.commitments.count, acknowledged.count));
        }
        let commitments_root =
            leaves.into_root(|tiles| keep(Derived::Tiles(TreeKind::Commitments, tiles)))?;

        let mut manifest = Manifest::new(day, opening.game, acknowledged.count, commitments_root);
        manifest.results = Some((found.results(), results_root));
        let summary =
            Summary { root, entries: found.runs.count, top_score: found.top_score().get() };
        Ok(Frozen { summary, manifest: manifest.to_string() })
    })
}

/// A text may be gone only where a notice says so. Otherwise it was lost.
fn require_notices(store: &Store, day: Day, withheld: &[Fingerprint]) -> Result<()> {
    if withheld.is_empty() {
        return Ok(());
    }
    let notices = store.notices(day)?;
    match withheld.iter().find(|run| !notices.get(run).is_some_and(|notice| notice.withheld)) {
        Some(run) => Err(Error::damaged(format!("run {run} has lost its text, without a notice"))),
        None => Ok(()),
    }
}

/// The root of the results. `keep` is shown their pages and the tiles of their tree.
fn build_leaderboard(
    standings: Sorter<Standing>,
    board: &Board,
    day: Day,
    keep: impl FnMut(Derived<'_>) -> Result<()>,
) -> Result<Root> {
    let keep = RefCell::new(keep);
    let mut tiler =
        Tiler::new(|tiles: &[Tile]| keep.borrow_mut()(Derived::Tiles(TreeKind::Results, tiles)));
    let mut pages = Vec::<Page>::new();
    let mut index = 0;
    standings.drain(|standing| {
        tiler.push(standing.result()?.item(board, day))?;
        if index % Page::PLACES == 0 {
            if pages.len() == PAGES_PER_COMMIT {
                keep.borrow_mut()(Derived::Pages(&std::mem::take(&mut pages)))?;
            }
            pages.push(Page { number: index / Page::PLACES, standings: Vec::new() });
        }
        pages.last_mut().expect("the first result starts a page").standings.push(standing);
        index += 1;
        Ok::<(), Error>(())
    })?;
    if !pages.is_empty() {
        keep.borrow_mut()(Derived::Pages(&pages))?;
    }
    tiler.finish()
}

/// Checks all that is stored for a day: its anchor's evidence, its rows, and what they gave when it
/// froze.
pub fn check_day(store: &Store, state: &DayState, mut progress: impl FnMut()) -> Result<()> {
    look_twice(|| check_day_once(store, state, &mut progress))
}

fn check_day_once(store: &Store, state: &DayState, progress: impl FnMut()) -> Result<()> {
    let day = state.day();
    let Some(opening) = state.opening() else { return Ok(()) };
    if store.evidence(day)?.and_then(|chain| chain.first_of(day)) != Some(opening.anchor) {
        return Err(Error::damaged(format!("the stored headers of {day} do not show its anchor")));
    }
    let has_results = state.sealed_results().is_some();
    let compare = |part: Derived<'_>| {
        let is_stored = state.frozen().is_some() && (has_results || !part.is_of_leaderboard());
        if !is_stored || store.has_derived(day, part)? {
            return Ok(());
        }
        let what = match part {
            Derived::Tiles(..) => "tree",
            Derived::Pages(_) => "leaderboard",
            Derived::Keys(_) => "index",
        };
        Err(Error::damaged(format!("the stored {what} of {day} does not match its rows")))
    };
    let found = recompute_once(store, day, compare, progress)?;
    let found = if has_results { found } else { found.without_results() };
    match state.frozen() {
        Some(frozen) if frozen.summary != found.summary => Err(Error::damaged(format!(
            "{day} froze with {}, but its rows give {}",
            frozen.summary, found.summary
        ))),
        Some(frozen) if *frozen != found => {
            Err(Error::damaged(format!("{day} froze with another manifest than its rows give")))
        }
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
