//! Rebuilds a duel's dice, and checks what was promised about them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::time::Duration;

use fairplay_protocol::commitment::Terms;
use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus};
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Manifest};
use serde_json::json;

use super::board::{check_seal, require_details, require_sealed_manifest};
use super::signer::{Promise, check_binding};
use crate::facts::{CommitmentFacts, OnChain, Served};
use crate::report::{Report, grouped};

/// A header's time may trail the real time by about an hour. Three leave room for an honest block
/// with a slow stamp, and for the operator's own clock.
const HEADER_LAG: Duration = Duration::from_secs(3 * 3600);

/// Checks a commitment: its receipt, its block, its group, its secret, its dice and its seal.
pub fn commitment(facts: &CommitmentFacts) -> Report {
    let CommitmentFacts { on_chain, record: held, signer, served, .. } = facts;
    let receipt = &held.receipt;
    let terms = &receipt.terms;
    let mut report = check_seal(on_chain);
    report.set_field("digest", json!(terms.digest));
    let promise = Promise {
        board: &terms.board,
        day: terms.day,
        key: receipt.key,
        is_signed: receipt.is_signed(),
    };
    let binds = check_binding(promise, on_chain, signer, &mut report);

    let mut record = held.clone();
    let mut root_without_it = None;
    match served {
        Some(Ok(Served::Record(newer))) if newer.receipt.terms == *terms => {
            record = merge(held, newer);
        }
        Some(Ok(Served::Record(_))) => {
            report.fail("server", "it shows other terms for this digest than the receipt does");
        }
        Some(Ok(Served::Unlisted { root, manifest })) => {
            root_without_it = Some(*root);
            record.manifest.get_or_insert_with(|| manifest.clone());
        }
        Some(Err(why)) => report.cannot_tell("server", why),
        None => {}
    }
    check_terms(&record, &mut report);
    let block = check_block(facts, &record, &mut report);
    check_group(&record, &mut report);
    check_reveal(&record, block, &mut report);
    check_inclusion(on_chain, &record, root_without_it, binds, &mut report);
    report
}

/// The server's newer record, except where the player was shown a value earlier. The round was
/// played with that one, so it is the one to check.
fn merge(held: &CommitmentRecord, newer: &CommitmentRecord) -> CommitmentRecord {
    let mut merged = newer.clone();
    merged.block_hash = held.block_hash.or(merged.block_hash);
    merged.secret = held.secret.clone().or(merged.secret);
    merged.dice_seed = held.dice_seed.or(merged.dice_seed);
    merged.revealed_at = held.revealed_at.or(merged.revealed_at);
    merged
}

fn check_terms(record: &CommitmentRecord, report: &mut Report) {
    let terms = &record.receipt.terms;
    match terms.check() {
        _ if (record.digest, record.day) != (terms.digest, terms.day) => {
            report.fail("terms", "the record names another digest or day than its receipt");
        }
        Ok(()) => report.pass(
            "terms",
            format!(
                "by the operator's word it came at {}, when the tip was block {}",
                terms.received_at,
                grouped(terms.tip_height.get())
            ),
        ),
        Err(why) => report.fail("terms", why),
    }
}

/// For a round that is tied to a block, adds the checks `tip` and `block`, and gives its true hash.
fn check_block(
    facts: &CommitmentFacts,
    record: &CommitmentRecord,
    report: &mut Report,
) -> Option<BlockHash> {
    let Terms { tip_height, tip_hash, height, received_at, .. } = record.receipt.terms;
    let height = grouped(height?.get());
    let tip = grouped(tip_height.get());
    match &facts.tip {
        Ok(header) if header.hash() == tip_hash => {
            report.pass("tip", format!("block {tip} is the tip that the receipt names"));
        }
        Ok(_) => report.cannot_tell(
            "tip",
            format!("the receipt's tip is not block {tip} of the best chain: it went stale, or never was"),
        ),
        Err(why) => report.cannot_tell("tip", why),
    }
    let header = facts.block.as_ref().map_err(|why| report.cannot_tell("block", why)).ok()?;
    let hash = header.hash();
    let time = header.time();
    match record.block_hash {
        Some(used) if used != hash => {
            report.fail("block", format!("the round used {used}, but block {height} is {hash}"));
        }
        _ if time + HEADER_LAG < received_at => report.cannot_tell(
            "block",
            format!(
                "block {height} is stamped {time}, so it may have been known when the round was \
                 tied to it"
            ),
        ),
        _ => report.pass("block", format!("block {height} is {hash}")),
    }
    Some(hash)
}

fn check_group(record: &CommitmentRecord, report: &mut Report) {
    let Terms { digest, group: Some(group), group_size: Some(size), .. } = &record.receipt.terms
    else {
        return;
    };
    let Some(members) = &record.members else {
        return report.cannot_tell("group", "a receipt does not list the members: give --server");
    };
    let count = members.iter().collect::<BTreeSet<_>>().len() as u64;
    let standing = format!("{group} has {count} of its {size} members");
    match count.cmp(&u64::from(*size)) {
        _ if !members.contains(digest) => {
            report.fail("group", format!("{group} does not list this commitment"))
        }
        Ordering::Equal => report.pass("group", format!("{standing}, this one among them")),
        Ordering::Less if record.secret.is_none() => report.cannot_tell("group", standing),
        Ordering::Less => report.fail("group", format!("it was opened although {standing}")),
        Ordering::Greater => report.fail("group", standing),
    }
}

fn check_reveal(record: &CommitmentRecord, block: Option<BlockHash>, report: &mut Report) {
    let Terms { digest, height, deadline, .. } = record.receipt.terms;
    let secret = match &record.secret {
        Some(secret) if secret.digest() == digest => secret,
        Some(secret) => {
            return report.fail(
                "secret",
                format!("the revealed secret hashes to {}, not to {digest}", secret.digest()),
            );
        }
        None if record.status == CommitmentStatus::Unopened => {
            return report.cannot_tell(
                "secret",
                format!("the game let the deadline of {deadline} pass without revealing it"),
            );
        }
        None => return report.cannot_tell("secret", "it is not revealed in this record"),
    };
    report.pass("secret", "the revealed secret is the one that was promised");
    if record.revealed_at.is_some_and(|at| at > deadline) {
        report.note("deadline", format!("it was revealed after its deadline of {deadline}"));
    }
    if height.is_some() && block.is_none() {
        return report.cannot_tell("dice", "they depend on the block");
    }
    let dice_seed = secret.dice_seed(block);
    report.set_field("dice_seed", dice_seed.into());
    match record.dice_seed {
        Some(used) if used != dice_seed => {
            let reason = format!("the round used dice seed {used}, but it should be {dice_seed}");
            report.fail("dice", reason);
        }
        _ => report.pass("dice", format!("the dice seed is {dice_seed}")),
    }
}

/// `root_without_it` is the root of a mirror's list of the day's commitments, if that lacks this one.
fn check_inclusion(
    on_chain: &OnChain,
    record: &CommitmentRecord,
    root_without_it: Option<Root>,
    binds: bool,
    report: &mut Report,
) {
    let what = "manifest, and so no commitments";
    let Some(details) = require_details(on_chain, "inclusion", what, report) else { return };
    let Some(text) = &record.manifest else {
        return report.cannot_tell(
            "inclusion",
            "this record is from before its day was frozen: fetch it again, or give --server",
        );
    };
    if !require_sealed_manifest(text, details, "inclusion", report) {
        return;
    }
    let Manifest { commitments: count, commitments_root: root, .. } = match text.parse() {
        Ok(manifest) => manifest,
        Err(why) => {
            return report.fail("inclusion", format!("the sealed manifest cannot be read: {why}"));
        }
    };
    match &record.proof {
        Some(proof) if proof.verify(record.receipt.terms.leaf(), root, count) => report.pass(
            "inclusion",
            format!(
                "it is leaf {} of the {} commitments in the sealed manifest",
                grouped(proof.index + 1),
                grouped(count)
            ),
        ),
        Some(_) => report.fail(
            "inclusion",
            "its proof does not lead to the commitments' root in the sealed manifest",
        ),
        None if binds && (count == 0 || root_without_it == Some(root)) => report.fail(
            "inclusion",
            "the operator dropped it: it is not among the day's sealed commitments",
        ),
        None => report.cannot_tell("inclusion", "there is no proof of it"),
    }
}
