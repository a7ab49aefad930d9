//! Goes through a bundle's runs, and reports what stands in the way.

use fairplay_protocol::Day;

use super::bundle::{self, Flaw, Head, Runs};
use super::inclusion::{Adder, Sum};
use super::origin::{Origin, Stream};
use super::replay::Replay;
use super::report::{Report, grouped};
use crate::blocking::blocking;
use crate::cli::output::progress;
use crate::exit::Usage;

/// How far beyond the expected count a bundle is read. It may be endless.
const SURPLUS: u64 = 100_000;

impl Report {
    fn flaw(&mut self, check: &'static str, flaw: Flaw) {
        match flaw {
            Flaw::Unreadable(why) => self.cannot_tell(check, why),
            Flaw::False(why) => self.fail(check, why),
        }
    }
}

/// Opens `day`'s bundle, or adds the check `bundle` to say why not.
pub async fn open(
    origin: &Origin,
    day: Day,
    report: &mut Report,
) -> Result<Option<(Head, Runs<Stream>)>, Usage> {
    let opened = match origin.open().await {
        Ok(stream) => blocking(|| bundle::open(stream)),
        Err(why) => Err(Flaw::Unreadable(why.reason()?)),
    };
    match opened {
        Ok((head, _)) if head.day != day => {
            report.fail("bundle", format!("it is the bundle of {}, not of {day}", head.day))
        }
        Ok(bundle) => return Ok(Some(bundle)),
        Err(flaw) => report.flaw("bundle", flaw),
    }
    Ok(None)
}

/// Adds up all the runs, or adds a check to say why not.
pub async fn add_up(
    mut runs: Runs<Stream>,
    mut adder: Adder,
    expected: u64,
    mut replay: Option<&mut Replay<'_>>,
    report: &mut Report,
) -> Option<Sum> {
    let bar = progress("Checking runs", expected);
    while let Some(batch) =
        blocking(|| runs.next_batch()).map_err(|flaw| report.flaw("runs", flaw)).ok()?
    {
        for (line, run) in &batch {
            adder
                .push(run)
                .map_err(|why| report.fail("order", format!("line {line}: {why}")))
                .ok()?;
            if let Some(replay) = &mut replay {
                replay.run(*line, run).await;
            }
        }
        if adder.entries() > expected.saturating_add(SURPLUS) {
            report.fail(
                "entries",
                format!("the bundle has far more than {} runs", grouped(expected)),
            );
            return None;
        }
        bar.set_position(adder.entries());
    }
    Some(adder.finish())
}
