//! The programs behind `make demo` and `make dev`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use block_puzzle::bot;
use fairplay_tests::{Api, Outcome, bare_run, binary, parse, shared_data, signal};
use serde_json::Value;

fn demo(headers: Option<&str>) -> Outcome {
    let mut command = Command::new(binary("fairplay-demo"));
    let outcome = Outcome::of(command.args(headers.map(shared_data))).expect(0);
    assert_eq!(outcome.stdout.matches("get-week (some").count(), 3, "{}", outcome.stdout);
    assert_eq!(outcome.stdout.matches("was on chain before the block").count(), 3);
    outcome.says("it is too late to announce").says("Its salt, 7,").says("results keep to them")
}

#[test]
fn the_demo_seals_three_days() {
    demo(None);
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_the_demo_runs_on_mainnet_headers() {
    demo(Some("headers/mainnet-822528-830592.bin")).says("822635").says("822806").says("822945");
}

#[test]
fn dev_keeps_today_open_with_the_developers_engine_and_has_a_sealed_day() {
    let program = binary("fairplay-dev");
    let mut dev = Command::new(&program)
        .current_dir(program.parent().unwrap())
        .env("FAIRPLAY_GAME__ENGINE", "./block-puzzle")
        .env("FAIRPLAY_HTTP__LISTEN", "127.0.0.1:0")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut words = BufReader::new(dev.stdout.take().unwrap())
        .split(b' ')
        .map(|word| String::from_utf8(word.unwrap()).unwrap());
    let [url, token, config] =
        ["FAIRPLAY_URL=", "FAIRPLAY_TOKEN=", "FAIRPLAY_CONFIG="].map(|name| {
            words
                .find_map(|word| Some(word.strip_prefix(name)?.lines().next()?.to_owned()))
                .unwrap()
        });

    // It runs until it is told to stop, so a failure must not skip that.
    let checked = std::panic::catch_unwind(|| {
        let api = Api::new(&url, &token);
        let today = api.get("/v1/days/today").expect(200);
        api.post("/v1/runs", &bot::run(parse(&today), 1)).expect(201);
        api.post("/v1/runs", &bare_run(parse(&today["day"]), 1)).expect_problem(422, "invalid");
        let days: Vec<Value> = parse(&api.get("/v1/days").expect(200)["days"]);
        let sealed = days.iter().find(|day| day["sealed_at"].is_u64()).unwrap();
        api.get(&format!("/v1/runs/{}/proof", parse::<String>(&sealed["best"]))).expect(200);
        Outcome::of(Command::new(binary("fairplay")).args(["--config", &config, "check"]))
            .expect(0);
    });
    signal(&dev, "TERM");
    assert!(dev.wait().unwrap().success() && checked.is_ok());
    assert!(!Path::new(&config).exists());
}
