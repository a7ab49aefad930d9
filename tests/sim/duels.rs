//! The game's duels. Each is sent until it has a receipt and then until it is revealed, and is kept
//! for a restore.

use std::time::Duration;

use fairplay_anchor::internals::daemon::intake::Refusal;
use fairplay_protocol::commitment::{DuelReceipt, PlayerSeed, Secret};
use fairplay_protocol::{Day, Digest};
use fairplay_tests::parse;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::process::Process;
use crate::world::{Shared, World};

#[derive(Default)]
pub struct Duels(Vec<Duel>);

struct Duel {
    secret: Secret,
    seeds: Vec<PlayerSeed>,
    /// What is asked for beside the digests.
    terms: Value,
    receipt: Option<DuelReceipt>,
    step: Step,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Commit,
    Reveal,
    Done,
}

impl Duels {
    pub fn resend(&mut self, day: Day) {
        let is_of_day =
            |duel: &&mut Duel| duel.receipt.as_ref().is_some_and(|it| it.terms.day == day);
        self.0.iter_mut().filter(is_of_day).for_each(|duel| duel.step = Step::Commit);
    }

    /// A fast clock may have dated some on days to come, which a restore does not hold. The game's
    /// journal has those too.
    pub fn resend_after(&mut self, today: Day) {
        today.next().through(today.offset(7)).for_each(|day| self.resend(day));
    }

    pub async fn play(&mut self, shared: &Shared, process: &Process) {
        self.begin(&shared.get());
        for duel in self.0.iter_mut().filter(|duel| duel.step == Step::Commit) {
            duel.commit(shared, process).await;
        }
        for duel in self.0.iter_mut().filter(|duel| duel.step == Step::Reveal) {
            duel.reveal(shared, process).await;
        }
    }

    /// Now and then begins a duel of some kind: secret, tied to a block, or a pair of sealed scores.
    fn begin(&mut self, World { env, bitcoin, .. }: &World) {
        let rng = &mut Rng::with_seed(env.scenario.seed ^ env.now << 20);
        let group = json!({"group": format!("match {}", env.now), "group_size": 2});
        let (terms, members, players) = match rng.u8(..12) {
            0 | 1 => (json!({}), 1, rng.usize(1..4)),
            2 => (json!({"height": bitcoin.tip().above(rng.u32(3..30))}), 1, rng.usize(..3)),
            3 => (group, 2, 0),
            _ => return,
        };
        let mut random = || Digest::of(&rng.u64(..).to_be_bytes()).to_bytes();
        for _ in 0..members {
            self.0.push(Duel {
                secret: Secret::new(random().into()).unwrap(),
                seeds: (0..players).map(|_| PlayerSeed::from_bytes(random())).collect(),
                terms: terms.clone(),
                receipt: None,
                step: Step::Commit,
            });
        }
    }
}

impl Duel {
    async fn commit(&mut self, shared: &Shared, process: &Process) {
        let mut asked = self.terms.clone();
        asked["digest"] = json!(self.secret.digest());
        asked["player_digests"] = self.seeds.iter().map(|seed| json!(seed.digest())).collect();
        asked["receipt"] = json!(self.receipt);
        let reply = process.intake.commit(parse(&asked), &process.finder);
        let Ok(reply) = tokio::time::timeout(Duration::from_secs(30), reply).await else { return };
        let World { env, checker, .. } = &mut *shared.get();
        match reply {
            Ok((stored, _)) => {
                let receipt = stored.receipt;
                env.require(self.receipt.as_ref().is_none_or(|first| *first == receipt), || {
                    "2: a commitment that is sent with its receipt gets another".into()
                });
                // A four-function board seals no commitment.
                if self.receipt.replace(receipt.clone()).is_none()
                    && env.scenario.edition.has_details()
                {
                    checker.duels.entry(receipt.terms.day).or_default().push(receipt);
                }
                self.step = Step::Reveal;
            }
            // Its block came before it was taken, or its day is closed.
            Err(Refusal::Invalid(_) | Refusal::Frozen(_) | Refusal::Unplayable(..)) => {
                let lost_data = env.weather.has_struck(&Fault::DATA_LOSS);
                env.require(self.receipt.is_none() || lost_data, || {
                    "2: a commitment loses its receipt".into()
                });
                self.step = Step::Done;
            }
            Err(Refusal::Pending(_) | Refusal::NoTip(_) | Refusal::Store(_)) => {}
            Err(refusal) => {
                env.require(false, || format!("2: a good commitment is refused: {refusal}"))
            }
        }
    }

    async fn reveal(&mut self, shared: &Shared, process: &Process) {
        let asked = json!({"secret": self.secret, "player_seeds": self.seeds});
        let reply = process.intake.reveal(self.secret.digest(), parse(&asked));
        let Ok(reply) = tokio::time::timeout(Duration::from_secs(30), reply).await else { return };
        match reply {
            Ok(_) => self.step = Step::Done,
            Err(Refusal::NoCommitment) => self.step = Step::Commit,
            Err(
                Refusal::BlockUnconfirmed(_) | Refusal::GroupIncomplete { .. } | Refusal::Store(_),
            ) => {}
            Err(refusal) => shared
                .get()
                .env
                .require(false, || format!("2: a good reveal is refused: {refusal}")),
        }
    }
}
