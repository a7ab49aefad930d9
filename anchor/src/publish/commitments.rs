//! Commitments as the public sees them.

use std::collections::HashSet;
use std::io::Write;

use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus, Orphaned};
use fairplay_protocol::{Manifest, Timestamp};

use super::bundle;
use crate::day::DayState;
use crate::store::{Commitment, Error, Result, Store, TreeKind};

/// How many commitments are read at a time.
const BATCH: usize = 256;

/// In a list, a larger group has its members on its first line alone. On each of its lines, they
/// would make the list grow with the square of the group's size.
const SMALL_GROUP: u32 = 16;

/// The record of `commitment` at `now`. `state` is its day.
pub fn commitment_record(
    store: &Store,
    state: &DayState,
    commitment: Commitment,
    now: Timestamp,
) -> Result<CommitmentRecord> {
    let group = commitment.receipt.terms.group.as_ref();
    let members = group.map(|group| store.group_members(group)).transpose()?;
    let mut record = without_members(store, state, commitment, now)?;
    record.members = members;
    Ok(record)
}

fn without_members(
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
///
/// It gives the next deadline, after which the list would read differently.
pub fn write(
    store: &Store,
    state: &DayState,
    now: Timestamp,
    out: &mut dyn Write,
) -> std::result::Result<Option<Timestamp>, bundle::Error> {
    let day = state.day();
    let (mut after, mut written) = (None, 0);
    let mut large_groups = HashSet::new();
    let mut next_deadline = None;
    loop {
        let page = store.commitments(day, after, BATCH)?;
        let Some(last) = page.last() else { break };
        after = Some(last.receipt.terms.digest);
        for commitment in page {
            let terms = &commitment.receipt.terms;
            let is_listed = terms.group_size.is_some_and(|size| size > SMALL_GROUP)
                && !large_groups.insert(terms.group.clone());
            let record = if is_listed { without_members } else { commitment_record };
            let record = record(store, state, commitment, now)?;
            if record.status == CommitmentStatus::Committed {
                next_deadline =
                    next_deadline.into_iter().chain([record.receipt.terms.deadline]).min();
            }
            bundle::write_line(out, &record)?;
            written += 1;
        }
    }
    if written != state.tally().commitments.count {
        let why = format!("the commitments of {day} differ from what was acknowledged");
        return Err(Error::damaged(why).into());
    }
    Ok(next_deadline)
}
