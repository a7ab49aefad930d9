//! Made-up runs, as JSON.

use fairplay_protocol::{Day, Fingerprint};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The `n`th whole run of the open day with this record. Its score is `10 * n`.
pub fn whole_run(record: &Value, n: u64) -> Value {
    json!({
        "day": record["day"], "block": record["height"], "hash": record["hash"],
        "path": "builder", "steps": 100 + n, "end": "ko", "score": 10 * n,
        "state": format!("{n:08x}"), "taps": format!("12L,40J,{n}R"),
    })
}

/// That run, as `player` made it.
pub fn run_by(player: &str, record: &Value, n: u64) -> Value {
    let mut run = whole_run(record, n);
    run["player"] = player.into();
    run
}

/// The `n`th bare run of `day`. Its score is `n`.
pub fn bare_run(day: Day, n: u64) -> Value {
    json!({"day": day, "fingerprint": Fingerprint::of(format!("{day}/{n}").as_bytes()), "score": n})
}

/// Gives a piece of JSON its type.
#[track_caller]
pub fn parse<T: DeserializeOwned>(value: &Value) -> T {
    match serde_json::from_value(value.clone()) {
        Ok(parsed) => parsed,
        Err(error) => panic!("{error}: {value}"),
    }
}
