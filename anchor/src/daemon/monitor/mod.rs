//! What operators watch. The metrics and the webhook are two views of one [`Snapshot`], which is
//! taken from memory, so that both go on while the database or a chain is away.

mod alerts;
mod latency;
mod message;
mod metrics;
mod receiver;
mod snapshot;
mod webhook;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fairplay_io::bitcoin::Finder;
use fairplay_protocol::Timestamp;
use parking_lot::Mutex;

use super::day_cache::DayCache;
use super::intake::EngineWatch;
use crate::config::{self, Settings};
use crate::day::KnownTerms;
use crate::store::{self, SealerReport, Store};
use crate::sys::Clock;
pub use alerts::LOW_FUNDS_SEALS;
pub use latency::Latency;
pub use message::{Message, Status};
pub use metrics::CONTENT_TYPE;
pub use receiver::Receiver;
use snapshot::Snapshot;
use webhook::Webhook;

/// How often the sealer's report and the known terms are read. Another process may have written them.
const POLL: Duration = Duration::from_secs(1);

pub struct Monitor {
    pub latency: Latency,
    cache: Arc<DayCache>,
    finder: Arc<Finder>,
    engines: Arc<EngineWatch>,
    clock: Clock,
    settings: Settings,
    created_at: Timestamp,
    sealer: Mutex<SealerReport>,
    terms: Mutex<KnownTerms>,
    /// How the webhook last did, until that is stored for `fairplay status`. The webhook does not
    /// store it itself, because it must go on while the database hangs.
    unstored: Mutex<Option<webhook::Outcome>>,
    /// How many [`Leading`] guards exist. An old one may be dropped just after a new one is made.
    leading: AtomicUsize,
}

impl Monitor {
    pub fn new(
        store: &Store,
        cache: Arc<DayCache>,
        finder: Arc<Finder>,
        engines: Arc<EngineWatch>,
        clock: Clock,
        settings: &Settings,
    ) -> store::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            latency: Latency::new(),
            cache,
            finder,
            engines,
            clock,
            settings: settings.clone(),
            created_at: store.installation()?.created_at,
            sealer: store.sealer_report()?.into(),
            terms: store.known_terms()?.into(),
            unstored: None.into(),
            leading: 0.into(),
        }))
    }

    /// The metrics, in Prometheus' text format.
    pub fn scrape(&self) -> String {
        metrics::render(&self.snapshot(), &self.latency)
    }

    /// Keeps a copy of the sealer's report and the known terms, and stores how the webhook does. An
    /// absent database is reported by [`DayCache::follow`].
    pub async fn follow(self: Arc<Self>, store: Store) -> Infallible {
        loop {
            tokio::time::sleep(POLL).await;
            if let Ok(report) = store.sealer_report() {
                *self.sealer.lock() = report;
            }
            if let Ok(known) = store.known_terms() {
                *self.terms.lock() = known;
            }
            let outcome = self.unstored.lock().clone();
            if let Some(outcome) = outcome
                && store.set_webhook_problem(&outcome.clone().err()).is_ok()
            {
                self.unstored.lock().take_if(|newest| *newest == outcome);
            }
        }
    }

    /// A task to run beside the daily cycle, and only there: no other process knows how the sources
    /// are doing, and each alert should be told once.
    pub fn lead(self: Arc<Self>) -> Result<impl Future<Output = Infallible>, config::Error> {
        let webhook = Webhook::new(&self.settings, &self.cache.board)?;
        let leading = Leading::begin(self);
        Ok(async move {
            let monitor = &leading.0;
            let report = |outcome| *monitor.unstored.lock() = Some(outcome);
            match webhook {
                Some(webhook) => webhook.run(|| monitor.snapshot(), report).await,
                None => {
                    // This clears the problem of a webhook that has been taken out of the settings.
                    report(Ok(()));
                    std::future::pending().await
                }
            }
        })
    }

    fn snapshot(&self) -> Snapshot<'_> {
        let leads = self.leading.load(Ordering::Relaxed) > 0;
        let now = self.clock.now();
        Snapshot {
            settings: &self.settings,
            now,
            created_at: self.created_at,
            first_day: self.cache.first_day,
            days: self.cache.all(),
            sealer: self.sealer.lock().clone(),
            sources: leads.then(|| self.finder.health()),
            engine_trouble: self.engines.trouble(),
            discrepancy: self.engines.engines.discrepancy(
                &self.terms.lock(),
                &self.settings,
                now.day(),
            ),
        }
    }
}

/// While one exists, this process leads.
struct Leading(Arc<Monitor>);

impl Leading {
    fn begin(monitor: Arc<Monitor>) -> Self {
        monitor.leading.fetch_add(1, Ordering::Relaxed);
        Self(monitor)
    }
}

impl Drop for Leading {
    fn drop(&mut self) {
        self.0.leading.fetch_sub(1, Ordering::Relaxed);
    }
}
