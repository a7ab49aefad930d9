//! Runs that an engine must replay.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use fairplay_tests::{Api, Outcome, World, parse, repository};
use serde_json::{Value, json};

use crate::Table;
use crate::load::Runs;
use crate::measure::{in_turns, median, p99};
use crate::serving::{array_rate, today};
use crate::table::millis;

const SUDOKU_RUNS: u64 = 200_000;
const SLOW_RUNS: u64 = 8000;
const HANGING_RUNS: u32 = 5;

pub fn all(table: &mut Table) {
    let [with, without] = in_turns(|side| array_rate(sudoku(side == 0), SUDOKU_RUNS));
    table.ratio("Arrays of sudoku runs, replayed", with, ("with no engine", without), 0.35);

    let trial = 1_000_000;
    let module =
        slow_module((f64::from(trial) * looping_alone(&slow_module(trial), 1) * 0.002) as u32);
    let [ours, alone] = in_turns(|side| match side {
        0 => array_rate(slow(&module), SLOW_RUNS),
        _ => looping_alone(&module, 2),
    });
    table.ratio("Runs that take the engine 2 ms", ours, ("two copies alone", alone), 0.85);
    beside_hanging_runs(table, &module);
}

fn node(script: &str) -> Value {
    let mut node = Command::new("node");
    node.current_dir(repository()).args(["--input-type=module", "--eval", script]);
    Outcome::of(&mut node).expect(0).json()
}

fn sudoku(is_replayed: bool) -> (World, Runs) {
    let (world, _) = today(|site| {
        if is_replayed {
            site.set("game.engine_module", repository().join("examples/sudoku/engine.js"));
        }
    });
    let run = node(&format!(
        r#"import {{ play }} from "./examples/sudoku/bot.js";
        console.log(JSON.stringify(play({}, {{ path: "medium", pace: 10 }})));"#,
        world.daemon.day(world.first)
    ));
    // Each of the first six taps comes up to nine seconds later, which changes no score.
    let delayed = |n: u64, taps: &str| {
        let mut taps = taps.as_bytes().to_vec();
        for (place, digit) in format!("{n:06}").bytes().enumerate() {
            taps[1 + place * "10:123,".len()] = digit;
        }
        String::from_utf8(taps).expect("it is ASCII")
    };
    (world, Runs::like(run, delayed))
}

/// An engine that works, and does not merely wait, so that it competes for the cores.
fn slow_module(rounds: u32) -> String {
    format!(
        r#"export function replay({{ taps }}) {{
          while (taps.startsWith("hang"));
          let bits = taps.length;
          for (let i = 0; i < {rounds}; i++) bits = Math.imul(bits ^ (bits >>> 15), 0x2c1b3c6d) + i | 0;
          globalThis.kept = bits;
          return {{ steps: 1, end: "won", score: 1, state: "" }};
        }}"#
    )
}

/// Replays a second of so many processes together, each of which calls `replay` in a loop.
fn looping_alone(module: &str, copies: usize) -> f64 {
    let script = format!(
        r#"{module}
        let count = 0;
        const start = performance.now();
        for (; performance.now() - start < 4000; count++) replay({{ taps: "1" }});
        console.log(count / (performance.now() - start) * 1000);"#
    );
    thread::scope(|scope| {
        let copies: Vec<_> = (0..copies).map(|_| scope.spawn(|| node(&script))).collect();
        copies.into_iter().map(|copy| parse::<f64>(&copy.join().expect("node ends"))).sum()
    })
}

fn slow(module: &str) -> (World, Runs) {
    let (world, _) =
        today(|site| site.set("game.engine_module", "engine.js").write("engine.js", module));
    let run = slow_run(&world.daemon.day(world.first), "");
    (world, Runs::like(run, |n, _| n.to_string()))
}

fn slow_run(record: &Value, taps: &str) -> Value {
    json!({
        "day": record["day"], "block": record["height"], "hash": record["hash"], "path": "",
        "steps": 1, "end": "won", "score": 1, "state": "", "taps": taps,
    })
}

fn beside_hanging_runs(table: &mut Table, module: &str) {
    let (world, _) = slow(module);
    let (api, record) = (&world.daemon.api, world.daemon.day(world.first));
    let mut numbers = 0..;
    let mut waits_until = |is_over: &dyn Fn() -> bool| {
        let wait = |n: u64| {
            thread::sleep(Duration::from_millis(10));
            let asked = Instant::now();
            api.post("/v1/runs", &slow_run(&record, &n.to_string())).expect(201);
            asked.elapsed()
        };
        numbers.by_ref().take_while(|_| !is_over()).map(wait).collect::<Vec<_>>()
    };
    let started = Instant::now();
    let calm = median(waits_until(&|| started.elapsed().as_secs() >= 5));
    let beside = thread::scope(|scope| {
        let send = |n| {
            let run = slow_run(&record, &format!("hang {n}"));
            scope.spawn(move || send_until_refused(api, &run))
        };
        let senders: Vec<_> = (0..HANGING_RUNS).map(send).collect();
        waits_until(&|| senders.iter().all(|sender| sender.is_finished()))
    });
    let usual = median(beside.iter().copied());
    table.judged(
        "Good runs, beside five that hang the engine",
        format!("median {}, p99 {}", millis(usual), millis(p99(beside))),
        format!("without them: median {}", millis(calm)),
        "at most twice the median",
        usual <= 2 * calm,
    );
}

/// As soon as `Retry-After` allows, which is sooner than the outbox would.
fn send_until_refused(api: &Api, run: &Value) {
    loop {
        let reply = api.post("/v1/runs", run);
        if reply.status != 503 {
            return drop(reply.expect_problem(422, "replay_failed"));
        }
        thread::sleep(Duration::from_secs(1));
    }
}
