//! Routes and commands answer as they did in the release. They may add to their answers.

use std::collections::BTreeMap;

use fairplay_tests::{Outcome, World, parse};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Release;
use super::description::outline;

/// A request or a command, and what the release answered.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    /// A path, or a command line. `{server}` and `{fixtures}` in a command line are filled in.
    pub request: String,
    /// With one, the request is a POST.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The fields that differ from run to run, of which only the type must stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub varies: Vec<String>,
    /// The HTTP status, or the exit status.
    pub status: i32,
    pub answer: Value,
}

impl Exchange {
    /// Today's status and answer.
    pub fn perform(&self, release: &Release, world: &World) -> (i32, Value) {
        if self.request.starts_with('/') {
            let reply = match &self.body {
                Some(body) => world.daemon.post(&self.request, body),
                None => world.daemon.get(&self.request),
            };
            return (reply.status.into(), read_answer(&reply.text));
        }
        let fill_in = |word: &str| {
            word.replace("{server}", &world.daemon.url).replace("{fixtures}/", &release.path(""))
        };
        let mut command = world.site.command(&["--json"]);
        command.args(self.request.split(' ').map(fill_in)).envs(&self.env);
        command.env("FAIRPLAY_HTTP__LISTEN", world.daemon.url.trim_start_matches("http://"));
        let outcome = Outcome::of(&mut command);
        assert!(!outcome.stdout.is_empty(), "{}: {outcome:?}", self.request);
        (outcome.status.unwrap(), read_answer(&outcome.stdout))
    }

    fn assert_holds(&self, release: &Release, world: &World) {
        let (status, answer) = self.perform(release, world);
        let request = &self.request;
        assert_eq!(status, self.status, "{request}: {answer:#}");
        let loss = match request.as_str() {
            "/openapi.json" => find_loss(&outline(&self.answer), &outline(&answer), &[]),
            _ => find_loss(&self.answer, &answer, &self.varies),
        };
        assert_eq!(loss, None, "{request}: {answer:#}");
    }
}

/// JSON as it is, JSON Lines as an array, and anything else as a string. Ports are left out.
fn read_answer(text: &str) -> Value {
    let mut parts = text.split("127.0.0.1:");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text.extend(["127.0.0.1", part.trim_start_matches(|c: char| c.is_ascii_digit())]);
    }
    serde_json::from_str(&text)
        .or_else(|_| text.lines().map(serde_json::from_str::<Value>).collect())
        .unwrap_or(text.into())
}

/// The path to the first part of `then` that `now` lacks or has changed. An object may gain fields,
/// and an array may gain items.
pub fn find_loss(then: &Value, now: &Value, varies: &[String]) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(name, then)| {
            let loss = match now.get(name) {
                None => Some(" is gone".into()),
                Some(now) if varies.contains(name) => {
                    let is_same_type = std::mem::discriminant(then) == std::mem::discriminant(now);
                    (!is_same_type).then(|| " has another type".into())
                }
                Some(now) => find_loss(then, now, varies),
            };
            Some(format!(".{name}{}", loss?))
        }),
        (Value::Array(then), Value::Array(now)) => {
            let mut rest = now.iter();
            let lost = |then| !rest.any(|now| find_loss(then, now, varies).is_none());
            then.iter().position(lost).map(|index| format!("[{index}] was {}", then[index]))
        }
        _ => (then != now).then(|| format!(" was {then}")),
    }
}

/// Lets the commands of the contract's owner go through, by ending the seal that is under way.
pub fn clear_the_way(world: &mut World) {
    world.daemon.stop();
    world.net.control("/stacks/drop-mempool", json!({}));
    world.net.control("/stacks/mining", json!({"mode": "instant"}));
}

#[test]
fn every_route_and_command_answers_as_it_did() {
    let release = Release::first();
    let mut world = release.on_sqlite();
    let assert_all = |name: &str, world: &World| {
        let exchanges: Vec<Exchange> = parse(&release.json(name));
        assert!(!exchanges.is_empty());
        exchanges.iter().for_each(|exchange| exchange.assert_holds(&release, world));
    };
    assert_all("commands.json", &world);
    assert_all("routes.json", &world);
    clear_the_way(&mut world);
    assert_all("owner-commands.json", &world);
}

#[test]
fn an_answer_may_grow_and_may_not_change() {
    let then = json!({"days": [{"seed": 1}, {"seed": 2}], "time": 5});
    let loss = |now: Value| find_loss(&then, &now, &["time".into()]);
    let grown = json!({"days": [{"seed": 1, "new": 0}, {"seed": 9}, {"seed": 2}], "time": 6});
    assert_eq!(loss(grown), None);
    for (now, expected) in [
        (json!({"days": [{"seed": 2}, {"seed": 1}], "time": 5}), r#".days[1] was {"seed":2}"#),
        (json!({"days": [{"seed": "1"}, {"seed": 2}], "time": 5}), r#".days[0] was {"seed":1}"#),
        (json!({"days": then["days"]}), ".time is gone"),
        (json!({"days": then["days"], "time": "5"}), ".time has another type"),
    ] {
        assert_eq!(loss(now).as_deref(), Some(expected));
    }
}
