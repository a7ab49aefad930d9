//! A commitment as the public sees it.

use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus};
use fairplay_protocol::{Manifest, Timestamp};

use crate::day::DayState;
use crate::store::{Commitment, Error, Result, Store, TreeKind};

/// The record of `commitment` at `now`. `state` is its day.
pub fn commitment_record(
    store: &Store,
    state: &DayState,
    commitment: Commitment,
    now: Timestamp,
) -> Result<CommitmentRecord> {
    let Commitment { receipt, block_hash, revealed } = commitment;
    let mut record = CommitmentRecord::new(receipt);
    let terms = &record.receipt.terms;
    record.block_hash = block_hash;
    record.members = terms.group.as_ref().map(|group| store.group_members(group)).transpose()?;

    if let Some((secret, revealed_at)) = revealed {
        record.status = CommitmentStatus::Revealed;
        record.dice_seed = Some(secret.dice_seed(block_hash));
        record.secret = Some(secret);
        record.revealed_at = Some(revealed_at);
        record.late = revealed_at > terms.deadline;
    } else if now > terms.deadline {
        record.status = CommitmentStatus::Unopened;
    }

    if let Some(frozen) = state.frozen() {
        let Manifest { commitments_root: root, commitments: count, .. } =
            frozen.manifest.parse().map_err(|why| Error::damaged(format!("manifest: {why}")))?;
        record.proof =
            Some(store.proof(terms.day, TreeKind::Commitments, terms.leaf(), root, count)?);
        record.manifest = Some(frozen.manifest.clone());
    }
    Ok(record)
}
