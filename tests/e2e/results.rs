//! The leaderboard, as games and players read it.

use std::fs;
use std::time::Duration;

use fairplay_tests::{World, bare_run, parse, run_by, whole_run};
use serde_json::{Value, json};

use crate::audit::audit;
use crate::audit::downloads::Host;

/// Every character of it means something in a query.
const ODD_ID: &str = "zoë +&=%#?/";
const ODD_ID_IN_A_QUERY: &str = "zo%C3%AB%20%2B%26%3D%25%23%3F%2F";

fn places(list: &Value) -> Vec<u64> {
    list["results"].as_array().unwrap().iter().map(|line| parse(&line["place"])).collect()
}

#[test]
fn two_players_with_the_same_moves_both_prove_their_places() {
    let day = World::first_day();
    let at = |hour: u64| day.start() + Duration::from_secs(hour * 3600);
    let world = World::with(|site, _| site.set("export_dir", "public").set_clock(at(1)));
    let record = world.open(day);
    let mut best = bare_run(day, 1);
    best["score"] = json!((1_u64 << 53) - 1);
    let runs = [run_by(ODD_ID, &record, 5), run_by("ann", &record, 5), whole_run(&record, 5), best];
    let replies: Vec<_> = (2..)
        .zip(&runs)
        .map(|(hour, run)| {
            world.site.set_clock(at(hour));
            world.daemon.post("/v1/runs", run).expect(201)
        })
        .collect();
    for (run, first) in runs.iter().zip(&replies) {
        assert_eq!(world.daemon.post("/v1/runs", run).expect(200)["receipt"], first["receipt"]);
        assert_eq!(first["receipt"]["player"], run["player"]);
    }
    let counts = world.daemon.day(day);
    assert_eq!((&counts["entries"], &counts["results"]), (&json!(2), &json!(4)));

    let route = format!("/v1/runs/{}/receipt", parse::<String>(&replies[0]["fingerprint"]));
    let hers = format!("{route}?player={ODD_ID_IN_A_QUERY}");
    let placed = json!({"receipt": replies[0]["receipt"], "place": 2});
    assert_eq!(world.daemon.get(&hers).expect(200), placed);
    assert_eq!(world.daemon.get(&route).expect(200)["place"], 4);
    world.daemon.get(&format!("{route}?player=nobody")).expect_problem(404, "not_found");

    world.site.set_clock(at(25));
    assert!(parse::<String>(&world.seal(day)["manifest"]).contains("\nresults=4\n"));
    let mirror = Host::mirroring(world.site.path("public"));
    for server in [&world.daemon.url, &mirror.url] {
        for (reply, place) in replies.iter().zip([2, 3, 4, 1]) {
            world.site.write("receipt.json", reply.to_string());
            let findings =
                audit(&world.site, &format!("receipt receipt.json --server {server}"), 0);
            findings.has("place", "pass", &format!("place {place} of 4")).has("score", "pass", "");
        }
        let findings = audit(&world.site, &format!("day {day} --server {server}"), 0);
        assert_eq!(findings.0["top"][1]["player"], ODD_ID);
    }

    // What a player fetches after the freeze needs no server.
    let mut saved = world.daemon.get(&hers).expect(200);
    world.site.write("saved.json", saved.to_string());
    audit(&world.site, "receipt saved.json", 0).has("place", "pass", "place 2 of 4");
    (saved["place"], saved["proof"]["index"]) = (json!(1), json!(0));
    world.site.write("saved.json", saved.to_string());
    audit(&world.site, "receipt saved.json", 1).has("place", "fail", "does not lead");
    world.daemon.post("/v1/runs", &run_by("late", &record, 5)).expect_problem(409, "day_frozen");
}

#[test]
fn the_list_reads_the_same_before_and_after_the_freeze() {
    let day = World::first_day();
    let world = World::without_stacks(day, |site, _| _ = site.set("export_dir", "public"));
    let record = world.open(day);
    world.post_runs((1..=600).map(|n| run_by(&format!("p{}", n % 200), &record, n)));
    let get = |rest: &str| world.daemon.get(&format!("/v1/days/{day}/results{rest}"));
    let read = || {
        let (mut lines, mut query) = (Vec::<Value>::new(), "?limit=250".to_owned());
        loop {
            let page = get(&query).expect(200);
            lines.extend(parse::<Vec<Value>>(&page["results"]));
            let Some(next) = page["next"].as_str() else { break };
            query = format!("?limit=250&after={next}");
        }
        for (query, expected) in [
            ("?player=p7", &[194, 394, 594][..]),
            ("?player=nobody", &[]),
            ("?around=257&limit=5", &[255, 256, 257, 258, 259]),
            ("?around=1&limit=3", &[1, 2, 3]),
            ("?around=600&limit=3", &[599, 600]),
            ("?around=9000", &[]),
        ] {
            assert_eq!(places(&get(query).expect(200)), expected, "{query}");
        }
        for query in ["limit=0", "after=00", "after=zz", "around=0", "around=1&player=a", "player="]
        {
            get(&format!("?{query}")).expect_problem(400, "malformed");
        }
        lines
    };
    let open = read();
    assert_eq!(places(&json!({"results": open})), Vec::from_iter(1..=600));
    let fields: Vec<_> = open[0].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["fingerprint", "place", "player", "received_at", "score"]);
    let sought = |score| {
        let (run, time) = (parse::<String>(&open[0]["fingerprint"]), &open[0]["received_at"]);
        format!("/proof?fingerprint={run}&score={score}&received_at={time}&player=p0")
    };
    for early in [".jsonl".into(), sought(6000), "?around=10001".into()] {
        assert_eq!(get(&early).status, 202, "{early}");
    }

    world.freeze(day);
    assert_eq!(read(), open);
    let list = get(".jsonl").text;
    assert_eq!(list.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>(), open);
    world.site.run(&["export", "public"]).expect(0);
    let mirrored = world.site.path(&format!("public/days/{day}.results.jsonl"));
    assert_eq!(fs::read_to_string(mirrored).unwrap(), list);

    assert_eq!(get(&sought(6000)).expect(200)["place"], 1);
    let absence = &get(&sought(15)).expect(200)["absence"];
    let scores = ["ahead", "behind", "instead"].map(|side| absence[side]["score"].clone());
    assert_eq!(scores, [20, 10, 6000]);
    get("/proof?score=1").expect_problem(400, "malformed");
}
