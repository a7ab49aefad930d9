//! What only PostgreSQL can do wrong.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use fairplay_anchor::internals::store::sql::{Database, Sql};
use fairplay_anchor::internals::store::{self, Election, Error, Location, Server};
use fairplay_tests::{Outcome, Postgres, wait_for};

use super::*;

fn connect(url: &str) -> store::Postgres {
    store::Postgres::open(&Server::new(&url.into(), None, Path::new(".")).unwrap()).unwrap()
}

/// Why `init` would fail with these settings.
fn refusal(settings: &str) -> String {
    let error = Store::create(&Place::new(settings).settings, &installation()).unwrap_err();
    assert!(!error.to_string().contains(Postgres::PASSWORD), "{error}");
    error.to_string()
}

#[test]
fn a_writer_that_stalls_is_ended_and_leaves_nothing() {
    let Some(server) = Postgres::start() else { return };
    let url = server.create_database("game");
    let store = Place::at(&url).start();
    type Stall = fn(&mut dyn Sql, &mut dyn FnMut()) -> store::Result<()>;
    let between_statements: Stall = |_, pause| {
        pause();
        Ok(())
    };
    // More rows than the sockets hold, so the server is stuck inside the statement.
    let amid_rows: Stall = |sql, pause| {
        sql.query_each(
            "SELECT repeat('x', 65536) FROM generate_series(1, 9999)",
            &[&[]],
            &mut |_, _| {
                pause();
                Ok(())
            },
        )
    };
    for (n, stall) in (1..).zip([between_statements, amid_rows]) {
        let ((stalled, has_stalled), (wake, woken)) = (mpsc::channel(), mpsc::channel::<()>());
        let rival = connect(&url);
        let rival = thread::spawn(move || {
            rival.write(&mut |sql| {
                sql.execute("DELETE FROM days", &[])?;
                stall(sql, &mut || _ = (stalled.send(()), woken.recv()))
            })
        });
        has_stalled.recv().unwrap();
        assert_eq!(wait_for("a write", || add(&store, n).ok()), Added::New);
        drop(wake);
        assert!(matches!(rival.join().unwrap(), Err(Error::Unavailable(_))));
        assert_eq!(store.day(day()).unwrap().tally().runs.count, n);
    }
}

/// Runs in a single-threaded runtime, which the store blocks and so must not need.
#[tokio::test]
async fn a_hung_absent_or_restarted_server_needs_no_help() {
    let Some(mut server) = Postgres::start() else { return };
    let store = Place::at(&server.create_database("game")).start();
    fill(&store, 1000);
    server.restart();
    assert_eq!(add(&store, 1000).unwrap(), Added::New);
    server.pause();
    assert!(add(&store, 1001).unwrap_err().to_string().contains("did not answer"));
    server.crash();
    assert!(matches!(store.day(day()), Err(Error::Unavailable(_))));
    server.restart();
    assert_eq!(add(&store, 1001).unwrap(), Added::New);
    assert_eq!(store.day(day()).unwrap().tally().runs.count, 1002);
}

#[test]
fn a_commit_is_flushed_whatever_the_default() {
    let Some(server) = Postgres::start() else { return };
    let url = server.create_database("game");
    for (default, used) in [("off", "on"), ("remote_apply", "remote_apply")] {
        server.sql("game", &format!("ALTER DATABASE game SET synchronous_commit = {default}"));
        let mut found = None;
        let mut look = |sql: &mut dyn Sql| {
            found = sql.one("SHOW synchronous_commit", &[], |row| row.get::<String>(0))?;
            Ok(())
        };
        connect(&url).write(&mut look).unwrap();
        assert_eq!(found.as_deref(), Some(used));
    }
}

#[test]
fn a_scan_reads_each_run_once_without_statistics() {
    let Some(server) = Postgres::start() else { return };
    let store = Place::at(&server.create_database("game")).start();
    server.sql("game", "ALTER TABLE results SET (autovacuum_enabled = off)");
    fill(&store, 13_000);
    store.scan_results(day(), |_| Ok(())).unwrap();
    // A connection reports what it read as it closes.
    drop(store);
    let open = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'fairplay'";
    wait_for("the connections to close", || (server.sql("game", open) == "0").then_some(()));
    let read =
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'results'";
    let read: u64 = server.sql("game", read).parse().unwrap();
    // The writes have also read the keys of the two segments that were full before the last one.
    let expected = 13_000 + 2 * 4096;
    assert!((expected..expected + 100).contains(&read), "{read} rows were read");
}

#[test]
fn installations_in_two_schemas_are_apart() {
    let Some(server) = Postgres::start() else { return };
    let url = server.create_database("games");
    let _leads = ["chess", "go"].map(|game| {
        server.sql("games", &format!("CREATE SCHEMA {game} AUTHORIZATION fairplay"));
        let place = Place::at(&format!("{url}?options=-csearch_path%3D{game}"));
        assert_eq!(add(&place.start(), 1).unwrap(), Added::New);
        Election::new(Location::new(&place.settings).unwrap()).try_lead().unwrap().unwrap()
    });
}

#[test]
fn an_unfit_server_is_refused_with_the_cause() {
    let Some(server) = Postgres::start() else { return };
    let url = server.create_database("game");
    server.sql("game", "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    for (url, cause) in [
        (url.replace("@", "!@"), "password authentication failed"),
        (url.replace("/game", "/other"), "\"other\" does not exist"),
        (url.replace("/game", "/latin"), "encoding is LATIN1"),
        (format!("{url}?sslmode=require"), "server does not support TLS"),
    ] {
        let error = refusal(&format!("database_url = '{url}'"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn tls_verifies_the_server() {
    let Some(mut server) = Postgres::start() else { return };
    let (url, folder) = (server.create_database("game"), TempDir::new().unwrap());
    let certify = |name: &str, extra: &str| {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let args =
            format!("req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}");
        let mut openssl = Command::new("openssl");
        Outcome::of(openssl.current_dir(&folder).args(args.split_whitespace())).expect(0);
    };
    certify("ca", "");
    certify("stranger", "");
    certify(
        "server",
        "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \
         -addext basicConstraints=CA:FALSE",
    );
    let settings = |url: &str, ca: &str| {
        format!("database_url = '{url}'\ndatabase_ca_file = '{}'", folder.path().join(ca).display())
    };
    assert!(refusal(&settings(&url, "ca.pem")).contains("server does not support TLS"));

    let [certificate, key] = ["server.pem", "server.key"]
        .map(|name| server.put(name, &fs::read(folder.path().join(name)).unwrap()));
    server.configure(&format!(
        "ssl = on\nssl_cert_file = '{}'\nssl_key_file = '{}'",
        certificate.display(),
        key.display()
    ));
    server.restart();
    let misnamed = format!("{}?hostaddr=127.0.0.1", url.replace("127.0.0.1", "localhost"));
    for (settings, cause) in [
        (format!("database_url = '{url}'"), "authority in database_ca_file"),
        (settings(&url, "stranger.pem"), "UnknownIssuer"),
        (settings(&misnamed, "ca.pem"), "not valid for name"),
        (settings(&url, "ca.key"), "holds no PEM certificate"),
        (settings(&url, "absent.pem"), "absent.pem"),
    ] {
        let error = refusal(&settings);
        assert!(error.contains(cause), "{error}");
    }

    let encrypted = "SELECT string_agg(DISTINCT ssl::text, ' ') FROM pg_stat_ssl
                     JOIN pg_stat_activity USING (pid) WHERE usename = 'fairplay'";
    let store = Place::new(&settings(&format!("{url}?sslmode=verify-full"), "ca.pem")).start();
    fill(&store, 1000);
    assert_eq!(server.sql("game", encrypted), "true");
    let _plain = Place::at(&format!("{url}?sslmode=disable")).open();
    assert_eq!(server.sql("game", encrypted), "false true");
}
