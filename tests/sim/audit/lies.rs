//! One thing that an operator could change, and how far he goes to cover it up.

use std::fmt;
use std::time::Duration;

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Digest, Height};
use fairplay_tests::parse;
use fastrand::Rng;
use serde_json::{Value, json};

use super::book::Book;
use crate::scenario::pick;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A field of the bundle's first line.
    Head,
    /// A line of its manifest.
    Manifest,
    /// He takes a later block, with its true headers.
    Block,
    Salt,
    Runs,
    Results,
    Duels,
    Seal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    None,
    /// The files agree with the lie, as anyone could make them.
    Files,
    /// They do, he signs what he must, and he seals to match.
    Sealed,
}

pub struct Lie {
    pub target: Target,
    pub cover: Cover,
    what: String,
}

impl fmt::Display for Lie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({}) with the cover {:?}", self.target, self.what, self.cover)
    }
}

impl Lie {
    /// Whether it takes one of the operator's keys.
    pub fn needs_a_key(&self) -> bool {
        self.target == Target::Seal || self.cover == Cover::Sealed
    }

    pub fn tell(rng: &mut Rng, book: &mut Book, bitcoin: &Chain) -> Self {
        use Target::*;
        let target = pick(
            rng,
            &[
                Head, Manifest, Block, Salt, Runs, Runs, Results, Results, Results, Duels, Duels,
                Duels, Seal,
            ],
        );
        let cover = pick(rng, &[Cover::None, Cover::Files, Cover::Sealed, Cover::Sealed]);
        let what = match target {
            Head => change_field(rng, &mut book.head, &[]),
            Manifest => change_manifest(rng, book),
            Block => take_later_block(rng, book, bitcoin),
            Salt => {
                let name = pick(rng, &["seed_salt", "dice_salt"]);
                book.head["game"][name] = rng.u32(..).into();
                name.into()
            }
            Runs => change_lines(rng, &mut book.runs),
            Results => change_lines(rng, &mut book.results),
            Duels => change_lines(rng, &mut book.duels),
            Seal => change_seal(rng, book),
        };
        if cover != Cover::None && target != Seal {
            let mut covered = book.clone();
            if cover_up(rng, &mut covered, target, cover, &what).is_some() {
                *book = covered;
            }
            if cover == Cover::Sealed {
                book.seal_to_match();
            }
        }
        Self { target, cover, what }
    }
}

/// Makes the rest agree with the lie, but never undoes it.
fn cover_up(
    rng: &mut Rng,
    book: &mut Book,
    target: Target,
    cover: Cover,
    what: &str,
) -> Option<()> {
    let told = book.head.clone();
    match target {
        Target::Manifest => return Some(()),
        Target::Head | Target::Block | Target::Salt => {
            book.follow_block_with_seeds()?;
            book.follow_fields_with_fingerprints()?;
        }
        Target::Runs => {
            book.follow_fields_with_fingerprints()?;
            book.follow_runs_with_results();
        }
        Target::Results => {
            book.follow_results_with_runs();
            book.follow_fields_with_fingerprints()?;
            book.follow_runs_with_results();
        }
        Target::Duels if cover == Cover::Sealed && !what.contains("dice_seed") => {
            book.sign_duels()?
        }
        _ => {}
    }
    // He may seal a leaderboard that is out of order, too.
    if target != Target::Results || rng.u8(..4) > 0 {
        book.rank()?;
    }
    book.add_up()?;
    if let (Target::Head, Some(field)) = (target, what.split('/').nth(1)) {
        book.head[field] = told[field].clone();
    }
    Some(())
}

fn change_lines(rng: &mut Rng, lines: &mut Vec<Value>) -> String {
    if lines.is_empty() {
        return "nothing".into();
    }
    let (one, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    match rng.u8(..8) {
        0 => format!("drops {}", lines.remove(one)),
        1 => {
            lines.insert(other, lines[one].clone());
            format!("repeats line {one}")
        }
        2 => {
            lines.swap(one, other);
            format!("swaps lines {one} and {other}")
        }
        _ => {
            let others = lines.clone();
            format!("line {one}: {}", change_field(rng, &mut lines[one], &others))
        }
    }
}

/// Changes or removes one field at any depth, and gives its path. It may take the value that the
/// same field has in one of the `others`, or one next to that, which is how ties are won.
fn change_field(rng: &mut Rng, record: &mut Value, others: &[Value]) -> String {
    let (mut parent, mut path) = (String::new(), String::new());
    loop {
        let key = match record.pointer(&path).unwrap() {
            Value::Object(fields) if !fields.is_empty() => {
                fields.keys().nth(rng.usize(..fields.len())).unwrap().clone()
            }
            Value::Array(items) if !items.is_empty() => rng.usize(..items.len()).to_string(),
            _ => break,
        };
        parent = path.clone();
        path = format!("{path}/{key}");
    }
    if let (0, Some(Value::Object(fields))) = (rng.u8(..8), record.pointer_mut(&parent)) {
        fields.remove(&path[parent.len() + 1..]);
        return path;
    }
    let borrowed = rng.choice(others).and_then(|other| other.pointer(&path)).filter(|_| rng.bool());
    let value = record.pointer_mut(&path).unwrap();
    *value = match borrowed.filter(|other| *other != value) {
        Some(other) if rng.bool() => other.clone(),
        Some(other) => another(rng, other),
        None => another(rng, value),
    };
    path
}

/// A value of the same kind, which a careless reader would take.
fn another(rng: &mut Rng, value: &Value) -> Value {
    match value {
        Value::Number(number) => {
            let step = pick(rng, &[1, 1, 2, 20, 3600]);
            let number = number.as_u64().unwrap();
            number.checked_sub(step).filter(|_| rng.bool()).unwrap_or(number + step).into()
        }
        Value::String(text)
            if text.len() >= 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
        {
            let at = rng.usize(..text.len());
            let digit = if &text[at..=at] == "0" { "1" } else { "0" };
            [&text[..at], digit, &text[at + 1..]].concat().into()
        }
        Value::String(text) => match text.parse::<fairplay_protocol::Day>() {
            Ok(day) => json!(day.offset(pick(rng, &[-1, 1]))),
            Err(_) => format!("{text}1").into(),
        },
        Value::Bool(flag) => (!flag).into(),
        _ => json!(1),
    }
}

fn change_manifest(rng: &mut Rng, book: &mut Book) -> String {
    let mut lines: Vec<String> =
        parse::<String>(&book.head["manifest"]).lines().map(Into::into).collect();
    let at = rng.usize(1..lines.len());
    let old = lines.remove(at);
    let (key, value) = old.split_once('=').unwrap();
    let value = another(rng, &value.parse::<u32>().map_or(value.into(), Value::from));
    let new = format!("{key}={}", value.as_str().map_or(value.to_string(), Into::into));
    let replacement = match rng.u8(..4) {
        0 => Vec::new(),
        1 => vec![old.clone(), new],
        _ => vec![new],
    };
    let what = format!("{old} becomes {replacement:?}");
    lines.splice(at..at, replacement);
    book.head["manifest"] = (lines.join("\n") + "\n").into();
    what
}

fn take_later_block(rng: &mut Rng, book: &mut Book, bitcoin: &Chain) -> String {
    let height = parse::<Height>(&book.head["height"]).above(rng.u32(1..4));
    let first_height: Height = parse(&book.head["evidence"]["first_height"]);
    let headers = bitcoin.blocks().filter(|(at, _)| (first_height..=height.above(1)).contains(at));
    book.head["evidence"] =
        json!(Chain { first_height, headers: headers.map(|(_, it)| *it).collect() });
    let header = bitcoin.at(height).unwrap();
    (book.head["height"], book.head["hash"], book.head["time"]) =
        (json!(height), json!(header.hash()), json!(header.time()));
    format!("block {height}")
}

fn change_seal(rng: &mut Rng, book: &mut Book) -> String {
    let seal = book.seal.as_mut().unwrap();
    let (details, random) =
        (seal.details.as_mut().unwrap(), Digest::of(&rng.u64(..).to_be_bytes()));
    let what = pick(
        rng,
        &["root", "entries", "top", "height", "hash", "manifest", "late", "week", "none"],
    );
    match what {
        "root" => (seal.summary.root, seal.best_run) = (Root::from_bytes(random.to_bytes()), None),
        "entries" => (seal.summary.entries, seal.best_run) = (seal.summary.entries + 1, None),
        "top" => seal.summary.top_score = parse(&another(rng, &seal.summary.top_score.into())),
        "height" => details.anchor_height = details.anchor_height.above(1),
        "hash" => details.anchor_hash = BlockHash::from_bytes(random.to_bytes()),
        "manifest" => details.manifest = random,
        "late" => seal.sealed_time = seal.sealed_time + Duration::from_secs(72 * 3600),
        "week" => (seal.details, seal.best_run) = (None, None),
        _ => book.seal = None,
    }
    what.into()
}
