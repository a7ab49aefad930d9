//! What the contract's owner does: deploy it, announce terms, and rotate its keys.
//!
//! Each command compares the contract with the settings and key files and sends what is missing,
//! so running it again finishes whatever a crash left.

mod action;
mod announce;
mod deploy;
mod error;
mod rotate;
mod send;

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Address, ContractId, Fee, Network, PrivateKey};
use fairplay_io::board::{Nodes, Reader, Roles, fee};
use fairplay_io::file;
use fairplay_protocol::terms::Timeline;

use crate::config::Settings;
use crate::config::secrets::{KeyLine, ReceiptKeys, Validity};
use crate::cycle::sealer::is_foreign;
use crate::store::{self, Store};
use crate::sys::{Clock, drafts, durable};
pub use action::Action;
pub use announce::Change;
pub use error::{Error, Stx};
pub use rotate::next_sealer_file;
pub use send::Sender;

type Result<T, E = Error> = std::result::Result<T, E>;

/// Is shown what real STX are about to be spent on, and says whether to go ahead.
pub type Confirm = Box<dyn Fn(&Bill) -> io::Result<bool>>;

pub struct Owner<'a> {
    settings: &'a Settings,
    nodes: Nodes,
    clock: Clock,
    /// The daemon's database, or why it cannot be used.
    store: store::Result<Store>,
    /// The owner's key, if it is kept apart from the sealer's.
    owner_key: Option<PrivateKey>,
    /// How long to wait for each transaction.
    timeout: Duration,
    confirm: Confirm,
}

/// The transactions that a command is about to send, and their fees.
pub struct Bill {
    pub contract: ContractId,
    pub payer: Address,
    pub items: Vec<(Action, Fee)>,
    /// What each fee may rise to.
    pub max_fee: Fee,
}

impl Bill {
    pub fn total(&self) -> Stx {
        Stx(self.items.iter().map(|(_, fee)| u128::from(fee.get())).sum())
    }
}

/// A bill that the signer can afford, and has agreed to pay.
struct Plan<'a> {
    signer: &'a PrivateKey,
    bill: Bill,
}

/// What a command did, and what the contract says afterwards.
pub struct Outcome {
    pub actions: Vec<Action>,
    pub roles: Roles,
    /// The announcements, if the command has read any.
    pub timeline: Option<Timeline>,
    /// What is left for the operator to do.
    pub advice: Option<String>,
}

impl<'a> Owner<'a> {
    pub fn new(
        settings: &'a Settings,
        owner_key: Option<PrivateKey>,
        timeout: Duration,
        confirm: Confirm,
    ) -> Result<Self> {
        let (nodes, clock) = (settings.stacks.connect()?, settings.clock()?);
        Ok(Self {
            settings,
            nodes,
            clock,
            store: Store::open(settings),
            owner_key,
            timeout,
            confirm,
        })
    }

    /// Where the nonces of `signer` are handed out.
    fn store_for(&self, signer: &PrivateKey) -> Result<Option<&Store>> {
        let is_sealer = |sealer: PrivateKey| self.address(&sealer) == self.address(signer);
        match &self.store {
            Ok(store) => Ok(Some(store)),
            Err(store::Error::Missing(_)) => Ok(None),
            Err(error) if self.settings.stacks.sealer_key().is_ok_and(is_sealer) => {
                Err(error.clone().into())
            }
            // No daemon signs with the owner's own key, which may be on a machine far from it.
            Err(error) => {
                tracing::warn!("going on without the daemon's database: {error}");
                Ok(None)
            }
        }
    }

    fn address(&self, key: &PrivateKey) -> Address {
        key.address(self.nodes.network())
    }

    /// `None` if nothing is deployed. Fails for a contract that is not ours.
    async fn roles(&self) -> Result<Option<Roles>> {
        match self.nodes.ask_furthest(Reader::has_our_source).await? {
            Some(true) => Ok(Some(self.nodes.ask_furthest(Reader::roles).await?)),
            Some(false) => Err(Error::OtherSource(self.nodes.contract().clone())),
            None => {
                let report = self.store.as_ref().ok().and_then(|store| store.sealer_report().ok());
                let deployed_at = report.and_then(|report| report.publish_height);
                match self.nodes.furthest().await?.is_before(deployed_at, self.nodes.network()) {
                    // On testnet, deploying again is the way on from a reset. Were the node only
                    // behind, the transaction would have a spent nonce, and cost nothing.
                    Some(behind) if !behind.may_be_reset() => Err(Error::NodeCatchingUp(behind)),
                    _ => Ok(None),
                }
            }
        }
    }

    async fn deployed_roles(&self) -> Result<Roles> {
        self.roles().await?.ok_or_else(|| Error::NotDeployed(self.nodes.contract().clone()))
    }

    fn require_own_board(&self, roles: &Roles, receipt_keys: &[KeyLine]) -> Result<()> {
        let ours: Vec<_> = receipt_keys.iter().map(|line| line.key.public()).collect();
        if is_foreign(&roles.receipt_keys, &ours) {
            return Err(Error::ForeignBoard(self.nodes.contract().clone()));
        }
        Ok(())
    }

    fn sealer_key_unless_lost(&self) -> Result<Option<PrivateKey>> {
        let stacks = &self.settings.stacks;
        Ok(exists(&stacks.key_file)?.then(|| stacks.sealer_key()).transpose()?)
    }

    /// Whichever of the owner's key and `sealer` owns the contract.
    fn owning_key<'k>(
        &'k self,
        roles: &Roles,
        sealer: Option<&'k PrivateKey>,
    ) -> Result<&'k PrivateKey> {
        let key = self.owner_key.iter().chain(sealer).find(|key| roles.owner.is(self.address(key)));
        key.ok_or_else(|| Error::NotOwner(roles.owner.to_string()))
    }

    /// Prices `actions`, checks the funds, and on mainnet asks whether to go ahead.
    async fn plan<'k>(&self, signer: &'k PrivateKey, actions: &[Action]) -> Result<Plan<'k>> {
        let payer = self.address(signer);
        let max_fee = self.settings.stacks.max_fee;
        let contract = self.nodes.contract().clone();
        let mut bill = Bill { contract, payer, items: Vec::new(), max_fee };
        for action in actions {
            let payload = action.payload(&bill.contract)?;
            let floor = fee::floor(&payload);
            if floor > max_fee {
                return Err(Error::MaxFeeBelowFloor {
                    action: action.clone().into(),
                    floor,
                    max_fee,
                });
            }
            let estimate = async |reader: &Reader| Ok(fee::estimate(&*reader.node, &payload).await);
            bill.items
                .push((action.clone(), self.nodes.ask_furthest(estimate).await?.min(max_fee)));
        }
        let account = async |reader: &Reader| Ok(reader.node.account(&payer).await?);
        let balance = self.nodes.ask_furthest(account).await?.balance;
        if bill.total().0 > balance {
            return Err(Error::ShortOfFunds { payer, balance: Stx(balance), cost: bill.total() });
        }
        let spends_real_stx = self.nodes.network() == Network::Mainnet && !actions.is_empty();
        if spends_real_stx && !(self.confirm)(&bill).map_err(Error::Prompt)? {
            return Err(Error::Declined);
        }
        Ok(Plan { signer, bill })
    }

    /// Sends the transactions in order, and reads the contract back.
    async fn carry_out(&self, Plan { signer, mut bill }: Plan<'_>) -> Result<Roles> {
        let Self { nodes, clock, settings, .. } = self;
        let store = self.store_for(signer)?;
        let sender = Sender { key: signer, nodes, settings: &settings.stacks, store, clock };
        let mut is_new_contract = false;
        for (action, fee) in &mut bill.items {
            // A cut-off may have passed while the contract was being deployed.
            if let (Action::Announce(offer), true) = (&mut *action, is_new_contract) {
                offer.first_day = self.default_day(self.timeline().await?.as_ref());
            }
            sender.send(action, *fee, self.timeout).await?;
            is_new_contract |= matches!(action, Action::Deploy);
        }
        // The key files follow this answer, which may come from another node than the last one.
        let shows_all = |roles: &Roles| bill.items.iter().all(|(action, _)| action.shows_in(roles));
        self.roles().await?.filter(shows_all).ok_or(Error::NodeBehind)
    }

    /// Writes beside each registered key the first day that the contract gives it.
    fn date_receipt_keys(&self, mut lines: Vec<KeyLine>, roles: &Roles) -> Result<()> {
        let mut changed = false;
        for line in &mut lines {
            let validity = match roles.position(line.key.public()) {
                Some(0) => Validity::Always,
                Some(index) => Validity::From(roles.receipt_keys[index].added_at.day()),
                None => line.validity,
            };
            changed |= std::mem::replace(&mut line.validity, validity) != validity;
        }
        if changed {
            ReceiptKeys::write_lines(&self.settings.receipts.key_file, &lines)?;
        }
        Ok(())
    }
}

/// Keeps two commands from each writing a key file that lacks the other's new key.
fn lock_folder_of(key_file: &Path) -> Result<File> {
    let path = durable::folder_of(key_file);
    drafts::sweep(path);
    let folder =
        File::open(path).map_err(file::Error::on("open", path)).map_err(Error::KeyFolder)?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Busy(path.into())),
        // Some network file systems cannot lock a folder, which is no reason to refuse.
        _ => Ok(folder),
    }
}

/// A key file that cannot be looked at must not be taken for one that is lost.
fn exists(path: &Path) -> Result<bool, file::Error> {
    path.try_exists().map_err(file::Error::on("look for", path))
}
