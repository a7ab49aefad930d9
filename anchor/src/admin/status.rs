//! Where recent days stand, read straight from the database.

use std::collections::BTreeSet;

use fairplay_protocol::Day;
use fairplay_protocol::record::DayRecord;
use fairplay_protocol::seal::Status;
use fairplay_protocol::terms::Announcement;

use crate::config::Settings;
use crate::daemon::intake::Engines;
use crate::day::{DayState, Discrepancy};
use crate::store::{Result, SealerReport, Store};

pub struct Overview {
    /// Newest first.
    pub days: Vec<DayRecord>,
    pub sealer: SealerReport,
    /// Why the last alert did not arrive, if it did not.
    pub webhook: Option<String>,
    /// The newest announcement, as far as the daemon knows.
    pub announced: Option<Announcement>,
    pub discrepancy: Option<Discrepancy>,
}

/// The last `count` days up to `today`, and every other day that is still to be sealed.
pub fn overview(store: &Store, settings: &Settings, today: Day, count: usize) -> Result<Overview> {
    let installation = store.installation()?;
    let mut days: BTreeSet<_> = installation.first_day.through(today).rev().take(count).collect();
    let is_waiting = |state: &&DayState| state.status() == Status::Pending || state.is_unsealed();
    days.extend(store.unsettled_days()?.iter().filter(is_waiting).map(DayState::day));
    let record = |day| Ok(store.day(day)?.record(&installation.board));
    let days = days.into_iter().rev().map(record).collect::<Result<_>>()?;
    let known = store.known_terms()?;
    // `doctor` reports an engine that cannot be read.
    let mut engines = Engines::new(&settings.game, &settings.folder).ok();
    if let Some(engines) = &mut engines {
        engines.add_earlier_modules(store, &settings.game)?;
    }
    Ok(Overview {
        days,
        sealer: store.sealer_report()?,
        webhook: store.webhook_problem()?,
        announced: known.timeline().and_then(|timeline| timeline.newest().cloned()),
        discrepancy: engines.and_then(|engines| engines.discrepancy(&known, settings, today)),
    })
}
