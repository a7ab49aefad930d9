//! Generators of keys, names and Clarity values.

use fairplay_chain_clients::stacks::{Address, ContractId, Network, Value};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Names that `@stacks/transactions`, which sorts tuples by locale, orders bytewise as nodes do.
pub const NAME: &str = "[a-z][a-z0-9-]{0,39}";

pub fn network() -> impl Strategy<Value = Network> {
    prop_oneof![Just(Network::Mainnet), Just(Network::Testnet)]
}

/// Of any version, and often with leading zeros, which c32 treats specially.
pub fn address() -> impl Strategy<Value = Address> {
    (0..32u8, any::<[u8; 20]>(), prop_oneof![Just(0), 0..=20usize]).prop_map(
        |(version, mut hash, zeros)| {
            hash[..zeros].fill(0);
            Value::from_bytes(&[&[0x05, version][..], &hash].concat())
                .unwrap()
                .as_principal()
                .unwrap()
        },
    )
}

pub fn contract() -> impl Strategy<Value = ContractId> {
    (address(), "[a-zA-Z][a-zA-Z0-9_-]{0,39}")
        .prop_map(|(address, name)| ContractId::new(address, &name).unwrap())
}

pub fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        prop_oneof![any::<i128>(), Just(i128::MIN), Just(-1)].prop_map(Value::Int),
        prop_oneof![any::<u128>(), Just(u128::MAX), Just(0)].prop_map(Value::UInt),
        any::<bool>().prop_map(Value::Bool),
        vec(any::<u8>(), 0..300).prop_map(Value::Buffer),
        "[ -~\t\n]{0,30}".prop_map(Value::Ascii),
        "\\PC{0,30}".prop_map(Value::Utf8),
        address().prop_map(Value::Principal),
        contract().prop_map(Value::Contract),
        Just(Value::Optional(None)),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            inner.clone().prop_map(|value| Value::Ok(value.into())),
            inner.clone().prop_map(|value| Value::Err(value.into())),
            inner.clone().prop_map(|value| Value::Optional(Some(value.into()))),
            vec(inner.clone(), 0..5).prop_map(Value::List),
            btree_map(NAME, inner, 1..5).prop_map(Value::Tuple),
        ]
    })
}

/// Noise, or `valid` with a few bytes changed and perhaps its end cut off, which gets further.
pub fn damaged(valid: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let edits = vec(any::<(prop::sample::Index, u8)>(), 0..3);
    let edited =
        (valid, edits, any::<Option<prop::sample::Index>>()).prop_map(|(mut bytes, edits, cut)| {
            let length = bytes.len();
            for (place, byte) in edits {
                bytes[place.index(length)] = byte;
            }
            bytes.truncate(cut.map_or(length, |cut| cut.index(length)));
            bytes
        });
    prop_oneof![1 => vec(any::<u8>(), 0..200), 4 => edited]
}
