//! The facts of a commitment.

use fairplay_io::unblock;
use fairplay_protocol::commitment::Terms;
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::tree::Absence;
use fairplay_protocol::{Day, Digest};

use super::board::AllNodes;
use super::duels::{LONGEST_RECORD, Leaves, build_tree};
use super::error::{Error, Kind, Unreadable};
use super::list::List;
use super::origin::Origin;
use super::server::Server;
use super::{Auditor, Documents};
use crate::facts::{CommitmentFacts, Contract, Fact, Listed, Unknown, not_looked_up};
use crate::paths::LeafSearch;
use crate::results::ListFlaw;
use crate::{HeldCommitment, Report, check};

/// A hostile list may be endless, and a record is sought before its day's manifest is known.
const LONGEST_SEARCH: u64 = 10_000_000;

impl Origin {
    /// Reads a commitment's record, its receipt alone, or a file that shows that it was dropped.
    pub async fn read_commitment(&self) -> Result<HeldCommitment, Error> {
        Ok(self.json("a commitment").await?)
    }
}

/// Where the operator's side of a commitment is looked for.
struct Sources<'a> {
    documents: &'a Documents,
    server: Option<Server>,
}

impl Sources<'_> {
    fn list(&self, day: Day) -> Option<Origin> {
        self.documents.commitments.clone().or_else(|| Some(self.server.as_ref()?.commitments(day)))
    }
}

impl Auditor {
    /// Rebuilds a duel's dice, and checks its commitment. What a server or a list says of it now is
    /// checked against `held` too. If it was dropped, the report has the
    /// [evidence](Report::dropped_commitment).
    pub async fn commitment(
        &self,
        held: HeldCommitment,
        documents: &Documents,
    ) -> Result<Report, Error> {
        let record = &held.record;
        let Terms { digest, day, .. } = record.receipt.terms;
        let (nodes, contract) = self.inspect().await;
        let is_complete = record.secret.is_some() && record.proof.is_some();
        let server =
            self.find_server(&nodes, &contract, documents.is_empty() && !is_complete).await;
        let sources = Sources { documents, server };
        let served = match self.find_record(&sources, digest, Some(day)).await {
            Err(Error::NoServer) => None,
            Err(Error::Unreadable(why)) => Some(Err(why.into_unknown()?)),
            found => Some(Ok(found?)),
        };
        self.check_commitment(&nodes, contract, held, served, &sources).await
    }

    /// As [`Auditor::commitment`], with the record that the server has. A mirror needs the `day`.
    pub async fn served_commitment(
        &self,
        digest: Digest,
        day: Option<Day>,
        documents: &Documents,
    ) -> Result<Report, Error> {
        let (nodes, contract) = self.inspect().await;
        let server = self.find_server(&nodes, &contract, documents.is_empty()).await;
        let sources = Sources { documents, server };
        let record =
            self.find_record(&sources, digest, day).await?.ok_or(Error::Unlisted(digest))?;
        self.check_commitment(&nodes, contract, record.into(), None, &sources).await
    }

    async fn check_commitment(
        &self,
        nodes: &AllNodes,
        contract: Contract,
        HeldCommitment { record, absence }: HeldCommitment,
        served: Option<Fact<Option<CommitmentRecord>>>,
        sources: &Sources<'_>,
    ) -> Result<Report, Error> {
        let Terms { day, tip_height, height, .. } = record.receipt.terms;
        let on_chain = nodes.on_chain(contract, day).await;
        let evidence = absence.zip(record.manifest.clone());
        let mut facts = CommitmentFacts {
            signer: self.signer(nodes, &on_chain, record.receipt.key).await,
            on_chain,
            is_from_site: sources.documents.is_empty()
                && evidence.is_none()
                && sources.server.as_ref().is_some_and(Server::is_site),
            record,
            served,
            listed: evidence
                .map(|(absence, manifest)| Ok(Listed { manifest, position: Err(absence) })),
            rules: self.bitcoin.settings().rules(),
            tip: not_looked_up(),
            best_chain: not_looked_up(),
        };
        if facts.listed.is_none() && check::needs_list(&facts) {
            facts.listed = self.find_position(&facts, sources).await?;
        }
        if let Some(height) = height {
            facts.best_chain = self.chain_around(height).await;
            if facts.record.receipt.player_digests.is_empty() {
                facts.tip = self.header_at(tip_height).await;
            }
        }
        Ok(self.conclude(check::commitment(&facts)))
    }

    /// Asks the server as a daemon, and then looks through the day's list, as a mirror needs.
    async fn find_record(
        &self,
        sources: &Sources<'_>,
        digest: Digest,
        day: Option<Day>,
    ) -> Result<Option<CommitmentRecord>, Error> {
        if let (None, Some(server)) = (&sources.documents.commitments, &sources.server) {
            match (server.commitment(digest).json::<CommitmentRecord>("a commitment").await, day) {
                (Ok(record), _) if record.receipt.terms.digest == digest => {
                    return Ok(Some(record));
                }
                (_, Some(_)) => {}
                (Ok(_), None) => {
                    return Err(unavailable("the server answered with another commitment"));
                }
                (Err(why), None) if why.kind != Kind::NotFound => return Err(why.into()),
                (Err(why), None) => return Err(why.with_hint("; a mirror needs --day").into()),
            }
        }
        let list = sources.documents.commitments.clone().or_else(|| sources.list(day?));
        match self
            .read_list(
                &list.ok_or(Error::NoServer)?,
                RecordSearch { digest, lines: 0, members: None, found: None },
            )
            .await?
        {
            Ok(search) => Ok(search.found),
            // A day without commitments has no list. Whether it should have is for the seal to say.
            Err(ListFlaw::Unavailable(why)) if why.is_refusal() => Ok(None),
            Err(flaw) => Err(unavailable(flaw)),
        }
    }

    /// Adds up the day's list, to prove that the commitment is in the sealed tree or that it is not.
    async fn find_position(
        &self,
        facts: &CommitmentFacts,
        sources: &Sources<'_>,
    ) -> Result<Option<Fact<Listed>>, Error> {
        let CommitmentFacts { on_chain, record, .. } = facts;
        let day = on_chain.day;
        let bundle =
            sources.documents.bundle.clone().or_else(|| Some(sources.server.as_ref()?.bundle(day)));
        let text =
            match (record.manifest.clone().filter(|it| on_chain.manifest(it).is_some()), bundle) {
                (Some(text), _) => text,
                (None, Some(bundle)) => match bundle.head().await {
                    Ok(head) => head.manifest,
                    Err(why) => return Ok(Some(Err(why.into_unknown()?))),
                },
                (None, None) if sources.documents.commitments.is_some() => {
                    return Err(Error::NoManifestForDuels);
                }
                (None, None) => return Ok(None),
            };
        // An empty tree needs no list. Nor does a false manifest, which the check will name.
        let Some(manifest) = on_chain.manifest(&text).filter(|it| it.commitments > 0) else {
            return Ok(Some(Ok(Listed { manifest: text, position: Err(Absence::default()) })));
        };
        let Some(list) = sources.list(day) else { return Ok(None) };
        let leaves = Leaves::new(manifest.commitments);
        let Leaves { pile, count, expected } = match self.read_list(&list, leaves).await? {
            Ok(leaves) => leaves,
            Err(ListFlaw::Unavailable(why)) => return Ok(Some(Err(why))),
            Err(flaw) => return Ok(Some(Err(Unknown::refused(flaw)))),
        };
        let mut search = LeafSearch::new(record.receipt.leaf());
        let find = move || match build_tree(pile, |leaf, tiles| _ = search.see(leaf, tiles))? {
            (root, tiles) if root == manifest.commitments_root => {
                Ok(Listed { manifest: text, position: search.finish(tiles, count) })
            }
            _ if count < expected => Err(Unknown::new("the list of commitments stops early")),
            _ => Err(Unknown::refused("the list of commitments is not the sealed one")),
        };
        Ok(Some(unblock(find).await))
    }
}

fn unavailable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Unreadable::new(Kind::Unavailable, None, cause).into()
}

struct RecordSearch {
    digest: Digest,
    lines: u64,
    /// The members of its group. A large group has them on its first line alone.
    members: Option<Vec<Digest>>,
    found: Option<CommitmentRecord>,
}

impl List for RecordSearch {
    type Line = CommitmentRecord;
    const NAME: &str = "commitments";
    const TASK: &str = "Finding the duel";
    const LONGEST_LINE: usize = LONGEST_RECORD;

    fn push(&mut self, _: u64, mut record: CommitmentRecord) -> Result<(), ListFlaw> {
        if self.lines == LONGEST_SEARCH {
            return Err(Unknown::new("the list goes on beyond ten million commitments").into());
        }
        self.lines += 1;
        if record.receipt.terms.digest == self.digest {
            record.members = record.members.or(self.members.take());
            self.found = Some(record);
        } else if record.members.as_ref().is_some_and(|members| members.contains(&self.digest)) {
            self.members = record.members;
        }
        Ok(())
    }

    fn progress(&self) -> (u64, u64) {
        (self.lines, 0)
    }

    fn is_done(&self) -> bool {
        self.found.is_some()
    }
}
