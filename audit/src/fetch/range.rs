//! The facts of a range of days.

use std::collections::BTreeMap;
use std::time::Duration;

use fairplay_protocol::Day;
use fairplay_protocol::board::{Edition, SealedDay};
use fairplay_protocol::terms::Reading;
use tokio::time::sleep;

use super::Auditor;
use super::board::{AllNodes, needs_second_look};
use super::error::{Error, LONGEST_RANGE};
use crate::facts::{Contract, Fact, RangeFacts};
use crate::{RangeReport, check};

/// How often a failed read is tried again. After that, each day gets one try until a read works.
const RETRIES: u32 = 2;

/// Reads one day's seal or terms after another, within the nodes' limits.
struct SealReader<'a> {
    nodes: &'a AllNodes,
    edition: Edition,
    /// The least time from one read to the next.
    pace: Duration,
    retry_after: Duration,
    failures_in_a_row: u32,
}

impl SealReader<'_> {
    async fn read(&mut self, day: Day) -> Fact<Option<SealedDay>> {
        let Self { nodes, edition, .. } = *self;
        self.persist(|| nodes.seal(edition, day)).await
    }

    /// The terms of `days`, which come newest first. One read serves all the days of an announcement.
    async fn terms(&mut self, contract: &Contract, days: Vec<Day>) -> BTreeMap<Day, Fact<Reading>> {
        let nodes = self.nodes;
        let mut terms = BTreeMap::<Day, Fact<Reading>>::new();
        for day in days {
            let covers = |later: &Reading| {
                later.is_fixed(day.next())
                    && later.announcement.as_ref().is_none_or(|it| it.first_day <= day)
            };
            let reading = match terms.get(&day.next()) {
                Some(Ok(later)) if covers(later) => Ok(later.clone()),
                _ => self.persist(|| nodes.terms(contract, day)).await,
            };
            terms.insert(day, reading);
        }
        terms
    }

    async fn persist<T, F: Future<Output = Fact<T>>>(&mut self, read: impl Fn() -> F) -> Fact<T> {
        loop {
            let (fact, ()) = tokio::join!(read(), sleep(self.pace));
            self.failures_in_a_row = if fact.is_ok() { 0 } else { self.failures_in_a_row + 1 };
            if !(1..=RETRIES).contains(&self.failures_in_a_row) {
                return fact;
            }
            sleep(self.retry_after * self.failures_in_a_row).await;
        }
    }
}

impl Auditor {
    /// Lists the seals from `first` to `last`, and checks that no day was skipped or sealed
    /// later than its terms allow.
    pub async fn range(&self, first: Day, last: Day, today: Day) -> Result<RangeReport, Error> {
        if !(first..first.offset(LONGEST_RANGE)).contains(&last) {
            return Err(Error::BadRange { first, last });
        }
        let (nodes, contract) = self.inspect().await;
        let mut facts = RangeFacts { contract, today, seals: Vec::new(), terms: BTreeMap::new() };
        if let Ok(edition) = facts.contract.edition {
            let days: Vec<_> = first.through(last).collect();
            let count = days.len() as u64;
            let mut reader = SealReader {
                nodes: &nodes,
                edition,
                pace: self.pace(count * (1 + u64::from(edition.has_terms()))),
                retry_after: self.nodes.settings().poll_interval,
                failures_in_a_row: 0,
            };
            self.show_progress("Reading seals", 0, count);
            if edition.has_terms() {
                facts.terms =
                    reader.terms(&facts.contract, days.iter().copied().rev().collect()).await;
            }
            for day in days {
                let mut seal = reader.read(day).await;
                if facts.terms.get(&day).is_some_and(|terms| needs_second_look(terms, day, &seal)) {
                    seal = reader.read(day).await;
                }
                facts.seals.push((day, seal));
                self.show_progress("Reading seals", facts.seals.len() as u64, count);
            }
        }
        let RangeReport { report, days } = check::range(&facts);
        Ok(RangeReport { report: self.conclude(report), days })
    }

    /// The time between reads. A request that would wait long for its place in a node's budget is
    /// refused, so more reads than one minute's budget are spread evenly.
    fn pace(&self, reads: u64) -> Duration {
        let budget = self.nodes.settings().lowest_budget();
        let exceeded = budget.filter(|per_minute| reads > u64::from(*per_minute));
        exceeded.map_or(Duration::ZERO, |per_minute| Duration::from_secs(60) / per_minute)
    }
}
