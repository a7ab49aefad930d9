//! Contracts' identities, and Clarity's rules for names.

use std::fmt;
use std::str::FromStr;

use super::wire::{Reader, put_name};
use super::{Address, ParseError, ensure};

const MAX_NAME: usize = 128;
const MAX_CONTRACT_NAME: usize = 40;

/// A contract: its deployer's address and its name, written `ADDRESS.name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContractId {
    address: Address,
    name: String,
}

impl ContractId {
    /// Fails unless `name` is a letter and up to 39 more letters, digits, `-` or `_`.
    pub fn new(address: Address, name: &str) -> Result<Self, ParseError> {
        check_contract_name(name)?;
        Ok(Self { address, name: name.to_owned() })
    }

    /// The deployer.
    pub fn address(&self) -> Address {
        self.address
    }

    /// The part after the dot.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.address.write(out);
        put_name(out, &self.name);
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, ParseError> {
        Self::new(Address::read(reader)?, reader.name()?)
    }
}

impl fmt::Display for ContractId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.address, self.name)
    }
}

impl FromStr for ContractId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (address, name) = text
            .split_once('.')
            .ok_or_else(|| ParseError::new("a contract is written ADDRESS.name"))?;
        Self::new(address.parse()?, name)
    }
}

serde_as_string!(ContractId);

fn is_word(name: &str, max_length: usize, signs: &str) -> bool {
    name.len() <= max_length
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || signs.contains(next))
}

pub(super) fn check_contract_name(name: &str) -> Result<(), ParseError> {
    ensure(
        is_word(name, MAX_CONTRACT_NAME, "-_"),
        "a contract name is a letter and up to 39 more letters, digits, - or _",
    )
}

/// The rule for functions and for the fields of tuples.
pub(super) fn check_clarity_name(name: &str) -> Result<(), ParseError> {
    let operator = matches!(name, "-" | "+" | "=" | "/" | "*" | "<" | ">" | "<=" | ">=");
    ensure(
        operator || is_word(name, MAX_NAME, "-_!?+<>=/*"),
        "a Clarity name is a letter and up to 127 more letters, digits or any of -_!?+<>=/*",
    )
}
