//! The process of `tests/localnet`, whose README lists the flags and the control API.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fairplay_protocol::Day;
use serde_json::{Value, json};

use crate::{Api, repository};

/// Bitcoin and Stacks servers on loopback. They end when this is dropped, or this process dies.
pub struct Localnet {
    /// The line that it printed: `esplora`, `core`, `stacks` and the networks' names.
    pub info: Value,
    api: Api,
    child: Child,
}

impl Localnet {
    pub fn start(flags: &[&str]) -> Self {
        let mut child = Command::new("node")
            .arg(repository().join("tests/localnet/main.js"))
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Node.js is installed");
        let mut line = String::new();
        let mut output = BufReader::new(child.stdout.as_mut().expect("it is piped"));
        output.read_line(&mut line).expect("the local network writes text");
        let info: Value = serde_json::from_str(&line).expect("the local network starts");
        let api = Api::new(info["control"].as_str().expect("it names its control API"), "");
        Self { info, api, child }
    }

    /// A regtest chain that starts the evening before `day`. Its blocks fall on 00:05, 00:15 and so on.
    pub fn before(day: Day, flags: &[&str]) -> Self {
        let genesis = (day.start() - Duration::from_secs(6 * 3600 - 300)).get().to_string();
        Self::start(&[&["--genesis-time", &genesis], flags].concat())
    }

    /// Calls the control API.
    #[track_caller]
    pub fn control(&self, path: &str, fields: Value) -> Value {
        self.api.post(path, &fields).expect(200)
    }

    /// Extends Bitcoin to the second confirmation of `day`'s anchor, or on a header file a little further.
    pub fn reach(&self, day: Day) {
        let midnight = day.start().get();
        if self.info["bitcoin_network"] == "regtest" {
            self.control("/bitcoin/mine", json!({"until": midnight + 1199}));
        } else {
            let before = self.control("/bitcoin/reveal", json!({"time": midnight - 1}));
            let height = before["tip"]["height"].as_u64().expect("a block has a height");
            self.control("/bitcoin/reveal", json!({"height": height + 2}));
        }
    }

    /// As [`Localnet::reach`], but each source stays where it was until [`Localnet::source`] is
    /// called for it. Gives the anchor.
    pub fn reach_unseen(&self, day: Day) -> Value {
        self.source("all", json!({"frozen": true}));
        self.reach(day);
        self.anchor(day)
    }

    /// Replaces the settings of a Bitcoin source, or of `all`.
    #[track_caller]
    pub fn source(&self, name: &str, mut settings: Value) {
        settings["source"] = name.into();
        self.control("/bitcoin/source", settings);
    }

    /// Makes a server, or a group of them, fail in this way until it is given `None`.
    #[track_caller]
    pub fn fault(&self, server: &str, fault: Option<&str>) {
        self.control("/fault", json!({"server": server, "fault": fault}));
    }

    /// The lowest block at or after `day`'s midnight, found without the code under test.
    #[track_caller]
    pub fn anchor(&self, day: Day) -> Value {
        let reply = self.control("/bitcoin/blocks", json!({}));
        let mut blocks = reply["blocks"].as_array().into_iter().flatten();
        let anchor = blocks.find(|block| block["time"].as_u64() >= Some(day.start().get()));
        anchor.expect("the chain has reached that day").clone()
    }

    /// Calls a read-only function, and gives the result as Clarity writes it.
    #[track_caller]
    pub fn read(&self, contract: &str, function: &str, args: &[&str]) -> String {
        let call = json!({"contract": contract, "calls": [{"function": function, "args": args}]});
        let reply = self.control("/stacks/read", call);
        reply["results"][0]["repr"].as_str().unwrap_or_else(|| panic!("{function}: {reply}")).into()
    }

    /// What `get-week` returns for `day`.
    #[track_caller]
    pub fn get_week(&self, contract: &str, day: Day) -> String {
        self.read(contract, "get-week", &[&format!("=u{}", day.key())])
    }

    /// The `broadcast`, `pending` or `mined` transactions that came through a node.
    pub fn transactions(&self, list: &str) -> Vec<Value> {
        let all = self.control("/stacks/transactions", json!({}));
        let list = all[list].as_array().expect("it is one of the three lists");
        list.iter().filter(|transaction| transaction["origin"] != "control").cloned().collect()
    }

    /// How many requests a server has had. `server` is a name, `bitcoin`, `stacks` or `all`.
    pub fn requests(&self, server: &str) -> u64 {
        self.control("/requests", json!({"server": server}))["count"]
            .as_u64()
            .expect("it is a count")
    }
}

impl Drop for Localnet {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
