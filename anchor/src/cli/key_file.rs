//! A Stacks key that a flag names, and which account to take if it is a mnemonic.

use std::fmt::Display;
use std::io::{self, Read};
use std::num::NonZeroU16;
use std::path::Path;

use fairplay_chain_clients::stacks::PrivateKey;
use fairplay_io::text;
use secrecy::ExposeSecret;

use super::{Exit, Result};
use crate::config::secrets;

/// Far more than a mnemonic takes.
const LONGEST_KEY: u64 = 4096;

/// Counted from 1, as wallets show it.
pub type Account = NonZeroU16;

pub struct GivenKey {
    pub key: PrivateKey,
    /// `None` if the key was not a mnemonic.
    pub account: Option<Account>,
}

/// Reads the file that `flag` names, or standard input for `-`. The default is the first account.
pub fn read(flag: &'static str, path: &Path, wanted: Option<Account>) -> Result<GivenKey> {
    let is_stdin = path == Path::new("-");
    let place = if is_stdin { flag.into() } else { format!("{flag}: {}", path.display()) };
    let bad = |why: &dyn Display| Exit::Usage.because(format_args!("{place}: {why}"));
    let content = if is_stdin {
        text::read(io::stdin().take(LONGEST_KEY)).map_err(|error| bad(&error))?.into()
    } else {
        secrets::read(flag, path)?
    };
    let account = wanted.unwrap_or(Account::MIN);
    let parsed = PrivateKey::parse_account(content.expose_secret(), u32::from(account.get()) - 1);
    let (key, is_mnemonic) = parsed.map_err(|error| bad(&error))?;
    if wanted.is_some() && !is_mnemonic {
        return Err(bad(&"it is a single key, and only a mnemonic has accounts"));
    }
    Ok(GivenKey { key, account: is_mnemonic.then_some(account) })
}
