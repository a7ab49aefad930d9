//! Scripted lives in which terms change while Stacks is away, or the database is replaced.

use std::time::Duration;

use fairplay_protocol::Day;

use crate::faults::{Episode, Fault, Step};
use crate::life::live_well;
use crate::scenario::Scenario;
use crate::world::{DAY, HOUR, MINUTE, World};

/// Its offer is for the next day, and can be played.
const ROLL: u64 = 4;

/// A calm life, the day whose terms are to change, and noon of the day before.
fn life() -> (Scenario, Day, u64) {
    let mut scenario = Scenario::calm(20, 5);
    scenario.settings.stacks.poll_interval = Duration::from_secs(MINUTE);
    let day = scenario.first_day.offset(3);
    (scenario, day, day.start().get() - 12 * HOUR)
}

fn announces(fault: Fault, at: u64) -> Episode {
    Episode { roll: ROLL, ..Episode::new(fault, None, at, at + 30 * MINUTE) }
}

fn outage(from: u64, day: Day) -> Episode {
    Episode::new(Fault::NodeDown, None, from, day.start().get() + 8 * HOUR)
}

/// Whether `day` has the new terms, and whether its seed came out before the outage ended.
fn outcome(world: &World, day: Day) -> (bool, bool) {
    let opening = world.checker.days[&day].opening().unwrap();
    let is_prompt = opening.published_at.get() < day.start().get() + 8 * HOUR;
    (opening.game.id.as_str() == format!("announced/{ROLL}"), is_prompt)
}

#[test]
fn an_outage_delays_no_seed_and_a_restart_in_it_forgets_no_terms() {
    for fault in [Fault::Announces, Fault::WalletAnnounces] {
        let (mut scenario, day, noon) = life();
        let edited = Episode::new(Fault::GameEdited, None, noon + 9 * HOUR, noon + 9 * HOUR + 1);
        scenario.episodes = vec![announces(fault, noon), outage(noon + 2 * HOUR, day), edited];
        live_well(&scenario, |world| assert_eq!(outcome(world, day), (true, true), "{fault:?}"));
    }
}

#[test]
fn an_announcement_whose_command_died_makes_the_day_wait_for_a_node() {
    for is_mined in [true, false] {
        let (mut scenario, day, noon) = life();
        // No daemon is there to read the outcome before the outage, or to be struck by the crash.
        scenario.episodes = vec![
            Episode::new(Fault::Outage, None, noon - HOUR, noon + 2 * HOUR),
            Episode {
                step: Step::Broadcast,
                ..Episode::new(Fault::Crash, None, noon, noon + HOUR)
            },
            announces(Fault::Announces, noon),
            outage(noon + HOUR, day),
        ];
        let vanishes = Episode::new(Fault::TransactionVanishes, None, noon, noon + HOUR);
        scenario.episodes.extend((!is_mined).then_some(vanishes));
        live_well(&scenario, |world| {
            assert!(world.env.weather.has_struck(&[Fault::Crash]));
            assert_eq!(outcome(world, day), (is_mined, false));
        });
    }
}

#[test]
fn a_backup_from_before_an_announcement_opens_no_day_with_its_old_terms() {
    let (mut scenario, day, noon) = life();
    scenario.episodes = vec![
        Episode::new(Fault::Restore, None, noon - HOUR, noon + 3 * HOUR),
        announces(Fault::Announces, noon),
        outage(noon + 2 * HOUR, day),
    ];
    live_well(&scenario, |world| assert_eq!(outcome(world, day), (true, false)));
}

#[test]
fn a_daemon_that_was_away_reads_the_board_before_it_opens_a_day() {
    for away in [Fault::Outage, Fault::Suspended] {
        let (mut scenario, day, noon) = life();
        let away = Episode::new(away, None, noon - HOUR, noon + DAY);
        scenario.episodes = vec![away, announces(Fault::WalletAnnounces, noon)];
        live_well(&scenario, |world| assert!(outcome(world, day).0));
    }
}

#[test]
fn a_day_without_play_keeps_neither_neighbour_from_its_seal() {
    let (unreadable, ended) = (13, 2);
    for roll in [unreadable, ended] {
        let (mut scenario, day, noon) = life();
        scenario.episodes = vec![Episode { roll, ..announces(Fault::WalletAnnounces, noon) }];
        live_well(&scenario, |world| {
            let is_sealed = |day| world.stacks.record(day, world.env.now).is_some();
            assert_eq!([day.previous(), day, day.next()].map(is_sealed), [true, false, true]);
        });
    }
}
