//! Everything that waits on Bitcoin: each day's seed, the blocks of duels, and stale anchors.

use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::{Day, Game};
use tokio::time::Instant;

use super::{Frontier, Worker, set_note};
use crate::bitcoin::Finder;
use crate::clock::Clock;
use crate::day::{DayState, Note, Opening, Orphan};
use crate::settings::Bitcoin;
use crate::store::{Result, Store};

/// An anchor is watched until it has this many confirmations.
const BURIED: u32 = 100;
/// Watching is not urgent: it looks once in this many poll intervals.
const POLLS_PER_WATCH: u32 = 60;
/// How many requests a source may be sent for each poll interval, and how many may be saved up.
/// At the default interval that is 590 in any hour, so a long fault slows the polling evenly
/// instead of using up the hour's budget at once.
const REQUESTS_PER_POLL: f64 = 1.5;
const SAVED_REQUESTS: f64 = 50.0;

pub struct Publisher {
    store: Store,
    finder: Arc<Finder>,
    clock: Clock,
    game: Game,
    first_day: Day,
    poll_interval: Duration,
    frontier: Frontier,
    next_poll: Instant,
    next_watch: Instant,
    watch_turn: usize,
    allowance: (f64, Instant),
}

impl Worker for Publisher {
    async fn step(&mut self) -> Result<Duration> {
        let now = self.clock.now();
        let (today, oldest) = (now.day(), self.frontier.get(&self.store)?);
        // Players wait for today's seed, so it goes before the days that are being caught up.
        let mut pending = Vec::new();
        for day in [Some(today), Some(oldest).filter(|day| *day < today)].into_iter().flatten() {
            let state = self.store.day(day)?;
            if day >= self.first_day && state.opening.is_none() {
                pending.push(state);
            }
        }
        let awaited = !pending.is_empty() || self.store.awaited_height()?.is_some();

        if awaited && Instant::now() >= self.next_poll {
            let (started, requests) = (Instant::now(), self.requests());
            self.next_poll = started + self.poll_interval;
            let mut progress = false;
            for state in &pending {
                progress |= self.publish(state).await?;
            }
            progress |= self.settle_duels().await?;
            self.next_poll =
                if progress { Instant::now() } else { started + self.pause(&requests) };
        } else if Instant::now() >= self.next_watch {
            self.next_watch = Instant::now() + self.poll_interval * POLLS_PER_WATCH;
            self.watch().await?;
        }
        let next = if awaited { self.next_poll.min(self.next_watch) } else { self.next_watch };
        let until_midnight = today.end().since(self.clock.now());
        Ok(next.saturating_duration_since(Instant::now()).min(until_midnight))
    }
}

impl Publisher {
    pub fn new(
        store: Store,
        finder: Arc<Finder>,
        clock: Clock,
        game: Game,
        settings: &Bitcoin,
    ) -> Result<Self> {
        let (first_day, now) = (store.installation()?.first_day, Instant::now());
        Ok(Self {
            store,
            finder,
            clock,
            game,
            first_day,
            poll_interval: settings.poll_interval,
            frontier: Frontier(first_day),
            next_poll: now,
            next_watch: now,
            watch_turn: 0,
            allowance: (SAVED_REQUESTS, now),
        })
    }

    /// Says whether the day opened.
    async fn publish(&self, state: &DayState) -> Result<bool> {
        let day = state.day;
        let found = match self.finder.anchor(day).await {
            Ok(found) => found,
            Err(note) => return set_note(&self.store, state, Some(note)).map(|()| false),
        };
        // The clock is read again, since it may have been set back during the search.
        let (anchor, published_at) = (found.value.anchor, self.clock.now());
        if published_at < day.start() {
            return Ok(false);
        }
        let opening =
            Opening { anchor, game: self.game.clone(), published_at, sources: found.sources };
        let seed = opening.seeds().seed;
        let buried = found.tip >= anchor.height.above(BURIED - 1);
        let opened = self.store.publish(day, opening, &found.value.chain, buried)?;
        tracing::info!(%day, height = anchor.height.get(), hash = %anchor.hash, seed, "the seed is published");
        if let Some(hold) = opened.hold {
            tracing::error!(%day, "the day is held: {}", hold.reason);
        }
        Ok(true)
    }

    /// Says whether a block that commitments wait for was confirmed.
    async fn settle_duels(&self) -> Result<bool> {
        let Some(height) = self.store.awaited_height()? else { return Ok(false) };
        match self.finder.block(height).await {
            Ok(found) => self.store.settle_height(height, found.value.header.hash()).map(|()| true),
            Err(why) => {
                tracing::debug!("commitments wait: {why}");
                Ok(false)
            }
        }
    }

    /// Checks that one young anchor is still in the best chain. They take turns.
    async fn watch(&mut self) -> Result<()> {
        let mut young = self.store.unsettled_days()?;
        young.retain(|state| !state.buried && state.opening.is_some());
        self.watch_turn += 1;
        let Some(state) = young.get(self.watch_turn % young.len().max(1)) else { return Ok(()) };
        let (Some(Opening { anchor, .. }), day) = (&state.opening, state.day) else {
            return Ok(());
        };
        let found = match self.finder.block(anchor.height).await {
            Ok(found) => found,
            Err(Note::Waiting(why) | Note::Problem(why)) => {
                tracing::debug!(%day, "the anchor could not be checked: {why}");
                return Ok(());
            }
        };
        let (there, evidence) = (found.value.header, self.store.evidence(day)?);
        let header = evidence.as_ref().and_then(|chain| chain.at(anchor.height));
        let orphan = header
            .filter(|ours| **ours != there)
            .map(|&header| Orphan { header, replacement: there });
        let buried = found.tip >= anchor.height.above(BURIED - 1);
        if orphan.is_some() && state.orphan.is_none() {
            tracing::error!(%day, hash = %anchor.hash, "the anchor has left the best chain; the seed stays");
        }
        if buried || orphan != state.orphan {
            self.store.annotate(day, |state| (state.orphan, state.buried) = (orphan, buried))?;
        }
        Ok(())
    }

    fn requests(&self) -> Vec<u64> {
        self.finder.health().iter().map(|source| source.requests).collect()
    }

    /// The time from one poll to the next: an interval, and more once the allowance is overdrawn.
    fn pause(&mut self, requests_before: &[u64]) -> Duration {
        let spent =
            self.requests().iter().zip(requests_before).map(|(now, before)| now - before).max();
        let (saved, since) = self.allowance;
        let earned = since.elapsed().div_duration_f64(self.poll_interval) * REQUESTS_PER_POLL;
        let left = (saved + earned).min(SAVED_REQUESTS) - spent.unwrap_or(0) as f64;
        self.allowance = (left, Instant::now());
        self.poll_interval.mul_f64((-left / REQUESTS_PER_POLL).max(1.0))
    }
}
