//! Whether a day's list of commitments is the sealed one, and how its duels stand.

use fairplay_protocol::Manifest;
use serde_json::json;

use super::dice::{UNSEEDED, judge_block};
use super::results::add_list_flaw;
use crate::duels::{DuelTotals, GroupFindings};
use crate::facts::{Cases, DayFacts, DuelFacts, MOST_KEYS, Unknown};
use crate::report::{Blame, Report, Verdict, grouped};

const CHECK: &str = "commitments";

/// Adds the check `commitments` for a day that has sealed some, and then the checks of its duels.
pub fn check_duels(facts: &DayFacts, report: &mut Report) {
    let Some(manifest) = facts.sealed_manifest().filter(|it| it.commitments > 0) else { return };
    let duels = match &facts.duels {
        Some(Ok(duels)) => duels,
        Some(Err(flaw)) => return add_list_flaw(CHECK, flaw, report),
        None => {
            let count = grouped(manifest.commitments);
            let reason = format!("the day's {count} duels need --commitments or --server");
            return report.add(CHECK, Verdict::NotChecked, reason);
        }
    };
    if require_sealed_list(facts, duels, &manifest, report) {
        check_receipts(facts, &duels.totals, report);
        check_groups(&duels.groups, report);
        check_reveals(&duels.totals, report);
        check_blocks(facts, duels, report);
    }
}

fn require_sealed_list(
    facts: &DayFacts,
    duels: &DuelFacts,
    manifest: &Manifest,
    report: &mut Report,
) -> bool {
    let DuelFacts { totals, root, digests, .. } = duels;
    let (found, sealed) = (grouped(totals.count), grouped(manifest.commitments));
    let is_sealed_root = *root == manifest.commitments_root;
    let all_bind = totals.unsound.count + totals.forged.count == 0
        && has_only_days_keys(facts, totals) == Some(true);
    if is_sealed_root && totals.count == manifest.commitments {
        report.pass(
            CHECK,
            format!("the list gives a count of {found} and the root {root}, as sealed"),
        );
        return true;
    } else if all_bind && *digests > manifest.commitments {
        let signed = grouped(*digests);
        let reason = format!(
            "the operator dropped some: he signed {signed} for the day, and sealed {sealed}"
        );
        report.fail(CHECK, Blame::Operator, reason);
        report.set_field("dropped", true.into());
    } else if is_sealed_root && totals.count < manifest.commitments {
        let reason =
            format!("the sealed root is that of {found}, but the manifest has a count of {sealed}");
        report.fail(CHECK, Blame::Operator, reason);
    } else if totals.count < manifest.commitments {
        let why = format_args!("the list stops after {found} of {sealed} commitments");
        report.lacks(CHECK, &Unknown::new(why));
    } else {
        let expected = manifest.commitments_root;
        let reason = format!(
            "the list gives a count of {found} and the root {root}, but the manifest has {sealed} and {expected}"
        );
        report.fail(CHECK, Blame::File, reason);
    }
    false
}

/// `None` if the day's keys are not all known.
fn has_only_days_keys(facts: &DayFacts, totals: &DuelTotals) -> Option<bool> {
    let known = facts.receipt_keys.as_ref().ok().filter(|keys| keys.len() <= MOST_KEYS)?;
    Some(totals.keys.iter().all(|key| known.iter().any(|it| it.key == *key)))
}

/// The seal covers each receipt's text, and neither its key nor its signature.
fn check_receipts(facts: &DayFacts, totals: &DuelTotals, report: &mut Report) {
    const CHECK: &str = "duel-receipts";
    match (tell(&totals.unsound), tell(&totals.forged), has_only_days_keys(facts, totals)) {
        (Some(cases), ..) => report.fail(CHECK, Blame::Operator, cases),
        (_, Some(cases), _) => report.fail(CHECK, Blame::File, cases),
        (.., Some(true)) => {
            report.pass(CHECK, "each has sound terms, and is signed by a key of the day")
        }
        _ => report
            .cannot_tell(CHECK, "not all are signed by a key that the contract lists for the day"),
    }
}

fn check_groups(
    GroupFindings { count, opened_short, broken }: &GroupFindings,
    report: &mut Report,
) {
    match broken {
        Some(how) => report.fail("groups", Blame::Operator, how),
        None if *count == 0 => {}
        None => report.pass(
            "groups",
            format!("none of the {} has more members than its size", grouped(*count)),
        ),
    }
    if *opened_short > 0 {
        let reason = format!(
            "{} were opened with fewer members on this day than their size. A group may fill across \
             midnight, and other days were not counted",
            grouped(*opened_short)
        );
        report.note("groups", reason);
    }
}

fn check_reveals(totals: &DuelTotals, report: &mut Report) {
    let DuelTotals { count, unopened, waiting, late, unseeded, .. } = *totals;
    let revealed = count - unopened - waiting;
    let counts =
        json!({"count": count, "unopened": unopened, "waiting": waiting, "unseeded": unseeded});
    report.set_field("commitments", counts);
    match tell(&totals.misstated) {
        Some(cases) => report.fail("dice", Blame::File, cases),
        None if revealed == 0 => {}
        None => report.pass(
            "dice",
            format!("each revealed secret and seed is the promised one, and gives its dice ({} of them)", grouped(revealed)),
        ),
    }
    for (check, some, words) in [
        (
            "unopened",
            unopened,
            "passed their deadline unopened, and the game may have known that it would lose",
        ),
        ("waiting", waiting, "are not revealed yet"),
        ("deadline", late, "were revealed after their deadline"),
        ("player-seeds", unseeded, &format!("have no player seed, so {UNSEEDED}")),
    ] {
        if some > 0 {
            report.note(
                check,
                format!("{} of the {} commitments {words}", grouped(some), grouped(count)),
            );
        }
    }
}

fn check_blocks(
    facts: &DayFacts,
    DuelFacts { totals, best_chain, .. }: &DuelFacts,
    report: &mut Report,
) {
    const CHECK: &str = "duel-blocks";
    let mut is_partial = totals.has_more_blocks;
    let mut worst = None;
    for (&(height, hash), used) in &totals.blocks {
        match best_chain.iter().flatten().find(|chain| chain.at(height).is_some()) {
            Some(best) => {
                worst = worst.max(Some(judge_block(height, hash, used, best, &facts.rules)))
            }
            None => is_partial = true,
        }
    }
    match (worst, best_chain.iter().find_map(|chain| chain.as_ref().err())) {
        (Some((verdict, reason)), _) if verdict != Verdict::Pass => {
            report.add(CHECK, verdict, reason)
        }
        (_, Some(why)) => report.cannot_tell(CHECK, why),
        // Duels on many far blocks could otherwise hide one on a false block.
        _ if is_partial => report.cannot_tell(
            CHECK,
            "they name more blocks than one audit looks up: check a duel with `audit commitment`",
        ),
        (Some(_), _) => {
            let count = grouped(totals.blocks.len() as u64);
            report.pass(
                CHECK,
                format!("each block that they used is in the best chain ({count} of them)"),
            );
        }
        (None, _) => {}
    }
}

fn tell(Cases { count, first }: &Cases) -> Option<String> {
    Some(format!("{} of the commitments are wrong; {}", grouped(*count), first.as_ref()?))
}
