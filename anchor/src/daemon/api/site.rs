//! The checking page, the probes and the metrics.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Instant;

use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::Response;
use flate2::Compression;

use super::caching::{Wishes, gzip};
use super::reply::{self, Reply};
use super::{Code, Problem, State};
use crate::daemon::monitor;
use crate::publish::page::{FILES, Site};
use crate::store::{self, Store};

/// The visitor chooses the Stacks node, so connections may go anywhere. Nothing else may.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self' https: http:; frame-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

/// The frame that an engine runs in. Its own file says what it may load, since a mirror sends no
/// policy. This adds what only a header can say.
const FRAME: &str = "assets/sandbox/frame.html";
const FRAME_POLICY: &str = "sandbox allow-scripts; frame-ancestors 'self'";

static GZIPPED: LazyLock<HashMap<&str, Vec<u8>>> = LazyLock::new(|| {
    FILES.iter().map(|(path, content)| (*path, gzip(content, Compression::best()))).collect()
});

pub async fn file(uri: Uri, headers: HeaderMap) -> Reply {
    let wanted = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let found = FILES.iter().find(|(path, _)| *path == wanted);
    let (path, content) =
        found.ok_or_else(|| Problem::new(Code::NotFound, "the page has no such file"))?;
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let Wishes { gzip, .. } = Wishes::of(&headers);
    let mut response =
        reply::typed(content_type, if gzip { GZIPPED[path].as_slice() } else { content });
    let fixed = [
        (header::CONTENT_SECURITY_POLICY, if *path == FRAME { FRAME_POLICY } else { POLICY }),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // The files keep their names in a new version, so a browser must ask whether they changed.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    let all = fixed.into_iter().chain(gzip.then_some((header::CONTENT_ENCODING, "gzip")));
    response.headers_mut().extend(all.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

/// What the page needs to know about this installation.
#[utoipa::path(get, path = "/site.json", operation_id = "getSite", responses(
    (status = 200, body = Site, description = "The facts"),
))]
pub async fn facts(app: State) -> Response {
    reply::json(&app.site)
}

/// Answers while the process is alive.
#[utoipa::path(get, path = "/healthz", operation_id = "getHealth", responses(
    (status = 200, body = String, content_type = "text/plain", description = "It is alive"),
))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Answers 200 while runs can be stored. Neither chain is needed for that.
#[utoipa::path(get, path = "/readyz", operation_id = "getReadiness", responses(
    (status = 200, body = String, content_type = "text/plain", description = "It is ready"),
))]
pub async fn readyz(app: State) -> Result<&'static str, Problem> {
    app.intake.readiness()?;
    let asked = Instant::now();
    let mut last = app.last_probe.lock().await;
    let (_, result) = match last.take().filter(|(begun, _)| *begun > asked) {
        Some(shared) => last.insert(shared),
        None => last.insert((Instant::now(), probe(&app.store))),
    };
    Ok(result.clone().map(|()| "ok\n")?)
}

/// When the store was last tried, and how that went. Anybody may ask for `/readyz`, so all who wait
/// for one try share the next, and together they take one database reader.
pub type LastProbe = tokio::sync::Mutex<Option<(Instant, store::Result<()>)>>;

fn probe(store: &Store) -> store::Result<()> {
    store.probe().and_then(|()| store.installation()).map(drop)
}

/// Prometheus metrics.
#[utoipa::path(get, path = "/metrics", operation_id = "getMetrics", responses(
    (status = 200, body = String, content_type = "text/plain", description = "The text format of Prometheus"),
))]
pub async fn metrics(app: State) -> Response {
    reply::typed(monitor::CONTENT_TYPE, app.monitor.scrape())
}
