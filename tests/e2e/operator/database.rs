//! What may lie between `database_url` and PostgreSQL: a typing error, a silent host, PgBouncer.

use std::io::{self, Write};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use fairplay_tests::{Postgres, bare_run, now, wait_for};

use super::wire::serve;
use super::{finding, initialized};

#[test]
fn a_malformed_url_is_bad_usage_in_every_command() {
    let (_net, mut site) = initialized();
    site.run(&["backup", "old.db"]).expect(0);
    let seal = format!("seal {}", now().day().previous());
    let commands = [
        "status",
        "init",
        "run",
        "doctor",
        "check",
        "export x",
        "backup x",
        "restore old.db",
        &seal,
    ];
    for url in ["mysql://127.0.0.1/game", "postgres://127.0.0.1:port/game", "postgres:///game"] {
        site.set("database_url", url);
        for command in commands {
            site.run(&command.split(' ').collect::<Vec<_>>()).expect(2).says("database_url: ");
        }
    }
}

#[test]
fn a_silent_host_is_passed_over_and_not_tried_first_again() {
    let Some(mut server) = Postgres::start() else { return };
    let (_net, mut site) = initialized();
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let silent = serve(move |mut client| {
        counter.fetch_add(1, Ordering::Relaxed);
        io::copy(&mut client, &mut io::sink()).map(drop)
    });
    let url = server.create_database("game").replace('@', &format!("@127.0.0.1:{silent},"));
    // It reads and then writes, each on a connection of its own.
    site.set("database_url", url).run(&["init"]).expect(0).says("the database");
    assert_eq!(visits.load(Ordering::Relaxed), 1);

    server.crash();
    site.run(&["status"]).expect(1).says("host 1: PostgreSQL did not answer").says("host 2: error");
}

struct PgBouncer {
    port: u16,
    process: Child,
}

impl PgBouncer {
    /// `None`, with a notice, where it is not installed. With `CI` set that is a failure.
    fn start(server: &Postgres, settings: &str) -> Option<Self> {
        let mut places = ["/usr/sbin/pgbouncer", "pgbouncer"].into_iter();
        let Some(program) = places.find(|name| Command::new(name).arg("-V").output().is_ok())
        else {
            assert!(env::var_os("CI").is_none(), "PgBouncer is not installed, and CI needs it");
            // Not `eprintln!`, which the test runner hides.
            let test = thread::current().name().unwrap_or_default().to_owned();
            let _ = writeln!(io::stderr(), "SKIPPED {test}: PgBouncer is not installed");
            return None;
        };
        // Another process may take a port between our look and PgBouncer's start.
        let started = (0..5).find_map(|_| Self::launch(Path::new(program), server, settings));
        Some(started.expect("PgBouncer starts"))
    }

    fn launch(program: &Path, server: &Postgres, settings: &str) -> Option<Self> {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let users = format!(r#""fairplay" "{}""#, Postgres::PASSWORD);
        let users = server.put("users", users.as_bytes());
        let log = server.put("pgbouncer.log", b"");
        let ini = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = {}\nlogfile = {}\n{settings}\n",
            server.port,
            users.display(),
            log.display()
        );
        let mut command = Command::new(program);
        if is_root() {
            command.args(["-u", "postgres"]);
        }
        command.arg(server.put("pgbouncer.ini", ini.as_bytes())).stderr(Stdio::null());
        let mut this = Self { port, process: command.spawn().unwrap() };
        let is_up = wait_for("PgBouncer to start", || match this.process.try_wait() {
            Ok(None) => fs::read_to_string(&log).unwrap().contains("process up").then_some(true),
            _ => Some(false),
        });
        is_up.then_some(this)
    }

    fn url(&self) -> String {
        format!("postgres://fairplay:{}@127.0.0.1:{}/game", Postgres::PASSWORD, self.port)
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// PgBouncer refuses to run as root.
fn is_root() -> bool {
    tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0
}

#[test]
fn pgbouncer_is_refused_by_name_unless_it_is_in_session_mode() {
    let Some(server) = Postgres::start() else { return };
    let (_net, mut site) = initialized();
    site.set("database_url", server.create_database("game")).init();
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
        "pool_mode = statement",
    ] {
        let Some(pooler) = PgBouncer::start(&server, settings) else { return };
        site.set("database_url", pooler.url());
        for command in ["status", "status", "run"] {
            site.run(&[command]).expect(2).says("PgBouncer").says("pool_mode = session");
        }
        let report = site.run(&["--json", "doctor"]).expect(1).json();
        assert!(finding(&report, "database")["fix"].to_string().contains("pool_mode"));
    }
}

#[test]
fn through_pgbouncer_in_session_mode_the_role_chooses_the_schema() {
    let Some(server) = Postgres::start() else { return };
    let (_net, mut site) = initialized();
    server.create_database("game");
    let Some(pooler) = PgBouncer::start(&server, "pool_mode = session") else { return };
    site.set("database_url", format!("{}?options=-csearch_path%3Dchess", pooler.url()));
    site.run(&["init"]).expect(2).says("ALTER ROLE");

    server.sql("game", "CREATE SCHEMA chess AUTHORIZATION fairplay");
    server.sql("game", "ALTER ROLE fairplay SET search_path = chess");
    // A new one, because the first keeps a connection from before the change.
    drop(pooler);
    let pooler = PgBouncer::start(&server, "pool_mode = session").unwrap();
    let daemon = site.set("database_url", pooler.url()).init().start();
    let today = now().day();
    daemon.wait_for_status(today, "open");
    daemon.post("/v1/runs", &bare_run(today, 1)).expect(201);
    assert_eq!(server.sql("game", "SELECT count(*) FROM chess.results"), "1");
}
