//! Checks an operator's claims against the chains, with no database and no key.
//!
//! Everything that the operator supplies is hostile input. Only the auditor's own nodes and sources
//! are believed, and where they do not answer the verdict is cannot-tell.

#[path = "check/anchor.rs"]
mod anchor;
#[path = "fetch/bundle.rs"]
mod bundle;
#[path = "check/commitment.rs"]
mod commitment;
#[path = "check/day.rs"]
mod day;
#[path = "fetch/download.rs"]
mod download;
#[path = "totals.rs"]
mod inclusion;
#[path = "fetch/board.rs"]
mod ledger;
#[path = "fetch/origin.rs"]
mod origin;
#[path = "check/range.rs"]
mod range;
#[path = "check/receipt.rs"]
mod receipt;
#[path = "check/replay.rs"]
mod replay;
mod report;
#[path = "check/run.rs"]
mod run;
#[path = "check/signer.rs"]
mod signer;
#[path = "fetch/runs.rs"]
mod tally;
#[cfg(test)]
#[path = "fetch/tests.rs"]
mod tests;

use fairplay_protocol::{Day, PublicKey};

use crate::bitcoin::Finder;
use crate::board::{Nodes, Record};
use crate::settings::Settings;
pub use commitment::CommitmentQuery;
use ledger::Ledger;
pub use origin::{Origin, Server, Unreadable};
use report::Report;
pub use report::Verdict;

pub struct Auditor {
    pub settings: Settings,
    /// A daemon or a static mirror, for whatever is not given as a file.
    pub server: Option<Server>,
    /// Stands in for the list that a four-function board lacks.
    pub receipt_keys: Vec<PublicKey>,
    nodes: Nodes,
    bitcoin: Finder,
}

impl Auditor {
    pub fn new(
        settings: Settings,
        server: Option<Server>,
        receipt_keys: Vec<PublicKey>,
    ) -> anyhow::Result<Self> {
        let (nodes, bitcoin) =
            (Nodes::connect(&settings.stacks)?, Finder::connect(&settings.bitcoin)?);
        Ok(Self { settings, server, receipt_keys, nodes, bitcoin })
    }

    /// Starts a report with the checks of the contract and of `day`'s seal.
    async fn begin(&self, day: Day) -> (Report, Option<Ledger>, Option<Record>) {
        let mut report = Report::default();
        report.state("day", day);
        let Some(ledger) = Ledger::open(&self.nodes, &mut report).await else {
            return (report, None, None);
        };
        let record = ledger.seal(day, &mut report).await;
        (report, Some(ledger), record)
    }
}
