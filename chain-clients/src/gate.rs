//! Pacing and back-off for one endpoint.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::{Error, ErrorKind};

/// How long a request may wait for a slot in the budget.
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Keeps two requests from standing on both edges of one window.
const MARGIN: Duration = Duration::from_millis(1);
/// Stands in for longer spans, which could overflow an `Instant`.
const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

/// How hard one endpoint may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// At most this many requests in any window of this length.
    pub budget: Option<(u32, Duration)>,
    /// The steady rate, with a burst of twice as many. Zero counts as one.
    pub per_second: Option<u32>,
    /// The shortest rest after a failure. It doubles with each further one.
    pub min_backoff: Duration,
    /// The longest rest, unless the server asks for more.
    pub max_backoff: Duration,
}

/// Lets requests through to one endpoint, within its [`Limits`] and not while it is failing.
///
/// Time is Tokio's and the jitter is seeded from the name, so a run on a paused clock replays exactly.
#[derive(Debug)]
pub struct Gate(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    name: String,
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// When the latest requests started, oldest first; at most one budget's worth.
    spent: VecDeque<Instant>,
    /// When the requests so far would have ended at the steady rate.
    paced_until: Option<Instant>,
    rest: Option<Rest>,
    failures: u32,
    jitter: fastrand::Rng,
}

#[derive(Debug)]
struct Rest {
    until: Instant,
    cause: String,
}

/// The call that [`Gate::run`] is polling.
struct Call {
    gate: Arc<Shared>,
    /// Whether the slot that admitted the call is still unused.
    prepaid: Cell<bool>,
}

tokio::task_local! {
    static CALL: Call;
}

/// Charges one HTTP request to the gate that the current call runs in, if there is one.
///
/// A gate sees only a future, which may make several requests; this keeps its count exact.
pub(crate) async fn charge_request() -> Result<(), Error> {
    let unpaid = CALL.try_with(|call| (!call.prepaid.replace(false)).then(|| call.gate.clone()));
    match unpaid {
        Ok(Some(gate)) => gate.admit().await,
        _ => Ok(()),
    }
}

impl Gate {
    /// An open gate for the endpoint called `name`.
    pub fn new(name: &str, limits: Limits) -> Self {
        let seed =
            name.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
        let state = State {
            spent: VecDeque::new(),
            paced_until: None,
            rest: None,
            failures: 0,
            jitter: fastrand::Rng::with_seed(seed),
        };
        Self(Arc::new(Shared { name: name.to_owned(), limits, state: Mutex::new(state) }))
    }

    /// Runs `call` once there is a slot for it, and rests the endpoint if it fails.
    ///
    /// Fails with [`ErrorKind::Resting`], without polling `call`, during a rest or when the budget
    /// has no slot within 20 seconds. A call takes one slot, and one more for each further request
    /// that it makes through this crate's clients.
    pub async fn run<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let result = self.enter(call).await;
        match &result {
            Ok(_) => self.0.state().failures = 0,
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Resting) => {}
            Err(error) => self.0.back_off(error),
        }
        result
    }

    /// Like [`run`](Self::run), for a route whose health says nothing about the other routes'.
    pub(crate) async fn run_optional<T>(
        &self,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        self.enter(call).await.inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::RateLimited { .. }) {
                self.0.back_off(error);
            }
        })
    }

    /// Waits until the budget has `requests` slots free, or all of them if it has fewer. It reserves
    /// none, so it suits a caller who is alone and would rather start late than be refused halfway.
    pub async fn wait_for_room(&self, requests: u32) {
        let Some((budget, window)) = self.0.limits.budget else { return };
        let may_stay = budget.saturating_sub(requests) as usize;
        let last_to_go = self.0.state().spent.iter().nth_back(may_stay).copied();
        if let Some(start) = last_to_go {
            sleep_until(start + window.min(FOREVER) + MARGIN).await;
        }
    }

    /// Rests an endpoint that was caught lying. A longer rest that is under way stands.
    pub fn set_aside(&self, reason: &str, duration: Duration) {
        self.0.state().rest_for(duration, format!("set aside: {reason}"));
    }

    async fn enter<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.0.admit().await?;
        CALL.scope(Call { gate: self.0.clone(), prepaid: Cell::new(true) }, call).await
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Nothing is reserved while waiting, so a cancelled call costs nothing and a late wake-up
    /// cannot crowd a window.
    async fn admit(&self) -> Result<(), Error> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let slot = self.state().take_slot(&self.limits, deadline);
            match slot {
                Slot::Taken => return Ok(()),
                Slot::At(time) => sleep_until(time).await,
                Slot::Denied(why) => return Err(Error::new(&self.name, ErrorKind::Resting, why)),
            }
        }
    }

    fn back_off(&self, error: &Error) {
        let Limits { min_backoff, max_backoff, .. } = self.limits;
        let mut state = self.state();
        // Requests that were in flight together and failed together are one failure.
        let first = state.current_rest().is_none();
        if first {
            state.failures = state.failures.saturating_add(1);
        }
        let pause = match error.retry_after() {
            Some(asked) => asked.min(MAX_RETRY_AFTER).max(min_backoff),
            None if first => {
                let doubled = min_backoff.saturating_mul(2u32.saturating_pow(state.failures));
                let longest = doubled.min(max_backoff).min(FOREVER);
                longest.mul_f64(0.5 + state.jitter.f64() / 2.0).max(min_backoff)
            }
            None => return,
        };
        state.rest_for(pause, format!("{} (backing off)", error.detail()));
    }
}

enum Slot {
    Taken,
    At(Instant),
    Denied(String),
}

impl State {
    fn current_rest(&self) -> Option<&Rest> {
        self.rest.as_ref().filter(|rest| Instant::now() < rest.until)
    }

    fn rest_for(&mut self, duration: Duration, cause: String) {
        let until = Instant::now() + duration.min(FOREVER);
        if self.rest.as_ref().is_none_or(|rest| rest.until <= until) {
            self.rest = Some(Rest { until, cause });
        }
    }

    fn take_slot(&mut self, limits: &Limits, deadline: Instant) -> Slot {
        let now = Instant::now();
        if let Some(rest) = self.current_rest() {
            return Slot::Denied(rest.cause.clone());
        }
        if let Some((requests, window)) = limits.budget {
            let expiry = |start: &Instant| *start + window.min(FOREVER) + MARGIN;
            while self.spent.pop_front_if(|start| expiry(start) <= now).is_some() {}
            if self.spent.len() >= requests as usize {
                return match self.spent.front().map(expiry) {
                    Some(free) if free <= deadline => Slot::At(free),
                    _ => Slot::Denied(self.out_of_budget(requests, window)),
                };
            }
        }
        if let Some(rate) = limits.per_second {
            // A request that leaves the backlog within two seconds is part of the burst.
            let burst = Duration::from_secs(2);
            let paced_until = self.paced_until.map_or(now, |time| time.max(now))
                + Duration::from_secs(1) / rate.max(1);
            if paced_until > now + burst {
                return Slot::At(paced_until - burst);
            }
            self.paced_until = Some(paced_until);
        }
        if limits.budget.is_some() {
            self.spent.push_back(now);
        }
        Slot::Taken
    }

    fn out_of_budget(&self, requests: u32, window: Duration) -> String {
        let spent = format!("our budget of {requests} requests in {} s is spent", window.as_secs());
        match &self.rest {
            Some(rest) if self.failures > 0 => format!("{spent}; before that: {}", rest.cause),
            _ => spent,
        }
    }
}
