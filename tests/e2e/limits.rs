//! Large, slow and numerous clients, and shutting down among them.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use fairplay_tests::{Api, PATIENCE, World, bare_run, wait_for, whole_run};
use reqwest::Method;
use serde_json::{Value, json};

pub fn connect(api: &Api) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(api.url.trim_start_matches("http://"))?;
    stream.set_read_timeout(Some(PATIENCE)).map(|()| stream)
}

/// Sends the head of a post of runs, with these further headers.
fn begin_post(api: &Api, headers: &str) -> TcpStream {
    let (mut stream, token) = (connect(api).unwrap(), &api.token);
    let head = format!("POST /v1/runs HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {token}");
    write!(stream, "{head}\r\ncontent-type: application/json\r\n{headers}\r\n\r\n").unwrap();
    stream
}

/// The status of the next reply, whose head is consumed.
pub fn status(stream: &mut TcpStream) -> u16 {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    str::from_utf8(&head[9..12]).unwrap().parse().unwrap()
}

/// Sends a byte now and then, until the server hangs up.
fn trickle(mut stream: &TcpStream) {
    wait_for("the server to hang up", || stream.write_all(b" ").err());
}

#[test]
fn what_is_too_large_is_refused() {
    let world = World::without_stacks(World::first_day(), |_, _| ());
    let (daemon, day) = (&world.daemon, world.first);
    let mut run = whole_run(&world.open(day), 1);
    run["taps"] = "".into();
    let room = (1 << 20) - run.to_string().len();

    run["taps"] = "L".repeat(room + 1).into();
    daemon.post("/v1/runs", &run).expect_problem(413, "too_large");
    let mixed = daemon.post("/v1/runs", &json!([run, bare_run(day, 0)])).expect(200);
    assert_eq!((&mixed[0]["code"], &mixed[1]["status"]), (&json!("too_large"), &json!(201)));
    run["taps"] = "L".repeat(room).into();
    daemon.post("/v1/runs", &run).expect(201);

    let batch = |count| (1..=count).map(|n| bare_run(day, n)).collect::<Value>();
    daemon.post("/v1/runs", &batch(1001)).expect_problem(413, "too_large");
    assert_eq!(daemon.day(day)["entries"], 2);
    daemon.post("/v1/runs", &batch(1000)).expect(200);

    // A claimed length is refused before any of the body comes.
    assert_eq!(
        status(&mut begin_post(daemon, &format!("content-length: {}", (16 << 20) + 1))),
        413
    );
    let mut endless = begin_post(daemon, "transfer-encoding: chunked");
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    let sent = (0..200).take_while(|_| endless.write_all(chunk.as_bytes()).is_ok()).count();
    assert!(sent < 200, "the daemon read 200 MiB");
    assert_eq!(daemon.day(day)["entries"], 1002);
}

#[test]
fn slow_clients_are_dropped_and_cannot_keep_others_out() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("http.client_timeout", "1s").set("http.max_connections", 8);
    });
    let daemon = &world.daemon;
    assert_eq!(status(&mut begin_post(daemon, "content-length: 100")), 408);
    thread::scope(|scope| {
        scope.spawn(|| trickle(&begin_post(daemon, "content-length: 100000")));
        let mut slow_head = connect(daemon).unwrap();
        slow_head.write_all(b"GET /healthz HTTP/1.1\r\nslow:").unwrap();
        trickle(&slow_head);
    });

    let silent: Vec<_> = (0..12).map(|_| connect(daemon).unwrap()).collect();
    wait_for("room for a real client", || {
        let reply = daemon.request(Method::GET, "/healthz").send();
        reply.is_ok_and(|reply| reply.status() == 200).then_some(())
    });
    for mut stream in silent {
        let closed = stream.read_to_end(&mut Vec::new());
        assert!(!closed.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
    }
}

#[test]
fn overload_gets_503_with_retry_after_and_passes() {
    let world = World::without_stacks(World::first_day(), |site, _| {
        site.set("http.write_queue", 2).set("http.max_batch", 2).set("http.max_event_streams", 1);
    });
    let (daemon, day) = (&world.daemon, world.first);
    world.open(day);

    // While someone else has the database locked, whichever batch is first fills the queue.
    let database = rusqlite::Connection::open(world.site.path("data/fairplay.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let batches = [0, 2].map(|n| json!([bare_run(day, n), bare_run(day, n + 1)]));
    thread::scope(|scope| {
        let (sender, replies) = std::sync::mpsc::channel();
        for batch in &batches {
            let sender = sender.clone();
            scope.spawn(move || drop(sender.send(daemon.post("/v1/runs", batch))));
        }
        let refused = replies.recv().unwrap();
        assert_ne!(refused.header("retry-after"), "");
        refused.expect_problem(503, "overloaded");
        daemon.day(day);
        database.execute_batch("ROLLBACK").unwrap();
    });
    for batch in &batches {
        daemon.post("/v1/runs", batch).expect(200);
    }
    assert_eq!(daemon.day(day)["entries"], 4);

    let listen = || daemon.request(Method::GET, "/v1/events").send().unwrap();
    let first = listen();
    assert_eq!(first.status(), 200);
    daemon.get("/v1/events").expect_problem(503, "overloaded");
    drop(first);
    wait_for("room for a listener", || (listen().status() == 200).then_some(()));
}

#[test]
fn sigterm_lets_a_request_finish_and_exits_with_0() {
    let mut world = World::without_stacks(World::first_day(), |site, _| {
        site.set("http.client_timeout", "60s");
    });
    let (day, api) = (world.first, world.daemon.api.clone());
    let run = whole_run(&world.open(day), 1).to_string();
    let mut events = api.request(Method::GET, "/v1/events").send().unwrap();
    let mut post =
        begin_post(&api, &format!("content-length: {}\r\nexpect: 100-continue", run.len()));
    assert_eq!(status(&mut post), 100);

    world.daemon.signal("TERM");
    wait_for("the port to close", || connect(&api).err());
    post.write_all(run.as_bytes()).unwrap();
    assert_eq!(status(&mut post), 201);
    events.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(world.daemon.wait_for_exit().code(), Some(0));

    world.restart();
    assert_eq!(world.daemon.day(day)["entries"], 1);
}
