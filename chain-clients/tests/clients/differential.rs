//! Our bytes against those of `@stacks/transactions`, and our mnemonics against Clarinet's.

use std::collections::BTreeSet;
use std::process::Command;

use fairplay_chain_clients::stacks::{
    Fee, Network, Nonce, Payload, PrivateKey, Transaction, Value,
};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value as Json, json};

use crate::strategies::{NAME, config, contract, network, value};

/// Runs `reference.mjs` in a new folder.
fn reference(task: &str, cases: &[Json]) -> Vec<Json> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cases.json"), json!(cases).to_string()).unwrap();
    let output = Command::new("node")
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/reference.mjs"), task])
        .current_dir(&folder)
        .output()
        .expect("this test needs Node.js");
    assert!(
        output.status.success(),
        "has `npm install` run?\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&std::fs::read(folder.path().join("answers.json")).unwrap()).unwrap()
}

/// A value as the name of a `Cl` constructor and its arguments, owing nothing to our encoder.
fn describe(value: &Value) -> Json {
    match value {
        Value::Int(number) => json!(["int", number.to_string()]),
        Value::UInt(number) => json!(["uint", number.to_string()]),
        Value::Bool(truth) => json!(["bool", truth]),
        Value::Buffer(bytes) => json!(["bufferFromHex", const_hex::encode(bytes)]),
        Value::Ascii(text) => json!(["stringAscii", text]),
        Value::Utf8(text) => json!(["stringUtf8", text]),
        Value::Principal(address) => json!(["principal", address]),
        Value::Contract(contract) => json!(["principal", contract]),
        Value::Ok(inner) => json!(["ok", describe(inner)]),
        Value::Err(inner) => json!(["error", describe(inner)]),
        Value::Optional(None) => json!(["none"]),
        Value::Optional(Some(inner)) => json!(["some", describe(inner)]),
        Value::List(items) => json!(["list", items.iter().map(describe).collect::<Json>()]),
        Value::Tuple(fields) => json!([
            "tuple",
            fields.iter().map(|(name, value)| (name, describe(value))).collect::<Json>()
        ]),
    }
}

#[test]
fn transactions_addresses_and_values_equal_stacks_js() {
    let number = || prop_oneof![0..1000u64, any::<u64>(), Just(u64::MAX)];
    let signer = ("[0-9a-e][0-9a-f]{63}(01)?", network(), number(), number());
    let source = prop::option::weighted(0.2, "[ -~\t\n]{1,400}");
    let strategy = (signer, contract(), NAME, prop::collection::vec(value(), 0..4), source);
    let mut runner = TestRunner::new(config(0));

    let (mut cases, mut ours, mut kinds) = (Vec::new(), Vec::new(), BTreeSet::new());
    for _ in 0..300 {
        let ((hex, network, nonce, fee), contract, function, args, source) =
            strategy.new_tree(&mut runner).unwrap().current();
        kinds.insert((hex.len(), network.chain_id(), source.is_some()));
        cases.push(json!({
            "key": hex, "network": network, "nonce": nonce.to_string(), "fee": fee.to_string(), "source": source,
            "contract": contract, "function": function, "args": args.iter().map(describe).collect::<Json>(),
        }));

        let key: PrivateKey = hex.parse().unwrap();
        let values: Vec<_> = args.iter().map(|arg| const_hex::encode(arg.to_bytes())).collect();
        let payload = match source {
            Some(source) => Payload::deploy(contract.name(), &source),
            None => Payload::call(&contract, &function, args),
        };
        let signed =
            Transaction::sign(&key, network, Nonce::new(nonce), Fee::new(fee), &payload.unwrap());
        assert_eq!(Transaction::from_bytes(signed.as_bytes()).as_ref(), Ok(&signed));
        ours.push(json!({"address": key.address(network), "values": values, "bytes": signed, "txid": signed.txid()}));
    }
    assert_eq!(kinds.len(), 8, "each key form, network and payload together");

    let theirs = reference("sign", &cases);
    for (index, case) in cases.iter().enumerate() {
        assert_eq!(ours[index], theirs[index], "{case}");
    }
}

#[test]
fn mnemonics_give_clarinets_addresses() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut wallets, mut ours) = (Vec::new(), Vec::new());
    for (length, account) in [16, 20, 24, 28, 32].repeat(4).into_iter().zip([0, 1, 19].repeat(7)) {
        let entropy: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(length).collect();
        let phrase = bip39::Mnemonic::from_entropy(&entropy).unwrap().to_string();
        let key = match account {
            0 => phrase.parse().unwrap(),
            _ => PrivateKey::parse_account(&phrase, account).unwrap().0,
        };
        ours.push(json!(key.address(Network::Testnet)));
        wallets.push(json!([phrase, account]));
    }
    assert_eq!(ours, reference("derive", &wallets));
}
