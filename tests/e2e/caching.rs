//! What is frozen is cached, tagged and compressed, and nothing else is cached.

use std::io::Read;
use std::time::Duration;

use fairplay_tests::{Api, Reply, World, wait_for};
use flate2::read::GzDecoder;
use reqwest::Method;
use serde_json::json;

fn revalidate(api: &Api, path: &str, tag: &str) -> Reply {
    Reply::to(api.request(Method::GET, path).header("if-none-match", format!("\"other\", {tag}")))
}

#[test]
fn a_frozen_reply_is_sent_once_and_again_after_a_notice() {
    let world = World::start();
    let (daemon, day) = (&world.daemon, world.first);
    let run = world.play(day, 40)[0];
    let lists = ["runs", "results", "results.jsonl", "bundle"];
    let lists = lists.map(|list| format!("/v1/days/{day}/{list}"));
    for path in &lists[..2] {
        let open = daemon.get(path);
        assert_eq!((open.header("etag"), open.header("cache-control")), ("", "no-store"));
    }
    world.seal(day);
    world.net.control("/stacks/advance", json!({"tenures": 3, "burn_blocks": 6}));
    world.net.control(
        "/bitcoin/mine",
        json!({"until": day.offset(2).start() - Duration::from_secs(3600)}),
    );
    wait_for("the day to settle", || {
        (!daemon.get(&format!("/v1/days/{day}")).header("etag").is_empty()).then_some(())
    });

    let others =
        [format!("/v1/days/{day}"), format!("/v1/runs/{run}/proof"), "/assets/app.js".into()];
    let tags: Vec<_> = lists
        .iter()
        .chain(&others)
        .map(|path| {
            let first = daemon.get(path);
            let again = revalidate(daemon, path, first.header("etag"));
            assert_eq!((first.status, again.status, again.text.as_str()), (200, 304, ""), "{path}");
            assert_eq!(again.header("etag"), first.header("etag"));
            let policy =
                if path.starts_with("/assets") { "no-cache" } else { "public, max-age=86400" };
            assert_eq!([first.header("cache-control"), again.header("cache-control")], [policy; 2]);
            first.header("etag").to_owned()
        })
        .collect();

    for path in &lists {
        let request = daemon.request(Method::GET, path).header("accept-encoding", "br, gzip");
        let (reply, mut text) = (request.send().unwrap(), String::new());
        assert_eq!(reply.headers()["vary"], "accept-encoding");
        GzDecoder::new(reply).read_to_string(&mut text).unwrap();
        assert_eq!(text, daemon.get(path).text);
    }

    world.site.run(&["flag", &run.to_string(), "--reason", "a bot played it"]).expect(0);
    for (path, tag) in lists.iter().zip(tags) {
        let is_new = |reply: &Reply| reply.status != 304;
        let flagged = wait_for(path, || Some(revalidate(daemon, path, &tag)).filter(is_new));
        assert!(flagged.status == 200 && flagged.text.contains("a bot played it"), "{path}");
    }
}
