//! Whether the contract is a board that can be relied on, and whether it has sealed a day.

use fairplay_protocol::Digest;
use fairplay_protocol::board::{Details, Edition};
use serde_json::json;

use super::timely::check_timely;
use crate::facts::{Contract, OnChain, Source};
use crate::report::{Blame, Report, Verdict, grouped};

/// Starts a report with the check `contract`.
pub fn check_contract(contract: &Contract) -> Report {
    let mut report = Report::new();
    let id = &contract.board.contract;
    report.set_field("contract", json!(id));
    match (&contract.edition, &contract.source) {
        (Ok(edition), Ok(Source::Ours)) => {
            let which = if edition.has_terms() { "second" } else { "first" };
            report.pass("contract", format!("{id} has fairplay-board's source, {which} edition"));
        }
        (Ok(_), Ok(Source::Trusted(hash))) => {
            report.pass("contract", format!("{id} has the source {hash}, which you trust"));
        }
        // Functions of the right names prove nothing: another one might rewrite a sealed day.
        (Ok(_), Ok(Source::Other(hash))) => report.cannot_tell(
            "contract",
            format!(
                "{id} has other source than fairplay-board's, so its seals may be able to change. \
                 If you have read it and they cannot, give --trust-source {hash}"
            ),
        ),
        (Err(why), _) | (_, Err(why)) => report.unread("contract", why),
    }
    report
}

/// Starts a report with the checks `contract`, `seal` and `timely`.
pub fn check_seal(on_chain: &OnChain) -> Report {
    let OnChain { contract, day, seal, .. } = on_chain;
    let mut report = check_contract(contract);
    report.set_field("day", json!(day));
    match seal {
        _ if contract.edition.is_err() => {}
        Ok(Some(seal)) => {
            let block = grouped(seal.sealed_at);
            report.pass("seal", format!("{day} is sealed in Stacks block {block}"));
            report.set_field("sealed", json!(seal.summary));
        }
        Ok(None) => report.cannot_tell(
            "seal",
            format!("{day} is not sealed as of Stacks block {}", grouped(contract.tip_height)),
        ),
        Err(why) => report.unread("seal", why),
    }
    check_timely(on_chain, &mut report);
    report
}

/// The details of the day's seal. If it has a seal without them, `check` is added to say that
/// `what` is not stored.
pub fn require_details(
    on_chain: &OnChain,
    check: &'static str,
    what: &str,
    report: &mut Report,
) -> Option<Details> {
    let details = on_chain.sealed()?.details;
    match (details, on_chain.edition()?) {
        (Some(_), _) => {}
        (None, Edition::First | Edition::Second) => report.cannot_tell(
            check,
            format!("the day was sealed through seal-week, which stores no {what}"),
        ),
        (None, Edition::FourFunction) => {
            report.add(check, Verdict::NotOnThisBoard, format!("it stores no {what}"));
        }
    }
    details
}

/// Says whether `manifest` is the text that was sealed. If not, `check` is added as a failure.
pub fn require_sealed_manifest(
    manifest: &str,
    sealed: Details,
    check: &'static str,
    report: &mut Report,
) -> bool {
    let hash = Digest::of(manifest.as_bytes());
    if hash != sealed.manifest {
        let reason =
            format!("the manifest hashes to {hash}, but the contract has {}", sealed.manifest);
        report.fail(check, Blame::File, reason);
    }
    hash == sealed.manifest
}
