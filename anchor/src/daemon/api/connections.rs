//! Who keeps a connection when they run out.
//!
//! One that has carried a token is a writer's, and is never closed to make room. Public requests
//! may occupy only so many. All the others are idle, or ask what is answered at once, and the one
//! that has been quiet the longest makes way for a newcomer. So a game server always gets in.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

/// How often the log says that connections are being closed.
const REPORT_EVERY: Duration = Duration::from_secs(60);

/// How soon to look again for an idle connection, when there is none.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// A connection that has joined the line this recently keeps its place. That spares a busy one the
/// lock that all share.
const RECENT: Duration = Duration::from_millis(10);

pub struct Connections {
    limit: usize,
    slots: Arc<Semaphore>,
    /// One for each connection that a public request may occupy.
    public: Arc<Semaphore>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The connections that may be closed, by tickets that count up.
    line: BTreeMap<u64, Task>,
    tickets: u64,
    reported_at: Option<Instant>,
}

/// Aborting the task that serves a connection closes that.
type Task = Arc<OnceLock<AbortHandle>>;

pub struct Connection {
    all: Arc<Connections>,
    task: Task,
    role: Mutex<Role>,
    _slot: OwnedSemaphorePermit,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// With its ticket, and when it got that.
    Idle(u64, Instant),
    Occupied,
    Writer,
}

/// Keeps a connection open for as long as a public request is waiting or being answered on it.
pub struct Occupied {
    connection: Arc<Connection>,
    _share: OwnedSemaphorePermit,
}

impl Connections {
    pub fn new(limit: usize) -> Arc<Self> {
        let shared = |count| Arc::new(Semaphore::new(count));
        let (slots, public) = (shared(limit), shared(Self::public_share(limit)));
        Arc::new(Self { limit, slots, public, idle: Mutex::default() })
    }

    /// How many of `limit` connections public requests may occupy.
    pub fn public_share(limit: usize) -> usize {
        (limit - limit.div_ceil(8)).max(1)
    }

    /// Finds room for a connection that has just been accepted.
    pub async fn admit(self: &Arc<Self>) -> Arc<Connection> {
        let slot = loop {
            if self.slots.available_permits() == 0 {
                self.close_quietest();
            }
            let slot = tokio::time::timeout(LOOK_AGAIN, self.slots.clone().acquire_owned());
            if let Ok(Ok(slot)) = slot.await {
                break slot;
            }
        };
        let role = Mutex::new(Role::Occupied);
        let connection = Connection { all: self.clone(), task: Task::default(), role, _slot: slot };
        connection.become_idle();
        connection.into()
    }

    fn close_quietest(&self) {
        let mut idle = self.idle.lock();
        let Some((_, task)) = idle.line.pop_first() else { return };
        let is_news = idle.reported_at.is_none_or(|at| at.elapsed() >= REPORT_EVERY);
        if is_news {
            idle.reported_at = Some(Instant::now());
        }
        drop(idle);
        task.get().into_iter().for_each(AbortHandle::abort);
        if is_news {
            let limit = self.limit;
            tracing::warn!("all {limit} connections are in use, so idle readers make way");
        }
    }
}

impl Connection {
    pub fn set_task(&self, task: AbortHandle) {
        self.task.get_or_init(|| task);
    }

    /// A request has come, so it goes to the back of the line.
    pub fn note_request(&self, now: Instant) {
        let mut role = self.role.lock();
        if matches!(*role, Role::Idle(_, since) if now - since >= RECENT) {
            self.leave_line(*role);
            *role = self.join_line();
        }
    }

    pub fn note_writer(&self) {
        self.leave_line(std::mem::replace(&mut self.role.lock(), Role::Writer));
    }

    /// `None` if the public has all its share.
    pub fn occupy(self: &Arc<Self>) -> Option<Occupied> {
        let share = self.all.public.clone().try_acquire_owned().ok()?;
        let mut role = self.role.lock();
        if *role != Role::Writer {
            self.leave_line(std::mem::replace(&mut role, Role::Occupied));
        }
        Some(Occupied { connection: self.clone(), _share: share })
    }

    fn become_idle(&self) {
        let mut role = self.role.lock();
        if *role == Role::Occupied {
            *role = self.join_line();
        }
    }

    fn join_line(&self) -> Role {
        let Idle { line, tickets, .. } = &mut *self.all.idle.lock();
        *tickets += 1;
        line.insert(*tickets, self.task.clone());
        Role::Idle(*tickets, Instant::now())
    }

    fn leave_line(&self, role: Role) {
        if let Role::Idle(ticket, _) = role {
            self.all.idle.lock().line.remove(&ticket);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.leave_line(*self.role.lock());
    }
}

impl Drop for Occupied {
    fn drop(&mut self) {
        self.connection.become_idle();
    }
}
