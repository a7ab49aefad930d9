//! `audit receipt`: whether the operator kept a signed promise, and the evidence if not.

use std::path::PathBuf;

use fairplay_protocol::{Label, Receipt, Score};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};

use super::inclusion::{Gap, Place};
use super::report::{Report, grouped};
use super::run::{Witness, locate};
use super::signer::Promise;
use super::{Auditor, Origin};
use crate::durable::{self, Access};
use crate::input;

const FORMAT: &str = "fairplay-dropped/v1";

/// A receipt alone, the reply that it came in, or the evidence of a dropped run.
#[derive(Debug, Serialize)]
pub struct Claim {
    pub receipt: Receipt,
    #[serde(flatten)]
    pub gap: Option<Gap>,
}

impl<'de> Deserialize<'de> for Claim {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        let gap = match file.get("format") {
            None => None,
            Some(format) if format == FORMAT => Some(part::<_, D::Error>(&file)?),
            Some(_) => return Err(D::Error::custom(format_args!("format: expected {FORMAT}"))),
        };
        Ok(Self { receipt: part::<_, D::Error>(file.get("receipt").unwrap_or(&file))?, gap })
    }
}

/// Reads part of a document, and names the field that is at fault.
pub(super) fn part<T: DeserializeOwned, E: Error>(value: &serde_json::Value) -> Result<T, E> {
    input::json_object(&value.to_string()).map_err(E::custom)
}

/// What a receipt says of its run beyond the fingerprint.
#[derive(PartialEq, Deserialize)]
struct Listing {
    score: Score,
    player: Option<Label>,
}

impl Auditor {
    /// If the run was dropped, the evidence goes to `evidence_file`.
    pub async fn receipt(
        &self,
        claim: Claim,
        proof: Option<Origin>,
        bundle: Option<Origin>,
        evidence_file: Option<PathBuf>,
    ) -> anyhow::Result<Report> {
        let Claim { receipt, gap } = claim;
        let Receipt { day, fingerprint, score, key, .. } = receipt;
        let (mut report, ledger, record) = self.begin(day).await;
        report.state("fingerprint", fingerprint);
        report.state("dropped", false);
        let promise = Promise { board: &receipt.board, day, key, is_signed: receipt.is_signed() };
        let binds = self.binds(promise, ledger.as_ref(), record.is_some(), &mut report).await;
        let Some(sealed) = record.map(|record| record.summary) else { return Ok(report) };

        let is_evidence = gap.is_some();
        let from_server = !is_evidence && proof.is_none() && bundle.is_none();
        let witness = match gap {
            Some(gap) => Witness::Gap(gap),
            None => self.witness(fingerprint, Some(day), proof, bundle).await?,
        };
        match locate(fingerprint, day, sealed, witness, &mut report).await? {
            Some((Place::Absent(gap), _)) if binds => {
                report.fail(
                    "inclusion",
                    format!(
                        "the operator dropped this run: {fingerprint} is not in the sealed tree"
                    ),
                );
                report.state("dropped", true);
                if !is_evidence || evidence_file.is_some() {
                    let path = evidence_file.unwrap_or_else(|| {
                        format!("dropped-{day}-{}.json", &fingerprint.to_string()[..16]).into()
                    });
                    write_evidence(&Claim { receipt, gap: Some(gap) }, path, &mut report);
                }
            }
            Some((Place::Absent(_), _)) => report.cannot_tell(
                "inclusion",
                "the run is not in the sealed tree, but this receipt does not show that it should \
                 be",
            ),
            Some((Place::Present(_), _)) if binds && score.get() > sealed.top_score => {
                let (score, top) = (grouped(score.get()), grouped(sealed.top_score));
                report.fail(
                    "score",
                    format!(
                        "the receipt is for a score of {score}, but the sealed top score is {top}"
                    ),
                );
            }
            Some((Place::Present(_), run)) if binds => {
                let listed = match (run, self.server.as_ref().filter(|_| from_server)) {
                    (Some(run), _) => Ok(Listing { score: run.score, player: run.player }),
                    (None, Some(server)) => {
                        server.at(&[&format!("v1/runs/{fingerprint}")]).json("a run").await
                    }
                    (None, None) => return Ok(report),
                };
                match listed {
                    Ok(listed) => check_listing(&receipt, &listed, &mut report),
                    Err(why) => report.cannot_tell("score", why),
                }
            }
            _ => {}
        }
        Ok(report)
    }
}

/// A player, and a bare run's score, are not under the root: only the receipt binds them.
fn check_listing(receipt: &Receipt, listed: &Listing, report: &mut Report) {
    let promised = Listing {
        score: receipt.score,
        player: receipt.player.clone().filter(|id| !id.as_str().is_empty()),
    };
    let show = |Listing { score, player }: &Listing| match player {
        Some(player) => format!("a score of {} by {player}", grouped(score.get())),
        None => format!("a score of {}", grouped(score.get())),
    };
    report.judge(
        "score",
        match promised == *listed {
            true => Ok(format!("the operator lists it with {}, as the receipt says", show(listed))),
            false => Err(format!(
                "the receipt is for {}, but the operator lists {}",
                show(&promised),
                show(listed)
            )),
        },
    );
}

fn write_evidence(claim: &Claim, path: PathBuf, report: &mut Report) {
    #[derive(Serialize)]
    struct Evidence<'a> {
        format: &'a str,
        #[serde(flatten)]
        claim: &'a Claim,
    }
    let written = durable::replace(&path, Access::Everyone, |file| {
        serde_json::to_writer_pretty(&mut *file, &Evidence { format: FORMAT, claim })?;
        writeln!(file)
    });
    let name = path.display();
    match written {
        Ok(()) => {
            report.note(
                "evidence",
                format!("anyone can confirm this with `fairplay audit receipt {name}`"),
            );
            report.state("evidence", name.to_string());
        }
        Err(error) => report.note(
            "evidence",
            format!("cannot write {name}: {error}; choose another place with --evidence"),
        ),
    }
}
