//! The small JSON files that players keep and servers send.

use fairplay_protocol::record::DroppedRun;
use fairplay_protocol::tree::Absence;
use fairplay_protocol::{Label, Receipt, Score, json};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

/// A receipt as a player keeps it. It deserializes from the receipt alone, from the reply that it
/// came in, and from the file that shows a [dropped run](DroppedRun).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HeldReceipt {
    /// The receipt.
    pub receipt: Receipt,
    /// From the file of a dropped run, the proof that the sealed tree lacks the run.
    pub absence: Option<Absence>,
}

impl From<Receipt> for HeldReceipt {
    fn from(receipt: Receipt) -> Self {
        Self { receipt, absence: None }
    }
}

impl<'de> Deserialize<'de> for HeldReceipt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        let absence = match file.get("format") {
            None => None,
            Some(format) if format == DroppedRun::FORMAT => Some(read_part::<_, D::Error>(&file)?),
            Some(_) => {
                return Err(Error::custom(format_args!("format: expected {}", DroppedRun::FORMAT)));
            }
        };
        let receipt = read_part::<_, D::Error>(file.get("receipt").unwrap_or(&file))?;
        Ok(Self { receipt, absence })
    }
}

/// Reads part of a document, so that an error names the field that is at fault.
pub fn read_part<T: DeserializeOwned, E: Error>(part: &serde_json::Value) -> Result<T, E> {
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
