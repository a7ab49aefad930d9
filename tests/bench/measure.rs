//! Time, memory and disk.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use fairplay_tests::{Daemon, Outcome};

/// A wrapper that prints a command's peak memory in KiB as the last line of its errors.
pub const WITH_MEMORY: [&str; 3] = ["time", "-f", "%M"];

pub struct Cost {
    pub seconds: f64,
    pub mib: f64,
    pub stdout: String,
}

/// The quickest of three runs of a command that is wrapped in [`WITH_MEMORY`].
pub fn best_of_three(mut command: Command) -> Cost {
    let runs = (0..3).map(|_| {
        let (seconds, outcome) = timed(|| Outcome::of(&mut command).expect(0));
        let kib: f64 = outcome
            .stderr
            .lines()
            .last()
            .and_then(|line| line.parse().ok())
            .expect("`time` reports");
        Cost { seconds, mib: kib / 1024.0, stdout: outcome.stdout }
    });
    runs.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("there are three")
}

pub fn with_memory(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(WITH_MEMORY[0]);
    command.args(&WITH_MEMORY[1..]).arg(program);
    command
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64(), result)
}

pub fn p99(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() * 99 / 100]
}

pub fn median<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).expect("each is a number"));
    values[values.len() / 2]
}

/// The medians of two measurements that take three turns each, so that both meet the same machine.
pub fn in_turns(mut measure: impl FnMut(usize) -> f64) -> [f64; 2] {
    let rounds = [(); 3].map(|()| [0, 1].map(&mut measure));
    [0, 1].map(|side| median(rounds.map(|round| round[side])))
}

/// `VmRSS` is the memory now, and `VmHWM` its peak.
pub fn daemon_mib(daemon: &Daemon, field: &str) -> f64 {
    let status =
        fs::read_to_string(format!("/proc/{}/status", daemon.pid())).expect("it runs, on Linux");
    let line = status.lines().find(|line| line.starts_with(field)).expect("the kernel reports it");
    line.split_whitespace().nth(1).and_then(|kib| kib.parse::<f64>().ok()).expect("it is a number")
        / 1024.0
}

pub fn file_mib(path: &Path) -> f64 {
    fs::metadata(path).expect("the file exists").len() as f64 / f64::from(1 << 20)
}

pub fn missing_tool() -> Option<&'static str> {
    let runs = |tool: &&str| Command::new(tool).arg("--version").output().is_ok();
    ["wrk", "nginx", "time", "sha256sum"].into_iter().find(|tool| !runs(tool))
}

pub fn hardware() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let sha = if info.contains(" sha_ni") || info.contains(" sha2") { "with" } else { "without" };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}, {sha} SHA extensions", model.unwrap_or("an unknown processor"))
}
