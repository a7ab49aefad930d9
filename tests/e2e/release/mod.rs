//! What a release stored, served and printed must go on working. `tests/releases/README.md` lists
//! the fixtures, and says how they are made.

mod description;
mod exchange;
mod format_1;
mod migration;
mod record;
mod stored;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use fairplay_protocol::{Day, Timestamp};
use fairplay_tests::{Installation, Localnet, World, parse, repository};
use serde_json::{Value, json};

/// Keys for these tests alone.
const SEALER_KEY: &str = "010101010101010101010101010101010101010101010101010101010101010101";
const RECEIPT_KEY: [u8; 32] = [2; 32];

/// An account whose transfers fill Stacks blocks, so that others land at known heights.
const STRANGER: &str = "ST000000000000000000002AMW42H";

/// The days of every fixture, by their distance from the first.
const FINAL: i32 = 0;
const SEALED: i32 = 1;
/// Its transaction was mined and failed.
const HELD: i32 = 2;
/// Its transaction waits to be mined.
const FROZEN: i32 = 3;
const OPEN: i32 = 4;

fn day(nth: i32) -> Day {
    "2026-10-24".parse::<Day>().unwrap().offset(nth)
}

fn noon(nth: i32) -> Timestamp {
    day(nth).start() + Duration::from_secs(12 * 3600)
}

/// The folder of one release's fixtures.
struct Release(PathBuf);

impl Release {
    fn named(name: &str) -> Self {
        Self(repository().join("tests/releases").join(name))
    }

    fn first() -> Self {
        Self::named("first")
    }

    fn path(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).expect(name)
    }

    /// Both chains as they were when the release had written `store`, and an installation with its
    /// keys and no data. Transactions stay pending.
    fn chains(&self, store: &str) -> (Localnet, Installation) {
        // After all that the release did, and before its pending transaction is due for a bump.
        let (net, site) = empty_world(noon(OPEN) + Duration::from_secs(120), |_| ());
        net.reach(day(OPEN));
        for mined in parse::<Vec<Value>>(&self.json(&format!("{store}/stacks.json"))) {
            let height = mined["block_height"].as_u64().unwrap();
            while stacks_height(&net) + 1 < height {
                mine_transfer(&net, STRANGER);
            }
            let sender = &site.address;
            if mined["status"] != "success" {
                mine_transfer(&net, sender);
            } else if mined["kind"] == "deploy" {
                let source = self.text("fairplay-board.clar");
                net.control("/stacks/deploy", json!({"sender": sender, "source": source}));
            } else {
                let call = json!({
                    "sender": sender, "contract": site.contract,
                    "function": mined["function"], "args": mined["args"],
                });
                assert_eq!(net.control("/stacks/call", call)["status"], "success");
            }
            assert_eq!(stacks_height(&net), height);
        }
        net.control("/stacks/mining", json!({"mode": "manual"}));
        fs::remove_dir_all(site.path("data")).unwrap();
        (net, site)
    }

    /// Today's daemon on the release's SQLite database.
    fn on_sqlite(&self) -> World {
        let (net, site) = self.chains("sqlite");
        fs::create_dir(site.path("data")).unwrap();
        site.write("data/fairplay.db", fs::read(self.path("sqlite/fairplay.db")).unwrap());
        start(net, site)
    }
}

/// Chains with no day and no contract yet, and a funded installation whose clock shows `now`.
fn empty_world(now: Timestamp, adjust: impl FnOnce(&mut Installation)) -> (Localnet, Installation) {
    let net = Localnet::before(day(0), &["--stacks-time", &noon(OPEN).get().to_string()]);
    // The fixtures hold fees, so the estimate must not change with the local network.
    net.control("/stacks/fee", json!({"estimate": 3000}));
    let mut site = Installation::new(&net, day(0));
    adjust(&mut site);
    site.set_clock(now);
    for (file, key) in
        [("sealer.key", SEALER_KEY), ("receipt.key", &const_hex::encode(RECEIPT_KEY))]
    {
        site.write(file, key);
        fs::set_permissions(site.path(file), Permissions::from_mode(0o600)).unwrap();
    }
    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    (net, site)
}

fn start(net: Localnet, site: Installation) -> World {
    World { daemon: site.start(), site, net, first: day(0) }
}

fn stacks_height(net: &Localnet) -> u64 {
    parse(&net.control("/stacks/state", json!({}))["stacks_height"])
}

fn mine_transfer(net: &Localnet, sender: &str) {
    net.control("/stacks/foreign", json!({"address": sender, "mined": true}));
}
