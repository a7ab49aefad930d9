//! Everything that waits on Bitcoin: each day's seed, the blocks of duels, and stale anchors.

use std::sync::Arc;
use std::time::Duration;

use fairplay_io::bitcoin::{Finder, Lookup};
use fairplay_protocol::Day;
use fairplay_protocol::terms::Terms;
use tokio::time::Instant;

use super::duel_blocks::DuelBlocks;
use super::{BURIED, FirstUnpublished, TermsWatch, Worker, set_note};
use crate::day::{DayState, Decision, Note, Opening, Orphan, Unplayable};
use crate::store::{Result, Store};
use crate::sys::Clock;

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
    duel_blocks: DuelBlocks,
    clock: Clock,
    terms: TermsWatch,
    /// For the days that have no announced terms.
    settings: Terms,
    first_day: Day,
    poll_interval: Duration,
    first_unpublished: FirstUnpublished,
    next_poll: Instant,
    next_watch: Instant,
    /// The day whose anchor was looked at last.
    last_watched: Option<Day>,
    /// How many requests are saved up, and as of when. It may be overdrawn.
    allowance: (f64, Instant),
}

impl Worker for Publisher {
    async fn step(&mut self) -> Result<Duration> {
        let now = self.clock.now();
        let today = now.day();
        let oldest = self.first_unpublished.find(&self.store)?;
        // Players wait for today's seed, so it goes before the days that are being caught up.
        let mut pending = Vec::new();
        for day in [Some(today), Some(oldest).filter(|day| *day < today)].into_iter().flatten() {
            let state = self.store.day(day)?;
            if day >= self.first_day && self.awaits_seed(&state)? {
                pending.push(state);
            }
        }
        let awaited = !pending.is_empty() || self.duel_blocks.awaited()?.is_some();

        if awaited && Instant::now() >= self.next_poll {
            let started = Instant::now();
            let requests = self.requests();
            self.next_poll = started + self.poll_interval;
            let mut progress = false;
            for state in &pending {
                progress |= self.publish(state).await?;
            }
            progress |= self.duel_blocks.settle().await?;
            self.next_poll =
                if progress { Instant::now() } else { started + self.pause(&requests) };
        } else if Instant::now() >= self.next_watch {
            self.next_watch = Instant::now() + self.poll_interval * POLLS_PER_WATCH;
            self.watch().await?;
            if self.duel_blocks.watch().await? {
                self.next_watch = Instant::now() + self.poll_interval;
            }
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
        terms: TermsWatch,
        settings: Terms,
    ) -> Result<Self> {
        let first_day = store.installation()?.first_day;
        let now = Instant::now();
        Ok(Self {
            poll_interval: finder.settings().poll_interval,
            duel_blocks: DuelBlocks::new(store.clone(), finder.clone()),
            store,
            finder,
            clock,
            terms,
            settings,
            first_day,
            first_unpublished: FirstUnpublished(first_day),
            next_poll: now,
            next_watch: now,
            last_watched: None,
            allowance: (SAVED_REQUESTS, now),
        })
    }

    fn awaits_seed(&self, state: &DayState) -> Result<bool> {
        if !state.is_skipped() {
            return Ok(state.opening().is_none());
        }
        // An older version may have skipped it, for terms that this one can read.
        Ok(matches!(self.store.known_terms()?.decide(state.day()), Decision::Announced(_)))
    }

    /// Says whether the day opened, or was skipped.
    async fn publish(&self, state: &DayState) -> Result<bool> {
        let day = state.day();
        let wait = |note| set_note(&self.store, state, Some(note)).map(|()| false);
        let found = match self.finder.anchor(day).await {
            Ok(Lookup::Confirmed(found)) => found,
            Ok(Lookup::Unconfirmed(why)) => return wait(Note::Waiting(why.to_string())),
            Err(error) => return wait(Note::Problem(error.to_string())),
        };
        let anchor = found.value.anchor;
        let (terms, announced) = match self.terms.decide(day).await? {
            Decision::Announced(terms) => (terms, true),
            Decision::NotAnnounced => (self.settings.clone(), false),
            Decision::Wait(why) => return wait(Note::Problem(why.to_string())),
            Decision::Skip(why) => return self.skip(state, &why).map(|()| true),
        };
        // The clock is read again, since it may have been set back during the search.
        let published_at = self.clock.now();
        if published_at < day.start() {
            return Ok(false);
        }
        let game = terms.game.clone();
        let sources = found.sources;
        let opening =
            Opening { anchor, game, terms: Some(terms), announced, published_at, sources };
        let seed = opening.seeds().seed;
        let buried = found.tip >= anchor.height.above(BURIED - 1);
        let opened = self.store.publish(day, opening, &found.value.chain, buried)?;
        tracing::info!(%day, height = anchor.height.get(), hash = %anchor.hash, seed, announced, "the seed is published");
        if let Some(hold) = opened.held() {
            tracing::error!(%day, "the day is held: {}", hold.reason);
        }
        Ok(true)
    }

    /// A crash before the commit leaves the day pending, to be skipped at the next step.
    fn skip(&self, state: &DayState, why: &Unplayable) -> Result<()> {
        let note = match why {
            Unplayable::Ended(_) => Note::Waiting(why.to_string()),
            Unplayable::Unreadable(..) => Note::Problem(why.to_string()),
        };
        self.store.advance(state, |state| state.skip(note))?;
        tracing::warn!(day = %state.day(), "the day does not open: {why}");
        Ok(())
    }

    /// Checks that one young anchor is still in the best chain. They take turns by date, starting
    /// with the oldest, so that neither new days nor restarts can keep one from its turn.
    async fn watch(&mut self) -> Result<()> {
        let mut young = self.store.unsettled_days()?;
        young.retain(|state| !state.is_buried() && state.opening().is_some());
        let next = young.iter().find(|state| Some(state.day()) > self.last_watched);
        let Some(state) = next.or(young.first()) else { return Ok(()) };
        self.last_watched = Some(state.day());
        let Some(Opening { anchor, .. }) = state.opening() else { return Ok(()) };
        let day = state.day();
        let found = match self.finder.block(anchor.height).await.and_then(Lookup::confirmed) {
            Ok(found) => found,
            Err(why) => {
                tracing::debug!(%day, "the anchor could not be checked: {why}");
                return Ok(());
            }
        };
        let there = found.value.header;
        let evidence = self.store.evidence(day)?;
        let header = evidence.as_ref().and_then(|chain| chain.at(anchor.height));
        let orphan = header
            .filter(|ours| **ours != there)
            .map(|&header| Orphan { header, replacement: there });
        let buried = found.tip >= anchor.height.above(BURIED - 1);
        if orphan.is_some() && state.orphan().is_none() {
            tracing::error!(%day, hash = %anchor.hash, "the anchor has left the best chain; the seed stays");
        }
        if buried || orphan.as_ref() != state.orphan() {
            self.store.watch_anchor(day, orphan, buried)?;
        }
        if buried {
            // That one needs no more turns. Going on at once clears what an outage has left.
            self.next_watch = Instant::now() + self.poll_interval;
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
