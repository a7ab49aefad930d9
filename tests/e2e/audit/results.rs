//! `audit day`, against an operator who tampers with the leaderboard before or after he seals it.

use std::time::Duration;

use fairplay_protocol::results::{Notice, PlayerResult};
use fairplay_protocol::{Digest, Game, Label, Score};
use serde_json::json;

use super::downloads::Host;
use super::operator::{Book, Operator};

pub fn id(player: &str) -> Option<Label> {
    Some(player.parse().unwrap())
}

/// An honest day with results, on which the run that scores `10 * n` is by `p<n>`.
pub fn ranked_day(operator: &Operator, nth: i32, runs: u64) -> Book {
    operator.day(nth, runs).but(|book| {
        book.runs.iter_mut().for_each(|run| run.player = id(&format!("p{}", run.score.get() / 10)));
        book.rank();
    })
}

/// Another list, beside the same manifest.
fn relisted(book: &Book, change: impl FnOnce(&mut Vec<PlayerResult>)) -> Book {
    book.but(|book| change(book.results.as_mut().unwrap()))
}

fn winner(book: &mut Book) -> &mut fairplay_protocol::Run {
    book.runs.iter_mut().max_by_key(|run| run.score).unwrap()
}

#[test]
fn an_honest_day_names_its_top_ten_players() {
    let operator = Operator::start("full", 2);
    let book = ranked_day(&operator, 0, 14).but(|book| {
        // The winner's moves were also made by another player, and he has the third best run too.
        book.runs.iter_mut().find(|run| run.score.get() == 120).unwrap().player = id("p14");
        book.rank();
        book.edit_results(|results| {
            results.push(PlayerResult::clone(&results[0]));
            results[14].player = id("zoë\u{202e}");
            results.sort();
        });
    });
    operator.seal(&book);
    let findings = operator.audit_results(&book, 0);
    findings.has("results", "pass", "a count of 15 ").has("places", "pass", "").has(
        "agreement",
        "pass",
        "",
    );
    let top = findings.0["top"].as_array().unwrap();
    let places: Vec<_> = top.iter().map(|line| line["place"].as_u64().unwrap()).collect();
    assert_eq!((places, &top[0]["player"]), (vec![1, 2, 3, 5, 6, 7, 8, 9, 10, 11], &json!("p14")));
    let line = format!("audit day {} --bundle bundle.jsonl --results results.jsonl", book.day);
    let words: Vec<_> = line.split(' ').collect();
    operator.auditor.run(&words).expect(0).says(r#""zoë\u{202e}""#);

    let unchecked = operator.audit_day(&book, 0);
    assert_eq!(unchecked.has("results", "not-checked", "--results").0.get("top"), None);
    let without_bundle = [&words[..3], &words[5..]].concat();
    operator.auditor.run(&without_bundle).expect(2).says("give --bundle or --server too");

    let empty = ranked_day(&operator, 1, 0);
    operator.seal(&empty);
    operator.audit_results(&empty, 0).has("results", "pass", "a count of 0 ");
}

#[test]
fn a_change_after_the_seal_fails() {
    let operator = Operator::start("full", 1);
    let book = ranked_day(&operator, 0, 5);
    operator.seal(&book);
    let renamed_in_bundle = book.but(|book| winner(book).player = id("friend"));
    let as_bare = |book: &mut Book| {
        let run = book.runs.iter_mut().find(|run| run.score.get() == 20).unwrap();
        (run.play, run.score) = (None, Score::new(45).unwrap());
    };
    let rename = |results: &mut Vec<PlayerResult>| results[0].player = id("friend");
    let rescore = |results: &mut Vec<PlayerResult>| {
        results[3].score = Score::new(45).unwrap();
        results.sort();
    };
    for (cheat, check, words) in [
        (renamed_in_bundle.clone(), "agreement", "to a player who has no result"),
        (relisted(&book, rename), "results", "but the manifest has"),
        (relisted(&renamed_in_bundle, rename), "results", "but the manifest has"),
        (renamed_in_bundle.but(Book::rank), "sealed-manifest", "but the contract has"),
        (relisted(&book, |results| results.swap(0, 1)), "places", "the list is out of order"),
        (book.but(|book| drop(book.runs.remove(1))), "root", "but the contract has"),
        (book.but(as_bare), "agreement", "scores 45 in the bundle, but 20 in the results"),
        (relisted(&book.but(as_bare), rescore), "results", "but the manifest has"),
        (relisted(&book, |results| results.push(results[4].clone())), "results", "more than"),
    ] {
        assert_eq!(
            operator.audit_results(&cheat, 1).has(check, "fail", words).blames("file").0.get("top"),
            None
        );
    }

    operator.auditor.write("bundle.jsonl", book.bundle());
    let list = book.list();
    let lines: Vec<_> = list.split_inclusive('\n').collect();
    let exchanged = list.replace("\"place\":1,", "\"place\":2,");
    for (list, status, check, words) in [
        (exchanged, 1, "places", "at place 1 says that it has place 2"),
        (lines[1..].concat(), 1, "places", "says that it has place 2"),
        (list.replace("\"score\":30", "\"score\":-30"), 1, "results", "line 3 of the results"),
        (lines[..4].concat(), 3, "results", "stops after 4 of 5"),
        (list[..list.len() - 9].into(), 3, "results", "cut short in line 5"),
        (String::new(), 3, "results", "stops after 0 of 5"),
        ("<!doctype html>\n<p>Welcome\n".into(), 3, "results", "not a list of results: line 1"),
        (format!("\u{feff}{}\r\n", list.replace('\n', "\r\n")), 0, "results", "as sealed"),
    ] {
        operator.auditor.write("results.jsonl", list);
        let line = format!("day {} --bundle bundle.jsonl --results results.jsonl", book.day);
        let verdict = ["pass", "fail", "", "cannot-tell"][status as usize];
        operator.audit(&line, status).has(check, verdict, words);
    }
}

#[test]
fn a_leaderboard_that_is_sealed_wrong_fails() {
    type Cheat = fn(&mut Vec<PlayerResult>);
    let back_dated: Cheat = |results| {
        results[2].received_at = results[2].received_at + Duration::from_secs(60);
        results.insert(3, results[2].clone());
        (results[3].player, results[3].received_at) = (id("friend"), results[0].received_at);
    };
    let twice: Cheat = |results| {
        results.insert(1, results[0].clone());
        results[1].received_at = results[1].received_at + Duration::from_secs(1);
    };
    let cheats: [(Cheat, _, _); 8] = [
        (back_dated, "places", "the operator sealed a leaderboard that is out of order: place 4"),
        (|results| results.swap(0, 1), "places", "the operator sealed"),
        (|results| results.insert(0, results[0].clone()), "places", "the operator sealed"),
        (twice, "agreement", "one player has two results"),
        (|results| drop(results.remove(0)), "agreement", "has no result"),
        (|results| results[0].player = id("friend"), "agreement", "to a player who has no result"),
        (
            |results| results[0].score = Score::new(99).unwrap(),
            "agreement",
            "but 99 in the results",
        ),
        (
            |results| {
                results.insert(0, results[0].clone());
                results[0].fingerprint = fairplay_protocol::Fingerprint::from_bytes([0; 32]);
            },
            "agreement",
            "is not among the runs",
        ),
    ];
    let operator = Operator::start("full", cheats.len() as i32);
    for (nth, (cheat, check, words)) in (0..).zip(cheats) {
        let book = ranked_day(&operator, nth, 5).but(|book| book.edit_results(cheat));
        operator.seal(&book);
        assert_eq!(operator.audit_results(&book, 1).has(check, "fail", words).0.get("top"), None);
    }
}

#[test]
fn a_mirror_that_withholds_the_results_does_not_pass() {
    let operator = Operator::start("full", 1);
    let book = ranked_day(&operator, 0, 5);
    operator.seal(&book);
    let files = book.files();
    for (count, status, verdict) in [(2, 0, "pass"), (1, 3, "cannot-tell")] {
        let mirror = Host::serving(files[..count].to_vec());
        let line = format!("day {} --server {}", book.day, mirror.url);
        operator.audit(&line, status).has("results", verdict, "");
    }
}

#[test]
fn only_a_notice_excuses_a_bare_run_where_runs_are_replayed() {
    let operator = Operator::start("full", 1);
    let book = ranked_day(&operator, 0, 3).but(|book| {
        book.set_game(Game { engine: Some(Digest::of(b"an engine")), ..book.game() });
        winner(book).play = None;
    });
    operator.seal_with(&book, None);
    let with_notice = |withheld| {
        book.but(|book| {
            let (run, reason) = (winner(book).fingerprint, "a slur".parse().unwrap());
            book.head["notices"] = json!([Notice::new(run, reason, book.day.end(), withheld)]);
        })
    };
    operator.audit_results(&with_notice(false), 1).has("bare-runs", "fail", "");
    let findings = operator.audit_results(&with_notice(true), 0);
    findings.has("notice", "note", ": a slur").has("replay", "not-checked", "");
    assert_eq!(findings.0["top"][0]["notice"]["withheld"], true);
}
