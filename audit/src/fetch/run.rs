//! The facts of a run.

use fairplay_protocol::board::Summary;
use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Fingerprint};
use serde::Deserialize;

use super::error::{Error, Kind, Unreadable};
use super::origin::Origin;
use super::server::Server;
use super::{Auditor, Documents};
use crate::bundle::Flaw;
use crate::facts::{Exhibit, OnChain, RunFacts, RunningTotals, Unknown};
use crate::{Report, check};

/// A proof as the daemon serves it. Its `root` is only the operator's word, so it is not read.
#[derive(Debug, Deserialize)]
pub struct ServedProof {
    day: Option<Day>,
    #[serde(flatten)]
    pub proof: Proof,
}

/// What there is to show where a run is. A bundle is large, so it is not read until it is needed.
enum Offer {
    Proof(ServedProof),
    Bundle(Origin),
    /// A server was asked for a proof, and gave none.
    Withheld(Unreadable),
    Nothing,
}

impl Auditor {
    /// Checks that a fingerprint is under its day's sealed root. `day` may be left out where a
    /// proof names it.
    pub async fn run(
        &self,
        fingerprint: Fingerprint,
        day: Option<Day>,
        documents: &Documents,
    ) -> Result<Report, Error> {
        let (nodes, contract) = self.inspect().await;
        let server = self.find_server(&nodes, &contract, documents.is_empty()).await;
        let server = server.as_ref();
        let (day, offer) = match (day, find_offer(fingerprint, day, documents, server).await?) {
            (Some(day), offer)
            | (None, offer @ Offer::Proof(ServedProof { day: Some(day), .. })) => (day, offer),
            (None, Offer::Withheld(why)) if server.is_some() => {
                return Err(Error::NoProof { cause: why });
            }
            (None, _) => return Err(Error::NoDay),
        };
        let on_chain = nodes.on_chain(contract, day).await;
        let exhibit = self.exhibit(offer, fingerprint, &on_chain, documents, server).await?;
        let is_from_site = documents.is_empty() && server.is_some_and(Server::is_site);
        Ok(self.conclude(check::run(&RunFacts { on_chain, fingerprint, exhibit, is_from_site })))
    }

    /// What there is to show where a run of a known day is.
    pub(super) async fn find_run(
        &self,
        fingerprint: Fingerprint,
        on_chain: &OnChain,
        documents: &Documents,
        server: Option<&Server>,
    ) -> Result<Exhibit, Error> {
        let offer = find_offer(fingerprint, Some(on_chain.day), documents, server).await?;
        self.exhibit(offer, fingerprint, on_chain, documents, server).await
    }

    async fn exhibit(
        &self,
        offer: Offer,
        fingerprint: Fingerprint,
        on_chain: &OnChain,
        documents: &Documents,
        server: Option<&Server>,
    ) -> Result<Exhibit, Error> {
        let Some(Summary { root, entries: entries @ 1.., .. }) =
            on_chain.sealed().map(|seal| seal.summary)
        else {
            return Ok(Exhibit::NotSought);
        };
        let search = async |origin: Origin| {
            let totals = RunningTotals::seeking(fingerprint);
            let bundle = self.read_bundle(&origin, on_chain, totals, None, None).await?;
            Ok::<_, Error>(Exhibit::Bundle(bundle.into()))
        };
        Ok(match (offer, server.filter(|_| documents.proof.is_none())) {
            // A bad proof must not keep the bundle from showing that the run was dropped.
            (Offer::Proof(served), Some(server))
                if !served.proof.verify(fingerprint, root, entries) =>
            {
                let exhibit = search(server.bundle(on_chain.day)).await?;
                // It may be a good proof of another day, so it counts only if the bundle is refused.
                let is_refused = matches!(&exhibit, Exhibit::Bundle(it) if matches!(&**it, Err(Flaw::Unavailable(why)) if why.is_refusal()));
                if is_refused { Exhibit::Proof(served.proof) } else { exhibit }
            }
            (Offer::Proof(served), _) => Exhibit::Proof(served.proof),
            (Offer::Bundle(origin), _) => search(origin).await?,
            (Offer::Withheld(why), _) => Exhibit::Missing(why.into()),
            (Offer::Nothing, _) => {
                Exhibit::Missing(Unknown::new("not checked: give --proof, --bundle or --server"))
            }
        })
    }
}

/// The auditor's own proof or bundle, or else what the server has.
async fn find_offer(
    fingerprint: Fingerprint,
    day: Option<Day>,
    documents: &Documents,
    server: Option<&Server>,
) -> Result<Offer, Error> {
    let proof = match (&documents.proof, &documents.bundle, server) {
        (Some(proof), ..) => proof.json("a proof").await,
        (None, Some(bundle), _) => return Ok(Offer::Bundle(bundle.clone())),
        (None, None, Some(server)) => {
            match (server.proof(fingerprint).json("a proof").await, day) {
                // A mirror has no proofs, and only the whole day can show that a run is missing.
                (Err(_), Some(day)) => return Ok(Offer::Bundle(server.bundle(day))),
                (served, _) => served,
            }
        }
        (None, None, None) => return Ok(Offer::Nothing),
    };
    match proof {
        Ok(proof) => Ok(Offer::Proof(proof)),
        Err(why) if why.kind == Kind::Local => Err(why.into()),
        Err(why) => Ok(Offer::Withheld(why)),
    }
}
