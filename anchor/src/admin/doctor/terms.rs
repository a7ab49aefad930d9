//! Whether the board has the settings as its terms, and whether the daemon can keep them.

use fairplay_io::board::{Reader, Unknown};
use fairplay_protocol::Day;
use fairplay_protocol::terms::Timeline;

use super::{Check, Finding};
use crate::config::Settings;
use crate::daemon::intake::Engines;
use crate::day::{BoardTerms, Discrepancy, KnownTerms};
use crate::store::Store;

pub const TERMS: Check = Check("terms");
const SITE: Check = Check("site");

/// For a board that can hold terms.
pub async fn check(
    reader: &Reader,
    settings: &Settings,
    today: Day,
) -> Result<Vec<Finding>, Unknown> {
    let mut timeline = Timeline::new(reader.terms(Day::MAX).await?);
    reader.read_back(&mut timeline, None, today).await?;
    // An engine or a database that cannot be read has a finding of its own.
    let mut engines = Engines::new(&settings.game, &settings.folder).ok();
    if let (Some(engines), Ok(store)) = (&mut engines, Store::open(settings)) {
        let _ = engines.add_earlier_modules(&store, &settings.game);
    }
    let terms = engines.map(|engines| judge(timeline, &engines, settings, today));
    let site = site(settings.http.site(), reader.site().await?.as_deref());
    Ok(terms.into_iter().chain(site).collect())
}

fn judge(timeline: Timeline, engines: &Engines, settings: &Settings, today: Day) -> Finding {
    let too_slow = timeline
        .since(today)
        .filter_map(|it| it.terms().ok())
        .filter(|terms| !terms.ended)
        .find_map(|terms| settings.seal.can_promise(&terms, today).err());
    let first_day = timeline.newest().map_or(today, |newest| newest.first_day);
    let mut known = KnownTerms::default();
    known.learn(BoardTerms::Announced(timeline));
    match (engines.discrepancy(&known, settings, today), too_slow) {
        (Some(why @ (Discrepancy::NothingAnnounced | Discrepancy::Settings(_))), _) => {
            TERMS.warn(why, "run `fairplay announce`, or put the announced values in the settings")
        }
        (Some(why), _) => TERMS.fail(why, "do that before those days begin"),
        (None, Some(why)) => TERMS.warn(
            format_args!("days freeze before the schedule fires, to keep their terms. {why}"),
            "seal sooner, or raise seal.within and run `fairplay announce`",
        ),
        (None, None) => TERMS.ok(format_args!("the newest are announced from {first_day}")),
    }
}

fn site(wanted: Option<&str>, on_chain: Option<&str>) -> Option<Finding> {
    let wanted = wanted?;
    Some(if on_chain == Some(wanted) {
        SITE.ok(format_args!("the contract names {wanted}"))
    } else {
        SITE.warn("the contract does not name http.public_url", "run `fairplay deploy`")
    })
}
