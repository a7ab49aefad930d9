//! Whether a signed promise binds the operator of this board.

use fairplay_protocol::{Board, Day, PublicKey};

use super::report::{Report, Verdict};
use super::{Auditor, Ledger};
use crate::board::{Edition, Reader, Unknown};

/// What receipts of runs and of commitments share.
pub struct Promise<'a> {
    pub board: &'a Board,
    pub day: Day,
    pub key: PublicKey,
    pub is_signed: bool,
}

impl Auditor {
    /// Adds the checks `signature` and `key`, and says whether both passed.
    pub(super) async fn binds(
        &self,
        promise: Promise<'_>,
        ledger: Option<&Ledger>,
        is_sealed: bool,
        report: &mut Report,
    ) -> bool {
        let Promise { board: Board { chain_id, contract }, day, key, is_signed } = promise;
        if !is_signed {
            report.fail(
                "signature",
                format!("the receipt was forged or altered: {key} did not sign it"),
            );
            return false;
        }
        if *chain_id != self.nodes.network.chain_id()
            || contract.as_str() != self.nodes.contract.to_string()
        {
            report.fail(
                "signature",
                format!("the receipt is for another board: {contract}, on chain {chain_id}"),
            );
            return false;
        }
        report.pass("signature", format!("{key} signed it, for this board"));

        let (verdict, reason) = match ledger {
            Some(ledger) if ledger.edition == Edition::Full => {
                registration(ledger, key, day, is_sealed)
                    .await
                    .unwrap_or_else(|why| (Verdict::CannotTell, why.0))
            }
            Some(_) if self.receipt_keys.is_empty() => (
                Verdict::CannotTell,
                "this board stores no receipt key: give the one that the game published as \
                 --receipt-key"
                    .into(),
            ),
            Some(_) if self.receipt_keys.contains(&key) => {
                (Verdict::Pass, "it is the key given as --receipt-key".into())
            }
            Some(_) => (Verdict::Fail, "it is not the key given as --receipt-key".into()),
            None => (Verdict::CannotTell, "the contract could not be read".into()),
        };
        report.add("key", verdict, reason);
        verdict == Verdict::Pass
    }
}

async fn registration(
    ledger: &Ledger,
    key: PublicKey,
    day: Day,
    is_sealed: bool,
) -> Result<(Verdict, String), Unknown> {
    let covers = async |reader: &Reader| Ok(reader.key_covers(key, day).await?.then_some(()));
    Ok(if ledger.ask(covers).await?.is_some() {
        (Verdict::Pass, format!("the contract has that key registered for {day}"))
    } else if is_sealed && ledger.first_receipt_key().await?.is_some() {
        // A node that has the seal has seen the day end, and no later key can cover it.
        (
            Verdict::Fail,
            format!(
                "that key is not the operator's for {day}: the contract does not list it for that \
                 day"
            ),
        )
    } else {
        (
            Verdict::CannotTell,
            format!("that key is not registered for {day} so far, so the receipt binds nobody"),
        )
    })
}
