//! The public's share of the daemon. Every route that needs no token goes through [`serve`], but for
//! the seed and the probes.
//!
//! | What | The public may have |
//! |---|---|
//! | Connections | Seven eighths, and half of those for one route |
//! | Database readers | One for each turn, and half of the turns for one route |
//! | Processor time | Threads of its own, one at work for each turn, that run behind all others |
//! | Memory for replies | `http.max_reply_bytes` |
//!
//! A request waits for its share for `http.client_timeout`, and then gets 503.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use hyper::body::Frame;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::caching::{self, Content, Wishes};
use super::connections::{Connection, Connections, Occupied};
use super::reply::Reply;
use super::{Code, Problem, State};
use crate::config;
use crate::sys::limits;

/// PostgreSQL has twelve readers, so at least four are always left.
const MOST_TURNS: usize = 8;

/// A smaller reply is outside the budget, so that slow readers of large ones keep only their own
/// routes waiting. The limit on connections bounds the sum of these.
const SMALL_REPLY: usize = 16 << 10;

pub struct Public {
    threads: Threads,
    /// Whoever works for the public holds one of these, and gives it up before waiting for a client.
    pub turns: Arc<Semaphore>,
    routes: Mutex<HashMap<String, Arc<Route>>>,
    /// The most places and turns of one route.
    route_share: (usize, usize),
    reply_bytes: Arc<Semaphore>,
}

/// Each route has a line of its own, so that a crowd on one delays the others by a few requests.
struct Route {
    places: Semaphore,
    turns: Arc<Semaphore>,
}

/// A runtime that can be dropped from within another.
struct Threads(Option<Runtime>, Handle);

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Public {
    /// `connections` is how many the daemon takes in all.
    pub fn new(settings: &config::Http, connections: usize) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("public")
            .on_thread_start(limits::lower_thread_priority)
            .enable_time()
            .build()?;
        let turns = (2 * limits::cores().get()).clamp(MOST_TURNS / 2, MOST_TURNS);
        let handle = runtime.handle().clone();
        Ok(Self {
            threads: Threads(Some(runtime), handle),
            turns: Arc::new(Semaphore::new(turns)),
            routes: Mutex::default(),
            route_share: (Connections::public_share(connections).div_ceil(2), turns / 2),
            reply_bytes: Arc::new(Semaphore::new(settings.max_reply_bytes)),
        })
    }

    /// `pattern` is one of the router's, so that clients cannot add any.
    fn route(&self, pattern: &str) -> Arc<Route> {
        let (places, turns) = self.route_share;
        let new = || Route { places: Semaphore::new(places), turns: Semaphore::new(turns).into() };
        self.routes.lock().entry(pattern.into()).or_insert_with(|| new().into()).clone()
    }
}

pub async fn serve(
    app: State,
    pattern: MatchedPath,
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
    next: Next,
) -> Reply {
    let (public, limits) = (&app.public, &app.settings.http);
    let deadline = Instant::now() + limits.client_timeout;
    let crowded = || Problem::new(Code::Overloaded, "too many others are reading");
    let wait_for = async |share: &Arc<Semaphore>, count: usize| {
        let permits = timeout_at(deadline, share.clone().acquire_many_owned(count as u32)).await;
        permits.ok().and_then(Result::ok).ok_or_else(crowded)
    };

    let route = public.route(pattern.as_str());
    let _place = route.places.try_acquire().map_err(|_| crowded())?;
    let occupied = connection.occupy().ok_or_else(crowded)?;
    let route_turn = wait_for(&route.turns, 1).await?;
    let turn = wait_for(&public.turns, 1).await?;
    // The work holds both turns, since it goes on even if its client hangs up.
    let work = async move {
        let _turn = turn;
        let wishes = Wishes::of(request.headers());
        (caching::finish(&wishes, next.run(request).await).await, route_turn)
    };
    let threads = &public.threads.1;
    let answered = threads.spawn_blocking(|| Handle::current().block_on(work)).await;
    // The route's turn is kept until the reply has its memory, so that few replies wait for that.
    let ((head, content), _route_turn) = answered.map_err(|_| crowded())?;
    let body = match content {
        Content::Whole(bytes) if bytes.len() > SMALL_REPLY => {
            let cost = bytes.len().min(limits.max_reply_bytes);
            let _memory = wait_for(&public.reply_bytes, cost).await?;
            Bytes::from_owner(Counted { bytes, _memory, _occupied: occupied }).into()
        }
        Content::Whole(bytes) => bytes.into(),
        Content::Stream(stream) => Body::new(Streamed { stream, _occupied: occupied }),
    };
    Ok(Response::from_parts(head, body))
}

/// A large reply. The server drops it once the socket has taken its last byte.
struct Counted {
    bytes: Bytes,
    _memory: OwnedSemaphorePermit,
    _occupied: Occupied,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A download or a stream of events. Their numbers are limited, and each has little in memory.
struct Streamed {
    stream: Body,
    _occupied: Occupied,
}

impl HttpBody for Streamed {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.stream).poll_frame(context)
    }
}
