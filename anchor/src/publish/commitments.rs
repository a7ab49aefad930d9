//! Commitments as the public sees them.

use std::io::Write;

use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus, Orphaned};
use fairplay_protocol::{Manifest, Timestamp};

use super::bundle;
use crate::day::DayState;
use crate::store::{Commitment, Error, Result, Store, TreeKind};

/// How many commitments are read at a time.
const BATCH: usize = 256;

/// The record of `commitment` at `now`. `state` is its day.
pub fn commitment_record(
    store: &Store,
    state: &DayState,
    commitment: Commitment,
    now: Timestamp,
) -> Result<CommitmentRecord> {
    let Commitment { receipt, block_hash, evidence, replacement, revealed, player_seeds } =
        commitment;
    let mut record = CommitmentRecord::new(receipt);
    let terms = &record.receipt.terms;
    record.block_hash = block_hash;
    let header = evidence.as_ref().and_then(|chain| chain.headers.last().copied());
    record.orphaned = header.zip(replacement).map(|(ours, theirs)| Orphaned::new(ours, theirs));
    record.evidence = evidence;
    record.members = terms.group.as_ref().map(|group| store.group_members(group)).transpose()?;

    if let Some((secret, revealed_at)) = revealed {
        record.status = CommitmentStatus::Revealed;
        record.dice_seed = Some(secret.dice_seed_with(block_hash, &player_seeds));
        record.player_seeds = player_seeds;
        record.secret = Some(secret);
        record.revealed_at = Some(revealed_at);
        record.late = revealed_at > terms.deadline;
    } else if now > terms.deadline {
        record.status = CommitmentStatus::Unopened;
    }

    if let Some(frozen) = state.frozen() {
        let Manifest { commitments_root: root, commitments: count, .. } =
            frozen.manifest.parse().map_err(|why| Error::damaged(format!("manifest: {why}")))?;
        let leaf = record.receipt.leaf();
        record.proof = Some(store.proof(terms.day, TreeKind::Commitments, leaf, root, count)?);
        record.manifest = Some(frozen.manifest.clone());
    }
    Ok(record)
}

/// Streams the commitments of a frozen day as JSON Lines, as they stand at `now`. Each is proved on
/// the way, and damage ends it with an error, so a list that is complete is also the sealed one.
pub fn write(
    store: &Store,
    state: &DayState,
    now: Timestamp,
    out: &mut dyn Write,
) -> std::result::Result<(), bundle::Error> {
    let day = state.day();
    let (mut after, mut written) = (None, 0);
    loop {
        let page = store.commitments(day, after, BATCH)?;
        let Some(last) = page.last() else { break };
        after = Some(last.receipt.terms.digest);
        for commitment in page {
            bundle::write_line(out, &commitment_record(store, state, commitment, now)?)?;
            written += 1;
        }
    }
    if written != state.tally().commitments.count {
        let why = format!("the commitments of {day} differ from what was acknowledged");
        return Err(Error::damaged(why).into());
    }
    Ok(())
}
