use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512_256};

use super::key::recover_signer;
use super::{Network, ParseError, Payload, PrivateKey, ensure};

// With one signer and no post-conditions, every field has a fixed place.
const PREAMBLE: Range<usize> = 0..7;
const SIGNER: Range<usize> = 7..27;
const NONCE: Range<usize> = 27..35;
const FEE: Range<usize> = 35..43;
const KEY_FORM: usize = 43;
const SIGNATURE: Range<usize> = 44..109;
const MODES: Range<usize> = 109..115;
pub(super) const PAYLOAD: usize = 115;
pub(super) const MAX_LEN: usize = 2 << 20;

const STANDARD_AUTH: u8 = 0x04;
const P2PKH: u8 = 0x00;
const COMPRESSED: u8 = 0x00;
const UNCOMPRESSED: u8 = 0x01;
/// Anchor mode "any", post-condition mode "deny", and no post-conditions: no asset can move.
const ANY_BLOCK_NO_TRANSFERS: [u8; 6] = [0x03, 0x02, 0, 0, 0, 0];

macro_rules! number {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(u64);

        impl $name {
            /// Wraps a number.
            pub const fn new(number: u64) -> Self {
                Self(number)
            }

            /// The bare number.
            pub const fn get(self) -> u64 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number! {
    /// A transaction's place among its account's, from zero.
    Nonce
}

number! {
    /// A fee in µSTX.
    Fee
}

/// A transaction's hash. It displays as bare hex, and parses with or without `0x`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Txid([u8; 32]);

impl Txid {
    /// The hash, in the order in which it is written.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Txid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&const_hex::encode(self.0))
    }
}

impl fmt::Debug for Txid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Txid({self})")
    }
}

impl FromStr for Txid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const_hex::decode_to_array(text)
            .map(Self)
            .map_err(|_| ParseError::new("a txid is 64 hex digits"))
    }
}

serde_as_string!(Txid);

/// A signed transaction from one account, which may move no assets. As text it is hex.
#[derive(Clone, PartialEq, Eq)]
pub struct Transaction(Vec<u8>);

impl Transaction {
    /// Signs `payload`. The same arguments always give the same bytes.
    pub fn sign(
        key: &PrivateKey,
        network: Network,
        nonce: Nonce,
        fee: Fee,
        payload: &Payload,
    ) -> Self {
        let mut bytes = vec![0; PAYLOAD];
        bytes[PREAMBLE].copy_from_slice(&preamble(network));
        bytes[SIGNER].copy_from_slice(&key.signer());
        bytes[NONCE].copy_from_slice(&nonce.0.to_be_bytes());
        bytes[FEE].copy_from_slice(&fee.0.to_be_bytes());
        bytes[KEY_FORM] = if key.is_compressed() { COMPRESSED } else { UNCOMPRESSED };
        bytes[MODES].copy_from_slice(&ANY_BLOCK_NO_TRANSFERS);
        bytes.extend(payload.to_bytes());
        let signature = key.sign(signed_digest(&bytes));
        bytes[SIGNATURE].copy_from_slice(&signature);
        Self(bytes)
    }

    /// Takes back what [`sign`](Self::sign) made. The signature is checked, so any damage shows.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ParseError> {
        ensure(
            (PAYLOAD + 1..=MAX_LEN).contains(&bytes.len()),
            "a transaction is 116 bytes to 2 MiB long",
        )?;
        ensure(
            [Network::Mainnet, Network::Testnet]
                .into_iter()
                .any(|network| bytes[PREAMBLE] == preamble(network))
                && matches!(bytes[KEY_FORM], COMPRESSED | UNCOMPRESSED)
                && bytes[MODES] == ANY_BLOCK_NO_TRANSFERS,
            "not a mainnet or testnet transaction with one signer that may move no assets",
        )?;
        let transaction = Self(bytes.to_vec());
        let signer = recover_signer(
            signed_digest(bytes),
            &transaction.field(SIGNATURE),
            bytes[KEY_FORM] == COMPRESSED,
        );
        ensure(
            signer == Some(transaction.field(SIGNER)),
            "the transaction does not match its signature",
        )?;
        Ok(transaction)
    }

    /// The bytes to broadcast.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The hash of the signed bytes, so each fee gives another one.
    pub fn txid(&self) -> Txid {
        Txid(Sha512_256::digest(&self.0).into())
    }

    /// The nonce that it spends.
    pub fn nonce(&self) -> Nonce {
        Nonce(u64::from_be_bytes(self.field(NONCE)))
    }

    /// The fee that it pays.
    pub fn fee(&self) -> Fee {
        Fee(u64::from_be_bytes(self.field(FEE)))
    }

    /// Its payload, as [`Payload::to_bytes`] gives it.
    pub fn payload_bytes(&self) -> &[u8] {
        &self.0[PAYLOAD..]
    }

    fn field<const N: usize>(&self, place: Range<usize>) -> [u8; N] {
        self.0[place].try_into().expect("each place is as long as its field")
    }
}

fn preamble(network: Network) -> [u8; 7] {
    let [a, b, c, d] = network.chain_id().to_be_bytes();
    [network.transaction_version(), a, b, c, d, STANDARD_AUTH, P2PKH]
}

fn signed_digest(transaction: &[u8]) -> [u8; 32] {
    let mut blank = transaction.to_vec();
    for place in [NONCE, FEE, SIGNATURE] {
        blank[place].fill(0);
    }
    // The fee comes first here, unlike on the wire.
    let parts: [&[u8]; 4] =
        [&Sha512_256::digest(blank), &[STANDARD_AUTH], &transaction[FEE], &transaction[NONCE]];
    Sha512_256::digest(parts.concat()).into()
}

impl fmt::Display for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&const_hex::encode(&self.0))
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Transaction({}, nonce {}, fee {})", self.txid(), self.nonce(), self.fee())
    }
}

impl FromStr for Transaction {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::from_bytes(
            &const_hex::decode(text)
                .map_err(|_| ParseError::new("a transaction is written in hex"))?,
        )
    }
}

serde_as_string!(Transaction);
