//! What to send for a day, and for how much.

use fairplay_chain_clients::stacks::{Address, Fee};
use fairplay_protocol::Digest;

use super::{Result, problem};
use crate::board::{BestRun, Details, Edition, Reader, Record, SealCall, fee};
use crate::day::{DayState, Frozen, Note, Opening};
use crate::store::{self, Store, TreeKind};

/// A call, and the fee to offer for it.
pub struct Plan {
    pub call: SealCall,
    pub fee: Fee,
    pub has_best_run: bool,
}

/// What a plan is made within.
pub struct Bounds {
    /// The fee must be at least this, as when it replaces an earlier version.
    pub least: Fee,
    pub max_fee: Fee,
    pub balance: u128,
    pub best_run: bool,
}

impl Plan {
    /// Plans the seal of `state`, which must have its root.
    pub async fn new(
        store: &Store,
        reader: &Reader,
        edition: Edition,
        state: &DayState,
        bounds: Bounds,
    ) -> Result<Self> {
        let (Some(opening), Some(frozen)) = (&state.opening, &state.frozen) else {
            return Err(store::Error::Stale.into());
        };
        let call = |best: Option<&BestRun>| match edition {
            Edition::Full => {
                SealCall::day(state.day, frozen.summary, details(opening, frozen), best)
            }
            _ => SealCall::week(state.day, frozen.summary),
        };
        if edition == Edition::Full
            && bounds.best_run
            && let Some(best) = best_run(store, state, opening, frozen)?
        {
            let call = call(Some(&best));
            let fee = fee::estimate(&*reader.node, &call.payload(&reader.contract))
                .await
                .max(bounds.least);
            // Strictly below, since a smaller version can replace this one only by outbidding it.
            if fee < bounds.max_fee && u128::from(fee.get()) <= bounds.balance {
                return Ok(Self { call, fee, has_best_run: true });
            }
        }
        let call = call(None);
        let payload = call.payload(&reader.contract);
        let (floor, cap) = (fee::floor(&payload), bounds.max_fee);
        if floor > cap {
            return problem(format!(
                "stacks.max_fee is {cap} µSTX, but this seal's size needs {floor}"
            ));
        }
        let fee = fee::estimate(&*reader.node, &payload).await.max(bounds.least).min(cap);
        Ok(Self { call, fee, has_best_run: false })
    }

    /// Fails if the call is sure to fail, or cannot be paid for. Nothing is spent to find out.
    pub async fn rehearse(&self, reader: &Reader, sender: &Address, balance: u128) -> Result<()> {
        let contract = &reader.contract;
        match reader.rehearse(&self.call, sender).await? {
            None => {}
            Some(100) => {
                return problem(format!(
                    "{sender} may not seal on {contract}; check stacks.key_file"
                ));
            }
            Some(101) => return Err(Note::Waiting("the chain has just sealed it".into()).into()),
            Some(104) => {
                return Err(
                    Note::Waiting("Stacks' own clock has not passed midnight".into()).into()
                );
            }
            Some(code) => {
                return problem(format!("{contract} would refuse the seal with error u{code}"));
            }
        }
        match u128::from(self.fee.get()).checked_sub(balance) {
            Some(short @ 1..) => problem(shortfall(sender, self.fee.get().into(), short)),
            _ => Ok(()),
        }
    }
}

pub fn shortfall(sender: &Address, fee: u128, short: u128) -> String {
    format!("{sender} is {short} µSTX short of the fee of {fee} µSTX; send it funds")
}

/// Why `record` is not the seal of `state`, if it is not.
pub fn conflict(state: &DayState, record: &Record) -> Option<String> {
    let (opening, frozen) = (state.opening.as_ref()?, state.frozen.as_ref()?);
    if record.summary != frozen.summary {
        return Some(format!(
            "the chain already holds {}, but ours is {}",
            record.summary, frozen.summary
        ));
    }
    let differs = record.details.is_some_and(|theirs| theirs != details(opening, frozen));
    differs.then(|| "the chain already holds this root, but with another anchor or manifest".into())
}

fn details(opening: &Opening, frozen: &Frozen) -> Details {
    let (anchor, manifest) = (opening.anchor, Digest::of(frozen.manifest.as_bytes()));
    Details { anchor_height: anchor.height, anchor_hash: anchor.hash, manifest }
}

/// `None` if there is none, it is bare or too large, or it cannot be proved: it never blocks a seal.
fn best_run(
    store: &Store,
    state: &DayState,
    opening: &Opening,
    frozen: &Frozen,
) -> store::Result<Option<BestRun>> {
    let Some((_, fingerprint)) = state.tally.best else { return Ok(None) };
    let found = store.runs(state, &[fingerprint]).and_then(|runs| {
        runs[0].verify(&opening.game)?;
        let (root, entries) = (frozen.summary.root, frozen.summary.entries);
        let proof = store.proof(state.day, TreeKind::Runs, fingerprint, root, entries)?;
        let text =
            runs[0].run.text(&opening.game.id).filter(|text| text.len() <= BestRun::MAX_BYTES);
        Ok(text.map(|text| BestRun { text, proof }))
    });
    match found {
        Err(store::Error::Damaged(_)) => Ok(None),
        other => other,
    }
}
