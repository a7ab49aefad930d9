//! From nothing to a contract that names our keys and holds our terms.

use fairplay_chain_clients::stacks::PrivateKey;
use fairplay_io::board::Roles;
use fairplay_protocol::terms::Timeline;

use super::rotate::next_sealer_file;
use super::{Action, Error, Outcome, Owner, Result, lock_folder_of};
use crate::config::secrets::ReceiptKeys;

impl Owner<'_> {
    pub async fn deploy(&self) -> Result<Outcome> {
        let sealer = self.settings.stacks.sealer_key()?;
        let receipt_file = &self.settings.receipts.key_file;
        let _lock = lock_folder_of(receipt_file)?;
        let receipt_keys = ReceiptKeys::load(receipt_file)?;
        let lines = ReceiptKeys::read_lines(receipt_file)?;

        let before = self.roles().await?;
        let mut timeline = None;
        if let Some(roles) = &before {
            self.require_own_board(roles, &lines)?;
            timeline = self.timeline().await?;
        }
        let mut first_terms = Vec::new();
        let mut advice = None;
        if before.is_none() || timeline.is_some() {
            (first_terms, advice) = self.first_terms(timeline.as_ref()).await?;
        }
        let actions = self.missing(before.as_ref(), &sealer, &receipt_keys, first_terms)?;
        let roles = match before {
            Some(roles) if actions.is_empty() => roles,
            Some(roles) => {
                self.carry_out(self.plan(self.owning_key(&roles, Some(&sealer))?, &actions).await?)
                    .await?
            }
            None => {
                self.carry_out(self.plan(self.deploying_key(&sealer)?, &actions).await?).await?
            }
        };
        self.date_receipt_keys(lines, &roles)?;

        let newest = ReceiptKeys::load(receipt_file)?.newest().key.public();
        if roles.position(newest).is_some_and(|index| index + 1 < roles.receipt_keys.len()) {
            return Err(Error::ReceiptKeyRetired(receipt_file.clone()));
        }
        if !actions.is_empty() {
            timeline = self.timeline().await?;
        }
        Ok(Outcome { actions, roles, timeline, advice })
    }

    /// The calls that give a second-edition board its first terms and its site, and any advice.
    /// There is no `timeline` before the deployment.
    ///
    /// A change of terms is left to `announce`, which shows it first. Settings that cannot be
    /// announced do not stop a deployment, which needs none of them.
    async fn first_terms(
        &self,
        timeline: Option<&Timeline>,
    ) -> Result<(Vec<Action>, Option<String>)> {
        let mut actions = Vec::new();
        let offer = self.offer(self.default_day(timeline), false);
        let advice = match (offer, timeline.and_then(Timeline::newest)) {
            (Ok(offer), None) => {
                actions.push(Action::Announce(offer));
                None
            }
            (Ok(offer), Some(newest)) if newest.terms().as_ref() == Ok(&offer.terms) => None,
            (_, Some(_)) => Some(
                "The announced terms differ from the settings. `fairplay announce` changes them."
                    .into(),
            ),
            (Err(why), None) => {
                Some(format!("No terms were announced: {why}. Then run `fairplay announce`."))
            }
        };
        actions.extend(self.site_change(timeline.is_some()).await?);
        Ok((actions, advice))
    }

    /// Ownership moves last, so that one key signs and pays for everything.
    fn missing(
        &self,
        roles: Option<&Roles>,
        sealer: &PrivateKey,
        receipt_keys: &ReceiptKeys,
        first_terms: Vec<Action>,
    ) -> Result<Vec<Action>> {
        let deployer = self.nodes.contract().address();
        let sealer = self.address(sealer);
        let mut actions = Vec::from_iter(roles.is_none().then_some(Action::Deploy));

        // Registering an older key would retire a newer one.
        let newest_first = receipt_keys.in_force().rev().map(|line| line.key.public());
        let new: Vec<_> = newest_first
            .take_while(|key| roles.is_none_or(|roles| roles.position(*key).is_none()))
            .collect();
        actions.extend(new.into_iter().rev().map(Action::AddReceiptKey));
        actions.extend(first_terms);

        if !roles.map_or(deployer == sealer, |roles| roles.sealer.is(sealer)) {
            if roles.is_some() && next_sealer_file(&self.settings.stacks.key_file).exists() {
                return Err(Error::RotationUnfinished);
            }
            actions.push(Action::SetSealer(sealer));
        }
        let owner = self.owner_key.as_ref().map(|key| self.address(key));
        let is_owner = |owner| roles.map_or(deployer == owner, |roles| roles.owner.is(owner));
        actions.extend(owner.filter(|owner| !is_owner(*owner)).map(Action::SetOwner));
        Ok(actions)
    }

    /// The key whose address is in the contract's id.
    fn deploying_key<'k>(&'k self, sealer: &'k PrivateKey) -> Result<&'k PrivateKey> {
        let contract = self.nodes.contract();
        let mut keys = self.owner_key.iter().chain([sealer]);
        keys.find(|key| self.address(key) == contract.address()).ok_or_else(|| Error::NotDeployer {
            contract: contract.clone(),
            sealer: self.address(sealer),
        })
    }
}
