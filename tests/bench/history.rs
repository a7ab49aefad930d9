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
use fairplay_tests::{World, now};

use crate::days::proof_latency;
use crate::measure::timed;
use crate::table::millis;
use crate::{Table, load};

const RUNS_A_DAY: u64 = 1000;

pub fn three_years(table: &mut Table) {
    let [(new_start, new_proof), (old_start, old_proof)] = [1, 1095].map(start_and_prove);
    let figures =
        |start, proof| format!("starts in {}, proof p99 {}", millis(start), millis(proof));
    let slack = Duration::from_millis(1);
    table.judged(
        "Three years of 1,000 runs a day",
        figures(old_start, old_proof),
        format!("one day: {}", figures(new_start, new_proof)),
        "within 10 ms and 1 ms",
        old_start <= new_start + 10 * slack && old_proof <= new_proof + slack,
    );
}

/// The median time to the first answer, and the p99 of a proof, with so many final days stored.
fn start_and_prove(days: i32) -> (Duration, Duration) {
    let today = now().day();
    let mut world = World::without_stacks(today, |_, _| ());
    world.daemon.stop();
    let first = today.offset(-days);
    world.site.set("first_day", first);
    let settings = Settings::load(Some(&world.site.path("fairplay.toml")), None)
        .expect("the settings are good");
    let store = Store::open(&settings).expect("the store opens");
    for (day, number) in first.through(today.previous()).zip(0..) {
        store_final_day(&store, day, number * RUNS_A_DAY).expect("the store takes the day");
    }
    drop(store);

    let start = |_| {
        world.daemon.kill();
        let (seconds, ()) = timed(|| {
            world.restart();
            world.daemon.get("/v1/days/today").expect(200);
        });
        Duration::from_secs_f64(seconds)
    };
    let mut starts: Vec<_> = (0..9).map(start).collect();
    starts.sort_unstable();
    (starts[4], proof_latency(&world, first, (0..RUNS_A_DAY).map(load::fingerprint)))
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
    store.add_runs(&runs.iter().collect::<Vec<_>>(), false)?;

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
