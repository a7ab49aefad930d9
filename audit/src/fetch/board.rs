//! The contract, as all of the auditor's nodes show it.

use fairplay_io::board::{self, Nodes, Reader, Unusable};
use fairplay_io::joined;
use fairplay_protocol::board::{Edition, Profile, RegisteredKey, SealedDay};
use fairplay_protocol::terms::Reading;
use fairplay_protocol::{Day, Digest, PublicKey};
use futures_util::future::join_all;

use super::Auditor;
use super::server::Server;
use crate::check;
use crate::facts::{Contract, Fact, MOST_KEYS, OnChain, Signer, Source, Unknown, not_looked_up};
use crate::report::grouped;

/// The auditor's nodes. Each question goes to all of them, and all must answer alike.
///
/// Any one of them may be the operator's. It can claim any height for itself, and can perhaps keep
/// the others from answering. So a node that is down or behind is never outvoted.
pub struct AllNodes(Vec<Reader>);

impl AllNodes {
    async fn edition(&self, nodes: &Nodes) -> Fact<Edition> {
        let contract = nodes.contract();
        self.ask(Reader::edition).await?.map_err(|why| match why {
            Unusable::NotABoard => Unknown::new(format_args!("{contract} is not a board")),
            Unusable::NotDeployed => Unknown::new(format_args!(
                "{contract} is not deployed on {}, as of Stacks block {}",
                nodes.network(),
                grouped(self.tip_height())
            )),
        })
    }

    /// The day's terms, and then its seal.
    pub async fn on_chain(&self, contract: Contract, day: Day) -> OnChain {
        let terms = self.terms(&contract, day).await;
        let Ok(edition) = contract.edition else {
            return OnChain { contract, day, terms, seal: not_looked_up() };
        };
        let mut seal = self.seal(edition, day).await;
        if needs_second_look(&terms, day, &seal) {
            seal = self.seal(edition, day).await;
        }
        OnChain { contract, day, terms, seal }
    }

    pub async fn seal(&self, edition: Edition, day: Day) -> Fact<Option<SealedDay>> {
        self.ask(|reader| reader.sealed_day(edition, day)).await
    }

    /// As of the earliest time that a node gives, so that no one node can bring a deadline forward.
    /// Terms can change until their cut-off, so before that the nodes need not agree.
    pub async fn terms(&self, contract: &Contract, day: Day) -> Fact<Reading> {
        if !contract.has_terms() {
            return not_looked_up();
        }
        let readings = self.hear_all(|reader| reader.terms(day)).await?;
        let oldest = readings.iter().min_by_key(|reading| reading.as_of);
        let is_shared = |it: &&Reading| {
            !it.is_fixed(day) || readings.iter().all(|other| other.announcement == it.announcement)
        };
        oldest.filter(is_shared).cloned().ok_or_else(|| self.disagreement())
    }

    pub async fn profile(&self, contract: &Contract) -> Fact<Profile> {
        if contract.has_terms() { self.ask(Reader::profile).await } else { not_looked_up() }
    }

    pub async fn best_run(&self, day: Day) -> Fact<Option<Vec<u8>>> {
        self.ask(|reader| reader.best_run(day)).await
    }

    pub async fn receipt_keys(&self, day: Day) -> Fact<Vec<RegisteredKey>> {
        self.ask(|reader| reader.keys_of(day, MOST_KEYS + 1)).await
    }

    /// The answer that every node gives.
    pub async fn ask<'a, T: PartialEq, F>(&'a self, question: impl Fn(&'a Reader) -> F) -> Fact<T>
    where
        F: Future<Output = Result<T, board::Unknown>>,
    {
        let mut answers = self.hear_all(question).await?.into_iter();
        let first = answers.next().filter(|first| answers.all(|other| other == *first));
        first.ok_or_else(|| self.disagreement())
    }

    async fn hear_all<'a, T, F>(&'a self, question: impl Fn(&'a Reader) -> F) -> Fact<Vec<T>>
    where
        F: Future<Output = Result<T, board::Unknown>>,
    {
        require_all(join_all(self.0.iter().map(question)).await)
    }

    fn tip_height(&self) -> u64 {
        self.0.iter().map(|reader| reader.info.tip_height).min().unwrap_or_default()
    }

    fn disagreement(&self) -> Unknown {
        let tip =
            |it: &Reader| format!("{} is at block {}", it.node.name(), grouped(it.info.tip_height));
        let tips = joined(&self.0.iter().map(tip).collect::<Vec<_>>());
        Unknown::new(format_args!("the Stacks nodes give different answers ({tips})"))
    }
}

fn require_all<T>(replies: Vec<Result<T, board::Unknown>>) -> Fact<Vec<T>> {
    let failures: Vec<_> = replies.iter().filter_map(|reply| reply.as_ref().err()).collect();
    match failures.len() {
        0 => Ok(replies.into_iter().flatten().collect()),
        count if count == replies.len() => Err(Unknown::new(joined(&failures))),
        _ => {
            Err(Unknown::new(format_args!("every Stacks node must answer; {}", joined(&failures))))
        }
    }
}

/// One URL may stand for several machines, of which one lags. So a missing seal that would accuse
/// the operator is asked for twice.
pub fn needs_second_look(terms: &Fact<Reading>, day: Day, seal: &Fact<Option<SealedDay>>) -> bool {
    *seal == Ok(None) && check::is_overdue(terms, day)
}

impl Auditor {
    /// Reaches the nodes, and reads what kind of contract they have.
    pub(super) async fn inspect(&self) -> (AllNodes, Contract) {
        let reach = (0..self.nodes.count()).map(|position| self.nodes.reader_at(position));
        let (nodes, edition) = match require_all(join_all(reach).await).map(AllNodes) {
            Ok(nodes) => {
                let edition = nodes.edition(&self.nodes).await;
                (nodes, edition)
            }
            Err(why) => (AllNodes(Vec::new()), Err(why)),
        };
        let source = if edition.is_ok() { self.source(&nodes).await } else { not_looked_up() };
        let board = self.nodes.settings().board();
        let contract = Contract { board, edition, source, tip_height: nodes.tip_height() };
        (nodes, contract)
    }

    async fn source(&self, nodes: &AllNodes) -> Fact<Source> {
        let text = nodes.ask(Reader::source).await?;
        let text =
            text.ok_or_else(|| Unknown::new("the nodes do not have the contract's source"))?;
        Ok(match Digest::of(text.as_bytes()) {
            _ if board::is_ours(&text) => Source::Ours,
            hash if self.trusted_sources.contains(&hash) => Source::Trusted(hash),
            hash => Source::Other(hash),
        })
    }

    /// As [`Auditor::choose_server`], for an audit that has not read the board's site.
    pub(super) async fn find_server(
        &self,
        nodes: &AllNodes,
        contract: &Contract,
        may_follow: bool,
    ) -> Option<Server> {
        let mut site = None;
        if contract.has_terms() && (may_follow || self.server.is_some()) {
            // Without the site there is no proof, so nodes that fail here can lead to no pass.
            site = nodes.ask(Reader::site).await.ok().flatten();
        }
        self.choose_server(site.as_deref(), may_follow)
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
            signer.is_registered = nodes.ask(|reader| reader.key_covers(key, on_chain.day)).await;
        }
        if signer.is_registered == Ok(false) {
            let first = nodes.ask(|reader| reader.registered_key(0)).await;
            signer.has_receipt_key = first.map(|first| first.is_some());
        }
        signer
    }
}
