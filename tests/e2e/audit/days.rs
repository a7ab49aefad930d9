//! `audit day`.

use std::fs;
use std::time::Duration;

use fairplay_protocol::{Digest, Game, ReceiptKey, Score};
use fairplay_tests::{bare_run, parse, repository, whole_run};
use serde_json::json;

use super::operator::{Book, Operator};
use crate::terms::DEFAULT_TERMS;

#[test]
fn a_bundle_that_differs_from_the_seal_fails() {
    let operator = Operator::start("full", 2);
    let book = operator.day(0, 2500);
    operator.seal(&book);
    operator.audit_day(&book, 0).has("root", "pass", book.text("root")).has(
        "best-run",
        "pass",
        "the bundle's best",
    );

    let changed = book.but(|book| book.runs[2000].score = Score::new(7).unwrap());
    operator.audit_day(&changed, 1).has("runs", "fail", "line 2002: fingerprint");
    let doubled = book.but(|book| book.runs.insert(9, book.runs[9].clone()));
    operator.audit_day(&doubled, 1).has("order", "fail", "appears twice");
    let unsorted = book.but(|book| book.runs.swap(1023, 1024));
    operator.audit_day(&unsorted, 1).has("order", "fail", "out of order");
    for (dropped, added, count) in
        [(true, false, "2,499"), (false, true, "2,501"), (true, true, "2,500")]
    {
        let mut forged = book.clone();
        forged.runs.drain(..usize::from(dropped));
        forged.runs.extend(added.then(|| book.run(0)));
        forged.recount();
        let verdict = if dropped == added { "pass" } else { "fail" };
        operator
            .audit_day(&forged, 1)
            .has("root", "fail", "but the contract has")
            .has("entries", verdict, count);
    }

    for (field, value, check) in [
        ("seed", json!(1), "seed"),
        ("dice_seed", json!(1), "seed"),
        ("entries", json!(1), "entries"),
        ("top_score", json!(1), "top-score"),
        ("root", json!(Digest::of(b"")), "root"),
        ("best", json!(Digest::of(b"")), "best-run"),
        ("time", json!(1), "headers"),
        ("height", json!(1), "sealed-anchor"),
        ("height", json!("one"), "bundle"),
        ("day", json!(book.day.next()), "bundle"),
        (
            "manifest",
            json!(book.text("manifest").replace("commitments=0", "commitments=1")),
            "sealed-manifest",
        ),
    ] {
        operator
            .audit_day(&book.but(|book| book.head[field] = value), 1)
            .has(check, "fail", "")
            .blames("file");
    }
    let resalted = book.but(|book| book.head["game"]["seed_salt"] = json!(5));
    operator.audit_day(&resalted, 1).has("manifest", "fail", "differ");
    let holed =
        book.but(|book| drop(book.head["evidence"]["headers"].as_array_mut().unwrap().remove(20)));
    operator.audit_day(&holed, 1).has("headers", "fail", "does not link");
}

#[test]
fn a_false_seal_fails() {
    let operator = Operator::start("full", 7);
    let day = operator.first;
    let first: u64 = parse(&operator.net.anchor(day)["height"]);
    let later = operator.day_on(day, first + 5, "main", 3);
    operator.seal(&later);
    let reason =
        format!("the day used block {}, but {first} was the first after midnight", first + 5);
    operator.audit_day(&later, 1).has("anchor", "fail", &reason).blames("operator");
    operator.audit(&format!("day {day}"), 1).has("anchor", "fail", &reason);

    let miscounted = operator.day(1, 3).but(|book| book.head["entries"] = json!(4));
    operator.seal_with(&miscounted, None);
    operator.audit_day(&miscounted, 1).blames("operator").has(
        "entries",
        "fail",
        "a count of 3, but the contract has a count of 4",
    );

    let boasting = operator.day(2, 3).but(|book| book.head["top_score"] = json!(31));
    operator.seal(&boasting);
    operator.audit_day(&boasting, 1).blames("operator").has(
        "top-score",
        "fail",
        "of 30, but the contract has a top score of 31",
    );
    operator.audit(&format!("day {}", boasting.day), 1).has("best-run", "fail", "scores 30");

    // Only the bundle can show that a better run was passed over.
    let modest = operator.day(3, 3).but(|book| book.head["top_score"] = json!(20));
    operator.seal_with(&modest, Some(&modest.run(2)));
    operator.audit(&format!("day {}", modest.day), 0).has("bundle", "not-checked", "the runs");
    operator.audit_day(&modest, 1).has("best-run", "fail", "is not the bundle's best");

    let renumbered = operator.day(4, 0).but(|book| book.head["height"] = json!(3));
    operator.seal(&renumbered);
    operator.audit(&format!("day {}", renumbered.day), 1).has(
        "anchor",
        "fail",
        "gives its block the height 3",
    );

    let invented = operator.day(5, 0).but(|book| book.head["hash"] = json!(Digest::of(b"lucky")));
    operator.seal(&invented);
    operator.audit(&format!("day {}", invented.day), 3).has(
        "anchor",
        "cannot-tell",
        "not in the best chain",
    );
    operator.audit_day(&invented, 1).has("anchor", "fail", "the first after midnight was");

    let quiet = operator.day(6, 0);
    operator.seal(&quiet);
    operator.audit_day(&quiet, 0).has("entries", "pass", "a count of 0");
}

#[test]
fn an_orphaned_anchor_is_disclosed_and_excuses_nothing_else() {
    let operator = Operator::start("full", 3);
    let on_stale_branch = |nth, above: u64| {
        let (day, branch) = (operator.first.offset(nth), format!("stale{nth}"));
        let first: u64 = parse(&operator.net.anchor(day)["height"]);
        operator
            .net
            .control("/bitcoin/fork", json!({"branch": branch, "height": first - 1 + above}));
        let times = [1000, 1100].map(|seconds| day.start().get() + seconds);
        operator.net.control("/bitcoin/mine", json!({"branch": branch, "times": times}));
        operator.day_on(day, first + above, &branch, 2)
    };
    let orphan = on_stale_branch(0, 0);
    operator.seal(&orphan);
    let findings = operator.audit_day(&orphan, 3);
    findings.has("anchor", "cannot-tell", "is orphaned").has("root", "pass", "");
    assert_eq!(findings.0["orphaned"], true);

    let never_first = on_stale_branch(1, 1);
    operator.seal(&never_first);
    operator.audit_day(&never_first, 1).has("anchor", "fail", "was the first after midnight");

    // Headers that claim to start at genesis need no lead-in, so any block can head them.
    let day = operator.first.offset(2);
    let mut later =
        operator.day_on(day, parse::<u64>(&operator.net.anchor(day)["height"]) + 1, "main", 0);
    later.head["evidence"] =
        json!({"first_height": 0, "headers": [later.head["evidence"]["headers"][30]]});
    later.head["height"] = json!(0);
    operator.seal(&later);
    operator.audit_day(&later, 1).has("anchor", "fail", "was the first after midnight");
}

#[test]
fn what_a_board_does_not_hold_is_never_a_pass() {
    let old = Operator::start("four-function", 2);
    let book = old.day(0, 3);
    old.seal_week(&book);
    let findings = old.audit_day(&book, 0);
    for check in ["sealed-anchor", "sealed-manifest", "receipt-key"] {
        findings.has(check, "not-on-this-board", "");
    }
    findings.has("anchor", "pass", "");
    old.audit(&format!("day {} --strict", book.day), 3).has("receipt-key", "cannot-tell", "");
    old.auditor
        .run(&["audit", "day", &book.day.to_string()])
        .expect(3)
        .says("not on this board")
        .says(old.flags.trim());
    let later =
        old.day_on(book.day.next(), parse::<u64>(&old.day(1, 0).head["height"]) + 1, "main", 1);
    old.seal_week(&later);
    old.audit_day(&later, 1).has("anchor", "fail", "");

    let ours = Operator::start("full", 1);
    let book = ours.day(0, 3);
    ours.seal_week(&book);
    ours.audit_day(&book, 3).has("sealed-anchor", "cannot-tell", "seal-week").has(
        "sealed-manifest",
        "cannot-tell",
        "seal-week",
    );

    let (deployer, _) = ours.auditor.contract.split_once('.').unwrap();
    let source =
        fs::read_to_string(repository().join("contracts/contracts/fairplay-board.clar")).unwrap();
    let erasable = source + "(define-public (erase (day uint)) (ok (map-delete seals day)))";
    ours.net.control(
        "/stacks/deploy",
        json!({"sender": deployer, "name": "lookalike", "source": erasable}),
    );
    ours.audit(&format!("day {} --contract {deployer}.lookalike", book.day), 3).has(
        "contract",
        "cannot-tell",
        "other source",
    );
    ours.audit(&format!("day {} --contract {deployer}.absent", book.day), 3).has(
        "contract",
        "cannot-tell",
        "not deployed",
    );
}

#[test]
fn a_server_that_is_down_or_behind_is_never_a_fail() {
    let operator = Operator::start("full", 1);
    let (book, net) = (operator.day(0, 3), &operator.net);
    operator.audit_day(&book, 3).has("seal", "cannot-tell", "is not sealed").has(
        "root",
        "cannot-tell",
        "no seal",
    );
    operator.seal(&book);

    for (server, check) in [("bitcoin", "anchor"), ("stacks", "contract")] {
        for fault in ["down", "html", "rate_limit", "cut"] {
            net.control("/fault", json!({"server": server, "fault": fault}));
            operator.audit_day(&book, 3).has(check, "cannot-tell", "");
        }
        net.control("/fault", json!({"server": server}));
    }
    operator.audit_day(&book, 0);
}

#[test]
fn a_seal_that_only_one_node_shows_is_not_believed() {
    let operator = Operator::start("full", 1);
    let (book, net) = (operator.day(0, 3), &operator.net);
    operator.seal(&book);
    net.control("/stacks/node", json!({"node": "stacks0", "lag": 1}));
    operator.audit_day(&book, 3).has("seal", "cannot-tell", "different answers");
    net.fault("stacks0", Some("down"));
    operator.audit_day(&book, 3).has("contract", "cannot-tell", "every Stacks node must answer");
    let alone = net.info["stacks"][1].as_str().unwrap();
    operator.audit(&format!("day {} --stacks-node {alone}", book.day), 0);
}

#[test]
fn a_rewritable_board_with_get_day_renamed_passes_only_on_the_auditors_word() {
    let mut operator = Operator::start("full", 1);
    let deployer = operator.auditor.contract.split_once('.').unwrap().0.to_owned();
    let source = fairplay_io::board::SOURCE
        .replace("get-day", "read-day")
        .replace("map-insert seals", "map-set seals")
        .replace("(asserts! (is-none (map-get? seals day)) ERR_ALREADY_SEALED)", "");
    operator
        .net
        .control("/stacks/deploy", json!({"sender": deployer, "name": "twin", "source": source}));
    operator.auditor.contract = format!("{deployer}.twin");
    operator.flags = format!(" --contract {deployer}.twin");
    for book in [operator.day(0, 3), operator.day(0, 4)] {
        operator.seal_week(&book);
        let hash = Digest::of(source.as_bytes());
        operator.audit_day(&book, 3).has(
            "contract",
            "cannot-tell",
            &format!("--trust-source {hash}"),
        );
        let line = format!("day {} --bundle bundle.jsonl --trust-source", book.day);
        operator.audit(&format!("{line} {}", Digest::of(b"another")), 3);
        operator.audit(&format!("{line} {hash}"), 0).has("contract", "pass", "which you trust");
    }
}

#[test]
fn a_day_passes_only_while_every_key_that_covers_it_can_sign() {
    let operator = Operator::announcing(5, &[(0, DEFAULT_TERMS)]);
    let add_key = |key: String| operator.call("add-receipt-key", &[format!("0x{key}")]);
    let books = [0, 1, 2, 3, 4].map(|nth| operator.day(nth, 1));
    // A point of small order comes on the second day. It is retired as the third ends, and so
    // still covers the fourth.
    operator.pass_time(books[1].day.start());
    add_key(format!("01{}", "00".repeat(31)));
    operator.pass_time(books[2].day.end() - Duration::from_secs(3600));
    add_key(ReceiptKey::from_bytes(&[5; 32]).public().to_string());
    for (book, status) in books.iter().zip([0, 3, 3, 3, 0]) {
        if book.day > books[1].day {
            operator.pass_time(book.day.end());
        }
        operator.seal(book);
        let verdict = if status == 0 { "pass" } else { "cannot-tell" };
        operator.audit_results(book, status).has("receipt-key", verdict, "");
    }
}

#[test]
fn flags_are_enough_and_the_bundle_chooses_nothing() {
    let operator = Operator::start("full", 1);
    let book = operator
        .day(0, 3)
        .but(|book| book.head["contract"] = json!("SP000000000000000000002Q6VF78.pox"));
    operator.seal(&book);
    operator.auditor.write("bundle.jsonl", book.bundle());
    fs::remove_file(operator.auditor.path("fairplay.toml")).unwrap();
    let url = |pointer| operator.net.info.pointer(pointer).unwrap().as_str().unwrap();
    let common = format!(
        "day {} --bundle bundle.jsonl --contract {} --stacks-node {}",
        book.day,
        operator.auditor.contract,
        url("/stacks/0")
    );
    let core = url("/core/url").replace("://", "://fairplay:localnet@");
    for source in [format!("--esplora {}", url("/esplora/0")), format!("--core {core}")] {
        let findings = operator.audit(&format!("{common} {source} --bitcoin-network regtest"), 0);
        assert!(!findings.0.to_string().contains("localnet"));
        operator.audit(&format!("{common} {source}"), 3).has("anchor", "cannot-tell", "");
    }
    let day = book.day.to_string();
    let local = ["--stacks-node", url("/stacks/0"), "--esplora", url("/esplora/0")];
    operator
        .auditor
        .run(&[&["audit", "day", &day], &local[..]].concat())
        .expect(2)
        .says("--contract");
    let missing = [
        "audit",
        "day",
        &day,
        "--contract",
        &operator.auditor.contract,
        "--bundle",
        "absent.jsonl",
    ];
    operator.auditor.run(&[&missing, &local[..]].concat()).expect(2).says("absent.jsonl");
}

#[test]
fn an_engine_replays_every_run() {
    const ENGINE: &str = r#"require("readline").createInterface({input: process.stdin}).on("line", (line) => {
        const n = Number(JSON.parse(line).taps.match(/(\d+)R$/)[1]);
        if (n === 666) process.exit(1);
        const played = {steps: 100 + n, end: "ko", score: 10 * n, state: n.toString(16).padStart(8, "0")};
        console.log(JSON.stringify(n === 13 ? {refused: "an undo was used"} : played));
    });"#;
    let operator = Operator::start("full", 5);
    operator.auditor.write("engine.cjs", ENGINE);
    operator.auditor.write("other.cjs", format!("{ENGINE}\n"));
    let audit = |nth, extra: &dyn Fn(&Book) -> serde_json::Value, status| {
        let mut book = operator.day(nth, 5);
        book.set_game(Game { engine: Some(Digest::of(ENGINE.as_bytes())), ..book.game() });
        book.runs.push(book.accept(&extra(&book)));
        book.recount();
        operator.seal(&book);
        operator.auditor.write("bundle.jsonl", book.bundle());
        let args = [
            "audit",
            "day",
            &book.day.to_string(),
            "--bundle",
            "bundle.jsonl",
            "--engine",
            "node engine.cjs",
        ]
        .map(String::from);
        (operator.auditor.run(&args.each_ref().map(String::as_str)).expect(status), book)
    };
    let (outcome, book) = audit(0, &|book| json!(book.run(6)), 0);
    outcome.says("follow from its taps (6 of them)");
    operator.audit_day(&book, 0).has("replay", "not-checked", "--engine");
    let other =
        format!("day {} --bundle bundle.jsonl --engine false --engine-file other.cjs", book.day);
    operator.audit(&other, 1).has("engine", "fail", "the manifest names the engine");

    let forged = |book: &Book| {
        let mut run = whole_run(&book.head, 6);
        run["score"] = json!(9999);
        run
    };
    audit(1, &forged, 1).0.says("its taps give another score: 60");
    audit(2, &|book| json!(book.run(13)), 1).0.says("an undo was used");
    audit(3, &|book| json!(book.run(666)), 3).0.says("the replay engine stopped");
    audit(4, &|book| bare_run(book.day, 1), 1).0.says("no taps to replay");
}

#[test]
fn nodes_that_show_two_sources_decide_nothing() {
    let operator = Operator::start("full", 1);
    let other = fairplay_tests::Localnet::before(operator.first, &[]);
    let (sender, _) = operator.auditor.contract.split_once('.').unwrap();
    let source = format!(";; A twin.\n{}", fairplay_io::board::SOURCE);
    other.control("/stacks/deploy", json!({"sender": sender, "source": source}));
    let [one, two] = [&operator.net, &other].map(|net| net.info["stacks"][0].as_str().unwrap());
    let line = format!("day {} --stacks-node {one} --stacks-node {two}", operator.first);
    operator.audit(&line, 3).has("contract", "cannot-tell", "different answers");
}
