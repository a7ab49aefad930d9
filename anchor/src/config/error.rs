//! Why the settings cannot be used. No message quotes a value that may be a secret.

use std::path::PathBuf;

use fairplay_chain_clients::stacks::{self, ContractId, Network};
use fairplay_io::{engine, file};

use super::secrets;
use crate::sys::{ClockFileError, root_cause};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(file::Error),
    #[error("{}: {cause}", .path.display())]
    Invalid { path: PathBuf, cause: Invalid },
    #[error("stacks.contract is not set; `fairplay init` writes it in a new settings file")]
    NoContract,
    #[error("stacks.contract: {0}")]
    BadContract(stacks::ParseError),
    #[error("stacks.contract: {contract} is not an address on {network}")]
    ContractOnOtherNetwork { contract: ContractId, network: Network },
    #[error(transparent)]
    Secret(#[from] secrets::Error),
    #[error("{setting}: {cause}")]
    Engine { setting: &'static str, cause: engine::LoadError },
    #[error("dev.clock_file: {0}")]
    ClockFile(ClockFileError),
    /// The machine is at fault here, and not the settings.
    #[error("{0}: {cause}", cause = root_cause(.0))]
    HttpClient(reqwest::Error),
}

/// What is wrong with the settings' text, or with a variable that overrides it.
///
/// It keeps only the words of the TOML parser's error, because that holds the whole file.
#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("line {line}: {message}")]
    Syntax { line: usize, message: String },
    #[error("{setting}: {rule}")]
    Value { setting: String, rule: String },
    #[error("{name}: {cause}")]
    Variable { name: String, cause: Box<Invalid> },
    #[error("{name}: no setting has this name; write {right}")]
    Misspelled { name: String, right: String },
    #[error("{0}: its value is not UTF-8")]
    NotUnicode(String),
}
