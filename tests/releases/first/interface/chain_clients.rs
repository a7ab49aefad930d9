use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fairplay_chain_clients::bitcoin::{self, Block, Core, CoreAuth, Esplora, Source};
use fairplay_chain_clients::stacks::{
    self, Account, Address, Broadcast, ContractId, ContractSource, Fee, HttpNode, Info, Interface,
    Network, Node, Nonce, Outcome, ParseError, Payload, PrivateKey, Read, Rejection, Transaction,
    Txid, Value,
};
use fairplay_chain_clients::{Error, ErrorKind, Gate, Limits, http_client};
use fairplay_protocol::{BlockHash, Header, Height};
use reqwest::{Client, Url};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

have!([FromStr<Err = ParseError> + Display + Serialize + DeserializeOwned + Clone + Eq + Debug]
    Address, ContractId, Network, Transaction, Txid);
have!([Copy + Ord + Hash + Display + Serialize + DeserializeOwned] Address, Fee, Nonce, Txid);
have!([Clone + Eq + Debug + Send + Sync]
    Broadcast, ContractSource, Interface, Outcome, Payload, Read, Rejection, Value);
have!([Copy + Eq + Debug] Account, Block, ErrorKind, Info, Limits, Network);
have!([std::error::Error + Clone + Eq + Send + Sync] Error, ParseError);
have!([FromStr<Err = ParseError> + Clone + Debug] PrivateKey);
have!([Ord + Hash] ContractId);
have!([Display] Rejection, Value);
have!([Clone + Debug] CoreAuth);
have!([Source] Core, Esplora, bitcoin::Paced);
have!([Node] HttpNode, stacks::Paced);

signatures! {
    http_client => fn() -> Result<Client, reqwest::Error>;
    Esplora::new => fn(Client, &Url, Duration) -> Esplora;
    Core::new => fn(Client, &Url, CoreAuth, fairplay_protocol::Network, Duration) -> Core;
    HttpNode::new => fn(Client, &Url, Option<SecretString>, Duration) -> HttpNode;
    bitcoin::Paced::set_aside => fn(&bitcoin::Paced, &str, Duration);
    Network::chain_id => fn(Network) -> u32;
    Address::is_on => fn(&Address, Network) -> bool;
    ContractId::address => fn(&ContractId) -> Address;
    ContractId::name => fn(&ContractId) -> &str;
    PrivateKey::from_bytes => fn([u8; 32]) -> Result<PrivateKey, ParseError>;
    PrivateKey::to_hex => fn(&PrivateKey) -> SecretString;
    Payload::deploy => fn(&str, &str) -> Result<Payload, ParseError>;
    Payload::to_bytes => fn(&Payload) -> Vec<u8>;
    Payload::transaction_len => fn(&Payload) -> usize;
    Transaction::from_bytes => fn(&[u8]) -> Result<Transaction, ParseError>;
    Transaction::as_bytes => fn(&Transaction) -> &[u8];
    Transaction::payload_bytes => fn(&Transaction) -> &[u8];
    Transaction::nonce => fn(&Transaction) -> Nonce;
    Transaction::fee => fn(&Transaction) -> Fee;
    Fee::get => fn(Fee) -> u64;
    Nonce::get => fn(Nonce) -> u64;
    Value::to_bytes => fn(&Value) -> Vec<u8>;
    Value::from_bytes => fn(&[u8]) -> Result<Value, ParseError>;
    Value::as_uint => fn(&Value) -> Option<u128>;
    Value::as_bool => fn(&Value) -> Option<bool>;
    Value::as_buffer => fn(&Value) -> Option<&[u8]>;
    Value::as_principal => fn(&Value) -> Option<Address>;
    Value::as_optional => fn(&Value) -> Option<Option<&Value>>;
}

const LIMITS: Limits = Limits {
    budget: Some((100, Duration::from_secs(60))),
    per_second: None,
    min_backoff: Duration::from_secs(1),
    max_backoff: Duration::from_secs(9),
};

/// A server of the user's own.
struct Own;

#[async_trait]
impl Source for Own {
    fn name(&self) -> &str {
        "own"
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        self.page(Height::new(7)).await
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        Ok(vec![Block { height: top, header: Header::from_bytes([0; 80]) }])
    }

    async fn hash_at(&self, _: Height) -> Result<Option<BlockHash>, Error> {
        Ok(None)
    }

    async fn header(&self, _: BlockHash) -> Result<Option<Header>, Error> {
        Err(Error::new("own", ErrorKind::RateLimited { retry_after: None }, "later"))
    }
}

#[async_trait]
impl Node for Own {
    fn name(&self) -> &str {
        "own"
    }

    async fn info(&self) -> Result<Info, Error> {
        Ok(Info { chain_id: 1, tip_height: 2, burn_height: 3, tenure_height: 4, synced: true })
    }

    async fn account(&self, _: &Address) -> Result<Account, Error> {
        Ok(Account { nonce: Nonce::new(4), balance: 5_u128 })
    }

    async fn estimate_fee(&self, _: &Payload) -> Result<Option<Fee>, Error> {
        Ok(Some(Fee::new(3000)))
    }

    async fn call_read(
        &self,
        _: &ContractId,
        _: &str,
        _: &Address,
        args: &[Value],
    ) -> Result<Read, Error> {
        Ok(args.first().cloned().map_or(Read::WouldWrite, Read::Value))
    }

    async fn interface(&self, _: &ContractId) -> Result<Option<Interface>, Error> {
        Ok(Some(Interface { functions: BTreeSet::new() }))
    }

    async fn source(&self, _: &ContractId) -> Result<Option<ContractSource>, Error> {
        Ok(Some(ContractSource { source: String::new(), publish_height: 1 }))
    }

    async fn broadcast(&self, transaction: &Transaction) -> Result<Broadcast, Error> {
        Ok(Broadcast::Rejected(Rejection::FeeTooLow { expected: transaction.fee() }))
    }

    async fn outcome(&self, _: Txid) -> Result<Outcome, Error> {
        Ok(Outcome::Aborted("no".into()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_of_the_users_own_is_paced() {
    let source = bitcoin::Paced::new(Arc::new(Own), LIMITS);
    assert_eq!(source.recent().await.unwrap()[0].height.get(), 7);
    let kind = source.header(BlockHash::from_bytes([0; 32])).await.unwrap_err().kind();
    use ErrorKind::*;
    let others = [Unreachable, Timeout, Status(500), Malformed, Syncing, WrongNetwork, Refused];
    assert!(!others.contains(&kind));

    let gate = Gate::new("own", LIMITS);
    assert_eq!(gate.run(async { Ok(1) }).await, Ok(1));
    gate.set_aside("it lied", Duration::from_secs(60));
    assert_eq!(gate.run(async { Ok(1) }).await.unwrap_err().kind(), Resting);

    let password = CoreAuth::Password { user: "user".into(), password: "example".into() };
    let (CoreAuth::None | CoreAuth::Cookie(_) | CoreAuth::Password { user: _, password: _ }) =
        password;
}

#[tokio::test(start_paused = true)]
async fn a_call_is_signed_and_sent_through_a_node_of_the_users_own() {
    let key: PrivateKey = "01".repeat(33).parse().unwrap();
    let (Network::Mainnet | Network::Testnet) = "testnet".parse().unwrap();
    let sender = key.address(Network::Testnet);
    let contract = ContractId::new(sender, "fairplay-board").unwrap();
    assert!(include_str!("../receipt.json").contains(&format!("\"{contract}\"")));

    let node = stacks::Paced::new(Arc::new(Own), LIMITS);
    let argument = Value::tuple([("day", Value::UInt(1))]);
    assert_eq!(argument, Value::Tuple(BTreeMap::from([("day".to_owned(), Value::UInt(1))])));
    let value = match node.call_read(&contract, "echo", &sender, &[argument]).await.unwrap() {
        Read::Value(value) => value,
        Read::WouldWrite => Value::Optional(None),
    };
    assert_eq!(value.field("day"), Some(&Value::UInt(1)));
    let (Value::Int(_)
    | Value::UInt(_)
    | Value::Bool(_)
    | Value::Buffer(_)
    | Value::Ascii(_)
    | Value::Utf8(_)
    | Value::Principal(_)
    | Value::Contract(_)
    | Value::Ok(_)
    | Value::Err(_)
    | Value::Optional(_)
    | Value::List(_)
    | Value::Tuple(_)) = &value;

    let payload = Payload::call(&contract, "echo", vec![value]).unwrap();
    let nonce = node.account(&sender).await.unwrap().nonce;
    let transaction = Transaction::sign(&key, Network::Testnet, nonce, Fee::new(300), &payload);
    let wanted = match node.broadcast(&transaction).await.unwrap() {
        Broadcast::Rejected(Rejection::FeeTooLow { expected }) => Some(expected),
        Broadcast::Accepted
        | Broadcast::Rejected(
            Rejection::BadNonce
            | Rejection::TooMuchChaining
            | Rejection::ConflictingNonce
            | Rejection::NotEnoughFunds { expected: _, actual: _ }
            | Rejection::NoSuchContract
            | Rejection::NoSuchFunction
            | Rejection::ContractExists
            | Rejection::Blacklisted
            | Rejection::WrongNetwork(_)
            | Rejection::Invalid(_),
        ) => None,
    };
    assert_eq!(wanted, Some(Fee::new(300)));
    let (Outcome::Success | Outcome::Aborted(_) | Outcome::NotMined | Outcome::Unknown) =
        node.outcome(transaction.txid()).await.unwrap();
}
