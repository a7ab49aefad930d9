//! Several processes of one engine, and the runs that hang or kill them.

use std::io::Write;
use std::path::Path;
use std::{fs, thread};

use fairplay_tests::{Installation, World, parse, run_by, wait_for, whole_run};
use serde_json::{Value, json};

use crate::limits::connect;
use crate::modules::{MODULE, install};

/// The module, which hangs on the taps `spin` and dies on `throw`.
fn module_world(adjust: impl FnOnce(&mut Installation)) -> (World, Value) {
    let faults = r#"{
  if (taps === "throw") throw new Error("deadly");
  if (taps === "spin") for (console.log("spinning"); ; );
"#;
    let world = World::without_stacks(World::first_day(), |site, _| {
        install(site, &MODULE.replacen("{\n", faults, 1));
        adjust(site);
    });
    let record = world.open(world.first);
    (world, record)
}

/// A script that notes each request in `asked`, does what the file `fault` says, and then agrees
/// with a [`plain_run`].
fn script_world(adjust: impl FnOnce(&mut Installation)) -> (World, Value) {
    let script = r#"while read -r line; do
        echo "$line" >>asked; . ./fault; echo '{"steps":1,"end":"","score":1,"state":""}'
    done"#;
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("game.engine", ["sh", "engine.sh"]).write("engine.sh", script);
        site.write("fault", "");
        adjust(site);
    });
    let record = world.open(world.first);
    (world, record)
}

fn plain_run(record: &Value, taps: &str) -> Value {
    let (day, block, hash) = (&record["day"], &record["height"], &record["hash"]);
    json!({"day": day, "block": block, "hash": hash, "path": "", "steps": 1, "end": "", "score": 1, "state": "", "taps": taps})
}

fn statuses(world: &World, runs: impl IntoIterator<Item = Value>) -> Vec<u64> {
    let reply = world.daemon.post("/v1/runs", &runs.into_iter().collect()).expect(200);
    parse::<Vec<Value>>(&reply).iter().map(|item| parse(&item["status"])).collect()
}

#[test]
fn good_runs_are_taken_while_another_hangs_the_only_worker() {
    let (mut world, record) = module_world(|site| {
        site.set("game.engine_workers", 1).set("game.engine_timeout", "1h");
    });
    let api = world.daemon.api.clone();
    thread::scope(|scope| {
        let hanging = scope.spawn(|| api.try_post("/v1/runs", &plain_run(&record, "spin")));
        world.daemon.wait_for_log("spinning");
        (1..=3).for_each(|n| drop(api.post("/v1/runs", &whole_run(&record, n)).expect(201)));
        api.get("/readyz").expect(200);
        assert!(!hanging.is_finished());
        world.daemon.kill();
    });
}

#[test]
fn a_run_that_fails_three_times_on_a_sound_engine_is_refused_for_good() {
    let (world, record) = module_world(|site| _ = site.set("game.engine_timeout", "2s"));
    world.post_runs([whole_run(&record, 1)]);
    for taps in ["throw", "spin"] {
        let post = || world.daemon.post("/v1/runs", &plain_run(&record, taps));
        (0..2).for_each(|_| drop(post().expect_problem(503, "engine_unavailable")));
        (0..2).for_each(|_| drop(post().expect_problem(422, "replay_failed")));
    }
    assert_eq!(world.daemon.log().matches("spinning").count(), 3);
    world.daemon.get("/readyz").expect(200);
    assert_eq!(world.freeze(world.first)["entries"], 1);
}

#[test]
fn no_run_is_blamed_for_an_engine_that_fails_on_all() {
    let (world, record) = script_world(|_| ());
    world.post_runs([plain_run(&record, "first")]);
    world.site.write("fault", "exit 1");
    let post = || world.daemon.post("/v1/runs", &plain_run(&record, "second"));
    (0..8).for_each(|_| drop(post().expect_problem(503, "engine_unavailable")));
    world.site.write("fault", "");
    post().expect(201);
}

#[test]
fn a_commands_start_is_not_counted_against_a_run() {
    let (world, record) = script_world(|site| _ = site.set("game.engine_timeout", "4s"));
    world.post_runs([plain_run(&record, "first")]);
    let post = || world.daemon.post("/v1/runs", &plain_run(&record, "long"));
    world.site.write("fault", "case $line in *long*) exit 1;; esac");
    post().expect_problem(503, "engine_unavailable");
    // From now on the run gets a new process, whose start and replay together outlast the time-out.
    world.site.write("fault", "case $line in *long*) sleep 4.5;; esac");
    post().expect(201);
}

#[test]
fn good_runs_that_once_failed_are_all_tried_again_in_one_array() {
    let (world, record) = script_world(|_| ());
    world.post_runs([plain_run(&record, "first")]);
    let runs = ["odd 1", "odd 2", "odd 3"].map(|taps| plain_run(&record, taps));
    world.site.write("fault", "case $line in *odd*) exit 1;; esac");
    runs.iter().for_each(|run| drop(world.daemon.post("/v1/runs", run).expect(503)));
    world.site.write("fault", "");
    assert_eq!(statuses(&world, runs), [201; 3]);
}

#[test]
fn a_deadly_run_in_a_long_array_fails_alone_and_the_order_holds() {
    let (world, record) = module_world(|site| {
        site.set("game.engine_workers", 3).set("rules.first_run_only", true);
    });
    let runs = (1..=600).map(|n| {
        let mut run = run_by(&format!("player {}", n % 500), &record, n);
        if n == 300 {
            run["taps"] = "throw".into();
        }
        run
    });
    let expected = (1..=600).map(|n| match n {
        300 => 503,
        ..=500 => 201,
        _ => 409,
    });
    assert_eq!(statuses(&world, runs), expected.collect::<Vec<_>>());
}

#[test]
fn the_workers_replay_at_the_same_time() {
    let (world, record) = script_world(|site| _ = site.set("game.engine_workers", 12));
    // None answers before all are at work, and that is more than could step aside.
    world.site.write("fault", "until [ $(wc -l <asked) -ge 12 ]; do sleep 0.05; done");
    assert_eq!(statuses(&world, (0..12).map(|n| plain_run(&record, &n.to_string()))), [201; 12]);
}

#[test]
fn what_was_replayed_for_a_client_that_gave_up_is_kept_and_not_replayed_again() {
    let (world, record) = script_world(|site| {
        site.set("game.engine_workers", 1).set("game.engine_timeout", "1h");
    });
    world.site.write("fault", "case $line in *late*) exec sleep 600;; esac");
    let runs = ["early 1", "early 2", "late"].map(|taps| plain_run(&record, taps));
    let (body, token) = (json!(runs).to_string(), &world.daemon.token);
    let mut client = connect(&world.daemon).unwrap();
    let head = format!("POST /v1/runs HTTP/1.1\r\nauthorization: Bearer {token}\r\ncontent-length");
    write!(client, "{head}: {}\r\n\r\n{body}", body.len()).unwrap();
    let asked = |taps| fs::read_to_string(world.site.path("asked")).unwrap().matches(taps).count();
    world.daemon.wait_until(world.first, |day| day["entries"] == 2);
    wait_for("the last run to be asked about", || (asked("late") == 1).then_some(()));
    drop(client);

    world.site.write("fault", "");
    assert_eq!(statuses(&world, runs), [200, 200, 201]);
    assert_eq!(asked("early"), 2);
}

#[test]
fn an_engines_children_end_with_a_time_out_and_with_a_daemon_that_is_killed() {
    for timeout in ["2s", "1h"] {
        let (mut world, record) = script_world(|site| _ = site.set("game.engine_timeout", timeout));
        world.post_runs([plain_run(&record, "good")]);
        world.site.write("fault", "case $line in *bad*) sleep 600 & echo $! >child; wait;; esac");
        let api = world.daemon.api.clone();
        let posting = thread::spawn(move || api.try_post("/v1/runs", &plain_run(&record, "bad")));
        let child: u32 = wait_for("the engine's child", || {
            fs::read_to_string(world.site.path("child")).ok()?.trim().parse().ok()
        });
        if timeout == "1h" {
            world.daemon.kill();
        }
        drop(posting.join().unwrap());
        // A process that nobody has waited for yet has no program any more.
        let program = format!("/proc/{child}/exe");
        wait_for("the child to end", || (!Path::new(&program).exists()).then_some(()));
    }
}
