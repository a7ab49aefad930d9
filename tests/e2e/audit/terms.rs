//! An operator who announces terms, and then does otherwise.

use std::time::Duration;

use fairplay_protocol::{Digest, Game, Receipt, Run};
use serde_json::json;

use super::operator::{Book, Operator};
use crate::terms::DEFAULT_TERMS;

/// A day that is true to another game in every part: its seeds, its manifest and its runs.
fn with_game(book: Book, change: impl FnOnce(&mut Game)) -> Book {
    book.but(|book| {
        let mut game = book.game();
        change(&mut game);
        book.play_as(game);
    })
}

#[test]
fn a_change_of_salt_game_or_engine_after_the_block_fails() {
    let engine = Digest::of(b"the promised engine");
    let replayed = DEFAULT_TERMS.replace("engine=none", &format!("engine={engine}"));
    let operator = Operator::announcing(6, &[(0, DEFAULT_TERMS), (4, &replayed)]);
    let books = [
        operator.day(0, 3),
        with_game(operator.day(1, 3), |game| game.salts.seed_salt = 7),
        with_game(operator.day(2, 3), |game| game.salts.dice_salt = 7),
        with_game(operator.day(3, 3), |game| game.id = "other".parse().unwrap()),
        operator.day(4, 3),
        with_game(operator.day(5, 3), |game| game.engine = Some(Digest::of(b"another"))),
    ];
    books.iter().for_each(|book| operator.seal_in_time(book));
    operator.audit_day(&books[0], 0).has("terms", "pass", "");
    let changes =
        ["seed_salt is 7", "dice_salt is 7", "game is other", "engine is none", "its engine"];
    for (book, change) in books[1..].iter().zip(changes) {
        operator.audit_day(book, 1).has("terms", "fail", change).has("root", "pass", "");
    }

    // Neither the auditor's flags nor a bundle that claims the announced terms help him.
    operator.audit_day(&books[1], 1).has("seed", "fail", "block and terms give");
    operator.audit(&format!("day {} --bundle bundle.jsonl --seed-salt 7", books[1].day), 1);
    let disguised = books[1].but(|book| book.set_game(books[0].game()));
    operator.audit_day(&disguised, 1).has("sealed-manifest", "fail", "");
    // Without a bundle, the terms do not pass. The best run on chain gives another game away.
    operator.audit(&format!("day {}", books[1].day), 0).has(
        "terms",
        "not-checked",
        "needs its bundle",
    );
    operator.audit(&format!("day {}", books[3].day), 1).has("terms", "fail", "best run on chain");
}

#[test]
fn a_rule_that_was_dropped_fails() {
    let rules = DEFAULT_TERMS.replace("only=false", "only=true").replace("after=none", "after=600");
    let operator = Operator::announcing(1, &[(0, &rules)]);
    let by = |players: [Option<&str>; 3]| {
        operator.day(0, 3).but(|book| {
            book.head["terms"] = json!(rules);
            for (run, player) in book.runs.iter_mut().zip(players) {
                run.player = player.map(|id| id.parse().unwrap());
            }
        })
    };
    let book = by([Some("a"), Some("b"), Some("c")]);
    operator.seal_in_time(&book);
    operator.audit_day(&book, 0).has("first-run-only", "note", "not sealed").has(
        "closing-time",
        "not-checked",
        "",
    );
    for players in [[Some("a"), Some("b"), Some("a")], [Some("a"), Some("b"), None]] {
        operator.audit_day(&by(players), 1).has("terms", "fail", "names 2 for 3 runs");
    }
    let relaxed = book.but(|book| book.head["terms"] = json!(rules.replace("=600", "=9000")));
    operator.audit_day(&relaxed, 1).has("terms", "fail", "closes_after is 9000");

    operator.audit_day(&book, 0);
    let arriving = |run: &Run, seconds, status| {
        let time = book.day.end() + Duration::from_secs(seconds);
        operator
            .publish("receipt.json", &Receipt::sign(&operator.key, &operator.board(), run, time));
        operator.audit("receipt receipt.json --bundle bundle.jsonl", status)
    };
    arriving(&book.runs[0], 600, 0).has("terms", "pass", "in time");
    arriving(&book.runs[0], 601, 1).has("terms", "fail", "the day closed at");
}

#[test]
fn an_escape_through_seal_week_or_a_late_seal_fails_on_the_chain_alone() {
    let operator = Operator::announcing(3, &[(0, DEFAULT_TERMS)]);
    let [escaped, late, in_time] = [0, 1, 2].map(|nth| operator.day(nth, 3));
    operator.pass_time(escaped.day.end());
    operator.seal_week(&escaped);
    operator.pass_time(late.day.end() + Duration::from_secs(72 * 3600 + 1));
    operator.seal(&late);
    operator.seal(&in_time);

    for (book, words) in [(&escaped, "through seal-week"), (&late, "its terms allow until")] {
        operator.audit_day(book, 1).has("terms", "fail", words);
        operator.audit(&format!("day {}", book.day), 1).has("terms", "fail", words);
    }
    let range = format!("range {} {}", escaped.day, in_time.day);
    operator.audit(&range, 1).has(
        "days",
        "fail",
        "1 sealed, 0 skipped, 0 in doubt, 2 sealed against",
    );
}

#[test]
fn terms_that_leave_a_choice_never_pass_and_a_first_day_cannot_be_left_out() {
    let two_salts = format!("{DEFAULT_TERMS}seed_salt=7\n");
    let operator = Operator::announcing(2, &[(0, DEFAULT_TERMS), (1, &two_salts)]);
    let book = operator.day(1, 3);
    operator.seal_in_time(&book);
    operator.audit_day(&book, 3).has("terms", "cannot-tell", "cannot be read");
    operator.audit(&format!("range {} {}", operator.first, book.day), 1).has(
        "days",
        "fail",
        "1 skipped",
    );
}

#[test]
fn playing_on_after_the_announced_end_fails() {
    let operator = Operator::announcing(2, &[(0, &format!("{DEFAULT_TERMS}ended=true\n"))]);
    let [dropped, liked] = [0, 1].map(|nth| operator.day(nth, 3));
    operator.seal_in_time(&liked);
    operator.audit(&format!("range {} {}", dropped.day, liked.day), 1).has(
        "days",
        "fail",
        "1 sealed against",
    );
    operator.audit_day(&liked, 1).has("terms", "fail", "after the game's announced end");
    operator.audit_day(&dropped, 1).has("terms", "fail", "its ended is false");
    operator.publish("receipt.json", &operator.receipt(&dropped.runs[0]));
    operator.audit("receipt receipt.json", 1).has("terms", "fail", "after the game's end");
}

#[test]
fn a_node_from_before_the_announcement_neither_clears_nor_accuses() {
    let other = DEFAULT_TERMS.replace("185648621", "7");
    let operator = Operator::announcing(2, &[(0, DEFAULT_TERMS), (0, &other)]);
    let cheat = operator.day(0, 3);
    let honest = with_game(operator.day(1, 3), |game| game.salts.seed_salt = 7);
    [&cheat, &honest].into_iter().for_each(|book| operator.seal_in_time(book));
    operator.net.control("/stacks/node", json!({"node": "stacks0", "lag": 3}));
    operator.audit_day(&cheat, 1).has("terms", "fail", "seed_salt");
    operator.audit_day(&honest, 0);
    operator.net.fault("stacks1", Some("down"));
    for book in [&cheat, &honest] {
        operator.audit_day(book, 3).has("terms", "note", "can change until");
    }
}
