use std::sync::Arc;

use fairplay_chain_clients::stacks::{
    Account, Broadcast, ContractSource, Fee, HttpNode, Info, Node, Nonce, Outcome, Paced, Read,
    Rejection, Value,
};
use fairplay_chain_clients::{Error, ErrorKind, Limits};
use serde_json::json;

use crate::fixtures::{
    CONTRACT_PATH, HOUR, LIMITS, assert_fails, contract, node, payload, transaction,
};
use crate::server::{Reply, Server, reply};

pub fn answering(status: u16, body: impl ToString) -> HttpNode {
    node(&Server::always(reply(status, body)).url)
}

pub async fn read(node: &dyn Node) -> Result<Read, Error> {
    node.call_read(&contract(), "is-sealed?", &contract().address(), &[Value::Bool(true)]).await
}

#[tokio::test]
async fn reads_use_their_routes() {
    // One body that holds the fields of every route.
    let server = Server::always(reply(
        200,
        json!({
            "network_id": 0x8000_0000_u32, "stacks_tip_height": 1, "burn_block_height": 2, "tenure_height": 3,
            "is_fully_synced": true,
            "nonce": 4, "balance": format!("0x{:032x}", u128::MAX),
            "estimations": [{"fee": 5}, {"fee": 6}, {"fee": 7}],
            "okay": true, "result": "0x09",
            "functions": [
                {"name": "a", "access": "public"}, {"name": "b", "access": "private"}, {"name": "c", "access": "read_only"},
            ],
            "source": "(ok u1)", "publish_height": 8,
        }),
    ));
    let node = Paced::new(Arc::new(node(&server.url)), LIMITS);
    let address = contract().address();
    let info = Info {
        chain_id: 0x8000_0000,
        tip_height: 1,
        burn_height: 2,
        tenure_height: 3,
        synced: true,
    };
    assert_eq!(node.info().await, Ok(info));
    assert_eq!(
        node.account(&address).await,
        Ok(Account { nonce: Nonce::new(4), balance: u128::MAX })
    );
    assert_eq!(node.estimate_fee(&payload()).await, Ok(Some(Fee::new(6))));
    assert_eq!(read(&node).await, Ok(Read::Value(Value::Optional(None))));
    assert_eq!(
        Vec::from_iter(node.interface(&contract()).await.unwrap().unwrap().functions),
        ["a", "c"]
    );
    assert_eq!(
        node.source(&contract()).await,
        Ok(Some(ContractSource { source: "(ok u1)".into(), publish_height: 8 }))
    );

    let expected = [
        "GET /v2/info",
        &format!("GET /v2/accounts/{address}?proof=0"),
        "POST /v2/fees/transaction",
        &format!("POST /v2/contracts/call-read/{CONTRACT_PATH}/is-sealed%3F"),
        &format!("GET /v2/contracts/interface/{CONTRACT_PATH}"),
        &format!("GET /v2/contracts/source/{CONTRACT_PATH}?proof=0"),
    ];
    assert_eq!(server.lines(), expected);
    let (hex, length) =
        (const_hex::encode(transaction().payload_bytes()), transaction().as_bytes().len());
    assert_eq!(
        server.requests()[2].json(),
        json!({"transaction_payload": hex, "estimated_len": length})
    );
    assert_eq!(server.requests()[3].json(), json!({"sender": address, "arguments": ["0x03"]}));
}

#[tokio::test]
async fn only_the_nodes_own_404_means_undeployed() {
    let node = answering(404, "No contract interface data found");
    assert_eq!(node.interface(&contract()).await, Ok(None));
    assert_eq!(node.source(&contract()).await, Ok(None));
    assert_fails(read(&node).await, ErrorKind::Status(404), "No contract");
    for (status, body) in [(404, "<html>"), (404, "Chain tip not found"), (500, "")] {
        assert_fails(
            answering(status, body).interface(&contract()).await,
            ErrorKind::Status(status),
            "HTTP",
        );
    }
}

#[tokio::test]
async fn a_node_may_have_no_estimate() {
    for body in [
        json!({"reason": "NoEstimateAvailable"}),
        json!({"reason": "DatabaseError"}),
        json!("not supported"),
    ] {
        assert_eq!(answering(400, body).estimate_fee(&payload()).await, Ok(None));
    }
    assert_fails(
        answering(400, "Failed to decode").estimate_fee(&payload()).await,
        ErrorKind::Status(400),
        "decode",
    );
    assert_fails(
        answering(200, r#"{"estimations":[]}"#).estimate_fee(&payload()).await,
        ErrorKind::Malformed,
        "length 0",
    );
}

#[tokio::test]
async fn a_failed_read_is_never_a_value() {
    assert_eq!(
        read(&answering(200, json!({"okay": false, "cause": "NotReadOnly"}))).await,
        Ok(Read::WouldWrite)
    );
    for (body, kind, words) in [
        (
            json!({"okay": false, "cause": "CostBalanceExceeded"}),
            ErrorKind::Refused,
            "is-sealed?: CostBalance",
        ),
        (json!({"okay": false, "result": "0x09"}), ErrorKind::Refused, "no cause"),
        (json!({"okay": true}), ErrorKind::Malformed, "without a result"),
        (json!({"okay": true, "result": "0x0a"}), ErrorKind::Malformed, "too early"),
        (json!({"result": "0x09"}), ErrorKind::Malformed, "okay"),
    ] {
        assert_fails(read(&answering(200, body)).await, kind, words);
    }
}

#[tokio::test]
async fn a_broadcast_is_accepted_only_under_its_own_txid() {
    let transaction = transaction();
    let server = Server::always(reply(200, json!(transaction.txid())));
    assert_eq!(node(&server.url).broadcast(&transaction).await, Ok(Broadcast::Accepted));
    let request = &server.requests()[0];
    assert_eq!(request.line, "POST /v2/transactions");
    assert_eq!(request.headers["content-type"], "application/octet-stream");
    assert_eq!(request.body, transaction.as_bytes());

    let other = answering(200, json!("00".repeat(32)));
    assert_fails(other.broadcast(&transaction).await, ErrorKind::Malformed, "another txid");
}

async fn refused(reason: &str, data: serde_json::Value) -> Result<Broadcast, Error> {
    let body = json!({"error": "transaction rejected", "reason": reason, "reason_data": data});
    answering(400, body).broadcast(&transaction()).await
}

#[tokio::test]
async fn every_rejection_is_understood() {
    let none = || json!(null);
    let funds = json!({"expected": "0x0190", "actual": format!("0x{:032x}", 9)});
    let chain = json!({"message": "invalid chain ID 1"});
    for (reason, data, rejection) in [
        ("BadNonce", json!({"expected": 4, "actual": 3}), Rejection::BadNonce),
        ("TooMuchChaining", none(), Rejection::TooMuchChaining),
        ("ConflictingNonceInMempool", none(), Rejection::ConflictingNonce),
        (
            "FeeTooLow",
            json!({"expected": 180, "actual": 1}),
            Rejection::FeeTooLow { expected: Fee::new(180) },
        ),
        ("NotEnoughFunds", funds, Rejection::NotEnoughFunds { expected: 400, actual: 9 }),
        ("NoSuchContract", none(), Rejection::NoSuchContract),
        ("NoSuchPublicFunction", none(), Rejection::NoSuchFunction),
        ("ContractAlreadyExists", none(), Rejection::ContractExists),
        ("TemporarilyBlacklisted", none(), Rejection::Blacklisted),
        ("BadTransactionVersion", none(), Rejection::WrongNetwork("BadTransactionVersion".into())),
        ("BadAddressVersionByte", none(), Rejection::WrongNetwork("BadAddressVersionByte".into())),
        (
            "SignatureValidation",
            chain,
            Rejection::WrongNetwork("SignatureValidation: invalid chain ID 1".into()),
        ),
    ] {
        assert_eq!(refused(reason, data).await, Ok(Broadcast::Rejected(rejection)));
    }
    for reason in [
        "BadFunctionArgument",
        "Serialization",
        "Deserialization",
        "SignatureValidation",
        "SomethingNew",
    ] {
        let invalid = Rejection::Invalid(format!("{reason}: why"));
        assert_eq!(
            refused(reason, json!({"message": "why"})).await,
            Ok(Broadcast::Rejected(invalid))
        );
    }
    let plain = answering(400, "Failed to decode").broadcast(&transaction()).await;
    assert_eq!(plain, Ok(Broadcast::Rejected(Rejection::Invalid("Failed to decode".into()))));
}

#[tokio::test]
async fn a_nodes_own_trouble_is_no_verdict() {
    for reason in [
        "EstimatorError",
        "ServerFailureDatabase",
        "ServerFailureOther",
        "ServerFailureNoSuchChainTip",
    ] {
        assert_fails(refused(reason, json!(null)).await, ErrorKind::Status(400), reason);
    }
    assert_fails(refused("FeeTooLow", json!({})).await, ErrorKind::Malformed, "field expected");
    for body in ["", "<html>", r#"{"message":"from a proxy"}"#] {
        assert_fails(
            answering(400, body).broadcast(&transaction()).await,
            ErrorKind::Status(400),
            "HTTP 400",
        );
    }
}

fn index(v3: Reply, v1: Reply) -> Server {
    indexes(v3, v1, reply(501, "no index"))
}

fn indexes(v3: Reply, v1: Reply, own: Reply) -> Server {
    let txid = transaction().txid();
    Server::start(move |request| match request.line.strip_prefix("GET /extended/") {
        Some(route) if route == format!("v3/transactions/0x{txid}?include=result") => v3.clone(),
        Some(route) if route == format!("v1/tx/0x{txid}") => v1.clone(),
        None if request.line == format!("GET /v3/transaction/{txid}") => own.clone(),
        _ => reply(500, "no such route"),
    })
}

#[tokio::test]
async fn the_outcome_comes_from_v3_and_then_v1() {
    let v3 = |status| {
        reply(200, json!({"status": status, "result": {"repr": "(err u9)"}, "vm_error": null}))
    };
    let v1 = |status, canonical| {
        reply(
            200,
            json!({"tx_status": status, "tx_result": {"repr": "(err u9)"}, "canonical": canonical}),
        )
    };
    let absent = || reply(404, "");
    let mut cases = vec![
        (v3("success"), absent(), Outcome::Success, 1),
        (v3("pending"), absent(), Outcome::NotMined, 1),
        (absent(), v1("success", true), Outcome::Success, 2),
        (reply(502, ""), v1("success", true), Outcome::Success, 2),
        (absent(), v1("success", false), Outcome::NotMined, 2),
        (absent(), v1("abort_by_response", false), Outcome::NotMined, 2),
        (
            absent(),
            reply(200, json!({"tx_status": "dropped_replace_by_fee"})),
            Outcome::NotMined,
            2,
        ),
        (v3("something_new"), reply(410, ""), Outcome::Unknown, 3),
        (reply(404, "<html>"), reply(501, ""), Outcome::Unknown, 3),
    ];
    for status in ["abort_by_response", "abort_by_post_condition", "problematic_skipped"] {
        let aborted = Outcome::Aborted(format!("{status}: (err u9)"));
        cases.extend([
            (v3(status), absent(), aborted.clone(), 1),
            (absent(), v1(status, true), aborted, 2),
        ]);
    }
    for (v3, v1, expected, requests) in cases {
        let server = index(v3, v1);
        assert_eq!(node(&server.url).outcome(transaction().txid()).await, Ok(expected));
        assert_eq!(server.requests().len(), requests);
    }
}

#[tokio::test]
async fn a_plain_node_with_an_index_tells_only_of_its_best_chain() {
    let mined =
        |result, canonical| reply(200, json!({"result": result, "is_canonical": canonical}));
    for (own, expected) in [
        (mined("(ok true)", Some(true)), Outcome::Success),
        (mined("(err u9)", Some(true)), Outcome::Aborted("abort_by_response: (err u9)".into())),
        (mined("(ok true)", Some(false)), Outcome::NotMined),
        (mined("(ok true)", None), Outcome::Unknown),
        (reply(404, ""), Outcome::Unknown),
    ] {
        let server = indexes(reply(404, ""), reply(404, ""), own);
        assert_eq!(node(&server.url).outcome(transaction().txid()).await, Ok(expected));
    }
}

#[tokio::test]
async fn refused_reads_and_failed_optional_routes_do_not_rest_a_node() {
    let paced = |status, body| Paced::new(Arc::new(answering(status, body)), LIMITS);
    let txid = transaction().txid();
    let (refusing, failing, limiting) =
        (paced(200, r#"{"okay":false}"#), paced(500, ""), paced(429, ""));
    for _ in 0..2 {
        assert_fails(read(&refusing).await, ErrorKind::Refused, "cannot evaluate");
        assert_fails(failing.outcome(txid).await, ErrorKind::Status(500), "HTTP 500");
        assert_fails(failing.estimate_fee(&payload()).await, ErrorKind::Status(500), "HTTP 500");
    }
    assert_fails(failing.info().await, ErrorKind::Status(500), "HTTP 500");
    assert_fails(failing.broadcast(&transaction()).await, ErrorKind::Resting, "HTTP 500");
    assert_fails(
        limiting.outcome(txid).await,
        ErrorKind::RateLimited { retry_after: None },
        "HTTP 429",
    );
    assert_fails(limiting.info().await, ErrorKind::Resting, "HTTP 429");
}

#[tokio::test]
async fn the_budget_counts_all_requests_of_an_outcome() {
    let server = index(reply(404, ""), reply(404, ""));
    let node =
        Paced::new(Arc::new(node(&server.url)), Limits { budget: Some((4, HOUR)), ..LIMITS });
    assert_eq!(node.outcome(transaction().txid()).await, Ok(Outcome::Unknown));
    assert_fails(node.outcome(transaction().txid()).await, ErrorKind::Resting, "budget");
    assert_eq!(server.requests().len(), 4);
}
