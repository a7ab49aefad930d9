use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use fairplay_chain_clients::bitcoin::{Core, CoreAuth, Paced, Source};
use fairplay_chain_clients::{ErrorKind, Limits};
use fairplay_protocol::Height;
use serde_json::{Value, json};

use crate::fixtures::{HOUR, LIMITS, TIP, assert_fails, block, blocks, core};
use crate::server::{Reply, Request, Server, reply};

fn chain_info(tip: u32) -> Value {
    let best = block(tip).header.hash().to_string();
    json!({"chain": "main", "blocks": tip, "headers": tip + 1, "bestblockhash": best, "initialblockdownload": false})
}

/// Answers a batch backwards, as JSON-RPC allows.
fn healthy(request: &Request, tip: u32) -> Reply {
    let answer = |call: &Value| {
        let first = &call["params"][0];
        let result = match call["method"].as_str().unwrap() {
            "getblockchaininfo" => Ok(chain_info(tip)),
            "getblockhash" => (0..=tip)
                .find(|height| first == height)
                .map(|height| json!(block(height).header.hash()))
                .ok_or(-8),
            "getblockheader" if call["params"][1] == false => {
                let mut headers = (0..=tip).rev().map(|height| block(height).header);
                headers
                    .find(|header| *first == json!(header.hash()))
                    .map(|header| json!(header.to_string()))
                    .ok_or(-5)
            }
            _ => Err(-32601),
        };
        match result {
            Ok(result) => json!({"id": call["id"], "result": result, "error": null}),
            Err(code) => json!({"id": call["id"], "error": {"code": code, "message": "no"}}),
        }
    };
    reply(200, request.json().as_array().unwrap().iter().rev().map(answer).collect::<Value>())
}

fn answering(status: u16, body: impl ToString) -> Core {
    core(&Server::always(reply(status, body)).url, CoreAuth::None)
}

#[tokio::test]
async fn reads_a_chain_in_batches() {
    let server = Server::start(|request| healthy(request, 120));
    let source = core(&server.url, CoreAuth::None);
    assert_eq!(source.page(Height::new(110)).await, Ok(blocks((11..=110).rev())));
    assert_eq!(server.requests().len(), 2);
    assert_eq!(source.page(Height::new(2)).await, Ok(blocks([2, 1, 0])));
    assert_eq!(source.page(Height::new(218)).await, Ok(blocks([120, 119])));
    assert_eq!(source.page(Height::new(u32::MAX)).await, Ok(vec![]));

    for (height, known) in [(120, true), (121, false)] {
        let header = block(height).header;
        assert_eq!(source.hash_at(Height::new(height)).await, Ok(known.then(|| header.hash())));
        assert_eq!(source.header(header.hash()).await, Ok(known.then_some(header)));
    }
}

#[tokio::test]
async fn recent_costs_one_request_until_the_tip_moves() {
    let tip = Arc::new(AtomicU32::new(0));
    let served = Arc::clone(&tip);
    let server = Server::start(move |request| healthy(request, served.load(Ordering::SeqCst)));
    let source = core(&server.url, CoreAuth::None);
    for (height, requests) in [(20, 3), (20, 4), (21, 7), (20, 10)] {
        tip.store(height, Ordering::SeqCst);
        assert_eq!(source.recent().await, Ok(blocks((height - 9..=height).rev())));
        assert_eq!(server.requests().len(), requests);
    }
}

#[tokio::test]
async fn the_budget_counts_requests_and_not_calls() {
    let server = Server::start(|request| healthy(request, TIP));
    let source = Paced::new(
        Arc::new(core(&server.url, CoreAuth::None)),
        Limits { budget: Some((4, HOUR)), ..LIMITS },
    );
    assert_eq!(source.recent().await.unwrap().len(), 10);
    assert_fails(source.page(Height::new(5)).await, ErrorKind::Resting, "budget");
    assert_eq!(server.requests().len(), 4);
}

#[tokio::test]
async fn a_syncing_node_or_another_chain_gives_no_tip() {
    for (field, value, kind, words) in [
        ("initialblockdownload", json!(true), ErrorKind::Syncing, "still syncing"),
        ("headers", json!(140), ErrorKind::Syncing, "at block 20 of 140"),
        ("chain", json!("signet"), ErrorKind::WrongNetwork, r#""signet", not "main""#),
    ] {
        let mut info = chain_info(20);
        info[field] = value;
        assert_fails(
            answering(200, json!([{"id": 0, "result": info}])).recent().await,
            kind,
            words,
        );
    }
}

#[tokio::test]
async fn failures_are_understood_under_any_status() {
    let error = |code: i32| json!({"id": 0, "result": null, "error": {"code": code, "message": "the words"}});
    for (status, body, kind, words) in [
        (200, json!([error(-28)]), ErrorKind::Syncing, "code -28: the words"),
        (200, error(-28), ErrorKind::Syncing, "the words"),
        (500, error(-28), ErrorKind::Syncing, "the words"),
        (404, error(-32601), ErrorKind::Status(404), "getblockheader failed with code -32601"),
        (200, json!([error(-8)]), ErrorKind::Status(200), "code -8"),
        (401, json!(""), ErrorKind::Status(401), "password or cookie"),
        (403, json!(""), ErrorKind::Status(403), "rpcallowip"),
        (200, json!([]), ErrorKind::Malformed, "do not match"),
        (200, json!([{"id": 0, "result": null}]), ErrorKind::Malformed, "not a string"),
        (
            200,
            json!([{"id": 0, "result": block(2).header.to_string()}]),
            ErrorKind::Malformed,
            "another hash",
        ),
    ] {
        assert_fails(answering(status, body).header(block(1).header.hash()).await, kind, words);
    }
}

#[tokio::test]
async fn logs_in_with_a_password_or_the_current_cookie() {
    let server = Server::start(|request| healthy(request, 1));
    let password = CoreAuth::Password { user: "a".into(), password: "b".into() };
    core(&server.url, password).hash_at(Height::new(0)).await.unwrap();

    let folder = tempfile::tempdir().unwrap();
    let cookie = folder.path().join(".cookie");
    let source = core(&server.url, CoreAuth::Cookie(cookie.clone()));
    assert_fails(source.recent().await, ErrorKind::Unreachable, "cookie file: No such file");
    std::fs::write(&cookie, "").unwrap();
    assert_fails(source.recent().await, ErrorKind::Unreachable, "not user:password");
    for content in ["__cookie__:1", "__cookie__:2\n"] {
        std::fs::write(&cookie, content).unwrap();
        source.hash_at(Height::new(0)).await.unwrap();
    }
    let logins: Vec<_> =
        server.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(logins, ["Basic YTpi", "Basic X19jb29raWVfXzox", "Basic X19jb29raWVfXzoy"]);
}
