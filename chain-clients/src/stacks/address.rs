use std::fmt;
use std::str::FromStr;

use bitcoin::hashes::{Hash, sha256d};

use super::wire::Reader;
use super::{Network, ParseError, ensure};

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// `S`, the version, and 24 bytes in base 32.
const MAX_LENGTH: usize = 41;

/// A Stacks account, written in c32check like `SP000000000000000000002Q6VF78`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// Below 32.
    version: u8,
    hash: [u8; 20],
}

impl Address {
    /// Whether this is an address of `network`, with one signer or several.
    pub fn is_on(&self, network: Network) -> bool {
        [network.single_sig_version(), network.multisig_version()].contains(&self.version)
    }

    pub(super) fn single_sig(network: Network, hash: [u8; 20]) -> Self {
        Self { version: network.single_sig_version(), hash }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(self.version);
        out.extend(self.hash);
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, ParseError> {
        let version = reader.byte()?;
        ensure(usize::from(version) < ALPHABET.len(), "an address version must be below 32")?;
        Ok(Self { version, hash: reader.array()? })
    }
}

/// Rewrites a big-endian number in another base, keeping one zero for each leading zero as c32 does.
fn rebase(digits: &[u8], from: u32, to: u32) -> Vec<u8> {
    let mut reversed = Vec::new();
    for &digit in digits {
        let mut carry = u32::from(digit);
        for place in &mut reversed {
            carry += u32::from(*place) * from;
            *place = (carry % to) as u8;
            carry /= to;
        }
        while carry > 0 {
            reversed.push((carry % to) as u8);
            carry /= to;
        }
    }
    reversed.extend(digits.iter().take_while(|&&digit| digit == 0));
    reversed.reverse();
    reversed
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut versioned = Vec::new();
        self.write(&mut versioned);
        let checked = [&self.hash, &sha256d::Hash::hash(&versioned).as_byte_array()[..4]].concat();
        let digits = [self.version].into_iter().chain(rebase(&checked, 256, 32));
        let text: String = digits.map(|digit| char::from(ALPHABET[usize::from(digit)])).collect();
        f.pad(&format!("S{text}"))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Address {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let shape = || {
            ParseError::new(
                "a Stacks address is S and up to 40 digits and capitals, without I, L, O or U",
            )
        };
        let digit = |letter| {
            ALPHABET.iter().zip(0u8..).find(|(known, _)| **known == letter).map(|(_, digit)| digit)
        };
        let letters =
            text.strip_prefix('S').filter(|_| text.len() <= MAX_LENGTH).ok_or_else(shape)?;
        let digits: Vec<u8> =
            letters.bytes().map(digit).collect::<Option<_>>().ok_or_else(shape)?;
        let (&version, digits) = digits.split_first().ok_or_else(shape)?;
        // Writing it out again checks the length and the checksum at once.
        rebase(digits, 32, 256)
            .first_chunk()
            .map(|&hash| Self { version, hash })
            .filter(|address| address.to_string() == text)
            .ok_or_else(|| {
                ParseError::new("the Stacks address fails its checksum: look for a typing mistake")
            })
    }
}

serde_as_string!(Address);
