//! Where the operator's daemon, or a static mirror, keeps each document.

use fairplay_io::Endpoint;
use fairplay_protocol::{Day, Digest, Fingerprint, Receipt};

use super::origin::Origin;

/// The auditor is not told which of the two it is, so a list is looked for in the places of both.
pub struct Server(Endpoint);

impl Server {
    pub fn new(url: Endpoint) -> Self {
        Self(url)
    }

    pub fn bundle(&self, day: Day) -> Origin {
        self.list(&format!("v1/days/{day}/bundle"), &format!("days/{day}"))
    }

    pub fn results(&self, day: Day) -> Origin {
        self.list(&format!("v1/days/{day}/results.jsonl"), &format!("days/{day}.results"))
    }

    /// Only a daemon has it.
    pub fn result_proof(&self, receipt: &Receipt) -> Origin {
        let fields = [
            ("fingerprint", receipt.fingerprint.to_string()),
            ("score", receipt.score.to_string()),
            ("received_at", receipt.received_at.get().to_string()),
        ];
        let player = receipt.result().player.map(|player| ("player", player.to_string()));
        let route = self.url(&format!("v1/days/{}/results/proof", receipt.day));
        Origin::url(route.with_query(fields.into_iter().chain(player)))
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

    fn list(&self, route: &str, stem: &str) -> Origin {
        let mirrored = ["jsonl", "jsonl.gz"].map(|end| self.url(&format!("{stem}.{end}")));
        Origin::first_of(self.url(route), mirrored.into())
    }

    fn url(&self, path: &str) -> Endpoint {
        self.0.below(path)
    }
}
