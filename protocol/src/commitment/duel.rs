//! Commitments to which the players add seeds of their own, so that nobody can choose the dice.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use super::{CommitmentReceipt, Secret, Terms};
use crate::parse::hex_bytes;
use crate::{BlockHash, Digest, FieldError, Fingerprint, PublicKey, ReceiptKey, Signature, json};

hex_bytes! {
    /// What one player adds to a duel's dice: 32 random bytes, used once.
    PlayerSeed, 32
}

impl PlayerSeed {
    /// What the player sends first, and looks for in the receipt.
    pub fn digest(&self) -> Digest {
        Digest::of(self.as_bytes())
    }
}

/// The hashes of a duel's [player seeds](PlayerSeed), in order. There are at most 16, or none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PlayerDigests(Vec<Digest>);

impl PlayerDigests {
    const MOST: usize = 16;

    /// Fails if there are too many.
    pub fn new(digests: Vec<Digest>) -> Result<Self, FieldError> {
        if digests.len() > Self::MOST {
            let rule = format!("may have at most {} hashes, found {}", Self::MOST, digests.len());
            return Err(FieldError::new("player_digests", rule));
        }
        Ok(Self(digests))
    }

    /// The hashes.
    pub fn as_slice(&self) -> &[Digest] {
        &self.0
    }

    /// Whether no player adds a seed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails unless `seeds` are the ones that were promised, in the same order.
    pub fn check(&self, seeds: &[PlayerSeed]) -> Result<(), FieldError> {
        let (needed, found) = (self.0.len(), seeds.len());
        let wrong = seeds.iter().zip(&self.0).position(|(seed, digest)| seed.digest() != *digest);
        let rule = match wrong {
            _ if needed != found => {
                format!("must have one seed for each of the {needed} player digests, found {found}")
            }
            Some(index) => format!("the SHA-256 of seed {} is not its digest", index + 1),
            None => return Ok(()),
        };
        Err(FieldError::new("player_seeds", rule))
    }
}

/// As they are signed: joined by commas.
impl fmt::Display for PlayerDigests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Digest::to_string).collect::<Vec<_>>().join(","))
    }
}

impl<'de> Deserialize<'de> for PlayerDigests {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(json::optional_list(deserializer)?)
            .map_err(|it| serde::de::Error::custom(it.rule))
    }
}

/// A commitment's receipt in either version. With player digests it is version 2, and without them
/// it is a [`CommitmentReceipt`], byte for byte.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CommitmentReceipt))]
#[non_exhaustive]
pub struct DuelReceipt {
    /// What both versions promise.
    #[serde(flatten)]
    pub terms: Terms,
    /// The SHA-256 of each player's seed.
    #[serde(default, skip_serializing_if = "PlayerDigests::is_empty")]
    pub player_digests: PlayerDigests,
    /// Who signed.
    pub key: PublicKey,
    /// The signature over [`DuelReceipt::text`].
    pub signature: Signature,
}

impl DuelReceipt {
    /// Signs `terms` and the digests.
    pub fn sign(terms: Terms, player_digests: PlayerDigests, key: &ReceiptKey) -> Self {
        let signature = key.sign(&text(&terms, &player_digests));
        Self { terms, player_digests, key: key.public(), signature }
    }

    /// What is signed.
    pub fn text(&self) -> String {
        text(&self.terms, &self.player_digests)
    }

    /// Its leaf in the day's commitment tree.
    pub fn leaf(&self) -> Fingerprint {
        Fingerprint::of(self.text().as_bytes())
    }

    /// Whether [`DuelReceipt::key`] made the signature.
    pub fn is_signed(&self) -> bool {
        self.terms.has_exact_times() && self.key.signed(&self.text(), &self.signature)
    }

    /// Whether both give the same dice in the same group, whenever each was signed.
    pub fn is_same_duel(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.terms, &other.terms);
        (&ours.board, ours.digest, ours.height) == (&theirs.board, theirs.digest, theirs.height)
            && (&ours.group, ours.group_size) == (&theirs.group, theirs.group_size)
            && self.player_digests == other.player_digests
    }
}

impl From<CommitmentReceipt> for DuelReceipt {
    fn from(CommitmentReceipt { terms, key, signature }: CommitmentReceipt) -> Self {
        Self { terms, player_digests: PlayerDigests::default(), key, signature }
    }
}

fn text(terms: &Terms, player_digests: &PlayerDigests) -> String {
    if player_digests.is_empty() {
        return terms.text();
    }
    format!("fairplay-commitment/v2|{}|{player_digests}", terms.fields())
}

impl Secret {
    /// As [`Secret::dice_seed`], for a round to which the players have added these seeds.
    pub fn dice_seed_with(&self, block: Option<BlockHash>, seeds: &[PlayerSeed]) -> u32 {
        let mut input = block.map_or([0; 32], BlockHash::to_bytes).to_vec();
        input.extend(&self.0);
        input.extend(seeds.iter().flat_map(PlayerSeed::as_bytes));
        let [a, b, c, d, ..] = Digest::of(&input).to_bytes();
        u32::from_be_bytes([a, b, c, d])
    }
}
