//! Replies that were recorded from mainnet, or taken from the node's specification.

use fairplay_chain_clients::bitcoin::Source;
use fairplay_chain_clients::stacks::{
    Account, Broadcast, Fee, Info, Node, Nonce, Read, Rejection, Transaction, Value,
};

use crate::fixtures::{contract, esplora, payload, transaction};
use crate::node::{answering, read};
use crate::server::{Server, reply};

fn sample(name: &str) -> serde_json::Value {
    let path = format!("{}/../../shared/data/replies/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_data_mainnet_headers_are_rebuilt() {
    let mut listed = sample("mempool-ws-blocks")["blocks"].as_array().unwrap().clone();
    listed.push(sample("mempool-ws-block")["block"].take());
    listed.reverse();
    let server = Server::always(reply(200, serde_json::json!(listed)));
    let blocks = esplora(&server.url).recent().await.unwrap();
    assert!(blocks.iter().map(|block| block.height.get()).eq((890_440..=890_448).rev()));
    for (block, listed) in blocks.iter().zip(listed) {
        assert_eq!(block.header.to_string(), listed["extras"]["header"]);
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_data_node_replies_are_understood() {
    let node =
        |status, name| answering(status, &sample(&format!("stacks-{name}.example"))["value"]);
    let info = Info {
        chain_id: 1,
        tip_height: 1_832_097,
        burn_height: 16,
        tenure_height: 523,
        synced: false,
    };
    assert_eq!(node(200, "node-info").info().await, Ok(info));
    let account = Account { nonce: Nonce::new(2867), balance: 500_000 };
    assert_eq!(node(200, "account-data").account(&contract().address()).await, Ok(account));
    assert_eq!(
        node(200, "fee-transaction-response").estimate_fee(&payload()).await,
        Ok(Some(Fee::new(125)))
    );
    assert_eq!(
        read(&node(200, "read-only-function-success")).await,
        Ok(Read::Value(Value::UInt(1)))
    );
    assert_eq!(read(&node(200, "read-only-function-failure")).await, Ok(Read::WouldWrite));
    let verdict = node(400, "transaction-submission-error").broadcast(&transaction()).await;
    assert_eq!(verdict, Ok(Broadcast::Rejected(Rejection::BadNonce)));
    let functions =
        node(200, "contract-interface").interface(&contract()).await.unwrap().unwrap().functions;
    assert_eq!(functions.len(), 19);
    assert!(functions.contains("get-name") && !functions.contains("transfer-many-iter"));
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_mainnet_calls_verify() {
    let event = sample("stacks-mainnet-block-6910-event");
    for index in 2..=5 {
        let field = |name: &str| event["transactions"][index][name].as_str().unwrap();
        let transaction: Transaction = field("raw_tx").parse().unwrap();
        assert_eq!(Ok(transaction.txid()), field("txid").parse());
        let result = const_hex::decode(field("raw_result")).unwrap();
        assert_eq!(Value::from_bytes(&result).unwrap().to_bytes(), result);
    }
}
