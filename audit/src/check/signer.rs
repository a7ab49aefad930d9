//! Whether a signed promise binds the operator of this board.

use fairplay_protocol::board::Edition;
use fairplay_protocol::{Board, Day, PublicKey};

use crate::facts::{Fact, OnChain, Signer};
use crate::report::{Report, Verdict};

/// What the receipts of runs and of commitments have in common.
pub struct Promise<'a> {
    pub board: &'a Board,
    pub day: Day,
    pub key: PublicKey,
    pub is_signed: bool,
}

/// Adds the checks `signature` and `key`, and says whether both passed.
pub fn check_binding(
    promise: Promise<'_>,
    on_chain: &OnChain,
    signer: &Signer,
    report: &mut Report,
) -> bool {
    let Promise { board, day, key, is_signed } = promise;
    if !is_signed {
        let reason = format!("the receipt was forged or altered: {key} did not sign it");
        report.fail("signature", reason);
        return false;
    }
    if *board != on_chain.contract.board {
        let Board { chain_id, contract } = board;
        let reason = format!("the receipt is for another board: {contract}, on chain {chain_id}");
        report.fail("signature", reason);
        return false;
    }
    report.pass("signature", format!("{key} signed it, for this board"));

    let (verdict, reason) = match on_chain.edition() {
        // Another day's seal lacks the run whether or not the promise was kept.
        _ if day != on_chain.day => (
            Verdict::CannotTell,
            format!("the receipt is for {day}, and {} was read", on_chain.day),
        ),
        Some(Edition::First | Edition::Second) => judge_registration(on_chain, signer)
            .unwrap_or_else(|why| (Verdict::CannotTell, why.to_string())),
        Some(Edition::FourFunction) if signer.trusted_keys.is_empty() => (
            Verdict::CannotTell,
            "this board stores no receipt key: give the one that the game published as \
             --receipt-key"
                .into(),
        ),
        Some(Edition::FourFunction) if signer.trusted_keys.contains(&key) => {
            (Verdict::Pass, "it is the key given as --receipt-key".into())
        }
        Some(Edition::FourFunction) => {
            (Verdict::Fail, "it is not the key given as --receipt-key".into())
        }
        None => (Verdict::CannotTell, "the contract could not be read".into()),
    };
    report.add("key", verdict, reason);
    verdict == Verdict::Pass
}

fn judge_registration(on_chain: &OnChain, signer: &Signer) -> Fact<(Verdict, String)> {
    let day = on_chain.day;
    if signer.is_registered.clone()? {
        return Ok((Verdict::Pass, format!("the contract has that key registered for {day}")));
    }
    // A day is sealed only after its end. A key that is registered after that does not cover it,
    // unless it is the board's first. So only here is it certain that the key never will.
    if on_chain.sealed().is_some() && signer.has_receipt_key.clone()? {
        let reason = format!(
            "that key is not the operator's for {day}: the contract does not list it for that day"
        );
        return Ok((Verdict::Fail, reason));
    }
    let reason =
        format!("that key is not registered for {day} so far, so the receipt binds nobody");
    Ok((Verdict::CannotTell, reason))
}
