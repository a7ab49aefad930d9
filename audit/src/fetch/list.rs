//! Reads a day's results or commitments, one a line, in bounded memory.

use fairplay_io::text::Lines;
use fairplay_io::unblock;
use fairplay_protocol::json;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Auditor;
use super::error::Error;
use super::origin::{Origin, Stream};
use crate::facts::Unknown;
use crate::results::ListFlaw;

/// How many lines are read between two reports of progress.
const BATCH: usize = 8192;

/// What takes the lines of a list.
pub trait List: Send + 'static {
    type Line: DeserializeOwned;
    /// What it is a list of.
    const NAME: &str;
    /// What reading it is called in a report of progress.
    const TASK: &str;
    const LONGEST_LINE: usize;

    /// Takes the line with this `number`.
    fn push(&mut self, number: u64, line: Self::Line) -> Result<(), ListFlaw>;

    /// How many lines it has taken, and how many it expects.
    fn progress(&self) -> (u64, u64);

    /// Whether it wants no more.
    fn is_done(&self) -> bool {
        false
    }
}

impl Auditor {
    /// Gives `list` the lines at `origin`. Only a local file that cannot be opened is an error.
    pub(super) async fn read_list<L: List>(
        &self,
        origin: &Origin,
        mut list: L,
    ) -> Result<Result<L, ListFlaw>, Error> {
        let mut lines = match origin.open().await {
            Ok(stream) => Lines::new(stream, L::LONGEST_LINE),
            Err(why) => {
                let words = format!("the {} did not come", L::NAME);
                return Ok(Err(why.into_unknown()?.after(&words).into()));
            }
        };
        loop {
            let (done, total) = list.progress();
            self.show_progress(L::TASK, done, total);
            let has_more;
            (has_more, lines, list) =
                unblock(move || (advance(&mut lines, &mut list), lines, list)).await;
            match has_more {
                Ok(true) => {}
                Ok(false) => return Ok(Ok(list)),
                Err(flaw) => return Ok(Err(flaw)),
            }
        }
    }
}

/// Reads some lines, and says whether there may be more. It blocks.
fn advance<L: List>(lines: &mut Lines<Stream>, list: &mut L) -> Result<bool, ListFlaw> {
    let name = L::NAME;
    let broken = |why| Unknown::new(format_args!("the {name} cannot be read to their end: {why}"));
    for _ in 0..BATCH {
        let Some((number, text)) = lines.next_line().map_err(broken)? else { return Ok(false) };
        let why = match json::object(text) {
            Ok(line) => {
                list.push(number, line)?;
                if list.is_done() { return Ok(false) } else { continue }
            }
            Err(why) => why,
        };
        return Err(if is_unfinished(text) && lines.next_line().map_err(broken)?.is_none() {
            Unknown::new(format_args!("the {name} are cut short in line {number}")).into()
        } else if let (0, _) = list.progress() {
            // A host may answer with a page of its own for a file that it lacks.
            Unknown::refused(format_args!("it is not a list of {name}: line {number}: {why}"))
                .into()
        } else {
            ListFlaw::BadLine(name, number, why)
        });
    }
    Ok(true)
}

/// Whether it is JSON that stops in the middle.
pub fn is_unfinished(line: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
