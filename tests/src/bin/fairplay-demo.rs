//! `make demo`: terms are announced, bots play three days under them through the real daemon, and
//! an auditor checks one.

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
            Ok((
                Localnet::before(
                    first,
                    &["--stacks-time", &noon(first.previous()).get().to_string()],
                ),
                first,
            ))
        }
    };
    let Ok((net, first)) = chain.inspect_err(|why| eprintln!("{why}")) else {
        return ExitCode::from(2);
    };
    let mut world = set_up(net, first);
    let mut open = open_day(&world, first);
    for day in first.through(first.offset(DAYS - 1)) {
        play(&world, &open);
        if day == first.next() {
            change_salt(&mut world, day);
        }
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
    let start = noon(first.previous()).get().to_string();
    Ok((
        Localnet::start(&["--headers", file, "--reveal-time", &eve, "--stacks-time", &start]),
        first,
    ))
}

fn noon(day: Day) -> Timestamp {
    day.start() + Duration::from_secs(12 * 3600)
}

/// Runs an owner's command as at noon of `day`, which is in the past. Only regtest allows another
/// clock, and these commands do not look at Bitcoin.
fn as_owner(site: &Installation, day: Day, args: &[&str]) -> Outcome {
    site.write("owner-clock", format!("-{}", now().since(noon(day)).as_secs()));
    let variables =
        [("FAIRPLAY_DEV__CLOCK_FILE", "owner-clock"), ("FAIRPLAY_BITCOIN__NETWORK", "regtest")];
    Outcome::of(site.command(args).envs(variables))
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
    let announced =
        &as_owner(&site, first.previous(), &["deploy", "--json"]).expect(0).json()["announced"];
    println!("Deployed {}\n", site.contract);
    let at: Timestamp = parse(&announced["announced_at"]);
    println!("At {at} it announced the terms from {}:", text(&announced["first_day"]));
    text(&announced["text"]).lines().for_each(|text| println!("  {text}"));
    World { daemon: site.start(), site, net, first }
}

/// On the second day, the first source leaves out the anchor.
fn open_day(world: &World, day: Day) -> Value {
    world.net.control("/stacks/time", json!({"time": day.start()}));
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
    assert_eq!(record["announced"], true, "{day} has no announced terms");
    line("", format!("Its salt, {}, was on chain before the block.", record["game"]["seed_salt"]));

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

/// The operator has seen the block of `day`, and would like another map.
fn change_salt(world: &mut World, day: Day) {
    world.site.set("game.seed_salt", 7);
    let refused = as_owner(&world.site, day, &["announce", "--from", &day.to_string()]).expect(2);
    line("terms", "The operator sets the salt to 7, and tries to announce that for today:");
    line("", refused.stderr.trim());
    as_owner(&world.site, day, &["announce"]).expect(0);
    line("", format!("He announces it from {}, whose block nobody knows yet.", day.next()));
}

fn show_seal(world: &World, day: Day) {
    let record = world.daemon.wait_until(day, |record| record["txid"].is_string());
    line("root", text(&record["root"]));
    line("tx", text(&record["txid"]));
    line("get-week", world.get_week(day));
}

fn audit(world: &World, day: Day) {
    let bundle = world.daemon.get(&format!("/v1/days/{day}/bundle")).text;
    let results = world.daemon.get(&format!("/v1/days/{day}/results.jsonl")).text;
    let check = |bundle: &str, results: &str, title: &str, status: i32| {
        world.site.write("bundle.jsonl", bundle);
        world.site.write("results.jsonl", results);
        let mut command = world.site.command(&["audit", "day", &day.to_string()]);
        command.args(["--bundle", "bundle.jsonl", "--results", "results.jsonl", "--engine"]);
        let outcome = Outcome::of(command.arg(binary("block-puzzle"))).expect(status);
        println!("\n{title}");
        // After a failure, the checks that pass have been seen already.
        let is_news = |text: &&str| !text.is_empty() && (status == 0 || !text.starts_with("pass"));
        outcome.stdout.lines().filter(is_news).for_each(|text| println!("  {text}"));
    };
    check(&bundle, &results, &format!("An audit of {day}, from its files and the two chains"), 0);
    let renamed = results.replacen(r#""player":""#, r#""player":"a friend of "#, 1);
    check(&bundle, &renamed, "The same audit, after the winner was renamed", 1);

    let (rest, last) = bundle.trim_end().rsplit_once('\n').expect("the bundle has runs");
    let mut run: Value = serde_json::from_str(last).expect("each line is JSON");
    run["score"] = json!(parse::<u64>(&run["score"]) + 1);
    check(
        &format!("{rest}\n{run}\n"),
        &results,
        "The same audit, after one score was raised by a point",
        1,
    );
}

fn line(label: &str, text: impl AsRef<str>) {
    println!("  {label:<9}{}", text.as_ref());
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
