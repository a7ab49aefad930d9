//! Everything about one day: its terms, its block, its seed, its runs, its results and its seal.

use std::fmt::Display;

use fairplay_protocol::board::{Details, SealedDay};
use fairplay_protocol::{Digest, Fingerprint, Manifest};

use super::anchor::{check_anchor, check_headers};
use super::answers::check_answers;
use super::board::{check_seal, require_details, require_sealed_manifest};
use super::bundle::{require_bundle, require_totals};
use super::duels::check_duels;
use super::game::note_profile;
use super::replay::{check_engine, check_replays, name_engine};
use super::results::{check_results, first_missing_run, note_notices};
use super::seed::{check_seed, note_seed};
use super::signer::check_receipt_keys;
use super::terms::check_terms;
use crate::bundle::Head;
use crate::facts::{Bundle, DayFacts, Totals};
use crate::report::{Blame, Report, Verdict, grouped};

/// Checks a day. Without a bundle, only what the chains show is checked.
pub fn day(facts: &DayFacts) -> Report {
    let on_chain = &facts.on_chain;
    let mut report = check_seal(on_chain);
    match &facts.profile {
        Ok(profile) => note_profile(profile, &mut report),
        // The board's site is then not known, and its documents may have gone unchecked.
        Err(why) if on_chain.contract.has_terms() => report.unread("game", why),
        Err(_) => {}
    }
    if on_chain.edition().is_some() {
        check_terms(facts, &mut report);
    }
    name_engine(facts, &mut report);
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
        check_receipt_keys(facts, &mut report);
    }
    if facts.is_from_site {
        // The engine is the auditor's file, and none of the site's.
        check_answers(on_chain, |check| !["engine", "replay"].contains(&check), &mut report);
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
    let sealed = facts.on_chain.sealed().map(|seal| seal.summary);
    match require_totals(bundle, sealed, first_missing_run(facts), report) {
        Some(totals) => check_totals(facts, totals, head, report),
        None => report.cannot_tell("root", "the runs could not be added up"),
    }
    check_results(facts, bundle, report);
    note_notices(bundle, report);
    check_duels(facts, report);
    check_replays(facts, bundle, report);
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
            Blame::File,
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
    let is_sealed = sealed.is_some_and(|it| it.manifest == Digest::of(head.manifest.as_bytes()));
    let blame = Blame::operator_if(is_sealed);
    match head.manifest.parse::<Manifest>() {
        Err(why) => {
            report.fail("manifest", blame, format!("the bundle's manifest cannot be read: {why}"))
        }
        Ok(manifest) if manifest.day != head.day => {
            report.fail(
                "manifest",
                blame,
                format!("the bundle has the manifest of {}", manifest.day),
            );
        }
        Ok(manifest) if manifest.game != *game => {
            report.fail(
                "manifest",
                Blame::File,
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
fn check_totals(facts: &DayFacts, totals: &Totals, head: &Head, report: &mut Report) {
    let found = totals.summary;
    let sealed = facts.on_chain.sealed().map(|seal| seal.summary);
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
        // Anyone can strip a run of its taps.
        Some(_) => report.fail(
            "bare-runs",
            Blame::File,
            format!("the day names a replay engine, but {bare} runs have no taps to replay"),
        ),
    }
    report.pass("order", "the leaves are sorted and distinct");
    let root =
        Total { found: found.root, sealed: sealed.map(|seal| seal.root), claimed: head.root };
    root.compare("root", |root| format!("the root {root}"), Blame::File, report);

    let claimed = head.open.entries;
    let entries = Total { found: found.entries, sealed: sealed.map(|seal| seal.entries), claimed };
    let blame = Blame::operator_if(facts.sealed_runs().is_some());
    entries.compare("entries", |count| format!("a count of {}", grouped(count)), blame, report);

    let claimed = head.open.top_score.get();
    let top = Total { found: found.top_score, sealed: sealed.map(|seal| seal.top_score), claimed };
    let blame = Blame::operator_if(facts.has_sealed_scores());
    top.compare("top-score", |score| format!("a top score of {}", grouped(score)), blame, report);
    if let Some(named) = head.open.best.filter(|named| Some(*named) != totals.best) {
        let reason = format!("the bundle's first line names {named}, which is not its best run");
        report.fail("best-run", Blame::File, reason);
    }
}

/// One value as the runs give it, as the contract has it, and as the bundle's first line claims it.
struct Total<T> {
    found: T,
    sealed: Option<T>,
    claimed: T,
}

impl<T: PartialEq + Copy> Total<T> {
    /// `blame` is for a difference from the seal.
    fn compare<D: Display>(
        self,
        check: &'static str,
        show: impl Fn(T) -> D,
        blame: Blame,
        report: &mut Report,
    ) {
        let Self { found, sealed, claimed } = self;
        let gives = format!("the runs give {}", show(found));
        match sealed {
            Some(sealed) if sealed != found => {
                report.fail(
                    check,
                    blame,
                    format!("{gives}, but the contract has {}", show(sealed)),
                );
            }
            _ if claimed != found => {
                let claimed = show(claimed);
                report.fail(
                    check,
                    Blame::File,
                    format!("{gives}, but the bundle's first line claims {claimed}"),
                );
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
            return report.remark("best-run", "the seal does not carry one, which is allowed");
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
    let text = String::from_utf8_lossy(text);
    let (blame, finding) = match text.split('|').collect::<Vec<_>>()[..] {
        [_, day, height, hash, _, _, _, _, _, _] if sealed != [day, height, hash] => {
            (Some(Blame::Operator), "is not of the sealed day and block".into())
        }
        [_, _, _, _, _, _, _, score, _, _] if score != top_score.to_string() => (
            Some(Blame::Operator),
            format!("scores {score:.20}, but the sealed top score is {top_score}"),
        ),
        [_, _, _, _, _, _, _, _, _, _] => match facts.sealed_runs().map(|runs| runs.best) {
            None => (None, "has the sealed top score, day and block".into()),
            Some(best) if best == Some(fingerprint) => (None, "is the bundle's best".into()),
            Some(_) => (
                Some(Blame::operator_if(facts.has_sealed_scores())),
                "is not the bundle's best".into(),
            ),
        },
        _ => (Some(Blame::Operator), "is not a run's ten fields".into()),
    };
    let reason = format!("the run on chain, {fingerprint}, {finding}");
    match blame {
        Some(blame) => report.fail("best-run", blame, reason),
        None => report.pass("best-run", reason),
    }
}
