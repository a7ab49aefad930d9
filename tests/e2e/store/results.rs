//! What every store must do with results. `conformance.rs` runs these cases.

use std::cmp::Reverse;

use fairplay_anchor::internals::store::{Placed, Window};
use fairplay_protocol::Timestamp;
use fairplay_protocol::results::{Place as Position, PlayerResult};

use super::conformance::race;
use super::*;

/// More than the places that an open day knows, in three segments.
const RESULTS: u64 = 10_500;

/// Every tenth result repeats the run before it. The ids sort differently as bytes, as UTF-16 and
/// under a database's collation.
fn nth_result(n: u64) -> StoredRun {
    let player = format!("{}{}", ["a", "B", "\u{ff5e}", "🎲", "a "][n as usize % 5], n % 7);
    let mut stored = run(n - u64::from(n % 10 == 9), (!n.is_multiple_of(11)).then_some(&player));
    stored.received_at = Timestamp::new(day().start().get() + n / 2 * 7919 % 50);
    stored
}

pub fn places_are_the_same_before_and_after_the_freeze(place: &Place) {
    let store = place.start();
    let runs: Vec<_> = (0..RESULTS).map(nth_result).collect();
    add_all(&store, &runs);
    let mut all: Vec<_> = runs.iter().map(StoredRun::result).collect();
    all.sort_by_key(|PlayerResult { score, received_at, fingerprint, player, .. }| {
        let player = player.as_ref().map_or(Vec::new(), |id| id.as_str().as_bytes().to_vec());
        (Reverse(*score), *received_at, *fingerprint, player)
    });

    let assert_places = |known: usize| {
        let placed = |(index, result): (usize, &PlayerResult)| {
            ((index < known).then_some(Position::at(index as u64)), result.clone())
        };
        let all: Vec<Placed> = all.iter().enumerate().map(placed).collect();
        let read = |window, limit| store.results(day(), &window, limit).unwrap();
        assert_eq!(read(Window::After(None), 300), all[..300]);
        for start in [1, 256, 4100, 9990, 10_001, 10_450, 10_500] {
            let expected = &all[start..all.len().min(start + 100)];
            assert_eq!(read(Window::After(Some(all[start - 1].1.clone())), 100), expected);
            if start < known {
                assert_eq!(read(Window::From(Position::at(start as u64)), 100), expected);
            }
            assert_eq!(store.place(day(), &all[start - 1].1).unwrap(), all[start - 1].0);
        }
        let player = "🎲3".parse().unwrap();
        let is_hers = |(_, result): &&Placed| result.player.as_ref() == Some(&player);
        let hers: Vec<_> = all.iter().filter(is_hers).cloned().collect();
        assert_eq!(read(Window::OfPlayer(player.clone(), None), 1000), hers);
        assert_eq!(read(Window::OfPlayer(player.clone(), Some(hers[4].1.clone())), 3), hers[5..8]);
    };
    assert_places(10_000);
    let state = freeze(&store);
    assert_places(usize::MAX);

    assert_eq!(state.frozen().unwrap().summary.entries, RESULTS - RESULTS / 10);
    let leaderboard = state.leaderboard(&installation().board).unwrap();
    for (index, result) in (0..).zip(&all).step_by(499).chain((0..).zip(&all).last()) {
        let proof = store.prove_result(&leaderboard, result).unwrap().unwrap();
        assert_eq!(leaderboard.place(result, &proof), Some(Position::at(index)));
        let mut late = result.clone();
        late.received_at = day().end();
        let absence = store.prove_or_explain(&leaderboard, &late).unwrap().unwrap_err();
        let due = Position::at(all.partition_point(|it| *it < late) as u64);
        assert_eq!(leaderboard.missing_place(&late, &absence), Some(due));
        assert_eq!(absence.instead.unwrap().result, *result);
    }
}

pub fn players_share_a_run_across_handles(place: &Place) {
    let store = place.start();
    let everyone = [None, Some("ann"), Some("bo"), Some("cy")].map(|player| run(2, player));
    let outcomes = race(|thread| {
        let mut runs = everyone.clone();
        runs.rotate_left(thread as usize);
        offer(&place.open(), &runs, false).unwrap()
    });
    assert_eq!(outcomes.concat().iter().filter(|added| **added == Added::New).count(), 4);
    let state = freeze(&store);
    assert_eq!((state.tally().runs.count, state.sealed_results().unwrap().0), (1, 4));
    for stored in everyone {
        let found = store.receipt_of(stored.run.fingerprint, stored.run.player.as_ref()).unwrap();
        assert_eq!(found.unwrap().result(), stored.result());
    }
    assert_eq!(offer(&store, &[run(2, Some("di"))], false).unwrap(), [Added::Closed]);
}

pub fn the_earliest_receipt_stands(place: &Place) {
    let store = place.start();
    let arriving = |player, second| StoredRun {
        received_at: Timestamp::new(day().start().get() + second),
        ..run(1, Some(player))
    };
    add_all(&store, &[arriving("ann", 50), arriving("bo", 40)]);
    let resend =
        |stored| store.add(&[&Offered { stored, is_resent: true }], &[], true).unwrap().runs;
    for stored in [arriving("ann", 10), arriving("ann", 20), arriving("bo", 5), arriving("bo", 60)]
    {
        assert!(matches!(resend(stored)[..], [Added::Known(_)]));
    }
    // Without a receipt, an earlier time is only a clock that was set back.
    offer(&store, &[arriving("ann", 1)], false).unwrap();
    freeze(&store);
    let listed = store.results(day(), &Window::After(None), 9).unwrap();
    let listed: Vec<_> = listed.into_iter().map(|(_, result)| result).collect();
    assert_eq!(listed, [arriving("bo", 5).result(), arriving("ann", 10).result()]);
}
