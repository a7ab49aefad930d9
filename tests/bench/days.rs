//! Large days, from their first run to their audit.

use std::thread;
use std::time::{Duration, Instant};

use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{World, bare_run, parse};

use crate::Table;
use crate::load::{self, Runs};
use crate::measure::{WITH_MEMORY, best_of_three, daemon_mib, file_mib, p99, timed, with_memory};
use crate::table::millis;

const MILLION: u64 = 1_000_000;
const PROBE_PAUSE: Duration = Duration::from_millis(5);

struct Played {
    world: World,
    /// Microseconds for a run, among the first of the day and among the last.
    taking: [f64; 2],
    freezing: f64,
    /// The slowest read or write while the day was frozen, verified, exported and sealed.
    stall: Duration,
}

fn play(count: u64, whole: bool) -> Played {
    let world = World::with(|site, _| {
        site.set("export_dir", "public").set("stacks.poll_interval", "1s");
    });
    let (day, api) = (world.first, &world.daemon.api);
    let record = world.open(day);
    let runs = if whole { Runs::whole(&record) } else { Runs::Bare(day) };
    let part = count / 20;
    let micros =
        |first| timed(|| load::post_arrays(api, &runs, first..first + part)).0 * 1e6 / part as f64;
    let at_first = micros(0);
    load::post_arrays(api, &runs, part..count - part);
    let taking = [at_first, micros(count - part)];
    assert_eq!(world.daemon.day(day)["entries"], count);
    // Past the grace, so that the day closes as soon as the next one opens.
    thread::sleep(Duration::from_secs(2));

    world.open(day.next());
    let (started, mut freezing, mut stall) = (Instant::now(), None, Duration::ZERO);
    for n in 0.. {
        let asked = Instant::now();
        let record = world.daemon.day(day);
        let read = asked.elapsed();
        api.post("/v1/runs", &bare_run(day.next(), n)).expect(201);
        stall = stall.max(read).max(asked.elapsed() - read);
        assert!(record["hold"].is_null() && started.elapsed().as_secs() < 3600, "{record}");
        if record["status"] != "open" {
            freezing.get_or_insert(started.elapsed().as_secs_f64());
        }
        if record["status"] == "sealed" {
            break;
        }
        thread::sleep(PROBE_PAUSE);
    }
    Played { world, taking, freezing: freezing.expect("it was sealed"), stall }
}

fn database_mib(world: &mut World) -> f64 {
    world.daemon.stop();
    file_mib(&world.site.path("data/fairplay.db"))
}

/// A million runs of 1 KB.
pub fn whole(table: &mut Table) {
    let Played { mut world, freezing, stall, .. } = play(MILLION, true);
    table.judged(
        "Freezing 1 million runs of 1 KB",
        format!("{freezing:.1} s; slowest request until sealed {}", millis(stall)),
        String::new(),
        "no request over 100 ms",
        stall <= Duration::from_millis(100),
    );
    let (disk, day) = (database_mib(&mut world), world.first.to_string());
    let bundle = world.site.path(&format!("public/days/{day}.jsonl"));
    table.plain(
        "Disk for 1 million runs of 1 KB",
        format!("{disk:.0} MiB, and {:.0} MiB of bundle", file_mib(&bundle)),
    );

    let (bundle, results) =
        (format!("public/days/{day}.jsonl"), format!("public/days/{day}.results.jsonl"));
    let args = ["audit", "day", &day, "--bundle", &bundle, "--results", &results];
    let ours = best_of_three(world.site.command_under(&WITH_MEMORY, &args));
    assert!(ours.stdout.contains("each run has a result"), "{}", ours.stdout);
    let mut command = with_memory("sha256sum");
    command.args([bundle, results].map(|name| world.site.path(&name)));
    let theirs = best_of_three(command);
    table.judged(
        "`audit day` of those, with their results",
        format!("{:.1} s, {:.0} MiB", ours.seconds, ours.mib),
        format!("`sha256sum`: {:.1} s", theirs.seconds),
        "at most its time, under 100 MiB",
        ours.seconds <= theirs.seconds && ours.mib < 100.0,
    );
}

/// Bare fingerprints, from a hundred thousand to ten million.
pub fn scale(table: &mut Table) {
    let mut freezing = Vec::new();
    for count in [MILLION / 10, MILLION, 10 * MILLION] {
        let mut played = play(count, false);
        freezing.push(played.freezing * 1e6 / count as f64);
        if count < 10 * MILLION {
            continue;
        }
        table.cost("A bare run at ten million in its day", played.taking, 2.0);
        let world = &mut played.world;
        let peak = daemon_mib(&world.daemon, "VmHWM");
        let work = "Memory to take, freeze and export 10 million";
        table.judged(work, format!("{peak:.0} MiB"), String::new(), "under 256 MiB", peak < 256.0);
        table.plain("Slowest request meanwhile, from freezing to sealed", millis(played.stall));
        table.plain(
            "Disk for 1 million bare runs",
            format!("{:.0} MiB", database_mib(world) / 10.0),
        );
        world.restart();
        let latency =
            proof_latency(world, world.first, (0..2000).map(|i| load::fingerprint(i * 4999)));
        let work = "A proof from 10 million, just after a restart";
        table.judged(
            work,
            format!("p99 {}", millis(latency)),
            String::new(),
            "p99 under 5 ms",
            latency.as_millis() < 5,
        );
    }
    judge_growth(table, "Freezing bare runs", &freezing);
}

/// The p99 of asking for each proof in turn. Each must be right.
pub fn proof_latency(world: &World, day: Day, runs: impl Iterator<Item = Fingerprint>) -> Duration {
    let record = world.daemon.day(day);
    let ask = |run| {
        let (seconds, reply) = timed(|| world.daemon.get(&format!("/v1/runs/{run}/proof")));
        let proof: Proof = parse(&reply.expect(200));
        assert!(proof.verify(run, parse(&record["root"]), parse(&record["entries"])));
        Duration::from_secs_f64(seconds)
    };
    p99(runs.map(ask).collect())
}

/// `micros` is the time for each run at the three sizes.
pub fn judge_growth(table: &mut Table, work: &str, micros: &[f64]) {
    let figures = micros.iter().map(|time| format!("{time:.2}")).collect::<Vec<_>>().join(" / ");
    let (work, met) = (
        format!("{work}: 100,000 / 1 / 10 million"),
        micros.iter().all(|time| *time <= 2.0 * micros[0]),
    );
    table.judged(&work, format!("{figures} µs a run"), String::new(), "at most double", met);
}
