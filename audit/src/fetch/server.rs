//! Where the operator's daemon, or a static mirror, keeps each document.

use fairplay_io::Endpoint;
use fairplay_protocol::{Day, Digest, Fingerprint};

use super::error::Unreadable;
use super::origin::Origin;
use super::{bundle, unblock};
use crate::bundle::Head;

/// The auditor is not told which of the two it is, so a bundle is looked for in the places of both.
pub struct Server(Endpoint);

impl Server {
    pub fn new(url: Endpoint) -> Self {
        Self(url)
    }

    pub fn bundle(&self, day: Day) -> Origin {
        let mirrored = ["jsonl", "jsonl.gz"].map(|end| self.url(&format!("days/{day}.{end}")));
        Origin::first_of(self.url(&format!("v1/days/{day}/bundle")), mirrored.into())
    }

    /// The first line of `day`'s bundle.
    pub async fn head(&self, day: Day) -> Result<Head, Unreadable> {
        let origin = self.bundle(day);
        let stream = origin.open().await?;
        let head = unblock(|| bundle::open(stream).map(|(head, _)| head)).await;
        head.map_err(|flaw| origin.unreadable(flaw))
    }

    /// Only a daemon has it.
    pub fn run(&self, fingerprint: Fingerprint) -> Origin {
        Origin::url(self.url(&format!("v1/runs/{fingerprint}")))
    }

    /// Only a daemon has it.
    pub fn proof(&self, fingerprint: Fingerprint) -> Origin {
        Origin::url(self.url(&format!("v1/runs/{fingerprint}/proof")))
    }

    /// Only a daemon has it.
    pub fn commitment(&self, digest: Digest) -> Origin {
        Origin::url(self.url(&format!("v1/commitments/{digest}")))
    }

    /// Only a mirror has it.
    pub fn commitments(&self, day: Day) -> Origin {
        Origin::url(self.url(&format!("days/{day}.commitments.jsonl")))
    }

    fn url(&self, path: &str) -> Endpoint {
        self.0.below(path)
    }
}
