//! Bundles as files and static hosts deliver them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::operator::Operator;

/// A web server with a reply for each path. It lives until the tests end.
pub struct Host {
    pub url: String,
    /// The lines of every request so far.
    heard: Arc<Mutex<Vec<String>>>,
    replies: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Host {
    pub fn serving(replies: impl IntoIterator<Item = (impl Into<String>, Vec<u8>)>) -> Self {
        let replies = replies.into_iter().map(|(path, reply)| (path.into(), reply));
        let replies = Arc::new(Mutex::new(replies.collect::<HashMap<String, _>>()));
        let table = replies.clone();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let heard = Arc::<Mutex<Vec<String>>>::default();
        let log = heard.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let request: Vec<_> = BufReader::new(&client)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                log.lock().unwrap().extend(request.clone());
                let known = request
                    .first()
                    .and_then(|line| table.lock().unwrap().get(line.split(' ').nth(1)?).cloned());
                let _ = client.write_all(&known.unwrap_or(reply("404 Not Found", "", "")));
            }
        });
        Self { url, heard, replies }
    }

    /// Replaces all its replies, and forgets what it has heard.
    pub fn serve(&self, replies: impl IntoIterator<Item = (String, Vec<u8>)>) {
        *self.replies.lock().unwrap() = replies.into_iter().collect();
        self.heard.lock().unwrap().clear();
    }

    /// A static host of the files that a mirror has now for its days and engines.
    pub fn mirroring(folder: impl AsRef<Path>) -> Self {
        Self::serving(["days", "engines"].into_iter().flat_map(|name| {
            let files = fs::read_dir(folder.as_ref().join(name)).into_iter().flatten();
            // A draft may be renamed before it is read.
            files.map(Result::unwrap).filter_map(move |file| {
                let path = format!("/{name}/{}", file.file_name().display());
                Some((path, ok("", fs::read(file.path()).ok()?)))
            })
        }))
    }

    pub fn has_heard(&self, words: &str) -> bool {
        self.heard.lock().unwrap().concat().contains(words)
    }
}

pub fn ok(headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    reply("200 OK", headers, body)
}

pub fn reply(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_download_passes_only_if_it_is_whole() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 50);
    operator.seal(&book);
    let (bundle, day) = (book.bundle(), book.day);
    let last_line = bundle.lines().last().unwrap().len() + 1;
    let cut = |mut bytes: Vec<u8>, by| {
        bytes.truncate(bytes.len() - by);
        bytes
    };
    let encoded = "content-encoding: gzip\r\n";
    let cases = [
        ("/plain", ok("", &bundle), 0),
        ("/encoded", ok(encoded, gzip(&bundle)), 0),
        ("/twice.gz", ok(encoded, gzip(gzip(&bundle))), 0),
        ("/moved", reply("302 Found", "location: plain\r\n", ""), 0),
        ("/loop", reply("301 Moved Permanently", "location: /loop\r\n", ""), 3),
        ("/cut-between-lines", cut(ok("", &bundle), last_line), 3),
        ("/cut-gzip", ok(encoded, cut(gzip(&bundle), 200)), 3),
        ("/cut-without-length", cut(format!("HTTP/1.1 200 OK\r\n\r\n{bundle}").into(), 30), 3),
        ("/page", ok("content-type: text/html\r\n", "<html>"), 3),
        ("/busy", reply("503 Service Unavailable", "", ""), 3),
        ("/silent", Vec::new(), 3),
        ("/whole-but-short", ok("", cut(bundle.clone().into(), last_line)), 3),
    ];
    let mirrored = (format!("/game/days/{day}.jsonl"), ok("", &bundle));
    let host = Host::serving(
        cases.iter().map(|(path, reply, _)| ((*path).to_owned(), reply.clone())).chain([mirrored]),
    );
    for (path, _, status) in cases {
        operator.audit(&format!("day {day} --bundle {}{path}", host.url), status);
    }
    operator.audit(&format!("day {day} --server {}/game/", host.url), 0).has("root", "pass", "");
    operator.audit(
        &format!("run {} --day {day} --server {}/game", book.runs[0].fingerprint, host.url),
        0,
    );
    operator.audit(&format!("day {day} --server {}", host.url), 3).has(
        "bundle",
        "cannot-tell",
        "404",
    );

    operator.auditor.write("bundle.jsonl.gz", gzip(&bundle));
    operator.audit(&format!("day {day} --bundle bundle.jsonl.gz"), 0);
}

#[test]
fn a_redirect_tells_the_next_host_no_secret() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 2);
    operator.seal(&book);
    let hop = reply("302 Found", "location: /bundle\r\n", "");
    let bucket = Host::serving([("/hop", hop), ("/bundle", ok("", book.bundle()))]);
    let moved = reply("302 Found", &format!("location: {}/hop\r\n", bucket.url), "");
    let mirror = Host::serving([("/day?key=hunter2", moved)]);
    let url = mirror.url.replace("//", "//user:password@");
    operator.audit(&format!("day {} --bundle {url}/day?key=hunter2", book.day), 0);

    assert!(mirror.has_heard("authorization: Basic") && bucket.has_heard("GET /bundle"));
    assert!(!bucket.has_heard("authorization") && !bucket.has_heard("hunter2"));
}

#[test]
fn a_hostile_bundle_is_refused_in_plain_text() {
    let operator = Operator::start("full", 1);
    let book = operator.day(0, 2);
    operator.seal(&book);
    let (head, day) = (&book.head, book.day.to_string());
    let escapes = "\u{1b}[2J\u{9b}1A\r\u{202e}";
    for (bundle, status) in [
        (format!("{head}\n{}\n", json!({escapes: 1})), 1),
        (format!("{}\n", json!({"format": escapes})), 3),
        (book.but(|book| book.head["status"] = json!(escapes)).bundle(), 1),
        (format!("{head}\n{{\"taps\":{}\n{{}}\n", "[".repeat(100_000)), 1),
        (format!("{head}\n{}", "x".repeat(20 << 20)), 3),
        (String::new(), 3),
        (format!("{}{}", book.bundle(), "\n".repeat(20 << 20)), 3),
    ] {
        operator.auditor.write("bundle.gz", gzip(bundle));
        let outcome =
            operator.auditor.run(&["audit", "day", &day, "--bundle", "bundle.gz"]).expect(status);
        let printed = outcome.stdout + &outcome.stderr;
        assert!(
            printed.len() < 4000 && printed.chars().all(|c| matches!(c, ' '..='~' | '\n')),
            "{printed:?}"
        );
    }
}
