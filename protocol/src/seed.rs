//! The day's numbers, and the generator that they start.

use serde::{Deserialize, Serialize};

use crate::BlockHash;

/// The constants that set one game's numbers apart from another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Salts {
    /// Turns the map number into the seed.
    #[serde(deserialize_with = "crate::json::whole")]
    pub seed_salt: u32,
    /// Turns the seed into the dice seed.
    #[serde(deserialize_with = "crate::json::whole")]
    pub dice_salt: u32,
}

impl Default for Salts {
    fn default() -> Self {
        Self { seed_salt: 0x0b10_c5ed, dice_salt: 0x6a3d_0f21 }
    }
}

/// The numbers that follow from a day's block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Seeds {
    /// The XOR of the hash's eight pieces.
    #[serde(deserialize_with = "crate::json::whole")]
    pub map_number: u32,
    /// Starts the map generator.
    #[serde(deserialize_with = "crate::json::whole")]
    pub seed: u32,
    /// Starts the dice.
    #[serde(deserialize_with = "crate::json::whole")]
    pub dice_seed: u32,
}

impl Seeds {
    /// Derives the numbers from the anchor's hash.
    pub fn new(anchor: BlockHash, salts: Salts) -> Self {
        let (pieces, _) = anchor.as_bytes().as_chunks();
        let map_number = pieces.iter().fold(0, |mix, piece| mix ^ u32::from_be_bytes(*piece));
        let seed = map_number ^ salts.seed_salt;
        Self { map_number, seed, dice_seed: seed ^ salts.dice_salt }
    }
}

/// The generator of maps and dice. It is not fit for secrets.
#[derive(Debug, Clone)]
pub struct Mulberry32(u32);

impl Mulberry32 {
    /// Starts from `seed`.
    pub fn new(seed: u32) -> Self {
        Self(seed)
    }

    /// The next output, before its division by 2^32.
    pub fn next_u32(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x6d2b_79f5);
        let a = (self.0 ^ (self.0 >> 15)).wrapping_mul(self.0 | 1);
        let b = a ^ a.wrapping_add((a ^ (a >> 7)).wrapping_mul(a | 61));
        b ^ (b >> 14)
    }

    /// The next output, at least 0 and below 1.
    pub fn next_f64(&mut self) -> f64 {
        f64::from(self.next_u32()) / 4_294_967_296.0
    }
}
