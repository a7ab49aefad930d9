//! Reads a day's list of results in bounded memory.

use fairplay_protocol::results::ResultLine;

use super::Auditor;
use super::cross_check::CrossCheck;
use super::error::Error;
use super::list::List;
use super::origin::Origin;
use crate::results::{ListFlaw, ResultTotals, RunningResults};

/// The results so far, and whatever else must see each of them.
pub struct Results(pub RunningResults, pub Option<CrossCheck>);

impl List for Results {
    type Line = ResultLine;
    const NAME: &str = "results";
    const TASK: &str = "Checking results";
    /// A line with the longest id and notice, escaped in the longest way, has about 3,000 bytes.
    const LONGEST_LINE: usize = 16 << 10;

    fn push(&mut self, _: u64, line: ResultLine) -> Result<(), ListFlaw> {
        let Self(results, cross_check) = self;
        let place = results.push(&line)?;
        if let Some(cross_check) = cross_check {
            cross_check.add_result(place, &line.result);
        }
        Ok(())
    }

    fn progress(&self) -> (u64, u64) {
        self.0.progress()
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
        let read = self.read_list(origin, Results(results, cross_check)).await?;
        Ok(read.map(|Results(results, cross_check)| (results.finish(), cross_check)))
    }
}
