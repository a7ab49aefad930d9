//! An operator who takes an honest history and changes one thing. Then a watcher audits the day,
//! and so does everyone who holds a receipt for it.
//!
//! 1. If the seed, a place, a duel's dice or the seal has changed, not all of them pass.
//! 2. If anyone could have told that lie, none of them blames the operator for it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use fairplay_audit::{Blame, Report, Verdict};
use fairplay_protocol::board::Edition;
use fastrand::Rng;

use super::book::Book;
use super::lies::{Cover, Lie, Target};
use super::stage::Stage;
use super::{History, on_virtual_clock};
use crate::scenario::Scenario;
use crate::{life, on_every_core, seed_from_environment};

const LIES_PER_HISTORY: u64 = 200;

/// How many lies of each kind have changed the outcome, and so had to be caught.
type Caught = BTreeMap<(Target, Cover), u64>;

/// A week without faults, on a board with terms.
pub fn honest_history(seed: u64, days: i32) -> History {
    let mut scenario = Scenario::draw(seed);
    (scenario.edition, scenario.last_day) = (Edition::Second, scenario.first_day.offset(days - 1));
    scenario.episodes.clear();
    scenario.settings.rules.first_run_only = seed.is_multiple_of(3);
    // The first day began before the board was deployed, and has no terms.
    life::live_well(&scenario, |world| History::of(world, scenario.first_day.next()))
}

async fn lie_about(seed: u64, history: &History, caught: &Mutex<Caught>) -> Result<u64, String> {
    let stage = Stage::new(history.scene.clone());
    let auditor = stage.auditor();
    let passes = |reports: &[Report]| reports.iter().all(|it| it.verdict() == Verdict::Pass);
    let mut books = Vec::new();
    for &day in &history.days {
        if history.receipts.contains_key(&day) && passes(&history.audits(&auditor, day).await) {
            books.extend(Book::read(&history.scene, day));
        }
    }
    let rng = &mut Rng::with_seed(seed);
    for number in 0..LIES_PER_HISTORY {
        let Some(honest) = rng.choice(&books) else { return Ok(0) };
        let mut book = honest.clone();
        let lie = Lie::tell(rng, &mut book, &history.scene.bitcoin);
        book.publish(&mut stage.scene());
        let reports = history.audits(&auditor, book.day).await;
        honest.publish(&mut stage.scene());

        let broken =
            |how: &str| Err(format!("seed {seed}, lie {number} about {}, {lie}: {how}", book.day));
        if book.outcome().differs_from(&honest.outcome()) || lie.target == Target::Seal {
            if passes(&reports) {
                return broken("every audit passes");
            }
            *caught.lock().unwrap().entry((lie.target, lie.cover)).or_default() += 1;
        }
        // On his own site, though, he does answer for a false file.
        let mut checks =
            reports.iter().flat_map(Report::checks).filter(|check| check.name != "answers");
        if let (false, Some(check)) =
            (lie.needs_a_key(), checks.find(|it| it.blames == Some(Blame::Operator)))
        {
            return broken(&format!(
                "anyone could have told it, and it accuses the operator: {check:?}"
            ));
        }
    }
    Ok(LIES_PER_HISTORY)
}

fn campaign(first_seed: u64, lies: u64) {
    let (next_seed, told) = (AtomicU64::new(first_seed), AtomicU64::new(0));
    let (caught, failures) = (Mutex::default(), Mutex::new(Vec::new()));
    on_every_core(|| {
        while told.load(Ordering::Relaxed) < lies && failures.lock().unwrap().len() < 10 {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            match on_virtual_clock(lie_about(seed, &honest_history(seed, 7), &caught)) {
                Ok(count) => _ = told.fetch_add(count, Ordering::Relaxed),
                Err(why) => failures.lock().unwrap().push(why),
            }
        }
    });
    let caught: Caught = caught.into_inner().unwrap();
    let (told, changed) = (told.into_inner(), caught.values().sum::<u64>());
    println!(
        "{told} lies from the seeds {first_seed}..{next_seed:?}; {changed} changed an outcome"
    );
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}\nSee one again with `make lies SEED=N`", failures.join("\n"));
    if lies > LIES_PER_HISTORY {
        for target in [Target::Block, Target::Salt, Target::Runs, Target::Results, Target::Duels] {
            assert!(
                caught.contains_key(&(target, Cover::Sealed)),
                "no sealed lie about {target:?} had an effect"
            );
        }
        assert!(changed > told / 3);
    }
}

#[test]
fn none_of_2000_lies_passes() {
    campaign(0, 2000);
}

#[test]
#[ignore = "run by `make soak`"]
fn soak() {
    campaign(seed_from_environment().unwrap_or(1000), 200_000);
}

#[test]
#[ignore = "run by `make lies SEED=N`"]
fn replay() {
    campaign(seed_from_environment().expect("SEED names the history to lie about"), 1);
}
