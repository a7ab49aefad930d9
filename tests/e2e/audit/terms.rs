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
fn a_second_result_a_late_one_or_none_at_all_break_the_terms() {
    let rules = DEFAULT_TERMS.replace("only=false", "only=true").replace("after=none", "after=600");
    let operator = Operator::announcing(5, &[(0, &rules)]);
    let sealed = |nth, players: [&str; 3], last_arrival| {
        let book = operator.day(nth, 3).but(|book| {
            book.head["terms"] = json!(rules);
            book.runs.sort_by_key(|run| run.score);
            for (run, player) in book.runs.iter_mut().rev().zip(players) {
                run.player = (!player.is_empty()).then(|| player.parse().unwrap());
            }
            book.recount();
            let arrival = book.day.end() + Duration::from_secs(last_arrival);
            book.edit_results(|results| results[1].received_at = arrival);
        });
        operator.seal_in_time(&book);
        book
    };
    let book = sealed(0, ["a", "b", "c"], 600);
    operator.audit_results(&book, 0).has("terms", "pass", "and results keep to them");
    operator.audit_day(&book, 0).has("terms", "not-checked", "need its sealed results");
    for (cheat, words) in [
        (sealed(1, ["a", "b", "a"], 0), "one has places 1 and 3"),
        (sealed(2, ["a", "", "c"], 0), "place 2 names none"),
        (sealed(3, ["a", "b", "c"], 601), "and place 2 came at"),
    ] {
        operator.audit_results(&cheat, 1).has("terms", "fail", words).has("results", "pass", "");
    }
    let unranked = operator.day(4, 3).but(|book| {
        book.results = None;
        book.set_game(book.game());
    });
    operator.seal_in_time(&unranked);
    operator.audit_day(&unranked, 1).has("terms", "fail", "sealed without results");

    // A list that is not the sealed one is no breach of the operator's.
    let framed = book.but(|book| book.results.as_mut().unwrap()[2].player = "a".parse().ok());
    operator.audit_results(&framed, 1).has("results", "fail", "").has("terms", "not-checked", "");
    let relaxed = book.but(|book| book.head["terms"] = json!(rules.replace("=600", "=9000")));
    operator.audit_day(&relaxed, 1).has("terms", "fail", "closes_after is 9000").blames("file");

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
    operator.pass_time(book.day.offset(3).end());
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
    operator.audit_day(&cheat, 1).has("terms", "fail", "seed_salt").blames("operator");
    operator.audit_day(&honest, 0);
    operator.net.control("/stacks/node", json!({"node": "stacks0", "lag": 3}));
    for book in [&cheat, &honest] {
        operator.audit_day(book, 3).has("terms", "note", "can change until");
    }
}
