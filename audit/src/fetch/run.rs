//! The facts of a run.

use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Fingerprint};
use serde::Deserialize;

use super::error::{Error, Kind, Unreadable};
use super::origin::Origin;
use super::{Auditor, Documents};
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
        let (day, offer) = match (day, self.find_offer(fingerprint, day, documents).await?) {
            (Some(day), offer)
            | (None, offer @ Offer::Proof(ServedProof { day: Some(day), .. })) => (day, offer),
            (None, Offer::Withheld(why)) if self.server.is_some() => {
                return Err(Error::NoProof { cause: why });
            }
            (None, _) => return Err(Error::NoDay),
        };
        let (_, on_chain) = self.on_chain(day).await;
        let exhibit = self.exhibit(offer, fingerprint, &on_chain).await?;
        Ok(check::run(&RunFacts { on_chain, fingerprint, exhibit }))
    }

    /// What there is to show where a run of a known day is.
    pub(super) async fn find_run(
        &self,
        fingerprint: Fingerprint,
        on_chain: &OnChain,
        documents: &Documents,
    ) -> Result<Exhibit, Error> {
        let offer = self.find_offer(fingerprint, Some(on_chain.day), documents).await?;
        self.exhibit(offer, fingerprint, on_chain).await
    }

    /// The auditor's own proof or bundle, or else what the server has.
    async fn find_offer(
        &self,
        fingerprint: Fingerprint,
        day: Option<Day>,
        documents: &Documents,
    ) -> Result<Offer, Error> {
        let proof = match (&documents.proof, &documents.bundle, &self.server) {
            (Some(proof), ..) => proof.json("a proof").await,
            (None, Some(bundle), _) => return Ok(Offer::Bundle(bundle.clone())),
            (None, None, Some(server)) => {
                match (server.proof(fingerprint).json("a proof").await, day) {
                    // A mirror has no proofs, and only the whole day can show that a run is missing.
                    (Err(why), Some(day)) if why.kind == Kind::NotFound => {
                        return Ok(Offer::Bundle(server.bundle(day)));
                    }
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

    async fn exhibit(
        &self,
        offer: Offer,
        fingerprint: Fingerprint,
        on_chain: &OnChain,
    ) -> Result<Exhibit, Error> {
        Ok(match offer {
            _ if on_chain.sealed().is_none_or(|seal| seal.summary.entries == 0) => {
                Exhibit::NotSought
            }
            Offer::Proof(served) => Exhibit::Proof(served.proof),
            Offer::Bundle(origin) => {
                let totals = RunningTotals::seeking(fingerprint);
                Exhibit::Bundle(
                    self.read_bundle(&origin, on_chain, totals, None, None).await?.into(),
                )
            }
            Offer::Withheld(why) => Exhibit::Missing(Unknown::new(why)),
            Offer::Nothing => {
                Exhibit::Missing(Unknown::new("not checked: give --proof, --bundle or --server"))
            }
        })
    }
}
