//! The seven invariants, judged from outside at every commit, receipt and broadcast.
//!
//! 1. A published seed is the one that the rule gives, and never changes.
//! 2. Every receipt is in its day's sealed results, its run in the sealed root, and every
//!    commitment under the seal.
//! 3. A day is written once, with the root that is served, for at most `max_fee`.
//! 4. When the faults stop, every due day gets sealed, unless it is rightly held.
//! 5. Whatever is waiting or held says why.
//! 6. A day opens with its announced terms. `terms.rs` judges this one.
//! 7. An audit blames the operator only for a promise that he missed. `audit/` judges this one.
//!
//! A violation starts with its invariant's number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fairplay_anchor::internals::day::{DayState, Frozen, Hold, Opening, Seal};
use fairplay_anchor::internals::store::{Sqlite, Store, StoredRun};
use fairplay_chain_clients::stacks::{Transaction, Txid};
use fairplay_protocol::board::{Details, Summary};
use fairplay_protocol::commitment::DuelReceipt;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::Status;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Day, Digest, Fingerprint, Receipt, Timestamp};

use crate::bitcoin;
use crate::faults::{Fault, Place, Step};
use crate::stacks::Call;
use crate::world::{Env, HOUR, World};

/// The longest that a source is left alone after a fault, in polls, and a little more.
const SOURCE_MEMORY: u64 = 35;

pub struct Checker {
    /// The database, without its faults.
    pub store: Store,
    cursor: u64,
    /// Each day as of the last commit.
    pub days: BTreeMap<Day, DayState>,
    /// When each day reached its status, or was released.
    since: BTreeMap<Day, u64>,
    /// The scores of the runs that the game made.
    pub played: BTreeMap<Fingerprint, u64>,
    pub receipts: BTreeMap<Day, Vec<Receipt>>,
    pub duels: BTreeMap<Day, Vec<DuelReceipt>>,
    /// The receipts that each frozen day's results were made of.
    frozen: BTreeMap<Day, Vec<Receipt>>,
    /// The same under each root that any database has frozen.
    pub ever_frozen: BTreeMap<(Day, Root), Vec<Receipt>>,
    stored: BTreeSet<Txid>,
    pub tampered: BTreeSet<Day>,
    /// Since when a process has been running, and when one last came back from an outage.
    pub up_since: Option<u64>,
    pub outage_ended: u64,
    /// When the first source and the first node were asked something.
    pub requests: Vec<(Place, u64)>,
    pub holds: BTreeSet<String>,
    /// How many of the owner's commands have succeeded.
    pub commands_done: u32,
    /// How many days have opened with announced terms.
    pub days_with_terms: u64,
    /// The days of which the running process has turned a run away, in this outage of the engine.
    pub told_to_retry: BTreeSet<Day>,
    /// The transaction that each day has cited as its seal.
    cited: BTreeMap<Day, Txid>,
    /// When each day's record first said that its anchor is orphaned.
    pub disclosed: BTreeMap<Day, u64>,
}

impl Checker {
    pub fn new(file: &Path) -> Self {
        Self {
            store: open(file),
            cursor: 0,
            days: BTreeMap::new(),
            since: BTreeMap::new(),
            played: BTreeMap::new(),
            receipts: BTreeMap::new(),
            duels: BTreeMap::new(),
            frozen: BTreeMap::new(),
            ever_frozen: BTreeMap::new(),
            stored: BTreeSet::new(),
            tampered: BTreeSet::new(),
            up_since: None,
            outage_ended: 0,
            requests: Vec::new(),
            holds: BTreeSet::new(),
            commands_done: 0,
            days_with_terms: 0,
            told_to_retry: BTreeSet::new(),
            cited: BTreeMap::new(),
            disclosed: BTreeMap::new(),
        }
    }

    /// Follows another database. What was promised still counts.
    pub fn switch_to(&mut self, file: &Path) {
        self.store = open(file);
        let (days, cursor) = self.store.changed_days(0).unwrap();
        (self.days, self.cursor) =
            (days.into_iter().map(|state| (state.day(), state)).collect(), cursor);
        self.frozen
            .retain(|day, _| self.days.get(day).is_some_and(|state| state.frozen().is_some()));
    }

    pub fn receipt(&mut self, env: &mut Env, receipt: &Receipt) {
        let Receipt { day, fingerprint, .. } = *receipt;
        let stored = self.store.receipt_of(fingerprint, receipt.player.as_ref()).unwrap();
        let is_stored = stored.is_some_and(|stored| stored.receipt(&receipt.board) == *receipt);
        env.require(is_stored, || format!("2: a run of {day} has a receipt and is not stored"));
        let is_left_out = self.frozen.get(&day).is_some_and(|results| !results.contains(receipt));
        env.require(!is_left_out, || format!("2: a run of {day} got a receipt after the freeze"));
        let is_late = self.days[&day].closes_at().is_some_and(|at| receipt.received_at > at);
        env.require(
            !is_late
                || env.weather.has_struck(&Fault::DATA_LOSS)
                || self.days[&day].held().is_some(),
            || format!("6: a run of {day} is taken after its closing time"),
        );
        self.receipts.entry(day).or_default().push(receipt.clone());
    }

    pub fn broadcast(&mut self, env: &mut Env, transaction: &Transaction, call: &Call) {
        let day = call.day;
        env.require(self.stored.contains(&transaction.txid()), || {
            format!("3: {transaction:?} is sent for {day} before it is stored")
        });
        let max_fee = env.scenario.settings.stacks.max_fee;
        env.require(transaction.fee() <= max_fee, || {
            format!("3: {transaction:?} offers more than {max_fee}")
        });
        let served = self.days.get(&day).and_then(|state| state.opening().zip(state.frozen()));
        let is_served = served.is_some_and(|(opening, frozen)| {
            let (anchor, manifest) = (opening.anchor, Digest::of(frozen.manifest.as_bytes()));
            let details =
                Details { anchor_height: anchor.height, anchor_hash: anchor.hash, manifest };
            frozen.summary == call.summary
                && call.details == env.scenario.edition.has_details().then_some(details)
        });
        env.require(is_served, || format!("3: what is sent for {day} is not what is served"));
        env.require(self.is_whole(day), || {
            format!("2: {day} is sent without a run that has a receipt")
        });
    }

    pub fn is_whole(&self, day: Day) -> bool {
        self.has_results(day) && self.has_duels(day)
    }

    fn has_duels(&self, day: Day) -> bool {
        let is_stored = |receipt: &DuelReceipt| {
            let stored = self.store.commitment(receipt.terms.digest).unwrap();
            stored.is_some_and(|stored| stored.receipt == *receipt)
        };
        self.duels.get(&day).into_iter().flatten().all(is_stored)
    }

    /// Whether every receipt of `day` is among its results: the frozen ones, or else those stored.
    ///
    /// After a loss of data a play may have been given two receipts. The earlier one honours both.
    fn has_results(&self, day: Day) -> bool {
        let Some(receipts) = self.receipts.get(&day) else { return true };
        let results = self.frozen.get(&day).cloned().unwrap_or_else(|| self.rows(day));
        let honours = |result: &Receipt, receipt: &Receipt| {
            (result.fingerprint, result.score, &result.player)
                == (receipt.fingerprint, receipt.score, &receipt.player)
                && result.received_at <= receipt.received_at
        };
        receipts.iter().all(|receipt| results.iter().any(|result| honours(result, receipt)))
    }

    fn rows(&self, day: Day) -> Vec<Receipt> {
        let board = self.store.installation().unwrap().board;
        let mut rows = Vec::new();
        let collect = |stored: StoredRun| {
            rows.push(stored.receipt(&board));
            Ok(())
        };
        self.store.scan_results(day, collect).unwrap();
        rows
    }
}

impl World {
    /// Judges what has been committed since the last look, and says which steps that was.
    pub fn inspect_store(&mut self) -> Vec<Step> {
        let (changed, cursor) = self.checker.store.changed_days(self.checker.cursor).unwrap();
        self.checker.cursor = cursor;
        let mut steps = Vec::new();
        for state in changed {
            let before = self
                .checker
                .days
                .remove(&state.day())
                .unwrap_or_else(|| DayState::pending(state.day()));
            steps.extend(self.judge(&before, &state));
            if (before.status(), before.held()) != (state.status(), state.held()) {
                self.checker.since.insert(state.day(), self.env.now);
            }
            let (day, version, note) = (state.day(), state.version(), state.note());
            self.env.record(format_args!(
                "{day} v{version} {} with {} runs: {note:?}",
                state.status(),
                state.tally().runs.count
            ));
            self.checker.days.insert(state.day(), state);
        }
        steps
    }

    fn judge(&mut self, before: &DayState, now: &DayState) -> Option<Step> {
        let day = now.day();
        self.env.require(before.opening().is_none() || before.opening() == now.opening(), || {
            format!("1: the seed of {day} changed")
        });
        self.env.require(before.frozen().is_none() || before.frozen() == now.frozen(), || {
            format!("3: the root of {day} changed")
        });
        let panicked = now.note().is_some_and(|note| note.to_string().contains("panicked"));
        self.env.require(!panicked, || format!("a search for {day} panicked"));
        if let Some(hold) = now.held().filter(|_| before.held() != now.held()) {
            self.judge_hold(day, hold);
        }
        if now.orphan().is_some() {
            self.checker.disclosed.entry(day).or_insert(self.env.now);
        }
        if before.seal() != now.seal() {
            self.judge_seal(now, before.seal());
        }

        if let (None, Some(opening)) = (before.opening(), now.opening()) {
            self.judge_seed(day, opening);
            self.judge_terms(day, opening);
            Some(Step::Published)
        } else if !before.is_skipped() && now.is_skipped() {
            self.judge_skip(now);
            Some(Step::Published)
        } else if !before.is_closed() && now.is_closed() {
            self.judge_closing(now);
            Some(Step::Closed)
        } else if let (None, Some(frozen)) = (before.frozen(), now.frozen()) {
            self.judge_root(day, frozen);
            Some(Step::Frozen)
        } else if before.status() != now.status() && now.seal().is_some() {
            Some(if now.status() == Status::Final { Step::Final } else { Step::Sealed })
        } else if let Some(attempt) = now.attempt().filter(|_| before.attempt() != now.attempt()) {
            let is_new = self.checker.stored.insert(attempt.transaction.txid());
            Some(if is_new { Step::Signed } else { Step::AnswerStored })
        } else {
            (before.tally() != now.tally()).then_some(Step::RunsStored)
        }
    }

    fn judge_seed(&mut self, day: Day, opening: &Opening) {
        let Self { env, bitcoin: chain, .. } = self;
        let settings = &env.scenario.settings.bitcoin;
        let is_anchor_of = |blocks| {
            bitcoin::anchor(blocks, day, settings.confirmations)
                .is_some_and(|(anchor, _)| anchor == opening.anchor)
        };
        // A branch that has lost may be believed only by one who cannot have seen the winner.
        let polls = |count: u64| count * settings.poll_interval.as_secs();
        let recently = env.now - polls(SOURCE_MEMORY)..=env.now;
        let is_blind = (0..env.scenario.sources)
            .all(|i| !env.weather.is_calm(Place::Source, Some(i), recently.clone()))
            || !env.weather.is_calm(Place::Machine, None, recently.clone());
        let is_right = is_anchor_of(&chain.best)
            || chain.abandoned.iter().any(|(blocks, until)| {
                is_anchor_of(blocks) && (is_blind || until + polls(1) >= env.now)
            });
        env.require(is_right, || {
            format!("1: {day} opens with {:?}, which is not its anchor", opening.anchor)
        });
        let has_begun = env.now >= day.start().get() || env.active(Fault::ClockAhead).is_some();
        env.require(has_begun, || format!("1: the seed of {day} is out before midnight"));
    }

    fn judge_closing(&mut self, state: &DayState) {
        let (Self { env, checker, .. }, day) = (self, state.day());
        // A fast clock and an early block together can cost a day its last two hours.
        let slack = if env.active(Fault::ClockAhead).is_some() { 2 * HOUR } else { 0 };
        env.require(env.now + slack >= day.end().get(), || {
            format!("2: {day} closes while it is running")
        });
        let has_successor = checker.days.get(&day.next()).is_some_and(DayState::has_begun);
        env.require(has_successor, || format!("2: {day} closes before the next day opens"));

        let is_past_closing = state.closes_at().map(|closes_at| env.wall_clock() > closes_at);
        env.require(
            is_past_closing != Some(false)
                || state.on_chain().is_some()
                || env.weather.has_struck(&[Fault::ClockAhead, Fault::ClockBehind]),
            || format!("6: {day} closes before its closing time"),
        );
        let is_forced = state.is_released() || state.on_chain().is_some();
        let owes_a_retry =
            env.active(Fault::EngineDies).is_some() && checker.told_to_retry.contains(&day);
        // A process that wakes beside its successor has not seen the runs fail.
        let may_not_know = env.weather.has_struck(&[Fault::Paused]);
        env.require(
            is_forced || may_not_know || is_past_closing == Some(true) || !owes_a_retry,
            || format!("2: {day} closes while its engine is down, and a run waits for it"),
        );

        let grace = env.scenario.settings.seal.grace.as_secs();
        let disk =
            [Fault::DiskFull, Fault::DatabaseAway].iter().flat_map(|fault| env.weather.all(*fault));
        let back = disk
            .filter(|episode| episode.from < env.now && episode.until <= env.now)
            .map(|episode| episode.until);
        let had_grace = env.now >= back.fold(checker.outage_ended, u64::max) + grace;
        env.require(had_grace || is_forced, || {
            format!("2: {day} closes without its grace after an outage")
        });
    }

    fn judge_root(&mut self, day: Day, &Frozen { summary, ref manifest }: &Frozen) {
        let Self { env, checker, stacks, .. } = self;
        let mut results = checker.rows(day);
        results.sort_by_key(|it| {
            let player = it.player.as_ref().map(|id| id.as_str().to_owned());
            (Reverse(it.score), it.received_at, it.fingerprint, player)
        });
        let items: Vec<_> =
            results.iter().map(|it| Fingerprint::of(it.text().as_bytes())).collect();
        let lines = format!(
            "\nresults={}\nresults_root={}\n",
            items.len(),
            Root::from_bytes(merkle(&items))
        );
        env.require(manifest.contains(&lines), || {
            format!("2: {day} freezes with other results than {lines}")
        });
        let leaves: BTreeSet<_> = results.iter().map(|it| it.fingerprint).collect();
        let scores: Option<Vec<_>> =
            leaves.iter().map(|leaf| checker.played.get(leaf).copied()).collect();
        let expected = scores.map(|scores| Summary {
            root: Root::from_bytes(merkle(&Vec::from_iter(leaves.iter().copied()))),
            entries: leaves.len() as u64,
            top_score: scores.into_iter().max().unwrap_or(0),
        });
        env.require(expected == Some(summary), || {
            format!("3: {day} freezes with {summary}, not {expected:?}")
        });
        checker.ever_frozen.entry((day, summary.root)).or_insert(results.clone());
        checker.frozen.insert(day, results);
        env.require(checker.is_whole(day) || env.weather.has_struck(&Fault::DATA_LOSS), || {
            format!("2: {day} freezes without a run that has a receipt")
        });
        stacks.tempt_rival(env, day, summary);
    }

    fn judge_seal(&mut self, state: &DayState, before: Option<&Seal>) {
        let (Self { env, stacks, checker, .. }, day) = (self, state.day());
        let was_undone = stacks.undone.contains(&day);
        let txids: Vec<_> = state.seals().filter_map(|seal| Some(seal.mined?.0)).collect();
        // After a fork the day is sealed anew. A reset leaves what was paid on the old chain.
        let may_change = env.weather.has_struck(&[Fault::Fork])
            || env.weather.has_struck(&Fault::DATA_LOSS)
            || was_undone && before.is_some_and(|seal| !seal.is_final);
        let forgotten = checker.cited.get(&day).filter(|cited| !txids.contains(cited));
        env.require(may_change || forgotten.is_none(), || {
            format!("3: {day} has forgotten its transaction {forgotten:?}")
        });
        checker.cited.remove(&day);
        checker.cited.extend(txids.first().map(|txid| (day, *txid)));
        let Some(seal) = state.seal() else {
            return env.require(before.is_none() || was_undone, || {
                format!("3: {day} is taken for unsealed, though its seal never left the chain")
            });
        };
        // What was read a moment ago may be gone already.
        let is_current = !was_undone || seal.is_final && !env.weather.has_struck(&[Fault::Reset]);
        let on_chain = stacks.record(day, env.now).map(|record| record.summary);
        env.require(!is_current || on_chain == state.frozen().map(|frozen| frozen.summary), || {
            format!("3: {day} counts as sealed, but the chain holds {on_chain:?}")
        });
        // Someone else's seal through `seal-week` holds no commitments.
        let is_by_week = stacks.record(day, env.now).is_some_and(|record| record.details.is_none());
        env.require(checker.has_results(day) && (is_by_week || checker.has_duels(day)), || {
            format!("2: {day} is sealed without a run that has a receipt")
        });
        if let Some((txid, _)) = seal.mined {
            let is_mined = if is_current {
                stacks.txid(day) == Some(txid)
            } else {
                stacks.sealed_by.contains(&(day, txid))
            };
            env.require(is_mined, || format!("3: {day} cites {txid}, which did not seal it"));
        }
    }

    /// A hold needs a person, so there must be a reason for it.
    fn judge_hold(&mut self, day: Day, hold: &Hold) {
        let Self { env, stacks, checker, .. } = self;
        let lost_data = env.weather.has_struck(&Fault::DATA_LOSS);
        let has_rival = env.weather.has_struck(&[Fault::PresealedSame, Fault::PresealedOther]);
        let is_due = match hold.kind {
            HoldKind::Restored => lost_data || has_rival,
            HoldKind::Damaged => checker.tampered.contains(&day),
            HoldKind::Conflict => lost_data || env.weather.has_struck(&[Fault::PresealedOther]),
            HoldKind::Aborted => stacks.has_failed(day) || lost_data,
            HoldKind::Vanished => stacks.undone.contains(&day),
            _ => false,
        };
        env.require(is_due, || format!("4: {day} is held for nothing: {hold:?}"));
        env.require(!hold.reason.is_empty(), || format!("5: {day} is held without a reason"));
        checker.holds.insert(format!("{:?}", hold.kind));
    }

    /// Once the daemon has had time to notice, whatever is late must have a note or a hold.
    pub fn judge_explanations(&mut self) {
        let Self { env, checker, .. } = self;
        let scenario = &env.scenario;
        let poll =
            scenario.settings.stacks.poll_interval.max(scenario.settings.bitcoin.poll_interval);
        let long_ago = env.now - (4 * poll.as_secs()).max(HOUR / 2);
        let awake_from = long_ago - scenario.longest_nap.as_secs();
        if checker.up_since.is_none_or(|since| since > long_ago)
            || !env.weather.is_calm(Place::Machine, None, awake_from..=env.now)
        {
            return;
        }
        let is_old = |day: &Day| checker.since.get(day).is_none_or(|since| *since < long_ago);
        let in_line = || {
            checker
                .days
                .values()
                .filter(|state| state.status() == Status::Frozen && state.held().is_none())
        };
        let line_is_explained = in_line()
            .any(|state| state.note().is_some() || !is_old(&state.day()))
            || checker.since.values().any(|since| *since >= long_ago);
        let today = Timestamp::new(long_ago).day();
        for day in scenario.first_day.through(today).filter(is_old) {
            let state = checker.days.get(&day);
            let has_words =
                state.is_some_and(|state| state.note().is_some() || state.held().is_some());
            let needs_words = match state.map_or(Status::Pending, DayState::status) {
                Status::Pending => day == Timestamp::new(env.now).day(),
                Status::Open => day < today,
                Status::Frozen => !line_is_explained,
                Status::Empty => true,
                Status::Sealed | Status::Final => false,
            };
            env.require(has_words || !needs_words, || {
                format!("5: {day} waits and does not say why: {state:?}")
            });
        }
    }

    /// The first day that has not come to a right end, if any.
    pub fn unfinished(&self) -> Option<String> {
        let Self { env, checker, stacks, bitcoin: chain, .. } = self;
        let lost_data = env.weather.has_struck(&Fault::DATA_LOSS);
        env.scenario.first_day.through(env.scenario.last_day).find_map(|day| {
            let Some(state) = checker.days.get(&day) else {
                return Some(format!("4: {day} never opened"));
            };
            if state.is_skipped() {
                return None;
            }
            let (ours, theirs) =
                (state.frozen().map(|f| f.summary), stacks.record(day, env.now).map(|r| r.summary));
            let is_done = match (state.status(), state.held().map(|hold| hold.kind)) {
                (Status::Final, None) => ours == theirs,
                (Status::Empty, None) => {
                    let may_be_lost = day == env.scenario.first_day
                        || env.weather.has_struck(&[Fault::EmptyDatabase]);
                    (may_be_lost || !env.scenario.edition.has_details())
                        && (checker.is_whole(day) || lost_data)
                }
                (_, Some(HoldKind::Conflict)) => {
                    theirs.is_some() && (ours != theirs || lost_data && !checker.is_whole(day))
                }
                (_, Some(HoldKind::Restored)) => {
                    !checker.is_whole(day) && state.is_closed()
                        || theirs.is_some_and(|s| s.entries > 100)
                }
                _ => false,
            };
            if !is_done {
                return Some(format!("4: {day} is stuck: {state:?}"));
            }
            let is_stale = !bitcoin::contains(&chain.best, state.opening()?.anchor);
            (is_stale != state.orphan().is_some())
                .then(|| format!("5: {day} misstates whether its anchor is stale"))
        })
    }
}

pub fn open(file: &Path) -> Store {
    Store::new(Box::new(Sqlite::create(file).unwrap()), file.with_file_name(""))
}

/// RFC 6962, by its definition.
fn merkle(leaves: &[Fingerprint]) -> [u8; 32] {
    let input = match leaves {
        [] => Vec::new(),
        [leaf] => [&[0][..], leaf.as_bytes()].concat(),
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            [&[1][..], &merkle(left), &merkle(right)].concat()
        }
    };
    Digest::of(&input).to_bytes()
}
