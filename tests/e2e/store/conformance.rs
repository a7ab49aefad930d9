//! What every store must do. Each case gets a database of its own.

use std::cmp::Reverse;
use std::sync::Barrier;
use std::thread;

use fairplay_anchor::internals::day::Hold;
use fairplay_anchor::internals::store::{
    Commitment, Committed, Derived, DuelStep, Election, Error, Location, TreeKind,
};
use fairplay_protocol::Header;
use fairplay_protocol::anchor::Chain;
use fairplay_protocol::commitment::{Secret, Terms};
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::tree::Tree;
use fairplay_tests::{Postgres, wait_for};

use super::results::*;
use super::*;

macro_rules! cases {
    ($($case:ident,)*) => { [$((stringify!($case), $case as fn(&Place))),*] };
}

fn conform(place: impl Fn(&str) -> Place) {
    for (name, case) in cases![
        one_of_many_creates_the_database,
        a_seed_is_published_once,
        one_of_many_takes_a_step,
        a_run_is_stored_once,
        runs_come_back_best_first,
        a_scan_sees_one_snapshot,
        a_run_that_races_the_close_is_in_or_refused,
        a_player_plays_once_across_handles,
        a_frozen_day_proves_its_runs,
        places_are_the_same_before_and_after_the_freeze,
        players_share_a_run_across_handles,
        the_earliest_receipt_stands,
        commitments_fill_groups_and_get_blocks,
        a_hold_covers_days_that_are_published_later,
        promises_pin_the_board_and_the_key,
        one_process_leads_at_a_time,
    ] {
        println!("{name}");
        case(&place(name));
    }
}

#[test]
fn sqlite_conforms() {
    conform(|_| Place::new(""));
}

#[test]
fn postgres_conforms() {
    let Some(server) = Postgres::start() else { return };
    conform(|name| Place::at(&server.create_database(name)));
}

/// Starts four threads at once, and gives their results.
pub fn race<T: Send>(work: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(4), &work);
    thread::scope(|scope| {
        let runner = |n| {
            scope.spawn(move || {
                start.wait();
                work(n)
            })
        };
        [0, 1, 2, 3].map(runner).map(|thread| thread.join().unwrap()).into()
    })
}

fn one_of_many_creates_the_database(place: &Place) {
    assert!(matches!(Store::open(&place.settings), Err(Error::Missing(_))));
    let created = race(|_| Store::create(&place.settings, &installation()).unwrap());
    assert_eq!(created.iter().filter(|created| **created).count(), 1);
    assert_eq!(place.open().installation().unwrap(), installation());
}

fn a_seed_is_published_once(place: &Place) {
    let (store, other) = (place.start(), place.open());
    let (first, chain) = opening(day());
    let second = Opening { published_at: day().end(), ..first.clone() };
    assert!(matches!(other.publish(day(), second.clone(), &chain, true), Err(Error::Stale)));
    let seen = other.day(day()).unwrap();
    let reopened = other.advance(&seen, |state| state.open(second.clone(), true, None));
    assert!(matches!(reopened, Err(Error::Refused(_))));
    let replaced = other.advance(&seen, |state| {
        *state = DayState::pending(day());
        state.open(second, true, None)
    });
    assert!(matches!(replaced, Err(Error::Incompatible(_))));
    assert_eq!(other.day(day()).unwrap().opening(), Some(&first));
    assert_eq!(other.evidence(day()).unwrap(), Some(chain));

    let (_, cursor) = other.changed_days(0).unwrap();
    let later = publish(&store, day().offset(2));
    assert_eq!(other.changed_days(cursor).unwrap().0, [later]);
    assert_eq!(other.first_unpublished(day()).unwrap(), day().next());
}

fn one_of_many_takes_a_step(place: &Place) {
    let store = place.start();
    let seen = store.day(day()).unwrap();
    let steps = race(|_| place.open().advance(&seen, DayState::close));
    assert_eq!(steps.iter().filter(|step| matches!(step, Err(Error::Stale))).count(), 3);
    assert_eq!(store.day(day()).unwrap().version(), seen.version() + 1);
    assert!(matches!(
        store.put_derived(&seen, Derived::Tiles(TreeKind::Runs, &[])),
        Err(Error::Stale)
    ));
}

fn a_run_is_stored_once(place: &Place) {
    let (store, bare, mut early) = (place.start(), run(1, Some("ann")), run(3, None));
    early.run.day = day().next();
    let known = Added::Known(bare.clone().into());
    let outcomes = offer(&store, &[bare.clone(), early.clone(), bare.clone()], false).unwrap();
    assert_eq!(outcomes, [Added::New, Added::Closed, known.clone()]);
    let state = store.advance(&store.day(day()).unwrap(), DayState::close).unwrap();
    let late = offer(&store, &[bare.clone(), run(1, None), run(2, None)], false).unwrap();
    assert_eq!(late, [known, Added::Closed, Added::Closed]);
    assert_eq!(state.tally().runs.count, 1);
    let found = store.known(&[&early.run, &bare.run]).unwrap();
    assert_eq!(found, [None, Some(bare)]);
}

fn runs_come_back_best_first(place: &Place) {
    let store = place.start();
    let mut runs = fill(&store, 9000);
    let place = |stored: &StoredRun| (Reverse(stored.run.score), stored.run.fingerprint);
    runs.sort_by_key(place);
    let mut found = Vec::new();
    let keep = |stored| {
        found.push(stored);
        Ok(())
    };
    let state = store.scan_results(day(), keep).unwrap();
    found.sort_by_key(place);
    assert!(found == runs);
    // There are more runs than one segment holds, so each stretch is merged from two.
    let ranks: Vec<_> = runs.iter().map(|stored| stored.run.rank()).collect();
    assert!(ranks.is_sorted_by(|better, worse| better > worse));
    assert_eq!(store.ranking(day(), None, 100).unwrap(), ranks[..100]);
    assert_eq!(store.ranking(day(), Some(ranks[2949]), 100).unwrap(), ranks[2950..3050]);
    assert_eq!(store.ranking(day(), Some(ranks[8949]), 100).unwrap(), ranks[8950..]);
    let fingerprints: Vec<_> = runs.iter().map(|stored| stored.run.fingerprint).collect();
    assert!(store.runs(&state, &fingerprints).unwrap() == runs);

    let stopped = store.scan_results(day(), |_| Err(Error::Stale));
    assert!(matches!(stopped, Err(Error::Stale)));
    assert_eq!(store.day(day()).unwrap(), state);
}

fn a_scan_sees_one_snapshot(place: &Place) {
    let store = place.start();
    let offer = |secret| commit(&store, commitment(secret, None));
    offer(0).unwrap();
    let state = store.scan_commitments(day(), |_| offer(1).map(drop)).unwrap();
    assert_eq!(state.tally().commitments.count, 1);
    assert_eq!(store.day(day()).unwrap().tally().commitments.count, 2);
}

fn a_run_that_races_the_close_is_in_or_refused(place: &Place) {
    let store = place.start();
    let accepted = race(|thread| {
        let handle = place.open();
        if thread == 0 {
            let seen = || handle.day(day()).ok().filter(|state| state.tally().runs.count >= 30);
            wait_for("the close", || handle.advance(&seen()?, DayState::close).ok());
        }
        // A write may give up waiting for the lock, and is then tried again.
        let is_in = |n: &u64| wait_for("a write", || add(&handle, *n).ok()) != Added::Closed;
        let numbers = (thread << 32..).take(300).take_while(is_in);
        numbers.map(|n| run(n, None).run.fingerprint).collect::<Vec<_>>()
    });
    assert_eq!(accepted[0], []);
    let frozen = verify::recompute(&store, day(), |_| Ok(()), || ()).unwrap();
    assert_eq!(frozen.summary.root, accepted.concat().into_iter().collect::<Tree>().root());
}

fn a_player_plays_once_across_handles(place: &Place) {
    let store = place.start();
    let outcomes = race(|thread| {
        let handle = place.open();
        let play = |n| offer(&handle, &[run(thread * 10 + n, Some(&format!("p{n}")))], true);
        (0..10).flat_map(|n| play(n).unwrap()).collect::<Vec<_>>()
    });
    let refused = outcomes.concat().into_iter().filter(|added| *added == Added::AlreadyPlayed);
    assert_eq!((refused.count(), store.day(day()).unwrap().tally().runs.count), (30, 10));
}

fn a_frozen_day_proves_its_runs(place: &Place) {
    let store = place.start();
    let runs = fill(&store, 600);
    let open = store.day(day()).unwrap();
    let state = freeze(&store);
    let frozen = state.frozen().unwrap();
    for leaf in runs.iter().step_by(50).map(|stored| stored.run.fingerprint) {
        let proof = store.proof(day(), TreeKind::Runs, leaf, frozen.summary.root, 600).unwrap();
        assert!(proof.verify(leaf, frozen.summary.root, 600));
    }
    let thawed = store.advance(&state, |state| {
        *state = open.clone();
        Ok(())
    });
    assert!(matches!(thawed, Err(Error::Incompatible(_))));
}

fn secret(n: u8) -> Secret {
    Secret::new(vec![n; 32]).unwrap()
}

fn commitment(n: u8, group: Option<&str>) -> Commitment {
    let anchor = opening(day()).0.anchor;
    let terms = Terms {
        board: installation().board,
        day: day(),
        digest: secret(n).digest(),
        tip_height: anchor.height,
        tip_hash: anchor.hash,
        height: Some(anchor.height.above(2)),
        group: group.map(|name| name.parse().unwrap()),
        group_size: group.map(|_| 2),
        deadline: day().end(),
        received_at: day().start(),
    };
    Commitment::new(terms.sign(&key(1)).into())
}

fn commit(store: &Store, commitment: Commitment) -> Result<Committed> {
    let step = DuelStep::Commit { commitment: commitment.into(), is_resent: false };
    Ok(store.add(&[], &[&step], false)?.duels.remove(0))
}

fn commitments_fill_groups_and_get_blocks(place: &Place) {
    let (store, anchor) = (place.start(), opening(day()).0.anchor);
    let offers = race(|n| commit(&place.open(), commitment(n as u8, Some("duel"))).unwrap());
    assert_eq!(offers.iter().filter(|offer| **offer == Committed::GroupFull).count(), 2);
    assert_eq!(store.group_members(&"duel".parse().unwrap()).unwrap().len(), 2);

    assert_eq!(commit(&store, commitment(9, None)).unwrap(), Committed::New);
    assert_eq!(store.awaited_height().unwrap(), Some(anchor.height.above(2)));
    let (height, [used, rival]) =
        (anchor.height.above(2), [1, 2].map(|n| Header::from_bytes([n; 80])));
    store.settle_height(height, &Chain { first_height: height, headers: vec![used] }).unwrap();
    assert_eq!(store.awaited_height().unwrap(), None);
    for (there, is_buried, replacement) in
        [(used, false, None), (rival, false, Some(rival)), (used, true, None)]
    {
        assert_eq!(store.young_duel_blocks().unwrap(), [height]);
        assert_eq!(
            store.watch_duel_block(height, there, is_buried).unwrap(),
            replacement.is_some()
        );
        assert_eq!(store.commitment(secret(9).digest()).unwrap().unwrap().replacement, replacement);
    }
    assert_eq!(store.young_duel_blocks().unwrap(), []);
    let first = store.commitments(day(), None, 2).unwrap();
    let rest = store.commitments(day(), Some(first[1].receipt.terms.digest), 2).unwrap();
    assert!((first.len(), rest.len()) == (2, 1) && !first.contains(&rest[0]));
    let reveals = [(9, day().start()), (8, day().start()), (9, day().end())]
        .map(|(n, at)| DuelStep::Reveal { secret: secret(n), player_seeds: Vec::new(), at });
    let revealed = store.add(&[], &reveals.each_ref(), false).unwrap().duels;
    let [_, Committed::Unknown, Committed::Known(last)] = &revealed[..] else {
        panic!("{revealed:?}")
    };
    assert_eq!(
        (last.block_hash, last.revealed.clone()),
        (Some(used.hash()), Some((secret(9), day().start())))
    );
}

fn a_hold_covers_days_that_are_published_later(place: &Place) {
    let store = place.start();
    let hold = Hold { kind: HoldKind::Restored, reason: "why".into() };
    store.hold_through(day().next(), &hold, None).unwrap();
    publish(&store, day().offset(1));
    publish(&store, day().offset(2));
    let holds: Vec<_> =
        store.unsettled_days().unwrap().into_iter().map(|state| state.held().cloned()).collect();
    assert_eq!(holds, [Some(hold.clone()), Some(hold), None]);
    assert_eq!(add(&store, 1).unwrap(), Added::New);
}

fn promises_pin_the_board_and_the_key(place: &Place) {
    let store = place.start();
    let moved = Board { chain_id: 2, ..installation().board };
    assert_eq!(store.adopt(None, Network::Regtest, &moved).unwrap().board, moved);
    store.adopt_receipt_key(key(1).public(), false).unwrap();
    add(&store, 1).unwrap();
    for refusal in [
        store.adopt(None, Network::Regtest, &installation().board).map(drop),
        store.adopt(None, Network::Mainnet, &moved).map(drop),
        store.adopt_receipt_key(key(2).public(), false),
    ] {
        assert!(matches!(refusal, Err(Error::Incompatible(_))), "{refusal:?}");
    }
    store.adopt_receipt_key(key(2).public(), true).unwrap();
}

fn one_process_leads_at_a_time(place: &Place) {
    place.start();
    let candidate = || Election::new(Location::new(&place.settings).unwrap());
    let leads = race(|_| candidate().try_lead().unwrap());
    assert_eq!(leads.iter().flatten().count(), 1);
    let mut next = candidate();
    assert!(next.try_lead().unwrap().is_none());
    drop(leads);
    wait_for("the lead", || next.try_lead().unwrap());
}
