//! `make demo`: bots play three days through the real daemon, and an auditor checks one.

use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use block_puzzle::bot;
use fairplay_protocol::{Day, Timestamp};
use fairplay_tests::{Installation, Localnet, Outcome, World, binary, now, parse};
use serde_json::{Value, json};

const DAYS: i32 = 3;
const BOTS: u32 = 12;

fn main() -> ExitCode {
    let chain = match env::args().nth(1) {
        Some(file) => replay(&file).map_err(|why| format!("{file}: {why}")),
        None => {
            let first = now().day().offset(-DAYS);
            Ok((Localnet::before(first, &[]), first))
        }
    };
    let Ok((net, first)) = chain.inspect_err(|why| eprintln!("{why}")) else {
        return ExitCode::from(2);
    };
    let world = set_up(net, first);
    let mut open = open_day(&world, first);
    for day in first.through(first.offset(DAYS - 1)) {
        play(&world, &open);
        open = open_day(&world, day.next());
        show_seal(&world, day);
    }
    audit(&world, first);
    ExitCode::SUCCESS
}

/// A network that replays a header file, and the first day for which that has the evidence.
fn replay(file: &str) -> Result<(Localnet, Day), String> {
    let bytes = fs::read(file).map_err(|error| error.to_string())?;
    let (headers, []) = bytes.as_chunks::<80>() else {
        return Err("expected Bitcoin headers, of 80 bytes each".into());
    };
    let time =
        |h: &[u8; 80]| Timestamp::new(u32::from_le_bytes([h[68], h[69], h[70], h[71]]).into());
    let start = headers.iter().take(11).map(time).max();
    let first = start.map(|start| (start + Duration::from_secs(2 * 3600)).day().next());
    let reach = headers.iter().rev().skip(1).map(time).max();
    let first = first.filter(|first| reach >= Some(first.offset(DAYS).start()));
    let first = first.ok_or(format!("the demo needs headers that span {} midnights", DAYS + 1))?;
    let eve = (first.start().get() - 1).to_string();
    Ok((Localnet::start(&["--headers", file, "--reveal-time", &eve]), first))
}

fn set_up(net: Localnet, first: Day) -> World {
    let (mut site, engine) = (Installation::new(&net, first), binary("block-puzzle"));
    site.set("game.id", "block-puzzle/v1")
        .set("game.engine", [&engine])
        .set("game.engine_file", &engine);
    // The default floor is above the difficulty of earlier years.
    if first.key() < 20230101 {
        site.set("bitcoin.min_difficulty", 1);
    }
    println!(
        "Bitcoin ({}) and Stacks are local servers. The daemon is the real one.\n",
        text(&net.info["bitcoin_network"])
    );
    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    site.run(&["deploy"]).expect(0);
    println!("Deployed {}", site.contract);
    World { daemon: site.start(), site, net, first }
}

/// On the second day, the first source leaves out the anchor.
fn open_day(world: &World, day: Day) -> Value {
    if day == world.first.next() {
        let anchor = world.net.reach_unseen(day);
        world.net.source("esplora0", json!({"omit": [anchor["height"]]}));
        world.net.source("esplora1", json!({}));
    } else {
        world.net.reach(day);
    }
    let record = world.daemon.wait_for_status(day, "open");
    assert_eq!(record["hash"], world.net.anchor(day)["hash"], "{day} has the wrong block");
    record
}

/// The day is over, so it closes as soon as the next one opens: until then the bots have time.
fn play(world: &World, record: &Value) {
    let day: Day = parse(&record["day"]);
    println!("\n{day}");
    line("block", format!("{}, stamped {}", record["height"], parse::<Timestamp>(&record["time"])));
    line("", text(&record["hash"]));
    if day == world.first.next() {
        line("", "The first source left this block out. The other supplied it.");
    }
    line("seed", format!("{} (dice {})", record["seed"], record["dice_seed"]));

    let runs: Vec<_> = (1..=BOTS).map(|n| bot::run(parse(record), n)).collect();
    world.post_runs(runs.clone());
    let best = &world.daemon.get(&format!("/v1/days/{day}/runs?limit=1")).expect(200)["runs"][0];
    let (player, score, steps) = (text(&best["player"]), &best["score"], &best["steps"]);
    line(
        "runs",
        format!("{BOTS}, each replayed. The best is {player}'s {score}, in {steps} moves."),
    );
    if day == world.first {
        let mut forged = runs[0].clone();
        forged["score"] = json!(999_999);
        let refusal = world.daemon.post("/v1/runs", &forged).expect_problem(422, "replay_mismatch");
        line("", format!("A forged one is refused: {}", text(&refusal["detail"])));
    }
}

fn show_seal(world: &World, day: Day) {
    let record = world.daemon.wait_until(day, |record| record["txid"].is_string());
    line("root", text(&record["root"]));
    line("tx", text(&record["txid"]));
    line("get-week", world.get_week(day));
}

fn audit(world: &World, day: Day) {
    let bundle = world.daemon.get(&format!("/v1/days/{day}/bundle")).text;
    let check = |bundle: &str, title: &str, status: i32| {
        world.site.write("bundle.jsonl", bundle);
        let (day, engine) = (day.to_string(), binary("block-puzzle"));
        let mut command = world.site.command(&["audit", "day", &day, "--bundle", "bundle.jsonl"]);
        let outcome = Outcome::of(command.arg("--engine").arg(engine)).expect(status);
        println!("\n{title}");
        // After a failure, the checks that pass have been seen already.
        let is_news = |text: &&str| !text.is_empty() && (status == 0 || !text.starts_with("pass"));
        outcome.stdout.lines().filter(is_news).for_each(|text| println!("  {text}"));
    };
    check(&bundle, &format!("An audit of {day}, from its bundle and the two chains"), 0);

    let (rest, last) = bundle.trim_end().rsplit_once('\n').expect("the bundle has runs");
    let mut run: Value = serde_json::from_str(last).expect("each line is JSON");
    run["score"] = json!(parse::<u64>(&run["score"]) + 1);
    check(&format!("{rest}\n{run}\n"), "The same audit, after one score was raised by a point", 1);
}

fn line(label: &str, text: impl AsRef<str>) {
    println!("  {label:<9}{}", text.as_ref());
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
