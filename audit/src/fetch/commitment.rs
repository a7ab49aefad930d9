//! The facts of a commitment.

use fairplay_io::text::{LineError, Lines};
use fairplay_io::{Sorter, file, unblock};
use fairplay_protocol::commitment::Terms;
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{Day, Digest, json};
use serde::{Deserialize, Deserializer};

use super::Auditor;
use super::error::{Error, Kind, Unreadable};
use super::origin::{Origin, Stream};
use super::server::Server;
use crate::documents::read_part;
use crate::facts::{CommitmentFacts, Fact, Served, Unknown, not_looked_up};
use crate::{Report, check};

/// Room for a record that lists the members of a full group.
const LONGEST_LINE: usize = 256 << 10;

/// A commitment's record, or its receipt alone.
struct HeldCommitment(CommitmentRecord);

impl<'de> Deserialize<'de> for HeldCommitment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        match file.get("receipt") {
            Some(_) => read_part(&file).map(Self),
            None => read_part(&file).map(CommitmentRecord::new).map(Self),
        }
    }
}

impl Origin {
    /// Reads a commitment's record, or its receipt alone.
    pub async fn read_commitment(&self) -> Result<CommitmentRecord, Error> {
        Ok(self.json::<HeldCommitment>("a commitment").await?.0)
    }
}

impl Auditor {
    /// Rebuilds a duel's dice, and checks its commitment. With a server, what that says now is
    /// checked against `record` too.
    pub async fn commitment(&self, record: CommitmentRecord) -> Result<Report, Error> {
        let Terms { digest, day, .. } = record.receipt.terms;
        let mut served = None;
        if let Some(server) = &self.server {
            served = Some(look_up(server, digest, Some(day)).await.map_err(Unknown::new));
        }
        Ok(self.check_commitment(record, served).await)
    }

    /// As [`Auditor::commitment`], with the record that the server has. A mirror needs the `day`.
    pub async fn served_commitment(
        &self,
        digest: Digest,
        day: Option<Day>,
    ) -> Result<Report, Error> {
        match look_up(self.server.as_ref().ok_or(Error::NoServer)?, digest, day).await? {
            Served::Record(record) => Ok(self.check_commitment(*record, None).await),
            Served::Unlisted { .. } => Err(Error::Unlisted(digest)),
        }
    }

    async fn check_commitment(
        &self,
        record: CommitmentRecord,
        served: Option<Fact<Served>>,
    ) -> Report {
        let Terms { day, tip_height, height, .. } = record.receipt.terms;
        let (nodes, on_chain) = self.on_chain(day).await;
        let signer = self.signer(&nodes, &on_chain, record.receipt.key).await;
        let (tip, block) = match height {
            Some(height) => (self.header_at(tip_height).await, self.header_at(height).await),
            None => (not_looked_up(), not_looked_up()),
        };
        check::commitment(&CommitmentFacts { on_chain, record, signer, served, tip, block })
    }
}

/// Asks the server as a daemon, and then as a mirror, which has one list for each day.
async fn look_up(server: &Server, digest: Digest, day: Option<Day>) -> Result<Served, Unreadable> {
    let day = match server.commitment(digest).json::<CommitmentRecord>("a commitment").await {
        Ok(record) if record.receipt.terms.digest == digest => {
            return Ok(Served::Record(record.into()));
        }
        Ok(_) => {
            let cause = "the server answered with another commitment";
            return Err(Unreadable::new(Kind::Unavailable, None, cause));
        }
        Err(why) if why.kind == Kind::NotFound => {
            day.ok_or_else(|| why.with_hint("; a mirror needs --day"))?
        }
        Err(why) => return Err(why),
    };
    let list = server.commitments(day);
    let scanned = match list.open().await {
        Ok(stream) => {
            unblock(move || scan(stream, digest)).await.map_err(|why| list.unreadable(why))?
        }
        // A day without commitments has no list.
        Err(why) if why.kind == Kind::NotFound => Scanned::Lacks(Root::empty()),
        Err(why) => return Err(why),
    };
    Ok(match scanned {
        Scanned::Has(record) => Served::Record(record),
        Scanned::Lacks(root) => {
            Served::Unlisted { root, manifest: server.bundle(day).head().await?.manifest }
        }
    })
}

enum Scanned {
    Has(Box<CommitmentRecord>),
    /// The list has this root.
    Lacks(Root),
}

#[derive(Debug, thiserror::Error)]
enum ScanError {
    #[error(transparent)]
    Read(#[from] LineError),
    #[error("line {0}: {1}")]
    NotARecord(u64, json::Error),
    #[error(transparent)]
    Sort(#[from] file::Error),
}

fn scan(list: Stream, digest: Digest) -> Result<Scanned, ScanError> {
    let mut lines = Lines::new(list, LONGEST_LINE);
    let mut leaves = Sorter::new(std::env::temp_dir());
    while let Some((number, line)) = lines.next_line()? {
        let record: CommitmentRecord =
            json::object(line).map_err(|why| ScanError::NotARecord(number, why))?;
        if record.receipt.terms.digest == digest {
            return Ok(Scanned::Has(record.into()));
        }
        leaves.push(record.receipt.terms.leaf())?;
    }
    leaves.into_root(|_| Ok(())).map(Scanned::Lacks)
}
