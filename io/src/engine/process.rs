//! One running process of an engine, and the lines that go to and from it.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::time::Instant;

use super::pool::Turn;
use super::program::Running;
use super::wire::{Answer, Request};
use super::{Error, Job, Replayed};

const LONGEST_ANSWER: u64 = 2 << 20;

type Output = BufReader<Box<dyn AsyncRead + Send + Unpin>>;

/// The standard input and output of a process that has just started.
pub struct Pipes {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Box<dyn AsyncRead + Send + Unpin>,
    /// Dropping it kills the process.
    pub child: Option<Running>,
}

/// It is kept only after a whole exchange. A failure, or a caller that gives up, drops it and so
/// kills it. A late answer can then never pass for the next run's.
pub(super) struct Process {
    _child: Option<Running>,
    input: Box<dyn AsyncWrite + Send + Unpin>,
    output: Output,
    started: Instant,
    answered: u64,
}

impl Process {
    pub fn new(Pipes { input, output, child }: Pipes) -> Self {
        let output = BufReader::new(output);
        Self { _child: child, input, output, started: Instant::now(), answered: 0 }
    }

    pub fn is_new(&self) -> bool {
        self.answered == 0
    }

    /// How long it has been running. Fails if it has ended, or has spoken without being asked.
    pub fn uptime(&mut self) -> Result<Duration, Error> {
        match self.output.fill_buf().now_or_never() {
            None => Ok(self.started.elapsed()),
            Some(Ok([_, ..])) => Err(Error::OutOfTurn),
            Some(_) => Err(Error::Exited),
        }
    }

    /// Sends one line of JSON, and reads one line.
    pub async fn exchange(&mut self, request: &impl Serialize) -> Result<Vec<u8>, Error> {
        let mut line = Vec::new();
        push_line(&mut line, request);
        self.input.write_all(&line).await.map_err(stopped)?;
        read_line(&mut self.output).await
    }

    /// Sends all the requests at once, and adds each outcome to `replayed` as its answer comes. Each
    /// answer has `timeout` from the one before, or from when the process has had `to_start`.
    pub async fn replay(
        &mut self,
        jobs: &[Job<'_>],
        (timeout, to_start): (Duration, Duration),
        turn: &mut Turn<'_>,
        replayed: &mut Vec<Replayed>,
    ) -> Result<(), Error> {
        let Self { input, output, started, answered, .. } = self;
        let mut requests = Vec::new();
        for (id, job) in (*answered + 1..).zip(jobs) {
            push_line(&mut requests, &Request::new(id, job));
        }
        let write = async {
            // If the process has gone, what it wrote before that is still to be read.
            let _ = input.write_all(&requests).await;
            std::future::pending().await
        };
        let read = async {
            for (index, job) in jobs.iter().enumerate() {
                let id = *answered + 1;
                let starting = to_start.saturating_sub(started.elapsed());
                let patience = if id == 1 { timeout.saturating_add(starting) } else { timeout };
                let line = tokio::time::timeout(patience, read_line(output));
                let line = turn.wait_for(line, id == 1).await;
                let answer = Answer::parse(&line.map_err(|_| Error::Timeout(timeout))??)?;
                turn.note_answer(id == 1, answer.id.is_some());
                let is_ours = answer.id.map_or(jobs.len() == 1, |echoed| echoed == id);
                if !is_ours || index + 1 == jobs.len() && !output.buffer().is_empty() {
                    return Err(Error::OutOfTurn);
                }
                *answered = id;
                replayed.push(answer.judge(job.run, job.play));
            }
            Ok(())
        };
        // Both go on at once, since a process whose answers are not read stops reading too.
        tokio::select! {
            biased;
            never = write => never,
            result = read => result,
        }
    }
}

fn push_line(lines: &mut Vec<u8>, request: &impl Serialize) {
    serde_json::to_writer(&mut *lines, request).expect("a request has only string keys");
    lines.push(b'\n');
}

async fn read_line(output: &mut Output) -> Result<Vec<u8>, Error> {
    let mut line = Vec::new();
    output.take(LONGEST_ANSWER).read_until(b'\n', &mut line).await.map_err(stopped)?;
    if line.last() == Some(&b'\n') { Ok(line) } else { Err(Error::NoLine) }
}

fn stopped(error: io::Error) -> Error {
    Error::Pipe(error.into())
}
