//! Reads a bundle in bounded memory: one thread cuts it into lines, and all cores parse and hash.

use std::collections::VecDeque;
use std::io::BufRead;
use std::num::NonZero;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use fairplay_protocol::anchor::{Anchor, Chain};
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Day, Run, Submission, Text};
use serde::Deserialize;

use crate::input::{self, Lines};
use crate::record::{BundleHead, OpenFields};

/// Four times the daemon's default limit on a run.
const LONGEST_LINE: usize = 4 << 20;
/// Room for 6,000 headers. The head is parsed through a tree of values, many times its size.
const LONGEST_HEAD: usize = 1 << 20;
const BATCH_BYTES: usize = 256 << 10;
const BATCH_LINES: usize = 1024;
/// How much text may wait for the workers, or be parsed and not yet taken.
const BYTES_IN_FLIGHT: usize = 4 << 20;
const BATCHES_IN_FLIGHT: usize = 16;
const MOST_WORKERS: usize = 8;

/// Why a bundle could not be read to its end.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Flaw {
    /// It did not arrive whole, or is no bundle that this version knows.
    #[error("{0}")]
    Unreadable(String),
    /// It says something that cannot be true.
    #[error("{0}")]
    False(String),
}

/// What the first line claims.
#[derive(Debug)]
pub struct Head {
    pub day: Day,
    pub open: OpenFields,
    pub root: Root,
    pub manifest: String,
    pub evidence: Chain,
}

impl Head {
    fn parse(line: &str) -> Result<Self, Flaw> {
        #[derive(Deserialize)]
        struct Label {
            format: String,
        }
        let foreign = |why: String| {
            Flaw::Unreadable(format!(
                "it is not a bundle of the format {}: {why}",
                BundleHead::FORMAT
            ))
        };
        if line.len() > LONGEST_HEAD {
            return Err(foreign("its first line is too long".into()));
        }
        let Label { format } = input::json_object(line).map_err(|why| foreign(why.to_string()))?;
        if format != BundleHead::FORMAT {
            return Err(foreign(format!("it says {format:.40}")));
        }
        let wrong =
            |why: &dyn std::fmt::Display| Flaw::False(format!("the bundle's first line: {why}"));
        let BundleHead { record, evidence, .. } =
            input::json_object(line).map_err(|why| wrong(&why))?;
        Ok(Self {
            day: record.day,
            // The record drops these together if one is bad, and does not say which.
            open: record
                .open
                .map_or_else(|| input::json_object(line).map_err(|why| wrong(&why)), Ok)?,
            root: record.root.ok_or_else(|| wrong(&"missing field `root`"))?,
            manifest: record.manifest.ok_or_else(|| wrong(&"missing field `manifest`"))?,
            evidence,
        })
    }
}

/// Reads the head, and makes ready to read the runs.
pub fn open<R: BufRead>(reader: R) -> Result<(Head, Runs<R>), Flaw> {
    let mut lines = Lines::new(reader, LONGEST_LINE);
    let head = match lines.next_line() {
        Ok(Some((_, line))) => Head::parse(line)?,
        Ok(None) => return Err(Flaw::Unreadable("the bundle is empty".into())),
        Err(error) => return Err(Flaw::Unreadable(error.to_string())),
    };
    let parser =
        Parser { day: head.day, game: head.open.game.id.clone(), anchor: head.open.anchor };
    let count = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_WORKERS);
    let workers = (0..count).map(|_| parser.clone().spawn()).collect();
    Ok((head, Runs { lines, workers, turn: 0, in_flight: VecDeque::new(), end: None }))
}

/// The runs in batches, in the bundle's order. Each has the fingerprint that its fields give.
pub struct Runs<R> {
    lines: Lines<R>,
    workers: Vec<Sender<Job>>,
    turn: usize,
    /// Where each batch will arrive, and the size of its text.
    in_flight: VecDeque<(Receiver<Parsed>, usize)>,
    /// How the input ended, once it has.
    end: Option<Result<(), Flaw>>,
}

/// Runs, each with its line number.
pub type Batch = Vec<(u64, Run)>;
type Parsed = Result<Batch, BadLine>;

struct Job {
    text: String,
    /// Each line's number, and where it ends in `text`.
    lines: Vec<(u64, usize)>,
    reply: Sender<Parsed>,
}

struct BadLine {
    why: String,
    /// It is the start of some JSON, and the last line of its batch.
    unfinished: bool,
}

impl<R: BufRead> Runs<R> {
    /// Blocks until the next batch is ready.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Flaw> {
        while self.end.is_none()
            && self.in_flight.len() < BATCHES_IN_FLIGHT
            && (self.in_flight.len() < 2
                || self.in_flight.iter().map(|(_, bytes)| bytes).sum::<usize>() < BYTES_IN_FLIGHT)
        {
            self.dispatch();
        }
        let Some((parsed, _)) = self.in_flight.pop_front() else {
            return self.end.clone().transpose().map(|_| None);
        };
        match parsed
            .recv()
            .map_err(|_| Flaw::Unreadable("a thread that parses runs has stopped".into()))?
        {
            Ok(batch) => Ok(Some(batch)),
            // With two batches always in flight, an empty queue means that no line follows.
            Err(BadLine { why, unfinished: true }) if self.in_flight.is_empty() => {
                self.end.clone().transpose()?;
                Err(Flaw::Unreadable(format!("the bundle is cut short: {why}")))
            }
            Err(BadLine { why, .. }) => Err(Flaw::False(why)),
        }
    }

    fn dispatch(&mut self) {
        let (mut text, mut lines) =
            (String::with_capacity(BATCH_BYTES + BATCH_BYTES / 8), Vec::new());
        while self.end.is_none() && text.len() < BATCH_BYTES && lines.len() < BATCH_LINES {
            match self.lines.next_line() {
                Ok(Some((number, line))) => {
                    text.push_str(line);
                    lines.push((number, text.len()));
                }
                Ok(None) => self.end = Some(Ok(())),
                Err(error) => {
                    self.end = Some(Err(Flaw::Unreadable(format!(
                        "the bundle cannot be read to its end: {error}"
                    ))))
                }
            }
        }
        if !lines.is_empty() {
            let (reply, parsed) = mpsc::channel();
            self.in_flight.push_back((parsed, text.len()));
            self.turn = (self.turn + 1) % self.workers.len();
            // If the worker is gone, so is `reply`, and the reader of `parsed` reports it.
            let _ = self.workers[self.turn].send(Job { text, lines, reply });
        }
    }
}

#[derive(Clone)]
struct Parser {
    day: Day,
    game: Text,
    anchor: Anchor,
}

impl Parser {
    /// The thread ends when the sender is dropped.
    fn spawn(self) -> Sender<Job> {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(move || {
            for Job { text, lines, reply } in jobs {
                let _ = reply.send(self.batch(&text, &lines));
            }
        });
        sender
    }

    fn batch(&self, text: &str, lines: &[(u64, usize)]) -> Parsed {
        let (mut batch, mut start) = (Vec::with_capacity(lines.len()), 0);
        for &(number, end) in lines {
            let line = &text[std::mem::replace(&mut start, end)..end];
            let run = self.run(line).map_err(|why| BadLine {
                why: format!("line {number}: {why}"),
                unfinished: end == text.len()
                    && serde_json::from_str::<serde::de::IgnoredAny>(line)
                        .is_err_and(|error| error.is_eof()),
            })?;
            batch.push((number, run));
        }
        Ok(batch)
    }

    fn run(&self, line: &str) -> Result<Run, String> {
        let submission: Submission = input::json_object(line).map_err(|why| why.to_string())?;
        if submission.day() != self.day {
            return Err(format!("day: must be {}, not {}", self.day, submission.day()));
        }
        submission
            .into_run(&self.game, self.anchor.height, self.anchor.hash)
            .map_err(|why| why.to_string())
    }
}
