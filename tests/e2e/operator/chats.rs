//! Alerts in each chat's own format, and receivers that will not take them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairplay_tests::{World, wait_for};
use serde_json::{Value, json};

use super::wire::{Request, reply, serve};
use super::{finding, initialized};

const FORMATS: [&str; 5] = ["slack", "discord", "google-chat", "teams", "ntfy"];

/// What a chat's members get from one post.
#[derive(Clone, Debug)]
struct Post {
    text: String,
    pings_everyone: bool,
}

/// What a service would show for `request`, or the status with which it would refuse.
fn judge(service: &str, request: &Request) -> Result<Post, u16> {
    let require = |holds: bool| holds.then_some(()).ok_or(400_u16);
    let post = |text: &str, pings_everyone| Ok(Post { text: text.into(), pings_everyone });
    if service == "ntfy" {
        // A longer one is an attachment, which a server without a folder for them refuses.
        require(request.body.len() < 4096)?;
        let priorities = ["min", "low", "default", "high", "max", "urgent"];
        require(request.header("priority").is_none_or(|name| priorities.contains(&name)))?;
        let title = request.header("title").unwrap_or_default();
        return post(&format!("{title} on {}", request.body), false);
    }
    require(
        request.header("content-type").is_some_and(|kind| kind.starts_with("application/json")),
    )?;
    let body: Value = serde_json::from_str(&request.body).or(Err(400_u16))?;
    let string = |value: &Value| value.as_str().map(String::from).ok_or(400_u16);
    match service {
        "slack" => string(&body["text"]).and_then(|text| post(&text, text.contains("<!"))),
        "discord" => {
            let text = string(&body["content"])?;
            require((1..=2000).contains(&text.encode_utf16().count()))?;
            let reads_mentions = body["allowed_mentions"]["parse"] != json!([]);
            post(&text, reads_mentions && text.contains("@everyone"))
        }
        "google-chat" => {
            let text = string(&body["text"])?;
            let known = ["text", "thread", "cardsV2"];
            require(body.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())))?;
            require(text.chars().count() <= 4096)?;
            post(&text, text.contains("<users/all>"))
        }
        _ => {
            let attachment = &body["attachments"][0];
            let card = &attachment["content"];
            require(body["type"] == "message" && card["type"] == "AdaptiveCard")?;
            require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive")?;
            // The limit of 28 KB is counted in UTF-16.
            require(request.body.encode_utf16().count() <= 14_000)?;
            post(&string(&card["body"][0]["inlines"][0]["text"])?, card["msteams"].is_object())
        }
    }
}

/// A stand-in for a service's webhook, and what it has shown so far.
fn chat(service: &'static str) -> (String, Arc<Mutex<Vec<Post>>>) {
    let posts = Arc::<Mutex<Vec<Post>>>::default();
    let sink = posts.clone();
    let port = serve(move |client| {
        let request = Request::read(&client)?;
        let status = match judge(service, &request).map(|post| sink.lock().unwrap().push(post)) {
            Err(status) => status,
            _ if !request.target.starts_with("/hook?token=hunter2") => 404,
            _ if service == "teams" => 202,
            _ if service == "discord" && !request.target.ends_with("&wait=true") => 204,
            _ => 200,
        };
        reply(client, status, "")
    });
    (format!("http://127.0.0.1:{port}/hook?token=hunter2"), posts)
}

#[test]
fn doctor_sends_a_test_alert_that_each_chat_takes() {
    let (_net, mut site) = initialized();
    site.run(&["doctor", "--send-test-alert"]).expect(1).says("set webhook.url");
    for service in FORMATS {
        let (url, posts) = chat(service);
        site.set("webhook.url", url).set("webhook.format", service).run(&["doctor"]);
        let report = site.run(&["--json", "doctor", "--send-test-alert"]).json();
        assert_eq!(finding(&report, "webhook")["verdict"], "ok", "{service}");
        let posts = posts.lock().unwrap();
        let start = format!("[FIRING] test on {}: nothing is wrong", site.contract);
        assert!(posts.len() == 1 && posts[0].text.starts_with(&start), "{posts:?}");
    }

    site.set("webhook.format", ());
    for service in ["discord", "google-chat", "teams"] {
        let outcome =
            site.set("webhook.url", chat(service).0).run(&["doctor", "--send-test-alert"]);
        let outcome = outcome.says("HTTP 400").says("set webhook.format");
        assert!(!format!("{outcome:?}").contains("hunter2"));
    }

    let failure = "Microsoft Teams endpoint returned HTTP error 429 with ContextId 1";
    let port =
        serve(move |client| Request::read(&client).and_then(|_| reply(client, 200, failure)));
    site.set("webhook.url", format!("http://127.0.0.1:{port}")).set("webhook.format", "teams");
    site.run(&["doctor", "--send-test-alert"]).says("HTTP 429");
}

#[test]
fn a_long_quotation_from_a_source_fits_each_chat_and_pings_nobody() {
    let words = format!("down @everyone <!channel> <users/all>\r\nTags: x {}", "x".repeat(200));
    let port = serve(move |client| Request::read(&client).and_then(|_| reply(client, 500, &words)));
    let source = json!({"kind": "esplora", "url": format!("http://127.0.0.1:{port}")});
    let day = World::first_day();
    let mut world = World::without_stacks(day, |site, _| {
        site.set("bitcoin.sources", vec![source; 70]).set("bitcoin.poll_interval", "500ms");
        site.set_clock(day.start());
    });
    world.daemon.wait_for_problem(day, "@everyone");
    world.site.set_clock(day.start() + Duration::from_secs(2 * 3600));
    for service in FORMATS {
        let (url, posts) = chat(service);
        world.site.set("webhook.url", url).set("webhook.format", service);
        world.restart();
        let post = wait_for(service, || posts.lock().unwrap().first().cloned());
        assert!(post.text.contains("seed_late") && post.text.contains("@everyone"), "{post:?}");
        assert!(
            !post.pings_everyone && post.text.ends_with('…') == (service != "slack"),
            "{post:?}"
        );
    }
}

/// Two alerts fire, and the receiver answers every post about the first with `status`.
fn a_refused_alert_is_dropped(status: u16, tries: usize) {
    let heard = Arc::<Mutex<Vec<Value>>>::default();
    let sink = heard.clone();
    let port = serve(move |client| {
        let message: Value = serde_json::from_str(&Request::read(&client)?.body)?;
        sink.lock().unwrap().push(message["alert"].clone());
        reply(client, if message["alert"] == "seed_late" { status } else { 200 }, "")
    });
    let day = World::first_day();
    let world = World::without_stacks(day, |site, _| {
        site.set("webhook.url", format!("http://127.0.0.1:{port}/hunter2"));
        site.set("bitcoin.poll_interval", "20ms").set_clock(day.start());
    });
    let problem = || world.site.run(&["--json", "status"]).expect(0).json()["webhook"].clone();
    let wait_for_drop = || {
        wait_for("status to show it", || problem().to_string().contains("dropped").then_some(()))
    };
    world.site.set_clock(day.start() + Duration::from_secs(2 * 3600));
    wait_for_drop();
    let shown =
        world.site.run(&["status"]).says("[FIRING] seed_late").says(&format!("HTTP {status}"));
    assert!(!shown.stdout.contains("hunter2"));

    world.net.fault("esplora1", Some("down"));
    wait_for("the next alert", || {
        heard.lock().unwrap().contains(&json!("one_source_left")).then_some(())
    });
    assert_eq!(heard.lock().unwrap().len(), tries + 1);
    wait_for("status to be clear", || problem().is_null().then_some(()));

    world.open(day);
    wait_for_drop();
    world.site.run(&["doctor", "--send-test-alert"]).says("the test alert was taken");
    assert_eq!(problem(), Value::Null);
}

#[test]
fn an_alert_that_is_refused_for_good_is_dropped_at_once_and_shows_in_status() {
    a_refused_alert_is_dropped(400, 1);
}

#[test]
fn an_alert_that_always_meets_a_server_error_is_dropped_in_the_end() {
    a_refused_alert_is_dropped(500, 12);
}
