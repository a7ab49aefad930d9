//! A frozen day as JSON Lines, and the public form of commitments.

use std::io::Write;

use fairplay_protocol::tree::{Tile, TileId};
use fairplay_protocol::{Manifest, Timestamp};
use serde::Serialize;

use crate::day::{DayState, Tally};
use crate::record::{BundleHead, CommitmentRecord, CommitmentStatus, DayRecord};
use crate::store::{Commitment, Error, Result, Store, TreeKind};

/// How many runs are read at a time. Each may be a megabyte.
const BATCH: usize = 32;

/// Streams the bundle, checking each run on the way. Damage ends it early with an error, so a
/// bundle that ends well is right. `progress` is called for each run.
pub fn write(
    store: &Store,
    state: &DayState,
    out: &mut dyn Write,
    mut progress: impl FnMut(),
) -> Result<()> {
    let (Some(opening), Some(frozen), day) = (&state.opening, &state.frozen, state.day) else {
        return Err(Error::Stale);
    };
    let board = store.installation()?.board;
    let evidence = store
        .evidence(day)?
        .ok_or_else(|| Error::Damaged(format!("the headers of {day} are missing")))?;
    let record = DayRecord::new(state, &board);
    line(out, &BundleHead { format: BundleHead::FORMAT.into(), board, record, evidence })?;

    let mut written = Tally::default();
    for index in 0..frozen.summary.entries.div_ceil(Tile::WIDTH as u64) {
        let leaves: Vec<_> =
            store.tile(day, TreeKind::Runs, TileId { level: 0, index })?.leaves().collect();
        for batch in leaves.chunks(BATCH) {
            for stored in store.runs(state, batch)? {
                stored.verify(&opening.game)?;
                stored.count_into(&mut written);
                line(out, &stored.run)?;
                progress();
            }
        }
    }
    if written.runs != state.tally.runs {
        return Err(Error::Damaged(format!("the runs of {day} differ from what was acknowledged")));
    }
    Ok(())
}

/// A commitment as the public sees it at `now`. `state` is its day.
pub fn commitment_record(
    store: &Store,
    state: &DayState,
    commitment: Commitment,
    now: Timestamp,
) -> Result<CommitmentRecord> {
    let Commitment { receipt, block_hash, revealed } = commitment;
    let terms = &receipt.terms;
    let manifest = state.frozen.as_ref().map(|frozen| frozen.manifest.clone());
    let prove = |text: &String| {
        let manifest: Manifest =
            text.parse().map_err(|e| Error::Damaged(format!("manifest: {e}")))?;
        store.proof(
            terms.day,
            TreeKind::Commitments,
            terms.leaf(),
            manifest.commitments_root,
            manifest.commitments,
        )
    };
    let (secret, revealed_at) = revealed.unzip();
    Ok(CommitmentRecord {
        digest: terms.digest,
        day: terms.day,
        status: match secret {
            Some(_) => CommitmentStatus::Revealed,
            None if now > terms.deadline => CommitmentStatus::Unopened,
            None => CommitmentStatus::Committed,
        },
        members: terms.group.as_ref().map(|group| store.group_members(group)).transpose()?,
        dice_seed: secret.as_ref().map(|secret| secret.dice_seed(block_hash)),
        late: revealed_at.is_some_and(|at| at > terms.deadline),
        proof: manifest.as_ref().map(prove).transpose()?,
        block_hash,
        secret,
        revealed_at,
        manifest,
        receipt,
    })
}

/// Writes one line of JSON.
pub fn line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec(value).map_err(std::io::Error::from)?;
    bytes.push(b'\n');
    Ok(out.write_all(&bytes)?)
}
