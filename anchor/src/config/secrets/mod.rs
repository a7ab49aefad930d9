//! Keys and tokens, and the files that hold them. No error here quotes a file's content.

mod receipt_keys;
mod tokens;

use std::fs;
use std::path::Path;

use fairplay_chain_clients::stacks::PrivateKey;
use secrecy::{ExposeSecret, SecretString};

use crate::exit::Usage;
use crate::input;
pub use receipt_keys::{KeyLine, ReceiptKeys, Validity};
pub use tokens::Tokens;

/// Reads the file that `setting` names.
pub fn read(setting: &str, path: &Path) -> Result<SecretString, Usage> {
    match fs::read(path).and_then(|bytes| input::decode(&bytes)) {
        // A lone CR ends a line too, or two tokens would silently become one.
        Ok(text) => Ok(text.trim().replace("\r\n", "\n").replace('\r', "\n").into()),
        Err(error) => Err(Usage(format!("{setting}: cannot read {}: {error}", path.display()))),
    }
}

/// Reads a Stacks key: 64 or 66 hex digits, or a mnemonic.
pub fn stacks_key(setting: &str, path: &Path) -> Result<PrivateKey, Usage> {
    let parsed = read(setting, path)?.expose_secret().parse();
    parsed.map_err(|error| Usage(format!("{setting}: {}: {error}", path.display())))
}

pub fn new_stacks_key() -> anyhow::Result<PrivateKey> {
    Ok(PrivateKey::from_bytes(random()?)?)
}

pub fn random() -> anyhow::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("no source of randomness: {error}"))?;
    Ok(bytes)
}

/// The numbered lines that are neither blank nor `#` comments.
fn entries(text: &SecretString) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.expose_secret().lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}
