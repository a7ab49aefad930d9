//! A Bitcoin chain of real regtest headers, with its races and its wayward times.

mod source;

use fairplay_protocol::anchor::{self, Anchor, Rules};
use fairplay_protocol::{BlockHash, Day, Header, Height, Network, Timestamp};

use crate::faults::Fault;
use crate::world::{DAY, Env, HOUR, MINUTE};
pub use source::Server;

/// The sources hold only the stretch from here up.
const FIRST_HEIGHT: u32 = 900_000;
const REGTEST_BITS: u32 = 0x207f_ffff;

#[derive(Clone, Copy)]
pub struct Mined {
    header: Header,
    hash: BlockHash,
    time: u64,
    arrived: u64,
    /// Whether no block below it is of its day.
    opens_day: bool,
}

pub struct Chain {
    pub best: Vec<Mined>,
    /// Chains that were the best one, and until when.
    pub abandoned: Vec<(Vec<Mined>, u64)>,
    next_arrival: u64,
    /// The position from which the chain will be replaced, and at what length.
    doomed: Option<(usize, usize)>,
}

impl Chain {
    pub fn new(env: &mut Env) -> Self {
        let next_arrival = env.now - DAY;
        let mut chain =
            Self { best: Vec::new(), abandoned: Vec::new(), next_arrival, doomed: None };
        chain.catch_up(env);
        chain
    }

    pub fn catch_up(&mut self, env: &mut Env) {
        while self.next_arrival <= env.now {
            let arrived = self.next_arrival;
            if let Some(drought) = env.weather.strikes(Fault::Drought, None, arrived) {
                self.next_arrival = drought.until;
                continue;
            }
            self.next_arrival += 1 + (-600.0 * (1.0 - env.rng.f64()).ln()) as u64;
            match self.doomed.take_if(|(_, length)| self.best.len() >= *length) {
                Some((from, _)) => self.reorganize(env, from, arrived),
                None => self.extend(env, arrived),
            }
        }
    }

    fn extend(&mut self, env: &mut Env, arrived: u64) {
        self.mine(env, arrived);
        let position = self.best.len() - 1;
        if self.best[position].opens_day && self.doomed.is_none() {
            let late = env.scenario.settings.bitcoin.confirmations as usize + 4;
            for (fault, depth) in [(Fault::StaleAtOnce, 1), (Fault::StaleAfterPublication, late)] {
                if env.weather.strikes_once(fault, None, arrived).is_some() {
                    self.doomed = Some((position, position + depth));
                }
            }
        }
    }

    /// The new branch is a block longer, or ties until the next block.
    fn reorganize(&mut self, env: &mut Env, from: usize, arrived: u64) {
        let length = self.best.len() + env.rng.usize(..2);
        self.abandoned.push((self.best.clone(), arrived));
        self.best.truncate(from);
        while self.best.len() < length {
            self.mine(env, arrived);
        }
        env.record(format_args!("Bitcoin reorganizes from block {}", height(from)));
    }

    fn mine(&mut self, env: &mut Env, arrived: u64) {
        let time = self.stamp(env, arrived);
        let mut bytes = [0; 80];
        let mut previous = self.best.last().map_or([1; 32], |block| block.hash.to_bytes());
        previous.reverse();
        bytes[4..36].copy_from_slice(&previous);
        bytes[36..44].copy_from_slice(&env.rng.u64(..).to_le_bytes());
        bytes[68..72].copy_from_slice(&u32::try_from(time).unwrap().to_le_bytes());
        bytes[72..76].copy_from_slice(&REGTEST_BITS.to_le_bytes());
        let (header, hash) = grind(bytes, |hash| hash.as_bytes()[0] < 0x7f);
        let opens_day = self.best.iter().rev().take(40).all(|block| block.time / DAY < time / DAY);
        self.best.push(Mined { header, hash, time, arrived, opens_day });
    }

    /// A time that consensus allows: above the median of the last 11, at most two hours fast.
    fn stamp(&self, env: &mut Env, arrived: u64) -> u64 {
        let midnight = (arrived + DAY / 2) / DAY * DAY;
        let mut strikes =
            |fault, when: bool| when && env.weather.strikes_once(fault, None, arrived).is_some();
        let time =
            if strikes(Fault::EarlyBlock, (midnight - 90 * MINUTE..midnight).contains(&arrived)) {
                midnight + 30 * MINUTE
            } else if strikes(
                Fault::StampedAtMidnight,
                (midnight..midnight + HOUR).contains(&arrived),
            ) {
                midnight
            } else if env.weather.strikes(Fault::TimesGoBackwards, None, arrived).is_some() {
                arrived - 50 * MINUTE + env.rng.u64(..100 * MINUTE)
            } else {
                arrived
            };
        let recent = &self.best[self.best.len().saturating_sub(11)..];
        if recent.iter().all(|block| block.time < time) {
            return time;
        }
        let mut times: Vec<_> = recent.iter().map(|block| block.time).collect();
        times.sort_unstable();
        time.max(times[times.len() / 2] + 1)
    }

    pub fn headers(&self) -> anchor::Chain {
        let headers = self.best.iter().map(|block| block.header).collect();
        anchor::Chain { first_height: height(0), headers }
    }

    pub fn tip(&self) -> Height {
        height(self.best.len() - 1)
    }
}

/// `day`'s anchor by the rule, and when it had its `confirmations`.
pub fn anchor(chain: &[Mined], day: Day, confirmations: u32) -> Option<(Anchor, u64)> {
    let midnight = day.start().get();
    let position = chain.iter().position(|block| block.time >= midnight)?;
    let Mined { hash, time, .. } = chain[position];
    let confirmed = chain.get(position + confirmations as usize - 1)?.arrived;
    Some((Anchor { height: height(position), hash, time: Timestamp::new(time) }, confirmed))
}

pub fn contains(chain: &[Mined], anchor: Anchor) -> bool {
    chain
        .get((anchor.height.get() - FIRST_HEIGHT) as usize)
        .is_some_and(|block| block.hash == anchor.hash)
}

fn height(position: usize) -> Height {
    Height::new(FIRST_HEIGHT + position as u32)
}

/// Tries nonces until the hash is `wanted`.
fn grind(mut bytes: [u8; 80], wanted: impl Fn(BlockHash) -> bool) -> (Header, BlockHash) {
    loop {
        let header = Header::from_bytes(bytes);
        let hash = header.hash();
        if wanted(hash) {
            return (header, hash);
        }
        bytes[76] += 1;
    }
}

/// `header` with other bytes at `offset`. On regtest a forger gets the work for free, so this
/// makes sure that it lacks the work, as it would on mainnet.
fn forge(header: Header, offset: usize, value: u32) -> Header {
    let mut bytes = header.to_bytes();
    bytes[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
    let (forged, _) = grind(bytes, |hash| hash.as_bytes()[0] > 0x7f);
    debug_assert!(Rules::new(Network::Regtest, 0.0).check(&forged).is_err());
    forged
}
