//! Whether a day used the first block after midnight.

use fairplay_protocol::anchor::{
    Anchor, Chain, ChainError, Evidence, HeaderError, NoAnchor, Rules,
};
use fairplay_protocol::{BlockHash, Height};

use crate::bundle::Head;
use crate::facts::{DayFacts, Fact, FirstBlock};
use crate::report::{Blame, Report, grouped};

/// Adds the check `anchor`, by the auditor's own sources, if the seal or the bundle names a block.
pub fn check_anchor(facts: &DayFacts, report: &mut Report) {
    let Some((height, hash)) = facts.claimed_anchor() else { return };
    let FirstBlock { evidence: best, sources } = match &facts.first_block {
        Ok(first_block) => first_block,
        Err(why) => return report.cannot_tell("anchor", why),
    };
    // Where no anchor is sealed, a sealed run's fingerprint still covers the block that it names.
    let is_sealed = facts.on_chain.sealed().is_some_and(|seal| seal.details.is_some())
        || facts.sealed_runs().is_some_and(|runs| runs.summary.entries > runs.bare + runs.withheld);
    let blame = Blame::operator_if(is_sealed);
    let first = best.anchor;
    let used = grouped(height.get());
    let real = grouped(first.height.get());
    if (first.height, first.hash) == (height, hash) {
        let sources = sources.join(" and ");
        return report
            .pass("anchor", format!("block {used} was the first after midnight, by {sources}"));
    }
    if first.hash == hash {
        let reason = format!("the day gives its block the height {used}, but it is block {real}");
        return report.fail("anchor", blame, reason);
    }

    // The day used another block. An honest operator has too, if that block was orphaned later.
    let wrong = if height == first.height {
        format!(
            "the day used {hash} as block {used}, but the first after midnight was {}",
            first.hash
        )
    } else {
        format!("the day used block {used}, but {real} was the first after midnight")
    };
    match facts.own_bundle().map(|bundle| &bundle.head.evidence) {
        Some(headers) if is_orphan(facts, height, hash, headers, best) => {
            report.set_field("orphaned", true.into());
            report.cannot_tell(
                "anchor",
                format!(
                    "the day's block {used} ({hash}) is orphaned. Its headers show a valid first \
                     block on a branch that lost, but not that it was in the lead when the seed \
                     was published. The first is now {real} ({})",
                    first.hash
                ),
            );
        }
        // Anyone could have spoilt the headers that showed an honest orphan.
        Some(_) if is_in_best_chain(facts, hash, best) != Ok(true) => report.fail(
            "anchor",
            Blame::File,
            format!("{wrong}, and the bundle's headers do not show that its block was orphaned"),
        ),
        Some(_) => report.fail("anchor", blame, wrong),
        None => match is_in_best_chain(facts, hash, best) {
            Ok(true) => report.fail("anchor", blame, wrong),
            Ok(false) => report.cannot_tell(
                "anchor",
                format!(
                    "{wrong}. Its block is not in the best chain: the bundle's headers can show \
                     whether it was orphaned"
                ),
            ),
            Err(why) => {
                report.cannot_tell(
                    "anchor",
                    format!("{wrong}, unless its block was orphaned: {why}"),
                );
            }
        },
    }
}

/// Whether the operator's `headers` prove that the block was the day's first on a branch which
/// left the best chain below the true anchor.
fn is_orphan(
    facts: &DayFacts,
    height: Height,
    hash: BlockHash,
    headers: &Chain,
    best: &Evidence,
) -> bool {
    let Ok(Evidence { anchor, chain, .. }) = headers.evidence(facts.on_chain.day, &facts.rules, 1)
    else {
        return false;
    };
    // Followed upwards from such a block, the best chain leads to the true anchor. Headers that
    // lead to another are therefore on another branch.
    let is_shared = |(at, header)| at < best.anchor.height && best.chain.at(at) == Some(header);
    (anchor.height, anchor.hash) == (height, hash) && chain.blocks().any(is_shared)
}

fn is_in_best_chain(facts: &DayFacts, hash: BlockHash, best: &Evidence) -> Fact<bool> {
    if best.chain.headers.iter().any(|header| header.hash() == hash) {
        return Ok(true);
    }
    Ok(facts.at_claimed_height.clone()?.hash() == hash)
}

/// Adds the check `headers`: whether the bundle's own evidence proves the anchor that it names.
pub fn check_headers(head: &Head, rules: &Rules, report: &mut Report) {
    match head.evidence.evidence(head.day, rules, 1) {
        Ok(shown) if shown.anchor == head.open.anchor => report.pass(
            "headers",
            format!(
                "the bundle's {} headers are valid, and show block {} as the first",
                head.evidence.headers.len(),
                grouped(shown.anchor.height.get())
            ),
        ),
        Ok(Evidence { anchor: Anchor { height, hash, time }, .. }) => report.fail(
            "headers", Blame::File,
            format!(
                "the bundle's headers show another anchor than it names: block {} ({hash}) of {time}",
                grouped(height.get())
            ),
        ),
        // Honest headers fail in these two ways if the auditor's settings are for another network.
        Err(NoAnchor::Invalid(
            why @ ChainError { reason: HeaderError::Bits(_) | HeaderError::Difficulty { .. }, .. },
        )) => report.cannot_tell(
            "headers",
            format!("in the bundle, {why}; check --bitcoin-network and bitcoin.min_difficulty"),
        ),
        Err(why) => report.fail("headers", Blame::File, format!("in the bundle, {why}")),
    }
}
