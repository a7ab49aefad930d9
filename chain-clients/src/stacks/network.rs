use std::fmt;
use std::str::FromStr;

use super::ParseError;

/// A Stacks network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    /// The real chain.
    Mainnet,
    /// The public test chain, and local ones.
    Testnet,
}

impl Network {
    /// The id that transactions carry and that a node reports.
    pub const fn chain_id(self) -> u32 {
        match self {
            Self::Mainnet => 0x0000_0001,
            Self::Testnet => 0x8000_0000,
        }
    }

    pub(super) const fn transaction_version(self) -> u8 {
        match self {
            Self::Mainnet => 0x00,
            Self::Testnet => 0x80,
        }
    }

    pub(super) const fn single_sig_version(self) -> u8 {
        match self {
            Self::Mainnet => 22,
            Self::Testnet => 26,
        }
    }

    pub(super) const fn multisig_version(self) -> u8 {
        match self {
            Self::Mainnet => 20,
            Self::Testnet => 21,
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mainnet => "mainnet",
            Self::Testnet => "testnet",
        })
    }
}

impl FromStr for Network {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "mainnet" => Ok(Self::Mainnet),
            "testnet" => Ok(Self::Testnet),
            _ => Err(ParseError::new("a Stacks network is \"mainnet\" or \"testnet\"")),
        }
    }
}

serde_as_string!(Network);
