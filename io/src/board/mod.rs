//! The game's contract on Stacks: its functions as types, and the nodes through which it is reached.

mod call;
mod error;
pub mod fee;
mod nodes;
mod reader;
mod roles;
mod settings;
mod source;
mod terms;
mod values;

pub use call::{BestRun, SealCall};
pub use error::{BeforeDeployment, ContractError, Unknown, Unusable};
pub use nodes::Nodes;
pub use reader::Reader;
pub use roles::{Principal, Role, Roles};
pub use settings::{Settings, board_of, hiro, network_of};
pub use source::{SOURCE, is_ours};
pub use terms::{LONGEST_SITE, LONGEST_TERMS};
