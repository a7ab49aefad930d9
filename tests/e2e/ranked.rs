//! The ranked rules, each off by default.

use std::sync::Barrier;
use std::thread;

use fairplay_tests::{World, parse, run_by, whole_run};
use serde_json::{Value, json};

fn with_rule(rule: &str, value: Value) -> (World, Value) {
    let world = World::without_stacks(World::first_day(), |site, _| _ = site.set(rule, value));
    let record = world.open(world.first);
    (world, record)
}

/// Posts one player's runs 0 to 15 at the same moment, and gives each status.
fn race(world: &World, player: &str, record: &Value, first: u64) -> Vec<u16> {
    let (start, api) = (Barrier::new(16), &world.daemon.api);
    let post = |n| {
        start.wait();
        api.post("/v1/runs", &run_by(player, record, first + n)).status
    };
    thread::scope(|scope| {
        let posts: Vec<_> = (0..16).map(|n| scope.spawn(move || post(n))).collect();
        let mut statuses: Vec<_> = posts.into_iter().map(|post| post.join().unwrap()).collect();
        statuses.sort_unstable();
        statuses
    })
}

#[test]
fn only_a_players_first_run_of_a_day_counts() {
    let (mut world, record) = with_rule("rules.first_run_only", json!(false));
    assert_eq!(race(&world, "before", &record, 0), [201; 16]);
    world.site.set("rules.first_run_only", true);
    world.restart();
    let post = |run: Value| world.daemon.post("/v1/runs", &run);
    post(run_by("before", &record, 20)).expect_problem(409, "already_played");
    post(run_by("before", &record, 0)).expect(200);
    assert_eq!(post(whole_run(&record, 21)).expect_problem(422, "invalid")["field"], "player");

    let batch =
        post(json!([run_by("twice", &record, 22), run_by("twice", &record, 23)])).expect(200);
    assert_eq!((&batch[0]["status"], &batch[1]["code"]), (&json!(201), &json!("already_played")));
    for round in 1..=5 {
        let statuses = race(&world, &format!("racer-{round}"), &record, 100 * round);
        assert_eq!(statuses, [&[201][..], &[409; 15]].concat());
    }
    assert_eq!(world.daemon.day(world.first)["entries"], 16 + 1 + 5);
    // Another player's moves are a result like any other.
    post(run_by("twice", &record, 0)).expect_problem(409, "already_played");
    post(run_by("copycat", &record, 0)).expect(201);
    post(run_by("copycat", &record, 30)).expect_problem(409, "already_played");
    post(run_by("before", &world.open(world.first.next()), 1)).expect(201);
}

#[test]
fn a_players_rate_is_limited_and_a_repeat_is_free() {
    let (world, record) = with_rule("rules.runs_per_minute", json!(3));
    let post = |player, n| world.daemon.post("/v1/runs", &run_by(player, &record, n));
    assert_eq!([1, 1, 1, 1, 2, 3].map(|n| post("keen", n).status), [201, 200, 200, 200, 201, 201]);
    let refused = post("keen", 4);
    assert!((1..=60).contains(&refused.header("retry-after").parse::<u64>().unwrap()));
    refused.expect_problem(429, "rate_limited");
    post("keen", 1).expect(200);
    assert_eq!(race(&world, "other", &record, 100), [&[201; 3][..], &[429; 13]].concat());
}

#[test]
fn taps_are_withheld_until_the_day_is_frozen() {
    let (world, record) = with_rule("rules.hide_taps", json!(true));
    let (day, run) = (world.first, whole_run(&record, 1));
    let (fingerprint, taps) = (world.post_runs([run.clone()])[0], parse::<String>(&run["taps"]));
    let paths = [
        format!("/v1/runs/{fingerprint}"),
        format!("/v1/days/{day}/runs"),
        format!("/v1/days/{day}/bundle"),
    ];
    let shows_taps = |path: &String| world.daemon.get(path).text.contains(&taps);
    assert!(!paths.iter().any(shows_taps));
    let withheld = world.daemon.get(&paths[0]);
    assert!(!withheld.header("cache-control").contains("immutable"));
    assert_eq!(withheld.json["taps_withheld"], true);
    world.freeze(day);
    assert!(paths.iter().all(shows_taps));
}
