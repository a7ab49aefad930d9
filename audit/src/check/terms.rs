//! Whether a day's terms were fixed before its block, and whether the day kept to them.

use std::time::Duration;

use fairplay_protocol::board::SealedDay;
use fairplay_protocol::results::{Leaderboard, Place};
use fairplay_protocol::terms::{Difference, Reading, Terms, cut_off};
use fairplay_protocol::{Day, Receipt};
use serde_json::json;

use crate::bundle::Head;
use crate::facts::{Contract, DayFacts, Fact, ResultFacts};
use crate::report::{Blame, Report, Verdict, grouped};
use crate::results::ResultTotals;

const CHECK: &str = "terms";

/// The terms of `day`, if they were announced, can be read and can no longer change.
pub fn fixed(reading: &Fact<Reading>, day: Day) -> Option<Terms> {
    let reading = reading.as_ref().ok().filter(|reading| reading.is_fixed(day))?;
    reading.announcement.as_ref()?.terms().ok()
}

/// What the board alone says of a day's terms. A pass means that they are fixed.
pub fn standing(contract: &Contract, reading: &Fact<Reading>, day: Day) -> (Verdict, String) {
    let unfixed = "so nothing shows that the game id, salts, engine and rules were chosen before \
                   the block";
    let reading = match (&contract.edition, reading) {
        (Ok(edition), _) if !edition.has_terms() => {
            return (Verdict::Note, format!("this board cannot hold terms, {unfixed}"));
        }
        (Err(why), _) | (_, Err(why)) => return (Verdict::CannotTell, why.to_string()),
        (_, Ok(reading)) => reading,
    };
    let open = (!reading.is_fixed(day)).then(|| format!("that can change until {}", cut_off(day)));
    let Some(announcement) = &reading.announcement else {
        let rest = open.map_or(unfixed.into(), |open| format!("and {open}"));
        return (Verdict::Note, format!("none are announced for {day}, {rest}"));
    };
    let at = announcement.announced_at;
    match (announcement.terms(), open) {
        (Err(why), _) => (Verdict::CannotTell, format!("those of {day} cannot be read: {why}")),
        (Ok(terms), Some(open)) => {
            (Verdict::Note, format!("{day} has {}; {open}", describe(&terms)))
        }
        (Ok(terms), None) => {
            (Verdict::Pass, format!("{day} has {}; announced at {at}, and fixed", describe(&terms)))
        }
    }
}

/// How a seal breaks the day's announcement, if it does. The chain alone shows this.
pub fn breach_by_seal(reading: &Reading, seal: SealedDay, day: Day) -> Option<String> {
    let announcement = reading.announcement.as_ref().filter(|_| reading.is_fixed(day))?;
    if seal.details.is_none() {
        return Some("it was sealed through seal-week, which ties it to no terms".into());
    }
    let terms = announcement.terms().ok()?;
    // Otherwise he could play on after the end, and seal only the days that he likes.
    if terms.ended {
        return Some("it was sealed after the game's announced end".into());
    }
    let due = terms.seal_by(day);
    let late = seal.sealed_time.filter(|sealed| *sealed > due)?;
    Some(format!("it was sealed at {late}, and its terms allow until {due}"))
}

/// Adds the check `terms` to the audit of a day.
pub fn check_terms(facts: &DayFacts, report: &mut Report) {
    let day = facts.on_chain.day;
    let seal = facts.on_chain.sealed();
    let (verdict, standing) = standing(&facts.on_chain.contract, &facts.on_chain.terms, day);
    let Ok(reading) = &facts.on_chain.terms else { return report.add(CHECK, verdict, standing) };
    if seal.is_some() && !reading.is_fixed(day) {
        return report.cannot_tell(CHECK, "the node that gave them is behind the day's seal");
    }
    if let Some(announcement) = &reading.announcement {
        report.set_field("terms", json!(announcement.text));
    }
    let terms = fixed(&facts.on_chain.terms, day);
    let by_seal = seal.and_then(|seal| breach_by_seal(reading, seal, day));
    let by_day = terms.iter().flat_map(|terms| breaches(facts, terms));
    let breaches: Vec<_> = by_seal.into_iter().chain(by_day).collect();
    if !breaches.is_empty() {
        let reason = format!("{day} breaks its terms: {}", breaches.join("; "));
        return report.fail(CHECK, Blame::Operator, reason);
    }
    if let Some((terms, bundle)) = terms.as_ref().zip(facts.own_bundle())
        && let stated @ [_, ..] = &differences(terms, &as_played(terms, &bundle.head))[..]
    {
        let reason =
            format!("by the bundle's first line, {day} breaks its terms: {}", stated.join("; "));
        return report.fail(CHECK, Blame::File, reason);
    }
    match (terms, facts.own_bundle()) {
        (Some(terms), Some(_)) if seal.is_none() || facts.sealed_manifest().is_some() => {
            conclude(facts, &terms, &standing, report)
        }
        (Some(_), _) if seal.is_some() => {
            let reason = format!("{standing}. Whether it kept to them needs its bundle");
            report.add(CHECK, Verdict::NotChecked, reason);
        }
        _ => report.add(CHECK, verdict, standing),
    }
}

/// The breaches that the seal backs.
fn breaches(facts: &DayFacts, terms: &Terms) -> Vec<String> {
    let mut found = Vec::new();
    if let Ok(Some(best)) = &facts.best_run
        && !best.starts_with(format!("{}|", terms.game.id).as_bytes())
    {
        found.push(format!("the best run on chain is not of the game {}", terms.game.id));
    }
    let Some(manifest) = facts.sealed_manifest() else { return found };
    let mut sealed = terms.clone();
    sealed.game = manifest.game;
    found.extend(differences(terms, &sealed));
    if manifest.results.is_none() {
        found.push("it was sealed without results".into());
    }
    let Some((results, totals)) = sealed_results(facts) else { return found };
    let show = |place: Place| grouped(place.get());
    if let (true, Ok(Some([better, worse]))) = (terms.first_run_only, &results.repeat) {
        let (better, worse) = (show(*better), show(*worse));
        found
            .push(format!("a player may have one result, and one has places {better} and {worse}"));
    }
    if let (true, Some(place)) = (terms.first_run_only, totals.first_nameless) {
        found.push(format!("a player may have one result, and place {} names none", show(place)));
    }
    if let (Some(closes_at), Some([_, (last, place)])) =
        (terms.closes_at(facts.on_chain.day), totals.arrivals)
        && last > closes_at
    {
        found.push(format!("it closed at {closes_at}, and place {} came at {last}", show(place)));
    }
    found
}

fn differences(announced: &Terms, played: &Terms) -> Vec<String> {
    let show =
        |Difference { key, from, to, .. }| format!("its {key} is {to:.80}, and not {from:.80}");
    announced.differences(played).into_iter().map(show).collect()
}

/// The results, if they are the sealed ones. Any others could be anyone's invention.
fn sealed_results(facts: &DayFacts) -> Option<(&ResultFacts, &ResultTotals)> {
    let leaderboard = Leaderboard::of(&facts.on_chain.contract.board, &facts.sealed_manifest()?)?;
    let results = facts.results.as_ref()?;
    Some((results, results.list.as_ref().ok().filter(|totals| totals.is_of(&leaderboard))?))
}

/// The terms that a bundle owns to. Its game is that of its manifest, or another check fails.
fn as_played(announced: &Terms, head: &Head) -> Terms {
    let stated = head.open.terms.as_ref().and_then(|text| text.parse().ok());
    let mut played = stated.unwrap_or_else(|| announced.clone());
    played.game = head.open.game.clone();
    played.ended = false;
    played
}

/// For a day that shows no breach. Only its sealed results can vouch for the ranked rules.
fn conclude(facts: &DayFacts, terms: &Terms, standing: &str, report: &mut Report) {
    let is_ranked = terms.first_run_only || terms.closes_after.is_some();
    let (verdict, finding) = match sealed_results(facts) {
        Some((ResultFacts { repeat: Err(why), .. }, _)) if terms.first_run_only => {
            (Verdict::CannotTell, format!("Its players could not be counted: {why}"))
        }
        Some(_) => (Verdict::Pass, "Its manifest and results keep to them".into()),
        None if is_ranked => (
            Verdict::NotChecked,
            "Its manifest keeps to them, and the ranked rules need its sealed results".into(),
        ),
        None => (Verdict::Pass, "Its manifest keeps to them".into()),
    };
    report.add(CHECK, verdict, format!("{standing}. {finding}"));
}

/// For a receipt that binds the operator of a board which can hold terms.
pub fn check_arrival(reading: &Fact<Reading>, receipt: &Receipt, report: &mut Report) {
    let Receipt { day, received_at, .. } = *receipt;
    if let Err(why) = reading {
        return report.cannot_tell(CHECK, why);
    }
    let Some(terms) = fixed(reading, day) else { return };
    match terms.closes_at(day) {
        _ if terms.ended => {
            report.fail(CHECK, Blame::Operator, "the operator took this run after the game's end")
        }
        Some(closes_at) if received_at > closes_at => report.fail(
            CHECK,
            Blame::Operator,
            format!(
                "the operator took this run at {received_at}, and the day closed at {closes_at}"
            ),
        ),
        Some(closes_at) => {
            report.pass(CHECK, format!("by the operator's word it came in time, by {closes_at}"));
        }
        None => {}
    }
}

fn describe(terms: &Terms) -> String {
    if terms.ended {
        return "no play and no seal, as the game has ended".into();
    }
    let salts = terms.game.salts;
    let parts = [
        Some(format!("the game {:.200}", terms.game.id.as_str())),
        Some(format!("seed salt {:#010x}, dice salt {:#010x}", salts.seed_salt, salts.dice_salt)),
        Some(terms.game.engine.map_or("no engine".into(), |hash| format!("the engine {hash}"))),
        terms.first_run_only.then(|| "one run a player".into()),
        terms.closes_after.map(|after| format!("no run later than {} after its end", span(after))),
        Some(format!("a seal within {}", span(terms.seal_within))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds if seconds % 3600 == 0 => format!("{}h", seconds / 3600),
        seconds if seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}
