//! Metrics, alert rules and the webhook.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use fairplay_tests::{
    Api, Localnet, Outcome, Postgres, World, bare_run, now, repository, wait_for,
};
use serde_json::{Value, json};

use super::read;
use super::receiver::Receiver;

/// `None`, with a notice, where promtool is not installed. With `CI` set that is a failure.
fn promtool() -> Option<Command> {
    if Command::new("promtool").arg("--version").output().is_ok() {
        return Some(Command::new("promtool"));
    }
    assert!(env::var_os("CI").is_none(), "promtool is not installed, and CI needs it");
    // Not `eprintln!`, which the test runner hides.
    let test = thread::current().name().unwrap_or_default().to_owned();
    let _ = writeln!(io::stderr(), "SKIPPED part of {test}: promtool is not installed");
    None
}

fn metric(api: &Api, series: &str) -> Option<f64> {
    let scrape = api.get("/metrics").text;
    let prefix = format!("fairplay_{series} ");
    scrape.lines().find_map(|line| line.strip_prefix(&prefix)).map(|value| value.parse().unwrap())
}

#[track_caller]
fn wait_for_metric(api: &Api, series: &str, value: f64) {
    wait_for(&format!("{series} to be {value}"), || (metric(api, series)? == value).then_some(()));
}

/// Waits until the webhook and the metrics both say so, and gives the webhook's detail.
#[track_caller]
fn wait_for_alert(world: &World, receiver: &Receiver, alert: &str, status: &str) -> String {
    let message = receiver.wait_for(alert, status);
    let gauge = metric(&world.daemon, &format!("alert{{alert=\"{alert}\"}}"));
    assert_eq!(gauge, Some((status == "firing").into()));
    let text = message["text"].as_str().unwrap();
    assert!(text.contains(alert) && text.contains(&world.site.contract), "{text}");
    message["detail"].as_str().unwrap().into()
}

/// The metrics that `text` names, with the labels that a rule selects by.
fn selectors(text: &str) -> BTreeSet<&str> {
    let words = text.split([' ', '\n', '`', '(', ')']);
    words.filter(|word| word.starts_with("fairplay_")).collect()
}

#[test]
fn the_alert_rules_pass_their_tests() {
    if let Some(mut promtool) = promtool() {
        let tests = repository().join("config/alerts.test.yml");
        Outcome::of(promtool.args(["test", "rules"]).arg(tests)).expect(0).says("SUCCESS");
    }
}

#[test]
fn a_scrape_has_the_right_figures_and_all_that_the_rules_and_the_manual_name() {
    let first = World::first_day();
    let world = World::on(Localnet::before(first, &["--hiro"]), first, Some("full"), |_, _| ());
    let (daemon, runs) = (&world.daemon, world.play(first, 3));
    world.seal(first);
    wait_for_metric(daemon, "balance_stx", 999.997);
    wait_for_metric(daemon, "last_fee_stx", 0.003);
    assert_eq!(metric(daemon, "fees_paid_stx"), Some(0.003));
    assert_eq!(metric(daemon, "balance_seals"), Some(333_332.0));
    let age = || now().since(first.next().end()).as_secs_f64();
    let (before, served, after) = (age(), metric(daemon, "oldest_unsealed_day_age_seconds"), age());
    assert!((before..=after).contains(&served.unwrap()), "{served:?} is not {before}");

    daemon.get("/v1/days/today").expect(200);
    daemon.post("/v1/runs", &json!({})).expect(422);
    daemon.post(&format!("/v1/{}", runs[0]), &json!({})).expect(404);
    for (route, status) in
        [("today", "2xx"), ("post_runs", "2xx"), ("post_runs", "4xx"), ("other_write", "4xx")]
    {
        let labels = format!(r#"{{route="{route}",status="{status}"}}"#);
        let count = metric(daemon, &format!("http_request_duration_seconds_count{labels}"));
        assert_eq!(count, Some(1.0), "{labels}");
    }

    let scrape = daemon.get("/metrics").text;
    let alerts = scrape.lines().filter(|line| line.starts_with("fairplay_alert{"));
    let alerts: BTreeSet<_> = alerts.filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(selectors(&read("config/alerts.yml")), alerts);
    let manual = read("docs/operating/monitoring.md");
    let documented = selectors(&manual).into_iter().filter_map(|name| name.split('{').next());
    let served = scrape.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    assert_eq!(documented.collect::<BTreeSet<_>>(), served.collect());
    if let Some(mut promtool) = promtool() {
        world.site.write("scrape", &scrape);
        let scrape = fs::File::open(world.site.path("scrape")).unwrap();
        Outcome::of(promtool.args(["check", "metrics"]).stdin(scrape)).expect(0);
    }
}

#[test]
fn a_scrape_asks_no_chain_and_needs_no_database() {
    let Some(mut postgres) = Postgres::start() else { return };
    let (today, url) = (now().day(), postgres.create_database("scraped"));
    let world = World::with(|site, net| {
        site.set("database_url", url).set("first_day", today);
        site.set("bitcoin.poll_interval", "1h").set("stacks.poll_interval", "1h");
        site.set_clock(today.start() + Duration::from_secs(3600));
        net.reach(today);
    });
    world.daemon.wait_for_status(today, "open");
    world.post_runs([bare_run(today, 1)]);
    wait_for_metric(&world.daemon, "runs_today", 1.0);
    wait_for_metric(&world.daemon, "balance_stx", 1000.0);
    postgres.crash();
    world.daemon.wait_for_log("serving what is known");

    let requests = world.net.requests("all");
    assert_eq!(metric(&world.daemon, "runs_today"), Some(1.0));
    assert_eq!(metric(&world.daemon, "balance_stx"), Some(1000.0));
    assert_eq!(world.net.requests("all"), requests);
}

#[test]
fn only_the_leading_replica_judges_the_sources_and_calls_the_webhook() {
    let Some(postgres) = Postgres::start() else { return };
    let (receiver, day) = (Receiver::start(0), World::first_day());
    let mut world = World::without_stacks(day, |site, net| {
        site.set("database_url", postgres.create_database("watched")).set_clock(day.start());
        site.set("webhook.url", &receiver.url).set("bitcoin.poll_interval", "30ms");
        net.fault("esplora1", Some("down"));
    });
    wait_for_metric(&world.daemon, "leader", 1.0);
    let follower = world.site.start();
    world.site.set_clock(day.start() + Duration::from_secs(2 * 3600));
    wait_for_alert(&world, &receiver, "seed_late", "firing");
    wait_for_alert(&world, &receiver, "one_source_left", "firing");
    assert_eq!(metric(&follower, "leader"), Some(0.0));
    assert_eq!(metric(&follower, r#"alert{alert="seed_late"}"#), Some(1.0));
    assert!(!follower.get("/metrics").text.contains("bitcoin_source"));
    assert_eq!(receiver.all().len(), 2);

    world.daemon.kill();
    wait_for_metric(&follower, r#"alert{alert="one_source_left"}"#, 1.0);
    wait_for("the new leader to tell both again", || (receiver.all().len() == 4).then_some(()));
    world.site.set("game.seed_salt", 1).run(&["doctor"]).expect(1).says("replicas must agree");
}

#[test]
fn the_webhook_is_retried_and_tells_of_bitcoin_s_troubles_once() {
    let (receiver, day) = (Receiver::start(3), World::first_day());
    let world = World::without_stacks(day, |site, _| {
        site.set("webhook.url", &receiver.url).set("bitcoin.poll_interval", "30ms");
        site.set_clock(day.start());
    });
    let (net, alert) = (&world.net, |name, status| wait_for_alert(&world, &receiver, name, status));
    world.site.set_clock(day.start() + Duration::from_secs(2 * 3600));
    assert!(alert("seed_late", "firing").starts_with(&format!("{day} has no seed yet")));
    let tries = receiver.all();
    assert!(tries.len() == 4 && tries.iter().all(|message| *message == tries[0]), "{tries:?}");
    world.daemon.wait_for_log("the webhook works again");

    net.fault("esplora1", Some("down"));
    assert!(alert("one_source_left", "firing").contains("1 of 2"));
    let source = net.info["esplora"][1].as_str().unwrap().split('/').nth(2).unwrap();
    let up = format!("bitcoin_source_up{{source=\"{source}\"}}");
    assert_eq!(metric(&world.daemon, &up), Some(0.0));
    net.fault("esplora1", None);
    alert("one_source_left", "resolved");
    assert_eq!(metric(&world.daemon, &up), Some(1.0));

    let record = world.open(day);
    alert("seed_late", "resolved");
    let delay = record["published_at"].as_u64().unwrap() - day.start().get();
    let served = metric(&world.daemon, "seed_delay_seconds").unwrap();
    assert!((7000.0..=delay as f64).contains(&served), "{served}");

    let eve = record["height"].as_u64().unwrap() - 1;
    net.control("/bitcoin/fork", json!({"branch": "rival", "height": eve}));
    let times = [1, 2, 3, 4].map(|n| day.start().get() + n);
    net.control("/bitcoin/mine", json!({"branch": "rival", "times": times}));
    net.source("all", json!({"branch": "rival"}));
    assert!(alert("anchor_orphaned", "firing").contains(&day.to_string()));
    assert_eq!(metric(&world.daemon, "orphaned_anchors"), Some(1.0));
    assert_eq!(receiver.all().len(), 3 + 5, "{:#}", Value::from(receiver.all()));
}

#[test]
fn the_webhook_tells_of_funds_overdue_seals_and_holds() {
    let (receiver, day) = (Receiver::start(0), World::first_day());
    let world = World::with(|site, _| {
        site.set("webhook.url", &receiver.url).set_clock(day.start() + Duration::from_secs(1800));
    });
    let (net, alert) = (&world.net, |name, status| wait_for_alert(&world, &receiver, name, status));
    let fund = |amount: i64| {
        net.control("/stacks/fund", json!({"address": world.site.address, "amount": amount}))
    };
    world.play(day, 1);
    fund(-999_999_000);
    assert!(alert("low_balance", "firing").contains("1000 µSTX"));
    world.site.set_clock(day.end() + Duration::from_secs(1800));
    world.freeze(day);
    world.daemon.wait_for_problem(day, "short of the fee");
    world.site.set_clock(day.end() + Duration::from_secs(4 * 3600));
    assert!(alert("seal_overdue", "firing").contains("short of the fee"));

    net.control("/stacks/abort", json!({}));
    fund(1_000_000);
    alert("low_balance", "resolved");
    assert!(alert("day_held", "firing").contains(&format!("fairplay seal {day}")));
    assert_eq!(metric(&world.daemon, "holds"), Some(1.0));
    alert("seal_overdue", "resolved");
    world.site.run(&["seal", &day.to_string()]).expect(0);
    alert("day_held", "resolved");
}

#[test]
fn health_says_whether_the_daemon_can_take_runs() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    world.site.run(&["health"]).expect(2).says("port 0");
    world.site.set("http.listen", world.daemon.url.trim_start_matches("http://"));
    world.site.run(&["health"]).expect(0).says("ready");

    world.open(world.first);
    world.post_runs([bare_run(world.first, 1)]);
    world.site.write("receipt.key", "11".repeat(32));
    world.daemon.wait_for_log("receipts.key_file ends with");
    world.site.run(&["health"]).expect(1).says("receipt key");
    world.daemon.stop();
    let report = world.site.run(&["--json", "health"]).expect(1).says("no daemon answers").json();
    assert_eq!(report["ready"], false);
}
