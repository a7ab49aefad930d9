//! Why an owner's command stopped. Running it again is always safe.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use fairplay_chain_clients::stacks::{Address, ContractId, Fee, Nonce, ParseError, Rejection};
use fairplay_io::board::{BeforeDeployment, Unknown, Unusable};
use fairplay_io::file;
use fairplay_protocol::Day;
use fairplay_protocol::terms::cut_off;
use humantime::format_duration;

use super::Action;
use crate::config::{self, secrets};
use crate::cycle::sealer::FOREIGN_BOARD;
use crate::store;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] config::Error),
    #[error(transparent)]
    NoRandomness(#[from] secrets::NoRandomness),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("cannot take turns with the daemon through its database: {0}")]
    Store(#[from] store::Error),
    #[error(transparent)]
    KeyFolder(file::Error),
    #[error("another command is changing the keys in {}", .0.display())]
    Busy(PathBuf),
    #[error("cannot move {} to {}: {cause}", .from.display(), .to.display())]
    Rename { from: PathBuf, to: PathBuf, cause: io::Error },
    #[error("{} holds another key; move it away", .0.display())]
    OtherKey(PathBuf),

    #[error(transparent)]
    Unanswered(#[from] Unknown),
    #[error("{0} {why}; run `fairplay deploy`", why = Unusable::NotDeployed)]
    NotDeployed(ContractId),
    #[error(
        "{0} is deployed with other source than fairplay-board's, so it cannot be managed \
         from here. To deploy ours, give stacks.contract another name"
    )]
    OtherSource(ContractId),
    #[error("{0} {FOREIGN_BOARD}")]
    ForeignBoard(ContractId),
    #[error("the contract's owner is {0}; pass that address's key as --owner-key")]
    NotOwner(String),
    #[error(
        "only the key of {} can deploy {contract}, and stacks.key_file is {sealer}'s; pass that \
         key as --owner-key, or change stacks.contract",
        .contract.address()
    )]
    NotDeployer { contract: ContractId, sealer: Address },
    #[error("a rotation of the sealer is unfinished; run `fairplay keys rotate-sealer`")]
    RotationUnfinished,
    #[error(
        "the newest key in {} is retired on the contract; restore the newer file, or run \
         `fairplay keys rotate-receipt`",
        .0.display()
    )]
    ReceiptKeyRetired(PathBuf),
    #[error(
        "the present receipt key was never registered, and its receipts would count for nothing; \
         run `fairplay deploy` first"
    )]
    ReceiptKeyUnregistered,

    #[error(
        "{0} is a first-edition board, which cannot hold terms: its days follow the settings. To \
         move to a new board, see docs/operating/terms.md"
    )]
    NoTerms(ContractId),
    #[error(transparent)]
    Unannounceable(#[from] config::Unannounceable),
    #[error(
        "it is too late to announce terms from {first_day}: they must be mined by {}. The earliest \
         day that is possible is {earliest}",
        cut_off(*.first_day)
    )]
    TooLate { first_day: Day, earliest: Day },
    #[error(
        "the announcement from {0} was sent, and not seen on chain by its cut-off. If it is mined \
         now, it fails and costs its fee. Run this command again, with a later day or none"
    )]
    MissedCutOff(Day),
    #[error(
        "these terms are announced already, from {0}. To put them off, first announce the earlier \
         terms again from that day"
    )]
    AnnouncedSooner(Day),
    #[error(
        "the chain has these terms, but others that were sent for the days from {first_day} may be mined \
         until {}. Run this command again once they are, or after that time",
        cut_off(*.first_day)
    )]
    OtherUnderway { first_day: Day },

    #[error(transparent)]
    Payload(#[from] ParseError),
    #[error("stacks.max_fee: it costs at least {floor} µSTX to {action}, not {max_fee}")]
    MaxFeeBelowFloor { action: Box<Action>, floor: Fee, max_fee: Fee },
    #[error(
        "{payer} has {balance} and needs {cost} for fees: send it at least {}",
        Stx(.cost.0 - .balance.0)
    )]
    ShortOfFunds { payer: Address, balance: Stx, cost: Stx },
    #[error("cannot ask whether to go ahead: {0}")]
    Prompt(io::Error),
    #[error("nothing was sent: answer yes, or pass --yes")]
    Declined,

    #[error("cannot {action}: {rejection}, which is above stacks.max_fee")]
    FeeAboveMax { action: Box<Action>, rejection: Rejection },
    #[error("cannot {action} from {payer}: {rejection}")]
    Rejected { action: Box<Action>, payer: Address, rejection: Rejection },
    #[error("the transaction to {action} was mined and failed: {why}{}", .action.failure_hint())]
    Aborted { action: Box<Action>, why: String },
    #[error(
        "the transaction to {action} had no effect: it failed, or another took nonce {nonce}{}. Run \
         this command again to retry",
        .action.failure_hint()
    )]
    NoEffect { action: Box<Action>, nonce: Nonce },
    #[error(
        "could not {action} within {}: {last_state}. Run this command again to go on",
        format_duration(*.waited)
    )]
    Timeout { action: Box<Action>, waited: Duration, last_state: String },
    #[error("a node does not show the change yet; run this command again")]
    NodeBehind,
    #[error(transparent)]
    NodeCatchingUp(BeforeDeployment),
}

impl From<secrets::Error> for Error {
    fn from(error: secrets::Error) -> Self {
        Self::Settings(error.into())
    }
}

/// An amount in µSTX, which prints in STX.
#[derive(Debug, Clone, Copy)]
pub struct Stx(pub u128);

impl fmt::Display for Stx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06} STX", self.0 / 1_000_000, self.0 % 1_000_000)
    }
}
