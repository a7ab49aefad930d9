//! Bundles, streamed from the store as fast as the client reads.

use std::io::{self, BufWriter, Write};

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use bytes::Bytes;
use fairplay_protocol::Day;
use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::sync::mpsc;

use super::days::DayName;
use super::reply::{self, Reply};
use super::request::Segment;
use super::{Code, Problem, State};
use crate::day::DayState;
use crate::publish::bundle;
use crate::store::{self, Store};

/// A frozen day as JSON Lines: its record with the header evidence, then each run in leaf order.
#[utoipa::path(get, path = "/v1/days/{day}/bundle", operation_id = "getBundle", params(("day" = Day, Path)), responses(
    (status = 200, body = String, content_type = "application/x-ndjson"),
    (status = "default", body = Problem, content_type = "application/problem+json"),
))]
pub async fn bundle(app: State, Segment(name): Segment<DayName>, headers: HeaderMap) -> Reply {
    let entry = name.find(&app)?;
    if entry.state.frozen().is_none() {
        return Err(Problem::new(
            Code::NotReady,
            format!("{} is not frozen yet", entry.state.day()),
        ));
    }
    let slot = app.slots.downloads.clone().try_acquire_owned();
    let slot =
        slot.map_err(|_| Problem::new(Code::Overloaded, "too many bundles are being downloaded"))?;
    let gzip = accepts_gzip(&headers);
    let settled = entry.state.is_settled();

    let (sender, mut chunks) = mpsc::channel(4);
    let store = app.store.clone();
    tokio::task::spawn_blocking(move || {
        let _slot = slot;
        if let Err(error) = write_bundle(&store, &entry.state, gzip, Pipe(&sender)) {
            // The connection is cut, so that a short bundle cannot pass for a whole one.
            if let bundle::Error::Store(store::Error::Damaged(_)) = error {
                tracing::error!(day = %entry.state.day(), "a bundle was cut short: {error}; run `fairplay check`");
            }
            let _ = sender.blocking_send(Err(io::Error::other(error)));
        }
    });
    let body =
        Body::from_stream(futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)));
    let mut response =
        reply::cached_if(name.is_fixed() && settled, reply::typed("application/x-ndjson", body));
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    if gzip {
        response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    Ok(response)
}

fn write_bundle(
    store: &Store,
    state: &DayState,
    gzip: bool,
    pipe: Pipe<'_>,
) -> Result<(), bundle::Error> {
    let mut out = BufWriter::with_capacity(1 << 16, pipe);
    if gzip {
        let mut encoder = GzEncoder::new(&mut out, Compression::fast());
        bundle::write(store, state, &mut encoder, || ())?;
        encoder.finish()?;
    } else {
        bundle::write(store, state, &mut out, || ())?;
    }
    Ok(out.flush()?)
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    let values = headers
        .get_all(header::ACCEPT_ENCODING)
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|offer| {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let refused = weight.trim().strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0));
        coding.trim().eq_ignore_ascii_case("gzip") && !refused
    })
}

/// Blocks while the client is behind, and fails once it has gone.
struct Pipe<'a>(&'a mpsc::Sender<io::Result<Bytes>>);

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(Ok(Bytes::copy_from_slice(bytes)))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
