//! The routes of `docs/api.md`.

use std::cmp::Reverse;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Api, Reply, World, bare_run, parse, wait_for, whole_run};
use reqwest::Method;
use serde_json::{Value, json};

fn start() -> World {
    World::without_stacks(World::first_day(), |_, _| ())
}

/// How many seconds a cache may keep the reply.
fn lifetime(reply: &Reply) -> u64 {
    let policy = reply.header("cache-control");
    let age = policy.split(", ").find_map(|part| part.strip_prefix("max-age="));
    assert!(age.is_some() || policy.contains("no-"), "no cache policy: {reply:?}");
    age.map_or(0, |age| age.parse().unwrap())
}

/// Follows `next` through all pages of a list.
fn pages(api: &Api, path: &str, list: &str, cursor: &str) -> Vec<Value> {
    let (mut items, mut query) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("{path}?limit=3{query}")).expect(200);
        let part: Vec<Value> = parse(&page[list]);
        assert!(part.len() <= 3);
        items.extend(part);
        let Some(next) = page["next"].as_str() else { return items };
        query = format!("&{cursor}={next}");
    }
}

#[test]
fn a_run_is_one_entry_however_it_is_sent() {
    let world = start();
    let (daemon, day) = (&world.daemon, world.first);
    let early = daemon.post("/v1/runs", &bare_run(day, 1));
    assert_ne!(early.header("retry-after"), "");
    early.expect_problem(503, "day_pending");

    let mut run = whole_run(&world.open(day), 1);
    run["player"] = "p-17".into();
    let first = daemon.post("/v1/runs", &run).expect(201);
    assert_eq!(first["receipt"]["player"], "p-17");
    run["fingerprint"] = first["fingerprint"].clone();
    let path = format!("/v1/runs/{}", parse::<Fingerprint>(&run["fingerprint"]));
    assert_eq!(daemon.get(&path).expect(200), run);
    daemon.get(&format!("{path}/proof")).expect_problem(202, "not_ready");

    let bare = |score| json!({"day": day, "fingerprint": run["fingerprint"], "score": score, "player": "p-17"});
    assert_eq!(daemon.post("/v1/runs", &bare(10)).expect(200), first);
    daemon.post("/v1/runs", &bare(11)).expect_problem(409, "conflict");

    let batch =
        json!([bare_run(day, 2), bare_run(day, 2), run, bare(11), 7, bare_run(day.next(), 1)]);
    let results: Vec<Value> = parse(&daemon.post("/v1/runs", &batch).expect(200));
    let statuses: Vec<u16> = results.iter().map(|result| parse(&result["status"])).collect();
    assert_eq!(statuses, [201, 200, 200, 409, 422, 503]);
    assert_eq!(results[0]["receipt"], results[1]["receipt"]);
    assert!(results[5]["retry_after"].is_u64());
    assert_eq!(daemon.post("/v1/runs", &json!([])).expect(200), json!([]));
    assert_eq!(daemon.day(day)["entries"], 2);

    world.open(day.next());
    let mut moved = bare(10);
    moved["day"] = json!(day.next());
    daemon.post("/v1/runs", &moved).expect_problem(409, "conflict");
}

#[test]
fn lists_are_paged_and_a_bundle_is_whole() {
    let world = start();
    let (daemon, day) = (&world.daemon, world.first);
    let bundle = format!("/v1/days/{day}/bundle");
    daemon.get(&format!("/v1/days/{day}/headers")).expect_problem(202, "not_ready");
    world.play(day, 2);
    // Ties cross the pages' edges.
    world.post_runs((0..10).map(|n| {
        let mut run = bare_run(day, n);
        run["score"] = json!(n / 5 * 20);
        run
    }));
    daemon.get(&bundle).expect_problem(202, "not_ready");

    let mut runs = pages(daemon, &format!("/v1/days/{day}/runs"), "runs", "after");
    let fingerprint = |run: &Value| parse::<Fingerprint>(&run["fingerprint"]);
    assert!(runs.is_sorted_by_key(|run| (Reverse(run["score"].as_u64()), fingerprint(run))));
    assert_eq!((runs.len(), &runs[0]["fingerprint"]), (12, &daemon.day(day)["best"]));

    let frozen = world.freeze(day);
    let text = daemon.get(&bundle).text;
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    runs.sort_by_key(fingerprint);
    assert_eq!(lines[1..], runs);
    assert_eq!(
        (&lines[0]["format"], &lines[0]["root"]),
        (&json!("fairplay-bundle/v1"), &frozen["root"])
    );
    assert_eq!(lines[0]["evidence"], daemon.get(&format!("/v1/days/{day}/headers")).expect(200));
    let zipped = Reply::to(daemon.request(Method::GET, &bundle).header("accept-encoding", "gzip"));
    assert_eq!(zipped.header("content-encoding"), "gzip");

    world.open(day.offset(4));
    daemon.wait_for_status(day.offset(3), "open");
    let days = pages(daemon, "/v1/days", "days", "before");
    let days: Vec<Day> = days.iter().map(|record| parse(&record["day"])).collect();
    assert!(days.is_sorted_by(|newer, older| newer > older));
    assert!(days.ends_with(&day.through(day.offset(4)).rev().collect::<Vec<_>>()), "{days:?}");
}

#[test]
fn mistakes_get_problem_documents_that_any_origin_may_read() {
    let world = start();
    let (daemon, day, unknown) = (&world.daemon, world.first, "ab".repeat(32));
    world.open(day);
    for (path, status, code) in [
        ("/nowhere".into(), 404, "not_found"),
        (format!("/v1/days/{}", day.previous()), 404, "not_found"),
        (format!("/v1/runs/{unknown}"), 404, "not_found"),
        (format!("/v1/runs/{unknown}/proof"), 404, "not_found"),
        (format!("/v1/commitments/{unknown}"), 404, "not_found"),
        ("/assets/..%2F..%2Fsealer.key".into(), 404, "not_found"),
        ("/v1/days/2026-02-30".into(), 400, "malformed"),
        ("/v1/days/%ff".into(), 400, "malformed"),
        ("/v1/runs/abc".into(), 400, "malformed"),
        ("/v1/days?limit=0".into(), 400, "malformed"),
        ("/v1/days?limit=1001".into(), 400, "malformed"),
        ("/v1/days?before=soon".into(), 400, "malformed"),
        (format!("/v1/days/{day}/runs?after=x"), 400, "malformed"),
        ("/v1/runs".into(), 405, "method_not_allowed"),
    ] {
        let reply = daemon.get(&path);
        assert_eq!(reply.header("access-control-allow-origin"), "*", "{path}");
        assert!(lifetime(&reply) <= 60, "{path}");
        let problem = reply.expect_problem(status, code);
        assert!(problem["title"].is_string() && problem["detail"].is_string(), "{problem}");
    }
}

#[test]
fn writes_need_a_token_and_the_file_is_read_again_when_it_changes() {
    let world = start();
    let (daemon, day) = (&world.daemon, world.first);
    world.open(day);
    let (old, new, run) = (world.site.token(), "a-new-token-of-some-length", bare_run(day, 1));
    let reveal = format!("/v1/commitments/{}/reveal", "ab".repeat(32));
    for path in ["/v1/runs", "/v1/commitments", &reveal] {
        let reply = Reply::to(daemon.request(Method::POST, path).json(&run));
        assert!(reply.header("www-authenticate").starts_with("Bearer"));
        reply.expect_problem(401, "unauthorized");
    }
    let status = |token: &str| Api::new(&daemon.url, token).post("/v1/runs", &run).status;
    assert_eq!([status(""), status(&old[1..]), status(&format!("{old}0")), status(new)], [401; 4]);

    world.site.write("api-token", format!("{old}\n{new}\n"));
    wait_for("the new token", || (status(new) == 201).then_some(()));
    assert_eq!(status(&old), 200);
    world.site.write("api-token", new);
    wait_for("the old token to end", || (status(&old) == 401).then_some(()));
    assert!(!daemon.log().contains(&old) && !daemon.log().contains(new));
}

#[test]
fn today_turns_at_midnight_in_replies_caches_and_events() {
    let day = World::first_day();
    let world = World::with(|site, _| site.set_clock(day.start() + Duration::from_secs(3600)));
    let daemon = &world.daemon;
    let stream = daemon.request(Method::GET, "/v1/events").send().unwrap();
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    let mut events = BufReader::new(stream).lines().map(Result::unwrap).filter_map(|line| {
        assert!(!line.starts_with("event:") || line == "event: day");
        serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok()
    });
    let mut expect_event = |day: Day, status: &str| {
        events.find(|record| record["day"] == json!(day) && record["status"] == status).unwrap()
    };
    expect_event(day, "pending");

    let open = world.open(day);
    assert_eq!(expect_event(day, "open")["seed"], open["seed"]);
    let runs = world.play(day, 2);
    let [height, time, hash, seed] =
        ["height", "time", "hash", "map_number"].map(|field| &open[field]);
    let legacy = json!({"day": day, "height": height, "time": time, "hash": hash, "seed": seed});
    assert_eq!(daemon.get("/api/anchor").expect(200), legacy);
    let (record, proof) = (format!("/v1/days/{day}"), format!("/v1/runs/{}/proof", runs[0]));
    for path in
        [&record, &proof, &format!("{record}/runs"), &format!("{record}/bundle"), "/v1/days"]
    {
        assert!(lifetime(&daemon.get(path)) <= 60, "{path}");
    }

    for path in ["/v1/days/today", "/api/anchor"] {
        world.site.set_clock(day.end() - Duration::from_secs(2));
        let reply = daemon.get(path);
        assert!(reply.json["day"] != json!(day) || lifetime(&reply) <= 2, "{path}");
    }
    expect_event(day.next(), "pending");
    let today = daemon.get("/v1/days/today");
    assert!(!today.header("retry-after").is_empty() && lifetime(&today) <= 10);
    assert!(today.json["day"] == json!(day.next()) && today.json["seed"].is_null());
    assert_eq!(daemon.get("/api/anchor").expect(200), json!({"day": day.next(), "pending": true}));

    world.net.reach(day.next());
    expect_event(day, "sealed");
    assert!(lifetime(&daemon.get(&record)) <= 60);
    world.net.control("/stacks/advance", json!({"tenures": 3, "burn_blocks": 6}));
    expect_event(day, "final");
    assert!(lifetime(&daemon.get(&proof)) >= 3600);
}

#[test]
fn no_read_causes_a_request_to_a_chain() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    let (day, run) = (world.first, world.play(world.first, 1)[0]);
    world.site.set("bitcoin.poll_interval", "1h").set("stacks.poll_interval", "1h");
    world.restart();
    let before = world.net.requests("all");
    let paths = [
        "/v1/days/today".into(),
        format!("/v1/days/{}", day.offset(3)),
        format!("/v1/days/{day}/headers"),
        format!("/v1/runs/{run}/proof"),
        "/api/anchor".into(),
        "/api/seal".into(),
        "/readyz".into(),
        "/metrics".into(),
        "/site.json".into(),
    ];
    for path in paths.iter().cycle().take(40 * paths.len()) {
        assert!(world.daemon.get(path).status < 500);
    }
    // The polls at the start may still have been under way.
    assert!(world.net.requests("all") - before < 40);
}
