//! Where recent days stand, read straight from the database.

use std::collections::BTreeSet;

use fairplay_protocol::Day;
use fairplay_protocol::record::DayRecord;
use fairplay_protocol::seal::Status;

use crate::day::DayState;
use crate::store::{Result, SealerReport, Store};

pub struct Overview {
    /// Newest first.
    pub days: Vec<DayRecord>,
    pub sealer: SealerReport,
    /// Why the last alert did not arrive, if it did not.
    pub webhook: Option<String>,
}

/// The last `count` days up to `today`, and every other day that is still to be sealed.
pub fn overview(store: &Store, today: Day, count: usize) -> Result<Overview> {
    let installation = store.installation()?;
    let mut days: BTreeSet<_> = installation.first_day.through(today).rev().take(count).collect();
    let is_waiting = |state: &&DayState| state.status() == Status::Pending || state.is_unsealed();
    days.extend(store.unsettled_days()?.iter().filter(is_waiting).map(DayState::day));
    let record = |day| Ok(store.day(day)?.record(&installation.board));
    let days = days.into_iter().rev().map(record).collect::<Result<_>>()?;
    Ok(Overview { days, sealer: store.sealer_report()?, webhook: store.webhook_problem()? })
}
