//! Terms on chain: `deploy`, `announce`, the daemon and the audit, with all clocks under control.

mod command;
mod daemon;
mod editions;
mod honest;

use std::process::Stdio;

use fairplay_chain_clients::stacks::Value as Clarity;
use fairplay_protocol::{Day, Timestamp};
use fairplay_tests::{Installation, Localnet, World, now, wait_for, whole_run};
use serde_json::{Value, json};

use crate::audit::{Findings, audit};

/// Day 0 is the first that `deploy` announces.
fn day(nth: i32) -> Day {
    static FIRST: std::sync::LazyLock<Day> = std::sync::LazyLock::new(|| now().day().offset(-30));
    FIRST.offset(nth)
}

fn at(nth: i32, hour: u64, minute: u64) -> Timestamp {
    Timestamp::new(day(nth).start().get() + hour * 3600 + minute * 60)
}

/// A funded installation at noon of day -1, which is its `first_day`. It has no contract yet.
fn funded(flags: &[&str], adjust: impl FnOnce(&mut Installation)) -> (Localnet, Installation) {
    let noon = at(-1, 12, 0);
    let net =
        Localnet::before(day(-1), &[&["--stacks-time", &noon.get().to_string()], flags].concat());
    let mut site = Installation::new(&net, day(-1));
    site.set_clock(noon);
    adjust(&mut site);
    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    (net, site)
}

/// As [`funded`], after `deploy` and with the daemon running.
fn deployed(adjust: impl FnOnce(&mut Installation)) -> World {
    let (net, site) = funded(&[], adjust);
    site.run(&["deploy"]).expect(0);
    let world = World { daemon: site.start(), site, net, first: day(-1) };
    world.open(day(-1));
    world
}

/// Moves to noon of a day, and gives its record once it is open.
fn open(world: &World, nth: i32) -> Value {
    world.set_time(at(nth, 12, 0));
    world.open(day(nth))
}

fn run_by(player: &str, record: &Value, n: u64) -> Value {
    let mut run = whole_run(record, n);
    run["player"] = player.into();
    run
}

#[track_caller]
fn audit_day(world: &World, nth: i32, status: i32) -> Findings {
    audit(&world.site, &format!("day {} --server {}", day(nth), world.daemon.url), status)
}

/// The arguments of `announce`, for the local network's control API.
pub fn announce_args(first_day: Day, text: &str) -> [String; 2] {
    [format!("=u{}", first_day.key()), const_hex::encode(Clarity::Utf8(text.into()).to_bytes())]
}

/// Announces as a wallet does, without a word to the database.
#[track_caller]
fn announce_from_wallet(world: &World, nth: i32, text: &str) {
    let call = json!({
        "sender": world.site.address, "contract": world.site.contract,
        "function": "announce", "args": announce_args(day(nth), text),
    });
    assert_eq!(world.net.control("/stacks/call", call)["status"], "success");
}

/// Runs `announce`, and kills it once its transaction is pending. Mining is left at `manual`.
fn announce_and_die(net: &Localnet, site: &Installation) {
    net.control("/stacks/mining", json!({"mode": "manual"}));
    let mut command = site.command(&["announce"]).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the broadcast", || net.transactions("pending").pop());
    command.kill().and_then(|()| command.wait()).unwrap();
}

/// Waits until an alert fires, or has stopped.
#[track_caller]
fn wait_for_alert(world: &World, alert: &str, fires: bool) {
    let line = format!("fairplay_alert{{alert=\"{alert}\"}} {}", u8::from(fires));
    wait_for(&line, || world.daemon.get("/metrics").text.contains(&line).then_some(()));
}

pub const DEFAULT_TERMS: &str = "fairplay-terms/v1\ngame=blockrun/v1\nseed_salt=185648621\n\
    dice_salt=1782386465\nengine=none\nfirst_run_only=false\ncloses_after=none\nseal_within=259200\n";
