//! Whether one fingerprint is under its day's sealed root.

use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::Absence;
use fairplay_protocol::{Day, Fingerprint};
use serde_json::json;

use super::answers::check_answers;
use super::board::check_seal;
use super::bundle::{require_bundle, require_totals};
use crate::bundle::Flaw;
use crate::facts::{Bundle, Exhibit, Listing, OnChain, Position, RunFacts};
use crate::report::{Blame, Report, Verdict, grouped};

/// Checks that a run is among its day's sealed runs.
pub fn run(RunFacts { on_chain, fingerprint, exhibit, is_from_site }: &RunFacts) -> Report {
    let mut report = check_seal(on_chain);
    report.set_field("fingerprint", json!(fingerprint));
    let inclusion = check_inclusion(on_chain, *fingerprint, exhibit, &mut report);
    if *is_from_site {
        check_answers(on_chain, |_| true, &mut report);
    }
    // Without a receipt, nothing shows that the operator ever had this run.
    if let Inclusion::Absent(_) = inclusion {
        let day = on_chain.day;
        report.fail(
            "inclusion",
            Blame::File,
            format!("{fingerprint} is not among the sealed runs of {day}"),
        );
    }
    report
}

/// What an exhibit proves about a fingerprint.
pub enum Inclusion<'a> {
    /// It is under the sealed root. A bundle also shows how its run is listed.
    Present(Option<&'a Listing>),
    Absent(Absence),
    /// The day is not known to be sealed, or the exhibit proves nothing.
    Unproven,
}

/// Holds the exhibit to the sealed root, and adds a check that says what came of that. For a
/// proven absence it adds none, because the caller knows whether that is a fault.
pub fn check_inclusion<'a>(
    on_chain: &OnChain,
    fingerprint: Fingerprint,
    exhibit: &'a Exhibit,
    report: &mut Report,
) -> Inclusion<'a> {
    let Some(sealed) = on_chain.sealed().map(|seal| seal.summary) else {
        return Inclusion::Unproven;
    };
    let Summary { root, entries, .. } = sealed;
    let check_absence = |absence: &Absence, report: &mut Report| {
        if absence.verify(fingerprint, root, entries) {
            return Inclusion::Absent(absence.clone());
        }
        report.cannot_tell(
            "inclusion",
            "this file proves nothing: its leaves are not the run's two neighbours in the sealed \
             tree",
        );
        Inclusion::Unproven
    };
    let (proof, listing) = match exhibit {
        _ if entries == 0 => return check_absence(&Absence::default(), report),
        Exhibit::Proof(proof) => (proof, None),
        Exhibit::Absence(absence) => return check_absence(absence, report),
        Exhibit::Bundle(bundle) => match position_in(bundle, on_chain.day, sealed, report) {
            Some(Position::Present(proof, listing)) => (proof, Some(listing)),
            Some(Position::Absent(absence)) => return check_absence(absence, report),
            None => return Inclusion::Unproven,
        },
        Exhibit::NotSought => {
            report.add("inclusion", Verdict::NotChecked, "give --proof, --bundle or --server");
            return Inclusion::Unproven;
        }
        Exhibit::Missing(why) => {
            report.lacks("inclusion", why);
            return Inclusion::Unproven;
        }
    };
    let count = grouped(entries);
    if !proof.verify(fingerprint, root, entries) {
        report.fail(
            "inclusion", Blame::File,
            format!("the proof does not lead from {fingerprint} to the sealed root {root} of {count} runs"),
        );
        return Inclusion::Unproven;
    }
    let leaf = grouped(proof.index + 1);
    report.pass(
        "inclusion",
        format!("{fingerprint} is leaf {leaf} of {count} under the sealed root"),
    );
    Inclusion::Present(listing)
}

/// Where the bundle has the fingerprint, if its runs are the sealed ones. If not, a check says so.
fn position_in<'a>(
    bundle: &'a Result<Bundle, Flaw>,
    day: Day,
    sealed: Summary,
    report: &mut Report,
) -> Option<&'a Position> {
    let totals = require_totals(require_bundle(bundle, day, report)?, Some(sealed), None, report)?;
    let found = totals.summary;
    if (found.root, found.entries) != (sealed.root, sealed.entries) {
        report.fail(
            "bundle",
            Blame::operator_if(found.root == sealed.root),
            format!("its runs give {found}, but the contract has {sealed}"),
        );
        return None;
    }
    if totals.position.is_none() {
        report.cannot_tell("inclusion", "the bundle was not searched for this run");
    }
    totals.position.as_ref()
}
