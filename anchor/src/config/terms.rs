//! The terms that the settings would give a day.

use std::time::Duration;

use fairplay_io::board::LONGEST_TERMS;
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Digest, Game, Timestamp};
use humantime::format_duration;

use super::{Seal, Settings};

/// A run that arrives in the last second may still have to be replayed and stored.
const LAST_RUNS: Duration = Duration::from_secs(60);
/// The least that must be left for the next day's block and for mining the seal.
const SEALING: Duration = Duration::from_secs(3600);

/// Why the settings must not be announced.
#[derive(Debug, thiserror::Error)]
pub enum Unannounceable {
    #[error("game.id is too long: a day's terms may have {LONGEST_TERMS} characters in all")]
    TooLong,
    #[error(
        "seal.within must be at least {}: under seal.schedule, seal.grace and rules.closes_after, \
         a seal may take that long",
        format_duration(*.0)
    )]
    TooSoon(Duration),
}

impl Settings {
    /// `engine` is the hash of the file of `game.engine` or `game.engine_module`.
    pub fn terms(&self, engine: Option<Digest>) -> Terms {
        let mut terms =
            Terms::new(Game { id: self.game.id.clone(), salts: self.game.salts(), engine });
        terms.first_run_only = self.rules.first_run_only;
        terms.closes_after = self.rules.closes_after;
        terms.seal_within = self.seal.within;
        terms
    }
}

impl Seal {
    /// When `day` stops taking runs, if there is no outage. A promise to seal it by `seal_by` goes
    /// before the schedule.
    pub fn due(
        &self,
        day: Day,
        closes_at: Option<Timestamp>,
        seal_by: Option<Timestamp>,
    ) -> Timestamp {
        let fires = self.schedule.next(day.end());
        let latest = seal_by.map_or(fires, |seal_by| seal_by - self.grace - SEALING);
        fires.min(latest).max(closes_at.map_or(day.end(), |closes_at| closes_at + LAST_RUNS))
    }

    /// Fails if the contract would refuse `terms`, or if they leave too little time for these
    /// settings on some day within a year of `today`.
    pub fn can_promise(&self, terms: &Terms, today: Day) -> Result<(), Unannounceable> {
        if terms.to_string().chars().count() > LONGEST_TERMS {
            return Err(Unannounceable::TooLong);
        }
        let wait = |day: Day| self.due(day, terms.closes_at(day), None).since(day.end());
        let longest = today.through(today.offset(366)).map(wait).max().unwrap_or_default();
        let needed = longest.saturating_add(self.grace).saturating_add(SEALING);
        if terms.seal_within < needed { Err(Unannounceable::TooSoon(needed)) } else { Ok(()) }
    }
}
