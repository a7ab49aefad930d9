//! `audit watch`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::{Digest, Game, Score};
use fairplay_tests::{parse, wait_for};
use serde_json::{Value, json};

use super::Findings;
use super::downloads::{Host, gzip, ok};
use super::duel_days::{duel, seal_with_duels};
use super::operator::{Book, Operator};
use super::results::ranked_day;
use crate::operator::receiver::Receiver;
use crate::terms::{DEFAULT_TERMS, announce_args};

const ONCE: &str = "watch --once --save copy";

/// Moves the chain's clock and the watcher's to an hour after the `nth` day began.
fn reach(operator: &Operator, nth: i32) {
    let time = operator.first.offset(nth).start() + Duration::from_secs(3600);
    operator.pass_time(time);
    operator.auditor.set_clock(time);
}

fn sealed_day(operator: &Operator, nth: i32) -> Book {
    let book = ranked_day(operator, nth, 3);
    operator.seal_in_time(&book);
    reach(operator, nth + 1);
    book
}

fn column(findings: &Findings, field: &str) -> Value {
    findings.0["days"].as_array().unwrap().iter().map(|day| day[field].clone()).collect()
}

fn news(receiver: &Receiver) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {}", it["alert"].as_str().unwrap(), it["status"].as_str().unwrap())
    };
    receiver.all().iter().map(line).collect()
}

fn saved_files(operator: &Operator) -> Vec<String> {
    let files = fs::read_dir(operator.auditor.path("copy/days")).unwrap();
    let mut names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_stranger_with_the_contract_id_gets_each_winner_and_a_mirror() {
    let engine = "the engine's file";
    let hash = Digest::of(engine.as_bytes());
    let replayed = DEFAULT_TERMS.replace("engine=none", &format!("engine={hash}"));
    let operator = Operator::announcing(3, &[(0, DEFAULT_TERMS), (2, &replayed)]);
    operator.auditor.run(&["audit", "watch", "--once"]).expect(2).says("give --server");
    let site = Host::serving([("/", Vec::new())]);
    operator.set_site(&site.url);
    reach(&operator, 0);
    assert_eq!(column(&operator.audit(ONCE, 3), "day"), json!([]));

    let [first, second] = [0, 1].map(|nth| sealed_day(&operator, nth));
    site.serve([first.files(), second.files()].concat());
    let findings = operator.audit(ONCE, 0);
    assert_eq!(column(&findings, "day"), json!([first.day, second.day]));
    assert_eq!(findings.0["days"][1]["winner"]["player"], "p3");
    operator
        .auditor
        .run(&["audit", "watch", "--once", "--save", "copy"])
        .expect(0)
        .says("\"p3\"")
        .says("seed_salt=185648621");

    // It goes on where it stopped, and takes an engine only if that has the sealed hash.
    let third = ranked_day(&operator, 2, 3)
        .but(|book| book.set_game(Game { engine: Some(hash), ..book.game() }));
    reach(&operator, 3);
    assert_eq!(column(&operator.audit(ONCE, 3), "verdict"), json!(["pass", "pass", "cannot-tell"]));
    operator.seal(&third);
    let engine_file = operator.auditor.path(&format!("copy/engines/{hash}"));
    for (served, line) in
        [("another file", "watch --once --save copy --state other.json"), (engine, ONCE)]
    {
        site.serve(third.files().into_iter().chain([(format!("/engines/{hash}"), ok("", served))]));
        let line =
            if served == engine { line.into() } else { format!("{line} --from {}", third.day) };
        let findings = operator.audit(&line, 0);
        assert_eq!(
            findings.0["days"].as_array().unwrap().last().unwrap()["caveats"],
            json!(["replay"])
        );
        assert!(!site.has_heard(&first.day.to_string()));
        assert_eq!(
            fs::read_to_string(&engine_file).ok().as_deref(),
            (served == engine).then_some(engine)
        );
    }

    // The copy outlives the site, and a stricter watcher does not take the earlier verdicts over.
    site.serve([]);
    let mirror = Host::mirroring(operator.auditor.path("copy"));
    operator.publish("receipt.json", &operator.receipt(&first.runs[0]));
    operator
        .audit(&format!("receipt receipt.json --server {}", mirror.url), 0)
        .has("place", "pass", "");
    let strict = operator.audit(&format!("{ONCE} --strict --server {}", mirror.url), 3);
    assert_eq!(column(&strict, "verdict"), json!(["pass", "pass", "cannot-tell"]));
    let listed: Vec<_> = operator.read("copy/days/index.json")["days"]
        .as_array()
        .unwrap()
        .iter()
        .map(|day| day["root"].clone())
        .collect();
    assert_eq!(listed, [&third, &second, &first].map(|book| book.head["root"].clone()));
    assert_eq!(operator.read("copy/site.json")["first_day"], json!(first.day));
    assert_eq!(saved_files(&operator).len(), 3 * 3 + 1);
}

#[test]
fn each_kind_of_news_is_told_once_and_a_caught_operator_stays_caught() {
    let operator = Operator::announcing(3, &[(0, DEFAULT_TERMS)]);
    let site = Host::serving([("/", Vec::new())]);
    operator.set_site(&site.url);
    let receiver = Receiver::start(1);
    let once = format!("{ONCE} --webhook {}/hunter2", receiver.url);
    let withheld = sealed_day(&operator, 0);
    operator.audit(&once, 3);
    assert_eq!(news(&receiver), [""; 0]);

    let [day, terms] =
        announce_args(operator.first.offset(9), &DEFAULT_TERMS.replace("only=false", "only=true"));
    operator.mine("announce", &[day, terms]);
    let salted = ranked_day(&operator, 1, 3).but(|book| {
        let mut game = book.game();
        game.salts.seed_salt = 7;
        book.play_as(game);
    });
    operator.seal_in_time(&salted);
    reach(&operator, 2);
    site.serve(salted.files());
    let words: Vec<_> = ["audit"].into_iter().chain(once.split(' ')).collect();
    let outcome = operator
        .auditor
        .run(&words)
        .expect(1)
        .says("audit_failed")
        .says("The operator is to blame");
    assert!(!outcome.stderr.contains("hunter2"));
    // The receiver refused the first message, so both wait for the next run.
    assert_eq!(news(&receiver), ["terms_announced firing"]);
    site.serve([]);
    operator.audit(&once, 1);
    let detail = receiver.wait_for("terms_announced", "firing")["detail"].to_string();
    assert!(detail.contains(r#"first_run_only from \"false\" to \"true\""#), "{detail}");
    assert_eq!(news(&receiver)[2..], ["audit_failed firing"]);

    reach(&operator, 6);
    let findings = operator.audit(&once, 1);
    assert_eq!(
        column(&findings, "verdict"),
        json!(["fail", "fail", "fail", "cannot-tell", "cannot-tell", "cannot-tell"])
    );
    assert_eq!(news(&receiver)[3..], ["seal_late firing", "data_withheld firing"]);

    site.serve(withheld.files());
    reach(&operator, 7);
    assert_eq!(operator.audit(&once, 1).0["days"][0]["verdict"], "pass");
    assert_eq!(news(&receiver)[5..], ["seal_late firing", "data_withheld resolved"]);
    // The day that broke its terms is saved too, as the evidence.
    assert!(saved_files(&operator).contains(&format!("{}.jsonl", salted.day)));
    assert!(
        !fs::read_to_string(operator.auditor.path("copy/watch.json")).unwrap().contains("hunter2")
    );
}

#[test]
fn a_running_watcher_sees_a_new_seal_and_is_alone_with_its_state() {
    let operator = Operator::start("first-edition", 2);
    operator.call("add-receipt-key", &[format!("0x{}", operator.key.public())]);
    let book = operator.day(0, 2);
    let mirror = Host::serving(book.files());
    operator.auditor.set_clock(book.day.end());
    let [server, from] = [mirror.url.clone(), book.day.to_string()];
    operator.auditor.run(&["audit", "watch", "--server", &server]).expect(2).says("--from");
    let args = ["audit", "watch", "--server", &server, "--from", &from, "--state", "state.json"];
    let mut watcher = operator
        .auditor
        .command(&args)
        .args(["--interval", "50ms"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let wait_for_verdict = |verdict: &str| {
        wait_for(verdict, || {
            let state: Value =
                fs::read_to_string(operator.auditor.path("state.json")).ok()?.parse().ok()?;
            (state["days"][&from]["finding"]["verdict"] == verdict).then_some(())
        })
    };
    wait_for_verdict("cannot-tell");
    let once = [&args[..], &["--once"]].concat();
    let second = operator.auditor.run(&once);
    operator.seal(&book);
    wait_for_verdict("pass");
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    second.expect(3).says("another watcher");

    operator.auditor.run(&once).expect(0);
    operator.net.fault("stacks", Some("down"));
    operator.auditor.run(&once).expect(3).says("Stacks could not be read");
    operator.auditor.write("state.json", "{");
    operator.auditor.run(&once).expect(2).says("state.json is damaged");
    operator.auditor.write("index.html", "my own site");
    operator.auditor.run(&["audit", "watch", "--save", "."]).expect(2).says("holds another site");
}

#[test]
fn a_hostile_site_gets_bounded_time_and_disk() {
    let operator = Operator::announcing(1, &[(0, DEFAULT_TERMS)]);
    let mut book = operator.day(0, 1);
    // With such a count sealed, only the limits end a download.
    book.head["entries"] = json!(1_u64 << 50);
    reach(&operator, 1);
    operator.seal_with(&book, None);
    let mut runs: Vec<_> = (0..20_000).map(|n| book.run(n)).collect();
    runs.sort_by_key(|run| run.fingerprint);
    let large = book.but(|book| book.runs = runs).bundle();
    let site = Host::serving([(format!("/days/{}.jsonl", book.day), ok("", gzip(large)))]);
    operator.set_site(&site.url);
    let reason = |findings: Findings| findings.0["days"][0]["reason"].to_string();
    assert!(
        reason(operator.audit(&format!("{ONCE} --max-file-mib 1"), 3))
            .contains("larger than the limit")
    );

    // Empty gzip members never add up to a byte.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    operator.set_site(&format!("http://{}", listener.local_addr().unwrap()));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.read(&mut [0; 4096]);
            let (mut sent, nothing) = (client.write_all(b"HTTP/1.1 200 OK\r\n\r\n"), gzip(""));
            while sent.is_ok() {
                sent = client.write_all(&nothing);
            }
        }
    });
    assert!(
        reason(operator.audit(&format!("{ONCE} --max-file-time 1s"), 3))
            .contains("longer than the limit")
    );
    assert_eq!(saved_files(&operator), [""; 0]);
}

#[test]
fn an_operator_who_was_caught_cannot_take_the_evidence_back() {
    let operator = Operator::announcing(1, &[(0, DEFAULT_TERMS)]);
    let demote =
        |book: &mut Book| book.edit_results(|results| results[2].score = Score::new(1).unwrap());
    let cheat = ranked_day(&operator, 0, 3).but(demote);
    operator.seal_in_time(&cheat);
    reach(&operator, 1);
    let (site, receiver) = (Host::serving([("/", Vec::new())]), Receiver::start(0));
    operator.set_site(&site.url);
    let look = |book: &Book, flag: &str, whom| {
        site.serve(book.files());
        operator.audit(&format!("{ONCE} --webhook {}{flag}", receiver.url), 1).blames(whom);
    };
    let saved = |end| {
        fs::read_to_string(operator.auditor.path(&format!("copy/days/{}.{end}", cheat.day))).ok()
    };

    // A false file is kept apart, so that the mirror stays sound.
    let resalted = cheat.but(|book| book.head["seed"] = json!(1));
    let as_bare = |book: &mut Book| {
        let run = book.runs.iter_mut().min_by_key(|run| run.score).unwrap();
        (run.play, run.score) = (None, Score::new(1).unwrap());
    };
    look(&resalted.but(as_bare), "", "file");
    assert_eq!((saved("jsonl"), saved("suspect.jsonl").is_some()), (None, true));
    look(&cheat, "", "operator");
    // By itself, this copy would pass. Another flag has the day audited again.
    operator.audit_results(&cheat.but(as_bare), 0);
    look(&cheat.but(as_bare), " --seed-salt 1", "operator");
    assert_eq!(saved("jsonl"), Some(cheat.bundle()));
    assert_eq!(news(&receiver), ["audit_failed firing"; 2]);
    assert!(receiver.all()[1]["detail"].as_str().unwrap().contains("the operator is to blame"));

    site.serve(cheat.files());
    operator
        .auditor
        .run(&["audit", "watch", "--once", "--save", "full", "--max-save-mib", "0"])
        .expect(1)
        .says("the folder is full");
    assert_eq!(fs::read_dir(operator.auditor.path("full/days")).unwrap().count(), 0);
}

#[test]
fn a_seal_after_the_games_end_is_noticed_however_late() {
    let operator = Operator::announcing(1, &[(0, &format!("{DEFAULT_TERMS}ended=true\n"))]);
    let book = operator.day(0, 1);
    let site = Host::serving(book.files());
    operator.set_site(&site.url);
    let line = format!("{ONCE} --from {}", book.day);
    reach(&operator, 5);
    assert_eq!(column(&operator.audit(&line, 3), "verdict"), json!(vec!["note"; 5]));
    operator.seal(&book);
    reach(&operator, 10);
    assert_eq!(operator.audit(&line, 1).0["days"][0]["blames"], "operator");
}

#[test]
fn a_duel_that_is_revealed_later_is_checked_and_saved_then() {
    let operator = Operator::announcing(1, &[(0, DEFAULT_TERMS)]);
    let mut book = operator.day(0, 1);
    let height = parse::<u64>(&book.head["height"]) + 2;
    let mut played =
        duel(&operator, &book, 1, json!({"height": height, "deadline": book.day.offset(5).end()}));
    reach(&operator, 1);
    seal_with_duels(&operator, &mut book, std::slice::from_ref(&played));
    let site = Host::serving([("/", Vec::new())]);
    operator.set_site(&site.url);
    let list = format!("days/{}.commitments.jsonl", book.day);
    let look = |record: &CommitmentRecord, nth| {
        site.serve(
            book.files()
                .into_iter()
                .chain([(format!("/{list}"), ok("", json!(record).to_string()))]),
        );
        operator.auditor.set_clock(operator.first.offset(nth).start() + Duration::from_secs(7200));
        let report =
            operator.auditor.run(&["--json", "audit", "watch", "--once", "--save", "copy"]).json();
        (
            report["days"][0]["verdict"].clone(),
            operator.read(&format!("copy/{list}"))["secret"].is_string(),
        )
    };
    let waiting = CommitmentRecord::new(played.receipt.clone());
    assert_eq!(look(&waiting, 1), (json!("pass"), false));
    (played.block_hash, played.dice_seed) = (Some(parse(&json!(Digest::of(b"lucky")))), None);
    assert_eq!(look(&played, 3), (json!("cannot-tell"), true));
    assert!(look(&waiting, 4).1);
}
