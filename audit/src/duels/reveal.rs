//! Whether what a record reveals is what its receipt promised.

use fairplay_protocol::commitment::Secret;
use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus};
use fairplay_protocol::{Digest, FieldError};

/// A record that does not follow from its own receipt.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Misstated {
    /// It gives dice, and nothing that they could follow from.
    #[error("it is called revealed, but has no secret")]
    NoSecret,
    /// The secret has the first hash, and the receipt the second.
    #[error("the revealed secret hashes to {0}, not to {1}")]
    Secret(Digest, Digest),
    /// The seeds are not those of the receipt's digests.
    #[error(transparent)]
    Seeds(#[from] FieldError),
    /// It was opened before its block.
    #[error("it is revealed, but does not say which block it used")]
    NoBlock,
    /// It gives the first dice seed, and the second follows.
    #[error("the round used dice seed {0}, but it should be {1}")]
    Dice(u32, u32),
}

/// The record's secret, if it has one. That and its player seeds are then the promised ones.
pub fn revealed_secret(record: &CommitmentRecord) -> Result<Option<&Secret>, Misstated> {
    let digest = record.receipt.terms.digest;
    match &record.secret {
        Some(secret) if secret.digest() != digest => {
            Err(Misstated::Secret(secret.digest(), digest))
        }
        Some(secret) => {
            record.receipt.player_digests.check(&record.player_seeds)?;
            Ok(Some(secret))
        }
        None if record.status == CommitmentStatus::Revealed || record.dice_seed.is_some() => {
            Err(Misstated::NoSecret)
        }
        None => Ok(None),
    }
}

/// Fails unless the record's dice follow from `secret`, its seeds and the block that it names.
pub fn check_dice(record: &CommitmentRecord, secret: &Secret) -> Result<(), Misstated> {
    let block = record.receipt.terms.height.map(|_| record.block_hash.ok_or(Misstated::NoBlock));
    let due = secret.dice_seed_with(block.transpose()?, &record.player_seeds);
    record
        .dice_seed
        .filter(|used| *used != due)
        .map_or(Ok(()), |used| Err(Misstated::Dice(used, due)))
}
