//! What can go wrong, and when it does in one life.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use fairplay_protocol::terms::cut_off;
use fastrand::Rng;

use crate::scenario::Scenario;
use crate::world::{DAY, HOUR, MINUTE};

/// What a fault happens to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Bitcoin,
    Source,
    Stacks,
    Node,
    Engine,
    Machine,
}

macro_rules! faults {
    ($($place:ident { $($(#[$doc:meta])* $name:ident: $minutes:expr,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Fault { $($($(#[$doc])* $name,)*)* }

        impl Fault {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn place(self) -> Place {
                match self { $($(Self::$name => Place::$place,)*)* }
            }

            /// How long one episode lasts.
            fn minutes(self) -> RangeInclusive<u64> {
                match self { $($(Self::$name => $minutes,)*)* }
            }
        }
    };
}

faults! {
    Bitcoin {
        TimesGoBackwards: 120..=300,
        StampedAtMidnight: 120..=180,
        EarlyBlock: 120..=180,
        Drought: 60..=200,
        /// The day's first block loses a race with the next one.
        StaleAtOnce: 120..=180,
        StaleAfterPublication: 240..=300,
    }
    Source {
        SourceDown: 10..=400,
        SourceRateLimits: 10..=120,
        SourceGarbles: 10..=120,
        SourceHangs: 10..=120,
        SourceSlow: 30..=300,
        SourceSyncing: 10..=120,
        /// Its lists leave blocks out, the day's first among them.
        Omits: 60..=300,
        /// It leaves them out of every route.
        Withholds: 60..=300,
        ChangesTimes: 30..=200,
        EasyBits: 30..=200,
        WrongHeights: 30..=300,
        TipFrozen: 30..=600,
        TipWanders: 30..=300,
        TipAheadOfBlocks: 30..=300,
        StaysOnStaleBranch: 200..=600,
    }
    Stacks {
        /// Only a high fee is mined, or none.
        Congestion: 40..=300,
        /// Miners keep a version that was outbid.
        OldVersionMined: 100..=300,
        ForeignPending: 60..=180,
        ForeignMined: 60..=180,
        Abort: 60..=180,
        PresealedSame: 60..=180,
        PresealedOther: 60..=180,
        Fork: 60..=240,
        NoFunds: 60..=1600,
        KeyRevoked: 30..=400,
        /// The chain starts again, and has no contract until the episode ends.
        Reset: 20..=400,
        /// The owner sends a transaction with the sealer's key. The command ends with the episode.
        OwnerCommand: 2..=60,
        /// As that, with new terms. The daemon keeps its old settings.
        Announces: 2..=240,
        /// The owner announces without our command, so the database hears nothing of it.
        WalletAnnounces: 1..=240,
    }
    Node {
        NodeDown: 10..=1600,
        NodeRateLimits: 10..=200,
        NodeHangs: 10..=120,
        /// It starts from a copy older than the contract, and calls itself synced all the way.
        NodeCatchesUp: 60..=1600,
        NodeLags: 30..=300,
        NodeStalls: 30..=400,
        /// One of the machines behind its address lags.
        BackendLags: 30..=200,
        ReadsRefused: 30..=300,
        WrongNetwork: 30..=200,
        WrongContract: 30..=400,
        ReplyLost: 30..=200,
        TransactionVanishes: 30..=200,
        TransactionBarred: 30..=200,
        TransactionCalledInvalid: 30..=200,
        HighFloor: 30..=200,
        AbsurdEstimate: 30..=300,
        IndexerDown: 30..=300,
    }
    Engine {
        /// It exits as it starts, or on every run, or it hangs.
        EngineDies: 30..=600,
        /// One run kills it, whenever that run is sent.
        RunKillsEngine: 60..=600,
    }
    Machine {
        /// It dies right after the episode's [`Step`].
        Crash: 240..=400,
        /// It stops right after the episode's [`Step`], and wakes beside its successor.
        Paused: 240..=400,
        Outage: 2..=3000,
        Suspended: 2..=1600,
        WriteFails: 20..=120,
        WriteFailsYetLands: 20..=200,
        /// One read fails, in a way that SQLite reports as corruption.
        ReadFailsOnce: 60..=240,
        DiskFull: 2..=4,
        DatabaseAway: 2..=10,
        RunChanged: 1..=300,
        RunDeleted: 1..=300,
        /// A backup is made when the episode begins, and copied back when it ends.
        OldDatabase: 3000..=6000,
        EmptyDatabase: 1..=1,
        /// Like an old database, but put back with `fairplay restore`.
        Restore: 60..=3000,
        ClockAhead: 10..=1600,
        ClockBehind: 10..=1600,
        GameEdited: 1..=1,
        ContractEdited: 1..=1,
        /// Not drawn: the game's late runs meet it by themselves.
        RunMeetsFreeze: 0..=0,
    }
}

impl Fault {
    pub const DATA_LOSS: [Self; 3] = [Self::OldDatabase, Self::EmptyDatabase, Self::Restore];
    const ANNOUNCEMENTS: [Self; 2] = [Self::Announces, Self::WalletAnnounces];

    /// With a lost database, these reach the limits in `docs/reliability.md`: they hide the loss,
    /// or they change what a day is published with the second time.
    const BEYOND_DATA_LOSS: [Self; 11] = [
        Self::WalletAnnounces,
        Self::Reset,
        Self::NodeStalls,
        Self::NodeCatchesUp,
        Self::BackendLags,
        Self::ClockBehind,
        Self::GameEdited,
        Self::StaleAtOnce,
        Self::StaleAfterPublication,
        Self::RunChanged,
        Self::RunDeleted,
    ];

    /// Whether it may happen only once in a life.
    fn is_disaster(self) -> bool {
        self == Self::Reset || Self::DATA_LOSS.contains(&self)
    }
}

/// The points between which the daemon has no effect on anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Published,
    RunsStored,
    Closed,
    Frozen,
    ChainRead,
    Signed,
    Broadcast,
    AnswerStored,
    Sealed,
    Final,
}

impl Step {
    pub const ALL: [Self; 10] = {
        use Step::*;
        [
            Published,
            RunsStored,
            Closed,
            Frozen,
            ChainRead,
            Signed,
            Broadcast,
            AnswerStored,
            Sealed,
            Final,
        ]
    };
}

#[derive(Debug, Clone, Copy)]
pub struct Episode {
    pub fault: Fault,
    /// Which source or node. `None` is all of them.
    pub target: Option<usize>,
    pub from: u64,
    pub until: u64,
    pub step: Step,
    /// Picks among the fault's variants.
    pub roll: u64,
}

impl Episode {
    pub fn new(fault: Fault, target: Option<usize>, from: u64, until: u64) -> Self {
        Self { fault, target, from, until, step: Step::Published, roll: 0 }
    }
}

/// How often each fault had an effect, and for a crash or a pause after which step.
pub type Tally = BTreeMap<(Fault, Option<Step>), u64>;

/// A life's episodes. Asked about no `target`, it looks at those of every source or node.
pub struct Weather {
    by_fault: Vec<Vec<Episode>>,
    pub struck: Tally,
}

impl Weather {
    pub fn new(episodes: &[Episode]) -> Self {
        let mut by_fault = vec![Vec::new(); Fault::ALL.len()];
        episodes.iter().for_each(|episode| by_fault[episode.fault as usize].push(*episode));
        Self { by_fault, struck: Tally::new() }
    }

    pub fn all(&self, fault: Fault) -> &[Episode] {
        &self.by_fault[fault as usize]
    }

    pub fn at(&self, fault: Fault, target: Option<usize>, time: u64) -> Option<Episode> {
        self.position(fault, target, time).map(|i| self.all(fault)[i])
    }

    /// Like [`Weather::at`], for a caller that then acts on it.
    pub fn strikes(&mut self, fault: Fault, target: Option<usize>, time: u64) -> Option<Episode> {
        self.at(fault, target, time).inspect(|_| self.count(fault, None))
    }

    /// Strikes, and ends the episode.
    pub fn strikes_once(
        &mut self,
        fault: Fault,
        target: Option<usize>,
        time: u64,
    ) -> Option<Episode> {
        let episode = self.strikes(fault, target, time)?;
        self.end(fault, target, time);
        Some(episode)
    }

    pub fn end(&mut self, fault: Fault, target: Option<usize>, time: u64) {
        if let Some(i) = self.position(fault, target, time) {
            self.by_fault[fault as usize][i].until = time;
        }
    }

    pub fn count(&mut self, fault: Fault, step: Option<Step>) {
        *self.struck.entry((fault, step)).or_default() += 1;
    }

    pub fn has_struck(&self, faults: &[Fault]) -> bool {
        self.struck.keys().any(|(fault, _)| faults.contains(fault))
    }

    /// Whether nothing was wrong with `place` during `span`.
    pub fn is_calm(&self, place: Place, target: Option<usize>, span: RangeInclusive<u64>) -> bool {
        !self.by_fault.iter().flatten().any(|e| {
            e.fault.place() == place
                && hits(e, target)
                && e.from <= *span.end()
                && e.until >= *span.start()
        })
    }

    fn position(&self, fault: Fault, target: Option<usize>, time: u64) -> Option<usize> {
        let all = self.all(fault);
        if all.is_empty() {
            return None;
        }
        all.iter().position(|e| e.from <= time && time < e.until && hits(e, target))
    }
}

fn hits(episode: &Episode, target: Option<usize>) -> bool {
    episode.target.is_none() || target.is_none() || episode.target == target
}

/// Each life has a repertoire of its own, so that the same few faults meet each other often.
pub fn draw(rng: &mut Rng, scenario: &Scenario) -> Vec<Episode> {
    let mut repertoire: BTreeSet<_> =
        Fault::ALL.iter().copied().filter(|_| rng.u8(..4) == 0).collect();
    repertoire.remove(&Fault::RunMeetsFreeze);
    if scenario.settings.bitcoin.min_sources < 2 {
        // Nothing can expose the heights of a source that is heard alone.
        repertoire.remove(&Fault::WrongHeights);
    }
    if !scenario.edition.has_details() {
        repertoire.remove(&Fault::OwnerCommand);
    }
    repertoire.retain(|fault| !Fault::ANNOUNCEMENTS.contains(fault));
    if scenario.edition.has_terms() {
        repertoire.extend(Fault::ANNOUNCEMENTS.into_iter().filter(|_| rng.bool()));
    }
    repertoire.retain(|fault| fault.place() != Place::Engine);
    if scenario.has_engine {
        repertoire.extend([Fault::EngineDies, Fault::RunKillsEngine]);
    }
    repertoire.retain(|fault| !Fault::DATA_LOSS.contains(fault));
    if rng.u8(..4) == 0 {
        repertoire.retain(|fault| !Fault::BEYOND_DATA_LOSS.contains(fault));
        repertoire.extend(rng.choice(Fault::DATA_LOSS));
        // Only `restore` tells the daemon that it may have missed an announcement.
        if !repertoire.contains(&Fault::Restore) {
            repertoire.remove(&Fault::Announces);
        }
    }
    let mut repertoire = Vec::from_iter(repertoire);
    // These have ten variants each.
    repertoire.extend([Fault::Crash, Fault::Crash, Fault::Crash, Fault::Paused, Fault::Paused]);

    let mut episodes = Vec::new();
    for day in scenario.first_day.next().through(scenario.last_day) {
        let due = scenario.settings.seal.schedule.next(day.start()).get();
        for _ in 0..rng.usize(..8) {
            let fault = repertoire[rng.usize(..repertoire.len())];
            let mut length = rng.u64(fault.minutes()) * MINUTE;
            let keeps_day_open = fault.place() == Place::Source || fault == Fault::ClockAhead;
            if keeps_day_open && !scenario.settings.seal.grace.is_zero() {
                // All that time the daemon records its uptime, which is slow to simulate.
                length = length.min(HOUR);
            }
            // An episode covers the moment when it can do most harm, or now and then any other.
            let moment = match fault.place() {
                _ if rng.u8(..8) == 0 => day.start().get() + rng.u64(..DAY),
                _ if Fault::ANNOUNCEMENTS.contains(&fault) => {
                    cut_off(day).get() + rng.u64(..HOUR / 2) - HOUR / 4
                }
                Place::Bitcoin | Place::Source => day.start().get() + rng.u64(..HOUR / 2),
                _ if length < HOUR / 4 => due,
                _ => due + rng.u64(..HOUR / 2),
            };
            let from = (moment - rng.u64(..length)).max(scenario.start() + HOUR);
            let endpoints =
                if fault.place() == Place::Source { scenario.sources } else { scenario.nodes };
            let is_local = matches!(fault.place(), Place::Source | Place::Node) && rng.u8(..3) > 0;
            let target = is_local.then(|| rng.usize(..endpoints));
            let (step, roll) = (Step::ALL[rng.usize(..Step::ALL.len())], rng.u64(..1 << 32));
            let episode = Episode { fault, target, from, until: from + length, step, roll };
            episodes.push(episode);
            let accomplice = match fault {
                Fault::StaleAtOnce | Fault::StaleAfterPublication => {
                    Some((Fault::StaysOnStaleBranch, Some(0)))
                }
                Fault::OldVersionMined => Some((Fault::Congestion, None)),
                // Two transactions meet only while one of them is pending.
                Fault::OwnerCommand if roll.is_multiple_of(2) => Some((Fault::Congestion, None)),
                _ => None,
            };
            episodes.extend(accomplice.map(|(fault, target)| Episode { fault, target, ..episode }));
            // An announcement matters most when nothing more is heard of Stacks until after midnight.
            if Fault::ANNOUNCEMENTS.contains(&fault) && rng.u8(..3) == 0 {
                let silence = from + rng.u64(..HOUR / 2);
                episodes.push(Episode::new(Fault::NodeDown, None, silence, silence + 10 * HOUR));
            }
            if fault.is_disaster() {
                repertoire.retain(|other| *other != fault);
            }
        }
    }
    episodes
}
