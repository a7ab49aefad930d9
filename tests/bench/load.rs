//! Load generators. They share the machine with the daemon, so they do as little as they can.

use std::fmt::Write;
use std::ops::Range;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

use fairplay_protocol::{Day, Fingerprint};
use fairplay_tests::{Api, Outcome, parse};
use reqwest::Method;
use serde_json::Value;

pub const BATCH: u64 = 1000;
const CONNECTIONS: usize = 8;
const SECONDS: u64 = 8;

pub struct Served {
    pub rate: f64,
    pub p99: Duration,
    failures: u64,
}

impl Served {
    fn without_failures(self) -> Self {
        assert_eq!(self.failures, 0, "some requests failed");
        self
    }
}

/// The runs of one day, by number. Scores are scattered, as real ones are.
pub enum Runs {
    Whole {
        prefix: String,
    },
    Bare(Day),
    /// Copies of a run that an engine accepts, which differ in their taps and their player.
    Played {
        prefix: String,
        taps: fn(u64, &str) -> String,
        first_taps: String,
    },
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

    /// `taps` makes a run's taps from its number and from those of `run`.
    pub fn like(mut run: Value, taps: fn(u64, &str) -> String) -> Self {
        let first_taps =
            parse(&run.as_object_mut().and_then(|it| it.remove("taps")).expect("it is whole"));
        Self::Played { prefix: run.to_string().trim_end_matches('}').into(), taps, first_taps }
    }

    pub fn write(&self, n: u64, json: &mut String) {
        match self {
            Self::Whole { prefix } => {
                write!(
                    json,
                    r#"{prefix},"steps":{n},"score":{},"player":"{}"}}"#,
                    score(n),
                    player(n)
                )
            }
            Self::Played { prefix, taps, first_taps } => {
                let (taps, player) = (taps(n, first_taps), player(n));
                write!(json, r#"{prefix},"taps":"{taps}","player":"{player}"}}"#)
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
    wrk(url, connections, SECONDS, "").without_failures()
}

/// As [`get`], for so many seconds, by clients that may be turned away.
pub fn besiege(url: &str, connections: u32, seconds: u64) -> Served {
    wrk(url, connections, seconds, "")
}

/// One new commitment in each request.
pub fn post_commitments(api: &Api, connections: u32) -> Served {
    let script = format!(
        r#"local headers = {{Authorization = "Bearer {}"}}
        local function part() return bit.tohex(math.random(0, 2^31 - 1)) end
        function request()
            local digest = part() .. part() .. part() .. part()
            return wrk.format("POST", nil, headers, '{{"digest":"' .. digest .. digest .. '"}}')
        end"#,
        api.token
    );
    wrk(&format!("{}/v1/commitments", api.url), connections, SECONDS, &script).without_failures()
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
    wrk(&format!("{}/v1/runs", api.url), connections, SECONDS, &script).without_failures()
}

fn wrk(url: &str, connections: u32, seconds: u64, script: &str) -> Served {
    let report = r#"function done(summary, latency)
        local e = summary.errors
        print((summary.requests - e.status) / summary.duration * 1e6, latency:percentile(99), e.status + e.timeout + e.connect)
    end"#;
    let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    fs::write(&file, format!("{script}\n{report}")).expect("it can be written");
    let mut command = Command::new("wrk");
    command
        .args(["-t1", "-d", &format!("{seconds}s"), "-c", &connections.to_string(), "-s"])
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
    let [rate, micros, failures] = figures[..] else { panic!("wrk gave no figures:\n{output}") };
    Served { rate, p99: Duration::from_micros(micros as u64), failures: failures as u64 }
}
