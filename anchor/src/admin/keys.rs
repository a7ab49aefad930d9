//! The public halves of our keys, beside what the contract says about them.

use fairplay_chain_clients::stacks::{Address, ContractId};
use fairplay_io::board::{Reader, Roles, Unknown, Unusable};
use fairplay_protocol::PublicKey;

use super::owner::next_sealer_file;
use crate::config::secrets::{ReceiptKeys, Validity};
use crate::config::{self, Settings};

pub struct Keys {
    pub sealer: Address,
    pub receipt_key: PublicKey,
    /// The subcommands that would finish a rotation.
    pub unfinished: Vec<&'static str>,
    /// The address is needed before there is a contract, so a failure here is no failure of the whole.
    pub on_chain: Result<Roles, NoRoles>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoRoles {
    #[error(transparent)]
    Settings(#[from] config::Error),
    #[error(transparent)]
    Unanswered(#[from] Unknown),
    #[error("{0} {why}", why = Unusable::NotDeployed)]
    NotDeployed(ContractId),
    #[error("{0} is another kind of board, whose keys cannot be read")]
    OtherSource(ContractId),
}

pub async fn read(settings: &Settings) -> Result<Keys, config::Error> {
    let receipt_file = &settings.receipts.key_file;
    let sealer = settings.stacks.sealer_key()?.address(settings.stacks.network);
    let receipt_key = ReceiptKeys::load(receipt_file)?.newest().key.public();
    let mut unfinished = Vec::new();
    if next_sealer_file(&settings.stacks.key_file).exists() {
        unfinished.push("rotate-sealer");
    }
    if ReceiptKeys::read_lines(receipt_file)?.iter().any(|line| line.validity == Validity::Pending)
    {
        unfinished.push("rotate-receipt");
    }
    Ok(Keys { sealer, receipt_key, unfinished, on_chain: roles(settings).await })
}

async fn roles(settings: &Settings) -> Result<Roles, NoRoles> {
    let read = async |reader: &Reader| {
        Ok(match reader.has_our_source().await? {
            Some(true) => Ok(reader.roles().await?),
            Some(false) => Err(NoRoles::OtherSource(reader.contract.clone())),
            None => Err(NoRoles::NotDeployed(reader.contract.clone())),
        })
    };
    settings.stacks.connect()?.ask_furthest(read).await?
}
