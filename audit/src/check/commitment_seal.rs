//! Whether one commitment is under its day's seal, and the evidence if it was dropped.

use fairplay_protocol::Manifest;
use fairplay_protocol::record::{CommitmentRecord, DroppedCommitment};
use fairplay_protocol::tree::{Absence, Proof};

use super::board::{require_details, require_sealed_manifest};
use crate::facts::{CommitmentFacts, Listed, OnChain, Unknown};
use crate::report::{Blame, Report, grouped};

pub const CHECK: &str = "inclusion";

/// The record's proof and the sealed manifest, if the one leads to the other.
pub fn proven<'a>(
    on_chain: &OnChain,
    record: &'a CommitmentRecord,
) -> Option<(&'a Proof, Manifest)> {
    let (proof, manifest) = (record.proof.as_ref()?, on_chain.manifest(record.manifest.as_ref()?)?);
    proof
        .verify(record.receipt.leaf(), manifest.commitments_root, manifest.commitments)
        .then_some((proof, manifest))
}

/// `newer` is the server's record of the same duel.
pub fn check_inclusion(
    facts: &CommitmentFacts,
    newer: Option<&CommitmentRecord>,
    binds: bool,
    report: &mut Report,
) {
    let CommitmentFacts { on_chain, record: held, listed, .. } = facts;
    if binds
        && on_chain.contract.has_details()
        && on_chain.sealed().is_some_and(|it| it.details.is_none())
    {
        let reason = "the operator dropped it: he sealed its day through seal-week, which holds no commitments";
        report.set_field("dropped", true.into());
        return report.fail(CHECK, Blame::Operator, reason);
    }
    let what = "manifest, and so no commitments";
    let Some(details) = require_details(on_chain, CHECK, what, report) else { return };
    let records = || [held].into_iter().chain(newer);
    if let Some((record, (proof, manifest))) =
        records().find_map(|it| Some((it, proven(on_chain, it)?)))
    {
        let is_second = record.receipt.terms != held.receipt.terms;
        let how = if is_second { ", under a second receipt for the same duel" } else { "" };
        return pass(proof, &manifest, how, report);
    }

    let with_proof = records()
        .filter(|it| it.day == on_chain.day)
        .find_map(|it| it.manifest.as_ref().zip(it.proof.as_ref()));
    let (text, position) = match (listed, with_proof) {
        (Some(Ok(Listed { manifest, position })), _) => (manifest, position.as_ref()),
        // A bad proof in the auditor's own file must not count against a site that is down.
        (Some(Err(why)), _) => return report.lacks(CHECK, why),
        (None, Some((manifest, proof))) => (manifest, Ok(proof)),
        (None, None) => {
            let reason = "there is no proof of it: fetch its record again, or give --server";
            return report.cannot_tell(CHECK, reason);
        }
    };
    if !require_sealed_manifest(text, details, CHECK, report) {
        return;
    }
    let Some(manifest) = on_chain.manifest(text) else {
        let reason = format!("what the operator sealed is no manifest of {}", on_chain.day);
        return report.fail(CHECK, Blame::Operator, reason);
    };
    let (leaf, root, count) =
        (held.receipt.leaf(), manifest.commitments_root, manifest.commitments);
    match position {
        Ok(proof) if proof.verify(leaf, root, count) => pass(proof, &manifest, "", report),
        Ok(_) => report.fail(
            CHECK,
            Blame::File,
            "its proof does not lead to the commitments' root in the sealed manifest",
        ),
        Err(absence) if absence.verify(leaf, root, count) => {
            judge_absence(held, newer, text, absence, binds, report)
        }
        Err(_) => {
            let why = "this proves nothing: its leaves are not the commitment's two neighbours in the sealed tree";
            report.lacks(CHECK, &Unknown::refused(why));
        }
    }
}

fn judge_absence(
    held: &CommitmentRecord,
    newer: Option<&CommitmentRecord>,
    manifest: &str,
    absence: &Absence,
    binds: bool,
    report: &mut Report,
) {
    let absent = "it is not among the day's sealed commitments";
    // A restore can leave one duel with receipts of two days, of which only one is sealed.
    let moved_to = newer.filter(|it| it.receipt.key == held.receipt.key && it.receipt.is_signed());
    match moved_to.map(|it| it.receipt.terms.day).filter(|day| *day != held.receipt.terms.day) {
        _ if !binds => report.cannot_tell(
            CHECK,
            format!("{absent}, but this receipt does not show that it should be"),
        ),
        Some(day) => report.cannot_tell(
            CHECK,
            format!(
                "{absent}, but the same duel has a second receipt for {day}: audit it by its digest"
            ),
        ),
        None => {
            report.fail(CHECK, Blame::Operator, format!("the operator dropped it: {absent}"));
            report.set_dropped_commitment(DroppedCommitment::new(
                held.receipt.clone(),
                manifest.into(),
                absence.clone(),
            ));
        }
    }
}

fn pass(proof: &Proof, manifest: &Manifest, how: &str, report: &mut Report) {
    let (leaf, count) = (grouped(proof.index + 1), grouped(manifest.commitments));
    report.pass(
        CHECK,
        format!("it is leaf {leaf} of the {count} commitments in the sealed manifest{how}"),
    );
}
