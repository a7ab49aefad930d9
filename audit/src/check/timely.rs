//! Whether a day was sealed in the time that its terms allow. Only the chain's own time is used.

use fairplay_protocol::board::SealedDay;
use fairplay_protocol::terms::Reading;
use fairplay_protocol::{Day, Timestamp};

use super::terms::fixed;
use crate::facts::{Fact, OnChain};
use crate::report::{Blame, Report};

const CHECK: &str = "timely";

/// When the seal of `day` is due, if its terms promise one, and the time at which they were read.
pub fn deadline(reading: &Fact<Reading>, day: Day) -> Option<(Timestamp, Timestamp)> {
    let terms = fixed(reading, day).filter(|terms| !terms.ended)?;
    Some((terms.seal_by(day), reading.as_ref().ok()?.as_of))
}

/// Whether `day` had to be sealed by the time that its terms were read.
#[cfg(feature = "fetch")]
pub fn is_overdue(reading: &Fact<Reading>, day: Day) -> bool {
    deadline(reading, day).is_some_and(|(due, now)| now > due)
}

/// Adds the check `timely`, for a day whose terms promise a seal.
pub fn check_timely(OnChain { contract, day, terms, seal }: &OnChain, report: &mut Report) {
    if let (Err(why), true) = (terms, contract.has_terms()) {
        return report.unread(CHECK, why);
    }
    let (Some((due, now)), Ok(seal)) = (deadline(terms, *day), seal) else { return };
    let allowed = format!("its terms allow until {due}");
    match *seal {
        Some(SealedDay { sealed_time: Some(time), .. }) if time <= due => {
            report.pass(CHECK, format!("it was sealed at {time}, and {allowed}"));
        }
        Some(SealedDay { sealed_time: Some(time), .. }) => {
            report.fail(CHECK, Blame::Operator, format!("it was sealed at {time}, and {allowed}"));
        }
        Some(_) => report.cannot_tell(CHECK, "the contract does not say when it was sealed"),
        None if now > due => {
            report.fail(
                CHECK,
                Blame::Operator,
                format!("it is not sealed by {now}, and {allowed}"),
            );
        }
        None => report.cannot_tell(CHECK, format!("it is not sealed yet, and {allowed}")),
    }
}
