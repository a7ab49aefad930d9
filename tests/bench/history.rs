//! A store that has been in use for years.

use std::time::Duration;

use fairplay_anchor::internals::config::Settings;
use fairplay_anchor::internals::day::{DayState, Opening, OurNonce};
use fairplay_anchor::internals::store::verify;
use fairplay_anchor::internals::store::{Offered, Result, Store, StoredRun};
use fairplay_protocol::anchor::{Anchor, Chain};
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::seal::Progress;
use fairplay_protocol::{BlockHash, Day, Game, Height, Receipt, ReceiptKey, Run, Salts, Score};
use fairplay_tests::World;

use crate::days::proof_latency;
use crate::load::Runs;
use crate::measure::{in_turns, median, timed};
use crate::serving::{entries, today};
use crate::table::millis;
use crate::{Table, load};

const RUNS_A_DAY: u64 = 10_000;
/// How many runs are timed at a time.
const TIMED_RUNS: u64 = 100_000;

pub fn three_years(table: &mut Table) {
    let mut worlds = [1, 1095].map(with_final_days);
    let [(new_start, new_proof), (old_start, old_proof)] = worlds.each_mut().map(start_and_prove);
    let figures =
        |start, proof| format!("starts in {}, proof p99 {}", millis(start), millis(proof));
    let slack = Duration::from_millis(1);
    table.judged(
        "Three years of 10,000 runs a day",
        figures(old_start, old_proof),
        format!("one day: {}", figures(new_start, new_proof)),
        "within 10 ms and 1 ms",
        old_start <= new_start + 10 * slack && old_proof <= new_proof + slack,
    );

    let [_, (old, _)] = worlds;
    let worlds = [today(|_| ()).0, old];
    let mut next = 1095 * RUNS_A_DAY;
    for (work, is_whole) in
        [("A run of 1 KB on top of those", true), ("A bare run on top of those", false)]
    {
        let micros = in_turns(|side| {
            let World { daemon, first, .. } = &worlds[side];
            let runs =
                if is_whole { Runs::whole(&worlds[side].open(*first)) } else { Runs::Bare(*first) };
            let before = entries(&worlds[side]);
            next += TIMED_RUNS;
            let (seconds, ()) = timed(|| load::post_arrays(daemon, &runs, next - TIMED_RUNS..next));
            assert_eq!(entries(&worlds[side]), before + TIMED_RUNS);
            seconds * 1e6 / TIMED_RUNS as f64
        });
        table.cost(work, micros, 1.2);
    }
}

/// A daemon that has stopped, with so many final days stored before today.
fn with_final_days(days: i32) -> (World, Day) {
    let (mut world, _) = today(|_| ());
    world.daemon.stop();
    let first = world.first.offset(-days);
    world.site.set("first_day", first);
    let settings = Settings::load(Some(&world.site.path("fairplay.toml")), None)
        .expect("the settings are good");
    let store = Store::open(&settings).expect("the store opens");
    for (day, number) in first.through(world.first.previous()).zip(0..) {
        store_final_day(&store, day, number * RUNS_A_DAY).expect("the store takes the day");
    }
    (world, first)
}

/// The median time to the first answer, and the p99 of a proof of the first day.
fn start_and_prove((world, first): &mut (World, Day)) -> (Duration, Duration) {
    let start = |_| {
        world.daemon.kill();
        let (seconds, ()) = timed(|| {
            world.restart();
            world.daemon.get("/v1/days/today").expect(200);
        });
        Duration::from_secs_f64(seconds)
    };
    let start = median((0..9).map(start));
    (start, proof_latency(world, *first, (0..2000).map(load::fingerprint)))
}

/// Goes through the store's own operations, and skips only the chains.
fn store_final_day(store: &Store, day: Day, first_run: u64) -> Result<()> {
    let anchor =
        Anchor { height: Height::new(1), hash: BlockHash::from_bytes([1; 32]), time: day.start() };
    let game =
        Game { id: "bench".parse().expect("it has no `|`"), salts: Salts::default(), engine: None };
    let opening = Opening {
        anchor,
        game,
        terms: None,
        announced: false,
        published_at: day.start(),
        sources: Vec::new(),
    };
    let evidence = Chain {
        first_height: anchor.height,
        headers: vec![fairplay_protocol::Header::from_bytes([1; 80]); 25],
    };
    let open = store.publish(day, opening, &evidence, true)?;

    let (key, board) = (ReceiptKey::from_bytes(&[1; 32]), store.installation()?.board);
    let run = |n| {
        let score = Score::new(load::score(n)).expect("it is small");
        let run = Run { fingerprint: load::fingerprint(n), day, score, player: None, play: None };
        let receipt = Receipt::sign(&key, &board, &run, day.start());
        Offered { stored: StoredRun::new(run, &receipt), is_resent: false }
    };
    let runs: Vec<_> = (first_run..first_run + RUNS_A_DAY).map(run).collect();
    store.add(&runs.iter().collect::<Vec<_>>(), &[], false)?;

    let closed = store.advance(&open, DayState::close)?;
    let frozen = verify::recompute(store, day, |part| store.put_derived(&closed, part), || ())?;
    let record =
        SealedDay { summary: frozen.summary, sealed_at: 1, sealed_time: None, details: None };
    let to_final = |state: &mut DayState| {
        state.freeze(frozen, day.start())?;
        state.mark_sealed(&record, Progress { tenure: 0, burn: 0 }, OurNonce::Unspent)?;
        state.finalize(None)
    };
    store.advance(&closed, to_final).map(drop)
}
