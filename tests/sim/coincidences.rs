//! Faults that meet in about one life in a thousand.
//!
//! They are scripted, because any change to the simulation gives a drawn seed another life.

use std::time::Duration;

use crate::faults::{Episode, Fault};
use crate::life::live_well;
use crate::scenario::Scenario;
use crate::world::{DAY, HOUR, MINUTE};

/// The watch looks at one anchor each time that the daemon is up, and a new anchor comes each day.
/// If the newer ones always went first, the orphaned one would never be looked at.
#[test]
fn an_orphaned_anchor_is_disclosed_however_often_the_daemon_restarts() {
    let mut scenario = Scenario::calm(6, 10);
    scenario.settings.bitcoin.poll_interval = Duration::from_secs(15 * MINUTE);
    scenario.settings.bitcoin.confirmations = 1;
    scenario.settings.stacks.poll_interval = Duration::from_secs(10 * MINUTE);
    scenario.settings.seal.grace = Duration::ZERO;
    let day = scenario.first_day.offset(3);
    let midnight = day.start().get();
    let stale = Episode::new(Fault::StaleAfterPublication, None, midnight - HOUR, midnight + HOUR);
    scenario.episodes = vec![stale];
    for down in (0..7).map(|days| midnight + days * DAY + 3 * HOUR) {
        scenario.episodes.push(Episode::new(Fault::Outage, None, down, down + 23 * HOUR));
    }
    let disclosed = live_well(&scenario, |world| world.checker.disclosed[&day]);
    assert!(disclosed < midnight + 2 * DAY, "it took {} hours", (disclosed - midnight) / HOUR);
}

/// The key is revoked after the seal has aborted, and before the daemon looks for the cause. The
/// contract then refuses a dry run, but not for the reason that the seal failed.
#[test]
fn a_later_refusal_is_not_taken_for_the_cause_of_an_abort() {
    let mut scenario = Scenario::calm(7, 2);
    scenario.settings.stacks.poll_interval = Duration::from_secs(20 * MINUTE);
    scenario.settings.seal.schedule = "0 3 * * *".parse().unwrap();
    scenario.settings.seal.grace = Duration::ZERO;
    let due = scenario.last_day.end().get() + 3 * HOUR;
    scenario.episodes = vec![
        Episode::new(Fault::Abort, None, due, due + 4 * HOUR),
        Episode::new(Fault::KeyRevoked, None, due + 35 * MINUTE, due + 2 * HOUR),
    ];
    live_well(&scenario, |world| {
        assert!(world.env.weather.has_struck(&[Fault::KeyRevoked]));
        assert!(world.checker.holds.contains("Aborted"));
    });
}
