//! The gate, on a paused clock.

use std::time::Duration;

use fairplay_chain_clients::{Error, ErrorKind, Gate, Limits};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use crate::fixtures::{HOUR, LIMITS, assert_fails};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn gate(budget: Option<(u32, Duration)>, per_second: Option<u32>) -> Gate {
    Gate::new("host", Limits { budget, per_second, ..BACKOFF })
}

const BACKOFF: Limits = Limits { min_backoff: secs(10), max_backoff: secs(300), ..LIMITS };

async fn pass(gate: &Gate) -> Result<Instant, Error> {
    gate.run(async { Ok(Instant::now()) }).await
}

async fn fail(gate: &Gate, kind: ErrorKind) {
    let call = async {
        sleep(secs(1)).await;
        Err::<(), _>(Error::new("host", kind, "the real cause"))
    };
    assert_fails(gate.run(call).await, kind, "host: the real cause");
}

/// The whole seconds until the gate opens, found with a call that leaves its failure count alone.
async fn rest(gate: &Gate) -> u64 {
    let start = Instant::now();
    let probe = || gate.run(async { Err::<(), _>(Error::new("host", ErrorKind::Refused, "")) });
    while probe().await.unwrap_err().kind() == ErrorKind::Resting {
        sleep(secs(1)).await;
    }
    start.elapsed().as_secs()
}

async fn rests(gate: &Gate, failures: usize) -> Vec<u64> {
    let mut rests = Vec::new();
    for _ in 0..failures {
        fail(gate, ErrorKind::Timeout).await;
        rests.push(rest(gate).await);
    }
    rests
}

#[tokio::test(start_paused = true)]
async fn no_window_holds_more_than_the_budget() {
    let gate = &gate(Some((50, secs(60))), Some(5));
    let caller = |seed| async move {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut starts = Vec::new();
        for _ in 0..300 {
            sleep(Duration::from_millis(rng.u64(..4000))).await;
            starts.extend(pass(gate).await);
        }
        starts
    };
    let mut starts = join_all((0..8).map(caller)).await.concat();
    starts.sort();
    let shortest = starts.windows(51).map(|run| run[50] - run[0]).min().unwrap();
    assert!(secs(60) < shortest && shortest < secs(61), "51 requests in {shortest:?}");
}

#[tokio::test(start_paused = true)]
async fn waits_for_a_near_slot_and_fails_at_once_for_a_far_one() {
    let gate = gate(Some((1, secs(60))), None);
    let start = pass(&gate).await.unwrap();
    assert_fails(pass(&gate).await, ErrorKind::Resting, "budget of 1 requests in 60 s");
    assert_eq!(start.elapsed(), Duration::ZERO);

    sleep(secs(45)).await;
    // A caller that gives up takes no slot with it.
    assert!(timeout(secs(1), pass(&gate)).await.is_err());
    assert_eq!((pass(&gate).await.unwrap() - start).as_secs(), 60);
}

#[tokio::test(start_paused = true)]
async fn paces_smoothly_after_a_burst() {
    let (gate, start) = (gate(None, Some(2)), Instant::now());
    let mut times = Vec::new();
    for _ in 0..7 {
        times.push((pass(&gate).await.unwrap() - start).as_millis());
    }
    assert_eq!(times, [0, 0, 0, 0, 500, 1000, 1500]);
}

#[tokio::test(start_paused = true)]
async fn backs_off_exponentially_up_to_the_cap_until_a_success() {
    let gate = gate(None, None);
    let seen = rests(&gate, 70).await;
    let longest = [20, 40, 80, 160].into_iter().chain(std::iter::repeat(300));
    assert!(
        seen.iter().zip(longest).all(|(rest, longest)| (longest / 2..=longest).contains(rest)),
        "{seen:?}"
    );

    pass(&gate).await.unwrap();
    assert!(rests(&gate, 1).await[0] <= 20);
}

#[tokio::test(start_paused = true)]
async fn the_jitter_depends_on_the_name_alone() {
    let of = async |name| rests(&Gate::new(name, BACKOFF), 6).await;
    assert_eq!(of("one").await, of("one").await);
    assert_ne!(of("one").await, of("two").await);
}

#[tokio::test(start_paused = true)]
async fn a_resting_gate_repeats_the_cause_and_makes_no_call() {
    let gate = gate(None, None);
    fail(&gate, ErrorKind::Unreachable).await;
    let result: Result<(), _> = gate.run(async { panic!("the call was made") }).await;
    assert_fails(result, ErrorKind::Resting, "host: the real cause (backing off)");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_between_the_floor_and_an_hour() {
    for (asked, expected) in [(secs(0), 10), (secs(900), 900), (Duration::MAX, 3600)] {
        let gate = gate(None, None);
        fail(&gate, ErrorKind::RateLimited { retry_after: Some(asked) }).await;
        assert_eq!(rest(&gate).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_fail_together_are_one_failure() {
    let gate = gate(None, None);
    join_all((0..10).map(|_| fail(&gate, ErrorKind::Timeout))).await;
    assert!(rest(&gate).await <= 20);
    assert!(rests(&gate, 1).await[0] <= 40);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waited_for_its_slot_sees_a_rest_that_began_meanwhile() {
    let gate = gate(Some((1, secs(5))), None);
    let ((), waiter) = tokio::join!(biased; fail(&gate, ErrorKind::Timeout), pass(&gate));
    assert_fails(waiter, ErrorKind::Resting, "the real cause");
}

#[tokio::test(start_paused = true)]
async fn nothing_shortens_being_set_aside() {
    let gate = gate(None, None);
    let caught = async {
        gate.set_aside("easy bits", HOUR);
        Ok(())
    };
    gate.run(caught).await.unwrap();
    gate.set_aside("a small thing", secs(1));
    assert_fails(pass(&gate).await, ErrorKind::Resting, "set aside: easy bits");
    assert_eq!(rest(&gate).await, 3600);
}

#[tokio::test(start_paused = true)]
async fn extreme_limits_do_not_panic() {
    let budget = Some((1, Duration::MAX));
    let gate = Gate::new(
        "host",
        Limits {
            budget,
            per_second: Some(0),
            min_backoff: Duration::MAX,
            max_backoff: Duration::MAX,
        },
    );
    fail(&gate, ErrorKind::Timeout).await;
    gate.set_aside("for good", Duration::MAX);
    assert_fails(pass(&gate).await, ErrorKind::Resting, "for good");
}
