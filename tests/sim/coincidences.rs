//! Faults that meet in about one life in a thousand.
//!
//! They are scripted, because any change to the simulation gives a drawn seed another life.

use std::time::Duration;

use fairplay_protocol::board::Edition;

use crate::faults::{Episode, Fault, Step};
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

/// Each starts while the other's transaction is pending, and offers less, as much or more.
#[test]
fn a_command_and_a_seal_take_turns_and_both_succeed() {
    for (start, roll) in [0, 20, 40].into_iter().flat_map(|start| [0, 2, 4].map(|r| (start, r))) {
        let mut scenario = Scenario::calm(8, 2);
        scenario.has_indexer = false;
        scenario.settings.stacks.poll_interval = Duration::from_secs(MINUTE);
        scenario.settings.seal.schedule = "15 3 * * *".parse().unwrap();
        let three = scenario.last_day.start().get() + 3 * HOUR;
        let from = three + start * MINUTE;
        scenario.episodes = vec![
            Episode { roll: 9, ..Episode::new(Fault::Congestion, None, three, three + HOUR) },
            Episode { roll, ..Episode::new(Fault::OwnerCommand, None, from, from + 3 * HOUR) },
        ];
        live_well(&scenario, |world| assert_eq!(world.checker.commands_done, 1, "{start} {roll}"));
    }
}

/// The copy freezes its own last day with the very record that the chain has, since nobody played
/// after the copy was made. Only the day after that one has lost runs, and it is not sealed yet.
/// The daemon may also be restarted after that freeze, and before any node has answered.
#[test]
fn an_old_database_is_noticed_although_it_arrives_at_the_sealed_record() {
    for restarts in [false, true] {
        let mut scenario = Scenario::calm(10, 5);
        scenario.settings.stacks.poll_interval = Duration::from_secs(10 * MINUTE);
        scenario.settings.seal.schedule = "0 3 * * *".parse().unwrap();
        let copied = scenario.first_day.end().get() + 2 * HOUR;
        let replaced = copied + DAY + 12 * HOUR;
        scenario.episodes = vec![
            Episode::new(Fault::OldDatabase, None, copied, replaced),
            Episode::new(Fault::NodeDown, None, copied + DAY - 2 * HOUR, replaced + 3 * HOUR),
        ];
        let down = replaced + 2 * HOUR;
        scenario
            .episodes
            .extend(restarts.then(|| Episode::new(Fault::Outage, None, down, down + 1)));
        live_well(&scenario, |world| {
            assert!(world.env.weather.has_struck(&[Fault::OldDatabase]));
            assert!(world.checker.holds.contains("Restored"));
        });
    }
}

/// A process stops in the middle of a poll, and wakes a day later, when its node is catching up.
/// The nonce that it then reads has sealed the day before, for the very fee that it would offer.
#[test]
fn a_process_that_wakes_beside_a_lagging_node_signs_nothing() {
    // The pause is drawn, and in about one life in eight it ends at the right moment.
    for seed in 0..12 {
        let mut scenario = Scenario::calm(seed, 3);
        // On the other editions, a node that is so far behind already refuses the dry run.
        scenario.edition = Edition::FourFunction;
        scenario.has_indexer = false;
        scenario.settings.stacks.poll_interval = Duration::from_secs(20 * MINUTE);
        scenario.settings.seal.schedule = "0 3 * * *".parse().unwrap();
        scenario.settings.seal.grace = Duration::ZERO;
        let due = scenario.first_day.end().get() + 3 * HOUR;
        let pause = Episode::new(Fault::Paused, None, due, due + HOUR);
        scenario.episodes = vec![
            Episode::new(Fault::Outage, None, due - MINUTE, due + 1),
            Episode { step: Step::ChainRead, ..pause },
            Episode::new(Fault::NodeCatchesUp, None, due + DAY - 4 * HOUR, due + DAY + 3 * HOUR),
        ];
        live_well(&scenario, |world| {
            assert!(world.env.weather.has_struck(&[Fault::Paused]));
            assert!(world.checker.holds.is_empty());
        });
    }
}

#[test]
fn a_node_that_catches_up_holds_no_day() {
    let mut scenario = Scenario::calm(9, 6);
    scenario.settings.stacks.poll_interval = Duration::from_secs(MINUTE);
    let from = scenario.last_day.start().get() - 6 * HOUR;
    scenario.episodes = vec![Episode::new(Fault::NodeCatchesUp, None, from, from + DAY)];
    live_well(&scenario, |world| assert!(world.checker.holds.is_empty()));
}

#[test]
fn one_failed_read_holds_no_day() {
    for seed in 0..8 {
        let mut scenario = Scenario::calm(seed, 2);
        scenario.settings.stacks.poll_interval = Duration::from_secs(10 * MINUTE);
        let from = scenario.last_day.start().get();
        scenario.episodes = vec![Episode::new(Fault::ReadFailsOnce, None, from, from + 2 * DAY)];
        live_well(&scenario, |world| {
            assert!(world.env.weather.has_struck(&[Fault::ReadFailsOnce]));
        });
    }
}

#[test]
fn a_day_stays_open_while_its_engine_is_down_in_any_way() {
    for roll in 0..3 {
        let mut scenario = Scenario::calm(12, 2);
        scenario.has_engine = true;
        scenario.settings.stacks.poll_interval = Duration::from_secs(10 * MINUTE);
        let (day, midnight) = (scenario.last_day, scenario.last_day.end().get());
        let dies = Episode::new(Fault::EngineDies, None, midnight - HOUR, midnight + 3 * HOUR);
        scenario.episodes = vec![Episode { roll, ..dies }];
        live_well(&scenario, |world| {
            assert!(world.env.weather.has_struck(&[Fault::EngineDies]));
            assert!(world.stacks.record(day, dies.until).is_none());
        });
    }
}
