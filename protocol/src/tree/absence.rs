//! Proofs that a fingerprint is not in a tree.

use serde::{Deserialize, Serialize};

use super::{Proof, Root};
use crate::Fingerprint;

/// A leaf beside the place where a fingerprint would be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Neighbor {
    /// The leaf.
    pub fingerprint: Fingerprint,
    /// Shows where the leaf is.
    #[serde(flatten)]
    pub proof: Proof,
}

impl Neighbor {
    /// A leaf with its proof.
    pub fn new(fingerprint: Fingerprint, proof: Proof) -> Self {
        Self { fingerprint, proof }
    }
}

/// Shows that a fingerprint is missing, by the two adjacent leaves that it would lie between.
///
/// The default, with no neighbor, is the proof for an empty tree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Absence {
    /// The leaf before, unless the fingerprint would be the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub below: Option<Neighbor>,
    /// The leaf after, unless the fingerprint would be the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Neighbor>,
}

impl Absence {
    /// The place between these two.
    pub fn between(below: Option<Neighbor>, above: Option<Neighbor>) -> Self {
        Self { below, above }
    }

    /// Whether `fingerprint` is missing from its place in the tree with `root` and `entries`.
    ///
    /// Take both from the chain. Only a tree that is not sorted could hold the fingerprint
    /// elsewhere, and sealing such a tree is a fault of its own.
    pub fn verify(&self, fingerprint: Fingerprint, root: Root, entries: u64) -> bool {
        let Self { below, above } = self;
        let is_leaf = |leaf: &Neighbor| leaf.proof.verify(leaf.fingerprint, root, entries);
        below.iter().all(|leaf| is_leaf(leaf) && leaf.fingerprint < fingerprint)
            && above.iter().all(|leaf| is_leaf(leaf) && leaf.fingerprint > fingerprint)
            && below.as_ref().map_or(0, |leaf| leaf.proof.index + 1)
                == above.as_ref().map_or(entries, |leaf| leaf.proof.index)
    }
}
