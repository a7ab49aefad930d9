//! The operator's signed promise that a run will be in its day's root and on its leaderboard.

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::parse::hex_bytes;
use crate::{Day, Fingerprint, Label, Run, Score, Text, Timestamp};

hex_bytes! {
    /// An Ed25519 public key.
    PublicKey, 32
}

hex_bytes! {
    /// An Ed25519 signature.
    Signature, 64
}

impl PublicKey {
    /// Whether it can sign at all: it is the one encoding of a point that is not of small order.
    /// With a point of small order, anyone can make a signature that fits.
    pub fn is_usable(&self) -> bool {
        self.point().is_some()
    }

    /// Verifies by the rule in `docs/protocol.md`. Players' and auditors' programs must share it
    /// exactly, or an operator could sign a receipt that the one accepts and the other does not.
    pub(crate) fn signed(&self, text: &str, signature: &Signature) -> bool {
        self.point()
            .is_some_and(|key| key.verify_strict(text.as_bytes(), &signature.0.into()).is_ok())
    }

    fn point(&self) -> Option<VerifyingKey> {
        let is_canonical = |key: &VerifyingKey| key.to_edwards().compress().0 == self.0;
        VerifyingKey::from_bytes(&self.0).ok().filter(|key| is_canonical(key) && !key.is_weak())
    }
}

/// The private key that signs receipts. `Debug` shows only its public half.
#[derive(Debug, Clone)]
pub struct ReceiptKey(SigningKey);

impl ReceiptKey {
    /// From 32 secret, random bytes.
    pub fn from_bytes(secret: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(secret))
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, text: &str) -> Signature {
        Signature(self.0.sign(text.as_bytes()).to_bytes())
    }
}

/// The contract that a promise is about, so that it cannot be passed off as another game's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Board {
    /// The Stacks chain id.
    #[serde(deserialize_with = "crate::json::whole")]
    pub chain_id: u32,
    /// The contract id.
    pub contract: Text,
}

/// A signed statement that a run was accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    /// Where the day will be sealed.
    #[serde(flatten)]
    pub board: Board,
    /// The run's day.
    pub day: Day,
    /// The run.
    pub fingerprint: Fingerprint,
    /// The run's score.
    pub score: Score,
    /// The run's player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub player: Option<Label>,
    /// When it arrived, by the operator's clock.
    pub received_at: Timestamp,
    /// Who signed. Whether that key counts for the day is for the contract to say.
    pub key: PublicKey,
    /// The signature over [`Receipt::text`].
    pub signature: Signature,
}

impl Receipt {
    /// Signs for `run`.
    pub fn sign(key: &ReceiptKey, board: &Board, run: &Run, received_at: Timestamp) -> Self {
        let mut receipt = Self {
            board: board.clone(),
            day: run.day,
            fingerprint: run.fingerprint,
            score: run.score,
            player: run.player.clone(),
            received_at,
            key: key.public(),
            signature: Signature([0; 64]),
        };
        receipt.signature = key.sign(&receipt.text());
        receipt
    }

    /// What is signed.
    pub fn text(&self) -> String {
        self.result().signed_text(&self.board, self.day)
    }

    /// Whether [`Receipt::key`] made the signature.
    pub fn is_signed(&self) -> bool {
        self.received_at.is_exact() && self.key.signed(&self.text(), &self.signature)
    }
}
