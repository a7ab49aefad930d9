//! Private certificates, for HTTPS as in curl and for PostgreSQL as in psql.

use std::fs;

use fairplay_tests::{Installation, Outcome, Postgres};
use serde_json::json;

use super::openssl::Certificate;
use super::receiver::Receiver;
use super::wire::port_of;
use super::{finding, initialized, variables};

const LISTED: &str = "-subj /CN=other -addext subjectAltName=IP:127.0.0.1";

#[test]
fn every_https_server_may_have_a_certificate_that_the_operator_names() {
    let (net, mut site) = initialized();
    let certificate = Certificate::self_signed(LISTED);
    let secure = |url: &str| {
        let port = port_of(url);
        let front = certificate.in_front_of(port);
        url.replace("http:", "https:").replace(&format!(":{port}"), &format!(":{front}"))
    };
    let esplora = secure(net.info["esplora"][0].as_str().unwrap());
    site.set("bitcoin.sources", json!([{"kind": "esplora", "url": esplora}]));
    site.set("stacks.nodes", [secure(net.info["stacks"][0].as_str().unwrap())]);
    site.set("webhook.url", secure(&Receiver::start(0).url));
    let download = format!("{esplora}/no-receipt");

    for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE"] {
        site.env = variables(&[(name, &certificate.path())]);
        site.run(&["seed"]).expect(0);
        site.run(&["audit", "receipt", &download]).says("HTTP 404");
        let report = site.run(&["--json", "doctor", "--send-test-alert"]).json();
        for check in ["bitcoin", "stacks", "webhook"] {
            assert_eq!(finding(&report, check)["verdict"], "ok", "{report:#}");
        }
    }

    site.env.clear();
    site.run(&["audit", "receipt", &download]).says("UnknownIssuer").says("SSL_CERT_FILE");
    let report = site.run(&["--json", "doctor", "--send-test-alert"]).json();
    for check in ["bitcoin", "stacks", "webhook"] {
        assert!(finding(&report, check)["fix"].to_string().contains("SSL_CERT_FILE"), "{report:#}");
    }
    site.env = variables(&[("SSL_CERT_FILE", "absent.pem")]);
    site.run(&["seed"]).expect(3).says("SSL_CERT_FILE cannot be used");
}

#[test]
fn a_named_https_certificate_is_still_checked() {
    let (net, mut site) = initialized();
    let esplora = net.info["esplora"][0].as_str().unwrap();
    let port = port_of(esplora);
    let mut seed = |presented: &Certificate, named: &Certificate| {
        let front = format!("https://127.0.0.1:{}", presented.in_front_of(port));
        let url = esplora.replace(&format!("http://127.0.0.1:{port}"), &front);
        site.set("bitcoin.sources", json!([{"kind": "esplora", "url": url}]));
        site.env = variables(&[("SSL_CERT_FILE", &named.path())]);
        site.run(&["seed"])
    };
    let make = Certificate::self_signed;
    for (certificate, status, words) in [
        (make("-subj /CN=127.0.0.1"), 0, "dice seed"),
        (make("-subj /CN=other"), 3, "not valid for name"),
        (make("-subj /CN=127.0.0.1 -addext subjectAltName=DNS:other"), 3, "not valid for name"),
        (make(&format!("{LISTED} -addext extendedKeyUsage=clientAuth")), 3, "InvalidPurpose"),
        (make(LISTED).expired(), 3, "certificate expired"),
    ] {
        seed(&certificate, &certificate).expect(status).says(words);
    }
    // The same names under another key.
    seed(&make(LISTED), &make(LISTED)).expect(3).says("UnknownIssuer");
}

#[track_caller]
fn assert_refused(site: &Installation, cause: &str, fix: &str) {
    site.run(&["status"]).expect(1).says(cause);
    let report = site.run(&["--json", "doctor"]).expect(1).json();
    let found = finding(&report, "database")["fix"].to_string();
    assert!(found.contains(fix) && !found.contains("data_dir"), "{found}");
}

#[test]
fn postgres_may_have_a_certificate_that_the_operator_names() {
    let Some(mut server) = Postgres::start() else { return };
    let (_net, mut site) = initialized();
    let url = server.create_database("game");
    // The driver connects to the address, and checks the certificate against the name.
    let named = |host: &str, query: &str| {
        format!("{}?hostaddr=127.0.0.1&{query}", url.replace("127.0.0.1", host))
    };
    site.set("database_url", &url).init();
    site.set("database_url", named("db.test", "sslrootcert=system"));
    assert_refused(&site, "does not support TLS", "turn on ssl");

    let certificate = Certificate::self_signed("-subj /CN=db.test");
    certificate.install_in(&mut server);
    site.write("db.pem", fs::read(certificate.path()).unwrap());
    site.set("database_url", named("db.test", "")).set("database_ca_file", "db.pem");
    site.run(&["status"]).expect(0);
    site.set("database_url", named("db.test", "sslrootcert=system"));
    site.run(&["status"]).expect(2).says("Keep one of them");
    site.set("database_ca_file", ());
    assert_refused(&site, "UnknownIssuer", "database_ca_file");

    site.env = variables(&[("SSL_CERT_FILE", &certificate.path())]);
    site.run(&["status"]).expect(0);
    // Under the machine's authorities, only the name tells our server from a stranger's.
    site.set("database_url", named("other.test", "sslmode=verify-ca"));
    assert_refused(&site, "not valid for name", "host name");

    site.env.clear();
    site.set("database_url", named("other.test", "sslmode=verify-full&sslrootcert=db.pem"));
    assert_refused(&site, "not valid for name", "host name");
    site.set("database_url", named("other.test", "sslmode=verify-ca&sslrootcert=db.pem"));
    let settings = site.path("fairplay.toml");
    let mut elsewhere = site.command(&["--config", settings.to_str().unwrap(), "status"]);
    Outcome::of(elsewhere.current_dir(site.path("data"))).expect(0);

    let other = Certificate::self_signed("-subj /CN=db.test").expired();
    other.install_in(&mut server);
    assert_refused(&site, "UnknownIssuer", "database_ca_file");
    site.write("db.pem", fs::read(other.path()).unwrap());
    assert_refused(&site, "certificate expired", "renew");

    site.set("database_url", format!("{}?sslmode=disable", url.replace('@', "!@")));
    assert_refused(&site, "password authentication failed", "password");
    server.crash();
    assert_refused(&site, "Connection refused", "PostgreSQL runs");
}
