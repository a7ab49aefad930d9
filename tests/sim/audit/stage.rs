//! A [`Scene`], served to the production auditor by nodes, a source and a site that never fail.

use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use fairplay_audit::{Auditor, Endpoint};
use fairplay_chain_clients::bitcoin::{Block, Source};
use fairplay_chain_clients::stacks::{
    Account, Address, Broadcast, ContractId, ContractSource, Fee, Info, Interface, Network, Node,
    Outcome, Payload, Read, Transaction, Txid, Value,
};
use fairplay_chain_clients::{Error, ErrorKind};
use fairplay_io::bitcoin::{self, Finder};
use fairplay_io::board::{self, Nodes};
use fairplay_protocol::board::Edition;
use fairplay_protocol::{BlockHash, Header, Height, PublicKey};
use tokio::time::Instant;

use super::scene::{Board, Reply, Scene};
use crate::faults::Place;
use crate::stacks::board::{day, encode, encode_announcement, encode_terms, functions};

const FIRST_EDITION: &str = include_str!("../../releases/first/fairplay-board.clar");
pub const FOUR_FUNCTIONS: &str = include_str!("../../localnet/four-function-board.clar");
const PAGE: u32 = 10;

#[derive(Clone)]
pub struct Stage {
    scene: Arc<Mutex<Scene>>,
    /// When each request came to the first node, or to the source.
    pub requests: Arc<Mutex<Vec<(Place, Instant)>>>,
}

impl Stage {
    pub fn new(scene: Scene) -> Self {
        Self { scene: Arc::new(scene.into()), requests: Arc::default() }
    }

    pub fn scene(&self) -> MutexGuard<'_, Scene> {
        self.scene.lock().unwrap()
    }

    /// One who has only the contract id, and no limit on her requests.
    pub fn auditor(&self) -> Auditor {
        self.auditor_with_budgets(u32::MAX, u32::MAX)
    }

    pub fn auditor_with_budgets(&self, node_per_minute: u32, source_per_hour: u32) -> Auditor {
        let scene = self.scene();
        let mut stacks = board::Settings::new(scene.board.contract.parse().unwrap());
        stacks.requests_per_minute = Some(node_per_minute);
        let node = |is_second| Arc::new(Server { stage: self.clone(), is_second }) as Arc<dyn Node>;
        let nodes = [node(false)].into_iter().chain(scene.second_node.as_ref().map(|_| node(true)));
        let network = fairplay_protocol::Network::Regtest;
        let settings = bitcoin::Settings {
            network,
            requests_per_hour: Some(source_per_hour),
            ..Default::default()
        };
        let source = Arc::new(Server { stage: self.clone(), is_second: false });
        let stage = self.clone();
        Auditor::over(Nodes::over(nodes.collect(), stacks), Finder::over(vec![source], &settings))
            .over_web(move |url| stage.reply(url))
    }

    fn reply(&self, url: &Endpoint) -> (u16, Vec<u8>) {
        let site = &self.scene().site;
        match site.files.get(url.expose().path().trim_start_matches('/')) {
            Some(Reply::Text(text)) => (200, text.clone().into()),
            Some(Reply::Status(status)) => (*status, Vec::new()),
            None => (site.otherwise, Vec::new()),
        }
    }
}

struct Server {
    stage: Stage,
    is_second: bool,
}

impl Server {
    fn count(&self, place: Place) {
        if !self.is_second {
            self.stage.requests.lock().unwrap().push((place, Instant::now()));
        }
    }

    fn with_board<T>(&self, answer: impl FnOnce(&Board) -> T) -> Result<T, Error> {
        self.count(Place::Node);
        let scene = self.stage.scene();
        Ok(answer(scene.second_node.as_ref().filter(|_| self.is_second).unwrap_or(&scene.board)))
    }

    fn refusal(&self) -> Error {
        Error::new(Node::name(self), ErrorKind::Refused, "an auditor has no need of that")
    }
}

fn read(board: &Board, function: &str, args: &[Value]) -> Option<Value> {
    let uint = |number: u64| Value::UInt(number.into());
    let optional = |value: Option<Value>| Value::Optional(value.map(Box::new));
    let index = || args[0].as_uint().unwrap() as usize;
    let seal = || board.seals.get(&day(&args[0]));
    let (has_details, has_terms) = (board.edition.has_details(), board.edition.has_terms());
    Some(match function {
        "get-week" => encode(seal().map(|it| it.record()), false),
        "get-day" if has_details => encode(seal().map(|it| it.record()), true),
        "get-best-run" if has_details => optional(
            seal().and_then(|it| it.best_run.clone()).map(|text| Value::Buffer(text.into())),
        ),
        "get-receipt-key-count" if has_details => uint(board.keys.len() as u64),
        "get-receipt-key" if has_details => optional(board.keys.get(index()).map(|it| {
            Value::tuple([
                ("key", Value::Buffer(it.key.to_bytes().into())),
                ("added-at", uint(it.added_at.get())),
            ])
        })),
        "receipt-key-covers" if has_details => {
            let key = PublicKey::from_bytes(args[0].as_buffer()?.try_into().ok()?);
            Value::Bool(board.covers(key, day(&args[1])))
        }
        "get-terms" if has_terms => {
            encode_terms(board.announcement(day(&args[0])), board.time.get())
        }
        "get-announcement" if has_terms => {
            encode_announcement(board.announcements.get(index()).cloned())
        }
        "get-announcement-count" if has_terms => uint(board.announcements.len() as u64),
        "get-first-day" if has_terms => optional(
            board
                .announcements
                .iter()
                .map(|it| it.first_day)
                .min()
                .map(|day| uint(day.key().into())),
        ),
        "get-deployed-time" if has_terms => uint(0),
        "get-site" if has_terms => Value::Ascii(board.site.clone()),
        _ => return None,
    })
}

#[async_trait]
impl Node for Server {
    fn name(&self) -> &str {
        if self.is_second { "second-node" } else { "node" }
    }

    async fn info(&self) -> Result<Info, Error> {
        self.with_board(|board| Info {
            chain_id: Network::Testnet.chain_id(),
            tip_height: board.time.get(),
            burn_height: 0,
            tenure_height: 0,
            synced: true,
        })
    }

    async fn call_read(
        &self,
        _: &ContractId,
        function: &str,
        _: &Address,
        args: &[Value],
    ) -> Result<Read, Error> {
        self.with_board(|board| read(board, function, args))?
            .map(Read::Value)
            .ok_or_else(|| self.refusal())
    }

    async fn interface(&self, _: &ContractId) -> Result<Option<Interface>, Error> {
        let names = self.with_board(|board| functions(board.edition))?;
        Ok(Some(Interface { functions: names.iter().map(|name| name.to_string()).collect() }))
    }

    async fn source(&self, _: &ContractId) -> Result<Option<ContractSource>, Error> {
        self.with_board(|board| {
            let own = match board.edition {
                Edition::FourFunction => FOUR_FUNCTIONS,
                Edition::First => FIRST_EDITION,
                Edition::Second => board::SOURCE,
            };
            Some(ContractSource {
                source: board.source.as_deref().unwrap_or(own).into(),
                publish_height: 0,
            })
        })
    }

    async fn account(&self, _: &Address) -> Result<Account, Error> {
        Err(self.refusal())
    }

    async fn estimate_fee(&self, _: &Payload) -> Result<Option<Fee>, Error> {
        Err(self.refusal())
    }

    async fn broadcast(&self, _: &Transaction) -> Result<Broadcast, Error> {
        Err(self.refusal())
    }

    async fn outcome(&self, _: Txid) -> Result<Outcome, Error> {
        Err(self.refusal())
    }
}

#[async_trait]
impl Source for Server {
    fn name(&self) -> &str {
        "source"
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        let tip = self.stage.scene().bitcoin.blocks().next_back().unwrap().0;
        self.page(tip).await
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        self.count(Place::Source);
        let chain = &self.stage.scene().bitcoin;
        let block = |height| Some(Block { height, header: *chain.at(height)? });
        Ok((0..PAGE.min(top.get() + 1)).map_while(|depth| block(top.below(depth))).collect())
    }

    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error> {
        self.count(Place::Source);
        Ok(self.stage.scene().bitcoin.at(height).map(Header::hash))
    }

    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error> {
        self.count(Place::Source);
        Ok(self.stage.scene().bitcoin.headers.iter().find(|it| it.hash() == hash).copied())
    }
}
