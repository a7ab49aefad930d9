//! Whether signed promises bind the operator of this board.

use fairplay_protocol::board::{Edition, RegisteredKey};
use fairplay_protocol::{Board, Day, PublicKey};

use crate::facts::{DayFacts, Fact, MOST_KEYS, OnChain, Signer};
use crate::report::{Blame, Report, Verdict};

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
        let reason = if key.is_usable() {
            format!("the receipt was forged or altered: {key} did not sign it")
        } else {
            format!("{key} is no key that can sign, so the receipt binds nobody")
        };
        report.fail("signature", Blame::File, reason);
        return false;
    }
    if *board != on_chain.contract.board {
        let Board { chain_id, contract } = board;
        let reason = format!("the receipt is for another board: {contract}, on chain {chain_id}");
        report.fail("signature", Blame::File, reason);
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

/// Adds the check `receipt-key` to the audit of a day. Without a key that can sign, no player
/// could show that she was left out.
pub fn check_receipt_keys(facts: &DayFacts, report: &mut Report) {
    const CHECK: &str = "receipt-key";
    let keys = match &facts.receipt_keys {
        _ if !facts.on_chain.contract.has_details() => {
            return report.add(CHECK, Verdict::NotOnThisBoard, "it stores no receipt key");
        }
        Ok(keys) => keys,
        Err(why) => return report.cannot_tell(CHECK, why),
    };
    let unbound = "so receipts may bind nobody";
    match (keys.last(), keys.iter().find(|it| !it.key.is_usable())) {
        (None, _) => report.cannot_tell(CHECK, format!("none is registered, {unbound}")),
        (_, Some(RegisteredKey { key, .. })) => report.cannot_tell(
            CHECK,
            format!("{key} is registered for the day, and is no key that can sign, {unbound}"),
        ),
        _ if keys.len() > MOST_KEYS => {
            report.cannot_tell(
                CHECK,
                format!("over {MOST_KEYS} keys cover the day, and not all were read"),
            );
        }
        (Some(oldest), _) => {
            report
                .pass(CHECK, "a registered key covers the day, so its receipts bind the operator");
            if oldest.added_at >= facts.on_chain.day.end() {
                let at = oldest.added_at;
                report.note(CHECK, format!("it was registered only at {at}, so nobody could check a receipt as she played"));
            }
        }
    }
}
