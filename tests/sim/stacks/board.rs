//! The contract, in each edition.

use fairplay_chain_clients::stacks::{Transaction, Value};
use fairplay_protocol::board::Summary;
use fairplay_protocol::board::{Details, Edition, SealedDay};
use fairplay_protocol::terms::Announcement;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Day, Digest, Height};

use super::Chain;
use crate::faults::Fault;
use crate::world::Env;

pub const NOT_ALLOWED: u128 = 100;
const ALREADY_SEALED: u128 = 101;
const NO_ENTRIES: u128 = 102;
const DAY_NOT_OVER: u128 = 104;

/// A call of `seal-week`, or with details of `seal-day`.
#[derive(Clone)]
pub struct Call {
    pub day: Day,
    pub summary: Summary,
    pub details: Option<Details>,
    pub best_run: Option<Vec<u8>>,
}

impl Call {
    pub fn from_args(args: &[Value]) -> Self {
        let number = |i: usize| u64::try_from(args[i].as_uint().unwrap()).unwrap();
        let hash = |i: usize| args[i].as_buffer().unwrap().try_into().unwrap();
        Self {
            day: day(&args[0]),
            summary: Summary {
                root: Root::from_bytes(hash(1)),
                entries: number(2),
                top_score: number(3),
            },
            details: (args.len() > 4).then(|| Details {
                anchor_height: Height::new(number(4) as u32),
                anchor_hash: BlockHash::from_bytes(hash(5)),
                manifest: Digest::from_bytes(hash(6)),
            }),
            best_run: args.get(7).and_then(|best| match best {
                Value::Optional(Some(best)) => Some(best.field("run")?.as_buffer()?.to_vec()),
                _ => None,
            }),
        }
    }
}

/// The arguments of a contract call.
pub fn arguments(transaction: &Transaction) -> Vec<Value> {
    // After the type and the address come the contract's name and the function's.
    let mut rest = &transaction.payload_bytes()[22..];
    for _ in 0..2 {
        rest = &rest[1 + usize::from(rest[0])..];
    }
    // The arguments are written as a list is, but for its tag.
    let Ok(Value::List(args)) = Value::from_bytes(&[&[0x0b], rest].concat()) else {
        panic!("{transaction:?} is no contract call");
    };
    args
}

impl Chain {
    /// The error that `call` would end in at `time`.
    pub(super) fn refusal(&self, env: &mut Env, call: &Call, time: u64) -> Option<u128> {
        if env.weather.strikes(Fault::KeyRevoked, None, time).is_some() {
            Some(NOT_ALLOWED)
        } else if self.record(call.day, time).is_some() {
            Some(ALREADY_SEALED)
        } else if call.details.is_none() && call.summary.entries == 0 {
            Some(NO_ENTRIES)
        } else {
            (env.scenario.edition.has_details() && time < call.day.end().get())
                .then_some(DAY_NOT_OVER)
        }
    }
}

pub fn functions(edition: Edition) -> &'static [&'static str] {
    let all = &[
        "seal-week",
        "get-week",
        "check-week",
        "bitcoin-block-hash",
        "seal-day",
        "get-day",
        "get-owner",
        "receipt-key-covers",
        "announce",
        "get-terms",
    ];
    match edition {
        Edition::FourFunction => &all[..4],
        Edition::First => &all[..8],
        Edition::Second => all,
    }
}

pub fn day(key: &Value) -> Day {
    Day::from_key(key.as_uint().unwrap() as u32).unwrap()
}

/// What `get-day` or `get-week` gives.
pub fn encode(record: Option<SealedDay>, with_details: bool) -> Value {
    let (uint, buffer) =
        (|n: u64| Value::UInt(n.into()), |bytes: &[u8; 32]| Value::Buffer(bytes.into()));
    let optional = |value: Option<Value>| Value::Optional(value.map(Box::new));
    optional(record.map(|SealedDay { summary, sealed_at, sealed_time, details }| {
        let details = details.map(|details| {
            Value::tuple([
                ("anchor-height", uint(details.anchor_height.get().into())),
                ("anchor-hash", buffer(details.anchor_hash.as_bytes())),
                ("manifest", buffer(details.manifest.as_bytes())),
            ])
        });
        let fields = [
            ("root", buffer(summary.root.as_bytes())),
            ("entries", uint(summary.entries)),
            ("top-score", uint(summary.top_score)),
            ("sealed-at", uint(sealed_at)),
        ];
        let time = sealed_time.map(|time| ("sealed-time", uint(time.get())));
        let further = time.into_iter().chain([("details", optional(details))]);
        Value::tuple(fields.into_iter().chain(further.filter(|_| with_details)))
    }))
}

/// What `get-announcement` gives.
pub fn encode_announcement(announcement: Option<Announcement>) -> Value {
    Value::Optional(announcement.map(|Announcement { first_day, text, announced_at }| {
        Box::new(Value::tuple([
            ("first-day", Value::UInt(first_day.key().into())),
            ("terms", Value::Utf8(text)),
            ("announced-time", Value::UInt(announced_at.get().into())),
        ]))
    }))
}

/// What `get-terms` gives.
pub fn encode_terms(announcement: Option<Announcement>, as_of: u64) -> Value {
    Value::tuple([
        ("announcement", encode_announcement(announcement)),
        ("as-of", Value::UInt(as_of.into())),
    ])
}
