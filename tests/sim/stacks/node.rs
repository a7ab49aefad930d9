//! A node's answers, and its mempool's rules.

use async_trait::async_trait;
use fairplay_anchor::internals::admin::owner::Action;
use fairplay_anchor::internals::day::Offer;
use fairplay_anchor::internals::store::Claim;
use fairplay_chain_clients::stacks::{
    Account, Address, Broadcast, ContractId, ContractSource, Fee, Info, Interface, Network, Node,
    Outcome, Payload, Read, Rejection, Transaction, Txid, Value,
};
use fairplay_chain_clients::{Error, ErrorKind};

use super::{Call, Chain, FOREIGN_FEE, Sent, TENURE_SECONDS, board};
use crate::command;
use crate::faults::{Episode, Fault, Step};
use crate::link::Link;
use crate::scenario::pick;
use crate::world::{Env, MINUTE, World};

const LAG: u64 = 25 * MINUTE;

pub struct Server(pub Link);

impl Server {
    fn strikes(&self, env: &mut Env, fault: Fault) -> bool {
        env.strikes(fault, Some(self.0.index)).is_some()
    }

    /// How far this node has followed the chain.
    fn as_of(&self, env: &mut Env) -> u64 {
        if let Some(episode) = env.strikes(Fault::NodeCatchesUp, Some(self.0.index)) {
            // It spends half of its time before the deployment, and the rest in the life's own days.
            let (left, half) = (episode.until - env.now, (episode.until - episode.from) / 2);
            let life = episode.from - env.scenario.start();
            return if left > half { 0 } else { env.now - life * left / half.max(1) };
        }
        match env.strikes(Fault::NodeStalls, Some(self.0.index)) {
            Some(stall) => stall.from,
            None if self.strikes(env, Fault::NodeLags) => env.now - LAG,
            None => env.now,
        }
    }

    /// Like `as_of`, but one answer may come from a machine that lags behind the others.
    fn backend_as_of(&self, env: &mut Env) -> u64 {
        let lags = env.rng.u8(..4) == 0
            && env.strikes_once(Fault::BackendLags, Some(self.0.index)).is_some();
        self.as_of(env).saturating_sub(if lags { LAG } else { 0 })
    }

    fn admit(
        &self,
        chain: &mut Chain,
        env: &mut Env,
        transaction: &Transaction,
        offered: Sent,
    ) -> Result<(), Rejection> {
        let (nonce, fee, txid) = (offered.nonce, offered.fee, transaction.txid());
        let as_of = self.as_of(env);
        let account = chain.account(as_of);
        let floor = match env.strikes(Fault::HighFloor, Some(self.0.index)) {
            Some(episode) => 4000 << (episode.roll % 9),
            None => transaction.as_bytes().len() as u64,
        };
        if chain.mined(as_of).any(|sent| sent.txid() == Some(txid)) {
            return Ok(());
        } else if !chain.is_deployed(as_of) {
            return Err(Rejection::NoSuchContract);
        } else if nonce < account.nonce.get() {
            return Err(Rejection::BadNonce);
        } else if nonce > account.nonce.get() + 25 {
            return Err(Rejection::TooMuchChaining);
        } else if fee < floor {
            return Err(Rejection::FeeTooLow { expected: Fee::new(floor) });
        } else if account.balance < fee.into() {
            return Err(Rejection::NotEnoughFunds {
                expected: fee.into(),
                actual: account.balance,
            });
        } else if self.strikes(env, Fault::TransactionBarred) {
            return Err(Rejection::Blacklisted);
        } else if self.strikes(env, Fault::TransactionCalledInvalid) {
            return Err(Rejection::Invalid("no reason".into()));
        } else if self.strikes(env, Fault::TransactionVanishes) {
            return Ok(());
        }

        let foreign = |due| Sent { nonce, fee: FOREIGN_FEE, due, ..Sent::default() };
        if let Some(episode) = env.strikes_once(Fault::ForeignPending, None) {
            chain.mempool.push(foreign(episode.until));
        }
        let rivals = || chain.mempool.iter().filter(|sent| sent.nonce == nonce);
        if rivals().any(|sent| sent.txid() == Some(txid)) {
            return Ok(());
        } else if rivals().any(|sent| sent.fee >= fee) {
            return Err(Rejection::ConflictingNonce);
        }
        // If someone else has sealed a day, our seal of it could only fail, and is no loss.
        let is_needed = |sent: &&Sent| {
            sent.ours.as_ref().is_none_or(|(_, call)| chain.record(call.day, env.now).is_none())
        };
        let evicted = rivals().filter(is_needed).find(|sent| is_other_party(sent, &offered));
        if let Some(evicted) = evicted {
            judge_eviction(env, evicted);
        }
        if env.active(Fault::OldVersionMined).is_none() {
            chain.mempool.retain(|sent| sent.nonce != nonce);
        }
        if env.strikes_once(Fault::ForeignMined, None).is_some() {
            chain.mempool.push(foreign(env.now));
        }
        chain.heard.extend(offered.ours.as_ref().map(|_| txid));
        let due = env.now + env.rng.u64(1..MINUTE);
        chain.mempool.push(Sent { due, ..offered });
        Ok(())
    }
}

/// Whether one is the daemon's and the other a command's, or they are those of two commands.
fn is_other_party(pending: &Sent, offered: &Sent) -> bool {
    let action = |sent: &Sent| sent.command.clone().map(|(_, action)| action);
    pending.txid().is_some() && action(pending) != action(offered)
}

/// Only the limits in `docs/reliability.md` excuse it.
fn judge_eviction(env: &mut Env, evicted: &Sent) {
    let lease = Claim::LEASE.as_secs() - MINUTE;
    // A command that is killed stops renewing its claim before its episode ends.
    let may_have_died = env.weather.has_struck(&[Fault::Crash]);
    let has_lapsed = |episode: &Episode| {
        // And one that announces gives up at the cut-off.
        let ended = if may_have_died || episode.fault == Fault::Announces {
            episode.from
        } else {
            episode.until
        };
        evicted
            .command
            .as_ref()
            .is_some_and(|(_, it)| *it == command::action(episode, &env.scenario))
            && ended + lease <= env.now
    };
    let is_abandoned = [Fault::OwnerCommand, Fault::Announces]
        .iter()
        .flat_map(|fault| env.weather.all(*fault))
        .any(has_lapsed);
    let hides_the_holder =
        [Fault::ClockAhead, Fault::ClockBehind, Fault::Paused, Fault::Fork, Fault::Reset];
    let is_excused = is_abandoned
        || env.weather.has_struck(&hides_the_holder)
        || env.weather.has_struck(&Fault::DATA_LOSS);
    env.require(is_excused, || {
        format!("3: our own transaction at nonce {} is evicted", evicted.nonce)
    });
}

#[async_trait]
impl Node for Server {
    fn name(&self) -> &str {
        &self.0.name
    }

    async fn info(&self) -> Result<Info, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            let as_of = self.as_of(env);
            let tenure_height = as_of.saturating_sub(stacks.genesis) / TENURE_SECONDS;
            let network = if self.strikes(env, Fault::WrongNetwork) {
                Network::Mainnet
            } else {
                Network::Testnet
            };
            Ok(Info {
                chain_id: network.chain_id(),
                tip_height: stacks.height(as_of),
                burn_height: tenure_height,
                tenure_height,
                synced: true,
            })
        };
        self.0.call(None, answer).await
    }

    async fn account(&self, _: &Address) -> Result<Account, Error> {
        self.0
            .call(None, |World { env, stacks, .. }| Ok(stacks.account(self.backend_as_of(env))))
            .await
    }

    async fn estimate_fee(&self, payload: &Payload) -> Result<Option<Fee>, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            if !self.strikes(env, Fault::AbsurdEstimate) {
                // It grows with size, and there is none until such a call has been mined.
                let is_known = stacks.mined(self.as_of(env)).any(|sent| sent.ours.is_some());
                return Ok(is_known.then(|| Fee::new(2500 + payload.transaction_len() as u64)));
            }
            let estimate =
                pick(&mut env.rng, &[Ok(Some(100_000_000)), Ok(Some(0)), Ok(None), Err(500)]);
            estimate
                .map(|fee| fee.map(Fee::new))
                .map_err(|status| self.0.error(ErrorKind::Status(status)))
        };
        self.0.call(None, answer).await
    }

    async fn call_read(
        &self,
        contract: &ContractId,
        function: &str,
        _: &Address,
        args: &[Value],
    ) -> Result<Read, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            let as_of = self.backend_as_of(env);
            let exists = stacks.is_deployed(as_of)
                && board::functions(env.scenario.edition).contains(&function);
            if !exists || self.strikes(env, Fault::ReadsRefused) {
                return Err(self.0.error(ErrorKind::Refused));
            }
            if function == "receipt-key-covers" {
                return Ok(Read::Value(Value::Bool(true)));
            } else if function == "get-owner" {
                let owner = stacks.owner(as_of).unwrap_or(contract.address());
                return Ok(Read::Value(Value::Principal(owner)));
            } else if function == "get-terms" {
                let announcement = stacks.announcement(board::day(&args[0]), as_of);
                return Ok(Read::Value(board::encode_terms(
                    announcement,
                    stacks.block_time(as_of),
                )));
            } else if function.starts_with("get-") {
                let record = stacks.record(board::day(&args[0]), as_of);
                return Ok(Read::Value(board::encode(record, function == "get-day")));
            }
            let refusal = stacks.refusal(env, &Call::from_args(args), as_of);
            Ok(refusal
                .map_or(Read::WouldWrite, |code| Read::Value(Value::Err(Value::UInt(code).into()))))
        };
        self.0.call(Some(Step::ChainRead), answer).await
    }

    async fn interface(&self, _: &ContractId) -> Result<Option<Interface>, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            let names = if self.strikes(env, Fault::WrongContract) {
                &["transfer"]
            } else {
                board::functions(env.scenario.edition)
            };
            let functions = names.iter().map(|name| name.to_string()).collect();
            Ok(stacks.is_deployed(self.as_of(env)).then_some(Interface { functions }))
        };
        self.0.call(None, answer).await
    }

    async fn source(&self, _: &ContractId) -> Result<Option<ContractSource>, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            let source = ContractSource {
                source: String::new(),
                publish_height: stacks.height(stacks.deployed),
            };
            Ok(stacks.is_deployed(self.as_of(env)).then_some(source))
        };
        self.0.call(None, answer).await
    }

    async fn broadcast(&self, transaction: &Transaction) -> Result<Broadcast, Error> {
        let answer = |World { env, stacks, checker, .. }: &mut World| {
            let (txid, nonce, fee) =
                (transaction.txid(), transaction.nonce().get(), transaction.fee().get());
            let mut sent = Sent { nonce, fee, ..Sent::default() };
            match &board::arguments(transaction)[..] {
                [Value::Principal(owner)] => sent.command = Some((txid, Action::SetOwner(*owner))),
                [day, Value::Utf8(text)] => {
                    let offer = Offer { first_day: board::day(day), terms: text.parse().unwrap() };
                    sent.command = Some((txid, Action::Announce(offer)));
                }
                args => {
                    let call = Call::from_args(args);
                    checker.broadcast(env, transaction, &call);
                    sent.ours = Some((txid, call));
                }
            }
            let wrong = env.weather.at(Fault::WrongNetwork, Some(self.0.index), env.now);
            let knew = wrong.is_some_and(|episode| episode.from + MINUTE < env.now)
                && !self.0.pulse.has_slept();
            env.require(!knew, || "3: a seal is sent to a node of another network".into());
            let verdict = match wrong {
                Some(_) => Err(Rejection::WrongNetwork("mainnet".into())),
                None => self.admit(stacks, env, transaction, sent),
            };
            env.record(format_args!("{} gets {transaction:?}: {verdict:?}", self.0.name));
            if self.strikes(env, Fault::ReplyLost) {
                return Err(self.0.error(ErrorKind::Status(502)));
            }
            Ok(verdict.map_or_else(Broadcast::Rejected, |()| Broadcast::Accepted))
        };
        self.0.call(Some(Step::Broadcast), answer).await
    }

    async fn outcome(&self, txid: Txid) -> Result<Outcome, Error> {
        let answer = |World { env, stacks, .. }: &mut World| {
            if !env.scenario.has_indexer || !stacks.heard.contains(&txid) {
                return Ok(Outcome::Unknown);
            } else if self.strikes(env, Fault::IndexerDown) {
                return Err(self.0.error(ErrorKind::Status(503)));
            }
            let as_of = self.backend_as_of(env);
            Ok(
                match stacks
                    .entries
                    .iter()
                    .find(|entry| entry.txid() == Some(txid) && entry.time <= as_of)
                {
                    Some(entry) if entry.sealed.is_some() => Outcome::Success,
                    Some(entry) => Outcome::Aborted(match entry.refusal {
                        Some(code) => format!("abort_by_response: (err u{code})"),
                        None => "abort_by_response: (err none)".into(),
                    }),
                    None => Outcome::NotMined,
                },
            )
        };
        self.0.call(None, answer).await
    }
}
