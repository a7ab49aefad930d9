//! The text of terms, their times, and reading a board's announcements.

use std::time::Duration;

use fairplay_protocol::terms::{Announcement, Reading, Terms, Timeline, cut_off, earliest_day};
use fairplay_protocol::{Day, Digest, Game, Salts, Timestamp};
use proptest::prelude::*;

const DEFAULTS: &str = "fairplay-terms/v1\ngame=blockrun/v1\nseed_salt=185648621\n\
    dice_salt=1782386465\nengine=none\nfirst_run_only=false\ncloses_after=none\nseal_within=259200\n";

fn defaults() -> Terms {
    Terms::new(Game { id: "blockrun/v1".parse().unwrap(), salts: Salts::default(), engine: None })
}

fn day(nth: i32) -> Day {
    "2026-10-24".parse::<Day>().unwrap().offset(nth)
}

#[test]
fn terms_are_written_line_by_line_and_read_back() {
    assert_eq!(defaults().to_string(), DEFAULTS);
    let mut all = defaults();
    all.game.engine = Some(Digest::from_bytes([0xab; 32]));
    (all.first_run_only, all.ended) = (true, true);
    (all.closes_after, all.seal_within) = (Some(Duration::ZERO), Duration::from_secs(60));
    let end = "abab\nfirst_run_only=true\ncloses_after=0\nseal_within=60\nended=true\n";
    assert!(all.to_string().ends_with(end));
    assert_eq!(all.to_string().parse(), Ok(all.clone()));
    assert_eq!(all.closes_at(day(0)), Some(day(1).start()));
    assert_eq!(defaults().seal_by(day(0)), day(4).start());

    let changes = defaults().differences(&all);
    let keys: Vec<_> = changes.iter().map(|change| change.key).collect();
    assert_eq!(keys, ["engine", "first_run_only", "closes_after", "seal_within", "ended"]);
    assert_eq!((&*changes[2].from, &*changes[2].to), ("none", "0"));
}

#[test]
fn terms_as_a_wallet_may_send_them_read_the_same() {
    for text in [
        DEFAULTS.replace('\n', "\r\n"),
        DEFAULTS.trim_end().into(),
        format!("{DEFAULTS}\nprize=10\nended=false\n"),
    ] {
        assert_eq!(text.parse(), Ok(defaults()), "{text}");
    }
}

#[test]
fn terms_that_leave_a_choice_are_refused() {
    for (text, why) in [
        (String::new(), "as the first line"),
        (DEFAULTS.replace("terms/v1", "terms/v2"), "as the first line"),
        (format!("{DEFAULTS}seed_salt=1\n"), "exactly one `seed_salt=`"),
        (format!("{DEFAULTS}ended=true\nended=false\n"), "exactly one `ended=`"),
        (DEFAULTS.replace("closes_after=none\n", ""), "exactly one `closes_after=`"),
        (DEFAULTS.replace("=false", "=no"), "first_run_only: "),
        (DEFAULTS.replace("259200", "4294967296"), "seal_within: "),
        (DEFAULTS.replace("185648621", "-1"), "seed_salt: "),
        (
            DEFAULTS.replace("engine=none", &format!("engine={}\u{feff}", "ab".repeat(32))),
            "engine: ",
        ),
        (DEFAULTS.replace("blockrun", "a|b"), "game: "),
    ] {
        let refusal = text.parse::<Terms>().unwrap_err().to_string();
        assert!(refusal.contains(why), "{text}: {refusal}");
    }
}

#[test]
fn a_day_can_be_announced_until_20_00_of_the_day_before() {
    let (last, second) = (cut_off(day(1)), Duration::from_secs(1));
    assert_eq!(last.to_string(), "2026-10-24 20:00:00 UTC");
    assert_eq!([day(0).start(), last, last + second].map(earliest_day), [day(1), day(1), day(2)]);
    let is_fixed = |as_of| Reading { announcement: None, as_of }.is_fixed(day(1));
    assert_eq!([last, last + second].map(is_fixed), [false, true]);
}

/// What the contract answers, by its definition.
fn ask(board: &[Announcement], day: Day) -> Reading {
    let announcement = board.iter().rfind(|it| it.first_day <= day).cloned();
    Reading { announcement, as_of: Timestamp::new(board.len() as u64) }
}

fn announce(board: &mut Vec<Announcement>, first_day: Day) {
    let announced_at = Timestamp::new(board.len() as u64 + 1);
    board.push(Announcement { first_day, text: String::new(), announced_at });
}

#[test]
fn a_lagging_node_cannot_extend_a_timeline() {
    let mut board = Vec::new();
    [1, 2, 3].into_iter().for_each(|nth| announce(&mut board, day(nth)));
    let mut timeline = Timeline::new(ask(&board, Day::MAX));
    assert!(!timeline.extend(ask(&board[..1], day(2))));
    assert_eq!(timeline.reading(day(2)), None);
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Each round announces some days, and then reads back to `from` with only so many calls.
    #[test]
    fn a_timeline_gives_the_boards_answer_or_none(
        rounds in prop::collection::vec((prop::collection::vec(0..12, 0..4), 0..12, 0..13), 1..12),
    ) {
        let mut board = Vec::new();
        let mut known = Timeline::new(ask(&board, Day::MAX));
        for (first_days, from, calls) in rounds {
            first_days.into_iter().for_each(|nth| announce(&mut board, day(nth)));
            let mut timeline = Timeline::new(ask(&board, Day::MAX));
            for _ in 0..calls {
                timeline.continue_from(&known);
                if let Some(next) = timeline.next_to_read(day(from)) {
                    prop_assert!(timeline.extend(ask(&board, next)));
                }
            }
            timeline.forget_before(day(from));
            for nth in -1..13 {
                match timeline.reading(day(nth)) {
                    Some(reading) => prop_assert_eq!(reading, ask(&board, day(nth))),
                    None => prop_assert!(nth < from || calls < 12),
                }
            }
            known = timeline;
        }
    }
}
