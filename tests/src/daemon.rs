//! One process of `fairplay run`.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use fairplay_protocol::Day;
use serde_json::Value;

use crate::{Api, PATIENCE, wait_for};

/// A running daemon, which derefs to a client of its API. Dropping it kills it, and during a
/// panic also prints its log.
pub struct Daemon {
    pub api: Api,
    child: Child,
    log: Arc<Mutex<String>>,
    log_reader: Option<JoinHandle<()>>,
}

impl Daemon {
    /// Starts `command`, and waits until it listens.
    #[track_caller]
    pub fn spawn(command: Command, token: &str) -> Self {
        Self::try_spawn(command, token)
            .unwrap_or_else(|log| panic!("the daemon did not start: {log}"))
    }

    /// As [`Daemon::spawn`]. The error is the log of a daemon that exited instead.
    pub fn try_spawn(mut command: Command, token: &str) -> Result<Self, String> {
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("the daemon's program runs");
        let (log, stderr) =
            (Arc::<Mutex<String>>::default(), child.stderr.take().expect("it is piped"));
        let sink = Arc::clone(&log);
        let log_reader = Some(thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                sink.lock().unwrap_or_else(PoisonError::into_inner).extend([&line, "\n"]);
            }
        }));
        let mut line = String::new();
        let _ = BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut line);
        let url = line.trim().strip_prefix("listening on ").unwrap_or_default();
        let mut daemon = Self { api: Api::new(url, token), child, log, log_reader };
        if url.is_empty() {
            daemon.wait_for_exit();
            return Err(daemon.log().trim_end().into());
        }
        Ok(daemon)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Sends a signal by name: `TERM`, `STOP`, `CONT`, `HUP`.
    pub fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// SIGTERM, which must end it with status 0.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(self.wait_for_exit().code(), Some(0));
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("it is our child")
    }

    /// Waits until it has ended and its log is whole.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let status = wait_for("the daemon to exit", || self.exit_status());
        self.log_reader.take().map(JoinHandle::join);
        status
    }

    /// A day's record.
    #[track_caller]
    pub fn day(&self, day: Day) -> Value {
        self.get(&format!("/v1/days/{day}")).expect(200)
    }

    /// Waits until `day`'s record passes `test`, and gives it.
    #[track_caller]
    pub fn wait_until(&self, day: Day, test: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        wait_for(&format!("a change of {day}"), || {
            let record = self.get(&format!("/v1/days/{day}")).json;
            let passed = test(&record);
            assert!(passed || start.elapsed() < PATIENCE * 9 / 10, "{day} is stuck at {record:#}");
            passed.then_some(record)
        })
    }

    /// Waits until `day` has `status` or is past it, and gives its record.
    #[track_caller]
    pub fn wait_for_status(&self, day: Day, status: &str) -> Value {
        const ORDER: [&str; 5] = ["pending", "open", "frozen", "sealed", "final"];
        let mut later = vec![status];
        later.extend(ORDER.into_iter().skip_while(|step| *step != status));
        self.wait_until(day, |record| later.iter().any(|step| record["status"] == *step))
    }

    /// Waits until `day`'s `problem` holds `text`, and gives its record.
    #[track_caller]
    pub fn wait_for_problem(&self, day: Day, text: &str) -> Value {
        self.wait_until(day, |record| record["problem"].as_str().is_some_and(|p| p.contains(text)))
    }

    /// Waits until the log holds `text`.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_for(&format!("`{text}` in the log"), || self.log().contains(text).then_some(()));
    }
}

/// Sends a signal, by name, to a process of ours.
pub fn signal(child: &Child, name: &str) {
    let script = [r#"kill -s "$0" "$1""#, name, &child.id().to_string()];
    let status = Command::new("sh").arg("-c").args(script).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot send SIG{name}");
}

impl Deref for Daemon {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!("The log of the daemon at {}:\n{}", self.url, self.log());
        }
    }
}
