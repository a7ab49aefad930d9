//! Whether the board's own site gives the data that the board has sealed.
//!
//! The owner has named that site on chain, and HTTPS shows that the replies are its own. So once
//! the time for the seal has passed, what it refuses or gets wrong is the operator's doing.

use std::time::Duration;

use super::timely::deadline;
use crate::facts::OnChain;
use crate::report::{Blame, Check, Nature, Report};

const CHECK: &str = "answers";
/// After a seal at the last moment, a static mirror has this long to catch up.
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

/// Adds the check `answers`, by those of the checks so far that rest on the site's replies.
pub fn check_answers(
    on_chain: &OnChain,
    rests_on_site: impl Fn(&str) -> bool,
    report: &mut Report,
) {
    // Without a sealed manifest, nothing says what the site must have.
    let Some(seal) = on_chain.sealed().filter(|seal| seal.details.is_some()) else { return };
    let Some((due, now)) = deadline(&on_chain.terms, on_chain.day) else { return };
    let due = seal.sealed_time.map_or(due, |time| due.max(time + UPLOAD_TIME));
    let find = |is_fault: fn(&Check) -> bool| {
        let faulty =
            report.checks().iter().find(|check| rests_on_site(check.name) && is_fault(check));
        faulty.map(|check| check.name)
    };
    let wrong = find(|check| check.nature == Nature::Refused || check.blames == Some(Blame::File));
    let silent = find(|check| check.nature == Nature::Lacking);
    let lacks = |check| format!("the board's site answers, but not with what `{check}` needs");
    match (wrong, silent) {
        (Some(check), _) if now > due => {
            report.fail(
                CHECK,
                Blame::Operator,
                format!("{}, which was due by {due}", lacks(check)),
            );
        }
        (Some(check), _) => {
            report.cannot_tell(CHECK, format!("{}; it has until {due}", lacks(check)))
        }
        (None, Some(check)) => report.cannot_tell(
            CHECK,
            format!("the board's site is down or broke off, so `{check}` lacks its data"),
        ),
        (None, None) => report.pass(CHECK, "the board's site gave all that it was asked for"),
    }
}
