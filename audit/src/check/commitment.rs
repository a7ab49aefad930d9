//! Rebuilds a duel's dice, and checks what was promised about them.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use fairplay_protocol::BlockHash;
use fairplay_protocol::commitment::{DuelReceipt, Terms};
use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus};
use serde_json::json;

use super::answers::check_answers;
use super::board::check_seal;
use super::commitment_seal::{self, check_inclusion};
use super::dice::{UNSEEDED, is_orphan, judge_block};
use super::signer::{Promise, check_binding};
use crate::duels::{Misstated, UsedBlock, is_unseeded, revealed_secret};
use crate::facts::CommitmentFacts;
use crate::report::{Blame, Report, Verdict, grouped};

/// Checks a commitment: its receipt, its block, its group, its secret, its dice and its seal.
pub fn commitment(facts: &CommitmentFacts) -> Report {
    let CommitmentFacts { on_chain, record: held, signer, .. } = facts;
    let receipt = &held.receipt;
    let terms = &receipt.terms;
    let mut report = check_seal(on_chain);
    report.set_field("digest", json!(terms.digest));
    report.set_field("dropped", false.into());
    let promise = Promise {
        board: &terms.board,
        day: terms.day,
        key: receipt.key,
        is_signed: receipt.is_signed(),
    };
    let binds = check_binding(promise, on_chain, signer, &mut report);
    let newer = check_server(facts, binds, &mut report);
    let record = newer.map_or_else(|| held.clone(), |newer| merge(held, newer));
    check_terms(&record, binds, &mut report);
    let block = check_block(facts, &record, &mut report);
    check_group(&record, &mut report);
    check_reveal(&record, block, &mut report);
    note_player_seeds(receipt, &mut report);
    check_inclusion(facts, newer, binds, &mut report);
    if binds && facts.is_from_site {
        check_answers(on_chain, |check| check == commitment_seal::CHECK, &mut report);
    }
    report
}

/// Whether the day's list could change the report: it is sealed, and no record has a good proof.
#[cfg(feature = "fetch")]
pub fn needs_list(facts: &CommitmentFacts) -> bool {
    let is_proven = |record| commitment_seal::proven(&facts.on_chain, record).is_some();
    facts.on_chain.sealed().is_some_and(|seal| seal.details.is_some())
        && !is_proven(&facts.record)
        && !check_server(facts, false, &mut Report::new()).is_some_and(is_proven)
}

/// The server's record, if it is of the same duel. After a restore it may have a second receipt.
fn check_server<'a>(
    facts: &'a CommitmentFacts,
    binds: bool,
    report: &mut Report,
) -> Option<&'a CommitmentRecord> {
    let held = &facts.record.receipt;
    let served = facts.served.as_ref()?.as_ref().map_err(|why| report.lacks("server", why));
    let newer = served.ok()?.as_ref()?;
    if newer.receipt.is_same_duel(held) {
        return Some(newer);
    }
    let has_signed_both = binds
        && (newer.receipt.key, &newer.receipt.terms.board) == (held.key, &held.terms.board)
        && newer.receipt.is_signed();
    let reason = "it shows other terms for this digest than the receipt does";
    report.fail("server", Blame::operator_if(has_signed_both), reason);
    None
}

/// The server's newer record, except where the player was shown a value earlier. The round was
/// played with that one, so it is the one to check.
fn merge(held: &CommitmentRecord, newer: &CommitmentRecord) -> CommitmentRecord {
    let mut merged = newer.clone();
    (merged.receipt, merged.digest, merged.day) = (held.receipt.clone(), held.digest, held.day);
    if held.block_hash.is_some_and(|hash| Some(hash) != newer.block_hash) {
        // The server's dice are those of its own block.
        (merged.block_hash, merged.evidence) = (held.block_hash, held.evidence.clone());
        merged.dice_seed = None;
    }
    if held.secret.is_some() {
        (merged.secret, merged.player_seeds) = (held.secret.clone(), held.player_seeds.clone());
    }
    // A member that she was shown must not be exchanged for another later.
    merged.members.iter_mut().for_each(|members| members.extend(held.members.iter().flatten()));
    merged.dice_seed = held.dice_seed.or(merged.dice_seed);
    merged.revealed_at = held.revealed_at.or(merged.revealed_at);
    merged
}

fn check_terms(record: &CommitmentRecord, binds: bool, report: &mut Report) {
    let terms = &record.receipt.terms;
    match terms.check() {
        Err(why) => report.fail("terms", Blame::operator_if(binds), why),
        Ok(()) if (record.digest, record.day) != (terms.digest, terms.day) => {
            report.fail(
                "terms",
                Blame::File,
                "the record names another digest or day than its receipt",
            );
        }
        Ok(()) => report.pass(
            "terms",
            format!(
                "by the operator's word it came at {}, when the tip was block {}",
                terms.received_at,
                grouped(terms.tip_height.get())
            ),
        ),
    }
}

/// For a round that is tied to a block, adds the checks `tip` and `block`, and gives the hash that
/// its dice should come from.
fn check_block(
    facts: &CommitmentFacts,
    record: &CommitmentRecord,
    report: &mut Report,
) -> Option<BlockHash> {
    let Terms { tip_height, tip_hash, height, .. } = record.receipt.terms;
    let height = height?;
    let tip = grouped(tip_height.get());
    match &facts.tip {
        // With a player's seed, nobody knew the dice even if the block was out.
        _ if !record.receipt.player_digests.is_empty() => {}
        Ok(header) if header.hash() == tip_hash => {
            report.pass("tip", format!("block {tip} is the tip that the receipt names"));
        }
        Ok(_) => report.cannot_tell(
            "tip",
            format!("the receipt's tip is not block {tip} of the best chain: it went stale, or never was"),
        ),
        Err(why) => report.cannot_tell("tip", why),
    }
    let best = facts.best_chain.as_ref().map_err(|why| report.cannot_tell("block", why)).ok()?;
    let real = best.at(height).map(|header| header.hash());
    let hash = record.block_hash.or(real)?;
    let mut used = UsedBlock::default();
    used.add(record);
    let (verdict, reason) = judge_block(height, hash, &used, best, &facts.rules);
    report.add("block", verdict, reason);
    if used.evidence.is_some_and(|headers| is_orphan(height, hash, &headers, best, &facts.rules)) {
        report.set_field("orphaned", true.into());
    }
    // Like a day's seed, the dice stay when their block goes stale.
    if verdict == Verdict::Fail { real } else { Some(hash) }
}

/// No signature or seal covers a record's list of members. `audit day` counts the sealed ones.
fn check_group(record: &CommitmentRecord, report: &mut Report) {
    let Terms { digest, group: Some(group), group_size: Some(size), .. } = &record.receipt.terms
    else {
        return;
    };
    let Some(members) = &record.members else {
        return report.cannot_tell("group", "a receipt does not list the members: give --server");
    };
    let count = members.iter().collect::<BTreeSet<_>>().len() as u64;
    let standing = format!("by the operator's list {group} has {count} of its {size} members");
    match count.cmp(&u64::from(*size)) {
        _ if !members.contains(digest) => {
            report.fail("group", Blame::File, format!("{group} does not list this commitment"))
        }
        Ordering::Equal => report.pass("group", format!("{standing}, this one among them")),
        Ordering::Less if record.secret.is_none() => report.cannot_tell("group", standing),
        Ordering::Less => {
            report.fail("group", Blame::File, format!("it was opened although {standing}"))
        }
        Ordering::Greater => report.fail("group", Blame::File, standing),
    }
}

fn check_reveal(record: &CommitmentRecord, block: Option<BlockHash>, report: &mut Report) {
    let Terms { height, deadline, .. } = record.receipt.terms;
    let secret = match revealed_secret(record) {
        Ok(Some(secret)) => secret,
        Ok(None) if record.status == CommitmentStatus::Unopened => {
            return report.cannot_tell(
                "secret",
                format!("the game let the deadline of {deadline} pass without revealing it"),
            );
        }
        Ok(None) => return report.cannot_tell("secret", "it is not revealed in this record"),
        Err(why @ Misstated::Seeds(_)) => return report.fail("player-seeds", Blame::File, why),
        Err(why) => return report.fail("secret", Blame::File, why),
    };
    report.pass("secret", "the revealed secret is the one that was promised");
    if let count @ 1.. = record.player_seeds.len() {
        let reason =
            format!("each of the {count} has its digest in the receipt; see that yours is there");
        report.pass("player-seeds", reason);
    }
    if record.revealed_at.is_some_and(|at| at > deadline) {
        report.note("deadline", format!("it was revealed after its deadline of {deadline}"));
    }
    if height.is_some() && block.is_none() {
        return report.cannot_tell("dice", "they depend on the block");
    }
    let dice_seed = secret.dice_seed_with(block, &record.player_seeds);
    report.set_field("dice_seed", dice_seed.into());
    match record.dice_seed {
        Some(used) if used != dice_seed => {
            report.fail("dice", Blame::File, Misstated::Dice(used, dice_seed))
        }
        _ => report.pass("dice", format!("the dice seed is {dice_seed}")),
    }
}

fn note_player_seeds(receipt: &DuelReceipt, report: &mut Report) {
    if is_unseeded(receipt) {
        report.note("player-seeds", format!("it has none, so {UNSEEDED}"));
    } else if receipt.player_digests.is_empty() {
        report.remark(
            "player-seeds",
            "it has none, which suits a sealed score and no round with dice",
        );
    }
}
