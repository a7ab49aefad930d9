//! Requests a second.

use std::thread;
use std::time::Duration;

use fairplay_tests::{Installation, Postgres, World, now};

use crate::load::{self, BATCH, Runs};
use crate::measure::{daemon_mib, in_turns, median, timed};
use crate::table::{millis, per_second};
use crate::{Table, baselines};

const ARRAY_RUNS: u64 = 500_000;

/// A daemon with today open, at the default poll interval for Stacks.
pub fn today(adjust: impl FnOnce(&mut Installation)) -> (World, Runs) {
    let day = now().day();
    let world =
        World::without_stacks(day, |site, _| adjust(site.set("stacks.poll_interval", "15s")));
    let runs = Runs::whole(&world.open(day));
    (world, runs)
}

pub fn entries(world: &World) -> u64 {
    world.daemon.day(world.first)["entries"].as_u64().expect("the day is open")
}

pub fn reads(table: &mut Table) {
    let (world, runs) = today(|_| ());
    let idle = daemon_mib(&world.daemon, "VmRSS");
    table.judged(
        "Memory, idle",
        format!("{idle:.0} MiB"),
        String::new(),
        "under 30 MiB",
        idle < 30.0,
    );

    let (api, url) = (&world.daemon.api, format!("{}/v1/days/today", world.daemon.api.url));
    let (record, mut p99) = (api.get("/v1/days/today").text, Duration::ZERO);
    let [theirs, ours] = in_turns(|side| match side {
        0 => baselines::nginx(&record, 64).rate,
        _ => {
            let served = load::get(&url, 64);
            p99 = p99.max(served.p99);
            served.rate
        }
    });
    table.judged(
        "`GET /v1/days/today`, 64 connections",
        format!("{}, p99 {}", per_second(ours), millis(p99)),
        format!("nginx: {}", per_second(theirs)),
        "1.0× nginx, p99 under 10 ms",
        ours >= theirs && p99 < Duration::from_millis(10),
    );

    let (reads, writes) = thread::scope(|scope| {
        let writes = scope.spawn(|| load::post_singly(api, &runs, 0, 256));
        (load::get(&url, 64), writes.join().expect("wrk ends"))
    });
    let figures = format!(
        "{}, p99 {}, beside writes at {}",
        per_second(reads.rate),
        millis(reads.p99),
        per_second(writes.rate)
    );
    table.plain("The same, while 256 connections post", figures);
}

pub fn writes(table: &mut Table) {
    let mut p99 = Duration::ZERO;
    let rounds = [(); 3].map(|()| {
        let (world, runs) = today(|_| ());
        let (singly, rows) = (load::post_singly(&world.daemon.api, &runs, 0, 256), entries(&world));
        p99 = p99.max(singly.p99);
        drop(world);
        let commitments = load::post_commitments(&today(|_| ()).0.daemon.api, 256);
        [singly.rate, baselines::sqlite_loop(rows, BATCH), commitments.rate]
    });
    let [singly, theirs, commitments] = [0, 1, 2].map(|i| median(rounds.map(|round| round[i])));
    table.judged(
        "One 1 KB run a POST, 256 connections",
        format!("{}, p99 {}", per_second(singly), millis(p99)),
        format!("SQLite loop: {}", per_second(theirs)),
        "0.6× the loop, p99 under 100 ms",
        singly >= 0.6 * theirs && p99 < Duration::from_millis(100),
    );
    table.ratio("Commitments, 256 connections", commitments, ("single runs", singly), 0.7);

    let (ours, theirs) =
        (array_rate(today(|_| ()), ARRAY_RUNS), baselines::sqlite_loop(ARRAY_RUNS, BATCH));
    table.ratio("Arrays of 1,000 such runs", ours, ("SQLite loop", theirs), 0.9);
}

/// Takes turns with the program that `BASELINE` names, so that both meet the same machine.
pub fn against_release(table: &mut Table) {
    let Some(release) = std::env::var_os("BASELINE").filter(|path| !path.is_empty()) else {
        return table.plain("Writes beside a release", "no BASELINE, so not measured".into());
    };
    let release = std::path::absolute(release).expect("there is a current folder");
    let singly =
        |(world, runs): (World, Runs)| load::post_singly(&world.daemon.api, &runs, 0, 256).rate;
    let arrays = |started| array_rate(started, ARRAY_RUNS);
    let bare = |(world, _): (World, Runs)| {
        let runs = Runs::Bare(world.first);
        array_rate((world, runs), 2 * ARRAY_RUNS)
    };
    let mut compare = |work, rate: &dyn Fn((World, Runs)) -> f64| {
        let programs = [None, Some(&release)];
        let [ours, theirs] =
            in_turns(|side| rate(today(|site| site.program = programs[side].cloned())));
        table.ratio(work, ours, ("the release", theirs), 0.9);
    };
    compare("Beside the release: one 1 KB run a POST", &singly);
    compare("Beside the release: arrays of such runs", &arrays);
    compare("Beside the release: arrays of bare runs", &bare);

    let (mut world, runs) = today(|site| site.program = Some(release.clone()));
    load::post_arrays(&world.daemon.api, &runs, 0..2 * ARRAY_RUNS);
    world.daemon.stop();
    world.site.program = None;
    let (seconds, ()) = timed(|| world.restart());
    assert_eq!(world.daemon.day(world.first)["results"], 2 * ARRAY_RUNS);
    let peak = daemon_mib(&world.daemon, "VmHWM");
    world.site.run(&["check"]).expect(0);
    table.plain(
        "Migrating the release's million runs of 1 KB",
        format!("{seconds:.0} s, {peak:.0} MiB"),
    );
}

pub fn postgres(table: &mut Table) {
    let Some(server) = Postgres::start() else {
        return table.plain("PostgreSQL", "not installed, so not measured".into());
    };
    let on_postgres = |name| {
        today(|site| {
            site.set("database_url", server.create_database(name));
        })
    };
    let (world, runs) = on_postgres("singly");
    let singly = load::post_singly(&world.daemon.api, &runs, 0, 256);
    drop(world);
    table.plain(
        "PostgreSQL on the same cores: one run a POST",
        format!("{}, p99 {}", per_second(singly.rate), millis(singly.p99)),
    );
    table.plain(
        "PostgreSQL on the same cores: arrays",
        per_second(array_rate(on_postgres("arrays"), ARRAY_RUNS / 2)),
    );
}

pub fn array_rate((world, runs): (World, Runs), count: u64) -> f64 {
    let (seconds, ()) = timed(|| load::post_arrays(&world.daemon.api, &runs, 0..count));
    assert_eq!(entries(&world), count);
    count as f64 / seconds
}
