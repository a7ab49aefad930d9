//! `audit run`: whether one fingerprint is under its day's sealed root.

use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Fingerprint, Run};
use serde::Deserialize;

use super::inclusion::{Adder, Gap, Place};
use super::report::{Report, grouped};
use super::{Auditor, Origin, Unreadable, tally};
use crate::day::Summary;
use crate::exit::Usage;

/// A proof as the daemon serves it. Its `root` is only the operator's word, so it is not read.
#[derive(Debug, Deserialize)]
pub struct ServedProof {
    day: Option<Day>,
    #[serde(flatten)]
    pub proof: Proof,
}

/// What shows where a fingerprint is.
pub enum Witness {
    Proof(ServedProof),
    Bundle(Origin),
    Gap(Gap),
    /// There is none, for this reason.
    Missing(String),
}

impl Auditor {
    pub async fn run(
        &self,
        fingerprint: Fingerprint,
        day: Option<Day>,
        proof: Option<Origin>,
        bundle: Option<Origin>,
    ) -> anyhow::Result<Report> {
        let witness = self.witness(fingerprint, day, proof, bundle).await?;
        let day = match (day, &witness) {
            (Some(day), _) | (None, &Witness::Proof(ServedProof { day: Some(day), .. })) => day,
            (None, Witness::Missing(why)) if self.server.is_some() => {
                return Err(Unreadable::NotFound(format!(
                    "{why}; with --day, the day's bundle is searched"
                ))
                .fatal());
            }
            _ => {
                return Err(Usage(
                    "give --server, a --proof that names its day, or --bundle with --day".into(),
                )
                .into());
            }
        };
        let (mut report, _, record) = self.begin(day).await;
        report.state("fingerprint", fingerprint);
        if let Some(record) = record
            && let Some((Place::Absent(_), _)) =
                locate(fingerprint, day, record.summary, witness, &mut report).await?
        {
            report
                .fail("inclusion", format!("{fingerprint} is not among the sealed runs of {day}"));
        }
        Ok(report)
    }

    /// The given proof or bundle, or else what the server has.
    pub(super) async fn witness(
        &self,
        fingerprint: Fingerprint,
        day: Option<Day>,
        proof: Option<Origin>,
        bundle: Option<Origin>,
    ) -> Result<Witness, Usage> {
        let served = match (proof, bundle, &self.server) {
            (Some(proof), ..) => proof.json("a proof").await,
            (_, Some(bundle), _) => return Ok(Witness::Bundle(bundle)),
            (.., Some(server)) => match (
                server.at(&[&format!("v1/runs/{fingerprint}/proof")]).json("a proof").await,
                day,
            ) {
                // A mirror has no proofs, and only the whole day can show that a run is missing.
                (Err(Unreadable::NotFound(_)), Some(day)) => {
                    return Ok(Witness::Bundle(server.bundle(day)));
                }
                (served, _) => served,
            },
            _ => {
                return Ok(Witness::Missing(
                    "not checked: give --proof, --bundle or --server".into(),
                ));
            }
        };
        served.map(Witness::Proof).or_else(|why| why.reason().map(Witness::Missing))
    }
}

/// Where the sealed tree has `fingerprint`, and its run if the witness shows that.
///
/// A check is added in every case but a proven absence, whose meaning is the caller's to say.
pub async fn locate(
    fingerprint: Fingerprint,
    day: Day,
    sealed: Summary,
    witness: Witness,
    report: &mut Report,
) -> Result<Option<(Place, Option<Run>)>, Usage> {
    let Summary { root, entries, .. } = sealed;
    let (place, run) = match witness {
        _ if entries == 0 => (Place::Absent(Gap::default()), None),
        Witness::Proof(ServedProof { proof, .. }) => (Place::Present(proof), None),
        Witness::Gap(gap) => (Place::Absent(gap), None),
        Witness::Missing(why) => {
            report.cannot_tell("inclusion", why);
            return Ok(None);
        }
        Witness::Bundle(origin) => {
            let Some((_, runs)) = tally::open(&origin, day, report).await? else { return Ok(None) };
            let Some(sum) =
                tally::add_up(runs, Adder::seeking(fingerprint), entries, None, report).await
            else {
                return Ok(None);
            };
            let Some(place) =
                sum.place.filter(|_| (sum.summary.root, sum.summary.entries) == (root, entries))
            else {
                report.fail(
                    "bundle",
                    format!("its runs give {}, but the contract has {sealed}", sum.summary),
                );
                return Ok(None);
            };
            (place, sum.run)
        }
    };
    match &place {
        Place::Present(proof) if proof.verify(fingerprint, root, entries) => {
            report.pass(
                "inclusion",
                format!(
                    "{fingerprint} is leaf {} of {} under the sealed root",
                    grouped(proof.index + 1),
                    grouped(entries)
                ),
            );
        }
        Place::Present(_) => {
            report.fail(
                "inclusion",
                format!(
                    "the proof does not lead from {fingerprint} to the sealed root {root} of {} \
                     runs",
                    grouped(entries)
                ),
            );
            return Ok(None);
        }
        Place::Absent(gap) if gap.excludes(fingerprint, root, entries) => {}
        Place::Absent(_) => {
            report.cannot_tell(
                "inclusion",
                "this file proves nothing: its leaves are not the run's two neighbours in the \
                 sealed tree",
            );
            return Ok(None);
        }
    }
    Ok(Some((place, run)))
}
