//! SHA-256, by the fastest code for the processor at hand.

use sha2::Digest as _;

use crate::parse::hex_bytes;

hex_bytes! {
    /// The SHA-256 of something that has no type of its own: a secret, a manifest, an engine file.
    Digest, 32
}

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha256(bytes))
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> [u8; 32] {
    // Without SHA extensions `sha2` falls back to portable code, and ring to vector assembly.
    #[cfg(all(feature = "ring", target_arch = "x86_64"))]
    if !std::arch::is_x86_feature_detected!("sha") {
        return by_ring(bytes);
    }
    sha2::Sha256::digest(bytes).into()
}

#[cfg(all(feature = "ring", target_arch = "x86_64"))]
fn by_ring(bytes: &[u8]) -> [u8; 32] {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref().try_into().expect("a SHA-256 digest has 32 bytes")
}

#[cfg(all(test, feature = "ring", target_arch = "x86_64"))]
#[test]
fn both_implementations_agree() {
    for len in 0..200 {
        let bytes = vec![len as u8; len];
        assert_eq!(by_ring(&bytes), sha2::Sha256::digest(&bytes).as_slice());
    }
}
