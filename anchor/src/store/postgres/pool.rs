//! Sessions that are kept for reuse.

use std::collections::VecDeque;
use std::thread::{self, ThreadId};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::session::Session;
use super::{PATIENCE, Server};
use crate::store::{Error, Result};

pub struct Pool {
    server: Server,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Session>,
    /// How many more callers may hold a session.
    free: usize,
    /// First come, first served: a freeze writes in a tight loop, and must not starve the runs.
    queue: VecDeque<ThreadId>,
    /// How many are trying to connect, and why the last try failed if it did.
    connecting: usize,
    outage: Option<Error>,
}

/// A caller's share of the pool, given back even on a panic.
struct Slot<'a>(&'a Pool);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.state.lock().free += 1;
        self.0.freed.notify_all();
    }
}

impl Pool {
    pub fn new(server: Server, size: usize, idle: Vec<Session>) -> Self {
        let state = State { idle, free: size, ..State::default() };
        Self { server, state: Mutex::new(state), freed: Condvar::new() }
    }

    /// Runs `work` once, in the transaction that `begin` starts, and commits if it succeeds.
    pub fn transact(
        &self,
        begin: impl Fn(&mut Session) -> Result<()>,
        work: impl FnOnce(&mut Session) -> Result<()>,
    ) -> Result<()> {
        let _slot = self.reserve()?;
        let mut session = self.begin(begin)?;
        let result = work(&mut session);
        let ended = session.command(if result.is_ok() { "COMMIT" } else { "ROLLBACK" });
        if session.is_usable() {
            let mut state = self.state.lock();
            state.idle.push(session);
            state.outage = None;
        }
        result.and(ended)
    }

    fn reserve(&self) -> Result<Slot<'_>> {
        let me = thread::current().id();
        let blocked = |state: &State| state.free == 0 || state.queue.front() != Some(&me);
        let mut state = self.state.lock();
        state.queue.push_back(me);
        self.freed.wait_while_for(&mut state, |s| blocked(s) && s.outage.is_none(), PATIENCE);
        let refused = blocked(&state);
        state.queue.retain(|waiter| *waiter != me);
        self.freed.notify_all();
        if refused {
            let busy = || Error::unavailable("every connection to PostgreSQL is busy");
            return Err(state.outage.clone().unwrap_or_else(busy));
        }
        state.free -= 1;
        Ok(Slot(self))
    }

    fn begin(&self, begin: impl Fn(&mut Session) -> Result<()>) -> Result<Session> {
        let idle = self.state.lock().idle.pop();
        if let Some(mut session) = idle {
            let start = Instant::now();
            let Err(error) = begin(&mut session) else { return Ok(session) };
            // A prompt failure is a server that has restarted, and worth a fresh connection.
            self.state.lock().idle.clear();
            if start.elapsed() >= PATIENCE {
                return Err(error);
            }
        }
        let mut session = self.connect()?;
        begin(&mut session).map(|()| session)
    }

    /// During an outage one caller at a time finds out whether it is over. The rest fail at once.
    fn connect(&self) -> Result<Session> {
        let mut state = self.state.lock();
        if let Some(outage) = state.outage.as_ref().filter(|_| state.connecting > 0) {
            return Err(outage.clone());
        }
        state.connecting += 1;
        drop(state);
        let session = Session::connect(&self.server);
        let mut state = self.state.lock();
        state.connecting -= 1;
        state.outage = session.as_ref().err().cloned();
        session
    }
}
