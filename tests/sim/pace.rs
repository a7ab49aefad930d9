//! How much the daemon asks and how soon it acts, at the default settings.
//!
//! The budgets themselves are checked on every request, in every life.

use std::sync::Arc;
use std::time::Duration;

use fairplay_protocol::Day;
use tokio::time::sleep;

use crate::bitcoin;
use crate::faults::{Episode, Fault, Place};
use crate::life::{in_world, live_well};
use crate::process::{Machine, finder};
use crate::scenario::Scenario;
use crate::world::{DAY, HOUR, World};

fn requests(world: &World, place: Place, from: u64, until: u64) -> usize {
    world
        .checker
        .requests
        .iter()
        .filter(|(to, at)| *to == place && (from..until).contains(at))
        .count()
}

/// The seconds from the last confirmation of `day`'s anchor to its seed.
fn delay(world: &World, day: Day) -> u64 {
    let (_, confirmed) = bitcoin::anchor(&world.bitcoin.best, day, 2).unwrap();
    world.checker.days[&day].opening().unwrap().published_at.get() - confirmed
}

#[test]
fn the_seed_is_out_within_one_poll_and_an_idle_daemon_asks_little() {
    let scenario = Scenario::calm(1, 3);
    live_well(&scenario, |world| {
        for day in scenario.first_day.next().through(scenario.last_day.next()) {
            assert!(delay(world, day) <= 10, "{day} took {} s", delay(world, day));
        }
        for hour in 4..24 {
            let from = scenario.last_day.start().get() + hour * HOUR;
            let asked =
                [Place::Source, Place::Node].map(|place| requests(world, place, from, from + HOUR));
            assert!(asked[0] <= 18 && asked[1] <= 78, "{asked:?} requests in hour {hour}");
        }
    });
}

#[test]
fn one_bad_source_costs_the_seed_two_seconds_at_most() {
    for fault in [
        Fault::SourceSlow,
        Fault::SourceHangs,
        Fault::Withholds,
        Fault::ChangesTimes,
        Fault::TipFrozen,
    ] {
        let mut scenario = Scenario::calm(2, 1);
        let day = scenario.first_day.next();
        let midnight = day.start().get();
        scenario.episodes =
            vec![Episode::new(fault, Some(0), midnight - HOUR, midnight + 2 * HOUR)];
        let delay = live_well(&scenario, |world| delay(world, day));
        assert!(delay <= 12, "{fault:?} delayed the seed by {delay} s");
    }
}

#[test]
fn a_long_dispute_is_polled_evenly_within_the_budget() {
    let mut scenario = Scenario::calm(3, 1);
    let day = scenario.first_day.next();
    let (midnight, end) = (day.start().get(), day.start().get() + 4 * HOUR);
    scenario.episodes = vec![Episode::new(Fault::WrongHeights, Some(1), midnight - HOUR, end)];
    live_well(&scenario, |world| {
        let published = world.checker.days[&day].opening().unwrap().published_at.get();
        assert!((end..end + 60).contains(&published), "{} s after midnight", published - midnight);
        for from in (midnight..end).step_by(120) {
            assert!(
                requests(world, Place::Source, from, from + 120) > 0,
                "silent at {}",
                from - midnight
            );
        }
    });
}

#[test]
fn thirty_days_are_caught_up_within_the_budgets() {
    let mut scenario = Scenario::calm(4, 30);
    let (start, back) = (scenario.start(), scenario.start() + 30 * DAY);
    scenario.episodes = vec![Episode::new(Fault::Outage, None, start + 2 * HOUR, back)];
    live_well(&scenario, |world| {
        for day in scenario.first_day.next().through(scenario.last_day) {
            assert!(world.stacks.record(day, back + HOUR).is_some(), "{day} took over an hour");
        }
    });
}

#[test]
fn a_block_that_every_list_leaves_out_is_fetched_at_once() {
    let mut scenario = Scenario::calm(5, 1);
    let day = scenario.first_day.next();
    let midnight = day.start().get();
    scenario.episodes =
        vec![Episode::new(Fault::Omits, None, midnight - HOUR, midnight + 2 * HOUR)];
    let delay = live_well(&scenario, |world| delay(world, day));
    assert!(delay <= 12, "the seed took {delay} s");
}

#[test]
fn a_seal_that_waits_for_funds_is_polled_at_the_idle_rate() {
    let mut scenario = Scenario::calm(10, 3);
    let broke = scenario.last_day.start().get() - DAY - HOUR;
    scenario.episodes = vec![Episode::new(Fault::NoFunds, None, broke, broke + 2 * DAY)];
    let asked = live_well(&scenario, |world| {
        requests(world, Place::Node, broke + 12 * HOUR, broke + 36 * HOUR)
    });
    assert!(asked <= 3000, "{asked} requests in a day");
}

/// A source's remembered block times fill up after some 200 days, and are then forgotten.
#[test]
fn years_of_days_are_found_one_after_another() {
    let mut scenario = Scenario::calm(11, 1095);
    // As with a quick node of one's own, many days are found within one poll, from one tip.
    scenario.settings.bitcoin.poll_interval = Duration::from_secs(30 * DAY);
    in_world(&scenario, async |world, file| {
        sleep(Duration::from_secs(1096 * DAY)).await;
        let machine = Machine::new(&world, &scenario.settings, &file, &Arc::default()).unwrap();
        let finder = finder(&world, &scenario.settings, &machine.pulse);
        for day in scenario.first_day.through(scenario.last_day) {
            let found = finder.require_anchor(day).await.unwrap();
            assert!(found.value.anchor.time >= day.start() && found.sources.len() == 2, "{day}");
            sleep(Duration::from_secs(120)).await;
        }
    });
}

#[test]
fn an_owners_command_ends_the_idle_rate() {
    let mut scenario = Scenario::calm(13, 2);
    // Another process's write is noticed only when a nap ends.
    scenario.longest_nap = Duration::from_secs(30);
    let day = scenario.last_day;
    let midnight = day.end().get();
    let (from, until) = (midnight + 2 * HOUR, midnight + 2 * HOUR + 120);
    scenario.episodes = vec![
        Episode::new(Fault::KeyRevoked, None, midnight, until),
        Episode::new(Fault::OwnerCommand, None, from, until),
    ];
    live_well(&scenario, |world| {
        assert!(world.stacks.record(day, until + 90).is_some());
    });
}
