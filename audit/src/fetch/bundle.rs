//! Reads a bundle in bounded memory: one thread cuts it into lines, and all cores parse and hash.

use std::collections::VecDeque;
use std::io::Read;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use fairplay_io::text::Lines;
use fairplay_protocol::Run;

use super::list::is_unfinished;
use crate::bundle::{BadLine, Flaw, Head};
use crate::facts::Unknown;

/// Four times the daemon's default limit on a run.
const LONGEST_LINE: usize = 4 << 20;
const BATCH_BYTES: usize = 256 << 10;
const BATCH_LINES: usize = 1024;
/// How much text may wait for the parsers, or be parsed and not yet taken.
const BYTES_IN_FLIGHT: usize = 4 << 20;
const BATCHES_IN_FLIGHT: usize = 16;
const MOST_PARSERS: usize = 8;

/// Reads the head, and makes ready to read the runs.
pub fn open<R: Read>(reader: R) -> Result<(Head, Runs<R>), Flaw> {
    let mut lines = Lines::new(reader, LONGEST_LINE);
    let first = lines.next_line().map_err(|why| Flaw::Unavailable(Unknown::new(why)))?;
    let (_, first) = first.ok_or(Flaw::Empty)?;
    let head = Head::parse(first).map_err(|flaw| match flaw {
        _ if is_unfinished(first) => {
            Flaw::Unavailable(Unknown::new("the bundle is cut short in its first line"))
        }
        flaw => flaw,
    })?;
    let shared = Arc::new(head.clone());
    let count = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_PARSERS);
    let parsers = (0..count).map(|_| spawn_parser(shared.clone())).collect();
    Ok((head, Runs { lines, parsers, turn: 0, in_flight: VecDeque::new(), end: None }))
}

/// The runs in batches, in the bundle's order.
pub struct Runs<R> {
    lines: Lines<R>,
    parsers: Vec<Sender<Job>>,
    /// The parser that was given the last batch.
    turn: usize,
    /// Where each batch will arrive, and the size of its text.
    in_flight: VecDeque<(Receiver<Parsed>, usize)>,
    /// How the input ended, once it has.
    end: Option<Result<(), Flaw>>,
}

/// Runs, each with its line number.
pub type Batch = Vec<(u64, Run)>;
type Parsed = Result<Batch, Rejected>;

struct Job {
    text: String,
    /// Each line's number, and where it ends in `text`.
    lines: Vec<(u64, usize)>,
    reply: Sender<Parsed>,
}

struct Rejected {
    line: BadLine,
    /// It is the last line of its batch, and its JSON stops in the middle.
    is_unfinished: bool,
}

impl<R: Read> Runs<R> {
    /// Blocks until the next batch is ready.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Flaw> {
        while self.end.is_none() && self.has_room() {
            self.dispatch();
        }
        let Some((parsed, _)) = self.in_flight.pop_front() else {
            return self.end.clone().transpose().map(|_| None);
        };
        let stopped = |_| Flaw::Unavailable(Unknown::new("a thread that parses runs has stopped"));
        match parsed.recv().map_err(stopped)? {
            Ok(batch) => Ok(Some(batch)),
            // A second batch is in flight whenever there is one, so this line was the last of all.
            Err(Rejected { line, is_unfinished: true }) if self.in_flight.is_empty() => {
                self.end.clone().transpose()?;
                Err(Flaw::CutShort(line))
            }
            Err(Rejected { line, .. }) => Err(Flaw::BadRun(line)),
        }
    }

    fn has_room(&self) -> bool {
        let bytes: usize = self.in_flight.iter().map(|(_, bytes)| bytes).sum();
        let batches = self.in_flight.len();
        batches < 2 || batches < BATCHES_IN_FLIGHT && bytes < BYTES_IN_FLIGHT
    }

    /// Reads one batch of lines, and hands it to the next parser.
    fn dispatch(&mut self) {
        let mut text = String::with_capacity(BATCH_BYTES + BATCH_BYTES / 8);
        let mut lines = Vec::new();
        while self.end.is_none() && text.len() < BATCH_BYTES && lines.len() < BATCH_LINES {
            match self.lines.next_line() {
                Ok(Some((number, line))) => {
                    text.push_str(line);
                    lines.push((number, text.len()));
                }
                Ok(None) => self.end = Some(Ok(())),
                Err(error) => {
                    let why =
                        Unknown::new(format_args!("the bundle cannot be read to its end: {error}"));
                    self.end = Some(Err(Flaw::Unavailable(why)));
                }
            }
        }
        if !lines.is_empty() {
            let (reply, parsed) = mpsc::channel();
            self.in_flight.push_back((parsed, text.len()));
            self.turn = (self.turn + 1) % self.parsers.len();
            // If the parser is gone, `reply` is dropped with the job, and `next_batch` reports that.
            let _ = self.parsers[self.turn].send(Job { text, lines, reply });
        }
    }
}

/// The thread ends when the sender is dropped.
fn spawn_parser(head: Arc<Head>) -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    thread::spawn(move || {
        for Job { text, lines, reply } in jobs {
            // The reader may have stopped at an earlier flaw, and no longer want this batch.
            let _ = reply.send(parse_batch(&head, &text, &lines));
        }
    });
    sender
}

fn parse_batch(head: &Head, text: &str, lines: &[(u64, usize)]) -> Parsed {
    let mut batch = Vec::with_capacity(lines.len());
    let mut start = 0;
    for &(number, end) in lines {
        let line = &text[start..end];
        start = end;
        let run = head.parse_run(line).map_err(|cause| Rejected {
            line: BadLine { number, cause },
            is_unfinished: end == text.len() && is_unfinished(line),
        })?;
        batch.push((number, run));
    }
    Ok(batch)
}
