//! New keys. Each is on disk before the chain hears of it, and no old key is deleted.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use fairplay_chain_clients::stacks::PrivateKey;
use secrecy::ExposeSecret;

use super::{Outcome, Owner, Step, lock_folder_of};
use crate::durable::{self, Access};
use crate::secrets::{self, KeyLine, ReceiptKeys, Validity};

/// Where the new sealer key waits until the contract names it.
pub fn next_sealer_file(key_file: &Path) -> PathBuf {
    key_file.with_added_extension("next.key")
}

impl Owner<'_> {
    pub async fn rotate_sealer(&self) -> anyhow::Result<Outcome> {
        let key_file = &self.settings.stacks.key_file;
        let (_lock, next_file) = (lock_folder_of(key_file)?, next_sealer_file(key_file));
        let old = self.sealer_key_unless_lost()?;
        let new = match next_file.try_exists()? {
            true => secrets::stacks_key("the next sealer key", &next_file)?,
            false => secrets::new_stacks_key()?,
        };
        let (address, mut roles) = (self.address(&new), self.deployed_roles().await?);

        let mut steps =
            Vec::from_iter((!roles.sealer.is(address)).then_some(Step::SetSealer(address)));
        // A key that stayed the owner could make itself the sealer again.
        let owns = |key: &PrivateKey| roles.owner.is(self.address(key));
        if old.iter().any(owns) && !self.owner_key.iter().any(owns) {
            steps.push(Step::SetOwner(address));
        }
        if !steps.is_empty() {
            let plan = self.plan(self.owning(&roles, old.as_ref())?, &steps).await?;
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
            .with_context(|| {
                format!("cannot move {} to {}", next_file.display(), key_file.display())
            })?;
        Ok(Outcome { steps, roles, advice: Some(advice) })
    }

    pub async fn rotate_receipt(&self) -> anyhow::Result<Outcome> {
        let path = &self.settings.receipts.key_file;
        let _lock = lock_folder_of(path)?;
        let mut lines =
            if path.try_exists()? { ReceiptKeys::read_lines(path)? } else { Vec::new() };
        let mut roles = self.deployed_roles().await?;
        ensure!(
            !roles.receipt_keys.is_empty() || ReceiptKeys::new(lines.clone()).is_none(),
            "the present receipt key was never registered, and its receipts would count for \
             nothing; run `fairplay deploy` first"
        );
        if lines.last().is_none_or(|line| line.validity != Validity::Pending) {
            lines.push(KeyLine::new(secrets::random()?, Validity::Pending));
        }
        let key = lines[lines.len() - 1].key.public();

        let steps =
            Vec::from_iter(roles.position(key).is_none().then_some(Step::AddReceiptKey(key)));
        if !steps.is_empty() {
            let sealer = self.sealer_key_unless_lost()?;
            let plan = self.plan(self.owning(&roles, sealer.as_ref())?, &steps).await?;
            // From here a crash leaves the key pending: it signs nothing, and a rerun takes it up.
            self.write_receipt_keys(&lines)?;
            roles = self.carry_out(plan).await?;
        }
        self.date_receipt_keys(lines, &roles)?;
        let advice = format!(
            "A running daemon takes up the new key by itself. Back up {}, and copy it to any \
             other server.",
            path.display()
        );
        Ok(Outcome { steps, roles, advice: Some(advice) })
    }

    fn sealer_key_unless_lost(&self) -> anyhow::Result<Option<PrivateKey>> {
        Ok(self.settings.stacks.key_file.try_exists()?.then(|| self.sealer_key()).transpose()?)
    }
}

/// Writes `key` to a new file, or finds it there already.
fn save(path: &Path, key: &PrivateKey) -> anyhow::Result<()> {
    let hex = key.to_hex();
    let line = format!("{}\n", hex.expose_secret());
    durable::create(path, Access::Owner, line.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    let stored = secrets::stacks_key("stacks.key_file", path)?.to_hex();
    ensure!(
        stored.expose_secret() == hex.expose_secret(),
        "{} holds another key; move it away",
        path.display()
    );
    Ok(())
}
