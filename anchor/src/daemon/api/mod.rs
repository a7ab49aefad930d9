//! The HTTP API. `docs/api.md` is its manual, and the handlers generate its OpenAPI description.

mod caching;
mod commitments;
mod compat;
mod connections;
mod days;
mod description;
mod download;
mod events;
mod problem;
mod public;
mod reply;
mod request;
mod results;
mod runs;
pub mod server;
mod site;
mod socket;
mod submit;

use std::sync::Arc;

use axum::routing::get;
use axum::{Router, middleware};
use fairplay_io::bitcoin::Finder;
use parking_lot::RwLock;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::day_cache::DayCache;
use super::intake::Intake;
use super::monitor::Monitor;
use crate::config::secrets::Tokens;
use crate::config::{self, Settings};
use crate::publish::page::Site;
use crate::store::Store;
use crate::sys::Clock;
use problem::{Code, Problem};
pub use public::Public;

/// What the handlers share.
pub struct App {
    pub settings: Settings,
    pub clock: Clock,
    pub store: Store,
    pub cache: Arc<DayCache>,
    pub intake: Intake,
    pub finder: Arc<Finder>,
    pub monitor: Arc<Monitor>,
    pub site: Site,
    pub tokens: RwLock<Tokens>,
    pub slots: Slots,
    pub public: Public,
    pub last_probe: site::LastProbe,
    /// Cancelled when the daemon is told to stop.
    pub stopping: CancellationToken,
}

/// What keeps memory and threads bounded, whatever the clients do.
pub struct Slots {
    body_bytes: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
}

impl Slots {
    pub fn new(settings: &config::Http) -> Self {
        let shared = |count| Arc::new(Semaphore::new(count));
        Self {
            body_bytes: shared(settings.max_buffered_bytes),
            streams: shared(settings.max_event_streams),
            downloads: shared(settings.max_downloads),
        }
    }
}

type State = axum::extract::State<Arc<App>>;

#[derive(OpenApi)]
#[openapi(info(
    title = "fairplay-anchor",
    description = "A daily seed from Bitcoin, and a daily seal of a game's runs on Stacks."
))]
struct Description;

fn router(app: Arc<App>) -> Router {
    // These never wait for the public. Each needs a token, or costs next to nothing.
    let first = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(submit::post))
        .routes(routes!(commitments::post))
        .routes(routes!(commitments::reveal))
        .routes(routes!(days::today))
        .routes(routes!(days::one))
        .routes(routes!(compat::anchor))
        .routes(routes!(site::healthz))
        .routes(routes!(site::readyz));
    let public = OpenApiRouter::new()
        .routes(routes!(days::list))
        .routes(routes!(days::headers))
        .routes(routes!(download::bundle))
        .routes(routes!(events::stream))
        .routes(routes!(runs::list))
        .routes(routes!(runs::one))
        .routes(routes!(runs::proof))
        .routes(routes!(results::list))
        .routes(routes!(download::results))
        .routes(routes!(results::proof))
        .routes(routes!(results::receipt))
        .routes(routes!(download::commitments))
        .routes(routes!(commitments::one))
        .routes(routes!(download::engine))
        .routes(routes!(compat::seal))
        .routes(routes!(site::facts))
        .routes(routes!(site::metrics));
    let (first, mut description) = first.split_for_parts();
    let (public, of_public) = public.split_for_parts();
    description.merge(of_public);
    let description = description::finish(description);

    public
        .route("/openapi.json", get(async || reply::raw_json(description)))
        .route("/", get(site::file))
        .route("/assets/{*path}", get(site::file))
        .route_layer(middleware::from_fn_with_state(app.clone(), public::serve))
        .merge(first)
        .fallback(async || Problem::new(Code::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(Code::MethodNotAllowed, "this route does not take that method")
        })
        .with_state(app)
}
