use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::num::NonZero;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use fairplay_protocol::anchor::{
    Anchor, Chain, ChainError, Choice, Dispute, Evidence, HeaderError, LEAD_IN, NoAnchor, Rules,
    View, choose, is_surely_before,
};
use fairplay_protocol::commitment::{CommitmentReceipt, Secret, Terms};
use fairplay_protocol::seal::{Closing, Progress, Status, StillOpen, Uptime};
use fairplay_protocol::tree::{Builder, Node, Proof, Root, Tile, TileId, Tree, Unsorted};
use fairplay_protocol::{
    BlockHash, Board, Day, Digest, FieldError, Fingerprint, Game, Header, Height, Label, Manifest,
    Mulberry32, Network, ParseError, Play, PublicKey, Receipt, ReceiptKey, Run, Salts, Score,
    Seeds, Signature, Steps, Submission, Text, Timestamp,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

have!([Copy + Ord + Hash + Display]
    BlockHash, Day, Digest, Fingerprint, Header, Height, Node, PublicKey, Root, Score, Signature,
    Steps, Timestamp);
have!([FromStr<Err = ParseError> + Display]
    BlockHash, Day, Digest, Fingerprint, Header, Label, Manifest, Node, PublicKey, Root, Secret,
    Signature, Text);
have!([Serialize + DeserializeOwned + Clone + Eq + Debug + Send + Sync]
    Anchor, BlockHash, Board, Chain, CommitmentReceipt, Day, Digest, Fingerprint, Game, Header,
    Height, Label, Network, Node, Progress, Proof, PublicKey, Receipt, Root, Salts, Score, Secret,
    Seeds, Signature, Status, Steps, Terms, Text, Timestamp, Uptime);
have!([Clone + Eq + Debug] Choice, Evidence, Manifest, Play, Run, Tile, View);
have!([Copy + Debug] Anchor, Closing, Network, Progress, Rules, Salts, Seeds, Status, Uptime);
have!([Clone + Debug + Send + Sync] Mulberry32, ReceiptKey, Submission, Tree);
have!([std::error::Error + Clone + PartialEq + Send + Sync] FieldError, ParseError);
have!([std::error::Error + Copy + PartialEq + Send + Sync]
    ChainError, Dispute, HeaderError, NoAnchor, StillOpen, Unsorted);
have!([Default] Builder, Salts, Score, Steps, Text);
have!([Hash] Label, Status, Text);
have!([Display] Network, Status);
have!([Serialize] Play, Run);
have!([Copy + Ord + Hash + Debug] TileId);
have!([From<ChainError>] NoAnchor);
have!([Add<Duration, Output = Timestamp> + Sub<Duration, Output = Timestamp>] Timestamp);

macro_rules! bytes {
    ($($type:ty: $length:literal),+) => {$(signatures! {
        <$type>::from_bytes => fn([u8; $length]) -> $type;
        <$type>::to_bytes => fn($type) -> [u8; $length];
        <$type>::as_bytes => fn(&$type) -> &[u8; $length];
    })+};
}

bytes!(BlockHash: 32, Digest: 32, Fingerprint: 32, Header: 80, Node: 32, PublicKey: 32, Root: 32,
    Signature: 64);

signatures! {
    Height::new => fn(u32) -> Height;
    Height::get => fn(Height) -> u32;
    Height::above => fn(Height, u32) -> Height;
    Height::below => fn(Height, u32) -> Height;
    Header::hash => fn(&Header) -> BlockHash;
    Header::previous => fn(&Header) -> BlockHash;
    Header::time => fn(&Header) -> Timestamp;
    Timestamp::new => fn(u64) -> Timestamp;
    Timestamp::get => fn(Timestamp) -> u64;
    Timestamp::day => fn(Timestamp) -> Day;
    Timestamp::since => fn(Timestamp, Timestamp) -> Duration;
    Day::start => fn(Day) -> Timestamp;
    Day::end => fn(Day) -> Timestamp;
    Day::next => fn(Day) -> Day;
    Day::previous => fn(Day) -> Day;
    Day::offset => fn(Day, i32) -> Day;
    Day::key => fn(Day) -> u32;
    Day::from_key => fn(u32) -> Option<Day>;
    Score::new => fn(u64) -> Result<Score, ParseError>;
    Score::get => fn(Score) -> u64;
    Steps::new => fn(u64) -> Result<Steps, ParseError>;
    Steps::get => fn(Steps) -> u64;
    Text::as_str => fn(&Text) -> &str;
    Label::as_str => fn(&Label) -> &str;
    Digest::of => fn(&[u8]) -> Digest;
    Fingerprint::of => fn(&[u8]) -> Fingerprint;
    Mulberry32::new => fn(u32) -> Mulberry32;
    Mulberry32::next_u32 => fn(&mut Mulberry32) -> u32;
    Mulberry32::next_f64 => fn(&mut Mulberry32) -> f64;
    Play::text => fn(&Play, &Text, Day, Score) -> String;
    Play::fingerprint => fn(&Play, &Text, Day, Score) -> Fingerprint;
    Run::text => fn(&Run, &Text) -> Option<String>;
    Run::is_consistent => fn(&Run, &Text) -> bool;
    Submission::day => fn(&Submission) -> Day;
    Submission::into_run => fn(Submission, &Text, Height, BlockHash) -> Result<Run, FieldError>;
    ReceiptKey::public => fn(&ReceiptKey) -> PublicKey;
    Receipt::text => fn(&Receipt) -> String;
    Receipt::is_signed => fn(&Receipt) -> bool;
    Secret::new => fn(Vec<u8>) -> Result<Secret, ParseError>;
    Terms::check => fn(&Terms) -> Result<(), FieldError>;
    Terms::text => fn(&Terms) -> String;
    CommitmentReceipt::is_signed => fn(&CommitmentReceipt) -> bool;
    is_surely_before => fn(&Header, Day) -> bool;
    Rules::check => fn(&Rules, &Header) -> Result<(), HeaderError>;
    Chain::at => fn(&Chain, Height) -> Option<&Header>;
    Chain::confirmations => fn(&Chain, Height) -> u32;
    Chain::check => fn(&Chain, &Rules) -> Result<(), ChainError>;
    Chain::first_of => fn(&Chain, Day) -> Option<Anchor>;
    Chain::evidence => fn(&Chain, Day, &Rules, u32) -> Result<Evidence, NoAnchor>;
    Uptime::extend => fn(Option<Uptime>, Timestamp) -> Uptime;
    Uptime::since => fn(Uptime) -> Timestamp;
    Root::empty => fn() -> Root;
    Tree::root => fn(&Tree) -> Root;
    Tree::leaves => fn(&Tree) -> &[Fingerprint];
    Tree::proof => fn(&Tree, Fingerprint) -> Option<Proof>;
    Proof::root => fn(&Proof, Fingerprint) -> Option<Root>;
    Builder::with_threads => fn(NonZero<usize>) -> Builder;
    Builder::push => fn(&mut Builder, Fingerprint) -> Result<(), Unsorted>;
    Builder::entries => fn(&Builder) -> u64;
    Builder::take_tiles => fn(&mut Builder) -> Vec<Tile>;
    Builder::finish => fn(Builder) -> (Root, Vec<Tile>);
    Tile::from_bytes => fn(TileId, &[u8]) -> Option<Tile>;
    Tile::id => fn(&Tile) -> TileId;
    Tile::as_bytes => fn(&Tile) -> &[u8];
}

fn read<T: DeserializeOwned>(json: &Value) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

fn served() -> Value {
    serde_json::from_str(include_str!("../sqlite/served.json")).unwrap()
}

#[test]
fn the_headers_give_the_released_seed() {
    let record = &served()["days"][0];
    let day: Day = read(&record["day"]);
    let Chain { first_height, headers } =
        serde_json::from_str(include_str!("../mirror/days/2026-10-24.headers.json")).unwrap();
    let view = View { chain: Chain { first_height, headers }, reaches_tip: true };
    let Choice { chain, agreed, .. } =
        choose(&[view], |chain| Some(chain.first_of(day)?.hash)).unwrap().unwrap();
    assert_eq!(agreed, [0]);

    let rules = Rules::new(Network::Regtest, 0.0);
    assert_eq!((rules.network, rules.min_difficulty), (Network::Regtest, 0.0));
    let Evidence { anchor: Anchor { height, hash, time }, chain, .. } =
        chain.evidence(day, &rules, 2).unwrap();
    assert_eq!(Anchor { height, hash, time }, read(record));
    assert!(chain.blocks().rev().count() > LEAD_IN);
    let Salts { seed_salt, dice_salt } = Salts::default();
    let Seeds { map_number, seed, dice_seed } = Seeds::new(hash, Salts { seed_salt, dice_salt });
    assert_eq!(Seeds { map_number, seed, dice_seed }, read(record));
    assert_eq!(day.through(Day::MAX).clone().next_back(), Some(Day::MAX));
}

#[test]
fn a_run_gets_the_released_receipt_and_root() {
    let served = served();
    let (record, sent) = (&served["days"][0], &served["runs"][1]);
    let Game { id, salts, engine } = read(&record["game"]);
    let run = read::<Submission>(&sent["run"]);
    let Run { fingerprint, day, score, player, play } =
        run.into_run(&id, read(&record["height"]), read(&record["hash"])).unwrap();
    let Play { block, hash, path, steps, end, state, taps } = play.unwrap();
    let play = Some(Play { block, hash, path, steps, end, state, taps });
    let run = Run { fingerprint, day, score, player: player.clone(), play };

    let Receipt { board: Board { chain_id, contract }, received_at, key, signature, .. } =
        read(&sent["reply"]["receipt"]);
    let board = Board { chain_id, contract };
    let signed = Receipt::sign(&ReceiptKey::from_bytes(&[2; 32]), &board, &run, received_at);
    assert_eq!(
        signed,
        Receipt { board, day, fingerprint, score, player, received_at, key, signature }
    );

    let tree: Tree = (0..3).map(|n| read(&served["runs"][n]["reply"]["fingerprint"])).collect();
    let mut builder = Builder::default();
    tree.leaves().iter().for_each(|leaf| builder.push(*leaf).unwrap());
    let Unsorted { leaf, previous, .. } = builder.push(tree.leaves()[0]).unwrap_err();
    assert!(leaf < previous);
    let (root, tiles) = builder.finish();
    assert_eq!((root, tiles[0].id()), (read(&record["root"]), TileId { level: 0, index: 0 }));
    let index = tiles[0].leaves().take(Tile::WIDTH).position(|leaf| leaf == fingerprint).unwrap();
    let Proof { index, entries, path } =
        Proof::from_tiles(index as u64, 3, |_| Ok::<_, ()>(tiles[0].clone())).unwrap();
    assert!(Proof { index, entries, path }.verify(fingerprint, root, 3));

    let text: String = read(&record["manifest"]);
    let Manifest { day, game, commitments, commitments_root, .. } = text.parse().unwrap();
    assert_eq!(game, Game { id, salts, engine });
    assert_eq!(Manifest::new(day, game, commitments, commitments_root).to_string(), text);
}

#[test]
fn a_duel_gets_the_released_receipt_and_dice() {
    let record = &served()["commitments"][1];
    let CommitmentReceipt { terms: released, key, signature } = read(&record["receipt"]);
    let secret: Secret = read(&record["secret"]);
    let terms = Terms {
        board: released.board,
        day: released.day,
        digest: secret.digest(),
        tip_height: released.tip_height,
        tip_hash: released.tip_hash,
        height: released.height,
        group: released.group,
        group_size: released.group_size,
        deadline: released.deadline,
        received_at: released.received_at,
    };
    let manifest: Manifest = read::<String>(&record["manifest"]).parse().unwrap();
    assert!(read::<Proof>(&record["proof"]).verify(terms.leaf(), manifest.commitments_root, 5));
    let signed = terms.clone().sign(&ReceiptKey::from_bytes(&[2; 32]));
    assert_eq!(signed, CommitmentReceipt { terms, key, signature });
    assert_eq!(secret.dice_seed(read(&record["block_hash"])), record["dice_seed"]);
}

#[test]
fn states_and_errors_keep_their_names() {
    let name = |status| match status {
        Status::Pending => "pending",
        Status::Open => "open",
        Status::Frozen => "frozen",
        Status::Sealed => "sealed",
        Status::Final => "final",
        Status::Empty => "empty",
    };
    assert_eq!(name(read(&served()["days"][0]["status"])), "final");
    let (Network::Mainnet | Network::Regtest) = read(&"mainnet".into());

    let (now, grace) = (Timestamp::new(1000), Uptime::OUTAGE);
    let closing = Closing { due: now, next_published: true, opened_at: now, up_since: now, grace };
    assert_eq!(closing.check(now), Err(StillOpen::Grace(Timestamp::new(1061))));
    assert_ne!(StillOpen::Schedule(now), StillOpen::NextAnchor);
    assert!(Progress { tenure: 3, burn: 6 }.finalizes(Progress { tenure: 0, burn: 0 }));

    let FieldError { field, rule, .. } = FieldError::new("score", "is too high");
    assert_eq!((field, rule.as_str()), ("score", "is too high"));
    let chain = Chain { first_height: Height::new(5), headers: vec![Header::from_bytes([0; 80])] };
    let ChainError { height, reason, .. } =
        chain.check(&Rules::new(Network::Mainnet, 1.0)).unwrap_err();
    assert_eq!((height.get(), reason), (5, HeaderError::Bits(0)));
    use HeaderError::{Difficulty, Link, Retarget, Work};
    assert!(!matches!(reason, Work | Link | Retarget | Difficulty { found: 0.0, least: 0.0 }));
    let unconfirmed = NoAnchor::Unconfirmed { height, found: 1, needed: 2 };
    assert!(!matches!(unconfirmed, NoAnchor::Invalid(_) | NoAnchor::NotMined | NoAnchor::NoLeadIn));
    assert_ne!(Dispute::Heights, Dispute::Branches);
}
