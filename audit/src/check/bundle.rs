//! Whether a bundle can be used at all, and whom its flaws speak against.

use fairplay_protocol::Day;

use crate::bundle::Flaw;
use crate::facts::{Bundle, Totals};
use crate::report::{Report, Verdict};

/// The bundle, if it could be opened and is `day`'s. If not, the check `bundle` says why.
pub fn require_bundle<'a>(
    bundle: &'a Result<Bundle, Flaw>,
    day: Day,
    report: &mut Report,
) -> Option<&'a Bundle> {
    match bundle {
        Ok(bundle) if bundle.head.day == day => return Some(bundle),
        Ok(Bundle { head, .. }) => {
            report.fail("bundle", format!("it is the bundle of {}, not of {day}", head.day));
        }
        Err(flaw) => report.add("bundle", verdict(flaw), flaw),
    }
    None
}

/// The totals, if every run could be read. If not, a check is added to say why.
pub fn require_totals<'a>(bundle: &'a Bundle, report: &mut Report) -> Option<&'a Totals> {
    let report_flaw = |flaw: &Flaw| {
        let check = match flaw {
            Flaw::Unsorted(..) => "order",
            Flaw::TooManyRuns(_) => "entries",
            _ => "runs",
        };
        report.add(check, verdict(flaw), flaw);
    };
    bundle.totals.as_ref().map_err(report_flaw).ok()
}

/// A download can break and a format can be new through nobody's fault. Any other flaw is
/// something that the bundle says, and that cannot be true.
fn verdict(flaw: &Flaw) -> Verdict {
    match flaw {
        Flaw::Unavailable(_) | Flaw::Empty | Flaw::OtherFormat(_) | Flaw::CutShort(_) => {
            Verdict::CannotTell
        }
        Flaw::BadHead(_)
        | Flaw::NotFrozen(_)
        | Flaw::BadRun(_)
        | Flaw::Unsorted(..)
        | Flaw::TooManyRuns(_) => Verdict::Fail,
    }
}
