//! The seventh invariant: an audit blames the operator only for a promise that he missed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use fairplay_anchor::internals::publish::{bundle, commitments, results};
use fairplay_audit::{Auditor, Blame, Documents, Report, Verdict};
use fairplay_protocol::commitment::DuelReceipt;
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::{Day, Digest, Receipt, ReceiptKey, Timestamp};

use super::on_virtual_clock;
use super::scene::{Board, Key, Reply, Scene, Seal, Site};
use super::stage::{FOUR_FUNCTIONS, Stage};
use crate::faults::Fault;
use crate::scenario::RECEIPT_SECRET;
use crate::world::World;

/// Some days of a life: what the public sees of them, and what their players hold.
#[derive(Clone)]
pub struct History {
    pub scene: Scene,
    pub days: Vec<Day>,
    pub receipts: BTreeMap<Day, Vec<Receipt>>,
    pub duels: BTreeMap<Day, Vec<DuelReceipt>>,
    /// The days on which a fault has kept the operator from a promise.
    missed: BTreeSet<Day>,
}

/// How many audits have ended in each way.
#[derive(Debug, Default, PartialEq)]
pub struct Verdicts {
    pub passed: u64,
    pub in_doubt: u64,
    pub rightly_blamed: u64,
}

impl Verdicts {
    pub fn add(&mut self, other: &Self) {
        self.passed += other.passed;
        self.in_doubt += other.in_doubt;
        self.rightly_blamed += other.rightly_blamed;
    }
}

impl History {
    /// The days from `first` to today.
    pub fn of(world: &World, first: Day) -> Self {
        let World { env, checker, stacks, bitcoin, .. } = world;
        let now = Timestamp::new(env.now);
        let days: Vec<_> = first.max(env.scenario.first_day).through(now.day()).collect();
        let seal = |day: &Day| {
            let record = stacks.record(*day, env.now)?;
            let best_run = stacks.best_run(*day).map(|text| String::from_utf8(text).unwrap());
            Some((
                *day,
                Seal {
                    summary: record.summary,
                    sealed_time: record.sealed_time?,
                    details: record.details,
                    best_run,
                },
            ))
        };
        let board = Board {
            contract: env.scenario.settings.stacks.contract.clone().unwrap(),
            edition: env.scenario.edition,
            source: None,
            time: now,
            site: "https://fair.example".into(),
            announcements: stacks.announcements(env.now),
            keys: vec![Key {
                key: ReceiptKey::from_bytes(&RECEIPT_SECRET).public(),
                added_at: Timestamp::new(0),
            }],
            seals: days.iter().filter_map(seal).collect(),
        };
        Self {
            missed: days
                .iter()
                .copied()
                .filter(|day| has_missed_a_promise(world, &board, *day))
                .collect(),
            scene: Scene {
                board,
                second_node: None,
                bitcoin: bitcoin.headers(),
                site: Site {
                    files: days.iter().flat_map(|day| files(world, *day)).collect(),
                    otherwise: 404,
                },
            },
            days,
            receipts: checker.receipts.clone(),
            duels: checker.duels.clone(),
        }
    }

    /// The audits of a watcher, and of everyone who holds a receipt for `day`.
    pub async fn audits(&self, auditor: &Auditor, day: Day) -> Vec<Report> {
        let none = &Documents::default();
        let mut reports = vec![auditor.day(day, none).await.unwrap()];
        for receipt in self.receipts.get(&day).into_iter().flatten() {
            reports.push(auditor.receipt(receipt.clone().into(), none).await.unwrap());
        }
        for receipt in self.duels.get(&day).into_iter().flatten() {
            let held = CommitmentRecord::new(receipt.clone());
            reports.push(auditor.commitment(held.into(), none).await.unwrap());
        }
        reports
    }
}

/// A day's three files, written by the daemon's own code. Each has the status that the daemon gives
/// where it has none.
fn files(World { env, checker, .. }: &World, day: Day) -> [(String, Reply); 3] {
    let (store, state) = (&checker.store, checker.store.day(day).unwrap());
    let notices = store.notices(day).unwrap();
    let file = |end: &str, write: &dyn Fn(&mut dyn Write) -> Result<(), bundle::Error>| {
        let mut text = Vec::new();
        let reply = match state.frozen().map(|_| write(&mut text)) {
            Some(Ok(())) => Reply::Text(String::from_utf8(text).unwrap()),
            Some(Err(_)) => Reply::Status(500),
            None => Reply::Status(202),
        };
        (format!("days/{day}.{end}"), reply)
    };
    [
        file("jsonl", &|out| bundle::write(store, &state, &notices, out, || ())),
        file("results.jsonl", &|out| results::write(store, &state, &notices, out)),
        file("commitments.jsonl", &|out| {
            commitments::write(store, &state, Timestamp::new(env.now), out).map(drop)
        }),
    ]
}

/// By what really happened, and with none of the audit's code. Each case is a limit that
/// `docs/reliability.md` states.
fn has_missed_a_promise(World { env, checker, .. }: &World, board: &Board, day: Day) -> bool {
    let (seal, state) = (board.seals.get(&day), checker.days.get(&day));
    let receipts = checker.receipts.get(&day).map_or(&[][..], Vec::as_slice);
    // Someone else has used the sealer's key, or a database that is lost has.
    let is_foreign = seal.is_some_and(|seal| {
        let by_week = board.edition.has_details() && seal.details.is_none();
        by_week
            || state.and_then(|it| it.frozen()).is_some_and(|frozen| {
                frozen.summary != seal.summary
                    || seal
                        .details
                        .is_some_and(|it| it.manifest != Digest::of(frozen.manifest.as_bytes()))
            })
    });
    // After a loss of data, a day that the chain had sealed already took a new run.
    let sealed = seal.and_then(|seal| checker.ever_frozen.get(&(day, seal.summary.root)));
    let is_left_out = |new: &Receipt| {
        sealed.is_some_and(|all| !all.iter().any(|it| it.result().is_same_play(&new.result())))
    };
    let took_more = env.weather.has_struck(&Fault::DATA_LOSS) && receipts.iter().any(is_left_out);
    let terms = board.announcement(day).and_then(|it| it.terms().ok());
    is_foreign
        || took_more
        || terms.is_some_and(|terms| {
            let opened = state.and_then(|it| it.opening());
            let is_late = !terms.ended
                && seal.map_or(board.time, |it| it.sealed_time) > day.end() + terms.seal_within;
            let is_after_closing = |it: &Receipt| {
                terms.closes_after.is_some_and(|after| it.received_at > day.end() + after)
            };
            is_late
                || opened.is_some_and(|it| it.terms.as_ref() != Some(&terms))
                || receipts.iter().any(is_after_closing)
        })
}

/// Has everyone audit every day, and gives the first audit that fails without cause.
pub fn judge_honest(history: History, verdicts: &mut Verdicts) -> Result<(), String> {
    let mut auditor = Stage::new(history.scene.clone()).auditor();
    if !history.scene.board.edition.has_terms() {
        auditor = auditor
            .with_server(history.scene.board.site.parse().unwrap())
            .with_receipt_key(history.scene.board.keys[0].key)
            .with_trusted_source(Digest::of(FOUR_FUNCTIONS.as_bytes()));
    }
    on_virtual_clock(async {
        let (first, today) = (history.days[0], history.scene.board.time.day());
        for row in auditor.range(first, today, today).await.unwrap().days {
            if row.verdict == Verdict::Fail && !history.missed.contains(&row.day) {
                return Err(format!("7: an honest day fails the audit of its range: {row:?}"));
            }
        }
        for &day in &history.days {
            for report in history.audits(&auditor, day).await {
                match report.verdict() {
                    Verdict::Pass => verdicts.passed += 1,
                    Verdict::Fail if history.missed.contains(&day) => {
                        verdicts.rightly_blamed +=
                            u64::from(report.blames() == Some(Blame::Operator));
                    }
                    Verdict::Fail => {
                        return Err(format!(
                            "7: the honest {day} fails an audit: {:#?}",
                            report.checks()
                        ));
                    }
                    _ => verdicts.in_doubt += 1,
                }
            }
        }
        Ok(())
    })
}
