//! `fairplay backup` and `fairplay restore`.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use fairplay_protocol::{Day, Digest};
use fairplay_tests::{Installation, Localnet, Postgres, World, bare_run, whole_run};
use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::json;

/// A frozen day with runs and a commitment, and an open one with runs.
fn played_world() -> World {
    let first = World::first_day();
    let noon = |day: Day| day.start() + Duration::from_secs(12 * 3600);
    let world = World::without_stacks(first, |site, _| site.set_clock(noon(first)));
    world.play(first, 300);
    let commitment = json!({"digest": Digest::of(b"a secret")});
    world.daemon.post("/v1/commitments", &commitment).expect(201);
    world.site.set_clock(noon(first.next()));
    world.freeze(first);
    world.play(first.next(), 5);
    world
}

fn rows(file: &Path, table: &str) -> Vec<Vec<Cell>> {
    let database = Connection::open(file).unwrap();
    let mut query = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
    let width = query.column_count();
    let rows = query.query_map([], |row| (0..width).map(|i| row.get(i)).collect()).unwrap();
    let mut rows: Vec<Vec<Cell>> = rows.map(Result::unwrap).collect();
    rows.sort_by_cached_key(|row| format!("{row:?}"));
    rows
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_lost_disk_is_restored_resent_released_and_sealed() {
    let mut world = World::start();
    let (day, record) = (world.first, world.open(world.first));
    world.play(day, 3);
    fs::create_dir(world.site.path("safe")).unwrap();
    assert_eq!(world.site.run(&["--json", "backup", "safe/1.db"]).expect(0).json()["runs"], 3);
    let backup = fs::read(world.site.path("safe/1.db")).unwrap();
    let receipt = world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(200);
    let runs = world.play(day, 5);
    world.site.run(&["backup", "safe/1.db"]).expect(2).says("never overwrites");
    world.site.run(&["backup", "absent/1.db"]).expect(2).says("no folder");
    world.daemon.kill();
    world.site.run(&["restore", "safe/1.db"]).expect(1).says("never overwrites");

    fs::remove_dir_all(world.site.path("data")).unwrap();
    world.site.run(&["backup", "safe/2.db"]).expect(1).says("there is no database");
    let report = world.site.run(&["--json", "restore", "safe/1.db"]).expect(0).json();
    assert_eq!((&report["runs"], &report["held"]), (&json!(3), &json!([day])));
    assert_eq!(names(&world.site.path("safe")), ["1.db"]);
    assert!(fs::read(world.site.path("safe/1.db")).unwrap() == backup);

    world.restart();
    assert_eq!(world.open(day.next())["hold"], "restored");
    assert_eq!(world.daemon.wait_for_problem(day, "fairplay seal")["status"], "open");
    assert_eq!(world.daemon.post("/v1/runs", &whole_run(&record, 1)).expect(200), receipt);
    world.play(day, 5);
    world.site.run(&["seal", &day.to_string()]).expect(0);
    world.assert_sealed(day, &runs);
}

#[test]
fn a_bad_backup_is_refused_and_leaves_no_database() {
    let mut world = played_world();
    world.site.run(&["backup", "good.db"]).expect(0);
    world.daemon.kill();
    let site = world.site.set("data_dir", "new");
    let good = fs::read(site.path("good.db")).unwrap();
    let refused = |cause| {
        site.run(&["restore", "bad.db"]).expect(1).says(cause);
        assert_eq!(names(&site.path("new")), [""; 0]);
    };
    for (damage, cause) in [
        ("UPDATE meta SET value = '99' WHERE name = 'format'", "format 99, from a newer fairplay"),
        ("DELETE FROM results WHERE score = 70", "299 stored runs, but 300 were acknowledged"),
        ("UPDATE results SET taps = '1L' WHERE score = 70", "no longer matches its fingerprint"),
        ("UPDATE tiles SET hashes = zeroblob(length(hashes))", "stored tree"),
        (
            "UPDATE results SET player = 'ann' WHERE score = 70",
            "differs from what was acknowledged",
        ),
        (
            "UPDATE results SET form = 2, steps = NULL, path = NULL, ending = NULL, state = NULL, taps = NULL WHERE score = 70",
            "lost its text, without a notice",
        ),
        ("DELETE FROM pages WHERE number = 1", "stored leaderboard"),
        ("DELETE FROM frozen_keys", "stored index"),
        ("DELETE FROM commitments", "0 stored commitments"),
        ("DELETE FROM evidence", "do not show its anchor"),
        ("DELETE FROM meta WHERE name = 'installation'", "`installation` record is missing"),
        ("DROP TABLE meta", "not a fairplay backup"),
        // Only SQLite's own check sees an index that does not fit its table.
        (
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, '(changed)', '(status)')",
            "days_changed",
        ),
    ] {
        site.write("bad.db", &good);
        Connection::open(site.path("bad.db")).unwrap().execute_batch(damage).unwrap();
        refused(cause);
    }
    for (content, cause) in [
        (&good[..good.len() / 2], "damaged"),
        (b"hello", "not a database"),
        (b"", "not a fairplay"),
    ] {
        site.write("bad.db", content);
        refused(cause);
    }
    site.run(&["restore", "absent.db"]).expect(2).says("cannot read absent.db");
    site.run(&["restore", "data"]).expect(2).says("is not a file");
}

#[test]
fn the_file_of_a_killed_daemon_is_restored_with_its_log() {
    let mut world = played_world();
    world.daemon.kill();
    assert!(fs::metadata(world.site.path("data/fairplay.db-wal")).unwrap().len() > 0);
    let site = world.site.set("data_dir", "new");
    assert_eq!(site.run(&["--json", "restore", "data/fairplay.db"]).expect(0).json()["runs"], 305);
}

/// Runs `case` with a `database_url` of nothing, and then of a new database.
pub fn on_both_stores(case: impl Fn(Option<String>)) {
    case(None);
    if let Some(server) = Postgres::start() {
        case(Some(server.create_database("game")));
    }
}

#[test]
fn a_backup_under_load_is_one_snapshot_with_all_that_was_acknowledged() {
    on_both_stores(|url| {
        let first = World::first_day();
        let mut world = World::without_stacks(first, |site, _| _ = site.set("database_url", url));
        world.play(first, 1000);
        let mut sent = 1000;
        let backups = ["1.db", "2.db", "3.db"].map(|name| {
            let before = sent;
            let report = thread::scope(|scope| {
                let backup = scope.spawn(|| world.site.run(&["--json", "backup", name]));
                while !backup.is_finished() {
                    world.daemon.post("/v1/runs", &bare_run(first, sent)).expect(201);
                    sent += 1;
                }
                backup.join().unwrap().expect(0).json()
            });
            assert!((before..=sent).contains(&report["runs"].as_u64().unwrap()), "{report}");
            (name, report)
        });
        // A restore holds the rows to the day's tally, which only one snapshot can satisfy.
        for (name, report) in backups {
            let site = world.site.set("database_url", ()).set("data_dir", format!("{name}.data"));
            assert_eq!(
                site.run(&["--json", "restore", name]).expect(0).json()["runs"],
                report["runs"]
            );
        }
    });
}

#[test]
fn only_a_database_that_holds_nothing_is_replaced() {
    let source = played_world();
    source.site.run(&["backup", "1.db"]).expect(0);
    let backup = source.site.path("1.db");
    let restore = ["restore", backup.to_str().unwrap()];
    on_both_stores(|url| {
        let mut world =
            World::without_stacks(source.first, |site, _| _ = site.set("database_url", &url));
        if url.is_some() {
            world.daemon.wait_for_log("now drives the daily cycle");
        }
        world.site.run(&restore).expect(1).says("a daemon is using");
        world.daemon.kill();
        world.site.run(&restore).expect(0).says("305 runs");
        assert_eq!(world.site.run(&["--json", "check"]).expect(0).json()["runs"], 305);
        world.site.run(&restore).expect(1).says("never overwrites");
    });
}

#[test]
fn an_installation_moves_to_postgres_and_back() {
    let Some(server) = Postgres::start() else { return };
    let mut world = played_world();
    let leaf = world.daemon.day(world.first)["best"].as_str().unwrap().to_owned();
    let paths = [
        format!("/v1/runs/{leaf}/proof"),
        format!("/v1/days/{}/runs?limit=1000", world.first),
        format!("/v1/days/{}/headers", world.first.next()),
        format!("/v1/commitments/{}", Digest::of(b"a secret")),
    ];
    let served = |world: &World| paths.each_ref().map(|path| world.daemon.get(path).expect(200));
    let before = served(&world);
    let url = server.create_database("game");
    for (name, url) in [("1.db", Some(&url)), ("2.db", None)] {
        world.daemon.stop();
        world.site.run(&["backup", name]).expect(0);
        world.site.set("database_url", url).set("data_dir", format!("{name}.data"));
        world.site.run(&["restore", name]).expect(0);
        world.restart();
        assert!(served(&world) == before);
        assert_eq!(world.daemon.day(world.first.next())["hold"], "restored");
    }
    for table in ["results", "frozen_keys", "pages", "commitments", "evidence", "tiles"] {
        let [there, back] = ["1.db", "2.db"].map(|name| rows(&world.site.path(name), table));
        assert!(!there.is_empty() && there == back, "{table}");
    }

    server.sql("game", "UPDATE meta SET value = '99' WHERE name = 'format'");
    world.site.set("database_url", url).run(&["check"]).expect(1).says("from a newer fairplay");
}

#[test]
fn a_folder_that_cannot_be_made_is_no_outage_of_the_database() {
    let day = World::first_day();
    let net = Localnet::before(day, &[]);
    let mut site = Installation::new(&net, day);
    site.set("data_dir", "file/data").write("file", "");
    for command in [&["init"][..], &["restore", "file"]] {
        let refusal = site.run(command).expect(1).says("cannot create file/data");
        assert!(!refusal.stderr.contains("database"), "{}", refusal.stderr);
    }
}
