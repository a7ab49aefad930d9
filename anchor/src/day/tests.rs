//! Each transition is tried on a day at every [`Stage`]. It must be allowed at exactly the stages
//! that its test lists, and at all the others be refused and change nothing.

use fairplay_chain_clients::stacks::{Fee, Network, Nonce, Payload, PrivateKey, Transaction};
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::Progress;
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Fingerprint, Height, Rank, Salts, Score};

use super::*;
use Stage::*;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    Pending,
    /// It has one run, as has every later stage but the two without runs.
    Open,
    HeldOpen,
    /// Held and open, with as many runs as the chain has sealed for it.
    CaughtUp,
    Closed,
    Due,
    DueWithoutRuns,
    Empty,
    HeldFrozen,
    Signed,
    Sealed,
    Final,
}

const STAGES: [Stage; 12] = [
    Pending,
    Open,
    HeldOpen,
    CaughtUp,
    Closed,
    Due,
    DueWithoutRuns,
    Empty,
    HeldFrozen,
    Signed,
    Sealed,
    Final,
];
const SEEN: Progress = Progress { tenure: 1, burn: 1 };
const LONG_AGO: Timestamp = Timestamp::new(0);

type Outcome = Result<(), Refused>;

fn day() -> Day {
    "2026-03-01".parse().unwrap()
}

fn at(stage: Stage) -> DayState {
    let after = |stage, transition: &dyn Fn(&mut DayState) -> Outcome| then(at(stage), transition);
    match stage {
        Pending => DayState::pending(day()),
        Open => then(open(day()), |state| state.count_result(&row(5, 1))),
        HeldOpen => after(Open, &|state| state.hold(hold(HoldKind::Restored))),
        CaughtUp => after(HeldOpen, &|state| state.expect_root(&record(1))),
        Closed => after(Open, &DayState::close),
        Due => after(Closed, &|state| state.freeze(frozen(1), LONG_AGO)),
        DueWithoutRuns => {
            then(closed_without_runs(day()), |state| state.freeze(frozen(0), LONG_AGO))
        }
        Empty => after(DueWithoutRuns, &DayState::leave_empty),
        HeldFrozen => after(Due, &|state| state.hold(hold(HoldKind::Damaged))),
        Signed => after(Due, &|state| state.sign(attempt(1, 7, &[100]))),
        Sealed => after(Signed, &|state| state.mark_sealed(&record(1), SEEN, spent())),
        Final => after(Sealed, &|state| state.finalize(None)),
    }
}

fn then(mut state: DayState, transition: impl FnOnce(&mut DayState) -> Outcome) -> DayState {
    transition(&mut state).unwrap();
    state
}

/// Checks where `transition` is allowed, and gives the days that it leads to, in the same order.
#[track_caller]
fn allowed_at<const N: usize>(
    allowed: [Stage; N],
    transition: impl Fn(&mut DayState) -> Outcome,
) -> [DayState; N] {
    for stage in STAGES {
        let mut state = at(stage);
        let outcome = transition(&mut state);
        assert_eq!(outcome.is_ok(), allowed.contains(&stage), "at {stage:?}: {outcome:?}");
        assert!(outcome.is_ok() || state == at(stage), "a refusal changed the day at {stage:?}");
    }
    allowed.map(|stage| then(at(stage), &transition))
}

/// As [`allowed_at`], for a transition that must also raise the version.
#[track_caller]
fn step_allowed_at<const N: usize>(
    allowed: [Stage; N],
    transition: impl Fn(&mut DayState) -> Outcome,
) -> [DayState; N] {
    let days = allowed_at(allowed, transition);
    assert_eq!(
        days.each_ref().map(DayState::version),
        allowed.map(|stage| at(stage).version() + 1)
    );
    days
}

fn opening() -> Opening {
    let anchor =
        Anchor { height: Height::new(9), hash: BlockHash::from_bytes([9; 32]), time: LONG_AGO };
    let game = Game { id: "game".parse().unwrap(), salts: Salts::default(), engine: None };
    Opening {
        anchor,
        game,
        terms: None,
        announced: false,
        published_at: LONG_AGO,
        sources: Vec::new(),
    }
}

pub fn open(day: Day) -> DayState {
    then(DayState::pending(day), |state| state.open(opening(), true, None))
}

fn closed_without_runs(day: Day) -> DayState {
    then(open(day), DayState::close)
}

/// A day with a final seal that cost `fee`.
pub fn settled(day: Day, fee: Fee) -> DayState {
    then(closed_without_runs(day), |state| {
        state.freeze(frozen(0), LONG_AGO)?;
        state.mark_sealed(&record(0), SEEN, OurNonce::Unspent)?;
        state.finalize(Some(("00".repeat(32).parse().unwrap(), fee)))
    })
}

pub fn hold(kind: HoldKind) -> Hold {
    Hold { kind, reason: format!("{kind:?}") }
}

fn rank(score: u64, fingerprint: u8) -> Rank {
    Rank::new(Score::new(score).unwrap(), Fingerprint::from_bytes([fingerprint; 32]))
}

fn row(score: u64, fingerprint: u8) -> Row {
    Row::Run(rank(score, fingerprint), vec![fingerprint])
}

fn frozen(entries: u64) -> Frozen {
    let summary = Summary { root: Root::from_bytes([1; 32]), entries, top_score: 5 * entries };
    Frozen { summary, manifest: "manifest".into() }
}

fn record(entries: u64) -> SealedDay {
    SealedDay { summary: frozen(entries).summary, sealed_at: 40, sealed_time: None, details: None }
}

/// By the key numbered `key`, with one version for each fee.
fn attempt(key: u8, nonce: u64, fees: &[u64]) -> Attempt {
    let key = PrivateKey::from_bytes([key; 32]).unwrap();
    let payload = Payload::deploy("board", "").unwrap();
    let sign =
        |fee| Transaction::sign(&key, Network::Testnet, Nonce::new(nonce), Fee::new(fee), &payload);
    Attempt {
        sender: key.address(Network::Testnet).to_string(),
        transaction: sign(*fees.last().unwrap()),
        has_best_run: false,
        versions: fees.iter().map(|&fee| (sign(fee).txid(), Fee::new(fee))).collect(),
        balance: 1000,
        reply: None,
    }
}

fn spent() -> OurNonce {
    OurNonce::Spent { mined: Some(attempt(1, 7, &[100]).versions[0]) }
}

fn waiting() -> Option<Note> {
    Some(Note::Waiting("why".into()))
}

#[test]
fn a_day_opens_once() {
    let restored = hold(HoldKind::Restored);
    let [state] =
        step_allowed_at([Pending], |state| state.open(opening(), false, Some(restored.clone())));
    assert_eq!((state.status(), state.held()), (Status::Open, Some(&restored)));
    assert!(state.takes_runs() && !state.is_buried());
}

#[test]
fn a_skipped_day_keeps_nothing_waiting_and_can_still_open() {
    let [state] = step_allowed_at([Pending], |state| state.skip(waiting().unwrap()));
    assert!(state.status() == Status::Pending && state.is_settled());
    assert!(open(day().previous()).is_over(day().start(), &state));
    assert!(!then(state, |state| state.open(opening(), false, None)).is_settled());
}

#[test]
fn runs_are_counted_while_the_day_is_open_even_under_a_hold() {
    let [state, ..] =
        allowed_at([Open, HeldOpen, CaughtUp], |state| state.count_result(&row(5, 0)));
    assert_eq!((state.tally().runs.count, state.tally().best()), (2, Some(rank(5, 0))));
    assert_eq!(state.version(), at(Open).version());
}

#[test]
fn a_recount_gives_the_tally_that_the_new_row_alone_would() {
    let new = Row::Run(rank(5, 1), b"earlier".into());
    let [state, ..] =
        allowed_at([Open, HeldOpen, CaughtUp], |state| state.recount_result(&row(5, 1), &new));
    assert_eq!(state.tally(), then(open(day()), |state| state.count_result(&new)).tally());
}

#[test]
fn a_flag_is_a_step_at_every_stage_after_the_opening() {
    let [_, stages @ ..] = STAGES;
    assert!(step_allowed_at(stages, DayState::flag).iter().all(DayState::is_flagged));
}

#[test]
fn a_day_that_was_sealed_without_results_freezes_without_them() {
    let ours = Frozen { manifest: "day=1\nresults=1\nresults_root=00\n".into(), ..frozen(1) };
    for sealed in ["day=1\n", &ours.manifest] {
        let details = fairplay_protocol::board::Details::new(opening().anchor, sealed);
        let state = then(at(HeldOpen), |state| {
            state.expect_root(&SealedDay { details: Some(details), ..record(1) })?;
            state.release(true)?;
            state.close()?;
            state.freeze(ours.clone(), LONG_AGO)
        });
        assert_eq!(state.frozen().unwrap().manifest, sealed);
    }
}

#[test]
fn commitments_are_counted_until_the_day_closes() {
    let [state, ..] =
        allowed_at([Pending, Open, HeldOpen, CaughtUp], |state| state.count_commitment(b"c"));
    assert_eq!((state.tally().commitments.count, state.version()), (1, 0));
    assert_eq!(then(state, |state| state.uncount_commitment(b"c")), at(Pending));
    allowed_at([Pending, Open, HeldOpen, CaughtUp], |state| state.uncount_commitment(b"c"));
}

#[test]
fn a_held_day_closes_only_when_it_has_caught_up_with_the_chain() {
    let [state, _] = step_allowed_at([Open, CaughtUp], DayState::close);
    assert!(state.is_closed() && state.status() == Status::Open);

    let mut short = then(at(HeldOpen), |state| state.expect_root(&record(2)));
    assert!(short.close().is_err());
}

#[test]
fn a_closed_day_freezes_once_with_all_its_runs() {
    let [state] = step_allowed_at([Closed], |state| state.freeze(frozen(1), LONG_AGO));
    assert!(state.is_due() && state.frozen() == Some(&frozen(1)));
    allowed_at([], |state| state.freeze(frozen(2), LONG_AGO));
}

#[test]
fn a_day_that_the_chain_has_sealed_freezes_only_with_that_root() {
    let mut state = then(at(CaughtUp), DayState::close);
    let mut other = frozen(1);
    other.summary.root = Root::from_bytes([2; 32]);
    assert!(state.freeze(other, LONG_AGO).is_err());
    state.freeze(frozen(1), LONG_AGO).unwrap();
    assert!(state.is_due() && state.on_chain().is_none());
}

#[test]
fn a_day_without_runs_from_before_the_installation_is_left_empty_unless_released() {
    let freeze = |state, installed_at| then(state, |state| state.freeze(frozen(0), installed_at));
    let left = freeze(closed_without_runs(day()), day().end());
    assert!(left.status() == Status::Empty && left.note().is_some());
    assert!(freeze(closed_without_runs(day()), day().start()).is_due());
    let released = then(closed_without_runs(day()), |state| state.release(true));
    assert!(freeze(released, day().end()).is_due());
}

#[test]
fn only_a_due_day_without_runs_is_left_empty() {
    let [state] = step_allowed_at([DueWithoutRuns], DayState::leave_empty);
    assert!(state.status() == Status::Empty && state.note().is_some());
}

#[test]
fn a_due_day_is_signed_for_at_one_nonce_at_a_time() {
    let [state, _] =
        step_allowed_at([Due, DueWithoutRuns], |state| state.sign(attempt(1, 8, &[100])));
    assert_eq!((state.attempts_made(), state.attempt().unwrap().nonce()), (1, Nonce::new(8)));
}

#[test]
fn a_further_version_must_remember_the_earlier_ones() {
    let bumped = then(at(Signed), |state| state.sign(attempt(1, 7, &[100, 200])));
    assert_eq!((bumped.attempts_made(), bumped.attempt().unwrap().versions.len()), (1, 2));
    assert!(at(Signed).sign(attempt(1, 7, &[200])).is_err());
}

#[test]
fn a_new_key_replaces_the_old_keys_attempt() {
    assert_eq!(then(at(Signed), |state| state.sign(attempt(2, 0, &[100]))).attempts_made(), 2);
}

#[test]
fn a_reply_needs_an_attempt_under_way() {
    let [state] =
        step_allowed_at([Signed], |state| state.record_reply(NodeReply::Accepted, LONG_AGO));
    assert_eq!(state.attempt().unwrap().reply, Some((NodeReply::Accepted, LONG_AGO)));
}

#[test]
fn an_abandoned_attempt_makes_way_for_another_nonce() {
    let [state] = step_allowed_at([Signed], DayState::abandon_attempt);
    assert_eq!(then(state, |state| state.sign(attempt(1, 8, &[100]))).attempts_made(), 2);
}

#[test]
fn a_day_is_sealed_only_by_the_record_that_it_froze_with() {
    let stages = [Due, HeldFrozen, Signed, Sealed, Final];
    let days = step_allowed_at(stages, |state| state.mark_sealed(&record(1), SEEN, spent()));
    assert!(days.iter().all(|state| state.status() == Status::Sealed && state.held().is_none()));
    allowed_at([DueWithoutRuns], |state| state.mark_sealed(&record(0), SEEN, OurNonce::Unspent));

    let other_manifest = fairplay_protocol::board::Details::new(opening().anchor, "another");
    let record = SealedDay { details: Some(other_manifest), ..record(1) };
    allowed_at([], |state| state.mark_sealed(&record, SEEN, spent()));
}

#[test]
fn a_seal_by_someone_else_drops_our_attempt() {
    let state = then(at(Signed), |state| state.mark_sealed(&record(1), SEEN, OurNonce::Unspent));
    assert!(state.attempt().is_none() && state.seal().unwrap().mined.is_none());
    assert!(at(Sealed).attempt().is_some() && at(Sealed).seal().unwrap().mined.is_some());
}

#[test]
fn a_fork_unseals_a_day_that_is_not_final_and_its_attempt_is_sent_again() {
    step_allowed_at([Sealed], DayState::unseal);
    let state = then(at(Signed), |state| {
        state.record_reply(NodeReply::Accepted, LONG_AGO)?;
        state.mark_sealed(&record(1), SEEN, spent())?;
        state.unseal()
    });
    assert!(state.is_due() && state.attempt() == at(Signed).attempt());
}

#[test]
fn a_seal_becomes_final_once() {
    let [state] = step_allowed_at([Sealed], |state| state.finalize(None));
    assert!(state.is_settled() && state.attempt().is_none());
}

const UNSEALED: [Stage; 8] =
    [Open, HeldOpen, CaughtUp, Closed, Due, DueWithoutRuns, HeldFrozen, Signed];

#[test]
fn a_restore_or_damage_holds_any_unsealed_day_and_keeps_its_attempt() {
    for kind in [HoldKind::Restored, HoldKind::Damaged] {
        let days = step_allowed_at(UNSEALED, |state| state.hold(hold(kind)));
        assert!(days.iter().all(|state| state.held() == Some(&hold(kind)) && !state.is_due()));
        assert!(days.iter().all(|state| state.takes_runs() == state.frozen().is_none()));
        assert!(days[7].attempt().is_some());
    }
}

#[test]
fn a_conflict_holds_any_unsealed_day_and_drops_its_attempt() {
    let days = step_allowed_at(UNSEALED, |state| state.hold(hold(HoldKind::Conflict)));
    assert!(days.iter().all(|state| state.attempt().is_none() && state.on_chain().is_none()));
}

#[test]
fn only_a_day_with_an_attempt_is_held_as_aborted() {
    let [state] = step_allowed_at([Signed], |state| state.hold(hold(HoldKind::Aborted)));
    assert!(state.attempt().is_none());
}

#[test]
fn only_a_sealed_day_is_held_as_vanished_and_it_keeps_its_root() {
    for state in step_allowed_at([Sealed, Final], |state| state.hold(hold(HoldKind::Vanished))) {
        assert_eq!((state.status(), state.frozen()), (Status::Frozen, Some(&frozen(1))));
    }
}

#[test]
fn a_vanished_seal_is_never_forgotten_and_comes_back_as_it_was() {
    for before in [at(Sealed), settled(day(), Fee::new(7))] {
        let lost = then(before.clone(), |state| state.hold(hold(HoldKind::Vanished)));
        assert!(lost.seal().is_none() && lost.seals().eq(before.seal()));

        let same = record(before.tally().runs.count);
        let back = then(lost.clone(), |state| state.mark_sealed(&same, SEEN, OurNonce::Unspent));
        assert_eq!(DayState { version: before.version, ..back }, before);

        let other = SealedDay { sealed_at: same.sealed_at + 1, ..same };
        let resealed = then(lost, |state| state.mark_sealed(&other, SEEN, OurNonce::Unspent));
        assert_eq!(resealed.seals().nth(1), before.seal());
    }
}

#[test]
fn only_a_held_open_day_expects_the_chains_root() {
    let [state, _] = step_allowed_at([HeldOpen, CaughtUp], |state| state.expect_root(&record(3)));
    assert!(state.on_chain() == Some(frozen(3).summary) && !state.has_caught_up_with_chain());
}

#[test]
fn any_unsealed_or_empty_day_that_is_over_can_be_released() {
    let stages = [Open, HeldOpen, CaughtUp, Closed, Due, DueWithoutRuns, Empty, HeldFrozen, Signed];
    for state in step_allowed_at(stages, |state| state.release(true)) {
        assert!(state.is_released() && state.is_unsealed());
        assert!(state.held().is_none() && state.on_chain().is_none() && state.note().is_none());
    }
}

#[test]
fn a_day_that_is_not_over_only_loses_its_hold() {
    for state in step_allowed_at([HeldOpen, CaughtUp, HeldFrozen], |state| state.release(false)) {
        assert!(state.held().is_none() && !state.is_released());
    }
}

#[test]
fn a_day_is_over_when_the_clock_and_the_next_block_agree() {
    let next = [DayState::pending(day().next()), open(day().next())];
    let is_over = |stage, now| next.each_ref().map(|next| at(stage).is_over(now, next));
    assert_eq!(is_over(Open, day().start()), [false, false]);
    assert_eq!(is_over(Open, day().end()), [false, true]);
    assert_eq!(is_over(Due, day().start()), [true, true]);
}

#[test]
fn a_note_is_dropped_if_the_day_has_moved_on_or_is_held() {
    let note_at = |stage, seen| {
        let mut state = at(stage);
        state.set_note(waiting(), seen);
        assert_eq!(state.version(), at(stage).version());
        state.note().cloned()
    };
    assert_eq!(note_at(Open, Status::Open), waiting());
    assert_eq!([note_at(Due, Status::Open), note_at(HeldOpen, Status::Open)], [None, None]);
}

#[test]
fn an_anchor_is_watched_at_every_stage_after_the_opening() {
    let header = Header::from_bytes([0; 80]);
    let orphan = Orphan { header, replacement: header };
    let [_, stages @ ..] = STAGES;
    let days = allowed_at(stages, |state| state.watch_anchor(Some(orphan.clone()), false));
    for (state, stage) in days.iter().zip(stages) {
        assert!(state.orphan() == Some(&orphan) && !state.is_buried());
        assert_eq!((state.opening(), state.version()), (Some(&opening()), at(stage).version()));
    }
}

#[test]
fn replies_are_stored_under_the_names_of_the_first_format() {
    use NodeReply::*;
    let replies = [Accepted, NonceInUse, Underpaid(Fee::new(1)), Blacklisted, Invalid];
    let stored = r#"["accepted","contested",{"underpaid":1},"barred","invalid"]"#;
    assert_eq!(serde_json::to_string(&replies).unwrap(), stored);
    assert!(serde_json::to_string(&at(Signed)).unwrap().contains(r#""answer":null"#));
}
