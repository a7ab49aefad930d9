//! Commit and reveal, for duels.

mod duel;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::parse::{OrEmpty, as_string};
use crate::{
    BlockHash, Board, Day, Digest, FieldError, Fingerprint, Height, Label, ParseError, PublicKey,
    ReceiptKey, Signature, Timestamp,
};
pub use duel::{DuelReceipt, PlayerDigests, PlayerSeed};

/// What a commitment hides: 16 to 1,024 bytes, written as hex.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, pattern = "^(0[xX])?([0-9a-fA-F]{2}){16,1024}$"))]
pub struct Secret(Vec<u8>);

impl Secret {
    /// Fails on a length outside 16 to 1,024 bytes.
    pub fn new(bytes: Vec<u8>) -> Result<Self, ParseError> {
        match bytes.len() {
            16..=1024 => Ok(Self(bytes)),
            found => Err(ParseError(format!("expected 16 to 1,024 bytes, found {found}"))),
        }
    }

    /// What is committed to.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// The round's dice seed. `block` is the hash at the commitment's height, if it names one.
    pub fn dice_seed(&self, block: Option<BlockHash>) -> u32 {
        self.dice_seed_with(block, &[])
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&const_hex::encode(&self.0))
    }
}

impl FromStr for Secret {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // The decoder's own message would quote part of the secret.
        let bytes = const_hex::decode(text.trim().to_ascii_lowercase());
        Self::new(bytes.map_err(|_| ParseError("expected pairs of hex digits".into()))?)
    }
}

as_string!(Secret);

/// What the operator signs about a commitment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Terms {
    /// Where the day will be sealed.
    #[serde(flatten)]
    pub board: Board,
    /// The day on which it arrived.
    pub day: Day,
    /// The hash of the secret.
    pub digest: Digest,
    /// The height of the newest block known on arrival.
    pub tip_height: Height,
    /// The hash of that block.
    pub tip_hash: BlockHash,
    /// The future block that the round is tied to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::unless_zero")]
    pub height: Option<Height>,
    /// The group whose members open together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::unless_empty")]
    pub group: Option<Label>,
    /// How many members the group has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::unless_zero")]
    pub group_size: Option<u32>,
    /// When it counts as unopened.
    pub deadline: Timestamp,
    /// When it arrived, by the operator's clock.
    pub received_at: Timestamp,
}

impl Terms {
    /// Fails if the terms contradict each other.
    pub fn check(&self) -> Result<(), FieldError> {
        let broken = |field, rule: &str| Err(FieldError::new(field, rule));
        // The block just above the tip may already exist, unseen by us.
        let lowest = u64::from(self.tip_height.get()) + 2;
        if self.height.is_some_and(|height| u64::from(height.get()) < lowest) {
            return broken("height", &format!("must be at least {lowest}, two above the tip"));
        }
        match (&self.group, self.group_size) {
            (Some(group), _) if group.as_str().is_empty() => broken("group", "may not be empty"),
            (Some(_), None) => broken("group_size", "is required with `group`"),
            (None, Some(_)) => broken("group", "is required with `group_size`"),
            (_, Some(size)) if !(2..=1000).contains(&size) => {
                broken("group_size", "must be from 2 to 1,000")
            }
            _ if self.deadline <= self.received_at => {
                broken("deadline", "must be in the future, as Unix seconds")
            }
            _ if !self.has_exact_times() => broken("deadline", "must be at most 2^53-1"),
            _ if !(self.day.start()..self.day.end()).contains(&self.received_at) => {
                broken("day", "must be the date of `received_at`")
            }
            _ => Ok(()),
        }
    }

    /// What version 1 signs. With player digests it is [`DuelReceipt::text`].
    pub fn text(&self) -> String {
        format!("fairplay-commitment/v1|{}", self.fields())
    }

    fn fields(&self) -> String {
        let Self { board: Board { chain_id, contract }, day, digest, tip_height, tip_hash, .. } =
            self;
        format!(
            "{chain_id}|{contract}|{day}|{digest}|{tip_height}|{tip_hash}|{}|{}|{}|{}|{}",
            OrEmpty(&self.height),
            OrEmpty(&self.group),
            OrEmpty(&self.group_size),
            self.deadline.get(),
            self.received_at.get(),
        )
    }

    fn has_exact_times(&self) -> bool {
        self.deadline.is_exact() && self.received_at.is_exact()
    }

    /// A version 1 commitment's leaf in the day's commitment tree.
    pub fn leaf(&self) -> Fingerprint {
        Fingerprint::of(self.text().as_bytes())
    }

    /// Signs the terms.
    pub fn sign(self, key: &ReceiptKey) -> CommitmentReceipt {
        CommitmentReceipt { key: key.public(), signature: key.sign(&self.text()), terms: self }
    }
}

/// Signed [`Terms`], which is version 1. [`DuelReceipt`] reads both versions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CommitmentReceipt {
    /// What was promised.
    #[serde(flatten)]
    pub terms: Terms,
    /// Who signed.
    pub key: PublicKey,
    /// The signature over [`Terms::text`].
    pub signature: Signature,
}

impl CommitmentReceipt {
    /// Whether [`CommitmentReceipt::key`] made the signature.
    pub fn is_signed(&self) -> bool {
        self.terms.has_exact_times() && self.key.signed(&self.terms.text(), &self.signature)
    }
}
