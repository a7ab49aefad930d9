//! Whether the board is this installation's, going by its receipt keys.

use fairplay_io::board::Reader;
use fairplay_protocol::board::RegisteredKey;
use fairplay_protocol::{Day, PublicKey};

use super::doubts::{Absence, Doubt};
use super::{Obstacle, Result, Sealer};
use crate::store::SealerReport;

/// What to say of a board that [is foreign](is_foreign). It follows the contract's id.
pub const FOREIGN_BOARD: &str = "has receipt keys, and none is ours, so it is another \
    installation's board. For a second game, give stacks.contract another name. If it is this \
    game's, put back its receipts.key_file, or run `fairplay keys rotate-receipt`";

/// Two games that share a Stacks key can both write to one board. Each has its own receipt keys.
pub fn is_foreign(registered: &[RegisteredKey], ours: &[PublicKey]) -> bool {
    !registered.is_empty() && !registered.iter().any(|registered| ours.contains(&registered.key))
}

impl Sealer {
    /// Fails if the board is foreign, and notes in `report` whether our key has been retired.
    pub(super) async fn check_receipt_key(
        &mut self,
        reader: &Reader,
        report: &mut SealerReport,
    ) -> Result<()> {
        let ours = self.store.receipt_keys()?;
        let Some(&newest) = ours.last() else { return Ok(()) };
        // Only the newest key covers the last day of all.
        let registered = match reader.key_covers(newest, Day::MAX).await {
            Ok(true) => Vec::new(),
            Ok(false) => reader.registered_keys().await?,
            // A board with other source may have no receipt keys at all.
            Err(_) if reader.has_our_source().await? == Some(false) => return Ok(()),
            Err(why) => return Err(why.into()),
        };
        let is_retired = registered.iter().rev().skip(1).any(|older| older.key == newest);
        if !is_retired {
            self.doubts.dismiss(Doubt::ReceiptKey);
            report.retired_key = None;
        } else if report.retired_key != Some(newest)
            // During a rotation the contract has the new key a moment before we do.
            && self.doubts.count_absence(Doubt::ReceiptKey) == Absence::Confirmed
        {
            tracing::error!("the contract has retired our receipt key {newest}");
            report.retired_key = Some(newest);
        }
        if is_foreign(&registered, &ours) {
            return Err(Obstacle::ForeignBoard(reader.contract.clone()).into());
        }
        Ok(())
    }
}
