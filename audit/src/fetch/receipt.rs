//! The facts of a receipt: where its run is, and where its result.

use fairplay_protocol::results::{Leaderboard, ResultProof};
use fairplay_protocol::{Manifest, Receipt};

use super::error::{Error, Kind};
use super::origin::Origin;
use super::{Auditor, Documents};
use crate::facts::{Exhibit, Fact, Placing, ReceiptFacts, Shown, Unknown};
use crate::results::RunningResults;
use crate::{HeldReceipt, Report, Verdict, check};

impl Origin {
    /// Reads a receipt, a reply that one came in, or a file that shows that one was not honoured.
    pub async fn read_receipt(&self) -> Result<HeldReceipt, Error> {
        Ok(self.json("a receipt").await?)
    }
}

impl Auditor {
    /// Checks that a receipt is the operator's, and that its promise was kept. If it was not, the
    /// report has the evidence, of a [dropped run](Report::dropped_run) or a
    /// [dropped result](Report::dropped_result).
    pub async fn receipt(&self, held: HeldReceipt, documents: &Documents) -> Result<Report, Error> {
        let HeldReceipt { receipt, absence, result_proof } = held;
        let Receipt { day, fingerprint, key, .. } = receipt;
        let has_runs =
            documents.proof.is_some() || documents.bundle.is_some() || self.server.is_some();
        if documents.results.is_some() && documents.bundle.is_none() && self.server.is_none() {
            return Err(Error::NoManifest);
        }
        let (nodes, on_chain) = self.on_chain(day).await;
        let signer = self.signer(&nodes, &on_chain, key).await;
        // Where no manifest is sealed, anyone could have made up the one in a file.
        let result_proof =
            result_proof.filter(|_| on_chain.sealed().is_some_and(|it| it.details.is_some()));
        let sealed_manifest = result_proof.as_ref().and_then(|it| on_chain.manifest(&it.manifest));
        let speaks_for_itself = sealed_manifest.is_some_and(|it| it.results.is_some()) && !has_runs;
        let exhibit = match absence {
            Some(absence) => Exhibit::Absence(absence),
            None if on_chain.sealed().is_none() || speaks_for_itself => Exhibit::NotSought,
            None => self.find_run(fingerprint, &on_chain, documents).await?,
        };
        let terms = nodes.terms(&on_chain.contract, day).await;
        let placing = result_proof.map(|held| Ok(Placing::from(held)));
        let mut facts =
            ReceiptFacts { on_chain, receipt, terms, signer, exhibit, placing, listing: None };

        if check::needs_placing(&facts)
            && let Some(found) = self.find_placing(&facts, documents).await?
        {
            let is_proven = check::receipt(&facts).dropped_result().is_some();
            let held = facts.placing.replace(found);
            // Evidence stands unless the server can answer it, with the result that it has instead.
            if is_proven && check::needs_placing(&facts) {
                facts.placing = held;
            }
        }
        // A daemon that has served the proof is also asked how it lists the run. If the receipt
        // fails already it is not, since it could keep that verdict back by answering slowly.
        if let (Exhibit::Proof(_), None, Some(server)) =
            (&facts.exhibit, &documents.proof, &self.server)
            && check::receipt(&facts).verdict() != Verdict::Fail
        {
            facts.listing = Some(server.run(fingerprint).json("a run").await.map_err(Unknown::new));
        }
        Ok(check::receipt(&facts))
    }

    /// By the auditor's own list, or else by the server's proof, or else by the server's list.
    async fn find_placing(
        &self,
        ReceiptFacts { receipt, exhibit, .. }: &ReceiptFacts,
        documents: &Documents,
    ) -> Result<Option<Fact<Placing>>, Error> {
        if let (None, Some(server)) = (&documents.results, &self.server) {
            match server.result_proof(receipt).json::<ResultProof>("a proof of a place").await {
                Ok(proof) => return Ok(Some(Ok(proof.into()))),
                // It is a mirror, or the day has no results.
                Err(why) if why.kind == Kind::NotFound => {}
                Err(why) => return Ok(Some(Err(Unknown::new(why)))),
            }
        }
        let head = match (exhibit.bundle(), &documents.bundle, &self.server) {
            (Some(bundle), ..) => Ok(bundle.head.clone()),
            (None, Some(bundle), _) => bundle.head().await,
            (None, None, Some(server)) => server.bundle(receipt.day).head().await,
            (None, None, None) => return Ok(None),
        };
        let manifest = match head {
            Ok(head) => head.manifest,
            Err(why) => return Ok(Some(Err(Unknown::new(why)))),
        };
        let parsed = manifest.parse::<Manifest>().ok();
        let leaderboard = parsed.and_then(|it| Leaderboard::of(&receipt.board, &it));
        let shown = match leaderboard.zip(self.results_of(receipt.day, documents)) {
            Some((leaderboard, list)) => {
                let results = RunningResults::new(leaderboard).seeking(receipt.result());
                let read = self.read_results(&list, results, None).await?;
                Shown::List(read.map(|(totals, _)| totals).into())
            }
            None => Shown::Nothing,
        };
        Ok(Some(Ok(Placing { manifest, shown })))
    }
}
