//! Everything about one day: its terms, its block, its seed, its runs, its results and its seal.

use std::fmt::Display;

use fairplay_protocol::board::{Details, SealedDay};
use fairplay_protocol::{Fingerprint, Manifest};

use super::anchor::{check_anchor, check_headers};
use super::board::{check_seal, require_details, require_sealed_manifest};
use super::bundle::{require_bundle, require_totals};
use super::game::note_profile;
use super::replay::{check_engine, check_replays};
use super::results::{check_results, note_notices};
use super::seed::{check_seed, note_seed};
use super::terms::check_terms;
use crate::bundle::Head;
use crate::facts::{Bundle, DayFacts, Totals};
use crate::report::{Report, Verdict, grouped};

/// Checks a day. Without a bundle, only what the chains show is checked.
pub fn day(facts: &DayFacts) -> Report {
    let on_chain = &facts.on_chain;
    let mut report = check_seal(on_chain);
    if let Ok(profile) = &facts.profile {
        note_profile(profile, &mut report);
    }
    if on_chain.edition().is_some() {
        check_terms(facts, &mut report);
    }
    let details = require_details(on_chain, "sealed-anchor", "anchor", &mut report);
    match &facts.bundle {
        Some(bundle) => {
            if let Some(bundle) = require_bundle(bundle, on_chain.day, &mut report) {
                check_bundle(facts, bundle, details, &mut report);
            }
        }
        None => report.add(
            "bundle",
            Verdict::NotChecked,
            "the seed, the manifest, the runs and the results need --bundle or --server",
        ),
    }
    if facts.own_bundle().is_none() {
        note_seed(facts, &mut report);
    }
    check_anchor(facts, &mut report);
    if let Some(seal) = on_chain.sealed() {
        require_details(on_chain, "sealed-manifest", "manifest", &mut report);
        check_best_run(facts, seal, &mut report);
        check_receipt_key(facts, &mut report);
    }
    report
}

fn check_bundle(facts: &DayFacts, bundle: &Bundle, details: Option<Details>, report: &mut Report) {
    let head = &bundle.head;
    if let Some(details) = details {
        check_sealed_anchor(head, details, report);
    }
    check_manifest(head, details, report);
    check_seed(facts, head, report);
    if let Some(replays) = &facts.replays {
        check_engine(bundle, replays, report);
    }
    match require_totals(bundle, report) {
        Some(totals) => check_totals(totals, head, facts.on_chain.sealed(), report),
        None => report.cannot_tell("root", "the runs could not be added up"),
    }
    check_results(facts, bundle, report);
    note_notices(bundle, report);
    check_replays(bundle, facts.replays.as_ref(), report);
    check_headers(head, &facts.rules, report);
}

fn check_sealed_anchor(head: &Head, sealed: Details, report: &mut Report) {
    let anchor = head.open.anchor;
    let Details { anchor_height, anchor_hash, .. } = sealed;
    let in_bundle = grouped(anchor.height.get());
    if (anchor.height, anchor.hash) == (anchor_height, anchor_hash) {
        let reason = format!("the bundle and the contract name block {in_bundle}, {anchor_hash}");
        report.pass("sealed-anchor", reason);
    } else {
        report.fail(
            "sealed-anchor",
            format!(
                "the bundle names block {in_bundle} ({}), but the contract has {} ({anchor_hash})",
                anchor.hash,
                grouped(anchor_height.get())
            ),
        );
    }
}

fn check_manifest(head: &Head, sealed: Option<Details>, report: &mut Report) {
    let game = &head.open.game;
    match head.manifest.parse::<Manifest>() {
        Err(why) => report.fail("manifest", format!("the bundle's manifest cannot be read: {why}")),
        Ok(manifest) if manifest.day != head.day => {
            report.fail("manifest", format!("the bundle has the manifest of {}", manifest.day));
        }
        Ok(manifest) if manifest.game != *game => {
            report.fail(
                "manifest",
                "the bundle's game id, salts or engine differ from its manifest's",
            );
        }
        Ok(_) => report.pass(
            "manifest",
            format!(
                "the game is {}, with seed salt {:#010x} and dice salt {:#010x}",
                game.id, game.salts.seed_salt, game.salts.dice_salt
            ),
        ),
    }
    if let Some(sealed) = sealed
        && require_sealed_manifest(&head.manifest, sealed, "sealed-manifest", report)
    {
        let reason = format!("the manifest has the sealed hash {}", sealed.manifest);
        report.pass("sealed-manifest", reason);
    }
}

/// Compares what the runs add up to with the seal, and with the bundle's first line.
fn check_totals(totals: &Totals, head: &Head, seal: Option<SealedDay>, report: &mut Report) {
    let found = totals.summary;
    let sealed = seal.map(|seal| seal.summary);
    let whole = found.entries - totals.bare - totals.withheld;
    if whole > 0 {
        let whole = grouped(whole);
        let reason =
            format!("the fingerprint of each whole run follows from its fields ({whole} of them)");
        report.pass("runs", reason);
    }
    let bare = grouped(totals.bare);
    match head.open.game.engine {
        _ if totals.bare == 0 => {}
        None => report.note(
            "bare-runs",
            format!("{bare} runs are only a fingerprint, so no text vouches for their scores"),
        ),
        Some(_) => report.fail(
            "bare-runs",
            format!("the day names a replay engine, but {bare} runs have no taps to replay"),
        ),
    }
    report.pass("order", "the leaves are sorted and distinct");
    Total { found: found.root, sealed: sealed.map(|seal| seal.root), claimed: head.root }.compare(
        "root",
        |root| format!("the root {root}"),
        report,
    );
    Total {
        found: found.entries,
        sealed: sealed.map(|seal| seal.entries),
        claimed: head.open.entries,
    }
    .compare("entries", |count| format!("a count of {}", grouped(count)), report);
    let claimed = head.open.top_score.get();
    Total { found: found.top_score, sealed: sealed.map(|seal| seal.top_score), claimed }.compare(
        "top-score",
        |score| format!("a top score of {}", grouped(score)),
        report,
    );
    if let Some(named) = head.open.best.filter(|named| Some(*named) != totals.best) {
        let reason = format!("the bundle's first line names {named}, which is not its best run");
        report.fail("best-run", reason);
    }
}

/// One value as the runs give it, as the contract has it, and as the bundle's first line claims it.
struct Total<T> {
    found: T,
    sealed: Option<T>,
    claimed: T,
}

impl<T: PartialEq + Copy> Total<T> {
    fn compare<D: Display>(self, check: &'static str, show: impl Fn(T) -> D, report: &mut Report) {
        let Self { found, sealed, claimed } = self;
        let gives = format!("the runs give {}", show(found));
        match sealed {
            Some(sealed) if sealed != found => {
                report.fail(check, format!("{gives}, but the contract has {}", show(sealed)));
            }
            _ if claimed != found => {
                let claimed = show(claimed);
                report
                    .fail(check, format!("{gives}, but the bundle's first line claims {claimed}"));
            }
            Some(_) => report.pass(check, format!("{gives}, as sealed")),
            None => report.cannot_tell(check, format!("{gives}, with no seal to compare it with")),
        }
    }
}

/// The contract has checked that the best run's text is under the root, and nothing else about it.
fn check_best_run(facts: &DayFacts, seal: SealedDay, report: &mut Report) {
    let Some(details) = seal.details.filter(|_| seal.summary.entries > 0) else { return };
    let text = match &facts.best_run {
        Ok(Some(text)) => text,
        Ok(None) => {
            return report.note("best-run", "the seal does not carry one, which is allowed");
        }
        Err(why) => return report.cannot_tell("best-run", why),
    };
    let fingerprint = Fingerprint::of(text);
    let top_score = seal.summary.top_score;
    let sealed = [
        facts.on_chain.day.to_string(),
        details.anchor_height.to_string(),
        details.anchor_hash.to_string(),
    ];
    let totals = facts.own_bundle().and_then(|bundle| bundle.totals.as_ref().ok());
    let text = String::from_utf8_lossy(text);
    let (verdict, finding) = match text.split('|').collect::<Vec<_>>()[..] {
        [_, day, height, hash, _, _, _, _, _, _] if sealed != [day, height, hash] => {
            (Verdict::Fail, "is not of the sealed day and block".into())
        }
        [_, _, _, _, _, _, _, score, _, _] if score != top_score.to_string() => {
            (Verdict::Fail, format!("scores {score:.20}, but the sealed top score is {top_score}"))
        }
        [_, _, _, _, _, _, _, _, _, _] => match totals.map(|totals| totals.best) {
            None => (Verdict::Pass, "has the sealed top score, day and block".into()),
            Some(best) if best == Some(fingerprint) => {
                (Verdict::Pass, "is the bundle's best".into())
            }
            Some(_) => (Verdict::Fail, "is not the bundle's best".into()),
        },
        _ => (Verdict::Fail, "is not a run's ten fields".into()),
    };
    report.add("best-run", verdict, format!("the run on chain, {fingerprint}, {finding}"));
}

/// The first key covers all days before it, and each later key takes over from the one before.
/// So if the board has any key at all, some key covers this day.
fn check_receipt_key(facts: &DayFacts, report: &mut Report) {
    match &facts.has_receipt_key {
        _ if !facts.on_chain.contract.has_details() => {
            report.add("receipt-key", Verdict::NotOnThisBoard, "it stores no receipt key");
        }
        Ok(true) => report.pass(
            "receipt-key",
            "a registered key covers the day, so its receipts bind the operator",
        ),
        Ok(false) => report.note(
            "receipt-key",
            "none is registered, so no receipt can be held against the operator",
        ),
        Err(why) => report.cannot_tell("receipt-key", why),
    }
}
