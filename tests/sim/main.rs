//! The production cycle, intake and store, against modelled chains on a virtual clock.
//!
//! A seed decides all of one life: its settings, its blocks and its faults. See
//! `docs/reliability.md`.

mod announcements;
mod audit;
mod bitcoin;
mod checker;
mod coincidences;
mod command;
mod duels;
mod engine;
mod faults;
mod game;
mod life;
mod link;
mod log;
mod operator;
mod pace;
mod process;
mod scenario;
mod stacks;
mod terms;
mod world;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::Mutex;
use std::{env, panic, thread};

use faults::{Fault, Step, Tally};
use scenario::Scenario;
use world::DAY;

#[derive(Debug, Default, PartialEq)]
struct Report {
    days: u64,
    days_with_terms: u64,
    audits: audit::Verdicts,
    struck: Tally,
    holds: BTreeSet<String>,
    history: u64,
    violations: Vec<String>,
}

fn simulate(seed: u64) -> Report {
    let live = || {
        let (mut report, histories) = life::live(&Scenario::draw(seed), |shared| {
            let (history, mut world) = (shared.history(), shared.get());
            let whole = audit::History::of(&world, world.env.scenario.first_day);
            let histories: Vec<_> = world.glimpse.take().into_iter().chain([whole]).collect();
            let report = Report {
                audits: audit::Verdicts::default(),
                days: (world.env.now - world.env.scenario.start()) / DAY,
                days_with_terms: world.checker.days_with_terms,
                struck: world.env.weather.struck.clone(),
                holds: world.checker.holds.clone(),
                history,
                violations: world.env.violation.iter().cloned().collect(),
            };
            (report, histories)
        });
        if report.violations.is_empty() {
            let judge = |history| audit::judge_honest(history, &mut report.audits).err();
            report.violations.extend(histories.into_iter().find_map(judge));
        }
        report
    };
    let mut report = panic::catch_unwind(live)
        .unwrap_or_else(|_| Report { violations: vec!["it panicked".into()], ..Report::default() });
    for violation in &mut report.violations {
        *violation = format!("seed {seed} {violation}\n  Replay it with `make replay SEED={seed}`");
    }
    report
}

/// Lives one seed after another on every core, until `days` have passed or a few lives have failed.
fn campaign(first_seed: u64, days: u64) {
    let shared = Mutex::new((first_seed, Report::default()));
    let next_seed = || {
        let (seed, total) = &mut *shared.lock().unwrap();
        (total.days < days && total.violations.len() < 10)
            .then(|| std::mem::replace(seed, *seed + 1))
    };
    let work = || {
        while let Some(seed) = next_seed() {
            let (report, total) = (simulate(seed), &mut shared.lock().unwrap().1);
            total.days += report.days;
            total.days_with_terms += report.days_with_terms;
            total.audits.add(&report.audits);
            total.holds.extend(report.holds);
            report.violations.iter().for_each(|violation| println!("{violation}"));
            total.violations.extend(report.violations);
            for (fault, count) in report.struck {
                *total.struck.entry(fault).or_default() += count;
            }
        }
    };
    on_every_core(work);

    let (end, total) = shared.into_inner().unwrap();
    println!("{} days in the lives {first_seed}..{end}", total.days);
    println!("{} of them opened with announced terms", total.days_with_terms);
    println!("Their audits: {:?}", total.audits);
    assert!(total.violations.is_empty(), "{} lives failed", total.violations.len());
    assert!(total.days_with_terms > days / 4);
    assert!(total.audits.passed > days && total.audits.rightly_blamed > 0);
    let variants = |&fault: &Fault| match fault {
        Fault::Crash | Fault::Paused => Step::ALL.map(|step| (fault, Some(step))).to_vec(),
        _ => vec![(fault, None)],
    };
    let missed: Vec<_> = Fault::ALL
        .iter()
        .flat_map(variants)
        .filter(|key| !total.struck.contains_key(key))
        .collect();
    assert!(missed.is_empty(), "these faults never had an effect: {missed:?}");
    assert_eq!(total.holds.len(), 5, "only these holds were reached: {:?}", total.holds);
}

fn on_every_core(work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(&work);
        }
    });
}

fn seed_from_environment() -> Option<u64> {
    env::var("SEED")
        .ok()
        .filter(|seed| !seed.is_empty())
        .map(|seed| seed.parse().expect("SEED is a number"))
}

#[test]
fn the_invariants_hold_for_2000_days() {
    campaign(0, 2000);
}

/// Coincidences too rare for 2,000 days.
#[test]
fn rare_lives_end_without_a_needless_hold() {
    let woken_a_day_later = [1396, 1690, 1709, 1765, 2772];
    let woken_after_a_reset = [2146, 2353, 2451, 15_900_731];
    let (sealed_across_a_reset, conflict_ended_by_a_reset) = (2614, 1838);
    let (late_for_a_restored_day, reset_never_stored) = (15_122_936, 16_001_780);
    let others = [
        sealed_across_a_reset,
        conflict_ended_by_a_reset,
        late_for_a_restored_day,
        reset_never_stored,
    ];
    let duels_or_runs_that_a_lost_database_misses = [16_000_035, 16_000_753, 16_001_024];
    for seed in [
        &woken_a_day_later[..],
        &woken_after_a_reset,
        &others,
        &duels_or_runs_that_a_lost_database_misses,
    ]
    .concat()
    {
        assert_eq!(simulate(seed).violations, [""; 0]);
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in [1, 2] {
        assert_eq!(simulate(seed), simulate(seed));
    }
}

#[test]
#[ignore = "run by `make soak`"]
fn soak() {
    campaign(seed_from_environment().unwrap_or(1000), 36_500);
}

#[test]
#[ignore = "run by `make replay SEED=N`"]
fn replay() {
    log::print();
    let report = simulate(seed_from_environment().expect("SEED names the life to replay"));
    assert!(report.violations.is_empty(), "\n{}", report.violations.join("\n"));
}
