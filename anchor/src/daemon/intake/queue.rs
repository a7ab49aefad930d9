//! Group commit: whatever waits while one transaction syncs goes into the next.

use std::convert::Infallible;
use std::sync::Arc;

use fairplay_io::blocking;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::daemon::day_cache::DayCache;
use crate::store::{self, Committed, DuelStep, Offered, Store, Written};

/// Enough to share one fsync widely, and few enough that the commit stays short.
const WRITES_PER_COMMIT: usize = 8000;

/// The runs of a job, given back beside what became of all its writes.
type Outcome = (Vec<Offered>, store::Result<Written>);

/// Ends once a job is on disk, or has failed. It is stored whether or not anybody waits.
pub type Pending = oneshot::Receiver<Outcome>;

struct Job {
    runs: Vec<Offered>,
    duel: Option<DuelStep>,
    reply: oneshot::Sender<Outcome>,
    reservation: Reservation,
}

/// Places in the queue, one for each write. They are given back when this is dropped.
pub type Reservation = OwnedSemaphorePermit;

pub struct Queue {
    capacity: Arc<Semaphore>,
    /// Unbounded, since every job holds its [`Reservation`].
    jobs: mpsc::UnboundedSender<Job>,
}

pub struct Writer {
    jobs: mpsc::UnboundedReceiver<Job>,
    store: Store,
    cache: Arc<DayCache>,
    first_run_only: bool,
}

impl Queue {
    pub fn new(
        capacity: usize,
        store: Store,
        cache: Arc<DayCache>,
        first_run_only: bool,
    ) -> (Self, Writer) {
        let (sender, jobs) = mpsc::unbounded_channel();
        (
            Self { capacity: Arc::new(Semaphore::new(capacity)), jobs: sender },
            Writer { jobs, store, cache, first_run_only },
        )
    }

    pub fn reserve(&self, runs: usize) -> Option<Reservation> {
        self.capacity.clone().try_acquire_many_owned(runs.try_into().ok()?).ok()
    }

    pub fn add_runs(&self, runs: Vec<Offered>, reservation: Reservation) -> Pending {
        self.add(runs, None, reservation)
    }

    /// Says what became of `step`, once that is on disk. `None` if the writer has gone.
    pub async fn add_duel(
        &self,
        step: DuelStep,
        reservation: Reservation,
    ) -> Option<store::Result<Committed>> {
        let (_, written) = self.add(Vec::new(), Some(step), reservation).await.ok()?;
        written.map(|mut written| written.duels.pop()).transpose()
    }

    fn add(&self, runs: Vec<Offered>, duel: Option<DuelStep>, reservation: Reservation) -> Pending {
        let (reply, pending) = oneshot::channel();
        // If the writer has gone, the job is dropped, and `pending` says so.
        let _ = self.jobs.send(Job { runs, duel, reply, reservation });
        pending
    }
}

impl Writer {
    pub async fn run(mut self) -> Infallible {
        let mut failing = false;
        while let Some(first) = self.jobs.recv().await {
            blocking(|| {
                let mut count = first.reservation.num_permits();
                let mut jobs = vec![first];
                while count < WRITES_PER_COMMIT
                    && let Ok(job) = self.jobs.try_recv()
                {
                    count += job.reservation.num_permits();
                    jobs.push(job);
                }
                let error = self.commit(jobs).err();
                match (&error, failing) {
                    (Some(error), false) => tracing::error!("runs are refused, because {error}"),
                    (None, true) => tracing::info!("runs are stored again"),
                    _ => {}
                }
                failing = error.is_some();
            });
        }
        std::future::pending().await
    }

    /// Nobody hears anything before the commit, so a crash loses only what has no receipt yet.
    fn commit(&self, jobs: Vec<Job>) -> store::Result<()> {
        let offered: Vec<_> = jobs.iter().flat_map(|job| &job.runs).collect();
        let steps: Vec<_> = jobs.iter().flat_map(|job| &job.duel).collect();
        let written = self.store.add(&offered, &steps, self.first_run_only);
        if jobs.len() > 1 && matches!(written, Err(store::Error::Damaged(_))) {
            // Only the requests that touch the damaged row may fail for it.
            return jobs
                .into_iter()
                .map(|job| self.commit(vec![job]))
                .fold(written.map(drop), Result::or);
        }
        let mut result = written.map(|all| (all.runs.into_iter(), all.duels.into_iter()));
        if result.is_ok() {
            // So that a client reads its own write. If it fails, the next poll catches up.
            let _ = self.cache.refresh();
        }
        for Job { runs, duel, reply, reservation } in jobs {
            // A client may send its next batch as soon as it hears, and must then find room.
            drop(reservation);
            let written = match &mut result {
                Ok((added, committed)) => Ok(Written {
                    runs: added.take(runs.len()).collect(),
                    duels: committed.take(duel.iter().len()).collect(),
                }),
                Err(error) => Err(error.clone()),
            };
            // The client may have gone. Its retry will find the runs stored.
            let _ = reply.send((runs, written));
        }
        result.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::pin::pin;
    use std::sync::OnceLock;
    use std::task::{Context, Wake, Waker};

    use fairplay_protocol::commitment::Secret;
    use fairplay_protocol::{Board, Day, Network, Timestamp};

    use super::*;
    use crate::store::{Installation, Sqlite};

    /// Notes how much room the queue has at the instant of the reply.
    struct Client {
        capacity: Arc<Semaphore>,
        room: OnceLock<usize>,
    }

    impl Wake for Client {
        fn wake(self: Arc<Self>) {
            self.room.get_or_init(|| self.capacity.available_permits());
        }
    }

    fn queue_of_two(folder: &Path) -> (Queue, Writer) {
        let database = Sqlite::create(&folder.join("db")).unwrap();
        let store = Store::new(Box::new(database), folder.into());
        let installation = Installation {
            created_at: Timestamp::new(0),
            first_day: Day::MAX,
            bitcoin: Network::Regtest,
            board: Board { chain_id: 1, contract: "SP1.board".parse().unwrap() },
        };
        store.initialize(&installation).unwrap();
        Queue::new(2, store.clone(), DayCache::new(store).unwrap(), false)
    }

    #[test]
    fn a_damaged_row_fails_only_the_request_that_touches_it() {
        let folder = tempfile::tempdir().unwrap();
        let (queue, mut writer) = queue_of_two(folder.path());
        let secrets = ["01", "02"].map(|byte| byte.repeat(16).parse::<Secret>().unwrap());
        let damage = "INSERT INTO commitments (digest, day, record) VALUES (?1, 0, '{')";
        let database = rusqlite::Connection::open(folder.path().join("db")).unwrap();
        database.execute(damage, [secrets[0].digest().as_bytes()]).unwrap();

        let pending = secrets.map(|secret| {
            let step = DuelStep::Reveal { secret, player_seeds: Vec::new(), at: Timestamp::new(0) };
            queue.add(Vec::new(), Some(step), queue.reserve(1).unwrap())
        });
        let jobs = std::iter::from_fn(|| writer.jobs.try_recv().ok()).collect();
        writer.commit(jobs).unwrap();
        let [damaged, other] = pending.map(|mut reply| reply.try_recv().unwrap().1);
        assert!(matches!(damaged, Err(store::Error::Damaged(_))), "{damaged:?}");
        assert!(matches!(other.unwrap().duels[..], [Committed::Unknown]));
    }

    #[test]
    fn a_batch_gives_its_places_back_before_it_is_answered() {
        let folder = tempfile::tempdir().unwrap();
        let (queue, mut writer) = queue_of_two(folder.path());
        let client = Arc::new(Client { capacity: queue.capacity.clone(), room: OnceLock::new() });
        let waker = Waker::from(client.clone());
        let mut added = pin!(queue.add_runs(Vec::new(), queue.reserve(2).unwrap()));
        assert!(added.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        let job = writer.jobs.try_recv().unwrap();
        writer.commit(vec![job]).unwrap();
        assert_eq!(client.room.get(), Some(&2));
    }
}
