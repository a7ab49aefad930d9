//! The contract, as all of the auditor's nodes show it.

use fairplay_io::board::{self, Nodes, Reader, Unusable};
use fairplay_io::joined;
use fairplay_protocol::board::{Edition, Profile, SealedDay};
use fairplay_protocol::terms::Reading;
use fairplay_protocol::{Day, PublicKey};
use futures_util::future::join_all;

use super::Auditor;
use crate::facts::{Contract, Fact, OnChain, Signer, Unknown, not_looked_up};
use crate::report::grouped;

const DISAGREEMENT: &str = "the Stacks nodes give different answers";

/// The auditor's nodes that can be used. Each question goes to all of them.
pub struct AllNodes(Vec<Reader>);

impl AllNodes {
    /// Reaches the nodes, and reads what kind of contract they have.
    pub async fn inspect(nodes: &Nodes) -> (Self, Contract) {
        let mut readers = Vec::new();
        let mut failures = Vec::new();
        for reached in join_all((0..nodes.count()).map(|position| nodes.reader_at(position))).await
        {
            match reached {
                Ok(reader) => readers.push(reader),
                Err(why) => failures.push(why),
            }
        }
        let all = Self(readers);
        let edition = if all.0.is_empty() {
            Err(Unknown::new(board::Unknown::NoNode(failures)))
        } else {
            all.edition(nodes).await
        };
        let has_our_source = match edition {
            Ok(edition) if edition.has_details() => {
                let source = all.ask(Reader::source).await;
                source.map(|source| source.is_some_and(|source| board::is_ours(&source)))
            }
            _ => not_looked_up(),
        };
        let board = nodes.settings().board();
        let contract = Contract { board, edition, has_our_source, tip_height: all.tip_height() };
        (all, contract)
    }

    async fn edition(&self, nodes: &Nodes) -> Fact<Edition> {
        let found = self.ask(|reader| async {
            Ok(Some(reader.edition().await?).filter(|found| *found != Err(Unusable::NotDeployed)))
        });
        let contract = nodes.contract();
        match found.await? {
            Some(Ok(edition)) => Ok(edition),
            Some(Err(_)) => Err(Unknown::new(format_args!("{contract} is not a board"))),
            None => Err(Unknown::new(format_args!(
                "{contract} is not deployed on {}, as of Stacks block {}",
                nodes.network(),
                grouped(self.tip_height())
            ))),
        }
    }

    pub async fn seal(&self, edition: Edition, day: Day) -> Fact<Option<SealedDay>> {
        self.ask(|reader| reader.sealed_day(edition, day)).await
    }

    /// Terms can change until their cut-off, so only the nodes that are past it must agree.
    pub async fn terms(&self, contract: &Contract, day: Day) -> Fact<Reading> {
        if !contract.has_terms() {
            return not_looked_up();
        }
        let replies = join_all(self.0.iter().map(|reader| reader.terms(day))).await;
        let readings = || replies.iter().flatten();
        let Some(newest) = readings().max_by_key(|reading| reading.as_of) else {
            let failures: Vec<_> =
                replies.iter().filter_map(|reply| reply.as_ref().err()).collect();
            return Err(Unknown::new(joined(&failures)));
        };
        if readings().any(|other| other.is_fixed(day) && other.announcement != newest.announcement)
        {
            return Err(Unknown::new(DISAGREEMENT));
        }
        Ok(newest.clone())
    }

    /// It can change at any time and decides no verdict, so one node is asked: the furthest.
    pub async fn profile(&self, contract: &Contract) -> Fact<Profile> {
        let furthest = self.0.iter().max_by_key(|reader| reader.info.tip_height);
        match furthest.filter(|_| contract.has_terms()) {
            Some(reader) => reader.profile().await.map_err(Unknown::new),
            None => not_looked_up(),
        }
    }

    pub async fn best_run(&self, day: Day) -> Fact<Option<Vec<u8>>> {
        self.ask(|reader| reader.best_run(day)).await
    }

    pub async fn has_receipt_key(&self) -> Fact<bool> {
        let first =
            self.ask(|reader| async { Ok(reader.registered_key(0).await?.map(|first| first.key)) });
        Ok(first.await?.is_some())
    }

    async fn key_covers(&self, key: PublicKey, day: Day) -> Fact<bool> {
        let covers =
            self.ask(|reader| async move { Ok(reader.key_covers(key, day).await?.then_some(())) });
        Ok(covers.await?.is_some())
    }

    fn tip_height(&self) -> u64 {
        self.0.iter().map(|reader| reader.info.tip_height).max().unwrap_or_default()
    }

    /// Asks every node about something that never changes once it is on chain.
    ///
    /// The nodes that have it must give the same value. That it is not there is believed only of a
    /// node at the highest tip, since any other may not have seen it yet.
    async fn ask<'a, T: PartialEq, F>(
        &'a self,
        question: impl Fn(&'a Reader) -> F,
    ) -> Fact<Option<T>>
    where
        F: Future<Output = Result<Option<T>, board::Unknown>>,
    {
        let replies = join_all(self.0.iter().map(question)).await;
        let mut answers = Vec::new();
        let mut failures = Vec::new();
        for (reader, reply) in self.0.iter().zip(replies) {
            match reply {
                Ok(None) if reader.info.tip_height < self.tip_height() => {
                    failures.push(format!("{}: is behind another node", reader.node.name()));
                }
                Ok(answer) => answers.push(answer),
                Err(why) => failures.push(why.to_string()),
            }
        }
        if answers.is_empty() {
            return Err(Unknown::new(joined(&failures)));
        }
        let mut values = answers.into_iter().flatten();
        let first = values.next();
        if values.any(|other| Some(&other) != first.as_ref()) {
            return Err(Unknown::new(DISAGREEMENT));
        }
        Ok(first)
    }
}

impl Auditor {
    /// The contract and `day`'s seal, with the nodes for any further question.
    pub(super) async fn on_chain(&self, day: Day) -> (AllNodes, OnChain) {
        let (nodes, contract) = AllNodes::inspect(&self.nodes).await;
        let seal = match contract.edition {
            Ok(edition) => nodes.seal(edition, day).await,
            Err(_) => not_looked_up(),
        };
        (nodes, OnChain { contract, day, seal })
    }

    /// Whether `key` signs for the operator on that day.
    pub(super) async fn signer(
        &self,
        nodes: &AllNodes,
        on_chain: &OnChain,
        key: PublicKey,
    ) -> Signer {
        let mut signer = Signer {
            is_registered: not_looked_up(),
            has_receipt_key: not_looked_up(),
            trusted_keys: self.receipt_keys.clone(),
        };
        if on_chain.contract.has_details() {
            signer.is_registered = nodes.key_covers(key, on_chain.day).await;
        }
        if signer.is_registered == Ok(false) {
            signer.has_receipt_key = nodes.has_receipt_key().await;
        }
        signer
    }
}
