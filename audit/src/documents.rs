//! The small JSON files that players keep and servers send.

use fairplay_protocol::record::{CommitmentRecord, DroppedCommitment, DroppedRun};
use fairplay_protocol::results::{DroppedResult, ResultProof};
use fairplay_protocol::tree::Absence;
use fairplay_protocol::{Label, Receipt, Score, json};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

/// A receipt as a player keeps it. It deserializes from the receipt alone, from a reply that it
/// came in, and from the file that shows a [dropped run](DroppedRun) or [result](DroppedResult).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HeldReceipt {
    /// The receipt.
    pub receipt: Receipt,
    /// From the file of a dropped run, the proof that the sealed tree lacks the run.
    pub absence: Option<Absence>,
    /// The proof of its place, or from the file of a dropped result the proof that it has none.
    pub result_proof: Option<ResultProof>,
}

impl HeldReceipt {
    /// Whether it came in a file which claims that its promise was broken.
    pub fn is_evidence(&self) -> bool {
        self.absence.is_some() || self.result_proof.as_ref().is_some_and(|it| it.absence.is_some())
    }
}

impl From<Receipt> for HeldReceipt {
    fn from(receipt: Receipt) -> Self {
        Self { receipt, absence: None, result_proof: None }
    }
}

impl<'de> Deserialize<'de> for HeldReceipt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        let (mut absence, mut result_proof) = (None, None);
        match file.get("format") {
            None if file.get("manifest").and(file.get("proof")).is_none_or(|it| it.is_null()) => {}
            None => result_proof = Some(read_part::<_, D::Error>(&file)?),
            Some(format) if format == DroppedRun::FORMAT => {
                absence = Some(read_part::<_, D::Error>(&file)?);
            }
            Some(format) if format == DroppedResult::FORMAT => {
                let DroppedResult { manifest, absence, .. } = read_part::<_, D::Error>(&file)?;
                result_proof = Some(ResultProof::absent(manifest, absence));
            }
            Some(format) if format == DroppedCommitment::FORMAT => {
                return Err(Error::custom("it is about a duel, so give it to `audit commitment`"));
            }
            Some(_) => {
                let known = [DroppedRun::FORMAT, DroppedResult::FORMAT].join(" or ");
                return Err(Error::custom(format_args!("format: expected {known}")));
            }
        }
        let receipt = read_part::<_, D::Error>(file.get("receipt").unwrap_or(&file))?;
        Ok(Self { receipt, absence, result_proof })
    }
}

/// A commitment as a player keeps it. It deserializes from its record, from its receipt alone, and
/// from the file that shows that it was [dropped](DroppedCommitment).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HeldCommitment {
    /// As much of its record as the file has.
    pub record: CommitmentRecord,
    /// From the file of a dropped commitment, the proof that the record's manifest lacks it.
    pub absence: Option<Absence>,
}

impl From<CommitmentRecord> for HeldCommitment {
    fn from(record: CommitmentRecord) -> Self {
        Self { record, absence: None }
    }
}

impl<'de> Deserialize<'de> for HeldCommitment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        match (file.get("format"), file.get("receipt")) {
            (None, None) => read_part(&file).map(CommitmentRecord::new).map(Self::from),
            (None, Some(_)) => read_part::<CommitmentRecord, _>(&file).map(Self::from),
            (Some(format), _) if format == DroppedCommitment::FORMAT => {
                let DroppedCommitment { receipt, manifest, absence, .. } =
                    read_part::<_, D::Error>(&file)?;
                let mut record = CommitmentRecord::new(receipt);
                record.manifest = Some(manifest);
                Ok(Self { record, absence: Some(absence) })
            }
            _ => Err(Error::custom(format_args!("format: expected {}", DroppedCommitment::FORMAT))),
        }
    }
}

/// Reads part of a document, so that an error names the field that is at fault.
fn read_part<T: DeserializeOwned, E: Error>(part: &serde_json::Value) -> Result<T, E> {
    json::object(&part.to_string()).map_err(E::custom)
}

/// The two things about a run that its receipt covers, and that the sealed root may not.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Listing {
    /// A bare run's fingerprint does not cover it.
    pub score: Score,
    /// No fingerprint covers it.
    #[serde(default, deserialize_with = "json::unless_empty")]
    pub player: Option<Label>,
}
