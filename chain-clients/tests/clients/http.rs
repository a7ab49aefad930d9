//! Faults of HTTP itself, against each client, and what errors may not show.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::bitcoin::{Core, CoreAuth, Esplora, Paced, Source};
use fairplay_chain_clients::stacks::{HttpNode, Node};
use fairplay_chain_clients::{Error, ErrorKind, Limits, Trust};
use fairplay_protocol::Network;
use url::Url;

use crate::fixtures::{LIMITS, TIMEOUT, assert_fails, client, core, esplora, transaction};
use crate::server::{Reply, Server, reply, reply_with};

const API_KEY: &str = "hiro-0123456789";

async fn errors(url: &Url, timeout: Duration) -> [Error; 3] {
    [
        Esplora::new(client(), url, timeout).recent().await.unwrap_err(),
        Core::new(client(), url, CoreAuth::None, Network::Mainnet, timeout)
            .recent()
            .await
            .unwrap_err(),
        HttpNode::new(client(), url, Some(API_KEY.into()), timeout).info().await.unwrap_err(),
    ]
}

async fn assert_all_fail(url: &Url, timeout: Duration, kind: ErrorKind, words: &str) {
    for error in errors(url, timeout).await {
        assert_fails(Err::<(), _>(error), kind, &format!("{}: {words}", url.authority()));
    }
}

#[tokio::test]
async fn bad_replies_are_named() {
    for (reply, kind, words) in [
        (reply(200, "\n<!doctype html>"), ErrorKind::Malformed, "malformed reply: an HTML page"),
        (reply(200, ""), ErrorKind::Malformed, "malformed reply: EOF"),
        (reply(200, "[".repeat(100_000)), ErrorKind::Malformed, "malformed reply"),
        (
            reply(503, "Work queue depth exceeded"),
            ErrorKind::Status(503),
            "HTTP 503 Service Unavailable: Work queue",
        ),
        (Reply::Cut, ErrorKind::Unreachable, "the reply was cut short"),
        (Reply::Endless, ErrorKind::Malformed, "malformed reply: longer than 4 MiB"),
    ] {
        assert_all_fail(&Server::always(reply).url, TIMEOUT, kind, words).await;
    }
}

#[tokio::test]
async fn a_hang_before_or_within_the_body_times_out() {
    for start in ["", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n["] {
        let server = Server::always(Reply::Hang(start));
        assert_all_fail(
            &server.url,
            Duration::from_millis(50),
            ErrorKind::Timeout,
            "timed out after 50ms",
        )
        .await;
    }
}

#[tokio::test]
async fn a_refused_connection_gives_the_systems_words() {
    // Bound but not listening, so that the port stays ours.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap()).parse().unwrap();
    assert_all_fail(&url, TIMEOUT, ErrorKind::Unreachable, "cannot connect: Connection refused")
        .await;
}

#[tokio::test]
async fn a_429_carries_its_retry_after() {
    for (headers, seconds) in [
        ("", None),
        ("retry-after: 120\r\n", Some(120)),
        ("retry-after: 99999999999999999999999\r\n", Some(u64::MAX)),
        ("retry-after: soon\r\n", None),
        (
            "retry-after: Sun, 06 Nov 1994 08:50:07 GMT\r\ndate: Sun, 06 Nov 1994 08:49:37 GMT\r\n",
            Some(30),
        ),
        ("retry-after: Sun, 06 Nov 1994 08:50:07 GMT\r\n", None),
    ] {
        let server = Server::always(reply_with(429, headers, "<html>Slow down</html>"));
        for error in errors(&server.url, TIMEOUT).await {
            assert_eq!(
                error.kind(),
                ErrorKind::RateLimited { retry_after: seconds.map(Duration::from_secs) }
            );
            assert_eq!(error.to_string(), format!("{}: HTTP 429 Too Many Requests", server.name()));
        }
    }
}

#[tokio::test]
async fn retry_after_on_a_503_rests_the_gate() {
    let server = Server::always(reply_with(503, "retry-after: 600\r\n", ""));
    let limits = Limits { min_backoff: Duration::ZERO, max_backoff: Duration::ZERO, ..LIMITS };
    let source = Paced::new(Arc::new(esplora(&server.url)), limits);
    assert_fails(source.recent().await, ErrorKind::Status(503), "HTTP 503");
    assert_fails(source.recent().await, ErrorKind::Resting, "HTTP 503");
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_redirect_takes_no_credentials_elsewhere() {
    let elsewhere = Server::always(reply(200, "{}"));
    let server = Server::always(reply_with(307, &format!("location: {}\r\n", elsewhere.url), ""));
    assert_all_fail(
        &server.url,
        TIMEOUT,
        ErrorKind::Status(307),
        "HTTP 307 Temporary Redirect: redirects are not",
    )
    .await;
    assert!(elsewhere.requests().is_empty());
}

fn secret_url(server: &Server) -> Url {
    format!("http://satoshi:p%40ssword@{}/v1/path-token/?key=query%20token", server.name())
        .parse()
        .unwrap()
}

#[tokio::test]
async fn the_parts_of_a_url_and_the_api_key_reach_the_server() {
    let server = Server::always(reply(500, ""));
    errors(&secret_url(&server), TIMEOUT).await;
    let expected =
        ["GET /v1/path-token/blocks", "POST /v1/path-token/", "GET /v1/path-token/v2/info"];
    assert_eq!(server.lines(), expected.map(|line| format!("{line}?key=query%20token")));
    for request in server.requests() {
        assert_eq!(request.headers["authorization"], "Basic c2F0b3NoaTpwQHNzd29yZA==");
        assert!(request.headers["user-agent"].starts_with("fairplay-anchor/"));
    }
    assert_eq!(server.requests()[2].headers["x-api-key"], API_KEY);
}

#[tokio::test]
async fn no_secret_shows_even_when_the_server_echoes_it() {
    for status in [200, 400, 500] {
        let server = Server::start(move |request| {
            let (login, key) =
                (&request.headers["authorization"], request.headers.get("x-api-key"));
            let echo = format!("{} {login} {key:?} satoshi p@ssword, query token", request.line);
            reply(status, serde_json::json!(echo))
        });
        let url = secret_url(&server);
        let node = HttpNode::new(client(), &url, Some(API_KEY.into()), TIMEOUT);
        let clients = (esplora(&url), core(&url, CoreAuth::None), &node);
        let shown = format!(
            "{:?}",
            (errors(&url, TIMEOUT).await, node.broadcast(&transaction()).await, clients)
        );
        assert!(shown.contains("GET */blocks"), "{shown}");
        for secret in ["satoshi", "ssword", "c2F0b3NoaT", "path-token", "query", API_KEY] {
            assert!(!shown.contains(secret), "{secret} in {shown}");
        }
    }
}

#[tokio::test]
async fn a_reply_is_quoted_as_one_short_printable_line() {
    let server =
        Server::always(reply(500, format!("one\r\n\ttwo\u{1b}[31m\u{202e}{}", "x".repeat(9000))));
    let error = esplora(&server.url).recent().await.unwrap_err().to_string();
    assert_eq!(
        error.split_once("Error: ").unwrap().1,
        format!("one two?[31m?{}...", "x".repeat(187))
    );
}

#[tokio::test]
async fn an_api_key_that_cannot_be_a_header_is_named() {
    let server = Server::always(reply(200, "{}"));
    let node = HttpNode::new(client(), &server.url, Some("two\nlines".into()), TIMEOUT);
    assert_fails(
        node.info().await,
        ErrorKind::Unreachable,
        "x-api-key credential holds a control character",
    );
    assert!(server.requests().is_empty());
}

#[test]
fn plain_http_works_without_ca_certificates() {
    let (file, folder) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "http::the_parts_of_a_url_and_the_api_key_reach_the_server"])
        .envs([("SSL_CERT_FILE", file.path()), ("SSL_CERT_DIR", folder.path())])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn an_empty_certificate_variable_is_not_set() {
    const NAME: &str = "http::an_empty_certificate_variable_is_not_set";
    // A test cannot change its own environment, so this one runs itself again with each.
    if std::env::var_os("PRINT_TRUST").is_some() {
        return println!("trusted: {}", format!("{:?}", Trust::system()).matches("Der(").count());
    }
    let trusted = |variables: &[&str]| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.env_clear().env("PRINT_TRUST", "1").envs(variables.iter().map(|name| (name, "")));
        let output = child.args(["--exact", NAME, "--nocapture"]).output().unwrap().stdout;
        let output = String::from_utf8_lossy(&output);
        output.split_once("trusted: ").unwrap().1.lines().next().unwrap().to_owned()
    };
    assert_eq!(trusted(&["SSL_CERT_FILE", "SSL_CERT_DIR"]), trusted(&[]));
}
