//! Taking turns at an engine's processes.
//!
//! Callers wait in one line for a worker. A turn is short, so a large batch holds nobody up for
//! long. A turn whose answer is overdue steps aside: it keeps its process and goes on waiting, and
//! its worker serves the next caller with another process.

use std::num::NonZeroUsize;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::process::Process;

/// How many turns may have stepped aside at once. Each has a process, which may be spinning.
pub const MOST_ASIDE: usize = 8;

/// About how much work a turn should have, and the most runs that it may have.
const TURN: Duration = Duration::from_millis(50);
const LONGEST_TURN: usize = 256;

/// An answer is overdue after this long, and so many times what answers usually take.
const OVERDUE: Duration = Duration::from_millis(50);
const OVERDUE_TIMES: u32 = 4;

pub(super) struct Pool {
    pub size: NonZeroUsize,
    workers: Semaphore,
    aside: Semaphore,
    idle: Mutex<Vec<Process>>,
    pace: Mutex<Pace>,
}

/// How the engine has answered lately.
#[derive(Default)]
struct Pace {
    /// The time to a process's first answer, which includes the start of its program.
    first: Option<Duration>,
    /// The time from one answer to the next, as a moving average.
    later: Option<Duration>,
    /// Without the id, a stray line would shift the answers of a turn onto the wrong runs.
    echoes_id: bool,
}

pub(super) struct Turn<'a> {
    pool: &'a Pool,
    /// A worker, or a place aside. A turn apart from the pool has none.
    permit: Option<SemaphorePermit<'a>>,
    is_aside: bool,
    /// When it began to wait for the latest answer.
    since: Instant,
}

impl Pool {
    pub fn new(size: NonZeroUsize) -> Self {
        Self {
            size,
            workers: Semaphore::new(size.get()),
            aside: Semaphore::new(MOST_ASIDE),
            idle: Mutex::default(),
            pace: Mutex::default(),
        }
    }

    /// Waits for a worker.
    pub async fn turn(&self) -> Turn<'_> {
        let permit = self.workers.acquire().await.ok();
        Turn { pool: self, permit, is_aside: false, since: Instant::now() }
    }

    /// A turn that takes nothing from the others.
    pub fn turn_apart(&self) -> Turn<'_> {
        Turn { pool: self, permit: None, is_aside: true, since: Instant::now() }
    }

    /// How many runs make a turn.
    pub fn turn_length(&self) -> usize {
        let pace = self.pace.lock();
        let runs = pace.later.filter(|_| pace.echoes_id).map(|each| TURN.div_duration_f64(each));
        runs.map_or(1, |runs| (runs as usize).clamp(1, LONGEST_TURN))
    }

    /// The process that was used last, so that a second one starts only when two are needed.
    pub fn take(&self) -> Option<Process> {
        self.idle.lock().pop()
    }

    pub fn keep(&self, process: Process) {
        let mut idle = self.idle.lock();
        if idle.len() < self.size.get() {
            idle.push(process);
        }
    }

    pub fn stop_idle(&self) {
        self.idle.lock().clear();
    }
}

impl Turn<'_> {
    /// Waits for `answer`, and steps aside once that is overdue, if there is room.
    pub async fn wait_for<T>(&mut self, answer: impl Future<Output = T>, is_first: bool) -> T {
        self.since = Instant::now();
        let usual = {
            let pace = self.pool.pace.lock();
            pace.later.filter(|_| !is_first).or(pace.first)
        };
        // Nothing is known of an engine that has never answered, and it may be slow to start.
        let patience = usual.map_or(20 * OVERDUE, |usual| OVERDUE + OVERDUE_TIMES * usual);
        let step_aside = async {
            if !self.is_aside {
                tokio::time::sleep(patience).await;
                self.permit = self.pool.aside.acquire().await.ok();
                self.is_aside = true;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            answer = answer => answer,
            never = step_aside => never,
        }
    }

    /// Learns the engine's pace from the answer that has just come.
    pub fn note_answer(&self, is_first: bool, has_id: bool) {
        let took = self.since.elapsed();
        let mut pace = self.pool.pace.lock();
        pace.echoes_id = has_id;
        if is_first {
            pace.first = Some(took);
        } else {
            // Answers arrive in bursts, so the average must span several of those.
            pace.later = Some(pace.later.map_or(took, |usual| (usual * 63 + took) / 64));
        }
    }
}
