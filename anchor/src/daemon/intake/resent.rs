//! Runs and commitments that come back with their receipts, as they do after a restore.
//!
//! Such a receipt sets an arrival time that will be sealed, so it counts only if we signed it.

use fairplay_protocol::commitment::DuelReceipt;
use fairplay_protocol::{Board, Day, FieldError, PublicKey, Receipt, Run};

use super::{Intake, Refusal};

impl Intake {
    pub(super) fn check_receipt(&self, receipt: &Receipt, run: &Run) -> Result<(), Refusal> {
        let promised = receipt.result();
        let fields = [
            ("day", receipt.day == run.day),
            ("fingerprint", promised.fingerprint == run.fingerprint),
            ("score", promised.score == run.score),
            ("player", promised.player == run.player),
        ];
        if let Some((field, _)) = fields.iter().find(|(_, is_same)| !is_same) {
            return Err(broken(format!("is for another `{field}` than this run's")));
        }
        self.require_ours(&receipt.board, receipt.day, receipt.key, receipt.is_signed())
    }

    /// The caller compares the receipt's terms with those that were asked for.
    pub(super) fn check_commitment_receipt(&self, receipt: &DuelReceipt) -> Result<(), Refusal> {
        self.require_ours(&receipt.terms.board, receipt.terms.day, receipt.key, receipt.is_signed())
    }

    fn require_ours(
        &self,
        board: &Board,
        day: Day,
        key: PublicKey,
        is_signed: bool,
    ) -> Result<(), Refusal> {
        if *board != self.cache.board {
            return Err(broken("is for another board".into()));
        }
        if !is_signed {
            return Err(broken("was altered: its signature does not fit its fields".into()));
        }
        let keys = self.keys()?;
        // Otherwise a leaked key could back-date runs for ever, and get them past the rules.
        if keys.has_retired(key, day) {
            return Err(broken(format!(
                "was signed by {key}, which is not this daemon's key for {day}"
            )));
        }
        // The key file lacks a key that was lost, and a backup lacks one that came after it.
        let is_in_file = keys.in_force().any(|line| line.key.public() == key);
        if !is_in_file && !self.store.receipt_keys()?.contains(&key) {
            return Err(broken(format!("was signed by {key}, which is no key of this daemon")));
        }
        Ok(())
    }
}

fn broken(rule: String) -> Refusal {
    FieldError::new("receipt", rule).into()
}
