//! Arbitrary bytes into every parser: no panic, and whatever is accepted is what it claims to be.

use std::sync::{Arc, Mutex};

use fairplay_chain_clients::bitcoin::{CoreAuth, Source};
use fairplay_chain_clients::stacks::{
    Address, ContractId, Node, PrivateKey, Transaction, Txid, Value,
};
use fairplay_protocol::Height;
use proptest::prelude::*;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::fixtures::{self, block, listed, payload, transaction};
use crate::server::{Reply, Server, reply};
use crate::strategies::{address, config, contract, damaged, value};

fn text(valid: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    damaged(valid.prop_map(String::into_bytes))
        .prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn values_round_trip(value in value()) {
        prop_assert_eq!(Value::from_bytes(&value.to_bytes()), Ok(value));
    }

    #[test]
    fn a_decoded_value_accounts_for_every_byte(bytes in damaged(value().prop_map(|value| value.to_bytes()))) {
        if let Ok(value) = Value::from_bytes(&bytes) {
            prop_assert_eq!(value.to_bytes().len(), bytes.len());
            prop_assert!(value.to_string().is_ascii());
        }
    }

    #[test]
    fn addresses_round_trip(address in address()) {
        prop_assert_eq!(address.to_string().parse(), Ok(address));
    }

    #[test]
    fn a_principal_has_one_spelling(text in text(contract().prop_map(|contract| contract.to_string()))) {
        prop_assert!(text.parse::<ContractId>().ok().is_none_or(|contract| contract.to_string() == text));
        prop_assert!(text.parse::<Address>().ok().is_none_or(|address| address.to_string() == text));
    }

    #[test]
    fn hex_is_taken_whole_or_not_at_all(text in text("[0-9a-f]{64}(01)?|((abandon|zoo|legal) ){12}")) {
        let tidy = text.to_lowercase().replace(char::is_whitespace, "");
        if let Ok(key) = text.parse::<PrivateKey>() && !tidy.contains(['l', 'o']) {
            prop_assert!(tidy.ends_with(key.to_hex().expose_secret()));
        }
        prop_assert!(text.parse::<Txid>().ok().is_none_or(|txid| tidy.ends_with(&txid.to_string())));
    }

    #[test]
    fn only_the_signed_bytes_are_a_transaction(bytes in damaged(Just(transaction().as_bytes().to_vec()))) {
        prop_assert_eq!(Transaction::from_bytes(&bytes).is_ok(), bytes == transaction().as_bytes());
    }
}

#[test]
fn any_reply_gives_an_answer_or_an_error_fit_to_publish() {
    let next = Arc::new(Mutex::new(reply(500, "")));
    let served = Arc::clone(&next);
    let server = Server::start(move |_| served.lock().unwrap().clone());
    let (esplora, node) = (fixtures::esplora(&server.url), fixtures::node(&server.url));
    let (core, contract) = (fixtures::core(&server.url, CoreAuth::None), fixtures::contract());
    let (header, transaction) = (block(1).header, transaction());
    let runtime = tokio::runtime::Runtime::new().unwrap();

    let bodies = [
        listed([1, 0]).to_string(),
        header.to_string(),
        json!([{"id": 0, "result": header.to_string()}]).to_string(),
        json!({"nonce": 1, "balance": "0x10", "okay": true, "result": "0x0a0b0000000103"})
            .to_string(),
        json!({"reason": "NotEnoughFunds", "reason_data": {"expected": "0x10", "actual": "0x01"}})
            .to_string(),
        json!({"tx_status": "abort_by_response", "tx_result": {"repr": "(err u1)"}}).to_string(),
    ];
    let bodies = damaged(prop::sample::select(bodies.map(String::into_bytes).to_vec()));
    proptest!(config(200), |(status in prop::sample::select(&[200u16, 200, 400, 404, 500][..]), body in bodies)| {
        *next.lock().unwrap() = Reply::Whole { status, headers: String::new(), body };
        let errors = runtime.block_on(async {
            for found in [esplora.header(header.hash()).await, core.header(header.hash()).await] {
                assert!(found.ok().flatten().is_none_or(|found| found == header));
            }
            [
                esplora.recent().await.err(),
                esplora.hash_at(Height::new(1)).await.err(),
                core.recent().await.err(),
                node.info().await.err(),
                node.account(&contract.address()).await.err(),
                node.estimate_fee(&payload()).await.err(),
                crate::node::read(&node).await.err(),
                node.interface(&contract).await.err(),
                node.source(&contract).await.err(),
                node.broadcast(&transaction).await.err(),
                node.outcome(transaction.txid()).await.err(),
            ]
        });
        for message in errors.iter().flatten().map(ToString::to_string) {
            prop_assert!(message.len() < 300 && message.bytes().all(|byte| matches!(byte, b' '..=b'~')), "{}", message);
        }
    });
}
