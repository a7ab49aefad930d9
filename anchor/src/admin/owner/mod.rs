//! What the contract's owner does: deploy it, and rotate its keys.
//!
//! Each command compares the contract with the key files and sends what is missing, so running it
//! again finishes whatever a crash left.

mod deploy;
mod rotate;
mod send;
#[path = "action.rs"]
mod step;

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use fairplay_chain_clients::stacks::{Address, Fee, Network, PrivateKey};

use crate::board::{self, Nodes, Reader, Roles, Unknown, fee};
use crate::exit::{NotYet, Usage};
use crate::secrets::{self, KeyLine, ReceiptKeys, Validity};
use crate::settings::Settings;
use crate::{blocking::blocking, durable};
pub use rotate::next_sealer_file;
use send::Sending;
pub use step::Step;

#[derive(clap::Args)]
pub struct Options {
    /// The owner's key, if it is kept apart from stacks.key_file
    #[arg(long, value_name = "FILE")]
    owner_key: Option<PathBuf>,
    /// On mainnet, spend STX without asking
    #[arg(long, short)]
    yes: bool,
    /// How long to wait for each transaction
    #[arg(long, default_value = "1h", value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

pub struct Owner<'a> {
    settings: &'a Settings,
    options: Options,
    nodes: Nodes,
    owner_key: Option<PrivateKey>,
}

/// Steps that the signer can afford, and has agreed to pay for.
struct Plan<'a> {
    signer: &'a PrivateKey,
    steps: Vec<(Step, Fee)>,
}

/// What a command did, and what the contract says afterwards.
pub struct Outcome {
    pub steps: Vec<Step>,
    pub roles: Roles,
    /// What is left for the operator to do.
    pub advice: Option<String>,
}

impl<'a> Owner<'a> {
    pub fn new(settings: &'a Settings, options: Options) -> anyhow::Result<Self> {
        let owner_key = options
            .owner_key
            .as_deref()
            .map(|path| secrets::stacks_key("--owner-key", path))
            .transpose()?;
        Ok(Self { settings, options, nodes: Nodes::connect(&settings.stacks)?, owner_key })
    }

    fn address(&self, key: &PrivateKey) -> Address {
        key.address(self.nodes.network)
    }

    fn sealer_key(&self) -> Result<PrivateKey, Usage> {
        secrets::stacks_key("stacks.key_file", &self.settings.stacks.key_file)
    }

    async fn ask<T>(
        &self,
        question: impl AsyncFn(&Reader) -> Result<T, Unknown>,
    ) -> Result<T, NotYet> {
        self.nodes.ask_furthest(question).await.map_err(|why| NotYet(why.0))
    }

    /// `None` if nothing is deployed. Fails for a contract that is not ours.
    async fn roles(&self) -> anyhow::Result<Option<Roles>> {
        let contract = &self.nodes.contract;
        let Some(source) = self.ask(Reader::source).await? else { return Ok(None) };
        ensure!(
            board::is_ours(&source),
            "{contract} is deployed with other source than fairplay-board's, so its keys cannot \
             be managed from here. To deploy ours, give stacks.contract another name"
        );
        Ok(Some(self.ask(Reader::roles).await?))
    }

    async fn deployed_roles(&self) -> anyhow::Result<Roles> {
        let missing = || format!("{} is not deployed; run `fairplay deploy`", self.nodes.contract);
        self.roles().await?.with_context(missing)
    }

    /// Whichever of `--owner-key` and `sealer` owns the contract.
    fn owning<'k>(
        &'k self,
        roles: &Roles,
        sealer: Option<&'k PrivateKey>,
    ) -> Result<&'k PrivateKey, Usage> {
        let owner = &roles.owner;
        let key = self.owner_key.iter().chain(sealer).find(|key| owner.is(self.address(key)));
        key.ok_or_else(|| {
            Usage(format!(
                "the contract's owner is {owner}; pass that address's key as --owner-key"
            ))
        })
    }

    /// Prices `steps`, checks the funds, and on mainnet asks.
    async fn plan<'k>(&self, signer: &'k PrivateKey, steps: &[Step]) -> anyhow::Result<Plan<'k>> {
        let (address, max_fee) = (self.address(signer), self.settings.stacks.max_fee);
        let mut priced = Vec::new();
        for &step in steps {
            let payload = step.payload(&self.nodes.contract)?;
            let floor = fee::floor(&payload);
            if floor > max_fee {
                bail!(Usage(format!(
                    "stacks.max_fee: it costs at least {floor} µSTX to {step}, not {max_fee}"
                )));
            }
            let estimate =
                self.ask(async |reader| Ok(fee::estimate(&*reader.node, &payload).await)).await?;
            priced.push((step, estimate.min(max_fee)));
        }
        let cost: u128 = priced.iter().map(|(_, fee)| u128::from(fee.get())).sum();
        let balance =
            self.ask(async |reader| Ok(reader.node.account(&address).await?.balance)).await?;
        ensure!(
            cost <= balance,
            "{address} has {} and needs {} for fees: send it at least {}",
            stx(balance),
            stx(cost),
            stx(cost - balance)
        );
        if self.nodes.network == Network::Mainnet && !priced.is_empty() {
            let lines: String = priced
                .iter()
                .map(|(step, fee)| format!("  {}  to {step}\n", stx(fee.get().into())))
                .collect();
            let most = stx(u128::from(max_fee.get()) * priced.len() as u128);
            self.confirm(&format!(
                "On mainnet, for {}, {address} pays:\n{lines}That is {} in all, and at most \
                 {most} if fees have to rise.",
                self.nodes.contract,
                stx(cost)
            ))?;
        }
        Ok(Plan { signer, steps: priced })
    }

    fn confirm(&self, bill: &str) -> anyhow::Result<()> {
        writeln!(io::stderr(), "{bill}")?;
        if self.options.yes {
            return Ok(());
        }
        write!(io::stderr(), "Go ahead? [y/N] ")?;
        let mut answer = String::new();
        blocking(|| io::stdin().read_line(&mut answer))?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!(Usage("nothing was sent: answer yes, or pass --yes".into()));
        }
        Ok(())
    }

    /// Sends the steps in order, and reads the contract back.
    async fn carry_out(&self, plan: Plan<'_>) -> anyhow::Result<Roles> {
        for &(step, fee) in &plan.steps {
            Sending::new(&self.nodes, &self.settings.stacks, plan.signer, step, fee)?
                .finish(self.options.timeout)
                .await?;
        }
        // The key files follow this answer, which may come from another node than the last one.
        let shows_all = |roles: &Roles| plan.steps.iter().all(|(step, _)| step.shows_in(roles));
        let behind =
            || NotYet("a node does not show the change yet; run this command again".into());
        Ok(self.roles().await?.filter(shows_all).ok_or_else(behind)?)
    }

    /// Gives each registered key the first day that the contract gives it.
    fn date_receipt_keys(&self, mut lines: Vec<KeyLine>, roles: &Roles) -> anyhow::Result<()> {
        let mut changed = false;
        for line in &mut lines {
            let validity = match roles.position(line.key.public()) {
                Some(0) => Validity::Always,
                Some(index) => Validity::From(roles.receipt_keys[index].added_at.day()),
                None => line.validity,
            };
            changed |= std::mem::replace(&mut line.validity, validity) != validity;
        }
        if changed { self.write_receipt_keys(&lines) } else { Ok(()) }
    }

    fn write_receipt_keys(&self, lines: &[KeyLine]) -> anyhow::Result<()> {
        let path = &self.settings.receipts.key_file;
        ReceiptKeys::write_lines(path, lines)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Keeps two commands from each writing a key file that lacks the other's new key.
fn lock_folder_of(key_file: &Path) -> anyhow::Result<File> {
    let path = durable::folder_of(key_file);
    let folder = File::open(path)
        .map_err(|error| Usage(format!("cannot open {}: {error}", path.display())))?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!(NotYet(format!("another command is changing the keys in {}", path.display())))
        }
        // Some network file systems cannot lock a folder, which is no reason to refuse.
        _ => Ok(folder),
    }
}

fn stx(micro: u128) -> String {
    format!("{}.{:06} STX", micro / 1_000_000, micro % 1_000_000)
}
