//! Bundles, results, commitments and engine files, streamed from the store as fast as the client
//! reads.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use fairplay_protocol::{Day, Digest};
use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::caching::{Wishes, cached_if};
use super::days::DayName;
use super::reply::{self, Reply};
use super::request::Segment;
use super::results::require_results;
use super::{App, Code, Problem, State};
use crate::daemon::day_cache::CachedDay;
use crate::day::DayState;
use crate::publish::{self, bundle};
use crate::store::{self, Notices, Store};

/// How many bytes go to the client at a time.
const CHUNK: usize = 1 << 16;

/// A frozen day as JSON Lines: its record with the header evidence, then each run in leaf order.
#[utoipa::path(get, path = "/v1/days/{day}/bundle", operation_id = "getBundle", params(("day" = Day, Path)), responses(
    (status = 200, body = String, content_type = "application/x-ndjson", description = "The day's record and evidence, and then one run a line"),
    (status = 202, description = "The day is not frozen yet"),
))]
pub async fn bundle(app: State, Segment(name): Segment<DayName>, headers: HeaderMap) -> Reply {
    let entry = name.find(&app)?;
    require_frozen(&entry.state)?;
    let is_final = name.is_fixed() && entry.state.is_settled();
    stream_day(&app, &headers, entry, is_final, |store, state, notices, out| {
        bundle::write(store, state, notices, out, || ())
    })
}

/// A frozen day's results as JSON Lines, in the order of their places.
#[utoipa::path(get, path = "/v1/days/{day}/results.jsonl", operation_id = "getResults", params(("day" = Day, Path)), responses(
    (status = 200, body = String, content_type = "application/x-ndjson", description = "One result a line"),
    (status = 202, description = "The day is not frozen yet"),
))]
pub async fn results(app: State, Segment(name): Segment<DayName>, headers: HeaderMap) -> Reply {
    let entry = name.find(&app)?;
    require_results(&entry.state, "it has no list to download")?;
    stream_day(&app, &headers, entry, name.is_fixed(), publish::results::write)
}

/// A frozen day's commitments as JSON Lines, in the order of their digests.
#[utoipa::path(get, path = "/v1/days/{day}/commitments.jsonl", operation_id = "getCommitments", params(("day" = Day, Path)), responses(
    (status = 200, body = String, content_type = "application/x-ndjson", description = "One commitment's record a line"),
    (status = 202, description = "The day is not frozen yet"),
))]
pub async fn commitments(app: State, Segment(name): Segment<DayName>, headers: HeaderMap) -> Reply {
    let entry = name.find(&app)?;
    require_frozen(&entry.state)?;
    let now = app.clock.now();
    // A secret may be revealed at any later time, so the list is never final.
    stream_day(&app, &headers, entry, false, move |store, state, _, out| {
        publish::commitments::write(store, state, now, out).map(drop)
    })
}

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a reply, which is streamed")]
struct Binary(Vec<u8>);

/// An engine's file, by the hash that a day's terms and manifest name.
#[utoipa::path(get, path = "/v1/engines/{sha256}", operation_id = "getEngine", params(("sha256" = Digest, Path)), responses(
    (status = 200, body = inline(Binary), content_type = "application/octet-stream", description = "The file's exact bytes"),
))]
pub async fn engine(app: State, Segment(hash): Segment<Digest>, headers: HeaderMap) -> Reply {
    if app.store.engine_kind(hash)?.is_none() {
        return Err(Problem::new(Code::NotFound, "no engine with this hash is published here"));
    }
    let write = move |store: &Store, out: &mut dyn Write| {
        store.read_engine(hash, |part| Ok(out.write_all(part)?))
    };
    // With this type and `nosniff`, no browser loads the file as a script of the page's origin.
    let file = File {
        name: format!("the engine {hash}"),
        content_type: "application/octet-stream",
        identity: Some(hash.as_bytes().into()),
    };
    let mut response = stream(&app, &headers, file, write)?;
    let fixed = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
    ];
    response
        .headers_mut()
        .extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

fn require_frozen(state: &DayState) -> Result<(), Problem> {
    let not_yet = || Problem::new(Code::NotReady, format!("{} is not frozen yet", state.day()));
    state.frozen().map(drop).ok_or_else(not_yet)
}

type Written = Result<(), bundle::Error>;

fn stream_day(
    app: &App,
    headers: &HeaderMap,
    entry: Arc<CachedDay>,
    may_cache: bool,
    write: impl FnOnce(&Store, &DayState, &Notices, &mut dyn Write) -> Written + Send + 'static,
) -> Reply {
    let day = entry.state.day();
    let notices = app.store.notices(day)?;
    // The record has the day's roots, and only a notice changes what lies under those.
    let identity = may_cache.then(|| {
        let notices = serde_json::to_vec(&notices.values().collect::<Vec<_>>());
        [&entry.json[..], &notices.expect("a notice has only string keys")].concat()
    });
    let file = File { name: day.to_string(), content_type: "application/x-ndjson", identity };
    let write = move |store: &Store, out: &mut dyn Write| write(store, &entry.state, &notices, out);
    Ok(cached_if(may_cache, stream(app, headers, file, write)?))
}

struct File {
    /// Says in the log what was being sent.
    name: String,
    content_type: &'static str,
    /// All that decides its content, if that is finished.
    identity: Option<Vec<u8>>,
}

fn stream(
    app: &App,
    headers: &HeaderMap,
    File { name, content_type, identity }: File,
    write: impl FnOnce(&Store, &mut dyn Write) -> Written + Send + 'static,
) -> Reply {
    let wishes = Wishes::of(headers);
    let (mut head, empty) = reply::typed(content_type, Body::empty()).into_parts();
    head.headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    if identity.is_some_and(|identity| wishes.tag(&mut head, &identity)) {
        return Ok(Response::from_parts(head, empty));
    }
    let slot = app.slots.downloads.clone().try_acquire_owned();
    let slot =
        slot.map_err(|_| Problem::new(Code::Overloaded, "too many files are being downloaded"))?;
    if wishes.gzip {
        head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }

    let (sender, mut chunks) = mpsc::channel(4);
    let (store, turns) = (app.store.clone(), app.public.turns.clone());
    // This is called on the public's threads, and so gets another of those.
    tokio::task::spawn_blocking(move || {
        let _slot = slot;
        if let Err(error) = send(&store, write, wishes.gzip, Pipe::new(&sender, turns)) {
            // The connection is cut, so that a short file cannot pass for a whole one.
            if let bundle::Error::Store(store::Error::Damaged(_)) = error {
                tracing::error!(
                    "a download of {name} was cut short: {error}; run `fairplay check`"
                );
            }
            let _ = sender.blocking_send(Err(io::Error::other(error)));
        }
    });
    let body =
        Body::from_stream(futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)));
    Ok(Response::from_parts(head, body))
}

fn send(
    store: &Store,
    write: impl FnOnce(&Store, &mut dyn Write) -> Written,
    gzip: bool,
    pipe: Pipe<'_>,
) -> Written {
    let mut out = BufWriter::with_capacity(CHUNK, pipe);
    if gzip {
        let mut encoder = GzEncoder::new(&mut out, Compression::fast());
        write(store, &mut encoder)?;
        encoder.finish()?;
    } else {
        write(store, &mut out)?;
    }
    Ok(out.flush()?)
}

/// Blocks while the client is behind, and fails once it has gone.
///
/// Between one chunk and the next it has one of the public's turns, and none while it blocks.
struct Pipe<'a> {
    chunks: &'a mpsc::Sender<io::Result<Bytes>>,
    turns: Arc<Semaphore>,
    turn: Option<OwnedSemaphorePermit>,
}

impl<'a> Pipe<'a> {
    fn new(chunks: &'a mpsc::Sender<io::Result<Bytes>>, turns: Arc<Semaphore>) -> Self {
        let mut pipe = Self { chunks, turns, turn: None };
        pipe.wait_for_turn();
        pipe
    }

    fn wait_for_turn(&mut self) {
        self.turn = Handle::current().block_on(self.turns.clone().acquire_owned()).ok();
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK)];
        self.turn = None;
        let sent = self.chunks.blocking_send(Ok(Bytes::copy_from_slice(chunk)));
        self.wait_for_turn();
        sent.map(|()| chunk.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
