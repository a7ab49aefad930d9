//! What keeps the sealer from its work. All but the store's errors go into a day's public record.

use fairplay_chain_clients::stacks::{Address, ContractId, Fee, Network, Nonce, Rejection};
use fairplay_io::board::{BeforeDeployment, ContractError, Reader, Unknown, Unusable};
use fairplay_io::file;
use fairplay_protocol::Day;

use super::FOREIGN_BOARD;
use crate::store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This node gave no answer. Another may.
    #[error(transparent)]
    Unanswered(#[from] Unknown),
    /// This node's answer does not fit what we know. It may lag, so another is asked.
    #[error("{node}: {mismatch}")]
    Implausible { node: String, mismatch: Mismatch },
    #[error(transparent)]
    CatchingUp(#[from] BeforeDeployment),
    /// No other node would help.
    #[error(transparent)]
    Blocked(#[from] Obstacle),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    /// Whether it lasts until a person acts, so that looking often would only use up a quota.
    pub(super) fn needs_a_person(&self) -> bool {
        use Obstacle::*;
        match self {
            Self::Blocked(obstacle) => matches!(
                obstacle,
                ChainReset(_)
                    | NotDeployed { .. }
                    | NotABoard(_)
                    | ForeignBoard(_)
                    | NotAllowed { .. }
                    | WouldFail { .. }
                    | NoFunds(_)
                    | ShortOfFunds { .. }
                    | MaxFeeBelowFloor { .. }
                    | Export(_)
            ),
            // Catching up from before the deployment takes hours or days.
            Self::CatchingUp(_) => true,
            Self::Unanswered(Unknown::NoNode(failures)) => {
                failures.iter().all(|why| matches!(why, Unknown::WrongNetwork { .. }))
            }
            _ => false,
        }
    }

    pub(super) fn implausible(reader: &Reader, mismatch: Mismatch) -> Self {
        Self::Implausible { node: reader.node.name().into(), mismatch }
    }
}

impl From<fairplay_chain_clients::Error> for Error {
    fn from(error: fairplay_chain_clients::Error) -> Self {
        Self::Unanswered(error.into())
    }
}

/// How a node's view differs from ours. Each message follows the node's name.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("is behind our last seal, and still catching up")]
    Behind,
    #[error("does not have the {0} that we sealed to")]
    ContractMissing(ContractId),
    #[error("shows {0} as deployed anew")]
    Redeployed(ContractId),
    #[error("does not show our seal of {0}")]
    SealMissing(Day),
    #[error("shows our seal of {0} as mined, and not in the contract")]
    MinedWithoutEffect(Day),
    #[error("expects nonce {expected}, so our transaction at nonce {ours} cannot be mined")]
    NonceGap { expected: Nonce, ours: Nonce },
    #[error("refused the seal: {0}")]
    Refused(Rejection),
}

/// A fault that delays sealing. It needs no release, and clears when its cause does.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("the chain was reset, and the seals in {0} are gone")]
    ChainReset(ContractId),
    #[error(
        "{contract} {} on {network}; fund {sealer} and run `fairplay deploy`",
        Unusable::NotDeployed
    )]
    NotDeployed { contract: ContractId, network: Network, sealer: Address },
    #[error("{0} {why}; check stacks.contract", why = Unusable::NotABoard)]
    NotABoard(ContractId),
    #[error("{0} {FOREIGN_BOARD}")]
    ForeignBoard(ContractId),
    #[error("{sealer} may not seal on {contract}; check stacks.key_file")]
    NotAllowed { sealer: Address, contract: ContractId },
    #[error("{contract} would refuse the seal with error {code}")]
    WouldFail { contract: ContractId, code: ContractError },
    #[error("{0} has no funds to pay for seals")]
    NoFunds(Address),
    #[error("{sealer} is {short} µSTX short of the fee of {fee} µSTX; send it funds")]
    ShortOfFunds { sealer: Address, fee: u128, short: u128 },
    #[error("stacks.max_fee is {max_fee} µSTX, but this seal's size needs {floor}")]
    MaxFeeBelowFloor { max_fee: Fee, floor: Fee },
    #[error("the node wants a fee of {wanted} µSTX, and stacks.max_fee is {max_fee}")]
    Underpaid { wanted: Fee, max_fee: Fee },
    #[error("its transaction is not mined even at stacks.max_fee, {0} µSTX")]
    Unmined(Fee),
    #[error(
        "a pending transaction of {sealer} holds nonce {nonce}: an earlier one of ours, or one from a wallet"
    )]
    NonceInUse { sealer: Address, nonce: Nonce },
    #[error("the node has blacklisted its transaction")]
    Blacklisted,
    #[error("the node refuses its transaction as invalid; the log has its words")]
    Invalid,
    /// The path is the server's own business, so only the exporter's log shows it.
    #[error("its bundle cannot be written to export_dir: {}", .0.kind())]
    Export(file::Error),
}
