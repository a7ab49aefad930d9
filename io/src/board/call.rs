//! The calls that seal a day.

use fairplay_chain_clients::stacks::{ContractId, Payload, Value};
use fairplay_protocol::Day;
use fairplay_protocol::board::{Details, Summary};
use fairplay_protocol::tree::Proof;

use super::values::{buffer, uint};

/// The text of a day's best run, and the proof with which the contract checks it.
pub struct BestRun {
    pub text: String,
    pub proof: Proof,
}

impl BestRun {
    /// The most that the contract takes.
    pub const MAX_BYTES: usize = 32 * 1024;
}

/// A call that seals a day.
pub struct SealCall {
    pub function: &'static str,
    pub args: Vec<Value>,
}

impl SealCall {
    /// `seal-week`, which every board has.
    pub fn week(day: Day, summary: Summary) -> Self {
        let Summary { root, entries, top_score } = summary;
        let args = vec![uint(day.key()), buffer(root.as_bytes()), uint(entries), uint(top_score)];
        Self { function: "seal-week", args }
    }

    /// `seal-day`, which a four-function board lacks.
    pub fn day(day: Day, summary: Summary, details: Details, best: Option<&BestRun>) -> Self {
        let best = best.map(|BestRun { text, proof }| {
            let path = Value::List(proof.path.iter().map(|node| buffer(node.as_bytes())).collect());
            let fields =
                [("run", buffer(text.as_bytes())), ("index", uint(proof.index)), ("path", path)];
            Box::new(Value::tuple(fields))
        });
        let mut args = Self::week(day, summary).args;
        args.extend([
            uint(details.anchor_height.get()),
            buffer(details.anchor_hash.as_bytes()),
            buffer(details.manifest.as_bytes()),
            Value::Optional(best),
        ]);
        Self { function: "seal-day", args }
    }

    pub fn payload(&self, contract: &ContractId) -> Payload {
        Payload::call(contract, self.function, self.args.clone())
            .expect("our own calls are well-formed")
    }
}
