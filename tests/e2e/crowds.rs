//! The public cannot take what the game server needs.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use fairplay_tests::{Api, Daemon, Postgres, World, bare_run, parse, whole_run};
use reqwest::Method;
use serde_json::Value;

use crate::limits::{connect, status};

fn ask(api: &Api, path: &str) -> TcpStream {
    let mut stream = connect(api).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").unwrap();
    stream
}

#[track_caller]
fn assert_game_gets_in(world: &World, run: u64) {
    world.daemon.post("/v1/runs", &bare_run(world.first, run)).expect(201);
    world.daemon.get("/readyz").expect(200);
    world.daemon.get("/v1/days/today").expect(200);
}

/// The first number on the line of a file under `/proc` that starts with `label`.
fn process_figure(daemon: &Daemon, file: &str, label: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", daemon.pid())).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// No connection ends by itself here.
fn with_few_connections() -> World {
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("http.max_connections", 16).set("http.client_timeout", "1h");
    });
    world.open(world.first);
    world
}

#[test]
fn idle_readers_make_way_and_a_writer_keeps_its_connection() {
    let world = with_few_connections();
    let (daemon, mut writer) = (&world.daemon, connect(&world.daemon).unwrap());
    let head = format!("POST /v1/runs HTTP/1.1\r\nauthorization: Bearer {}", daemon.token);
    let mut post_nothing = || {
        write!(writer, "{head}\r\ncontent-length: 2\r\n\r\n[]").unwrap();
        assert_eq!(status(&mut writer), 200);
        writer.read_exact(&mut [0; 2]).unwrap();
    };
    post_nothing();
    let mut pages = Vec::new();
    for path in ["/v1/days/today", "/v1/days"].iter().cycle().take(60) {
        assert_eq!(status(pages.push_mut(ask(daemon, path))), 200);
    }
    let _silent: Vec<_> = (0..60).map(|_| connect(daemon).unwrap()).collect();
    assert_game_gets_in(&world, 1);
    post_nothing();
    pages[0].read_to_end(&mut Vec::new()).unwrap();
    daemon.wait_for_log("idle readers make way");
}

#[test]
fn listeners_get_only_the_publics_share_and_keep_it() {
    let world = with_few_connections();
    let listen = || {
        Some(ask(&world.daemon, "/v1/events"))
            .filter(|it| status(&mut it.try_clone().unwrap()) == 200)
    };
    let mut listeners: Vec<_> = std::iter::from_fn(listen).take(16).collect();
    assert_eq!(listeners.len(), 14);
    let _silent: Vec<_> = (0..20).map(|_| connect(&world.daemon).unwrap()).collect();
    assert_game_gets_in(&world, 1);

    world.net.reach(world.first.next());
    let (mut heard, news) = (Vec::new(), format!("{}", world.first.next()));
    while !String::from_utf8_lossy(&heard).contains(&news) {
        listeners[0].read_exact(std::slice::from_mut(heard.push_mut(0))).unwrap();
    }
}

#[test]
fn slow_readers_of_large_pages_share_a_budget_and_delay_nobody_else() {
    let postgres = Postgres::start();
    let databases = postgres.iter().map(|server| Some(server.create_database("game")));
    for database in [None].into_iter().chain(databases) {
        let world = World::without_stacks(World::first_day(), |site, _| {
            site.set("http.client_timeout", "1h").set("http.max_reply_bytes", 8 << 20);
            database.into_iter().for_each(|url| _ = site.set("database_url", url));
        });
        let (daemon, day, record) = (&world.daemon, world.first, world.open(world.first));
        for n in 1..=20 {
            let mut run = whole_run(&record, n);
            run["taps"] = "L".repeat(1_000_000).into();
            daemon.post("/v1/runs", &run).expect(201);
        }
        let path = format!("/v1/days/{day}/runs?limit=1000");
        let page = daemon.get(&path).expect(200);
        assert_eq!(parse::<Vec<Value>>(&page["runs"]).len(), 5);

        // Together they ask for a gigabyte, and none of them reads.
        let mut readers: Vec<_> = (0..200).map(|_| ask(daemon, &path)).collect();
        for n in 0..20 {
            assert_game_gets_in(&world, n);
            daemon.get(&format!("/v1/days/{day}/results")).expect(200);
        }
        let peak = process_figure(daemon, "status", "VmHWM:") >> 10;
        assert!(peak < 256, "{peak} MiB");

        // Their share comes back when they go.
        readers.clear();
        assert_eq!(daemon.get(&path).expect(200), page);
    }
}

#[test]
fn a_reader_that_waits_too_long_for_its_share_gets_503() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("http.client_timeout", "2s").set("http.max_reply_bytes", 1);
        site.set("http.max_run_bytes", 16 << 20);
    });
    let mut run = whole_run(&world.open(world.first), 1);
    run["taps"] = "L".repeat(15 << 20).into();
    let fingerprint = world.post_runs([run])[0];
    let path = format!("/v1/runs/{fingerprint}");
    // More than the sockets hold, so each keeps the whole budget until its own time is up.
    let mut readers: Vec<_> = (0..4).map(|_| ask(&world.daemon, &path)).collect();
    let statuses: Vec<_> = readers.iter_mut().map(status).collect();
    assert!(statuses.contains(&200) && statuses.contains(&503), "{statuses:?}");
}

#[test]
fn the_public_is_served_behind_the_writers() {
    let world = World::without_stacks(World::first_day(), |_, _| ());
    world.daemon.request(Method::GET, "/v1/days").send().unwrap();
    let threads = fs::read_dir(format!("/proc/{}/task", world.daemon.pid())).unwrap();
    let stats =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("stat")).ok());
    let nice = |stat: &String| stat.split(' ').nth(18).unwrap().parse::<i32>().unwrap();
    let (public, others): (Vec<_>, Vec<_>) = stats.partition(|stat| stat.contains("(public)"));
    assert!(public.iter().map(nice).min() > others.iter().map(nice).max(), "{public:?} {others:?}");
}

#[test]
fn the_limit_on_open_files_is_raised_and_bounds_the_connections() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    world.open(world.first);
    world.daemon.stop();
    let limited = ["sh", "-c", r#"ulimit -Sn 64; ulimit -Hn 200; exec "$0" "$@""#];
    world.daemon = Daemon::spawn(world.site.command_under(&limited, &["run"]), &world.site.token());
    assert_eq!(process_figure(&world.daemon, "limits", "Max open files"), 200);
    world.daemon.wait_for_log("allows only 100 connections");
    let _silent: Vec<_> = (0..300).map(|_| connect(&world.daemon).unwrap()).collect();
    assert_game_gets_in(&world, 1);
    assert!(!world.daemon.log().contains("cannot accept"));
}
