//! Finds blocks in Bitcoin's best chain. It asks every source side by side, and lets
//! `fairplay-protocol` judge what they show.

mod error;
mod headers;
mod search;
mod settings;
mod source;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::bitcoin::{Block, Paced, Source};
use fairplay_chain_clients::http_client;
use fairplay_protocol::anchor::{Chain, Choice, Dispute, Evidence, NoAnchor, choose};
use fairplay_protocol::{BlockHash, Day, Height};
use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

pub use error::{Error, Failures, Fault, SourceError};
use headers::HeaderCache;
use search::{Query, Shown};
pub use settings::{Settings, SourceKind, SourceSettings};
use source::CheckedSource;
pub use source::Health;

/// How long the other sources may take once one has answered. A slow source can delay a seed by no
/// more than this, and a quick one that lies is not the only one heard.
const STRAGGLER_WAIT: Duration = Duration::from_secs(2);

/// How long a command waits for a block before it gives up.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(28);

/// How many blocks beyond the confirmations are read: at first, and at most while branches compete.
const EXTRA_BLOCKS: std::ops::RangeInclusive<u32> = 6..=1536;

/// All the sources, as one.
pub struct Finder {
    sources: Vec<Arc<CheckedSource>>,
    settings: Arc<Settings>,
    /// Searches that were still running when their query was answered, by the source's position.
    /// The next such query takes them up, so that a slow source is heard in the end.
    unfinished: Mutex<BTreeMap<(Query, usize), RunningSearch>>,
    /// For each query on which branches compete, how many extra blocks to read next time.
    disputed: Mutex<BTreeMap<Query, u32>>,
    last_tip: tokio::sync::Mutex<Option<(Block, Instant)>>,
}

struct RunningSearch {
    task: AbortOnDropHandle<Result<Shown, SourceError>>,
    started: Instant,
}

/// What the best chain shows about a block that is awaited.
#[derive(Debug, Clone)]
pub enum Lookup<T> {
    Confirmed(Found<T>),
    Unconfirmed(Unconfirmed),
}

impl<T> Lookup<T> {
    /// For a caller to whom an unconfirmed block is as good as none.
    pub fn confirmed(self) -> Result<Found<T>, Error> {
        match self {
            Self::Confirmed(found) => Ok(found),
            Self::Unconfirmed(why) => Err(Error::Unconfirmed(why)),
        }
    }
}

/// Something that the best chain has confirmed.
#[derive(Debug, Clone)]
pub struct Found<T> {
    pub value: T,
    /// The sources that agreed.
    pub sources: Vec<String>,
    /// The stretch of the best chain that was read around it.
    pub around: Chain,
    /// The lowest tip that one of them claims.
    pub tip: Height,
}

/// The block is not mined yet, or lacks confirmations. It prints as the reason for the wait.
#[derive(Debug, Clone)]
pub struct Unconfirmed {
    progress: String,
    failures: Failures,
}

impl fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.progress, self.failures)
    }
}

/// What the sources made of one query.
struct Round {
    query: Query,
    /// What each source that answered showed, with that source's position.
    shown: Vec<(usize, Shown)>,
    failures: Failures,
}

impl Round {
    /// The newest block that any source showed.
    fn newest(&self) -> &Shown {
        let shown = self.shown.iter().map(|(_, shown)| shown);
        shown.max_by_key(|shown| shown.tip.height).expect("a round has at least one answer")
    }

    /// Sources that are all frozen look like a slow block. The newest one's age tells them apart.
    fn not_mined<T>(self) -> Lookup<T> {
        let Block { height, header } = self.newest().tip;
        let why = NoAnchor::NotMined;
        self.unconfirmed(format_args!("{why}; the newest is {height}, of {}", header.time()))
    }

    fn unconfirmed<T>(self, progress: impl ToString) -> Lookup<T> {
        Lookup::Unconfirmed(Unconfirmed { progress: progress.to_string(), failures: self.failures })
    }
}

impl Finder {
    /// Over the sources that the settings name.
    pub fn connect(settings: &Settings) -> Result<Self, reqwest::Error> {
        let http = http_client()?;
        let connect = |source: &SourceSettings| {
            let limits = settings.limits(source.url.is_loopback());
            Paced::new(source.client(http.clone(), settings), limits)
        };
        Ok(Self::new(settings.sources.iter().map(connect), settings))
    }

    /// Over any sources, each with the request budget of a public one.
    pub fn over(sources: Vec<Arc<dyn Source>>, settings: &Settings) -> Self {
        let pace = |source| Paced::new(source, settings.limits(false));
        Self::new(sources.into_iter().map(pace), settings)
    }

    fn new(clients: impl Iterator<Item = Paced>, settings: &Settings) -> Self {
        let clients: Vec<_> = clients.map(Arc::new).collect();
        let settings = Arc::new(settings.clone());
        let headers = Arc::new(HeaderCache::new(clients.clone()));
        let check =
            |client| Arc::new(CheckedSource::new(client, settings.clone(), headers.clone()));
        Self {
            sources: clients.into_iter().map(check).collect(),
            settings,
            unfinished: Mutex::default(),
            disputed: Mutex::default(),
            last_tip: tokio::sync::Mutex::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Waits until each source's budget has room for so many requests.
    pub async fn wait_for_room(&self, requests: u32) {
        for source in &self.sources {
            source.client.wait_for_room(requests).await;
        }
    }

    /// Looks once for `day`'s anchor. The caller checks that the day has begun.
    pub async fn anchor(&self, day: Day) -> Result<Lookup<Evidence>, Error> {
        let round = self.ask_all(Query::Anchor(day)).await?;
        let Some(best) = self.best_chain(&round, |chain| Some(chain.first_of(day)?.hash))? else {
            return Ok(round.not_mined());
        };
        match best.chain.evidence(day, &self.settings.rules(), self.settings.confirmations) {
            Ok(evidence) => self.confirm(evidence, &best, round),
            Err(NoAnchor::NotMined) => Ok(round.not_mined()),
            Err(why @ NoAnchor::Unconfirmed { .. }) => Ok(round.unconfirmed(why)),
            Err(why) => Err(Error::Unproven(why, round.failures)),
        }
    }

    /// Looks once for the block at `height`.
    pub async fn block(&self, height: Height) -> Result<Lookup<Block>, Error> {
        let round = self.ask_all(Query::Block(height)).await?;
        if let Some(best) = self.best_chain(&round, |chain| Some(chain.at(height)?.hash()))?
            && best.chain.confirmations(height) >= self.settings.confirmations
            && let Some(&header) = best.chain.at(height)
        {
            return self.confirm(Block { height, header }, &best, round);
        }
        Ok(round.unconfirmed(format_args!("block {height} is not confirmed yet")))
    }

    /// As [`Finder::anchor`], for a command that cannot come back later.
    pub async fn require_anchor(&self, day: Day) -> Result<Found<Evidence>, Error> {
        self.persist(|| self.anchor(day)).await
    }

    /// As [`Finder::block`], for a command that cannot come back later.
    pub async fn require_block(&self, height: Height) -> Result<Found<Block>, Error> {
        self.persist(|| self.block(height)).await
    }

    /// The newest block, as of at most `max_age` ago. Callers at the same time share one query.
    pub async fn tip(&self, max_age: Duration) -> Result<Block, Error> {
        let mut last = self.last_tip.lock().await;
        if let Some((tip, _)) = last.as_ref().filter(|(_, at)| at.elapsed() <= max_age) {
            return Ok(*tip);
        }
        // A duel's block must lie above the tip, so believing a tip that is too high does no harm.
        let Shown { tip, as_of, .. } = *self.ask_all(Query::Tip).await?.newest();
        *last = Some((tip, as_of));
        Ok(tip)
    }

    /// Whether [`Finder::tip`] would answer without waiting for a source.
    pub fn has_tip(&self, max_age: Duration) -> bool {
        self.last_tip
            .try_lock()
            .is_ok_and(|last| last.is_some_and(|(_, at)| at.elapsed() <= max_age))
    }

    /// The newest block that any source has shown, however long ago.
    pub fn known_tip(&self) -> Option<Block> {
        self.sources.iter().filter_map(|source| source.health().tip).max_by_key(|tip| tip.height)
    }

    pub fn health(&self) -> Vec<Health> {
        self.sources.iter().map(|source| source.health()).collect()
    }

    /// Looks again for as long as a slow source, or a longer look at rival branches, may yet change
    /// the answer.
    async fn persist<T, F>(&self, look: impl Fn() -> F) -> Result<Found<T>, Error>
    where
        F: Future<Output = Result<Lookup<T>, Error>>,
    {
        let mut last = Error::Timeout;
        let rounds = async {
            loop {
                let disputed = self.disputed.lock().clone();
                last = match look().await.and_then(Lookup::confirmed) {
                    Ok(found) => return Some(found),
                    Err(error) => error,
                };
                if self.unfinished.lock().is_empty() && *self.disputed.lock() == disputed {
                    return None;
                }
                tokio::time::sleep(STRAGGLER_WAIT / 4).await;
            }
        };
        timeout(COMMAND_TIMEOUT, rounds).await.ok().flatten().ok_or(last)
    }

    /// The chain to believe about the block that `subject` finds, if any source has that block.
    fn best_chain(
        &self,
        round: &Round,
        subject: impl Fn(&Chain) -> Option<BlockHash>,
    ) -> Result<Option<Choice>, Error> {
        let views: Vec<_> = round.shown.iter().map(|(_, shown)| shown.view.clone()).collect();
        choose(&views, subject).map_err(|dispute| {
            // A branch may have more work above the blocks that were read.
            if dispute == Dispute::Branches && views.iter().any(|view| !view.reaches_tip) {
                let more = (self.extra_blocks(round.query) * 4).min(*EXTRA_BLOCKS.end());
                self.disputed.lock().insert(round.query, more);
            }
            Error::Disputed(dispute, round.failures.clone())
        })
    }

    /// Accepts `value`, which comes from the chain `best`, if enough sources showed that chain.
    fn confirm<T>(&self, value: T, best: &Choice, round: Round) -> Result<Lookup<T>, Error> {
        let agreed: Vec<_> = best.agreed.iter().map(|&index| &round.shown[index]).collect();
        let needed = self.settings.min_sources;
        if agreed.len() < needed {
            return Err(Error::TooFewAgree {
                agreed: agreed.len(),
                needed,
                failures: round.failures,
            });
        }
        self.disputed.lock().remove(&round.query);
        let sources = agreed.iter().map(|(source, _)| self.sources[*source].name().into());
        let tip = agreed.iter().map(|(_, shown)| shown.tip.height).min();
        let tip = tip.unwrap_or(Height::new(0));
        Ok(Lookup::Confirmed(Found {
            value,
            sources: sources.collect(),
            around: best.chain.clone(),
            tip,
        }))
    }

    /// Searches every source at once. Fails unless at least one of them answers.
    async fn ask_all(&self, query: Query) -> Result<Round, Error> {
        let started = Instant::now();
        let mut running = self.start_searches(query, started);
        let mut shown = Vec::new();
        let mut failures = BTreeMap::new();
        let mut deadline = started + self.settings.request_timeout + STRAGGLER_WAIT;
        while !running.is_empty() {
            // A source that was too slow last time is heard if it is ready, but not waited for.
            if !shown.is_empty() && running.iter().all(|(_, search)| search.started < started) {
                deadline = started;
            }
            let next = select_all(running.iter_mut().map(|(_, search)| &mut search.task));
            let Ok((result, position, _)) = timeout_at(deadline, next).await else { break };
            let (source, search) = running.remove(position);
            match result.unwrap_or_else(|error| Err(SourceError::Crashed(error.into()))) {
                Ok(view) => {
                    if search.started == started {
                        deadline = deadline.min(Instant::now() + STRAGGLER_WAIT);
                    }
                    shown.push((source, view));
                }
                Err(why) => drop(failures.insert(source, why)),
            }
        }
        for (source, search) in running {
            failures.insert(source, self.sources[source].error(Fault::Slow));
            self.unfinished.lock().insert((query, source), search);
        }
        let failures = Failures(failures.into_values().collect());
        if shown.is_empty() {
            return Err(Error::NoSource(failures));
        }
        shown.sort_by_key(|(source, _)| *source);
        Ok(Round { query, shown, failures })
    }

    /// One search for each source: the one that it has not finished, or else a new one.
    fn start_searches(&self, query: Query, started: Instant) -> Vec<(usize, RunningSearch)> {
        let extra_blocks = self.extra_blocks(query);
        let mut unfinished = self.unfinished.lock();
        // A result that came too late is still good for a few polls, unless it is a tip.
        let max_age = self.settings.poll_interval * 3 + self.settings.request_timeout;
        unfinished.retain(|(query, _), search| {
            !search.task.is_finished() || *query != Query::Tip && search.started.elapsed() < max_age
        });
        let start = |(position, source): (usize, &Arc<CheckedSource>)| {
            let spawn = || {
                let task = tokio::spawn(search::search(source.clone(), query, extra_blocks));
                RunningSearch { task: AbortOnDropHandle::new(task), started }
            };
            (position, unfinished.remove(&(query, position)).unwrap_or_else(spawn))
        };
        self.sources.iter().enumerate().map(start).collect()
    }

    fn extra_blocks(&self, query: Query) -> u32 {
        self.disputed.lock().get(&query).copied().unwrap_or(*EXTRA_BLOCKS.start())
    }
}
