//! New keys. Each is on disk before the chain hears of it, and no old key is deleted.

use std::fs;
use std::path::{Path, PathBuf};

use fairplay_chain_clients::stacks::PrivateKey;
use fairplay_io::file;
use secrecy::ExposeSecret;

use super::{Action, Error, Outcome, Owner, Result, exists, lock_folder_of};
use crate::config::secrets::{self, KeyLine, ReceiptKeys, Validity};
use crate::sys::durable::{self, Access};

/// Where the new sealer key waits until the contract names it.
pub fn next_sealer_file(key_file: &Path) -> PathBuf {
    key_file.with_added_extension("next.key")
}

impl Owner<'_> {
    pub async fn rotate_sealer(&self) -> Result<Outcome> {
        let key_file = &self.settings.stacks.key_file;
        let _lock = lock_folder_of(key_file)?;
        let next_file = next_sealer_file(key_file);
        let old = self.sealer_key_unless_lost()?;
        let new = match exists(&next_file)? {
            true => secrets::stacks_key("the next sealer key", &next_file)?,
            false => secrets::new_stacks_key()?,
        };
        let address = self.address(&new);
        let mut roles = self.deployed_roles().await?;

        let mut actions =
            Vec::from_iter((!roles.sealer.is(address)).then_some(Action::SetSealer(address)));
        // A key that stayed the owner could make itself the sealer again.
        let owns = |key: &PrivateKey| roles.owner.is(self.address(key));
        if old.iter().any(owns) && !self.owner_key.iter().any(owns) {
            actions.push(Action::SetOwner(address));
        }
        if !actions.is_empty() {
            let plan = self.plan(self.owning_key(&roles, old.as_ref())?, &actions).await?;
            // From here a crash leaves the new key in `next_file`, where a rerun takes it up.
            save(&next_file, &new)?;
            roles = self.carry_out(plan).await?;
        }

        let mut advice = format!("Send {address} some STX for fees, and restart the daemon.");
        if let Some(old) = old {
            let kept = key_file.with_added_extension(format!("{}.key", self.address(&old)));
            save(&kept, &old)?;
            advice += &format!(" The old key, which keeps its STX, is in {}.", kept.display());
        }
        // Both keys have their own file now, so a crash on either side of the rename loses neither.
        fs::rename(&next_file, key_file)
            .and_then(|()| durable::sync_folder(key_file))
            .map_err(|cause| Error::Rename { from: next_file, to: key_file.clone(), cause })?;
        Ok(Outcome { actions, roles, timeline: None, advice: Some(advice) })
    }

    pub async fn rotate_receipt(&self) -> Result<Outcome> {
        let path = &self.settings.receipts.key_file;
        let _lock = lock_folder_of(path)?;
        let mut lines = if exists(path)? { ReceiptKeys::read_lines(path)? } else { Vec::new() };
        let mut roles = self.deployed_roles().await?;
        if roles.receipt_keys.is_empty() && ReceiptKeys::new(lines.clone()).is_some() {
            return Err(Error::ReceiptKeyUnregistered);
        }
        if lines.last().is_none_or(|line| line.validity != Validity::Pending) {
            lines.push(KeyLine::new(secrets::random()?, Validity::Pending));
        }
        let key = lines[lines.len() - 1].key.public();

        let actions =
            Vec::from_iter(roles.position(key).is_none().then_some(Action::AddReceiptKey(key)));
        if !actions.is_empty() {
            let sealer = self.sealer_key_unless_lost()?;
            let plan = self.plan(self.owning_key(&roles, sealer.as_ref())?, &actions).await?;
            // From here a crash leaves the key pending: it signs nothing, and a rerun takes it up.
            ReceiptKeys::write_lines(path, &lines)?;
            roles = self.carry_out(plan).await?;
        }
        self.date_receipt_keys(lines, &roles)?;
        let advice = format!(
            "A running daemon takes up the new key by itself. Back up {}, and copy it to any \
             other server.",
            path.display()
        );
        Ok(Outcome { actions, roles, timeline: None, advice: Some(advice) })
    }
}

/// Writes `key` to a new file, or finds it there already.
fn save(path: &Path, key: &PrivateKey) -> Result<()> {
    let hex = key.to_hex();
    let line = format!("{}\n", hex.expose_secret());
    durable::create(path, Access::Owner, line.as_bytes())
        .map_err(file::Error::on("write", path))?;
    let stored = secrets::stacks_key("stacks.key_file", path)?.to_hex();
    if stored.expose_secret() != hex.expose_secret() {
        return Err(Error::OtherKey(path.into()));
    }
    Ok(())
}
