//! A game server beside a crowd, with the default settings and no proxy.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fairplay_anchor::internals::sys::limits;
use fairplay_tests::{Api, Installation, Postgres};
use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::Table;
use crate::load::{self, Runs};
use crate::measure::{daemon_mib, median, p99, timed};
use crate::serving::today;
use crate::table::{millis, per_second};

const PAGES: u32 = 10_000;
const READERS: u32 = 1000;
const STORED: u64 = 200_000;
const SECONDS: u64 = 30;

/// As the checking page does.
const POLL: Duration = Duration::from_secs(10);

/// The public routes that do the most for one request. The slowest of them gets the readers.
const DEAR_ROUTES: [&str; 3] = [
    "/v1/days/today/runs?limit=1000",
    "/v1/days/today/results?limit=1000&around=9500",
    "/v1/days?limit=1000",
];

pub fn both_stores(table: &mut Table) {
    let needed = (PAGES + 1000) as usize;
    if limits::raise_open_files() < needed {
        return table.plain("A crowd", format!("it needs {needed} open files, so not measured"));
    }
    beside_crowd(table, "SQLite", |_| ());
    match Postgres::start() {
        Some(server) => beside_crowd(table, "PostgreSQL", |site| {
            site.set("database_url", server.create_database("crowd"));
        }),
        None => table.plain("A crowd on PostgreSQL", "not installed, so not measured".into()),
    }
}

fn beside_crowd(table: &mut Table, store: &str, adjust: impl FnOnce(&mut Installation)) {
    let (world, runs) = today(adjust);
    let api = &world.daemon.api;
    load::post_arrays(api, &runs, 0..STORED);
    let cost = |route| median([(); 5].map(|()| timed(|| answers(api, route)).0));
    let costs = DEAR_ROUTES.map(|route| (cost(route), route));
    let (_, route) = costs.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are some");
    eprintln!("  the dearest route is {route}");

    let (pages, failed_polls) = open_pages(api);
    thread::sleep(POLL);
    let (read, probes) = thread::scope(|scope| {
        let readers =
            scope.spawn(|| load::besiege(&format!("{}{route}", api.url), READERS, SECONDS));
        let probes = probe(api, &runs, || readers.is_finished());
        (readers.join().expect("wrk ends"), probes)
    });
    pages.shutdown_background();

    let failures: usize = probes.iter().flatten().filter(|(is_good, _)| !is_good).count();
    let times = probes.map(|probes| p99(probes.into_iter().map(|(_, took)| took).collect()));
    let peak = daemon_mib(&world.daemon, "VmHWM");
    table.judged(
        &format!("POST / `/readyz` / the seed beside a crowd, on {store}"),
        format!("p99 {}; {failures} failed; {peak:.0} MiB", times.map(millis).join(" / ")),
        format!(
            "the readers got {}, and {} polls of pages failed",
            per_second(read.rate),
            failed_polls.load(Ordering::Relaxed)
        ),
        "none fails, p99 under 250 ms, under 256 MiB",
        failures == 0 && times.iter().all(|time| time.as_millis() < 250) && peak < 256.0,
    );
}

fn answers(api: &Api, path: &str) -> bool {
    api.request(Method::GET, path).send().and_then(|it| it.error_for_status()?.bytes()).is_ok()
}

/// Posts a run, and asks for `/readyz` and the seed, over and over and each on a new connection.
fn probe(api: &Api, runs: &Runs, is_over: impl Fn() -> bool) -> [Vec<(bool, Duration)>; 3] {
    let mut probes = [const { Vec::new() }; 3];
    for n in (STORED..).take_while(|_| !is_over()) {
        let mut run = String::new();
        runs.write(n, &mut run);
        let post = || {
            let request = api.request(Method::POST, "/v1/runs").bearer_auth(&api.token);
            request.body(run.clone()).send().is_ok_and(|reply| reply.status() == 201)
        };
        let asks: [&dyn Fn() -> bool; 3] =
            [&post, &|| answers(api, "/readyz"), &|| answers(api, "/v1/days/today")];
        for (ask, probes) in asks.into_iter().zip(&mut probes) {
            let asked = Instant::now();
            probes.push((ask(), asked.elapsed()));
        }
        thread::sleep(Duration::from_millis(5));
    }
    probes
}

/// Each page keeps its connection for as long as the daemon lets it. Also counts the failed polls.
fn open_pages(api: &Api) -> (tokio::runtime::Runtime, Arc<AtomicU64>) {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build().expect("a thread can start");
    let failures = Arc::new(AtomicU64::new(0));
    for page in 0..PAGES {
        let (address, failures) = (api.url.replace("http://", ""), failures.clone());
        runtime.spawn(async move {
            tokio::time::sleep(POLL * page / PAGES).await;
            let mut kept = None;
            loop {
                // A browser tries again on a new connection, if the one that it kept was closed.
                if poll(&address, &mut kept).await.is_none()
                    && poll(&address, &mut kept).await.is_none()
                {
                    failures.fetch_add(1, Ordering::Relaxed);
                }
                tokio::time::sleep(POLL).await;
            }
        });
    }
    (runtime, failures)
}

async fn poll(address: &str, kept: &mut Option<BufReader<TcpStream>>) -> Option<()> {
    let mut stream = match kept.take() {
        Some(stream) => stream,
        None => BufReader::with_capacity(1024, TcpStream::connect(address).await.ok()?),
    };
    stream.write_all(b"GET /v1/days/today HTTP/1.1\r\nhost: bench\r\n\r\n").await.ok()?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
    }
    let mut lines = head.strip_prefix("HTTP/1.1 200")?.lines();
    let length = lines.find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?;
    stream.read_exact(&mut vec![0; length]).await.ok()?;
    *kept = Some(stream);
    Some(())
}
