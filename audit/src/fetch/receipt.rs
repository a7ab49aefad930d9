//! The facts of a receipt: where its run is, and where its result.

use fairplay_protocol::results::{Leaderboard, ResultProof};
use fairplay_protocol::{Manifest, Receipt};

use super::error::Error;
use super::origin::Origin;
use super::server::Server;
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
        if documents.results.is_some() && documents.bundle.is_none() && self.server.is_none() {
            return Err(Error::NoManifest);
        }
        let (nodes, contract) = self.inspect().await;
        let on_chain = nodes.on_chain(contract, day).await;
        let signer = self.signer(&nodes, &on_chain, key).await;
        // Where no manifest is sealed, anyone could have made up the one in a file.
        let result_proof =
            result_proof.filter(|_| on_chain.sealed().is_some_and(|it| it.details.is_some()));
        let sealed_manifest = result_proof.as_ref().and_then(|it| on_chain.manifest(&it.manifest));
        let has_results = sealed_manifest.is_some_and(|it| it.results.is_some());
        // The site has a say about a dropped result, which it may have with another arrival time.
        let is_decided = absence.is_some()
            || has_results && result_proof.as_ref().is_some_and(|it| it.absence.is_none())
            || check::is_above_top_score(&on_chain, &receipt);
        let may_follow = documents.is_empty() && !is_decided;
        let server = self.find_server(&nodes, &on_chain.contract, may_follow).await;
        let server = server.as_ref();
        let has_runs =
            documents.proof.is_some() || documents.bundle.is_some() || self.server.is_some();
        let is_from_site = documents.is_empty()
            && absence.is_none()
            && result_proof.is_none()
            && server.is_some_and(Server::is_site);
        let exhibit = match absence {
            Some(absence) => Exhibit::Absence(absence),
            None if on_chain.sealed().is_none() || has_results && !has_runs => Exhibit::NotSought,
            None => self.find_run(fingerprint, &on_chain, documents, server).await?,
        };
        let placing = result_proof.map(|held| Ok(Placing::from(held)));
        let mut facts = ReceiptFacts {
            on_chain,
            receipt,
            signer,
            exhibit,
            placing,
            listing: None,
            is_from_site,
        };
        self.find_placing(&mut facts, documents, server).await?;

        // A daemon that has served the proof is also asked how it lists the run. If the receipt
        // fails already it is not, since it could keep that verdict back by answering slowly.
        if let (Exhibit::Proof(_), None, Some(server)) = (&facts.exhibit, &documents.proof, server)
            && check::receipt(&facts).verdict() != Verdict::Fail
        {
            facts.listing = Some(server.run(fingerprint).json("a run").await.map_err(Unknown::new));
        }
        Ok(self.conclude(check::receipt(&facts)))
    }

    /// By the server's proof, or if that shows nothing, by the whole list.
    async fn find_placing(
        &self,
        facts: &mut ReceiptFacts,
        documents: &Documents,
        server: Option<&Server>,
    ) -> Result<(), Error> {
        if !check::needs_placing(facts) {
            return Ok(());
        }
        let is_dropped = |facts: &ReceiptFacts| check::receipt(facts).dropped_result().is_some();
        let evidence = facts.placing.clone().filter(|_| is_dropped(facts));
        let mut is_shown = false;
        if let (None, Some(server)) = (&documents.results, server)
            && let Ok(proof) =
                server.result_proof(&facts.receipt).json::<ResultProof>("a proof").await
        {
            facts.placing = Some(Ok(proof.into()));
            // Where no manifest is sealed, a proof is as good as the list.
            is_shown = !check::needs_placing(facts)
                || is_dropped(facts)
                || facts.on_chain.sealed().is_some_and(|it| it.details.is_none());
        }
        if !is_shown && let Some(listed) = self.find_in_list(facts, documents, server).await? {
            facts.placing = Some(listed);
        }
        // Evidence stands unless the server can answer it, with the result that it has instead.
        if evidence.is_some() && check::needs_placing(facts) {
            facts.placing = evidence;
        }
        Ok(())
    }

    /// In the auditor's own list, or else in the server's.
    async fn find_in_list(
        &self,
        ReceiptFacts { receipt, exhibit, .. }: &ReceiptFacts,
        documents: &Documents,
        server: Option<&Server>,
    ) -> Result<Option<Fact<Placing>>, Error> {
        let head = match (exhibit.bundle(), &documents.bundle, server) {
            (Some(bundle), ..) => Ok(bundle.head.clone()),
            (None, Some(bundle), _) => bundle.head().await,
            (None, None, Some(server)) => server.bundle(receipt.day).head().await,
            (None, None, None) => return Ok(None),
        };
        let manifest = match head {
            Ok(head) => head.manifest,
            Err(why) => return Ok(Some(Err(why.into()))),
        };
        let parsed = manifest.parse::<Manifest>().ok();
        let leaderboard = parsed.and_then(|it| Leaderboard::of(&receipt.board, &it));
        let list = documents.results.clone().or_else(|| Some(server?.results(receipt.day)));
        let shown = match leaderboard.zip(list) {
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
