//! Holds real replies to `/openapi.json`, and that to the routes.

use std::collections::BTreeSet;
use std::time::Duration;

use fairplay_protocol::Digest;
use fairplay_tests::{Api, Reply, World, bare_run, whole_run};
use reqwest::Method;
use serde_json::{Value, json};

use crate::modules;

struct Description {
    document: Value,
    /// The operations that have answered with success.
    exercised: BTreeSet<(String, String)>,
}

impl Description {
    /// The names of the properties of `value` that `schema` describes, if it fits. Unlike a
    /// general validator, this refuses a nested property that the schema does not mention.
    fn fit(&self, schema: &Value, value: &Value) -> Result<BTreeSet<String>, String> {
        if let Some(target) = schema["$ref"].as_str() {
            let schema = self.document.pointer(&target[1..]).ok_or(format!("no {target}"))?;
            return self.fit(schema, value);
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let has_type = |name: &Value| match name.as_str() {
            Some("integer") => value.is_u64() || value.is_i64(),
            Some("number") => value.is_number(),
            Some("string") => value.is_string(),
            Some("boolean") => value.is_boolean(),
            Some("array") => value.is_array(),
            Some("object") => value.is_object(),
            _ => false,
        };
        let most = schema["maximum"].as_u64().or((schema["format"] == "int32").then_some(1 << 31));
        if !(schema["type"].is_null() || has_type(&schema["type"]))
            || most.zip(value.as_u64()).is_some_and(|(most, number)| number > most)
            || schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value))
            || list("required").any(|name| value.get(name.as_str().unwrap()).is_none())
        {
            return Err(format!("{value} does not fit {schema}"));
        }
        let mut described = BTreeSet::new();
        if schema["oneOf"].is_array() {
            let tries: Vec<_> = list("oneOf").map(|choice| self.fit(choice, value)).collect();
            let fits = tries.iter().flatten().count();
            if fits != 1 {
                return Err(format!("{fits} choices fit: {tries:?}"));
            }
            described.extend(tries.into_iter().flatten().flatten());
        }
        for item in value.as_array().filter(|_| schema["type"] == "array").into_iter().flatten() {
            self.fit_whole(&schema["items"], item)?;
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            if let Some(schema) = schema["properties"].get(name) {
                self.fit_whole(schema, field).map_err(|why| format!("{name}: {why}"))?;
                described.insert(name.clone());
            }
        }
        Ok(described)
    }

    fn fit_whole(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let described = self.fit(schema, value)?;
        let mut names = value.as_object().into_iter().flat_map(|object| object.keys());
        names
            .find(|name| !described.contains(*name))
            .map_or(Ok(()), |name| Err(format!("{name} is not described")))
    }

    /// Makes a request, a post if it has a body, and holds both sides to their operation.
    #[track_caller]
    fn check(&mut self, api: &Api, path: &str, body: Option<Value>) -> Value {
        let (method, reply): (_, Reply) = match &body {
            Some(body) => ("post", api.post(path, body)),
            None => ("get", api.get(path)),
        };
        let steps: Vec<_> = path.split('?').next().unwrap().split('/').collect();
        let matches = |template: &&String| {
            template.split('/').count() == steps.len()
                && template
                    .split('/')
                    .zip(&steps)
                    .all(|(own, step)| own.starts_with('{') || own == *step)
        };
        let templates = self.document["paths"].as_object().unwrap().keys().filter(matches);
        let template = templates.min_by_key(|template| template.matches('{').count());
        let template = template.unwrap_or_else(|| panic!("{path} is not described")).clone();
        let operation = &self.document["paths"][&template][method];

        let kind = reply.header("content-type").split(';').next().unwrap();
        let responses = &operation["responses"];
        assert!(
            reply.status >= 300 || responses.get(reply.status.to_string()).is_some(),
            "{method} {path}: a generated client would read {} as success",
            reply.status
        );
        let content = &responses.get(reply.status.to_string()).unwrap_or(&responses["default"])["content"]
            [kind];
        assert!(content.is_object(), "{method} {path}: {} {kind} is not described", reply.status);
        if kind.ends_with("/json") || kind.ends_with("+json") {
            assert_eq!(self.fit_whole(&content["schema"], &reply.json), Ok(()), "{method} {path}");
        }
        if reply.status < 202 {
            if let Some(body) = body {
                let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
                assert_eq!(self.fit_whole(schema, &body), Ok(()), "the request to {path}");
                assert!(operation["security"].is_array(), "{path} needs a token");
            }
            self.exercised.insert((template, method.into()));
        }
        reply.json
    }
}

#[test]
fn every_operation_answers_as_it_is_described() {
    let day = World::first_day();
    let mut world = World::with(|site, _| {
        site.set("page.title", "A game").set("page.home_url", "https://game.example");
        site.set("page.esplora", "https://esplora.example/api");
        site.set("rules.hide_taps", true).set_clock(day.start() + Duration::from_secs(3600));
    });
    let api = &world.daemon.api;
    let document = api.get("/openapi.json").expect(200);
    assert!(document["openapi"].as_str().unwrap().starts_with("3.1"));
    let mut description = Description { document, exercised: BTreeSet::new() };

    let (secret, bare) = ([7; 16], bare_run(day, 1));
    let commitment = format!("/v1/commitments/{}", Digest::of(&secret));
    let read_all = |description: &mut Description, run: &Value| {
        let (score, received_at) = (&run["receipt"]["score"], &run["receipt"]["received_at"]);
        let sought = format!("fingerprint={}&score={score}", run["fingerprint"].as_str().unwrap());
        for time in [received_at, &json!(1)] {
            let path = format!("/v1/days/{day}/results/proof?{sought}&received_at={time}");
            description.check(api, &path, None);
        }
        let (day, run) = (
            format!("/v1/days/{day}"),
            format!("/v1/runs/{}", run["fingerprint"].as_str().unwrap()),
        );
        let nested = [
            "",
            "/runs?limit=1",
            "/runs?limit=0",
            "/headers",
            "/bundle",
            "/results?limit=1",
            "/results?around=0",
            "/results.jsonl",
            "/commitments.jsonl",
        ]
        .map(|end| format!("{day}{end}"));
        let fixed = "/v1/days/today /v1/days?limit=1 /v1/days/x /v1/days/2001-01-01 /v1/runs/x /api/anchor /api/seal /healthz /readyz /metrics /site.json";
        let others = [&run, &format!("{run}/proof"), &format!("{run}/receipt"), &commitment]
            .map(String::clone);
        for path in nested.iter().chain(&others).map(String::as_str).chain(fixed.split(' ')) {
            description.check(api, path, None);
        }
    };
    let write_all = |description: &mut Description, run: &Value| {
        let group =
            json!({"digest": Digest::of(b"other"), "group": "g", "group_size": 2, "height": 9999});
        for (path, body) in [
            ("/v1/runs", json!([run, bare, bare_run(day.next(), 1)])),
            ("/v1/runs", bare.clone()),
            ("/v1/runs", json!({"day": day})),
            (&format!("{commitment}/reveal"), json!({"secret": const_hex::encode(secret)})),
            ("/v1/commitments", json!({"digest": Digest::of(&secret)})),
            ("/v1/commitments", group),
            (&format!("{commitment}/reveal"), json!({"secret": "00".repeat(16)})),
        ] {
            description.check(&Api::new(&api.url, "wrong"), path, Some(body.clone()));
            description.check(api, path, Some(body));
        }
    };

    read_all(&mut description, &bare);
    description.check(api, "/v1/runs", Some(bare.clone()));
    let run = whole_run(&world.open(day), 1);
    let accepted = description.check(api, "/v1/runs", Some(run.clone()));
    let mut resent = run.clone();
    resent["receipt"] = accepted["receipt"].clone();
    write_all(&mut description, &resent);
    let flag = ["flag", accepted["fingerprint"].as_str().unwrap(), "--reason", "a bot"];
    world.site.run(&flag).expect(0);
    read_all(&mut description, &accepted);
    world.site.set_clock(day.end() + Duration::from_secs(1800));
    world.seal(day);
    write_all(&mut description, &run);
    read_all(&mut description, &accepted);
    read_all(&mut description, &bare);

    // A stream has no end to read up to.
    assert_eq!(api.request(Method::GET, "/v1/events").send().unwrap().status(), 200);
    description.exercised.insert(("/v1/events".into(), "get".into()));

    let engine = modules::install(&mut world.site, modules::MODULE);
    world.restart();
    for hash in [engine, Digest::of(b"another")] {
        description.check(&world.daemon, &format!("/v1/engines/{hash}"), None);
    }
    let paths = description.document["paths"].as_object().unwrap().iter();
    let operations = paths.flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| (path.clone(), method.clone()))
    });
    assert_eq!(operations.collect::<BTreeSet<_>>(), description.exercised);
}
