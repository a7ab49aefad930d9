//! How things stand at one moment, and the figures that follow from that.

use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::stacks::Fee;
use fairplay_io::bitcoin::Health;
use fairplay_io::board::fee;
use fairplay_protocol::{Day, Timestamp};

use crate::config::Settings;
use crate::daemon::day_cache::CachedDay;
use crate::day::{DayState, Discrepancy};
use crate::store::SealerReport;

pub struct Snapshot<'a> {
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub created_at: Timestamp,
    pub first_day: Day,
    /// Oldest first. A pending day may be missing.
    pub days: Vec<Arc<CachedDay>>,
    pub sealer: SealerReport,
    /// `None` on a replica that does not lead.
    pub sources: Option<Vec<Health>>,
    /// What is wrong with this process's replay engines.
    pub engine_trouble: Option<String>,
    pub discrepancy: Option<Discrepancy>,
}

impl Snapshot<'_> {
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &DayState> {
        self.days.iter().map(|entry| &entry.state)
    }

    pub fn state(&self, day: Day) -> Option<&DayState> {
        let found = self.days.binary_search_by_key(&day, |entry| entry.state.day());
        found.ok().map(|position| &self.days[position].state)
    }

    pub fn awaits_seed(&self) -> bool {
        self.now.day() >= self.first_day
            && !self.state(self.now.day()).is_some_and(DayState::has_begun)
    }

    /// How long after midnight today's seed was published, or has been awaited so far.
    pub fn seed_delay(&self) -> Duration {
        if self.state(self.now.day()).is_some_and(DayState::is_skipped) {
            return Duration::ZERO;
        }
        let begun = self.now.day().max(self.first_day).start();
        self.published_at().unwrap_or(self.now).since(begun.max(self.created_at))
    }

    /// The days that are over and still to be sealed, oldest first.
    pub fn unsealed(&self) -> impl Iterator<Item = Day> {
        self.first_day
            .through(self.now.day().previous())
            .filter(|day| self.state(*day).is_none_or(|s| !s.has_begun() || s.is_unsealed()))
    }

    /// What our seals cost, newest first, as far as that is known.
    pub fn fees(&self) -> impl Iterator<Item = Fee> {
        self.states().rev().flat_map(DayState::seals).filter_map(|seal| Some(seal.mined?.1))
    }

    /// How many seals the balance pays for, at the highest fee of the last seven.
    pub fn seals_funded(&self) -> Option<u64> {
        let fee = self.fees().take(7).max().map_or(fee::FALLBACK, Fee::get);
        self.sealer.balance.map(|balance| balance / fee.max(1))
    }

    fn published_at(&self) -> Option<Timestamp> {
        Some(self.state(self.now.day())?.opening()?.published_at)
    }
}
