//! The migration from database format 1, cut short at every point.

use std::io::{BufRead, BufReader};
use std::panic::{self, AssertUnwindSafe};
use std::process::Stdio;

use fairplay_anchor::internals::config::Settings;
use fairplay_anchor::internals::store::{Store, verify};
use fairplay_tests::Postgres;
use rusqlite::Connection;

use super::stored::assert_carried_on;
use super::*;

const WHAT_IS_STORED: &str =
    "SELECT (SELECT value FROM meta WHERE name = 'format') || ' ' || count(*) FROM runs";

/// A database as the release left it, and a way to run SQL on it.
struct Old {
    net: Localnet,
    site: Installation,
    server: Option<Postgres>,
}

impl Old {
    fn on_each_store() -> impl Iterator<Item = Self> {
        let servers = [None].into_iter().chain(Postgres::start().map(Some));
        servers.map(|server| {
            let release = Release::first();
            let (net, mut site) = release.chains(Self::store(&server));
            fs::create_dir(site.path("data")).unwrap();
            if let Some(server) = &server {
                site.set("database_url", server.create_database("game"));
                server.load("game", &release.text("postgres/dump.sql"));
            } else {
                site.write(
                    "data/fairplay.db",
                    fs::read(release.path("sqlite/fairplay.db")).unwrap(),
                );
            }
            Self { net, site, server }
        })
    }

    fn store(server: &Option<Postgres>) -> &'static str {
        if server.is_some() { "postgres" } else { "sqlite" }
    }

    fn sqlite(&self) -> Connection {
        Connection::open(self.site.path("data/fairplay.db")).unwrap()
    }

    fn execute(&self, script: &str) {
        match &self.server {
            Some(server) => drop(server.sql("game", script)),
            None => self.sqlite().execute_batch(script).unwrap(),
        }
    }

    /// The release could still run on it.
    #[track_caller]
    fn assert_is_whole_in_format_1(&self) {
        let stored = match &self.server {
            Some(server) => server.sql("game", WHAT_IS_STORED),
            None => self.sqlite().query_row(WHAT_IS_STORED, [], |row| row.get(0)).unwrap(),
        };
        assert_eq!(stored, "1 15");
    }
}

#[test]
fn it_goes_on_from_wherever_it_stopped() {
    for old in Old::on_each_store() {
        // With a shelf for each run, it also stops within a day.
        old.execute("UPDATE runs SET shelf = score");
        let settings = Settings::load(Some(&old.site.path("fairplay.toml")), None).unwrap();
        let mut reports = Vec::new();
        let store = loop {
            // It stops at each report of progress that it has not made before.
            let mut stop_at_news = |task, done, total| {
                if !reports.contains(&(task, done, total)) {
                    reports.push((task, done, total));
                    panic::resume_unwind(Box::new(()));
                }
            };
            let migrate = || Store::open_and_migrate(&settings, &mut stop_at_news);
            match panic::catch_unwind(AssertUnwindSafe(migrate)) {
                Ok(Ok(store)) => break store,
                // PostgreSQL frees the lead a moment after its connection has gone.
                Ok(Err(error)) => assert!(error.to_string().contains("Stop that one"), "{error}"),
                Err(_) => old.assert_is_whole_in_format_1(),
            }
        };
        let moved: Vec<_> = reports.iter().filter(|(task, ..)| *task == "moving runs").collect();
        assert!(moved.len() > 5 && moved.is_sorted(), "{reports:?}");
        assert_eq!(moved.last(), Some(&&("moving runs", 15, 15)));
        for state in store.all_days().unwrap() {
            verify::check_day(&store, &state, || ()).unwrap();
        }
        if let Some(server) = &old.server {
            // An older replica finds settings that it cannot have, and a newer one its own.
            let stored =
                |name| server.sql("game", &format!("SELECT value FROM meta WHERE name = '{name}'"));
            assert!(stored("agreement").contains(r#""game.id":"(upgrade"#));
            assert!(stored("shared_settings").contains(r#""game.id":"blockrun/v1""#));
        }
    }
}

#[test]
fn a_daemon_that_is_killed_just_before_the_end_loses_nothing() {
    for old in Old::on_each_store() {
        old.site.run(&["check"]).expect(1).says("needs a migration to format 2");
        old.site.run(&["backup", "before.db"]).expect(0);
        // The format is raised last, after the old table is dropped, and that write never ends.
        let (stall, undo) = match old.server {
            Some(_) => (
                "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
                 CREATE TRIGGER stall AFTER UPDATE ON meta FOR EACH ROW WHEN (NEW.name = 'format') EXECUTE FUNCTION stall()",
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'fairplay';
                 DROP TRIGGER stall ON meta",
            ),
            None => (
                "CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n;
                 CREATE TRIGGER stall AFTER UPDATE ON meta WHEN NEW.name = 'format' BEGIN SELECT count(*) FROM endless; END",
                "DROP TRIGGER stall; DROP VIEW endless",
            ),
        };
        old.execute(stall);
        let mut daemon = old.site.command(&["run"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(daemon.stderr.take().unwrap()).lines().map(Result::unwrap);
        let reached = log.any(|line| line.contains("migrating: indexing runs, 12 of 12"));
        daemon.kill().and_then(|()| daemon.wait()).unwrap();
        assert!(reached);
        old.execute(undo);
        old.assert_is_whole_in_format_1();

        let served = Release::first().json(&format!("{}/served.json", Old::store(&old.server)));
        assert_carried_on(&start(old.net, old.site), &served);
    }
}
