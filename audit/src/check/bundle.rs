//! Whether a bundle can be used at all, and whom its flaws speak against.

use fairplay_protocol::board::Summary;
use fairplay_protocol::{Day, Fingerprint};

use crate::bundle::{Flaw, Head, OtherFormat};
use crate::facts::{Bundle, Totals, Unknown};
use crate::report::{Blame, Report, grouped};

/// The bundle, if it could be opened and is `day`'s. If not, the check `bundle` says why.
pub fn require_bundle<'a>(
    bundle: &'a Result<Bundle, Flaw>,
    day: Day,
    report: &mut Report,
) -> Option<&'a Bundle> {
    match bundle {
        Ok(bundle) if bundle.head.day == day => return Some(bundle),
        Ok(Bundle { head, .. }) => {
            report.fail(
                "bundle",
                Blame::File,
                format!("it is the bundle of {}, not of {day}", head.day),
            );
        }
        Err(flaw) => add_flaw("bundle", flaw, report),
    }
    None
}

/// The totals, if every run could be read. If not, a check is added to say why.
///
/// `missing` is a sealed run that the bundle is known to lack.
pub fn require_totals<'a>(
    bundle: &'a Bundle,
    sealed: Option<Summary>,
    missing: Option<Fingerprint>,
    report: &mut Report,
) -> Option<&'a Totals> {
    let totals = match &bundle.totals {
        Ok(totals) => totals,
        Err(flaw) => {
            let check = match flaw {
                Flaw::Unsorted(..) => "order",
                Flaw::TooManyRuns(_) => "entries",
                _ => "runs",
            };
            add_flaw(check, flaw, report);
            return None;
        }
    };
    if let Some(sealed) = sealed.filter(|sealed| may_be_cut(&bundle.head, totals, *sealed, missing))
    {
        let (found, sealed) = (grouped(totals.summary.entries), grouped(sealed.entries));
        let why = format_args!("the bundle has only {found} of the {sealed} sealed runs");
        report.lacks("runs", &Unknown::new(why));
        return None;
    }
    Some(totals)
}

/// Whether it may be the true bundle, cut at the end of a line. It is not if a run that it lacks
/// belongs before its last one.
fn may_be_cut(head: &Head, totals: &Totals, sealed: Summary, missing: Option<Fingerprint>) -> bool {
    let found = totals.summary;
    let missing_best = head.open.best.filter(|best| Some(*best) != totals.best);
    let has_hole = missing.into_iter().chain(missing_best).any(|run| Some(run) <= totals.last);
    (head.root, head.open.entries) == (sealed.root, sealed.entries)
        && found.entries < sealed.entries
        && found.root != sealed.root
        && !has_hole
}

/// A download can break and a format can be new through nobody's fault. Any other flaw is
/// something that the bundle says, and that cannot be true.
fn add_flaw(check: &'static str, flaw: &Flaw, report: &mut Report) {
    match flaw {
        Flaw::Unavailable(why) => report.lacks(check, why),
        Flaw::OtherFormat(OtherFormat::Unlabelled(_)) => {
            report.lacks(check, &Unknown::refused(flaw))
        }
        Flaw::Empty | Flaw::OtherFormat(_) | Flaw::CutShort(_) => {
            report.lacks(check, &Unknown::new(flaw))
        }
        Flaw::BadHead(_)
        | Flaw::NotFrozen(_)
        | Flaw::BadRun(_)
        | Flaw::Unsorted(..)
        | Flaw::TooManyRuns(_) => report.fail(check, Blame::File, flaw),
    }
}
