//! When a person is needed. `config/alerts.yml` and the webhook both go by these definitions.

use std::time::Duration;

use fairplay_io::bitcoin::Health;
use fairplay_io::joined;
use fairplay_protocol::Day;

use super::snapshot::Snapshot;
use crate::day::DayState;

/// Two blocks take longer than this about once in two years.
const SEED_LATE: Duration = Duration::from_secs(90 * 60);
/// Counted from the end of the grace. It leaves room for a slow block and every fee bump.
const SEAL_OVERDUE: Duration = Duration::from_secs(3 * 3600);
/// Where the terms leave less room than that, the alert comes this long before they are broken.
const LAST_CALL: Duration = Duration::from_secs(30 * 60);
/// Two weeks' notice.
pub const LOW_FUNDS_SEALS: u64 = 14;
/// An orphaned anchor stays so for ever, but stops being news.
const ORPHAN_NEWS_DAYS: i32 = 3;
/// In poll intervals. It spans two of the publisher's looks, so one failed request is no alert.
const SOURCE_DOWN_POLLS: u32 = 90;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alert {
    SeedLate,
    SealOverdue,
    DayHeld,
    LowBalance,
    AnchorOrphaned,
    OneSourceLeft,
    EngineDown,
    ReceiptKeyRetired,
    TermsDiffer,
}

impl Alert {
    pub const ALL: [Self; 9] = [
        Self::SeedLate,
        Self::SealOverdue,
        Self::DayHeld,
        Self::LowBalance,
        Self::AnchorOrphaned,
        Self::OneSourceLeft,
        Self::EngineDown,
        Self::ReceiptKeyRetired,
        Self::TermsDiffer,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SeedLate => "seed_late",
            Self::SealOverdue => "seal_overdue",
            Self::DayHeld => "day_held",
            Self::LowBalance => "low_balance",
            Self::AnchorOrphaned => "anchor_orphaned",
            Self::OneSourceLeft => "one_source_left",
            Self::EngineDown => "engine_down",
            Self::ReceiptKeyRetired => "receipt_key_retired",
            Self::TermsDiffer => "terms_differ",
        }
    }

    /// What is wrong, if its condition holds.
    pub fn detail(self, seen: &Snapshot) -> Option<String> {
        match self {
            Self::SeedLate => seed_late(seen),
            Self::SealOverdue => seal_overdue(seen),
            Self::DayHeld => day_held(seen),
            Self::LowBalance => low_balance(seen),
            Self::AnchorOrphaned => anchor_orphaned(seen),
            Self::OneSourceLeft => one_source_left(seen),
            Self::EngineDown => seen.engine_trouble.clone(),
            Self::ReceiptKeyRetired => receipt_key_retired(seen),
            Self::TermsDiffer => seen.discrepancy.as_ref().map(ToString::to_string),
        }
    }
}

fn seed_late(seen: &Snapshot) -> Option<String> {
    let today = seen.now.day();
    (seen.awaits_seed() && seen.seed_delay() > SEED_LATE)
        .then(|| format!("{today} has no seed yet{}", because(seen, today)))
}

fn seal_overdue(seen: &Snapshot) -> Option<String> {
    // A held day has an alert of its own, and must not hide a later one that is stuck.
    let day = seen.unsealed().find(|day| seen.state(*day).is_none_or(|s| s.held().is_none()))?;
    let seal = &seen.settings.seal;
    let state = seen.state(day);
    let seal_by = state.and_then(DayState::seal_by);
    let due = seal.due(day, state.and_then(DayState::closes_at), seal_by).max(seen.created_at)
        + seal.grace;
    (seen.now.since(due) > SEAL_OVERDUE || seal_by.is_some_and(|by| by.since(seen.now) < LAST_CALL))
        .then(|| format!("{day} is not sealed yet{}", because(seen, day)))
}

fn day_held(seen: &Snapshot) -> Option<String> {
    let mut held = seen.states().filter_map(|state| Some((state.day(), state.held()?)));
    let (day, hold) = held.next()?;
    Some(match held.count() {
        0 => format!("{day} is held: {}", hold.reason),
        more => format!("{} days are held; the first is {day}: {}", more + 1, hold.reason),
    })
}

fn low_balance(seen: &Snapshot) -> Option<String> {
    let (balance, seals) = seen.sealer.balance.zip(seen.seals_funded())?;
    (seals < LOW_FUNDS_SEALS).then(|| {
        format!(
            "the sealer has {balance} µSTX, for {seals} more seals; \
             `fairplay keys` shows its address"
        )
    })
}

fn anchor_orphaned(seen: &Snapshot) -> Option<String> {
    let is_news = |state: &DayState| {
        !state.is_settled() || seen.now.day() < state.day().offset(ORPHAN_NEWS_DAYS)
    };
    let state = seen.states().rfind(|state| state.orphan().is_some() && is_news(state))?;
    Some(format!("the anchor of {} has left Bitcoin's best chain; its seed stays", state.day()))
}

fn one_source_left(seen: &Snapshot) -> Option<String> {
    let sources = seen.sources.as_ref()?;
    let settings = &seen.settings.bitcoin;
    let is_down = |source: &&Health| {
        let patience = settings.poll_interval * SOURCE_DOWN_POLLS;
        source.failing_since.is_some_and(|since| since.elapsed() >= patience)
    };
    let down: Vec<_> = sources.iter().filter(is_down).filter_map(|s| s.failure.clone()).collect();
    let left = sources.len() - down.len();
    let all = sources.len();
    (left < all && left <= settings.min_sources)
        .then(|| format!("Bitcoin sources that work: {left} of {all} ({})", joined(&down)))
}

fn receipt_key_retired(seen: &Snapshot) -> Option<String> {
    let key = seen.sealer.retired_key?;
    Some(format!(
        "the contract has retired the receipt key {key}, so its receipts for new days prove \
         nothing; `fairplay keys` shows the newer one"
    ))
}

fn because(seen: &Snapshot, day: Day) -> String {
    let note = seen.state(day).and_then(|state| state.note());
    note.map(|why| format!(": {why}")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fairplay_chain_clients::stacks::Fee;
    use fairplay_io::bitcoin::{Fault, SourceError};
    use fairplay_protocol::record::HoldKind;
    use fairplay_protocol::{Header, Timestamp};
    use tokio::time::Instant;

    use super::*;
    use crate::config::Settings;
    use crate::daemon::day_cache::CachedDay;
    use crate::day::{Orphan, tests as days};
    use crate::store::SealerReport;

    fn day(n: i32) -> Day {
        "2026-03-01".parse::<Day>().unwrap().offset(n)
    }

    fn at(n: i32, minutes: u64) -> Timestamp {
        day(n).start() + Duration::from_secs(60 * minutes)
    }

    fn settled(n: i32, fee: u64) -> DayState {
        days::settled(day(n), Fee::new(fee))
    }

    fn snapshot<'a>(settings: &'a Settings, now: Timestamp, days: &[DayState]) -> Snapshot<'a> {
        let entry =
            |state: &DayState| Arc::new(CachedDay { state: state.clone(), json: "".into() });
        Snapshot {
            settings,
            now,
            created_at: at(0, 600),
            first_day: day(0),
            days: days.iter().map(entry).collect(),
            sealer: SealerReport::default(),
            sources: None,
            engine_trouble: None,
            discrepancy: None,
        }
    }

    fn detail(alert: Alert, now: Timestamp, days: &[DayState]) -> Option<String> {
        alert.detail(&snapshot(&Settings::default(), now, days))
    }

    #[test]
    fn a_seed_is_late_from_midnight_or_from_init() {
        let late = |now| detail(Alert::SeedLate, now, &[]).is_some();
        let times = [at(-1, 600), at(0, 690), at(0, 691), at(1, 90), at(1, 91)];
        assert_eq!(times.map(late), [false, false, true, false, true]);
    }

    #[test]
    fn a_held_day_neither_is_overdue_nor_hides_one_that_is() {
        let mut held = days::open(day(1));
        held.hold(days::hold(HoldKind::Restored)).unwrap();
        let days = [settled(0, 1), held];
        assert_eq!(detail(Alert::SealOverdue, at(3, 200), &days), None);
        let overdue = detail(Alert::SealOverdue, at(3, 201), &days);
        assert_eq!(overdue.unwrap(), "2026-03-03 is not sealed yet");
        assert_eq!(
            detail(Alert::DayHeld, at(3, 0), &days).unwrap(),
            "2026-03-02 is held: Restored"
        );
    }

    #[test]
    fn a_balance_is_judged_by_recent_fees() {
        let fees = [900_000, 100, 50_000, 100, 100, 100, 100, 100];
        let days: Vec<_> = (0..).zip(fees).map(|(n, fee)| settled(n, fee)).collect();
        let settings = Settings::default();
        let mut seen = snapshot(&settings, at(8, 0), &days);
        let low = [None, Some(699_999), Some(700_000)].map(|balance| {
            seen.sealer.balance = balance;
            Alert::LowBalance.detail(&seen).is_some()
        });
        assert_eq!(low, [false, true, false]);
    }

    #[test]
    fn an_orphaned_anchor_stops_being_news() {
        let header: Header = "00".repeat(80).parse().unwrap();
        let orphan = Some(Orphan { header, replacement: header });
        let mut days = [settled(0, 1)];
        days[0].watch_anchor(orphan, true).unwrap();
        let fires = |now| detail(Alert::AnchorOrphaned, now, &days).is_some();
        assert_eq!([at(2, 1439), at(3, 0)].map(fires), [true, false]);
    }

    #[test]
    fn one_source_is_left_once_the_others_have_been_failing_for_a_while() {
        let mut settings = Settings::default();
        settings.bitcoin.poll_interval = Duration::from_millis(500);
        let source = |seconds: &Option<u64>| Health {
            name: "source".into(),
            failure: seconds
                .map(|_| SourceError::Unusable { name: "source".into(), fault: Fault::Slow }),
            failing_since: seconds.map(|seconds| Instant::now() - Duration::from_secs(seconds)),
            tip: None,
            requests: 1,
        };
        let fires = |failing: &[Option<u64>]| {
            let sources = Some(failing.iter().map(source).collect());
            let seen = Snapshot { sources, ..snapshot(&settings, at(0, 0), &[]) };
            Alert::OneSourceLeft.detail(&seen).is_some()
        };
        assert!(fires(&[None, Some(45)]) && fires(&[Some(45)]));
        assert!(!fires(&[None, Some(0)]) && !fires(&[None]) && !fires(&[None, None, Some(45)]));
    }
}
