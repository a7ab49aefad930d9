//! Reads a day's list of results in bounded memory.

use std::io::Read;

use fairplay_io::text::Lines;
use fairplay_io::unblock;
use fairplay_protocol::json;
use fairplay_protocol::results::ResultLine;
use serde::de::IgnoredAny;

use super::Auditor;
use super::cross_check::CrossCheck;
use super::error::Error;
use super::origin::Origin;
use crate::facts::Unknown;
use crate::results::{ListFlaw, ResultTotals, RunningResults};

/// A line with the longest id and notice, escaped in the longest way, has about 3,000 bytes.
const LONGEST_LINE: usize = 16 << 10;
/// How many lines are read between two reports of progress.
const BATCH: usize = 8192;

pub struct Reader<R> {
    lines: Lines<R>,
    results: RunningResults,
    cross_check: Option<CrossCheck>,
}

impl<R: Read> Reader<R> {
    pub fn new(list: R, results: RunningResults, cross_check: Option<CrossCheck>) -> Self {
        Self { lines: Lines::new(list, LONGEST_LINE), results, cross_check }
    }

    /// Reads some lines, and says whether there may be more. It blocks.
    pub fn advance(&mut self) -> Result<bool, ListFlaw> {
        for _ in 0..BATCH {
            let Some(line) = self.next_line()? else { return Ok(false) };
            let place = self.results.push(&line)?;
            if let Some(cross_check) = &mut self.cross_check {
                cross_check.add_result(place, &line.result);
            }
        }
        Ok(true)
    }

    pub fn finish(self) -> (ResultTotals, Option<CrossCheck>) {
        (self.results.finish(), self.cross_check)
    }

    fn next_line(&mut self) -> Result<Option<ResultLine>, ListFlaw> {
        let broken =
            |why| Unknown::new(format_args!("the results cannot be read to their end: {why}"));
        let Some((number, text)) = self.lines.next_line().map_err(broken)? else { return Ok(None) };
        let why = match json::object(text) {
            Ok(line) => return Ok(Some(line)),
            Err(why) => why,
        };
        let is_unfinished = serde_json::from_str::<IgnoredAny>(text).is_err_and(|it| it.is_eof());
        if is_unfinished && self.lines.next_line().map_err(broken)?.is_none() {
            return Err(
                Unknown::new(format_args!("the results are cut short in line {number}")).into()
            );
        }
        // A host may answer with a page of its own for a file that it lacks.
        let (taken, _) = self.results.progress();
        if taken == 0 {
            let why = format_args!("it is not a list of results: line {number}: {why}");
            return Err(Unknown::new(why).into());
        }
        Err(ListFlaw::BadLine(number, why))
    }
}

impl Auditor {
    /// Reads the list at `origin` as far as it can be read. Only a local file that cannot be opened
    /// is an error.
    pub(super) async fn read_results(
        &self,
        origin: &Origin,
        results: RunningResults,
        cross_check: Option<CrossCheck>,
    ) -> Result<Result<(ResultTotals, Option<CrossCheck>), ListFlaw>, Error> {
        let mut reader = match origin.open().await {
            Ok(stream) => Reader::new(stream, results, cross_check),
            Err(why) => {
                let why = format!("the results did not come: {}", why.into_unknown()?);
                return Ok(Err(Unknown::new(why).into()));
            }
        };
        loop {
            let (done, total) = reader.results.progress();
            self.show_progress("Checking results", done, total);
            let has_more;
            (has_more, reader) = unblock(move || (reader.advance(), reader)).await;
            match has_more {
                Ok(true) => {}
                Ok(false) => return Ok(Ok(reader.finish())),
                Err(flaw) => return Ok(Err(flaw)),
            }
        }
    }
}
