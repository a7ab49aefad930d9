//! What makes a header valid.

use bitcoin::constants::genesis_block;
use bitcoin::params::MAINNET;
use bitcoin::{CompactTarget, Target, consensus};

use crate::{Header, Height, Network};

const RETARGET_INTERVAL: u32 = 2016;

/// The checks that every header must pass.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Rules {
    /// The chain that headers must belong to.
    pub network: Network,
    /// On mainnet, the least difficulty to believe. Forging a day costs at least this per header.
    pub min_difficulty: f64,
}

/// Why a header is not valid.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HeaderError {
    /// `bits` is no target on this network.
    #[error("has bits {0:#010x}, which this network does not allow")]
    Bits(u32),
    /// The hash is above the target.
    #[error("does not meet its own proof-of-work target")]
    Work,
    /// The target is too easy to believe.
    #[error("has difficulty {found:.3e}, below min_difficulty {least:.3e}")]
    Difficulty {
        /// The header's.
        found: f64,
        /// The floor.
        least: f64,
    },
    /// It names another block as the one before.
    #[error("does not link to the block before it")]
    Link,
    /// `bits` changed where, or by more than, consensus allows.
    #[error("changes bits in a way that consensus does not allow")]
    Retarget,
    /// It is given the height 0, and is not the network's first block.
    #[error("is not the genesis block")]
    NotGenesis,
}

impl Rules {
    /// The rules of `network`.
    pub fn new(network: Network, min_difficulty: f64) -> Self {
        Self { network, min_difficulty }
    }

    /// Checks a header's proof of work.
    pub fn check(&self, header: &Header) -> Result<(), HeaderError> {
        let bits = header.bits();
        let target = target(header);
        let easiest = match self.network {
            Network::Mainnet => Target::MAX_ATTAINABLE_MAINNET,
            Network::Regtest => Target::MAX_ATTAINABLE_REGTEST,
        };
        // An exponent above 32 overflows, and could wrap around to a plausible target.
        if bits >> 24 > 32 || target == Target::ZERO || target > easiest {
            return Err(HeaderError::Bits(bits));
        }
        if Target::from_be_bytes(header.hash().to_bytes()) > target {
            return Err(HeaderError::Work);
        }
        if self.network == Network::Mainnet && target.difficulty_float() < self.min_difficulty {
            let found = target.difficulty_float();
            let least = self.min_difficulty;
            return Err(HeaderError::Difficulty { found, least });
        }
        Ok(())
    }

    /// Checks the first header of a chain. A header does not hold its height, so a source could
    /// call any block number 0, and that block would need no older ones to be the first of its day.
    pub(super) fn check_start(&self, header: &Header, height: Height) -> Result<(), HeaderError> {
        let is_genesis = || match self.network {
            Network::Mainnet => {
                header.as_bytes()[..] == consensus::serialize(&genesis_block(&MAINNET).header)
            }
            Network::Regtest => header.previous().to_bytes() == [0; 32],
        };
        if height.get() > 0 || is_genesis() { Ok(()) } else { Err(HeaderError::NotGenesis) }
    }

    /// Checks that `header`, at `height`, may follow `previous`.
    pub(super) fn check_step(
        &self,
        previous: &Header,
        header: &Header,
        height: Height,
    ) -> Result<(), HeaderError> {
        if header.previous() != previous.hash() {
            return Err(HeaderError::Link);
        }
        if header.bits() == previous.bits() {
            return Ok(());
        }
        if self.network == Network::Regtest || !height.get().is_multiple_of(RETARGET_INTERVAL) {
            return Err(HeaderError::Retarget);
        }
        // Consensus rounds each bound through the compact form.
        let rounded = |bound: Target| Target::from_compact(bound.to_compact_lossy());
        let hardest = rounded(target(previous).min_transition_threshold());
        let easiest = rounded(target(previous).max_transition_threshold(&MAINNET));
        if (hardest..=easiest).contains(&target(header)) {
            Ok(())
        } else {
            Err(HeaderError::Retarget)
        }
    }
}

pub(super) fn target(header: &Header) -> Target {
    Target::from_compact(CompactTarget::from_consensus(header.bits()))
}
