//! A Stacks chain, as far as one account and one board can tell.

pub mod board;
mod node;

use std::collections::{BTreeMap, BTreeSet};

use fairplay_anchor::internals::admin::owner::Action;
use fairplay_chain_clients::stacks::{Account, Address, Nonce, Txid};
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::board::Summary;
use fairplay_protocol::terms::Announcement;
use fairplay_protocol::{Day, Timestamp};

use crate::faults::Fault;
use crate::terms;
use crate::world::{DAY, Env, HOUR, MINUTE};
pub use board::Call;
pub use node::Server;

const FUNDS: i128 = 1_000_000_000;
/// It is no fee that the daemon would offer.
const FOREIGN_FEE: u64 = 777_777;
const BLOCK_SECONDS: u64 = 10;
const TENURE_SECONDS: u64 = 600;

/// A transaction from the sealer's account.
#[derive(Clone, Default)]
struct Sent {
    nonce: u64,
    fee: u64,
    /// `None` if the daemon did not make it.
    ours: Option<(Txid, Call)>,
    /// If an owner's command made it, its txid and what it does.
    command: Option<(Txid, Action)>,
    /// When a miner will take it.
    due: u64,
}

impl Sent {
    fn txid(&self) -> Option<Txid> {
        self.ours.as_ref().map(|(txid, _)| *txid).or(self.command.as_ref().map(|(txid, _)| *txid))
    }
}

/// Something that the chain did.
#[derive(Clone, Default)]
struct Entry {
    time: u64,
    sent: Option<Sent>,
    deposit: i128,
    sealed: Option<Call>,
    announced: Option<Announcement>,
    /// The error that the contract gave for it, if any.
    refusal: Option<u128>,
}

impl Entry {
    fn txid(&self) -> Option<Txid> {
        Some(self.sent.as_ref()?.ours.as_ref()?.0)
    }
}

#[derive(Default)]
pub struct Chain {
    genesis: u64,
    deployed: u64,
    entries: Vec<Entry>,
    mempool: Vec<Sent>,
    /// What someone else will seal, and when.
    preseals: Vec<(u64, Call)>,
    /// When a fork will undo everything since when.
    fork: Option<(u64, u64)>,
    heard: BTreeSet<Txid>,
    /// The same, before a reset.
    heard_before_reset: BTreeSet<Txid>,
    /// How often a call failed, for each day and cause.
    failures: BTreeMap<(Day, u64), u32>,
    /// Each transaction that has sealed a day, on any fork.
    pub sealed_by: BTreeSet<(Day, Txid)>,
    /// The days that a fork or a reset has unsealed.
    pub undone: BTreeSet<Day>,
    /// Whether a fork or a reset has undone an announcement.
    pub has_lost_terms: bool,
    /// How many more tries the operator has paid for.
    pub releases: BTreeMap<Day, u32>,
}

impl Chain {
    pub fn new(env: &Env) -> Self {
        let genesis = env.now - 365 * DAY;
        let entries = vec![Entry { deposit: FUNDS, ..Entry::default() }];
        let mut chain = Self { genesis, deployed: genesis + DAY, entries, ..Self::default() };
        chain.announce(
            env,
            env.scenario.first_day.next(),
            terms::initial(&env.scenario).to_string(),
        );
        chain
    }

    /// An announcement by a key that the daemon does not use. It is in the next block.
    pub fn announce(&mut self, env: &Env, first_day: Day, text: String) {
        let time = self.block_time(env.now) + BLOCK_SECONDS;
        if env.scenario.edition.has_terms() && self.is_deployed(env.now) {
            self.entries.push(Entry {
                time,
                announced: accepted(first_day, text, time),
                ..Entry::default()
            });
        }
    }

    /// The terms of `day`, by the contract's definition.
    pub fn announcement(&self, day: Day, as_of: u64) -> Option<Announcement> {
        self.announcing(day, as_of)?.announced.clone()
    }

    pub fn is_announced_by_command(&self, day: Day) -> bool {
        self.announcing(day, u64::MAX).is_some_and(|entry| entry.sent.is_some())
    }

    fn announcing(&self, day: Day, as_of: u64) -> Option<&Entry> {
        let covers = |entry: &&Entry| {
            entry.time <= as_of && entry.announced.as_ref().is_some_and(|it| it.first_day <= day)
        };
        self.entries.iter().filter(covers).max_by_key(|entry| entry.time)
    }

    fn block_time(&self, time: u64) -> u64 {
        self.genesis + self.height(time) * BLOCK_SECONDS
    }

    /// Nobody has looked since `before`, so whatever was due may have happened since.
    pub fn catch_up(&mut self, env: &mut Env, before: u64) {
        self.mine(env, before + 1);
        if let Some((_, since)) = self.fork.take_if(|(at, _)| *at <= env.now) {
            self.undo(env, since);
        }
        for (_, call) in self.preseals.extract_if(.., |(at, _)| *at <= env.now).collect::<Vec<_>>()
        {
            if self.is_deployed(env.now) && self.record(call.day, env.now).is_none() {
                env.record(format_args!("someone else seals {}", call.day));
                // A four-function board has one owner, so there the rival holds our key.
                let nonce = self.account(env.now).nonce.get();
                let sent = Sent { nonce, fee: FOREIGN_FEE, ..Sent::default() };
                let sent = (!env.scenario.edition.has_details()).then_some(sent);
                self.entries.push(Entry {
                    time: env.now,
                    sent,
                    sealed: Some(call),
                    ..Entry::default()
                });
            }
        }
    }

    pub fn is_deployed(&self, as_of: u64) -> bool {
        self.deployed <= as_of
    }

    pub fn record(&self, day: Day, as_of: u64) -> Option<SealedDay> {
        let entry = self.sealing(day).filter(|entry| entry.time <= as_of)?;
        let Call { summary, details, .. } = *entry.sealed.as_ref()?;
        let sealed_time = Some(Timestamp::new(self.block_time(entry.time)));
        Some(SealedDay { summary, sealed_at: self.height(entry.time), sealed_time, details })
    }

    pub fn best_run(&self, day: Day) -> Option<Vec<u8>> {
        self.sealing(day)?.sealed.as_ref()?.best_run.clone()
    }

    /// Oldest first.
    pub fn announcements(&self, as_of: u64) -> Vec<Announcement> {
        let known = self.entries.iter().filter(|entry| entry.time <= as_of);
        let mut all: Vec<_> = known.filter_map(|entry| entry.announced.clone()).collect();
        all.sort_by_key(|announcement| announcement.announced_at);
        all
    }

    /// Our transaction that sealed `day`, on the chain as it is.
    pub fn txid(&self, day: Day) -> Option<Txid> {
        self.sealing(day)?.txid()
    }

    pub fn has_failed(&self, day: Day) -> bool {
        self.failures.keys().any(|(failed, _)| *failed == day)
    }

    /// Gives a rival the chance to seal a day that has just frozen.
    pub fn tempt_rival(&mut self, env: &mut Env, day: Day, mut summary: Summary) {
        if summary.entries == 0 {
            return;
        } else if env.strikes_once(Fault::PresealedOther, None).is_some() {
            summary.entries += 100;
        } else if env.strikes_once(Fault::PresealedSame, None).is_none() {
            return;
        }
        let at = env.now + env.rng.u64(..2) * env.rng.u64(..30 * MINUTE);
        self.preseals.push((at, Call { day, summary, details: None, best_run: None }));
    }

    /// Moves the funds away, with a transaction that takes a nonce.
    pub fn drain(&mut self, env: &Env) {
        let Account { nonce, balance } = self.account(env.now);
        let sent = Some(Sent { nonce: nonce.get(), ..Sent::default() });
        self.entries.push(Entry {
            time: env.now,
            sent,
            deposit: -(balance as i128),
            ..Entry::default()
        });
    }

    pub fn fund(&mut self, env: &Env) {
        self.entries.push(Entry { time: env.now, deposit: FUNDS, ..Entry::default() });
    }

    pub fn reset(&mut self, env: &Env, redeployed: u64) {
        self.undone
            .extend(self.entries.iter().filter_map(|entry| Some(entry.sealed.as_ref()?.day)));
        (self.genesis, self.deployed, self.fork) = (env.now, redeployed, None);
        self.entries = vec![Entry { deposit: FUNDS, ..Entry::default() }];
        self.has_lost_terms = true;
        self.mempool.clear();
        self.heard_before_reset.append(&mut self.heard);
    }

    fn mined(&self, as_of: u64) -> impl DoubleEndedIterator<Item = &Sent> {
        let known = self.entries.iter().filter(move |entry| entry.time <= as_of);
        known.filter_map(|entry| entry.sent.as_ref())
    }

    fn owner(&self, as_of: u64) -> Option<Address> {
        self.mined(as_of).rev().find_map(|sent| match sent.command {
            Some((_, Action::SetOwner(owner))) => Some(owner),
            _ => None,
        })
    }

    fn height(&self, time: u64) -> u64 {
        time.saturating_sub(self.genesis) / BLOCK_SECONDS
    }

    fn sealing(&self, day: Day) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.sealed.as_ref().is_some_and(|call| call.day == day))
    }

    fn account(&self, as_of: u64) -> Account {
        let (mut nonce, mut balance) = (0, 0);
        for entry in self.entries.iter().filter(|entry| entry.time <= as_of) {
            nonce += u64::from(entry.sent.is_some());
            balance += entry.deposit - entry.sent.as_ref().map_or(0, |sent| sent.fee.into());
        }
        Account { nonce: Nonce::new(nonce), balance: balance.max(0) as u128 }
    }

    /// An entry is stamped with the start of its block, so a node at that height has it.
    fn mine(&mut self, env: &mut Env, mut earliest: u64) {
        while !self.mempool.is_empty() {
            let Account { nonce, balance } = self.account(u64::MAX);
            self.mempool.retain(|sent| sent.nonce >= nonce.get());
            let is_next =
                |sent: &Sent| sent.nonce == nonce.get() && u128::from(sent.fee) <= balance;
            let next =
                self.mempool.iter_mut().filter(|sent| is_next(sent)).min_by_key(|sent| sent.due);
            let Some(sent) = next else { return };
            let time = self.genesis
                + (sent.due.max(earliest) - self.genesis).next_multiple_of(BLOCK_SECONDS);
            if time > env.now {
                sent.due = time;
                return;
            }
            let congestion = env.weather.at(Fault::Congestion, None, time);
            if let Some(episode) =
                congestion.filter(|episode| sent.fee < 3000 << (episode.roll % 10))
            {
                env.weather.count(episode.fault, None);
                sent.due = episode.until;
                continue;
            }
            let sent = sent.clone();
            if self.mempool.iter().any(|other| other.nonce == sent.nonce && other.fee > sent.fee) {
                env.weather.count(Fault::OldVersionMined, None);
            }
            self.include(env, sent, time);
            earliest = time;
        }
    }

    fn include(&mut self, env: &mut Env, sent: Sent, time: u64) {
        let refusal = sent.ours.as_ref().and_then(|(_, call)| self.refusal(env, call, time));
        let takes_effect =
            |(txid, call): &(Txid, Call)| self.execute(env, *txid, call, refusal, time);
        let sealed = sent.ours.clone().filter(takes_effect);
        let (nonce, fee, day) = (sent.nonce, sent.fee, sealed.as_ref().map(|(_, call)| call.day));
        env.record(format_args!("nonce {nonce} is mined for {fee}, and seals {day:?}"));
        if day.is_some()
            && self.fork.is_none()
            && env.weather.strikes(Fault::Fork, None, time).is_some()
        {
            // Less than five tenures, which is short of final.
            self.fork = Some((time + env.rng.u64(..45 * MINUTE), time));
        }
        let announced = match &sent.command {
            Some((_, Action::Announce(offer))) => {
                accepted(offer.first_day, offer.terms.to_string(), time)
            }
            _ => None,
        };
        self.entries.push(Entry {
            time,
            announced,
            sent: Some(sent),
            deposit: 0,
            sealed: sealed.map(|(_, call)| call),
            refusal,
        });
    }

    /// Says whether the call took effect. This is where a wasted fee shows.
    fn execute(
        &mut self,
        env: &mut Env,
        txid: Txid,
        call: &Call,
        refusal: Option<u128>,
        time: u64,
    ) -> bool {
        let day = call.day;
        // A process that was paused as it sent may wake after a reset, and cannot know of that.
        let is_from_a_sleeper =
            self.heard_before_reset.contains(&txid) && env.weather.has_struck(&[Fault::Paused]);
        env.require(self.txid(day).is_none() || is_from_a_sleeper, || {
            format!("3: {day} is paid for again after we sealed it")
        });
        let cause = match refusal {
            Some(board::NOT_ALLOWED) => env.weather.at(Fault::KeyRevoked, None, time).unwrap().from,
            Some(code) => code as u64,
            None => match env.weather.strikes(Fault::Abort, None, time) {
                Some(episode) => episode.from,
                None => {
                    self.sealed_by.insert((day, txid));
                    return true;
                }
            },
        };
        // Without an indexer, only the balance shows that a call was paid for.
        let is_blind = !env.scenario.has_indexer
            || env.weather.has_struck(&[Fault::IndexerDown, Fault::NodeRateLimits]);
        let is_foreign = |entry: &Entry| entry.time + DAY > time && entry.txid().is_none();
        // Nor can the daemon then tell an abort from a refusal that began just after it.
        let seems_explained = refusal.is_none() && env.weather.has_struck(&[Fault::KeyRevoked]);
        let excused = is_blind && (self.entries.iter().any(is_foreign) || seems_explained)
            || env.weather.has_struck(&Fault::DATA_LOSS);
        let failures = self.failures.entry((day, cause)).or_default();
        *failures += 1;
        env.require(excused || *failures <= 1 + self.releases.get(&day).unwrap_or(&0), || {
            format!("3: {day} is paid for again, and fails the same way")
        });
        false
    }

    /// A fork. Each transaction that it undoes is lost, or goes back to the miners.
    fn undo(&mut self, env: &mut Env, since: u64) {
        env.record("Stacks forks");
        let is_undone = |entry: &mut Entry| entry.time >= since && entry.deposit == 0;
        for entry in self.entries.extract_if(.., is_undone).collect::<Vec<_>>() {
            self.undone.extend(entry.sealed.map(|call| call.day));
            self.has_lost_terms |= entry.announced.is_some();
            let Some(sent) = entry.sent else { continue };
            if let Some((_, call)) = &sent.ours {
                // It was never paid for, then.
                self.failures
                    .iter_mut()
                    .filter(|((day, _), _)| *day == call.day)
                    .for_each(|(_, count)| *count = 0);
            }
            if env.rng.bool() {
                self.mempool.push(Sent { due: env.now + env.rng.u64(1..20 * MINUTE), ..sent });
            }
        }
    }
}

/// The announcement that the contract stores at `time`, unless that is too late.
fn accepted(first_day: Day, text: String, time: u64) -> Option<Announcement> {
    let announced_at = Timestamp::new(time);
    (first_day.start().get() >= time + 4 * HOUR).then_some(Announcement {
        first_day,
        text,
        announced_at,
    })
}
