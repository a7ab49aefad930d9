//! Connections: how many, how slow, and how they end.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{HeaderValue, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutStream;
use tower_service::Service;

use super::connections::{Connection, Connections};
use super::socket::Socket;
use super::{App, days};

/// How long requests in flight get once the daemon is told to stop.
const DRAIN: Duration = Duration::from_secs(4);

/// Serves until `app.stopping` is cancelled, and then finishes the requests in flight.
pub async fn serve(listener: TcpListener, app: Arc<App>, max_connections: usize) {
    let router = super::router(app.clone());
    let limits = &app.settings.http;
    let connections = Connections::new(max_connections);
    let graceful = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    // The time-out for headers also closes a connection that sits idle.
    http.timer(TokioTimer::new()).header_read_timeout(limits.client_timeout).max_buf_size(1 << 16);
    // Otherwise each reply is copied into a buffer of the connection's, which no budget covers.
    http.writev(true);

    let accept = async || {
        let (socket, _) = listener.accept().await?;
        Ok::<_, std::io::Error>((socket, connections.admit().await))
    };
    while let Some(accepted) = app.stopping.run_until_cancelled(accept()).await {
        let (socket, connection) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(500)).await;
                continue;
            }
        };
        let mut socket = TimeoutStream::new(Socket::new(socket));
        socket.set_write_timeout(Some(limits.client_timeout));
        let shared = Arc::new((app.clone(), router.clone(), connection.clone()));
        let service = service_fn(move |request| respond(shared.clone(), request));
        let served = graceful.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
        // How a client ends its connection is its own business.
        connection.set_task(tokio::spawn(served).abort_handle());
    }
    drop(listener);
    let _ = tokio::time::timeout(DRAIN, graceful.shutdown()).await;
}

/// Every reply passes through here.
async fn respond(
    shared: Arc<(Arc<App>, Router, Arc<Connection>)>,
    mut request: Request<Incoming>,
) -> Result<Response, Infallible> {
    // Each connection has its own `Arc` of these, so that the cores do not contend for one count.
    let (app, router, connection) = &*shared;
    let started = Instant::now();
    connection.note_request(started);
    let latency = app.monitor.latency.route(request.method(), request.uri().path());
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD | Method::OPTIONS);
    let mut response = match *request.method() {
        // Every player asks this, so it skips the router.
        Method::GET if request.uri().path() == "/v1/days/today" => days::todays_record(app),
        // Browsers may read from anywhere. They may not write: a token does not belong in one.
        Method::OPTIONS => {
            let allowed = [
                (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD"),
                (header::ACCESS_CONTROL_ALLOW_HEADERS, "*"),
            ];
            (StatusCode::NO_CONTENT, allowed).into_response()
        }
        _ => {
            request.extensions_mut().insert(connection.clone());
            router.clone().call(request).await?
        }
    };
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if is_read {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        if headers.contains_key(header::RETRY_AFTER) {
            headers.insert(
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                HeaderValue::from_static("retry-after"),
            );
        }
    }
    latency.observe(response.status(), started.elapsed());
    Ok(response)
}
