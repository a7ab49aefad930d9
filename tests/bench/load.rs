//! Load generators. They share the machine with the daemon, so they do as little as they can.

use std::fmt::Write;
use std::ops::Range;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Api, Outcome};
use reqwest::Method;
use serde_json::Value;

pub const BATCH: u64 = 1000;
const CONNECTIONS: usize = 8;
const SECONDS: &str = "8s";

pub struct Served {
    pub rate: f64,
    pub p99: Duration,
}

/// The runs of one day, by number. Scores are scattered, as real ones are.
pub enum Runs {
    Whole { prefix: String },
    Bare(Day),
}

impl Runs {
    /// Runs of about 1 KB for the open day with this record.
    pub fn whole(record: &Value) -> Self {
        let (day, block, hash, taps) =
            (&record["day"], &record["height"], &record["hash"], "12L,40J,41R,".repeat(68));
        let prefix = format!(
            r#"{{"day":{day},"block":{block},"hash":{hash},"path":"builder","end":"ko","state":"9f3a11c0","taps":"{taps}""#
        );
        Self::Whole { prefix }
    }

    fn write(&self, n: u64, json: &mut String) {
        match self {
            Self::Whole { prefix } => {
                write!(
                    json,
                    r#"{prefix},"steps":{n},"score":{},"player":"{}"}}"#,
                    score(n),
                    player(n)
                )
            }
            Self::Bare(day) => write!(
                json,
                r#"{{"day":"{day}","fingerprint":"{}","score":{},"player":"{}"}}"#,
                fingerprint(n),
                score(n),
                player(n)
            ),
        }
        .expect("a string takes any text");
    }
}

pub fn fingerprint(n: u64) -> Fingerprint {
    Fingerprint::of(&n.to_le_bytes())
}

pub fn score(n: u64) -> u64 {
    n * 7919 % 100_003
}

/// A quarter of a million players take turns, in no order.
pub fn player(n: u64) -> String {
    format!("player-{}", n * 104_729 % 250_007)
}

/// Posts these runs in arrays, over a few connections. The caller checks the day's count.
pub fn post_arrays(api: &Api, runs: &Runs, numbers: Range<u64>) {
    let next = AtomicU64::new(numbers.start);
    let post = || {
        loop {
            let first = next.fetch_add(BATCH, Ordering::Relaxed);
            if first >= numbers.end {
                return;
            }
            let mut body = String::with_capacity(1 << 20);
            for n in first..numbers.end.min(first + BATCH) {
                body.push(if n == first { '[' } else { ',' });
                runs.write(n, &mut body);
            }
            body.push(']');
            let request = api.request(Method::POST, "/v1/runs").bearer_auth(&api.token).body(body);
            request
                .send()
                .and_then(|reply| reply.error_for_status()?.bytes())
                .expect("the array is taken");
        }
    };
    thread::scope(|scope| (0..CONNECTIONS).for_each(|_| drop(scope.spawn(post))));
}

pub fn get(url: &str, connections: u32) -> Served {
    wrk(url, connections, "")
}

/// One new run in each request, numbered from `first`.
pub fn post_singly(api: &Api, runs: &Runs, first: u64, connections: u32) -> Served {
    let Runs::Whole { prefix } = runs else { unreachable!("only whole runs are posted singly") };
    let script = format!(
        r#"local n, headers = {first}, {{Authorization = "Bearer {}"}}
        function request()
            n = n + 1
            local tail = string.format(',"steps":%d,"score":%d,"player":"player-%d"}}',
                n, n * 7919 % 100003, n * 104729 % 250007)
            return wrk.format("POST", nil, headers, [[{prefix}]] .. tail)
        end"#,
        api.token
    );
    wrk(&format!("{}/v1/runs", api.url), connections, &script)
}

fn wrk(url: &str, connections: u32, script: &str) -> Served {
    let report = r#"function done(summary, latency)
        local e = summary.errors
        print(summary.requests / summary.duration * 1e6, latency:percentile(99), e.status + e.timeout + e.connect)
    end"#;
    let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    fs::write(&file, format!("{script}\n{report}")).expect("it can be written");
    let mut command = Command::new("wrk");
    command
        .args(["-t1", "-d", SECONDS, "-c", &connections.to_string(), "-s"])
        .arg(file.path())
        .arg(url);
    let output = Outcome::of(&mut command).expect(0).stdout;
    let figures: Vec<f64> = output
        .lines()
        .last()
        .into_iter()
        .flat_map(str::split_whitespace)
        .flat_map(str::parse)
        .collect();
    let [rate, micros, 0.0] = figures[..] else { panic!("some requests failed:\n{output}") };
    Served { rate, p99: Duration::from_micros(micros as u64) }
}
