//! Server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use fairplay_protocol::Day;
use tokio::sync::{OwnedSemaphorePermit, broadcast};

use super::reply::Reply;
use super::{App, Code, Problem, State};
use crate::daemon::day_cache::CachedDay;

struct Listener {
    app: Arc<App>,
    changes: broadcast::Receiver<Arc<CachedDay>>,
    /// The day that it was last told is today.
    today: Option<Day>,
    _slot: OwnedSemaphorePermit,
}

/// Events named `day`: today's record on connecting and at midnight, then each change of a day's
/// status or hold.
#[utoipa::path(get, path = "/v1/events", operation_id = "getEvents", responses(
    (status = 200, body = String, content_type = "text/event-stream", description = "A stream without end"),
))]
pub async fn stream(axum::extract::State(app): State) -> Reply {
    let slot = app.slots.streams.clone().try_acquire_owned();
    let slot =
        slot.map_err(|_| Problem::new(Code::Overloaded, "too many event streams are open"))?;
    let listener = Listener { changes: app.cache.subscribe(), app, today: None, _slot: slot };
    let events = futures_util::stream::unfold(listener, |mut listener| async move {
        let entry = listener.next().await?;
        let event = Event::default().event("day").data(String::from_utf8_lossy(&entry.json));
        Some((Ok::<_, Infallible>(event), listener))
    });
    // The header tells nginx not to buffer the stream.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
        .into_response())
}

impl Listener {
    /// `None` ends the stream. A client that fell behind then reconnects, and starts afresh.
    async fn next(&mut self) -> Option<Arc<CachedDay>> {
        loop {
            let today = self.app.clock.now().day();
            if self.today.replace(today) != Some(today) {
                return Some(self.app.cache.day(today));
            }
            let change = tokio::time::timeout(Duration::from_secs(1), self.changes.recv());
            if let Ok(entry) = self.app.stopping.run_until_cancelled(change).await? {
                return entry.ok();
            }
        }
    }
}
