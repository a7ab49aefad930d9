//! Keeps the store's copy of the board's announcements up to date.

use std::sync::Arc;
use std::time::Duration;

use fairplay_io::board::{Nodes, Unknown, Unusable};
use fairplay_protocol::terms::Timeline;
use fairplay_protocol::{Day, Timestamp};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Worker;
use crate::day::{BoardTerms, Decision};
use crate::store::{Result, Store};
use crate::sys::Clock;

/// The board is read once in this many poll intervals, and at least every [`LONGEST_PAUSE`]. So it
/// is read several times between a cut-off and its midnight, and Stacks may then be away.
const POLLS_PER_READ: u32 = 80;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// One clone works by itself, and the publisher asks another.
#[derive(Clone)]
pub struct TermsWatch {
    store: Store,
    nodes: Arc<Nodes>,
    clock: Clock,
    next_read: Instant,
    /// When the last read began that asked every node, whatever came of it. It is by the wall
    /// clock, which also runs while the machine is suspended.
    tried_at: Arc<Mutex<Option<Timestamp>>>,
}

impl Worker for TermsWatch {
    async fn step(&mut self) -> Result<Duration> {
        if Instant::now() >= self.next_read {
            let pause = self.nodes.settings().poll_interval * POLLS_PER_READ;
            self.next_read = Instant::now() + pause.min(LONGEST_PAUSE);
            self.read(None).await?;
        }
        Ok(self.next_read.saturating_duration_since(Instant::now()))
    }
}

impl TermsWatch {
    pub fn new(store: Store, nodes: Nodes, clock: Clock) -> Self {
        let nodes = Arc::new(nodes);
        Self { store, nodes, clock, next_read: Instant::now(), tried_at: Arc::default() }
    }

    /// What to do with `day`, which has begun. Unless that is certain, the nodes get a last chance.
    pub async fn decide(&self, day: Day) -> Result<Decision> {
        let now = self.clock.now();
        let is_recent =
            |at: Timestamp| at <= now && now.since(at) < self.nodes.settings().poll_interval;
        let was_just_tried = self.tried_at.lock().is_some_and(is_recent);
        if !was_just_tried && !self.store.known_terms()?.is_certain(day) {
            self.read(Some(day)).await?;
        }
        Ok(self.store.known_terms()?.decide(day))
    }

    /// Asks all nodes side by side, since any of them may lag. It stops once `awaited` is certain.
    async fn read(&self, awaited: Option<Day>) -> Result<()> {
        let began = self.clock.now();
        let known = self.store.known_terms()?;
        let first_day = self.store.installation()?.first_day;
        let from = self.store.first_unpublished(first_day)?.min(began.day());
        let ask = |position| self.ask(position, known.timeline(), from);
        let mut answers: FuturesUnordered<_> = (0..self.nodes.count()).map(ask).collect();
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(Some(shown)) => self.store.learn_terms(self.nodes.contract(), shown)?,
                Ok(None) => {}
                // The sealer reports what is wrong with the nodes and the contract.
                Err(why) => tracing::debug!("the terms could not be read: {why}"),
            }
            if let Some(day) = awaited
                && self.store.known_terms()?.is_certain(day)
            {
                return Ok(());
            }
        }
        *self.tried_at.lock() = Some(began);
        Ok(())
    }

    /// What one node shows for the days from `from` on. `None` if the contract is no board.
    async fn ask(
        &self,
        position: usize,
        known: Option<&Timeline>,
        from: Day,
    ) -> Result<Option<BoardTerms>, Unknown> {
        let reader = self.nodes.reader_at(position).await?;
        match reader.edition().await? {
            Ok(edition) if edition.has_terms() => {}
            Ok(_) => return Ok(Some(BoardTerms::Unsupported)),
            Err(Unusable::NotDeployed) => return Ok(Some(BoardTerms::NotDeployed)),
            Err(Unusable::NotABoard) => return Ok(None),
        }
        let mut timeline = Timeline::new(reader.terms(Day::MAX).await?);
        // A long timeline may outlast the request budget. The next read goes on from this part.
        if let Err(why) = reader.read_back(&mut timeline, known, from).await {
            tracing::debug!("the terms could not be read back to {from}: {why}");
        }
        timeline.forget_before(from);
        Ok(Some(BoardTerms::Announced(timeline)))
    }
}
