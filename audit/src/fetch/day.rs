//! The facts of a day.

use fairplay_protocol::Day;
use fairplay_protocol::board::Edition;

use super::error::Error;
use super::runs::Replayer;
use super::{Auditor, Documents};
use crate::facts::{DayFacts, FirstBlock, RunningTotals, Unknown, not_looked_up};
use crate::{Report, check};

impl Auditor {
    /// Checks a day's block, seed, runs and seal. Without a bundle or a server, only what the
    /// chains show is checked, and a pass says nothing about the runs.
    pub async fn day(&self, day: Day, documents: &Documents) -> Result<Report, Error> {
        let origin = documents.bundle.clone().or_else(|| Some(self.server.as_ref()?.bundle(day)));
        if origin.is_none() && self.engine.is_some() {
            return Err(Error::NoRuns);
        }
        let (nodes, on_chain) = self.on_chain(day).await;

        let mut replayer = self.engine.as_ref().map(Replayer::new);
        let mut bundle = None;
        if let Some(origin) = &origin {
            let totals = RunningTotals::default();
            bundle = Some(self.read_bundle(origin, &on_chain, totals, replayer.as_mut()).await?);
        }
        let mut facts = DayFacts {
            on_chain,
            bundle,
            replays: replayer.map(|replayer| replayer.replays),
            rules: self.bitcoin.settings().rules(),
            first_block: not_looked_up(),
            at_claimed_height: not_looked_up(),
            best_run: not_looked_up(),
            has_receipt_key: not_looked_up(),
        };
        self.look_up_anchor(&mut facts).await;
        if let (Some(Edition::Full), Some(seal)) =
            (facts.on_chain.edition(), facts.on_chain.sealed())
        {
            if seal.details.is_some() && seal.summary.entries > 0 {
                facts.best_run = nodes.best_run(day).await;
            }
            facts.has_receipt_key = nodes.has_receipt_key().await;
        }
        Ok(check::day(&facts))
    }

    async fn look_up_anchor(&self, facts: &mut DayFacts) {
        let Some((height, hash)) = facts.claimed_anchor() else { return };
        let found = self.bitcoin.require_anchor(facts.on_chain.day).await;
        let is_another = found.as_ref().is_ok_and(|found| found.value.anchor.hash != hash);
        facts.first_block = found
            .map(|found| FirstBlock { evidence: found.value, sources: found.sources })
            .map_err(Unknown::new);
        if is_another && facts.own_bundle().is_none() {
            facts.at_claimed_height = self.header_at(height).await;
        }
    }
}
