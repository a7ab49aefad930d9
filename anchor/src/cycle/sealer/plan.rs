//! What to send for a day, and for how much.

use fairplay_chain_clients::stacks::{Address, Fee};
use fairplay_io::board::{BestRun, ContractError, Reader, SealCall, fee};
use fairplay_protocol::Game;
use fairplay_protocol::board::{Details, Edition, Summary};

use super::{Obstacle, Result, Step};
use crate::day::{DayState, Frozen};
use crate::store::{self, Store, TreeKind, verify};

/// A call, and the fee to offer for it.
pub struct Plan {
    pub call: SealCall,
    pub fee: Fee,
    pub has_best_run: bool,
}

/// What a plan must keep within.
pub struct Limits {
    /// A version that replaces an earlier one must offer at least this.
    pub min_fee: Fee,
    pub max_fee: Fee,
    pub balance: u128,
    pub allows_best_run: bool,
}

impl Plan {
    /// Plans the seal of `state`, with the root that it has or would freeze with.
    pub async fn new(
        store: &Store,
        reader: &Reader,
        edition: Edition,
        state: &DayState,
        frozen: &Frozen,
        limits: Limits,
    ) -> Result<Self> {
        let opening = state.opening().ok_or(store::Error::Stale)?;
        let details = Details::new(opening.anchor, &frozen.manifest);
        let call = |best: Option<&BestRun>| match edition {
            Edition::First | Edition::Second => {
                SealCall::day(state.day(), frozen.summary, details, best)
            }
            Edition::FourFunction => SealCall::week(state.day(), frozen.summary),
        };
        let Limits { min_fee, max_fee, balance, allows_best_run } = limits;
        if edition.has_details()
            && allows_best_run
            && let Some(best) = best_run(store, state, &opening.game, frozen.summary)?
        {
            let call = call(Some(&best));
            let fee =
                fee::estimate(&*reader.node, &call.payload(&reader.contract)).await.max(min_fee);
            // It must stay below the cap. A version without the run can replace this one only by
            // offering more.
            if fee < fee::cap(max_fee, balance) {
                return Ok(Self { call, fee, has_best_run: true });
            }
        }
        let call = call(None);
        let payload = call.payload(&reader.contract);
        let floor = fee::floor(&payload);
        if floor > max_fee {
            return Err(Obstacle::MaxFeeBelowFloor { max_fee, floor }.into());
        }
        let fee = fee::estimate(&*reader.node, &payload).await.max(min_fee).min(max_fee);
        Ok(Self { call, fee, has_best_run: false })
    }

    /// Finds out, at no cost, whether the contract would take the call now and `sealer` can pay.
    pub async fn dry_run(&self, reader: &Reader, sealer: Address, balance: u128) -> Result<Step> {
        let contract = reader.contract.clone();
        let fee = u128::from(self.fee.get());
        match reader.dry_run(&self.call, &sealer).await? {
            Some(ContractError::ALREADY_SEALED) => {
                Ok(Step::Waiting("the chain has just sealed it".into()))
            }
            Some(ContractError::DAY_NOT_OVER) => {
                Ok(Step::Waiting("Stacks' own clock has not passed midnight".into()))
            }
            Some(ContractError::NOT_ALLOWED) => {
                Err(Obstacle::NotAllowed { sealer, contract }.into())
            }
            Some(code) => Err(Obstacle::WouldFail { contract, code }.into()),
            None if fee > balance => {
                Err(Obstacle::ShortOfFunds { sealer, fee, short: fee - balance }.into())
            }
            None => Ok(Step::Done),
        }
    }
}

/// `None` if there is none, it is bare, withheld or too large, or it cannot be proved: it never blocks a seal.
fn best_run(
    store: &Store,
    state: &DayState,
    game: &Game,
    Summary { root, entries, .. }: Summary,
) -> store::Result<Option<BestRun>> {
    let Some(best) = state.tally().best() else { return Ok(None) };
    let found = verify::look_twice(|| {
        let runs = store.runs(state, &[best.fingerprint])?;
        runs[0].verify(game)?;
        let proof = store.proof(state.day(), TreeKind::Runs, best.fingerprint, root, entries)?;
        let text = runs[0].run.text(&game.id).filter(|text| text.len() <= BestRun::MAX_BYTES);
        Ok(text.map(|text| BestRun { text, proof }))
    });
    match found {
        Err(store::Error::Damaged(_)) => Ok(None),
        other => other,
    }
}
