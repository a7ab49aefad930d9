use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use bip39::Mnemonic;
use bitcoin::NetworkKind;
use bitcoin::bip32::{DerivationPath, Xpriv};
use bitcoin::hashes::{Hash, hash160};
use bitcoin::secp256k1::ecdsa::{RecoverableSignature, RecoveryId};
use bitcoin::secp256k1::{All, Message, PublicKey, Secp256k1, SecretKey};
use secrecy::SecretString;
use secrecy::zeroize::Zeroizing;

use super::{Address, Network, ParseError};

/// A wallet's accounts are the children of this path.
const ACCOUNTS_PATH: &str = "m/44'/5757'/0'/0";

static SECP: LazyLock<Secp256k1<All>> = LazyLock::new(Secp256k1::new);

/// The recovery id, r and s.
pub(super) type Signature = [u8; 65];

/// A signing key. Neither its `Debug` form nor a parse error shows any of it.
///
/// It parses from a BIP-39 mnemonic, giving a wallet's first account, or from hex: 66 digits ending
/// in `01` for a compressed public key, or 64 for an uncompressed one, which has another address.
#[derive(Clone)]
pub struct PrivateKey {
    secret: SecretKey,
    compressed: bool,
}

impl PrivateKey {
    /// A key with a compressed public key. Fails for zero, and from the curve's order up.
    pub fn from_bytes(bytes: [u8; 32]) -> Result<Self, ParseError> {
        Self::new(&bytes, true)
    }

    fn new(bytes: &[u8], compressed: bool) -> Result<Self, ParseError> {
        let secret = SecretKey::from_slice(bytes).map_err(|_| {
            ParseError::new("a private key must be above zero and below the order of secp256k1")
        })?;
        Ok(Self { secret, compressed })
    }

    fn from_hex(digits: &str) -> Result<Self, ParseError> {
        let bytes = Zeroizing::new(const_hex::decode(digits).unwrap_or_default());
        match bytes.split_at_checked(32) {
            Some((secret, [])) => Self::new(secret, false),
            Some((secret, [0x01])) => Self::new(secret, true),
            Some((_, [_])) => Err(ParseError::new("a private key of 66 hex digits must end in 01")),
            _ => Err(ParseError::new(
                "a private key is 64 or 66 hex digits, or a mnemonic of 12 to 24 words",
            )),
        }
    }

    fn from_mnemonic(words: &str, index: u32) -> Result<Self, ParseError> {
        let mnemonic = Mnemonic::parse(words).map_err(|error| {
            ParseError::new(match error {
                bip39::Error::BadWordCount(count) => {
                    format!("a mnemonic has 12, 15, 18, 21 or 24 words, not {count}")
                }
                bip39::Error::UnknownWord(index) => {
                    format!("word {} of the mnemonic is not a BIP-39 word", index + 1)
                }
                _ => "the mnemonic fails its checksum: check the words and their order".to_owned(),
            })
        })?;
        let seed = Zeroizing::new(mnemonic.to_seed(""));
        let derive = || {
            Xpriv::new_master(NetworkKind::Main, &*seed)?
                .derive_priv(&SECP, &format!("{ACCOUNTS_PATH}/{index}").parse::<DerivationPath>()?)
        };
        let account = derive().map_err(|_| ParseError::new("the mnemonic gives no valid key"))?;
        Ok(Self { secret: account.private_key, compressed: true })
    }

    /// As [`str::parse`], but takes the account at `index` of a mnemonic, where 0 is the first.
    /// Also says whether `text` was a mnemonic, since hex is one key and has no accounts.
    pub fn parse_account(text: &str, index: u32) -> Result<(Self, bool), ParseError> {
        let text = Zeroizing::new(text.trim_start_matches('\u{feff}').trim().to_ascii_lowercase());
        let unbroken = Zeroizing::new(text.split_whitespace().collect::<String>());
        // Hex that an editor wrapped is still hex: no word of a mnemonic holds a digit.
        if text.contains(char::is_whitespace) && !is_hex(&unbroken) {
            Ok((Self::from_mnemonic(&text, index)?, true))
        } else {
            Ok((Self::from_hex(&unbroken)?, false))
        }
    }

    /// The hex form, which parses back to the same key and address.
    pub fn to_hex(&self) -> SecretString {
        let suffix = if self.compressed { "01" } else { "" };
        format!("{}{suffix}", self.secret.display_secret()).into()
    }

    /// The account that this key signs for.
    pub fn address(&self, network: Network) -> Address {
        Address::single_sig(network, self.signer())
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.compressed
    }

    pub(super) fn signer(&self) -> [u8; 20] {
        hash_public_key(&self.secret.public_key(&SECP), self.compressed)
    }

    /// Deterministic (RFC 6979), and with the low s that nodes require.
    pub(super) fn sign(&self, digest: [u8; 32]) -> Signature {
        let (id, compact) = SECP
            .sign_ecdsa_recoverable(&Message::from_digest(digest), &self.secret)
            .serialize_compact();
        let mut signature = [id.to_i32() as u8; 65];
        signature[1..].copy_from_slice(&compact);
        signature
    }
}

/// The hash of the public key that made `signature`, if a node would accept it.
pub(super) fn recover_signer(
    digest: [u8; 32],
    signature: &Signature,
    compressed: bool,
) -> Option<[u8; 20]> {
    let [id, compact @ ..] = signature;
    let signature =
        RecoverableSignature::from_compact(compact, RecoveryId::from_i32((*id).into()).ok()?)
            .ok()?;
    let message = Message::from_digest(digest);
    let key = SECP.recover_ecdsa(&message, &signature).ok()?;
    // Recovery alone would let a high s through.
    SECP.verify_ecdsa(&message, &signature.to_standard(), &key).ok()?;
    Some(hash_public_key(&key, compressed))
}

fn hash_public_key(key: &PublicKey, compressed: bool) -> [u8; 20] {
    let bytes: &[u8] = if compressed { &key.serialize() } else { &key.serialize_uncompressed() };
    hash160::Hash::hash(bytes).to_byte_array()
}

impl FromStr for PrivateKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse_account(text, 0).map(|(key, _)| key)
    }
}

fn is_hex(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_digit()) && const_hex::check(text).is_ok()
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PrivateKey").finish_non_exhaustive()
    }
}

impl Drop for PrivateKey {
    fn drop(&mut self) {
        self.secret.non_secure_erase();
    }
}
