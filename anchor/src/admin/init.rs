//! Creates whatever an installation lacks. It never replaces a file or a value, so it is safe to
//! run again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fairplay_chain_clients::stacks::{Address, ContractId, Network, PrivateKey};
use fairplay_io::board::network_of;
use fairplay_io::file;
use fairplay_protocol::{PublicKey, Text};
use secrecy::ExposeSecret;
use toml_edit::DocumentMut;

use super::Progress;
use crate::config::secrets::{self, NoRandomness, ReceiptKeys};
use crate::config::{self, Settings};
use crate::store::{self, Installation, Store};
use crate::sys::durable::{self, Access};

const TEMPLATE: &str = include_str!("../../assets/fairplay.toml");

/// What the operator asks for. The rest comes from the settings, or is made up.
pub struct Wanted {
    pub game_id: Option<Text>,
    pub network: Option<Network>,
    pub key: Option<PrivateKey>,
    pub contract: Option<ContractId>,
}

pub struct Initialized {
    pub settings: Settings,
    pub contract: ContractId,
    pub sealer: Address,
    pub receipt_key: PublicKey,
    /// The names of what was missing.
    pub created: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] config::Error),
    #[error("--key: {} already holds another key, and is never overwritten", .0.display())]
    OtherKey(PathBuf),
    #[error(
        "{} is kept as it is: set stacks.network = \"{network}\" and stacks.contract = \
         \"{contract}\" there yourself",
        .path.display()
    )]
    OtherSettings { path: PathBuf, network: Network, contract: ContractId },
    #[error(
        "--game-id: game.id is \"{kept}\" already, in {} or the environment, and is never replaced: \
         change it there yourself",
        .path.display()
    )]
    OtherGame { path: PathBuf, kept: Text },
    #[error(transparent)]
    NoRandomness(#[from] NoRandomness),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// Sets up the installation whose settings file is, or will be, at `path`.
pub fn init(path: &Path, wanted: Wanted, progress: Progress<'_>) -> Result<Initialized, Error> {
    let existing = match Settings::read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        text => Some(text.map_err(config::Error::Unreadable)?),
    };

    // Everything is worked out and checked before the first file is written.
    let original = existing.as_deref().unwrap_or(TEMPLATE);
    let before = Settings::from_text(original, path)?.stacks;
    let network =
        wanted.network.or(wanted.contract.as_ref().map(network_of)).unwrap_or(before.network);
    let key = sealer_key(wanted.key, &before)?;
    let sealer = key.address(network);
    let contract = match (wanted.contract, &before.contract) {
        (Some(contract), _) => contract,
        (None, Some(_)) => before.contract()?,
        (None, None) => ContractId::new(sealer, "fairplay-board").expect("the name is valid"),
    };
    let mut additions = Vec::new();
    if existing.is_none() || before.network != network {
        additions.push(("network", network.to_string()));
    }
    if existing.is_none() || before.contract.is_none() {
        additions.push(("contract", contract.to_string()));
    }
    let game: Vec<_> = wanted.game_id.iter().map(|id| ("id", id.to_string())).collect();
    let edited = with_settings(original, "game", &game)
        .and_then(|text| with_settings(&text, "stacks", &additions))
        .and_then(|text| Some((Settings::from_text(&text, path).ok()?, text)));
    let is_as_wanted = |(Settings { stacks, .. }, _): &(Settings, _)| {
        stacks.network == network
            && stacks.contract.as_deref().map(str::trim) == Some(&contract.to_string())
    };
    let Some((settings, text)) = edited.filter(is_as_wanted) else {
        return Err(Error::OtherSettings { path: path.into(), network, contract });
    };
    if wanted.game_id.is_some_and(|id| id != settings.game.id) {
        return Err(Error::OtherGame { path: path.into(), kept: settings.game.id });
    }
    let now = settings.clock()?.now();
    let installation = Installation {
        created_at: now,
        first_day: settings.first_day.unwrap_or(now.day()),
        bitcoin: settings.bitcoin.network,
        board: settings.stacks.board()?,
    };

    // The key goes before the settings that name its address. So after a crash, a second run finds
    // the key and names the same contract.
    let mut created = Vec::new();
    for (file, content) in [
        (&*settings.stacks.key_file, format!("{}\n", key.to_hex().expose_secret())),
        (&settings.receipts.key_file, format!("{}\n", const_hex::encode(secrets::random()?))),
        (&settings.http.token_file, format!("{}\n", const_hex::encode(secrets::random()?))),
        (path, text.clone()),
    ] {
        let is_new = durable::create(file, Access::Owner, content.as_bytes());
        if is_new.map_err(file::Error::on("write", file))? {
            created.push(file.display().to_string());
        }
    }
    if existing.is_some_and(|old| old != text) {
        // It is written in place, which keeps its owner and mode.
        fs::write(path, &text).map_err(file::Error::on("write", path))?;
    }
    if Store::create(&settings, &installation)? {
        created.push("the database".into());
    } else {
        Store::open_and_migrate(&settings, progress)?;
    }

    let receipt_keys =
        ReceiptKeys::load(&settings.receipts.key_file).map_err(config::Error::from)?;
    let receipt_key = receipt_keys.newest().key.public();
    Ok(Initialized { settings, contract, sealer, receipt_key, created })
}

/// The key in `stacks.key_file`, or else the one that is given, or else a new one.
fn sealer_key(given: Option<PrivateKey>, settings: &config::Stacks) -> Result<PrivateKey, Error> {
    if !settings.key_file.exists() {
        return Ok(given.map_or_else(secrets::new_stacks_key, Ok)?);
    }
    let kept = settings.sealer_key()?;
    if given.is_some_and(|given| given.address(settings.network) != kept.address(settings.network))
    {
        return Err(Error::OtherKey(settings.key_file.clone()));
    }
    Ok(kept)
}

/// Adds to a section those of `settings` that it lacks, and keeps every comment.
fn with_settings(text: &str, section: &str, settings: &[(&str, String)]) -> Option<String> {
    if settings.is_empty() {
        return Some(text.into());
    }
    let mut document: DocumentMut = text.parse().ok()?;
    if !document.contains_key(section) {
        // As text, so that comments at the file's end stay in the section that they are about.
        document = format!("{text}{}[{section}]\n", if text.is_empty() { "" } else { "\n" })
            .parse()
            .ok()?;
    }
    let table = document.get_mut(section)?.as_table_like_mut()?;
    for (name, value) in settings {
        table.entry(name).or_insert(toml_edit::value(value));
    }
    // The editor ends every line with LF.
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(document.to_string().lines().flat_map(|line| [line, line_end]).collect())
}

#[cfg(test)]
#[test]
fn a_setting_is_added_however_the_section_is_written_and_none_is_replaced() {
    let additions = [("network", "mainnet".into()), ("contract", "SP1.board".into())];
    for (text, expected) in [
        ("", "[stacks]\nnetwork = \"mainnet\"\ncontract = \"SP1.board\"\n"),
        (
            "[ stacks ] # ours\nnetwork = 'testnet'\n# max_fee = 1\n",
            "[ stacks ] # ours\nnetwork = 'testnet'\ncontract = \"SP1.board\"\n# max_fee = 1\n",
        ),
        (
            "[bitcoin]\r\n# poll_interval = '30s'\r\n",
            "[bitcoin]\r\n# poll_interval = '30s'\r\n\r\n[stacks]\r\nnetwork = \"mainnet\"\r\n\
             contract = \"SP1.board\"\r\n",
        ),
        (
            "stacks.max_fee = 1\n",
            "stacks.max_fee = 1\nstacks.network = \"mainnet\"\nstacks.contract = \"SP1.board\"\n",
        ),
    ] {
        assert_eq!(with_settings(text, "stacks", &additions).unwrap(), expected);
    }
}
