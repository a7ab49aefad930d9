//! Where the operator's daemon, or a static mirror, keeps each document.

use fairplay_io::Endpoint;
use fairplay_protocol::{Day, Digest, Fingerprint, Network, Receipt};

use super::Auditor;
use super::download::{Access, is_public_https};
use super::origin::Origin;

/// The auditor is not told which of the two it is, so a list is looked for in the places of both.
pub struct Server {
    url: Endpoint,
    access: Access,
}

impl Auditor {
    /// The server that the auditor named, or else, if it `may_follow` that, the board's `site`.
    pub(super) fn choose_server(&self, site: Option<&str>, may_follow: bool) -> Option<Server> {
        let site = site.and_then(|site| self.followable(site));
        let url = self.server.clone().or(site.clone().filter(|_| may_follow))?;
        // A URL is the same with a slash at its end.
        let is_site = site.is_some_and(|site| site.below("").expose() == url.below("").expose());
        Some(Server { url, access: Access { must_be_secure: is_site, ..self.access.clone() } })
    }

    /// Anyone on the way could forge a reply by plain HTTP, and a hostile board must not be able to
    /// point its auditors at their own machines. A game on regtest is a test on this one.
    pub(super) fn followable(&self, site: &str) -> Option<Endpoint> {
        let is_test = self.bitcoin.settings().network == Network::Regtest;
        site.parse()
            .ok()
            .filter(|url: &Endpoint| is_public_https(url) || is_test && url.is_loopback())
    }
}

impl Server {
    /// Whether it is the site that the board names, so that the operator answers for its replies.
    pub fn is_site(&self) -> bool {
        self.access.must_be_secure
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
        self.only(route.with_query(fields.into_iter().chain(player)))
    }

    /// Only a daemon has it.
    pub fn run(&self, fingerprint: Fingerprint) -> Origin {
        self.only(self.url(&format!("v1/runs/{fingerprint}")))
    }

    /// Only a daemon has it.
    pub fn proof(&self, fingerprint: Fingerprint) -> Origin {
        self.only(self.url(&format!("v1/runs/{fingerprint}/proof")))
    }

    /// Only a daemon has it.
    pub fn commitment(&self, digest: Digest) -> Origin {
        self.only(self.url(&format!("v1/commitments/{digest}")))
    }

    pub fn commitments(&self, day: Day) -> Origin {
        self.list(&format!("v1/days/{day}/commitments.jsonl"), &format!("days/{day}.commitments"))
    }

    pub fn engine(&self, hash: Digest) -> Origin {
        let mirrored = vec![self.url(&format!("engines/{hash}"))];
        Origin::first_of(self.url(&format!("v1/engines/{hash}")), mirrored, self.access.clone())
    }

    fn list(&self, route: &str, stem: &str) -> Origin {
        let mirrored = ["jsonl", "jsonl.gz"].map(|end| self.url(&format!("{stem}.{end}")));
        Origin::first_of(self.url(route), mirrored.into(), self.access.clone())
    }

    fn only(&self, url: Endpoint) -> Origin {
        Origin::first_of(url, Vec::new(), self.access.clone())
    }

    fn url(&self, path: &str) -> Endpoint {
        self.url.below(path)
    }
}
