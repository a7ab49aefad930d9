//! An operator without a daemon, who can publish and seal anything.

use std::fs;

use fairplay_chain_clients::stacks::{Network, PrivateKey};
use fairplay_protocol::results::{Place, PlayerResult, ResultLine};
use fairplay_protocol::tree::{Builder, Root, Tree};
use fairplay_protocol::{
    Board, Day, Digest, Game, Manifest, Receipt, ReceiptKey, Run, Salts, Seeds, Submission,
    Timestamp,
};
use fairplay_tests::{Installation, Localnet, now, parse, whole_run};
use serde_json::{Value, json};

use super::downloads::ok;
use super::{Findings, audit, trusting_four_functions};
use crate::terms::announce_args;

pub struct Operator {
    pub net: Localnet,
    /// The auditor's folder: settings, but no key and no database.
    pub auditor: Installation,
    pub first: Day,
    pub key: ReceiptKey,
    address: String,
    /// Whether his days have results, as announced ones must.
    is_ranked: bool,
    /// What the auditor adds to every command line.
    pub flags: String,
}

impl Operator {
    /// A `full` or `four-function` board, and Bitcoin blocks for `days` days in the past.
    pub fn start(board: &str, days: i32) -> Self {
        Self::deploy(board, now().day().offset(-days - 2), days, now())
    }

    /// A board on which these terms are announced, each from the `nth` day. Its clock stands before
    /// the first day, so a seal needs [`Operator::pass_time`].
    pub fn announcing(days: i32, terms: &[(i32, &str)]) -> Self {
        let first = now().day().offset(-days - 9);
        let operator = Self::deploy("full", first, days, first.previous().start());
        for (nth, text) in terms {
            operator.mine("announce", &announce_args(first.offset(*nth), text));
        }
        Self { is_ranked: true, ..operator }
    }

    fn deploy(board: &str, first: Day, days: i32, time: Timestamp) -> Self {
        let net = Localnet::before(first, &["--stacks-time", &time.get().to_string()]);
        net.reach(first.offset(days));
        let address =
            PrivateKey::from_bytes([7; 32]).unwrap().address(Network::Testnet).to_string();
        net.control("/stacks/deploy", json!({"sender": address, "board": board}));
        let mut auditor = Installation::new(&net, first);
        auditor.contract = format!("{address}.fairplay-board");
        auditor.set("stacks.contract", auditor.contract.clone());
        let operator = Self {
            net,
            auditor,
            first,
            key: ReceiptKey::from_bytes(&[1; 32]),
            address,
            is_ranked: false,
            flags: if board == "four-function" { trusting_four_functions() } else { String::new() },
        };
        if board == "full" {
            operator.call("add-receipt-key", &[format!("0x{}", operator.key.public())]);
        }
        operator
    }

    /// Mines a call with these literals, which must succeed.
    pub fn call(&self, function: &str, literals: &[String]) {
        let args: Vec<_> = literals.iter().map(|literal| format!("={literal}")).collect();
        self.mine(function, &args);
    }

    pub fn set_site(&self, url: &str) {
        self.call("set-site", &[format!("{url:?}")]);
    }

    pub fn pass_time(&self, time: Timestamp) {
        self.net.control("/stacks/time", json!({"time": time}));
    }

    pub fn seal_in_time(&self, book: &Book) {
        self.pass_time(book.day.end());
        self.seal(book);
    }

    pub fn mine(&self, function: &str, args: &[String]) {
        let call = json!({
            "sender": self.address, "contract": self.auditor.contract,
            "function": function, "args": args,
        });
        let mined = self.net.control("/stacks/call", call);
        assert_eq!(mined["status"], "success", "{mined}");
    }

    /// The `nth` day, honestly, with `runs` runs.
    pub fn day(&self, nth: i32, runs: u64) -> Book {
        let day = self.first.offset(nth);
        self.day_on(day, parse(&self.net.anchor(day)["height"]), "main", runs)
    }

    /// A day that takes any block for its anchor, and is otherwise true to it.
    pub fn day_on(&self, day: Day, height: u64, branch: &str, runs: u64) -> Book {
        let stretch = json!({"from": height - 30, "to": height + 1, "branch": branch});
        let blocks: Vec<Value> = parse(&self.net.control("/bitcoin/blocks", stretch)["blocks"]);
        let headers: Vec<_> = blocks.iter().map(|block| &block["header"]).collect();
        let game =
            Game { id: "blockrun/v1".parse().unwrap(), salts: Salts::default(), engine: None };
        let Seeds { map_number, seed, dice_seed } =
            Seeds::new(parse(&blocks[30]["hash"]), game.salts);
        let head = json!({
            "format": "fairplay-bundle/v1", "chain_id": Network::Testnet.chain_id(), "contract": self.auditor.contract,
            "day": day, "status": "frozen", "height": height, "hash": blocks[30]["hash"], "time": blocks[30]["time"],
            "map_number": map_number, "seed": seed, "dice_seed": dice_seed, "game": game,
            "published_at": day.start(), "sources": [],
            "manifest": Manifest::new(day, game.clone(), 0, Root::empty()).to_string(),
            "evidence": {"first_height": height - 30, "headers": headers},
        });
        let mut book = Book { day, head, runs: Vec::new(), results: self.is_ranked.then(Vec::new) };
        book.runs = (1..=runs).map(|n| book.run(n)).collect();
        book.recount();
        book
    }

    /// Seals what the book's head says, with its best run.
    pub fn seal(&self, book: &Book) {
        self.seal_with(book, book.best());
    }

    pub fn seal_with(&self, book: &Book, best: Option<&Run>) {
        let best = best.and_then(|run| {
            let (text, proof) = (run.text(&book.game().id)?, book.tree().proof(run.fingerprint)?);
            let path: String = proof.path.iter().map(|node| format!(" 0x{node}")).collect();
            Some(format!(
                "(some {{run: 0x{}, index: u{}, path: (list{path})}})",
                const_hex::encode(text),
                proof.index
            ))
        });
        let manifest = Digest::of(book.text("manifest").as_bytes());
        let details = [
            format!("u{}", book.head["height"]),
            format!("0x{}", book.text("hash")),
            format!("0x{manifest}"),
            best.unwrap_or("none".into()),
        ];
        self.call("seal-day", &[book.week(), details].concat());
    }

    pub fn seal_week(&self, book: &Book) {
        self.call("seal-week", &book.week());
    }

    pub fn receipt(&self, run: &Run) -> Receipt {
        Receipt::sign(&self.key, &self.board(), run, run.day.start())
    }

    /// The receipt that promises `result`.
    pub fn promise(&self, day: Day, result: &PlayerResult) -> Receipt {
        let PlayerResult { fingerprint, score, received_at, player, .. } = result.clone();
        let run = Run { fingerprint, day, score, player, play: None };
        Receipt::sign(&self.key, &self.board(), &run, received_at)
    }

    pub fn board(&self) -> Board {
        Board {
            chain_id: Network::Testnet.chain_id(),
            contract: self.auditor.contract.parse().unwrap(),
        }
    }

    pub fn publish(&self, name: &str, document: &impl serde::Serialize) {
        self.auditor.write(name, serde_json::to_string(document).unwrap());
    }

    pub fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.auditor.path(name)).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn audit(&self, line: &str, status: i32) -> Findings {
        audit(&self.auditor, &format!("{line}{}", self.flags), status)
    }

    /// As [`Operator::audit_day`], with the book's results too, as `results.jsonl`.
    #[track_caller]
    pub fn audit_results(&self, book: &Book, status: i32) -> Findings {
        self.auditor.write("bundle.jsonl", book.bundle());
        self.auditor.write("results.jsonl", book.list());
        self.audit(
            &format!("day {} --bundle bundle.jsonl --results results.jsonl", book.day),
            status,
        )
    }

    /// Audits the book's day, with the book as `bundle.jsonl`.
    #[track_caller]
    pub fn audit_day(&self, book: &Book, status: i32) -> Findings {
        self.auditor.write("bundle.jsonl", book.bundle());
        self.audit(&format!("day {} --bundle bundle.jsonl", book.day), status)
    }
}

/// A day as its operator tells it.
#[derive(Clone)]
pub struct Book {
    pub day: Day,
    pub head: Value,
    pub runs: Vec<Run>,
    /// In the order that he lists them. A day that is frozen as the first release did has none.
    pub results: Option<Vec<PlayerResult>>,
}

impl Book {
    /// The day's `n`th run, whether or not it is in the book.
    pub fn run(&self, n: u64) -> Run {
        self.accept(&whole_run(&self.head, n))
    }

    pub fn accept(&self, run: &Value) -> Run {
        parse::<Submission>(run)
            .into_run(&self.game().id, parse(&self.head["height"]), parse(&self.head["hash"]))
            .unwrap()
    }

    /// Sorts the runs, and makes the head and any results agree with them.
    pub fn recount(&mut self) {
        self.runs.sort_by_key(|run| run.fingerprint);
        self.head["root"] = json!(self.tree().root());
        self.head["entries"] = json!(self.runs.len());
        self.head["top_score"] = json!(self.best().map_or(0, |run| run.score.get()));
        self.head["best"] = json!(self.best().map(|run| run.fingerprint));
        if self.results.is_some() {
            self.rank();
        }
    }

    /// Gives each run one result, which arrived as the day began.
    pub fn rank(&mut self) {
        let arrived = |run: &Run| {
            PlayerResult::new(run.fingerprint, run.score, run.day.start(), run.player.clone())
        };
        let results = self.runs.iter().map(arrived).collect();
        self.edit_results(|list| {
            *list = results;
            list.sort();
        });
    }

    /// Changes the results, and makes the manifest agree with them.
    pub fn edit_results(&mut self, change: impl FnOnce(&mut Vec<PlayerResult>)) {
        change(self.results.get_or_insert_default());
        self.set_game(self.game());
    }

    pub fn list(&self) -> String {
        let line = |(index, result): (_, &PlayerResult)| {
            ResultLine::new(Some(Place::at(index)), result.clone())
        };
        (0..)
            .zip(self.results.iter().flatten())
            .map(|it| format!("{}\n", json!(line(it))))
            .collect()
    }

    /// A changed copy.
    pub fn but(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut copy = self.clone();
        change(&mut copy);
        copy
    }

    /// Changes the game in both the head and the manifest.
    pub fn set_game(&mut self, game: Game) {
        self.head["game"] = json!(game);
        let mut manifest = Manifest::new(self.day, game, 0, Root::empty());
        manifest.results = self.results.as_ref().map(|results| {
            let (board, mut tree) = (parse(&self.head), Builder::default());
            results.iter().for_each(|result| tree.append(result.item(&board, self.day)));
            (results.len() as u64, tree.finish().0)
        });
        self.head["manifest"] = json!(manifest.to_string());
    }

    /// As [`Book::set_game`], with the seeds and the runs that go with that game.
    pub fn play_as(&mut self, game: Game) {
        let seeds = Seeds::new(parse(&self.head["hash"]), game.salts);
        (self.head["seed"], self.head["dice_seed"]) = (seeds.seed.into(), seeds.dice_seed.into());
        self.set_game(game);
        self.runs = (1..=self.runs.len() as u64).map(|n| self.run(n)).collect();
        self.recount();
    }

    pub fn game(&self) -> Game {
        parse(&self.head["game"])
    }

    pub fn tree(&self) -> Tree {
        self.runs.iter().map(|run| run.fingerprint).collect()
    }

    pub fn best(&self) -> Option<&Run> {
        self.runs.iter().max_by_key(|run| run.rank())
    }

    pub fn bundle(&self) -> String {
        let runs = self.runs.iter().map(|run| json!(run));
        [self.head.clone()].into_iter().chain(runs).map(|line| format!("{line}\n")).collect()
    }

    /// As a static mirror serves it.
    pub fn files(&self) -> [(String, Vec<u8>); 2] {
        [("jsonl", self.bundle()), ("results.jsonl", self.list())]
            .map(|(end, text)| (format!("/days/{}.{end}", self.day), ok("", text)))
    }

    pub fn text(&self, field: &str) -> &str {
        self.head[field].as_str().unwrap()
    }

    fn week(&self) -> [String; 4] {
        let number = |field| format!("u{}", self.head[field]);
        [
            format!("u{}", self.day.key()),
            format!("0x{}", self.text("root")),
            number("entries"),
            number("top_score"),
        ]
    }
}
