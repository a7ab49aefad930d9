//! Keys and tokens, and the files that hold them. No error here quotes a file's content.

mod receipt_keys;
mod tokens;

use std::path::{Path, PathBuf};

use fairplay_chain_clients::stacks::{self, PrivateKey};
use fairplay_io::{file, text};
use secrecy::{ExposeSecret, SecretString};

pub use receipt_keys::{KeyLine, ReceiptKeys, Validity};
pub use tokens::Tokens;

/// Why a file gives no secret. `setting` is the setting or flag that names the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{setting}: {cause}")]
    Unreadable { setting: &'static str, cause: file::Error },
    #[error("{setting}: {}: {cause}", .path.display())]
    NotAStacksKey { setting: &'static str, path: PathBuf, cause: stacks::ParseError },
    #[error(
        "receipts.key_file: {} line {line}: expected 64 hex digits, and optionally a first day",
        .path.display()
    )]
    NotAReceiptKey { path: PathBuf, line: usize },
    #[error("receipts.key_file: {} holds no key in force", .0.display())]
    NoReceiptKey(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("no source of randomness: {0}")]
pub struct NoRandomness(getrandom::Error);

/// Reads the file that `setting` names.
pub fn read(setting: &'static str, path: &Path) -> Result<SecretString, Error> {
    let content = text::read_file(path).map_err(|error| Error::Unreadable {
        setting,
        cause: file::Error::on("read", path)(error),
    })?;
    // A lone CR ends a line too, or two tokens would silently become one.
    Ok(content.trim().replace("\r\n", "\n").replace('\r', "\n").into())
}

/// Reads a Stacks key: 64 or 66 hex digits, or a mnemonic.
pub fn stacks_key(setting: &'static str, path: &Path) -> Result<PrivateKey, Error> {
    let parsed = read(setting, path)?.expose_secret().parse();
    parsed.map_err(|cause| Error::NotAStacksKey { setting, path: path.into(), cause })
}

pub fn new_stacks_key() -> Result<PrivateKey, NoRandomness> {
    loop {
        // About one string of 32 bytes in 2^128 is not a key.
        if let Ok(key) = PrivateKey::from_bytes(random()?) {
            return Ok(key);
        }
    }
}

pub fn random() -> Result<[u8; 32], NoRandomness> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(NoRandomness)?;
    Ok(bytes)
}

/// The numbered lines that are neither blank nor `#` comments.
fn entries(text: &SecretString) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.expose_secret().lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}
