//! From nothing to a contract that names our keys.

use anyhow::{bail, ensure};
use fairplay_chain_clients::stacks::PrivateKey;

use super::rotate::next_sealer_file;
use super::{Outcome, Owner, Step, lock_folder_of};
use crate::board::Roles;
use crate::exit::Usage;
use crate::secrets::ReceiptKeys;

impl Owner<'_> {
    pub async fn deploy(&self) -> anyhow::Result<Outcome> {
        let (sealer, receipt_file) = (self.sealer_key()?, &self.settings.receipts.key_file);
        let _lock = lock_folder_of(receipt_file)?;
        let receipt_keys = ReceiptKeys::load(receipt_file)?;
        let lines = ReceiptKeys::read_lines(receipt_file)?;

        let before = self.roles().await?;
        let steps = self.missing(before.as_ref(), &sealer, &receipt_keys)?;
        let roles = match before {
            Some(roles) if steps.is_empty() => roles,
            Some(roles) => {
                self.carry_out(self.plan(self.owning(&roles, Some(&sealer))?, &steps).await?)
                    .await?
            }
            None => self.carry_out(self.plan(self.deploying(&sealer)?, &steps).await?).await?,
        };
        self.date_receipt_keys(lines, &roles)?;

        let newest = ReceiptKeys::load(receipt_file)?.newest().key.public();
        ensure!(
            roles.position(newest).is_none_or(|index| index + 1 == roles.receipt_keys.len()),
            "the newest key in {} is retired on the contract; restore the newer file, or run \
             `fairplay keys rotate-receipt`",
            receipt_file.display()
        );
        Ok(Outcome { steps, roles, advice: None })
    }

    /// Ownership moves last, so that one key signs and pays for everything.
    fn missing(
        &self,
        roles: Option<&Roles>,
        sealer: &PrivateKey,
        receipt_keys: &ReceiptKeys,
    ) -> anyhow::Result<Vec<Step>> {
        let (deployer, sealer) = (self.nodes.contract.address(), self.address(sealer));
        let mut steps = Vec::from_iter(roles.is_none().then_some(Step::Deploy));

        // Registering an older key would retire a newer one.
        let newest_first = receipt_keys.in_force().rev().map(|line| line.key.public());
        let new: Vec<_> = newest_first
            .take_while(|key| roles.is_none_or(|roles| roles.position(*key).is_none()))
            .collect();
        steps.extend(new.into_iter().rev().map(Step::AddReceiptKey));

        if !roles.map_or(deployer == sealer, |roles| roles.sealer.is(sealer)) {
            if roles.is_some() && next_sealer_file(&self.settings.stacks.key_file).exists() {
                bail!("a rotation of the sealer is unfinished; run `fairplay keys rotate-sealer`");
            }
            steps.push(Step::SetSealer(sealer));
        }
        let owner = self.owner_key.as_ref().map(|key| self.address(key));
        let is_owner = |owner| roles.map_or(deployer == owner, |roles| roles.owner.is(owner));
        steps.extend(owner.filter(|owner| !is_owner(*owner)).map(Step::SetOwner));
        Ok(steps)
    }

    /// The key whose address is in the contract's id.
    fn deploying<'k>(&'k self, sealer: &'k PrivateKey) -> Result<&'k PrivateKey, Usage> {
        let contract = &self.nodes.contract;
        self.owner_key
            .iter()
            .chain([sealer])
            .find(|key| self.address(key) == contract.address())
            .ok_or_else(|| {
                Usage(format!(
                    "only the key of {} can deploy {contract}, and stacks.key_file is {}'s; pass \
                     that key as --owner-key, or change stacks.contract",
                    contract.address(),
                    self.address(sealer)
                ))
            })
    }
}
