//! Every reply that was recorded from a real Stacks node, Bitcoin Core and electrs, fed to our
//! clients. A recording that no table below names fails the test.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;

use fairplay_chain_clients::bitcoin::{Core, CoreAuth, Source};
use fairplay_chain_clients::stacks::{Broadcast, Node, Read, Transaction, Txid};
use fairplay_chain_clients::{Error, ErrorKind};
use fairplay_protocol::{BlockHash, Height, Network};
use serde_json::{Value, json};

use crate::fixtures::{TIMEOUT, client, contract, esplora, node, payload, transaction};
use crate::server::{Reply, Server, reply, reply_with};

struct Recording {
    route: String,
    request: String,
    body: String,
    reply: Reply,
}

fn recordings(server: &str) -> BTreeMap<String, Recording> {
    let folder = format!("{}/../../shared/data/recorded/{server}", env!("CARGO_MANIFEST_DIR"));
    let read = |path: std::path::PathBuf| {
        let file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        // The list of mined receipts is no exchange.
        let text = |name: &str| Some(file.get(name)?.as_str()?.to_owned());
        let (route, request, body) = (text("route")?, text("request")?, text("body")?);
        let kind = file["headers"]["content-type"].as_str().unwrap_or("text/plain");
        let status = file["status"].as_u64()? as u16;
        let reply = reply_with(status, &format!("content-type: {kind}\r\n"), &body);
        Some((path.file_stem()?.to_str()?.to_owned(), Recording { route, request, body, reply }))
    };
    fs::read_dir(folder).unwrap().filter_map(|entry| read(entry.unwrap().path())).collect()
}

fn describe(result: Result<impl Debug, Error>) -> String {
    result.map_or_else(|error| format!("{:?}: {error}", error.kind()), |value| format!("{value:?}"))
}

/// Asserts that each reply is understood as the first pattern that its name holds says.
async fn expect(server: &str, table: &[(&str, &str)], ask: impl AsyncFn(&Recording) -> String) {
    let all = recordings(server);
    for (name, recording) in &all {
        let row = table.iter().find(|(pattern, _)| name.contains(pattern));
        let (_, expected) = row.unwrap_or_else(|| panic!("nothing is expected of {name}"));
        let understood = ask(recording).await;
        assert!(understood.starts_with(expected), "{name} is read as {understood:.200}");
    }
    for (pattern, _) in table {
        assert!(all.keys().any(|name| name.contains(pattern)), "nothing is named {pattern}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_data_stacks_replies_are_understood() {
    let table = [
        ("account-bad-address", "Status(404)"),
        ("account-funded", "Account { nonce: Nonce(2), balance: 99999999975946 }"),
        ("account", "Account { nonce: Nonce(0), balance: 0 }"),
        ("cors-preflight", "Status(405)"),
        ("extended", "Unknown"),
        ("v3-transaction-aborted", r#"Aborted("abort_by_response: (err u101)")"#),
        ("v3-transaction-no-index", "Unknown"),
        ("v3-transaction", "Success"),
        ("info-lagging-node", "(2147483648, 45, true)"),
        ("info", "(2147483648, "),
        ("unknown-tip", "Status(404)"),
        ("missing", "None"),
        ("404", "None"),
        ("interface", "Some(true)"),
        ("source", r#"Some(";; fairplay-board"#),
        ("fee-bad-payload", "Status(400)"),
        ("fee-estimation-disabled", "None"),
        ("never-mined", "None"),
        ("fees-transaction-400", "None"),
        ("fees-transaction-200", "Some(Fee("),
        ("fee-deploy", "Some(Fee(4687))"),
        ("fee-seal-day-32k", "Some(Fee(48713))"),
        ("fee-seal-day", "Some(Fee(4626))"),
        ("tx-bad-argument", r#"Invalid("BadFunctionArgument"#),
        ("tx-bad-nonce", "BadNonce"),
        ("tx-bad-signature", r#"Invalid("SignatureValidation"#),
        ("tx-conflicting-nonce", "ConflictingNonce"),
        ("tx-replaced-again", "ConflictingNonce"),
        ("tx-contract-exists", "ContractExists"),
        ("tx-cut", r#"Invalid("Failed to decode"#),
        ("tx-fee-too-low", "FeeTooLow { expected: Fee(345) }"),
        ("tx-mainnet", "WrongNetwork"),
        ("tx-other-chain-id", "WrongNetwork"),
        ("tx-no-contract", "NoSuchContract"),
        ("tx-no-function", "NoSuchFunction"),
        ("tx-read-only-function", "NoSuchFunction"),
        ("tx-not-enough-funds", "NotEnoughFunds"),
        ("tx-too-much-chaining", "TooMuchChaining"),
        ("tx-", "accepted"),
        ("fairplay-transactions", "accepted"),
        ("rehearse-u100", "(err u100)"),
        ("rehearse-u101", "(err u101)"),
        ("rehearse-u103", "(err u103)"),
        ("rehearse-u104", "(err u104)"),
        ("seal-day-err", "(err u104)"),
        ("rehearse", "would write"),
        ("NotReadOnly", "would write"),
        ("-none", "none"),
        ("read-no-", "Refused"),
        ("read-wrong-", "Refused"),
        ("read-over-cost-limit", "Refused"),
        ("read-private-function", "Refused"),
        ("covers-false", "false"),
        ("covers-true", "true"),
        ("verify-run", "true"),
        ("get-owner", "'ST"),
        ("get-sealer", "'ST"),
        ("get-best-run", "(some 0x"),
        ("bitcoin-block-hash", "(some 0x"),
        ("get-day", "(some (tuple (details (some (tuple (anchor-hash 0x"),
        ("get-week", "(some (tuple (entries u"),
        ("get-receipt-key", "(some (tuple (added-at u"),
    ];
    expect("stacks", &table, ask_node).await;
}

async fn ask_node(recording: &Recording) -> String {
    let (route, mut recorded) = (recording.route.clone(), recording.reply.clone());
    // Our parser takes only what we would sign. For any other, the reply gets one of our txids.
    let sent = recording.request.parse::<Transaction>().unwrap_or_else(|_| {
        if let Ok(txid) = serde_json::from_str::<Txid>(&recording.body) {
            let ours = transaction().txid().to_string();
            recorded = reply(200, recording.body.replace(&txid.to_string(), &ours));
        }
        transaction()
    });
    // A plain node answers Hiro's routes with 404, and `outcome` tries those first.
    let is_own_index = route.contains(" /v3/");
    let server = Server::start(move |request| match request.line.contains("/extended/") {
        true if is_own_index => reply(404, "No such file or directory"),
        _ => recorded.clone(),
    });
    let (node, id) = (node(&server.url), contract());
    let has = |part| route.contains(part);
    if has("/v2/info") {
        describe(node.info().await.map(|info| (info.chain_id, info.tip_height, info.synced)))
    } else if has("/v2/accounts/") {
        describe(node.account(&id.address()).await)
    } else if has("/v2/fees/") {
        describe(node.estimate_fee(&payload()).await)
    } else if has("/interface/") {
        let found = node.interface(&id).await;
        describe(found.map(|found| found.map(|board| board.functions.contains("seal-week"))))
    } else if has("/source/") {
        describe(node.source(&id).await.map(|found| found.map(|deployed| deployed.source)))
    } else if has("/call-read/") {
        match node.call_read(&id, "f", &id.address(), &[]).await {
            Ok(Read::Value(value)) => value.to_string(),
            Ok(Read::WouldWrite) => "would write".into(),
            failed => describe(failed),
        }
    } else if has("/v2/transactions") {
        match node.broadcast(&sent).await {
            Ok(Broadcast::Accepted) => "accepted".into(),
            Ok(Broadcast::Rejected(rejection)) => format!("{rejection:?}"),
            failed => describe(failed),
        }
    } else {
        describe(node.outcome(transaction().txid()).await)
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_data_esplora_replies_are_understood() {
    let table = [
        ("block-height-above-tip", "None"),
        ("block-height", "Some(7973c733"),
        ("blocks-above-tip", "[]"),
        ("blocks-from", "[20, 19, 18, 17, 16, 15, 14, 13, 12, 11]"),
        ("blocks-genesis", "[0]"),
        ("fairplay-blocks-n", "[1, 0]"),
        ("fairplay-blocks", "[842, 841, "),
        ("blocks", "[849, 848, "),
        ("header-bad-hash", "Status(400)"),
        ("header-stale", "None"),
        ("header-unknown", "None"),
        ("header", "Some(7973c733"),
        ("wrong-prefix", "Status(404)"),
    ];
    let ask = async |recording: &Recording| {
        let server = Server::always(recording.reply.clone());
        let source = esplora(&server.url);
        let height = |text: &str| Height::new(text.parse().unwrap());
        match recording.route.split('/').skip(1).collect::<Vec<_>>()[..] {
            [.., "blocks"] => describe(source.recent().await.map(heights)),
            ["blocks", top] => describe(source.page(height(top)).await.map(heights)),
            ["block-height", at] => describe(source.hash_at(height(at)).await),
            ["block", hash, "header"] => ask_header(&source, hash).await,
            _ => panic!("no client asks for {}", recording.route),
        }
    };
    expect("esplora", &table, ask).await;
}

fn heights(blocks: Vec<fairplay_chain_clients::bitcoin::Block>) -> Vec<u32> {
    blocks.iter().map(|block| block.height.get()).collect()
}

async fn ask_header(source: &impl Source, hash: &str) -> String {
    let hash = hash.parse().unwrap_or(BlockHash::from_bytes([0; 32]));
    describe(source.header(hash).await.map(|found| found.map(|header| header.hash())))
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_data_core_replies_are_understood() {
    let table = [
        ("401", "Status(401)"),
        ("wrong-password", "Status(401)"),
        ("403", "Status(403)"),
        ("404", "Status(404)"),
        ("wrong-path", "Status(404)"),
        ("error-28", "Syncing"),
        ("initial-download", "Syncing"),
        ("no-such-method", "Status(200)"),
        ("getblockchaininfo-200", "asks for block 838"),
        ("chaininfo", "asks for block 849"),
        ("hashes-one-out-of-range", "Some(7973c733 None"),
        ("headers-known-unknown-stale", "Some(7973c733 None Some("),
        ("getblockhash", "Some(5f1a3bab Some("),
        ("getblockheader", "Some(5f1a3bab Some("),
    ];
    expect("core", &table, ask_core).await;
}

async fn ask_core(recording: &Recording) -> String {
    let core = |server: &Server| {
        Core::new(client(), &server.url, CoreAuth::None, Network::Regtest, TIMEOUT)
    };
    let calls: Vec<Value> = serde_json::from_str(&recording.request).unwrap_or_default();
    let method = calls.first().and_then(|call| call["method"].as_str());
    if !matches!(method, Some("getblockhash" | "getblockheader")) {
        let server = Server::always(recording.reply.clone());
        let result = core(&server).recent().await;
        // A chain that is accepted leads to a second request, which gets the same reply again.
        return match &server.requests()[..] {
            [_, second] if result.as_ref().is_err_and(|e| e.kind() == ErrorKind::Malformed) => {
                format!("asks for block {}", second.json()[0]["params"][0])
            }
            _ => describe(result),
        };
    }
    // The recorded batches differ in length from ours, so each answer is given by itself.
    let answers: Vec<Value> = serde_json::from_str(&recording.body).unwrap();
    let mut understood = Vec::new();
    for (call, mut answer) in calls.iter().zip(answers) {
        answer["id"] = 0.into();
        let server = Server::always(reply(200, json!([answer])));
        let one = match call["params"][0].as_str() {
            Some(hash) => ask_header(&core(&server), hash).await,
            None => describe(core(&server).hash_at(Height::new(1)).await),
        };
        assert!(one.starts_with("Some(") || one == "None", "{one}");
        understood.push(format!("{one:.13}"));
    }
    understood.join(" ")
}
