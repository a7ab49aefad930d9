//! What a board says about its game, to someone who has only the contract id.

use fairplay_protocol::board::Profile;
use serde_json::json;

use super::board::check_contract;
use super::terms::standing;
use crate::facts::GameFacts;
use crate::report::{Report, Verdict};

/// Names the game, and checks that the terms of the given days are fixed.
pub fn game(GameFacts { contract, profile, terms }: &GameFacts) -> Report {
    let mut report = check_contract(contract);
    let Ok(edition) = contract.edition else { return report };
    match profile {
        _ if !edition.has_terms() => {
            report.note("game", "this board names no game, first day or site")
        }
        Ok(profile) => note_profile(profile, &mut report),
        Err(why) => report.cannot_tell("game", why),
    }
    let shown = if edition.has_terms() { terms.len() } else { 1 };
    for (day, reading) in terms.iter().take(shown) {
        let (verdict, reason) = standing(contract, reading, *day);
        match reading {
            // Until their cut-off nothing is promised, so nothing is weakened.
            Ok(reading) if verdict == Verdict::Note && !reading.is_fixed(*day) => {
                report.remark("terms", reason)
            }
            _ => report.add("terms", verdict, reason),
        }
    }
    report
}

/// Adds the note `game`, which goes by the newest announcement.
pub fn note_profile(
    Profile { deployed_at, first_day, newest, site }: &Profile,
    report: &mut Report,
) {
    let game = newest.as_ref().and_then(|newest| newest.terms().ok()).map(|terms| terms.game.id);
    let name = game.as_ref().map_or("unnamed", |id| id.as_str());
    let since = first_day.map_or("no terms yet".into(), |day| format!("terms from {day}"));
    let place = site.as_ref().map_or("no site".into(), |url| format!("the site {url}"));
    report.remark(
        "game",
        format!("{name:.200}, with {since} and {place}; deployed at {deployed_at}"),
    );
    report.set_field("game", json!(game));
    report.set_field("first_day", json!(first_day));
    report.set_field("site", json!(site));
}
