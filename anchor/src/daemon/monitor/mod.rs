//! What operators watch. The metrics and the webhook are two views of one [`Snapshot`], which is
//! taken from memory, so that both go on while the database or a chain is away.

mod alerts;
mod latency;
mod metrics;
mod snapshot;
mod webhook;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fairplay_protocol::Timestamp;
use parking_lot::Mutex;

use crate::bitcoin::Finder;
use crate::clock::Clock;
use crate::live::Live;
use crate::settings::Settings;
use crate::store::{self, SealerReport, Store};
pub use alerts::LOW_FUNDS_SEALS;
pub use latency::Latency;
pub use metrics::CONTENT_TYPE;
use snapshot::Snapshot;
use webhook::Webhook;

/// How often the sealer's report is read. Another replica may have written it.
const POLL: Duration = Duration::from_secs(1);

pub struct Monitor {
    pub latency: Latency,
    live: Arc<Live>,
    finder: Arc<Finder>,
    clock: Clock,
    settings: Settings,
    created_at: Timestamp,
    sealer: Mutex<SealerReport>,
    /// A count, since one term as leader may end just after the next has begun.
    terms: AtomicUsize,
}

impl Monitor {
    pub fn new(
        store: &Store,
        live: Arc<Live>,
        finder: Arc<Finder>,
        clock: Clock,
        settings: &Settings,
    ) -> store::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            latency: Latency::new(),
            live,
            finder,
            clock,
            settings: settings.clone(),
            created_at: store.installation()?.created_at,
            sealer: store.sealer_report()?.into(),
            terms: 0.into(),
        }))
    }

    /// The metrics, in Prometheus' text format.
    pub fn scrape(&self) -> String {
        metrics::render(&self.snapshot(), &self.latency)
    }

    /// Keeps a copy of the sealer's report. An absent database is reported by [`Live::follow`].
    pub async fn follow(self: Arc<Self>, store: Store) -> Infallible {
        loop {
            tokio::time::sleep(POLL).await;
            if let Ok(report) = store.sealer_report() {
                *self.sealer.lock() = report;
            }
        }
    }

    /// A task to run beside the daily cycle, and only there: no other process knows how the sources
    /// are doing, and each alert should be told once.
    pub fn lead(self: Arc<Self>) -> anyhow::Result<impl Future<Output = Infallible>> {
        let webhook = Webhook::new(&self.settings, &self.live.board)?;
        let term = Term::begin(self);
        Ok(async move {
            match webhook {
                Some(webhook) => webhook.run(|| term.0.snapshot()).await,
                None => std::future::pending().await,
            }
        })
    }

    fn snapshot(&self) -> Snapshot<'_> {
        let leads = self.terms.load(Ordering::Relaxed) > 0;
        Snapshot {
            settings: &self.settings,
            now: self.clock.now(),
            created_at: self.created_at,
            first_day: self.live.first_day,
            days: self.live.all(),
            sealer: self.sealer.lock().clone(),
            sources: leads.then(|| self.finder.health()),
        }
    }
}

/// While one exists, this process leads.
struct Term(Arc<Monitor>);

impl Term {
    fn begin(monitor: Arc<Monitor>) -> Self {
        monitor.terms.fetch_add(1, Ordering::Relaxed);
        Self(monitor)
    }
}

impl Drop for Term {
    fn drop(&mut self) {
        self.0.terms.fetch_sub(1, Ordering::Relaxed);
    }
}
