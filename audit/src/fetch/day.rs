//! The facts of a day.

use fairplay_io::unblock;
use fairplay_protocol::Day;
use fairplay_protocol::results::Leaderboard;
use fairplay_protocol::terms::Reading;

use super::cross_check::CrossCheck;
use super::error::Error;
use super::origin::Origin;
use super::runs::Replayer;
use super::{Auditor, Documents};
use crate::facts::{DayFacts, FirstBlock, ResultFacts, RunningTotals, Unknown, not_looked_up};
use crate::results::RunningResults;
use crate::{Report, check};

impl Auditor {
    /// Checks a day's terms, block, seed, runs, results and seal. Without a bundle or a server, only
    /// what the chains show is checked, and a pass says nothing about the runs.
    pub async fn day(&self, day: Day, documents: &Documents) -> Result<Report, Error> {
        let origin = documents.bundle.clone().or_else(|| Some(self.server.as_ref()?.bundle(day)));
        if origin.is_none() && self.engine.is_some() {
            return Err(Error::NoRuns);
        }
        if origin.is_none() && documents.results.is_some() {
            return Err(Error::NoManifest);
        }
        let (nodes, on_chain) = self.on_chain(day).await;
        let terms = nodes.terms(&on_chain.contract, day).await;

        let list = self.results_of(day, documents);
        let counts_players =
            check::fixed_terms(&terms, day).is_some_and(|terms| terms.first_run_only);
        let mut cross_check = list.is_some().then(|| CrossCheck::new(counts_players));
        let mut replayer = self.engine.as_ref().map(Replayer::new);
        let mut bundle = None;
        if let Some(origin) = &origin {
            let totals = RunningTotals::default();
            let read = self.read_bundle(
                origin,
                &on_chain,
                totals,
                replayer.as_mut(),
                cross_check.as_mut(),
            );
            bundle = Some(read.await?);
        }
        let mut facts = DayFacts {
            profile: not_looked_up(),
            on_chain,
            terms,
            trusted_salts: self.salts,
            bundle,
            results: None,
            replays: replayer.map(|replayer| replayer.replays),
            rules: self.bitcoin.settings().rules(),
            first_block: not_looked_up(),
            at_claimed_height: not_looked_up(),
            best_run: not_looked_up(),
            has_receipt_key: not_looked_up(),
        };
        let board = &facts.on_chain.contract.board;
        let leaderboard = facts.sealed_manifest().and_then(|it| Leaderboard::of(board, &it));
        if let (Some(list), Some(leaderboard)) = (&list, leaderboard) {
            facts.results = Some(self.look_up_results(list, leaderboard, cross_check).await?);
        }
        self.look_up_anchor(&mut facts).await;
        if let Some(seal) =
            facts.on_chain.sealed().filter(|_| facts.on_chain.contract.has_details())
        {
            if seal.details.is_some() && seal.summary.entries > 0 {
                facts.best_run = nodes.best_run(day).await;
            }
            facts.has_receipt_key = nodes.has_receipt_key().await;
        }
        facts.profile = nodes.profile(&facts.on_chain.contract).await;
        Ok(check::day(&facts))
    }

    async fn look_up_results(
        &self,
        list: &Origin,
        leaderboard: Leaderboard,
        cross_check: Option<CrossCheck>,
    ) -> Result<ResultFacts, Error> {
        let read = self.read_results(list, RunningResults::new(leaderboard), cross_check).await?;
        let (list, cross_check) = match read {
            Ok((totals, cross_check)) => (Ok(totals), cross_check),
            Err(flaw) => (Err(flaw), None),
        };
        let compare = || match cross_check {
            Some(mut cross_check) => (cross_check.repeat(), cross_check.disagreement()),
            None => (not_looked_up(), not_looked_up()),
        };
        let (repeat, disagreement) = unblock(compare).await;
        Ok(ResultFacts { list, disagreement, repeat })
    }

    async fn look_up_anchor(&self, facts: &mut DayFacts) {
        let day = facts.on_chain.day;
        let claimed = facts.claimed_anchor();
        // With its terms, the block of a day that is still running gives its seed.
        let is_running = |it: &Reading| it.announcement.is_some() && it.as_of >= day.start();
        if claimed.is_none() && !facts.terms.as_ref().is_ok_and(is_running) {
            return;
        }
        let found = self.bitcoin.require_anchor(day).await;
        let is_another =
            |(_, hash): &(_, _)| found.as_ref().is_ok_and(|it| it.value.anchor.hash != *hash);
        let other = claimed.filter(is_another);
        facts.first_block = found
            .map(|found| FirstBlock { evidence: found.value, sources: found.sources })
            .map_err(Unknown::new);
        if let (Some((height, _)), None) = (other, facts.own_bundle()) {
            facts.at_claimed_height = self.header_at(height).await;
        }
    }
}
