//! Whether a day's scores follow from its taps.

use super::terms;
use crate::facts::{Bundle, DayFacts, Replays};
use crate::report::{Blame, Report, Verdict, grouped};

/// Adds the field `engine`: the hash that the day's seal names, or without a sealed manifest its terms.
pub fn name_engine(facts: &DayFacts, report: &mut Report) {
    let announced = || Some(terms::fixed(&facts.on_chain.terms, facts.on_chain.day)?.game);
    let game = facts.sealed_manifest().map(|manifest| manifest.game).or_else(announced);
    if let Some(hash) = game.and_then(|game| game.engine) {
        report.set_field("engine", hash.to_string().into());
    }
}

/// Adds the check `engine`: whether the auditor's engine is the one that the day names.
pub fn check_engine(bundle: &Bundle, replays: &Replays, report: &mut Report) {
    let ours = replays.engine;
    match bundle.head.open.game.engine {
        Some(named) if named == ours => {
            report.pass("engine", format!("its file hashes to {ours}, as the manifest says"));
        }
        Some(named) => report.fail(
            "engine",
            Blame::File,
            format!("the manifest names the engine {named}, but this one's file hashes to {ours}"),
        ),
        None => report.note(
            "engine",
            "the manifest names none, so the operator did not promise that runs replay",
        ),
    }
}

/// Adds the check `replay`, unless the auditor's engine is another than the day's.
pub fn check_replays(facts: &DayFacts, bundle: &Bundle, report: &mut Report) {
    let Some(Replays { engine, same, different, crashes }) = &facts.replays else {
        if let Some(hash) = bundle.head.open.game.engine {
            let reason = format!(
                "get the engine with --save-engine FILE, and once you trust it give \
                 --engine-module FILE, or --engine for a command. Its file hashes to {hash}"
            );
            report.add("replay", Verdict::NotChecked, reason);
        }
        return;
    };
    if !bundle.head.admits_engine(*engine) {
        return;
    }
    let totals = bundle.totals.as_ref().ok();
    let withheld = totals.map_or(0, |all| all.withheld);
    let is_complete = totals.is_some_and(|all| same + all.bare + withheld == all.summary.entries);
    let same = grouped(*same);
    match (&different.first, &crashes.first) {
        (Some(first), _) => report.fail(
            "replay",
            Blame::operator_if(is_promised(facts, bundle)),
            format!("{} of the runs did not replay as claimed; {first}", grouped(different.count)),
        ),
        (None, Some(first)) => report.cannot_tell("replay", first),
        _ if is_complete && withheld > 0 => report.cannot_tell(
            "replay",
            format!(
                "{same} runs replay as claimed, but the operator withholds {} more",
                grouped(withheld)
            ),
        ),
        _ if is_complete => report.pass(
            "replay",
            format!(
                "each whole run's steps, end, score and state follow from its taps ({same} of them)"
            ),
        ),
        _ => report.cannot_tell("replay", format!("it stopped after {same} runs")),
    }
}

/// Whether all that went into the replays is sealed: the runs, the engine, the block and the salts.
fn is_promised(facts: &DayFacts, Bundle { head, .. }: &Bundle) -> bool {
    let (anchor, game) = (head.open.anchor, &head.open.game);
    facts.sealed_runs().is_some()
        && facts.claimed_anchor() == Some((anchor.height, anchor.hash))
        && facts.sealed_manifest().is_some_and(|it| it.game == *game && game.engine.is_some())
}
