//! Made-up chains, keys and clients.

use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::Duration;

use bitcoin::block::Version;
use bitcoin::hashes::Hash;
use fairplay_chain_clients::bitcoin::{Block, Core, CoreAuth, Esplora};
use fairplay_chain_clients::stacks::{
    ContractId, Fee, HttpNode, Network, Nonce, Payload, PrivateKey, Transaction, Value,
};
use fairplay_chain_clients::{Error, ErrorKind, Limits, http_client};
use fairplay_protocol::{Header, Height};
use serde_json::json;
use url::Url;

pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
/// No pacing, and a rest that outlasts any test.
pub const LIMITS: Limits =
    Limits { budget: None, per_second: None, min_backoff: HOUR, max_backoff: HOUR };
pub const TIP: u32 = 150;

pub fn client() -> reqwest::Client {
    // Loading the system's certificates is slow, so it happens once.
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| http_client().unwrap());
    CLIENT.clone()
}

pub fn esplora(url: &Url) -> Esplora {
    Esplora::new(client(), url, TIMEOUT)
}

pub fn core(url: &Url, auth: CoreAuth) -> Core {
    Core::new(client(), url, auth, fairplay_protocol::Network::Mainnet, TIMEOUT)
}

pub fn node(url: &Url) -> HttpNode {
    HttpNode::new(client(), url, None, TIMEOUT)
}

/// Asserts a failure of this kind whose message holds `words`.
#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "no {words:?} in {error}");
}

/// Linked headers from height 0 to `TIP`, some with the version's top bit set.
static CHAIN: LazyLock<Vec<bitcoin::block::Header>> = LazyLock::new(|| {
    let mut previous = bitcoin::BlockHash::all_zeros();
    let next = |height: u32| {
        let header = bitcoin::block::Header {
            version: Version::from_consensus(if height.is_multiple_of(2) {
                0x2000_0000
            } else {
                -2
            }),
            prev_blockhash: previous,
            merkle_root: bitcoin::TxMerkleNode::hash(&height.to_le_bytes()),
            time: 1_700_000_000 + 600 * height,
            bits: bitcoin::CompactTarget::from_consensus(0x1702_796c),
            nonce: u32::MAX - height,
        };
        previous = header.block_hash();
        header
    };
    (0..=TIP).map(next).collect()
});

pub fn block(height: u32) -> Block {
    let bytes = bitcoin::consensus::serialize(&CHAIN[height as usize]);
    Block { height: Height::new(height), header: Header::from_bytes(bytes.try_into().unwrap()) }
}

pub fn blocks(heights: impl IntoIterator<Item = u32>) -> Vec<Block> {
    heights.into_iter().map(block).collect()
}

/// Blocks as Esplora lists them.
pub fn listed(heights: impl IntoIterator<Item = u32>) -> serde_json::Value {
    let entry = |height: u32| {
        let header = CHAIN[height as usize];
        json!({
            "id": header.block_hash().to_string(),
            "height": height,
            "version": header.version.to_consensus(),
            "previousblockhash": (height > 0).then(|| header.prev_blockhash.to_string()),
            "merkle_root": header.merkle_root.to_string(),
            "timestamp": header.time,
            "bits": header.bits.to_consensus(),
            "nonce": header.nonce,
            "difficulty": 1.5,
        })
    };
    heights.into_iter().map(entry).collect()
}

pub const CONTRACT_PATH: &str = "SP000000000000000000002Q6VF78/board";

pub fn contract() -> ContractId {
    CONTRACT_PATH.replace('/', ".").parse().unwrap()
}

pub fn payload() -> Payload {
    Payload::call(&contract(), "seal", vec![Value::UInt(7)]).unwrap()
}

pub fn transaction() -> Transaction {
    let key = PrivateKey::from_bytes([7; 32]).unwrap();
    Transaction::sign(&key, Network::Mainnet, Nonce::new(3), Fee::new(400), &payload())
}
