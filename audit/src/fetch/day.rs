//! The facts of a day.

use fairplay_io::unblock;
use fairplay_protocol::Day;
use fairplay_protocol::results::Leaderboard;
use fairplay_protocol::terms::Reading;

use super::cross_check::CrossCheck;
use super::error::Error;
use super::origin::Origin;
use super::runs::Replayer;
use super::server::Server;
use super::{Auditor, Copies, Documents};
use crate::facts::{DayFacts, FirstBlock, ResultFacts, RunningTotals, Unknown, not_looked_up};
use crate::results::RunningResults;
use crate::{Report, check};

impl Auditor {
    /// Checks a day's terms, block, seed, runs, results, duels and seal. Without a bundle, a server
    /// or a site, only what the chains show is checked, and a pass says nothing about the runs.
    pub async fn day(&self, day: Day, documents: &Documents) -> Result<Report, Error> {
        self.day_with_copies(day, documents, None).await
    }

    pub(super) async fn day_with_copies(
        &self,
        day: Day,
        documents: &Documents,
        copies: Option<&Copies>,
    ) -> Result<Report, Error> {
        if documents.bundle.is_none() && self.server.is_none() {
            documents.results.as_ref().map_or(Ok(()), |_| Err(Error::NoManifest))?;
            documents.commitments.as_ref().map_or(Ok(()), |_| Err(Error::NoManifestForDuels))?;
        }
        let (nodes, contract) = self.inspect().await;
        let profile = nodes.profile(&contract).await;
        let site = profile.as_ref().ok().and_then(|profile| profile.site.as_deref());
        let server = self.choose_server(site, documents.is_empty());
        let find = |held: &Option<Origin>, served: fn(&Server, Day) -> Origin, copy| {
            held.clone().or_else(|| Some(served(server.as_ref()?, day).copied_to(copy)))
        };
        let origin =
            find(&documents.bundle, Server::bundle, copies.and_then(|it| it.bundle.as_ref()));
        let list =
            find(&documents.results, Server::results, copies.and_then(|it| it.results.as_ref()));
        let duels = find(
            &documents.commitments,
            Server::commitments,
            copies.and_then(|it| it.commitments.as_ref()),
        );
        let is_site_known = contract.edition.is_ok() && (profile.is_ok() || !contract.has_terms());
        if origin.is_none() && self.engine.is_some() && is_site_known && copies.is_none() {
            return Err(Error::NoRuns);
        }
        let on_chain = nodes.on_chain(contract, day).await;
        let counts_players =
            check::fixed_terms(&on_chain.terms, day).is_some_and(|terms| terms.first_run_only);
        let mut cross_check = list.is_some().then(|| CrossCheck::new(counts_players));
        let mut replayer = self.engine.as_ref().map(Replayer::new);
        let mut bundle = None;
        // A day that is not sealed has nothing to hold its files to, so a watcher reads only Stacks.
        let is_worth_reading = copies.is_none() || on_chain.sealed().is_some();
        if let Some(origin) = origin.as_ref().filter(|_| is_worth_reading) {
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
            profile,
            on_chain,
            is_from_site: documents.is_empty() && server.as_ref().is_some_and(Server::is_site),
            trusted_salts: self.salts,
            bundle,
            results: None,
            duels: None,
            replays: replayer.map(|replayer| replayer.replays),
            rules: self.bitcoin.settings().rules(),
            first_block: not_looked_up(),
            at_claimed_height: not_looked_up(),
            best_run: not_looked_up(),
            receipt_keys: not_looked_up(),
        };
        let board = &facts.on_chain.contract.board;
        let leaderboard = facts.sealed_manifest().and_then(|it| Leaderboard::of(board, &it));
        if let (Some(list), Some(leaderboard)) = (&list, leaderboard) {
            facts.results = Some(self.look_up_results(list, leaderboard, cross_check).await?);
        }
        let manifest = facts.sealed_manifest().filter(|it| it.commitments > 0);
        if let Some((list, manifest)) = duels.zip(manifest) {
            facts.duels =
                Some(self.look_up_duels(&list, &facts.on_chain, manifest.commitments).await?);
        }
        if is_worth_reading {
            self.look_up_anchor(&mut facts).await;
        }
        if let Some(seal) =
            facts.on_chain.sealed().filter(|_| facts.on_chain.contract.has_details())
        {
            if seal.details.is_some() && seal.summary.entries > 0 {
                facts.best_run = nodes.best_run(day).await;
            }
            facts.receipt_keys = nodes.receipt_keys(day).await;
        }
        Ok(self.conclude(check::day(&facts)))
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
        if claimed.is_none() && !facts.on_chain.terms.as_ref().is_ok_and(is_running) {
            return;
        }
        let found = self.bitcoin.require_anchor(day).await;
        let is_another =
            |(_, hash): &(_, _)| found.as_ref().is_ok_and(|it| it.value.anchor.hash != *hash);
        let other = claimed.filter(is_another);
        facts.first_block = found
            .map(|found| FirstBlock { evidence: found.value, sources: found.sources })
            .map_err(Unknown::new);
        if let Some((height, _)) = other {
            facts.at_claimed_height = self.header_at(height).await;
        }
    }
}
