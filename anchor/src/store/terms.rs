//! What is known of the board's announcements.

use std::collections::BTreeMap;

use fairplay_chain_clients::stacks::ContractId;
use fairplay_protocol::Timestamp;

use super::meta::{INSTALLATION, Key};
use super::sql::Sql;
use super::{Result, Store};
use crate::day::{BoardTerms, KnownTerms, Offer};

/// By contract id, because `deploy` may write for a contract that the daemon has yet to adopt.
const TERMS: Key<BTreeMap<String, KnownTerms>> = Key::new("terms");

impl Store {
    /// For the installation's own contract.
    pub fn known_terms(&self) -> Result<KnownTerms> {
        self.read(|sql| {
            let contract = INSTALLATION.require(sql)?.board.contract;
            load(sql, contract.as_str())
        })
    }

    pub fn known_terms_of(&self, contract: &ContractId) -> Result<KnownTerms> {
        self.read(|sql| load(sql, &contract.to_string()))
    }

    /// See [`KnownTerms::learn`]. A crash before the commit leaves what was known before.
    pub fn learn_terms(&self, contract: &ContractId, shown: BoardTerms) -> Result<()> {
        self.change_terms(|all| all.entry(contract.to_string()).or_default().learn(shown))
    }

    /// Must commit before the announcement is sent. After a crash from then on, its days wait until
    /// the chain shows it, or shows that it can no longer be mined.
    pub fn expect_announcement(&self, contract: &ContractId, offer: &Offer) -> Result<()> {
        self.change_terms(|all| all.entry(contract.to_string()).or_default().expect(offer))
    }

    /// See [`KnownTerms::note_restore`].
    pub fn doubt_terms(&self, restored_at: Timestamp) -> Result<()> {
        self.change_terms(|all| all.values_mut().for_each(|known| known.note_restore(restored_at)))
    }

    fn change_terms(&self, edit: impl FnOnce(&mut BTreeMap<String, KnownTerms>)) -> Result<()> {
        self.write(|sql| {
            let before = TERMS.get(sql)?.unwrap_or_default();
            let mut all = before.clone();
            edit(&mut all);
            if all == before { Ok(()) } else { TERMS.set(sql, &all) }
        })
    }
}

fn load(sql: &mut dyn Sql, contract: &str) -> Result<KnownTerms> {
    Ok(TERMS.get(sql)?.and_then(|mut all| all.remove(contract)).unwrap_or_default())
}
